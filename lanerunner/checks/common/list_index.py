"""Finds a value among a long list's elements, also under a tolerance, without comparing it with each."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

from lanerunner.data.formats.values import DecimalCommaCell, Tolerance, as_number, exact, identity
from lanerunner.data.views.paths import Steps, leaves


class Index:
    """Indexes a list's elements by their scalars. To match a value, an element must have each scalar of it."""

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
        """Gives each scalar with the keys that lead to it, and its number if a tolerance could apply to it."""
        for place, leaf in leaves(element):
            keys = tuple(step for step in place if type(step) is str)
            if self._tolerance:
                yield keys, leaf, _finite_float(leaf)
            else:
                yield keys, leaf, None

    def candidates(self, wanted: Any) -> Iterator[Any]:
        return (self._elements[position] for position in self.positions(wanted))

    def positions(self, wanted: Any) -> Iterator[int]:
        """Gives the positions of the elements that have the rarest of the wanted value's scalars."""
        ranges = [self._fitting(*scalar) for scalar in self._scalars(wanted)]
        if not ranges:
            return iter(range(len(self._elements)))
        entries, within = min(ranges, key=lambda found: len(found[1]))
        return (entries[at][1] for at in within)

    def _fitting(self, keys: Steps, leaf: Any, number: float | None) -> tuple[Sequence[tuple[float, int]], range]:
        if number is None or self._tolerance is None:
            entries = self._exact.get((keys, identity(leaf)), [])
            return entries, range(len(entries))
        entries = self._numbers.get(keys, [])
        reach = max(self._tolerance.abs, self._tolerance.rel * abs(number))
        reach += 4 * math.ulp(abs(number) + reach)  # for what floats have rounded off
        start = bisect_left(entries, (number - reach,))
        return entries, range(start, bisect_right(entries, (number + reach, math.inf)))


def _finite_float(leaf: Any) -> float | None:
    if isinstance(leaf, str):
        leaf = DecimalCommaCell(leaf)
    number = as_number(leaf)
    if number is None:
        return None
    rounded = float(exact(number))
    return rounded if math.isfinite(rounded) else None
