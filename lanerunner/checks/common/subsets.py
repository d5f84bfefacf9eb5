"""`mode: subset`: what an expected value has and the actual one lacks, without quadratic time on long lists."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

from lanerunner.diff.values import Difference
from lanerunner.formats.values import DecimalCommaCell, Tolerance, as_number, equal, exact, identity
from lanerunner.views.paths import MISSING, Steps, leaves, show_path
from lanerunner.views.show import outline, show


def lacking(expected: Any, actual: Any, tolerance: Tolerance | None, place: Steps = ()) -> Iterator[str]:
    if type(expected) is dict and type(actual) is dict:
        for key, member in expected.items():
            yield from lacking(member, actual.get(key, MISSING), tolerance, (*place, key))
    elif type(expected) is list and type(actual) is list:
        index = Index(actual, tolerance)
        for wanted in expected:
            if all(any(lacking(wanted, candidate, tolerance)) for candidate in index.candidates(wanted)):
                yield f"{show_path(place)}: expected an element {show(wanted)}, got none in {outline(actual)}"
    elif not equal(expected, actual, tolerance):
        yield Difference(place, expected, actual).describe(("expected", "got"))


class Index:
    """A list's elements by their scalars. An element that holds another has each of that one's, or a number near it."""

    def __init__(self, elements: list[Any], tolerance: Tolerance | None) -> None:
        self._elements, self._tolerance = elements, tolerance
        self._exact: dict[tuple[Steps, Any], list[tuple[float, int]]] = {}
        self._numbers: dict[Steps, list[tuple[float, int]]] = {}
        for position, element in enumerate(elements):
            for keys, leaf, number in self._scalars(element):
                if number is None:
                    self._exact.setdefault((keys, identity(leaf)), []).append((0, position))
                else:
                    self._numbers.setdefault(keys, []).append((number, position))
        for numbers in self._numbers.values():
            numbers.sort()

    def _scalars(self, element: Any) -> Iterator[tuple[Steps, Any, float | None]]:
        """Each with the keys that lead to it, and its number if a tolerance could apply to it."""
        for place, leaf in leaves(element):
            number = as_number(DecimalCommaCell(leaf) if isinstance(leaf, str) else leaf) if self._tolerance else None
            rounded = math.nan if number is None else float(exact(number))
            yield tuple(step for step in place if type(step) is str), leaf, rounded if math.isfinite(rounded) else None

    def candidates(self, wanted: Any) -> Iterator[Any]:
        """The elements that fit the rarest of its scalars."""
        ranges = [self._fitting(*scalar) for scalar in self._scalars(wanted)]
        if not ranges:
            return iter(self._elements)
        entries, within = min(ranges, key=lambda found: len(found[1]))
        return (self._elements[entries[at][1]] for at in within)

    def _fitting(self, keys: Steps, leaf: Any, number: float | None) -> tuple[Sequence[tuple[float, int]], range]:
        if number is None or self._tolerance is None:
            entries = self._exact.get((keys, identity(leaf)), [])
            return entries, range(len(entries))
        entries = self._numbers.get(keys, [])
        reach = max(self._tolerance.abs, self._tolerance.rel * abs(number))
        reach += 4 * math.ulp(abs(number) + reach)  # for what floats have rounded off
        return entries, range(
            bisect_left(entries, (number - reach,)), bisect_right(entries, (number + reach, math.inf))
        )
