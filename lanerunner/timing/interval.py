"""Student's t-interval for a ratio, taken on its logarithms."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple


class Interval(NamedTuple):
    ratio: float
    low: float
    high: float


def interval(ratios: Sequence[float], confidence: float) -> Interval:
    """Around the geometric mean of two or more ratios."""
    logs, count = [math.log(ratio) for ratio in ratios], len(ratios)
    mean = sum(logs) / count
    error = math.sqrt(sum((one - mean) ** 2 for one in logs) / (count - 1) / count)
    reach = min(t_quantile(confidence, count - 1) * error, 10.0)
    return Interval(math.exp(mean), math.exp(mean - reach), math.exp(mean + reach))


@cache
def t_quantile(confidence: float, freedom: int) -> float:
    """The t within which, on either side of zero, this share of the distribution lies."""
    low, high = 0.0, math.pi / 2
    for _ in range(40):
        angle = (low + high) / 2
        low, high = (angle, high) if _share_within(angle, freedom) < confidence else (low, angle)
    return math.sqrt(freedom) * math.tan(high)


def _share_within(angle: float, freedom: int) -> float:
    """The finite series for whole degrees of freedom, where t = sqrt(freedom) * tan(angle)."""
    odd = freedom % 2
    term, total = math.cos(angle) if odd else 1.0, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if odd else math.sin(angle) * total
