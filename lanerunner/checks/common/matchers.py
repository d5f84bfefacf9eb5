"""The matchers that judge one match against an operand. To add one, add it to `MATCHERS`."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

from lanerunner.checks.common.list_index import Index
from lanerunner.checks.common.rules import Rule, anything, list_of, number
from lanerunner.data.formats.canonical import compact
from lanerunner.data.formats.values import Cell, Tolerance, as_number, equal, exact, identity
from lanerunner.data.views.paths import leaves

Test = Callable[[Any, Any, Tolerance | None], bool]
"""Takes an operand, a match and the entry's tolerance."""


class Matcher(NamedTuple):
    rule: Rule
    holds: Test
    wanted: str
    """What a message says was expected, with {} for the operand."""
    denies: bool = False
    """It checks an absence."""
    of_each: bool = False
    """A list stands for several operands."""


def ascending(left: Any, right: Any, *, tolerance: Tolerance | None = None) -> bool:
    """left <= right: numbers and numeric cells by exact value, strings by code point, lists by element."""
    if as_number(left) is not None and as_number(right) is not None:
        return _max(right, left, tolerance)
    if type(left) is list and type(right) is list:
        for ours, theirs in zip(left, right, strict=False):
            if not equal(ours, theirs, tolerance):
                return ascending(ours, theirs)
        return len(left) <= len(right)
    return isinstance(left, str) and isinstance(right, str) and left <= right


def _bound(*signs: int) -> Test:
    """Makes a test that holds where the match minus the bound has one of these signs."""

    def holds(operand: Any, found: Any, tolerance: Tolerance | None) -> bool:
        bound: Any = as_number(operand)
        value: Any = as_number(found)
        if bound is None or value is None or bound != bound or value != value:
            return False
        if bound == value or type(bound) is not type(value):  # as floats they may be rounded
            left, right = exact(value), exact(bound)
            if left.is_nan() or right.is_nan():
                return False
        else:
            left, right = value, bound
        if left > right:
            sign = 1
        elif left < right:
            sign = -1
        else:
            sign = 0
        return sign in signs or (tolerance is not None and equal(bound, value, tolerance))

    return holds


_min, _max = _bound(1, 0), _bound(-1, 0)


def _equals(operand: Any, found: Any, tolerance: Tolerance | None) -> bool:
    kind = type(operand)
    if kind is type(found) and kind in (str, bool):
        return bool(operand == found)
    return equal(operand, found, tolerance, cells=True)


class Choices(list[Any]):
    """A list in which many values are looked for, with an index."""

    def __init__(self, options: list[Any]) -> None:
        super().__init__(options)
        self._identities = set(map(identity, options))
        self._has_cells = _has_cells(options)
        self._indexes: dict[Tolerance, Index] = {}

    def near(self, value: Any, tolerance: Tolerance | None) -> Iterable[Any]:
        """The options that may equal a value. With a tolerance or a CSV cell, they need not be identical to it."""
        if identity(value) in self._identities:
            return [value]
        if not (tolerance or self._has_cells or _has_cells(value)):
            return []
        tolerance = tolerance or Tolerance()
        if tolerance.rel >= 0.5:
            return self
        if tolerance not in self._indexes:  # `rel` may be a share of the option, which is under twice the value
            self._indexes[tolerance] = Index(self, tolerance._replace(rel=2 * tolerance.rel))
        return self._indexes[tolerance].candidates(value)

    @cached_property
    def folded(self) -> "Choices":
        return Choices(list(map(folded, self)))


def _has_cells(value: Any) -> bool:
    return any(isinstance(leaf, Cell) for _, leaf in leaves(value))


def _candidates(options: Any, value: Any, tolerance: Tolerance | None) -> Iterable[Any]:
    if isinstance(options, Choices):
        return options.near(value, tolerance)
    if isinstance(options, list):
        return options
    return []


def _in(operand: Any, found: Any, tolerance: Tolerance | None) -> bool:
    return any(_equals(option, found, tolerance) for option in _candidates(operand, found, tolerance))


def _contains(operand: Any, found: Any, tolerance: Tolerance | None) -> bool:
    if isinstance(found, str):
        if not isinstance(operand, str):
            operand = compact(operand).decode()
        return operand in found
    return any(_equals(operand, element, tolerance) for element in _candidates(found, operand, tolerance))


def _not_contains(operand: Any, found: Any, tolerance: Tolerance | None) -> bool:
    return isinstance(found, str | list) and not _contains(operand, found, tolerance)


MATCHERS = {
    "equals": Matcher(anything("Each match equals this."), _equals, "{}"),
    "not_equals": Matcher(
        anything("No match equals this."), lambda *given: not _equals(*given), "anything else", denies=True
    ),
    "in": Matcher(list_of("Each match is one of these.", anything()), _in, "one of {}"),
    "min": Matcher(number("Each match is a number, at least this."), _min, "a number of at least {}"),
    "max": Matcher(number("Each match is a number, at most this."), _max, "a number of at most {}"),
    "above": Matcher(number("Each match is a number greater than this."), _bound(1), "a number above {}"),
    "below": Matcher(number("Each match is a number less than this."), _bound(-1), "a number below {}"),
    "contains": Matcher(
        list_of("Each match is a text that has each of these texts, or a list that has each element.", anything()),
        _contains,
        "a text or list that contains {}",
        of_each=True,
    ),
    "not_contains": Matcher(
        list_of("Each match is a text or a list that has none of these.", anything()),
        _not_contains,
        "a text or list without {}",
        denies=True,
        of_each=True,
    ),
}


def folded(value: Any) -> Any:
    """Folds the case of every text in a value, for `ignore_case`. Keys stay as they are."""
    if type(value) is dict:
        return {key: folded(member) for key, member in value.items()}
    if isinstance(value, Choices):
        return value.folded
    if isinstance(value, list):
        return [folded(member) for member in value]
    if isinstance(value, Cell):
        return type(value)(value.casefold())
    if isinstance(value, str):
        return value.casefold()
    return value
