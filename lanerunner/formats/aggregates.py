"""`aggregate`: from many numbers to one."""

import math
import re
from collections.abc import Sequence

from lanerunner.formats.values import exact

NAMES = "sum, mean, median, min, max, or a percentile such as p95"


def is_aggregate(name: str) -> bool:
    return bool(re.fullmatch(r"sum|mean|median|min|max|p(100|[0-9]{1,2}(\.[0-9]{1,6})?)", name))


def aggregate(name: str, numbers: Sequence[float]) -> float:
    """Of one or more numbers. A percentile is the nearest rank, so it is one of them.

    Sums are of the numbers as they are spelled, so that 0.1 and 0.2 make 0.3.
    """
    from fractions import Fraction

    ordered, count = sorted(numbers), len(numbers)
    if name == "median":
        middle = ordered[(count - 1) // 2 : count // 2 + 1]
        return middle[0] if count % 2 else aggregate("mean", middle)
    if name == "sum" and all(type(number) is int for number in ordered):
        return sum(ordered)
    if name in ("sum", "mean"):
        return float(sum(map(exact, ordered)) / (count if name == "mean" else 1))
    percent = Fraction({"min": "0", "max": "100"}.get(name, name[1:]))
    return ordered[max(math.ceil(percent * count / 100), 1) - 1]
