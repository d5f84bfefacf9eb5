"""Holds documents or rows to one entry of an `expect` list."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from lanerunner.checks.common.absences import OperandWatch, PathWatch
from lanerunner.checks.common.expect_spec import Comparison, Expectation
from lanerunner.checks.common.matchers import MATCHERS, Choices, ascending, folded
from lanerunner.files.places import Places
from lanerunner.formats.aggregates import aggregate
from lanerunner.formats.values import as_number, exact, identity
from lanerunner.views.paths import MISSING, Match, Query, query, show_path
from lanerunner.views.patterns import Pattern
from lanerunner.views.show import outline, show, show_pair
from lanerunner.views.variables import search_readings, value_readings


class Expecter:
    """An operand's path starts at `row`, which is the judged value itself unless a stage has parsed that from it."""

    def __init__(self, entry: Expectation, places: Places) -> None:
        self.entry = entry
        self._path = query(entry.path, places)
        self._comparers = [_Comparer(comparison, entry, places) for comparison in entry.comparisons]
        flags = re.IGNORECASE if entry.ignore_case else 0
        self._pattern = Pattern.of(entry.matches, places, flags) if entry.matches else None
        self._watch = PathWatch(entry.path, places) if entry.wants_nothing else None
        self._simple = self._path.singular and entry.total in (None, 0) and not entry.aggregate

    def holds(self, value: Any, row: Any) -> bool:
        """Whether `unmet` would find nothing. This runs for every row, so it writes no messages where it can."""
        if not self._simple:
            return not any(self.unmet(value, row))
        found = self._path.get(value)
        if self._watch:
            self._watch.see(value, found is not MISSING)
            return found is MISSING
        if found is MISSING:
            return False
        for comparer in self._comparers:
            if comparer.failed_operand(found, row) is not _HELD:
                return False
        return self._pattern is None or (isinstance(found, str) and self._pattern.found_in(found))

    def unmet(self, value: Any, row: Any) -> Iterator[str]:
        entry, matches = self.entry, self._path.find(value)
        if self._watch:
            self._watch.see(value, bool(matches))
        if entry.absent:
            yield from (f"{show_path(place)}: expected nothing, got {show(found)}" for place, found in matches)
        elif not matches and entry.total != 0:
            yield f"{self._path.text}: expected a match, got none in {outline(value)}"
        else:
            yield from self._of_aggregate(matches, row) if entry.aggregate else self._of_each(matches, row)
            yield from self._together(matches)

    def number(self, value: Any) -> float | str:
        """The one number that the entry is about, or why there is none."""
        matches = self._path.find(value)
        if not matches or (len(matches) > 1 and not self.entry.aggregate):
            return f"{self._path.text}: expected one number, got {len(matches)} matches; `aggregate` makes one of many"
        return _aggregated(self.entry.aggregate or "min", matches)

    def warnings(self) -> Iterator[str]:
        """Why an absence that held so far might not have been found."""
        for watch in (self._watch, *(comparer.watch for comparer in self._comparers)):
            yield from watch.warnings() if watch else ()

    def _of_aggregate(self, matches: list[Match], row: Any) -> Iterator[str]:
        number = _aggregated(self.entry.aggregate or "", matches)
        if isinstance(number, str):
            yield number
        elif problem := self._problem(number, row):
            yield f"the {self.entry.aggregate} of {self._path.text} ({len(matches):,} found): {problem}"

    def _of_each(self, matches: list[Match], row: Any) -> Iterator[str]:
        for place, found in matches:
            if problem := self._problem(found, row):
                yield f"{show_path(place)}: {problem}"

    def _problem(self, found: Any, row: Any) -> str | None:
        for comparer in self._comparers:
            if (operand := comparer.failed_operand(found, row)) is not _HELD:
                return comparer.message(operand, found)
        if self._pattern and not (isinstance(found, str) and self._pattern.found_in(found)):
            return f"expected a string that matches /{self._pattern.name}/, got {show(found)}"
        return None

    def _together(self, matches: list[Match]) -> Iterator[str]:
        entry, path = self.entry, self._path.text
        fold = folded if entry.ignore_case else lambda value: value
        if entry.total not in (None, len(matches)):
            one_list = len(matches) == 1 and type(matches[0][1]) is list
            hint = f" (a list; {path}[*] counts its elements)" if one_list else ""
            yield f"{path}: expected {entry.total} matches, got {len(matches)}{hint}"
        if entry.unique:
            first: dict[Any, int] = {}
            for index, (place, found) in enumerate(matches):
                if (earlier := first.setdefault(identity(fold(found)), index)) != index:
                    twin = show_path(matches[earlier][0])
                    yield f"{show_path(place)}: expected unique values, but {show(found)} is also at {twin}"
        if entry.sorted:
            numeric = all(as_number(found) is not None for _, found in matches)
            keys = [found if numeric or not isinstance(found, str) else str(found) for _, found in matches]
            for (place, found), (before, after) in zip(matches[1:], pairwise(keys), strict=True):
                if not ascending(fold(before), fold(after), tolerance=entry.tolerance):
                    yield f"{show_path(place)}: expected ascending order, got {show(found)} after {show(before)}"


def _aggregated(name: str, matches: list[Match]) -> float | str:
    numbers = []
    for place, found in matches:
        if (number := as_number(found)) is None or not exact(number).is_finite():
            hint = f"; {show_path(place)}[*] gives a list's elements" if type(found) is list else ""
            return f"{show_path(place)}: expected a number, got {show(found)}{hint}"
        numbers.append(number)
    return aggregate(name, numbers)


_HELD = object()
_FEW = 16


class _Comparer:
    """One matcher with its operands, each of which has one or two readings."""

    def __init__(self, comparison: Comparison, entry: Expectation, places: Places) -> None:
        self._name, self._matcher = comparison.matcher, MATCHERS[comparison.matcher]
        self._holds, self._tolerance, self._ignore_case = self._matcher.holds, entry.tolerance, entry.ignore_case
        self._path = query(comparison.operand_path, places) if comparison.operand_path else None
        self.watch = OperandWatch(entry.path, comparison, places) if self._matcher.denies else None
        self._plain = not (self.watch or self._matcher.of_each or self._ignore_case)
        self._row = self._operand = MISSING
        written = [] if self._path else comparison.operand if self._matcher.of_each else [comparison.operand]
        self._operands = [self._readings(operand, places) for operand in written]

    def _readings(self, operand: Any, places: Places) -> list[Any]:
        if self._matcher.of_each and isinstance(operand, str):
            return search_readings(operand, places)
        readings = value_readings(operand, places)
        return list(map(Choices, readings)) if self._name == "in" else readings

    def _operand_in(self, row: Any, path: Query) -> Any:
        """Looked up once for all the matches in a row or document."""
        if row is not self._row:
            operand = path.get(row)
            indexed = self._name == "in" and type(operand) is list and len(operand) > _FEW
            self._row, self._operand = row, Choices(operand) if indexed else operand
        return self._operand

    def failed_operand(self, found: Any, row: Any) -> Any:
        """The operand for which the matcher doesn't hold, MISSING if its path leads nowhere, or else _HELD."""
        operands: Sequence[Sequence[Any]] = self._operands
        if self._path:
            if (operand := self._operand_in(row, self._path)) is MISSING:
                return MISSING
            if self._plain:
                return _HELD if self._holds(operand, found, self._tolerance) else operand
            operands = [[one] for one in operand] if self._matcher.of_each and type(operand) is list else [[operand]]
            if self._name == "contains" and isinstance(found, str) and [""] in operands:
                return ""
        if self.watch:
            self.watch.see(found, operands)
        seen, denies = folded(found) if self._ignore_case else found, self._matcher.denies
        seen = Choices(seen) if type(seen) is list and len(operands) > _FEW else seen
        for readings in operands:
            for reading in readings:
                if self._holds(folded(reading) if self._ignore_case else reading, seen, self._tolerance):
                    if not denies:
                        break
                elif denies:
                    return reading
            else:
                if not denies:
                    return readings[0]
        return _HELD

    def message(self, operand: Any, found: Any) -> str:
        source = f" (from {self._path.text})" if self._path else ""
        if operand is MISSING and self._path:
            return f"`{self._name}_path` needs a value at {self._path.text}, and there is none"
        if operand == "" and self._name == "contains" and isinstance(found, str):
            return f"expected a text to look for{source}, got an empty one, which every text contains"
        wanted, got = show_pair(operand, found) if self._name == "equals" else (show(operand), show(found))
        margin = f" {self._tolerance}" if self._tolerance else ""
        return f"expected {self._matcher.wanted.format(wanted)}{source}{margin}, got {got}"
