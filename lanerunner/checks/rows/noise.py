"""The decision of `worse_by`: whether noisy rows pass less often than they did. All here is pure.

Rows are fixed and only their answers vary, so the error of the fall in pass rate comes from each row's variance over
its own repeats. One execution shows no variance, so then a row's whole difference from the pin counts as noise.
"""

import math
from collections import Counter
from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

PINNED_EXECUTIONS = 2
CONFIDENCE = 0.99
_Z = 2.5758
"""The normal quantile for that confidence, on both sides."""
_ROUNDING = 1e-12

Pairs = Mapping[tuple[int, int], int]
"""How many rows there are, by their passes in the pinned executions and in today's."""


class Decision(Enum):
    INSIDE = "inside"
    BEYOND = "beyond"
    OPEN = "open"


class Fall(NamedTuple):
    """The pinned pass rate less today's, with its interval."""

    estimate: float
    low: float
    high: float


def fall_of(pairs: Pairs, executions: int) -> Fall:
    total = variance = 0.0
    for (pinned, today), rows in pairs.items():
        difference = pinned / PINNED_EXECUTIONS - today / executions
        total += rows * difference
        if executions == 1:
            variance += rows * difference**2
        else:
            variance += rows * (_variance_of_rate(pinned, PINNED_EXECUTIONS) + _variance_of_rate(today, executions))
    count = sum(pairs.values())
    estimate = total / count
    reach = _Z * math.sqrt(variance) / count
    return Fall(estimate, max(estimate - reach, -1.0), min(estimate + reach, 1.0))


def is_noise(pinned: Mapping[str, int], today: Mapping[str, int]) -> bool:
    """Whether two pins' passes are of the same rows, and chance explains the difference in their pass rates."""
    if not pinned or pinned.keys() != today.keys():
        return False
    fall = fall_of(Counter((passes, today[row]) for row, passes in pinned.items()), PINNED_EXECUTIONS)
    return fall.low < 0 < fall.high


def _variance_of_rate(passes: int, executions: int) -> float:
    rate = passes / executions
    return rate * (1 - rate) / (executions - 1)


def decide(pairs: Pairs, executions: int, limit: float) -> Decision:
    """With a limit of 0, no row that passed in each pinned execution may fail at all."""
    if limit == 0:
        broken = any(pinned == PINNED_EXECUTIONS and today < executions for pinned, today in pairs)
        return Decision.BEYOND if broken else Decision.INSIDE
    fall = fall_of(pairs, executions)
    none_worse = all(today * PINNED_EXECUTIONS >= pinned * executions for pinned, today in pairs)
    if none_worse or fall.high <= limit + _ROUNDING:
        return Decision.INSIDE
    if fall.low > limit + _ROUNDING:
        return Decision.BEYOND
    return Decision.OPEN
