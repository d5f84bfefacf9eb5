"""Holds documents or rows to one entry of an `expect` list."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from lanerunner.checks.common.expect_spec import Comparison, Expectation
from lanerunner.checks.common.matchers import MATCHERS, Choices, ascending, folded
from lanerunner.checks.common.tolerances import has_number
from lanerunner.data.formats.aggregates import aggregate, weighted_mean
from lanerunner.data.formats.values import as_number, exact, identity
from lanerunner.data.views.anchors import NULL, Anchors, either, kinds_of
from lanerunner.data.views.paths import MISSING, Match, Query, Steps, query, show_path
from lanerunner.data.views.patterns import Pattern
from lanerunner.data.views.show import outline, show, show_pair
from lanerunner.data.views.variables import filled_needle, filled_value
from lanerunner.files.places import Places
from lanerunner.model import Unchecked


def evaluator_for(entry: Expectation, places: Places) -> "PathEvaluator | AnyOfEvaluator":
    if entry.any_of:
        return AnyOfEvaluator(entry, places)
    return PathEvaluator(entry, places)


class AnyOfEvaluator:
    """Entries of which one must hold. Each sees every value, so that its absences find their anchors."""

    def __init__(self, entry: Expectation, places: Places) -> None:
        self.entry = entry
        self._alternatives = [PathEvaluator(alternative, places) for alternative in entry.any_of]
        self.seeks_absence = any(alternative.seeks_absence for alternative in self._alternatives)

    def holds(self, value: Any, row: Any) -> bool:
        held = [alternative.holds(value, row) for alternative in self._alternatives]
        return any(held)

    def unmet(self, value: Any, row: Any) -> Iterator[str]:
        faults = [next(alternative.unmet(value, row), "") for alternative in self._alternatives]
        if all(faults):
            yield f"no entry of `any_of` holds: {'; or '.join(faults)}"

    def unchecked(self, strip: Sequence[str] | None = None) -> Iterator[Unchecked]:
        for alternative in self._alternatives:
            yield from alternative.unchecked(strip)


class PathEvaluator:
    """Holds values to an entry that has a path.

    An operand's path starts at `row`, which is the judged value itself unless a stage has parsed that from it.
    """

    def __init__(self, entry: Expectation, places: Places) -> None:
        self.entry = entry
        self._path = query(entry.path, places)
        self._comparers = [_Comparer(comparison, entry, places) for comparison in entry.comparisons]
        flags = re.IGNORECASE if entry.ignore_case else 0
        self._pattern = _optional_pattern(entry.matches, places, flags)
        self._forbidden = _optional_pattern(entry.not_matches, places, flags)
        self._weight = optional_query(entry.weight, places)
        self._anchors: Anchors | None = None
        if entry.wants_nothing:
            self._anchors = Anchors(self._path.text)
        self._tolerance_is_idle: bool | None = None
        """Whether no match has held a number; None until there is a match."""
        if entry.aggregate or entry.ratchet:  # these make a number even of `true`, or else fail
            self._tolerance_is_idle = False
        self._simple = self._path.singular and entry.total in (None, 0) and not entry.aggregate

    @property
    def seeks_absence(self) -> bool:
        denies = self._forbidden is not None or any(comparer.types for comparer in self._comparers)
        return self.entry.wants_nothing or denies

    def holds(self, value: Any, row: Any) -> bool:
        """Whether `unmet` would find nothing. This runs for every row, so it writes no messages where it can."""
        if not self._simple or (self.entry.tolerance and self._tolerance_is_idle is not False):
            return not any(self.unmet(value, row))
        found = self._path.get(value)
        if self._anchors:
            self._anchors.see(value)
            return found is MISSING
        if found is MISSING:
            return False
        for comparer in self._comparers:
            if comparer.failed_operand(found, row) is not _HELD:
                return False
        return self._unmet_pattern(found) is None

    def unmet(self, value: Any, row: Any) -> Iterator[str]:
        """Describes each way in which the value fails the entry."""
        entry = self.entry
        matches = self._path.find(value)
        if self._anchors:
            self._anchors.see(value)
        if entry.tolerance and matches and self._tolerance_is_idle is not False:
            self._tolerance_is_idle = not has_number([found for _, found in matches])
        if entry.absent:
            yield from (f"{show_path(place)}: expected nothing, got {show(found)}" for place, found in matches)
        elif not matches and entry.total != 0:
            yield f"{self._path.text}: expected a match, got none in {outline(value)}"
        else:
            if entry.aggregate:
                yield from self._of_aggregate(matches, value, row)
            else:
                yield from self._of_each(matches, row)
            yield from self._together(matches)

    def number(self, value: Any) -> float | str:
        """The one number that the entry is about, or why there is none."""
        matches = self._path.find(value)
        if not matches or (len(matches) > 1 and not self.entry.aggregate):
            return f"{self._path.text}: expected one number, got {len(matches)} matches; `aggregate` makes one of many"
        return self._aggregated(matches, value)

    def unchecked(self, strip: Sequence[str] | None = None) -> Iterator[Unchecked]:
        """What the entry could not check in the values so far. `strip` has the view's rules."""
        path = self._path.text
        if self._anchors and strip and (self.entry.path in strip or path.rpartition(".")[2] in strip):
            yield Unchecked(f"{path} can't be found: `strip` drops it first", "take it out of `strip`")
        elif self._anchors and (gap := self._anchors.gap()):
            yield Unchecked(f"{path} can't be found: {gap}", "mend the path, or the data")
        for comparer in self._comparers:
            if comparer.types and (gap := comparer.types.gap()):
                yield Unchecked(f"{path}: {gap}", "give the operand the type of the data")
        if self._tolerance_is_idle:
            yield Unchecked(f"{path}: `tolerance` has no number to apply to", "remove `tolerance`")

    def _aggregated(self, matches: list[Match], value: Any) -> float | str:
        """The matches as one number, or why they give none. `true` and `false` count as 1 and 0."""
        numbers = []
        for place, found in matches:
            number = _countable(found)
            if number is None:
                problem = f"{show_path(place)}: expected a number, got {show(found)}"
                if type(found) is list:
                    problem += f"; {show_path(place)}[*] gives a list's elements"
                return problem
            numbers.append(number)
        if self._weight is None:
            return aggregate(self.entry.aggregate or "min", numbers)
        weights = []
        for place, _ in matches:
            written = self._weight.get(_holder(value, place))
            weight = _finite(written)
            if weight is None or weight < 0:
                return f"{show_path(place)}: expected a weight of 0 or more at {self._weight.text}, got {show(written)}"
            weights.append(weight)
        if not any(weights):
            return f"{self._path.text}: every weight is 0, so there is no mean"
        return weighted_mean(numbers, weights)

    def _of_aggregate(self, matches: list[Match], value: Any, row: Any) -> Iterator[str]:
        number = self._aggregated(matches, value)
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
            operand = comparer.failed_operand(found, row)
            if operand is not _HELD:
                return comparer.message(operand, found)
        wanted = self._unmet_pattern(found)
        if wanted is None:
            return None
        return f"expected a string that {wanted}, got {show(found)}"

    def _unmet_pattern(self, found: Any) -> str | None:
        if self._pattern and not (isinstance(found, str) and self._pattern.found_in(found)):
            return f"matches /{self._pattern.name}/"
        if self._forbidden and (not isinstance(found, str) or self._forbidden.found_in(found)):
            return f"doesn't match /{self._forbidden.name}/"
        return None

    def _together(self, matches: list[Match]) -> Iterator[str]:
        """Judges the matches as a whole, by `count`, `unique` and `sorted`."""
        if self.entry.total not in (None, len(matches)):
            yield self._miscount(matches)
        if self.entry.unique:
            yield from self._duplicates(matches)
        if self.entry.sorted:
            yield from self._out_of_order(matches)

    def _miscount(self, matches: list[Match]) -> str:
        path = self._path.text
        message = f"{path}: expected {self.entry.total} matches, got {len(matches)}"
        if len(matches) == 1 and type(matches[0][1]) is list:
            message += f" (a list; {path}[*] counts its elements)"
        return message

    def _duplicates(self, matches: list[Match]) -> Iterator[str]:
        first_index: dict[Any, int] = {}
        for index, (place, value) in enumerate(matches):
            earlier = first_index.setdefault(identity(self._folded(value)), index)
            if earlier != index:
                twin = show_path(matches[earlier][0])
                yield f"{show_path(place)}: expected unique values, but {show(value)} is also at {twin}"

    def _out_of_order(self, matches: list[Match]) -> Iterator[str]:
        keys = [value for _, value in matches]
        if any(as_number(key) is None for key in keys):  # then cells that spell numbers are sorted as texts too
            keys = list(map(_without_cell_type, keys))
        for (place, value), (before, after) in zip(matches[1:], pairwise(keys), strict=True):
            if not ascending(self._folded(before), self._folded(after), tolerance=self.entry.tolerance):
                yield f"{show_path(place)}: expected ascending order, got {show(value)} after {show(before)}"

    def _folded(self, value: Any) -> Any:
        if self.entry.ignore_case:
            return folded(value)
        return value


def optional_query(path: str | None, places: Places) -> Query | None:
    """Compiles the JSONPath of a key that a spec may leave out."""
    if not path:
        return None
    return query(path, places)


def _optional_pattern(written: str | None, places: Places, flags: int) -> Pattern | None:
    if not written:
        return None
    return Pattern.of(written, places, flags)


def _without_cell_type(value: Any) -> Any:
    if isinstance(value, str):
        return str(value)
    return value


def _countable(value: Any) -> float | None:
    """The number that a value adds to an aggregate, if it has one."""
    if isinstance(value, bool):
        return int(value)
    return _finite(value)


def _finite(value: Any) -> float | None:
    number = as_number(value)
    if number is None or not exact(number).is_finite():
        return None
    return number


def _holder(value: Any, place: Steps) -> Any:
    """The innermost object that the value at this place lies in."""
    holder = None
    for step in place:
        if isinstance(value, dict):
            holder = value
        value = value[step]
    return holder


_HELD = object()
_FEW = 16
"""Up to so many values are searched one by one, and more through an index."""


class _OperandTypes:
    """For `not_equals` and `not_contains`, which can't fail unless the data has the type of an operand."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._wanted: set[str] = set()
        self._found: set[str] = set()
        self._can_fail = False

    def see(self, found: Any, operands: Sequence[Any]) -> None:
        if self._can_fail:
            return
        values = [found]
        if self._comparison.matcher == "not_contains":
            if type(found) is not list:
                self._can_fail = True  # any operand is looked for as text
                return
            values = found
        self._found.update(*map(kinds_of, values))
        self._found.discard(NULL)
        self._wanted.update(*map(kinds_of, operands))
        self._can_fail = NULL in self._wanted or not self._wanted.isdisjoint(self._found)

    def gap(self) -> str | None:
        if self._can_fail or not (self._wanted and self._found):
            return None
        wanted, found = either(self._wanted), either(self._found)
        return f"`{self._comparison.key}` can't fail: it looks for {wanted}, and the data has {found}"


class _Comparer:
    """One matcher with its operands."""

    def __init__(self, comparison: Comparison, entry: Expectation, places: Places) -> None:
        self._name = comparison.matcher
        self._matcher = MATCHERS[comparison.matcher]
        self._holds = self._matcher.holds
        self._tolerance = entry.tolerance
        self._ignore_case = entry.ignore_case
        self._path = optional_query(comparison.operand_path, places)
        self.types: _OperandTypes | None = None
        if self._matcher.denies:
            self.types = _OperandTypes(comparison)
        self._plain = not (self.types or self._matcher.of_each or self._ignore_case)
        self._row = self._operand = MISSING
        self._operands = []
        if not self._path:
            written = comparison.operand if self._matcher.of_each else [comparison.operand]
            self._operands = [self._filled(operand, places) for operand in written]

    def _filled(self, operand: Any, places: Places) -> Any:
        if self._matcher.of_each and isinstance(operand, str):
            return filled_needle(operand, places)
        value = filled_value(operand, places)
        if self._name == "in":
            return Choices(value)
        return value

    def _operand_in(self, row: Any, path: Query) -> Any:
        """Gives the value at an operand's path. It is looked up once for all the matches in a row or document."""
        if row is not self._row:
            operand = path.get(row)
            if self._name == "in" and type(operand) is list and len(operand) > _FEW:
                operand = Choices(operand)
            self._row = row
            self._operand = operand
        return self._operand

    def failed_operand(self, found: Any, row: Any) -> Any:
        """The operand for which the matcher doesn't hold, MISSING if its path leads nowhere, or else _HELD."""
        operands: Sequence[Any] = self._operands
        if self._path:
            operand = self._operand_in(row, self._path)
            if operand is MISSING:
                return MISSING
            if self._plain:
                if self._holds(operand, found, self._tolerance):
                    return _HELD
                return operand
            operands = [operand]
            if self._matcher.of_each and type(operand) is list:
                operands = operand
            if self._name == "contains" and isinstance(found, str) and "" in operands:
                return ""
        if self.types:
            self.types.see(found, operands)
        seen = found
        if self._ignore_case:
            seen = folded(found)
        if type(seen) is list and len(operands) > _FEW:
            seen = Choices(seen)
        for operand in operands:
            wanted = operand
            if self._ignore_case:
                wanted = folded(operand)
            if not self._holds(wanted, seen, self._tolerance):
                return operand
        return _HELD

    def message(self, operand: Any, found: Any) -> str:
        source = ""
        if self._path:
            source = f" (from {self._path.text})"
        if operand is MISSING and self._path:
            return f"`{self._name}_path` needs a value at {self._path.text}, and there is none"
        if operand == "" and self._name == "contains" and isinstance(found, str):
            return f"expected a text to look for{source}, got an empty one, which every text contains"
        if self._name == "equals":
            wanted, got = show_pair(operand, found)
        else:
            wanted, got = show(operand), show(found)
        expectation = self._matcher.wanted.format(wanted) + source
        if self._tolerance:
            expectation += f" {self._tolerance}"
        return f"expected {expectation}, got {got}"
