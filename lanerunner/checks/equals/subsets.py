"""`mode: subset`: what an expected value has and the actual one lacks, without quadratic time on long lists."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from lanerunner.checks.common.list_index import Index
from lanerunner.data.diff.differences import Difference
from lanerunner.data.formats.values import Tolerance, equal, identity
from lanerunner.data.views.paths import MISSING, Steps, show_path
from lanerunner.data.views.show import outline, show


def lacking(expected: Any, actual: Any, tolerance: Tolerance | None, place: Steps = ()) -> Iterator[str]:
    if type(expected) is dict and type(actual) is dict:
        for key, member in expected.items():
            yield from lacking(member, actual.get(key, MISSING), tolerance, (*place, key))
    elif type(expected) is list and type(actual) is list:
        matching = _Matching(expected, actual, tolerance)
        for number, wanted in enumerate(expected):
            if matching.add(number):
                continue
            if any(True for _ in matching.fitting(number)):
                problem = f"expected one more element {show(wanted)}, but other expected ones need all that fit"
            else:
                problem = f"expected an element {show(wanted)}, got none in {outline(actual)}"
            yield f"{show_path(place)}: {problem}"
    elif not equal(expected, actual, tolerance):
        yield Difference(place, expected, actual).describe(("expected", "got"))


class _Matching:
    """Gives each expected element an actual one of its own: a maximum bipartite matching, by augmenting paths."""

    def __init__(self, expected: list[Any], actual: list[Any], tolerance: Tolerance | None) -> None:
        self._expected, self._actual, self._tolerance = expected, actual, tolerance
        self._index = Index(actual, tolerance)
        self._owners: dict[int, int] = {}
        """For the position of each actual element that is taken, the number of the expected one that has it."""
        self._untried: dict[Any, Iterator[int]] = {}
        """Equal expected elements share one pass over their candidates."""
        self._dead_ends: set[int] = set()
        """Positions whose owners can move nowhere else."""

    def _fits(self, number: int, position: int) -> bool:
        return not any(lacking(self._expected[number], self._actual[position], self._tolerance))

    def fitting(self, number: int) -> Iterator[int]:
        return (position for position in self._index.positions(self._expected[number]) if self._fits(number, position))

    def add(self, number: int) -> bool:
        """Whether this expected element gets an actual one, if need be by moving earlier ones."""
        wanted = self._expected[number]
        for position in self._untried.setdefault(identity(wanted), self._index.positions(wanted)):
            if position not in self._owners and self._fits(number, position):
                self._owners[position] = number
                return True
        return self._augment(number)

    def _augment(self, number: int) -> bool:
        claims: dict[int, tuple[int, int | None]] = {}  # who wants each position, and which one that would free
        waiting: deque[tuple[int, int | None]] = deque([(number, None)])
        searched = set()
        while waiting:
            claim = waiting.popleft()
            wanted = self._expected[claim[0]]
            if identity(wanted) in searched:
                continue
            searched.add(identity(wanted))
            for position in self._index.positions(wanted):
                if position in claims or position in self._dead_ends or not self._fits(claim[0], position):
                    continue
                claims[position] = claim
                if position not in self._owners:
                    self._move(position, claims)
                    return True
                waiting.append((self._owners[position], position))
        self._dead_ends.update(claims)
        return False

    def _move(self, free: int | None, claims: dict[int, tuple[int, int | None]]) -> None:
        """Gives a free position to the element that claims it, then that element's old position, and so on."""
        while free is not None:
            number, freed = claims[free]
            self._owners[free] = number
            free = freed
