"""Which functions explain a slowdown, given the CPU time of each on both sides."""

from collections.abc import Mapping
from typing import NamedTuple

MOST_NAMED = 3
NOISE = 0.1
"""The share by which a function's time can differ between two profiles of the same code."""
LEAST_SHARE = 0.05
"""A function that explains less than this share of the slowdown is not named."""
LEAST_EXPLAINED = 0.25
"""If all the functions together explain less than this share, the cause is something else, and none is named."""


class Function(NamedTuple):
    """It is the same on both sides, whatever line it has moved to."""

    name: str
    file: str
    """From the top of the tree."""


class OwnTime(NamedTuple):
    seconds: float
    line: int | None


Profile = Mapping[Function, OwnTime]


class Growth(NamedTuple):
    """One entry of `details.race.profile`. The times are CPU seconds under the profiler."""

    function: str
    file: str
    line: int | None
    before: float
    after: float

    @property
    def seconds(self) -> float:
        return self.after - self.before

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


def grown_most(before: Profile, after: Profile, slowdown: float) -> list[Growth]:
    """The functions whose own time grew most, if they explain a run that takes `slowdown` seconds longer."""
    grown = []
    for function, now in after.items():
        earlier = before.get(function, OwnTime(0.0, None))
        growth = Growth(function.name, function.file, now.line, round(earlier.seconds, 6), round(now.seconds, 6))
        if growth.seconds > NOISE * growth.before:
            grown.append(growth)
    if not grown or sum(growth.seconds for growth in grown) < LEAST_EXPLAINED * slowdown:
        return []
    grown.sort(key=lambda growth: growth.seconds, reverse=True)
    least = LEAST_SHARE * max(slowdown, grown[0].seconds)
    return [growth for growth in grown[:MOST_NAMED] if growth.seconds >= least]
