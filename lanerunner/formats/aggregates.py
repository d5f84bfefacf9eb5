"""`aggregate`: from many numbers to one."""

import math
import re
from collections.abc import Sequence

NAMES = "sum, mean, median, min, max, or a percentile such as p95"


def is_aggregate(name: str) -> bool:
    return bool(re.fullmatch(r"sum|mean|median|min|max|p(100|[0-9]{1,2}(\.[0-9]{1,6})?)", name))


def aggregate(name: str, numbers: Sequence[float]) -> float:
    """Of one or more numbers. A percentile is the nearest rank, so it is one of them."""
    from fractions import Fraction

    ordered, count = sorted(numbers), len(numbers)
    if name in ("sum", "mean"):
        total = sum(ordered) if all(type(number) is int for number in ordered) else math.fsum(ordered)
        return total if name == "sum" else total / count
    if name == "median":
        return ordered[count // 2] if count % 2 else (ordered[count // 2 - 1] + ordered[count // 2]) / 2
    percent = Fraction({"min": "0", "max": "100"}.get(name, name[1:]))
    return ordered[max(math.ceil(percent * count / 100), 1) - 1]
