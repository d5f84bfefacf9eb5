"""`expect` lists: paths with matchers, for `assert` and for the stages of `rows`."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from lanerunner.checks.common.base import Complaints
from lanerunner.checks.common.rules import anything, flag, integer, jsonpath, list_of, number, record, text
from lanerunner.formats.values import equal, exact, identity, is_number
from lanerunner.model import Spec
from lanerunner.views.paths import Match, Steps, query, show_path
from lanerunner.views.show import outline, show, show_pair

_EACH = ("equals", "not_equals", "in", "min", "max", "matches")

EXPECT = list_of(
    "Paths, each with matchers.",
    record(
        "",
        {
            "path": jsonpath("A JSONPath.", required=True),
            "equals": anything("Each match equals this."),
            "not_equals": anything("No match equals this."),
            "in": list_of("Each match is one of these.", anything()),
            "min": number("Each match is a number, at least this."),
            "max": number("Each match is a number, at most this."),
            "matches": text("Each match is a string in which this regular expression is found.", like="regex"),
            "count": integer("There are exactly this many matches.", min=0),
            "unique": flag("No two matches are equal."),
            "sorted": flag("The matches ascend."),
            "absent": flag("true: nothing matches; false: something does."),
        },
    ),
)


class Expectation(NamedTuple):
    path: str
    each: tuple[tuple[str, Any], ...]
    """The matchers that judge each match, with their operands."""
    count: int | None = None  # type: ignore[assignment]
    unique: bool = False
    sorted: bool = False
    absent: bool | None = None


def parse(written: Iterable[Spec]) -> tuple[Expectation, ...]:
    return tuple(
        Expectation(
            each=tuple((name, entry[name]) for name in _EACH if name in entry),
            **{key: value for key, value in entry.items() if key not in _EACH},
        )
        for entry in written
    )


def complaints(expectations: Iterable[Expectation], where: Steps) -> Complaints:
    for index, (path, each, count, unique, ordered, absent) in enumerate(expectations):
        place = (*where, index)
        together = ["unique"] * unique + ["sorted"] * ordered
        names = [name for name, _ in each] + together
        if not names and count is None and absent is None:
            yield place, "this path has nothing to check; add a matcher (`absent: false` asks only that it exists)"
        elif (absent or count == 0) and names:
            yield place, f"`{names[0]}` has nothing to judge where there must be no match"
        elif absent is not None and count is not None and absent != (not count):
            yield place, "`absent` and `count` contradict each other"
        elif together and query(path).singular:
            yield place, f"`{together[0]}` can't fail on one match; for a list's elements use {path}[*]"


def unmet(expectations: Iterable[Expectation], value: Any) -> Iterator[str]:
    for expectation in expectations:
        matches = query(expectation.path).find(value)
        if expectation.absent:
            yield from (f"{show_path(place)}: expected nothing, got {show(found)}" for place, found in matches)
        elif not matches and expectation.count != 0:
            yield f"{expectation.path}: expected a match, got none in {outline(value)}"
        else:
            options = set(map(identity, dict(expectation.each).get("in", ())))
            for place, found in matches:
                if problem := next(filter(None, (_single(*each, options, found) for each in expectation.each)), None):
                    yield f"{show_path(place)}: {problem}"
            yield from _together(expectation, matches)


def _single(name: str, operand: Any, options: set[Any], found: Any) -> str | None:
    if name == "equals" and not equal(operand, found):
        return "expected {}, got {}".format(*show_pair(operand, found))
    if name == "not_equals" and equal(operand, found):
        return f"expected anything else, got {show(found)}"
    if name == "in" and identity(found) not in options:
        return f"expected one of {show(operand)}, got {show(found)}"
    if name == "min" and not (is_number(found) and ascending(operand, found)):
        return f"expected a number of at least {show(operand)}, got {show(found)}"
    if name == "max" and not (is_number(found) and ascending(found, operand)):
        return f"expected a number of at most {show(operand)}, got {show(found)}"
    if name == "matches" and not (isinstance(found, str) and re.search(operand, found)):
        return f"expected a string that matches /{operand}/, got {show(found)}"
    return None


def _together(expectation: Expectation, matches: list[Match]) -> Iterator[str]:
    path = expectation.path
    if expectation.count not in (None, len(matches)):
        one_list = len(matches) == 1 and type(matches[0][1]) is list
        hint = f" (a list; {path}[*] counts its elements)" if one_list else ""
        yield f"{path}: expected {expectation.count} matches, got {len(matches)}{hint}"
    if expectation.unique:
        first: dict[Any, int] = {}
        for index, (place, found) in enumerate(matches):
            if (earlier := first.setdefault(identity(found), index)) != index:
                twin = show_path(matches[earlier][0])
                yield f"{show_path(place)}: expected unique values, but {show(found)} is also at {twin}"
    if expectation.sorted:
        for (_, before), (place, found) in pairwise(matches):
            if not ascending(before, found):
                yield f"{show_path(place)}: expected ascending order, got {show(found)} after {show(before)}"


def ascending(left: Any, right: Any) -> bool:
    """left <= right: numbers by exact value, strings by code point, lists by element. All else is unordered."""
    if is_number(left) and is_number(right):
        low, high = exact(left), exact(right)
        return not (low.is_nan() or high.is_nan()) and low <= high
    if type(left) is list and type(right) is list:
        unequal = next((pair for pair in zip(left, right, strict=False) if not equal(*pair)), None)
        return len(left) <= len(right) if unequal is None else ascending(*unequal)
    return isinstance(left, str) and isinstance(right, str) and left <= right
