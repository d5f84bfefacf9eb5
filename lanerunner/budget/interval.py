"""Student's t-interval for a ratio, taken on its logarithms."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple


class Interval(NamedTuple):
    ratio: float
    low: float
    high: float

    def holds(self, ratio: float) -> bool:
        return self.low <= ratio <= self.high


def interval(ratios: Sequence[float], confidence: float) -> Interval:
    """The confidence interval around the geometric mean of two or more ratios."""
    logs = [math.log(ratio) for ratio in ratios]
    count = len(ratios)
    mean = sum(logs) / count
    error = math.sqrt(sum((log - mean) ** 2 for log in logs) / (count - 1) / count)
    reach = min(t_quantile(confidence, count - 1) * error, 10.0)
    return Interval(math.exp(mean), math.exp(mean - reach), math.exp(mean + reach))


@cache
def t_quantile(confidence: float, freedom: int) -> float:
    """The t within which, on either side of zero, this share of the distribution lies."""
    low, high = 0.0, math.pi / 2
    for _ in range(40):
        angle = (low + high) / 2
        if _share_within(angle, freedom) < confidence:
            low = angle
        else:
            high = angle
    return math.sqrt(freedom) * math.tan(high)


def _share_within(angle: float, freedom: int) -> float:
    """The finite series for whole degrees of freedom, where t = sqrt(freedom) * tan(angle)."""
    odd = freedom % 2
    total = 0.0
    term = 1.0
    if odd:
        term = math.cos(angle)
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    if odd:
        return (angle + math.sin(angle) * total) * 2 / math.pi
    return math.sin(angle) * total
