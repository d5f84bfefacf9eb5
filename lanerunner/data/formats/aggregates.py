"""`aggregate`: from many numbers to one."""

import math
import re
from collections.abc import Sequence

from lanerunner.data.formats.values import exact

NAMES = "sum, mean, median, min, max, or a percentile such as p95"


def is_aggregate(name: str) -> bool:
    return bool(re.fullmatch(r"sum|mean|median|min|max|p(100|[0-9]{1,2}(\.[0-9]{1,6})?)", name))


def weighted_mean(numbers: Sequence[float], weights: Sequence[float]) -> float:
    """Computes the mean with a weight for each number. The weights must not all be zero."""
    total = sum(exact(number) * exact(weight) for number, weight in zip(numbers, weights, strict=True))
    return float(total / sum(map(exact, weights)))


def aggregate(name: str, numbers: Sequence[float]) -> float:
    """Computes an aggregate of one or more numbers. A percentile is the nearest rank, so it is one of them.

    Sums are of the numbers as they are spelled, so that 0.1 and 0.2 make 0.3.
    """
    from fractions import Fraction

    ordered = sorted(numbers)
    count = len(numbers)
    if name == "min":
        return ordered[0]
    if name == "max":
        return ordered[-1]
    if name == "median" and count % 2:
        return ordered[count // 2]
    if name == "median":
        return aggregate("mean", ordered[count // 2 - 1 : count // 2 + 1])
    if name == "sum" and all(type(number) is int for number in ordered):
        return sum(ordered)
    if name in ("sum", "mean"):
        divisor = count if name == "mean" else 1
        return float(sum(map(exact, ordered)) / divisor)
    rank = math.ceil(Fraction(name.removeprefix("p")) * count / 100)
    return ordered[max(rank, 1) - 1]
