"""`expect` lists: paths with matchers, for `assert` and for the stages of `rows`."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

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


def complaints(expectations: Iterable[Spec], where: Steps) -> Complaints:
    for index, expectation in enumerate(expectations):
        place = (*where, index)
        together = [key for key in ("unique", "sorted") if expectation.get(key)]
        each = [key for key in _EACH if key in expectation]
        if not (each or together or "count" in expectation or "absent" in expectation):
            yield place, "this path has nothing to check; add a matcher (`absent: false` asks only that it exists)"
        elif (expectation.get("absent") or expectation.get("count") == 0) and (each or together):
            yield place, f"`{(each + together)[0]}` has nothing to judge where there must be no match"
        elif "absent" in expectation and "count" in expectation and expectation["absent"] != (not expectation["count"]):
            yield place, "`absent` and `count` contradict each other"
        elif together and query(expectation["path"]).singular:
            yield place, f"`{together[0]}` can't fail on one match; for a list's elements use {expectation['path']}[*]"


def unmet(expectations: Iterable[Spec], value: Any) -> Iterator[str]:
    for expectation in expectations:
        path = expectation["path"]
        matches = query(path).find(value)
        if expectation.get("absent"):
            yield from (f"{show_path(place)}: expected nothing, got {show(found)}" for place, found in matches)
        elif not matches and expectation.get("count") != 0:
            yield f"{path}: expected a match, got none in {outline(value)}"
        else:
            options = set(map(identity, expectation.get("in", ())))
            for place, found in matches:
                if problem := _single(expectation, options, found):
                    yield f"{show_path(place)}: {problem}"
            yield from _together(expectation, matches)


def _single(expectation: Spec, options: set[Any], found: Any) -> str | None:
    if "equals" in expectation and not equal(expectation["equals"], found):
        return "expected {}, got {}".format(*show_pair(expectation["equals"], found))
    if "not_equals" in expectation and equal(expectation["not_equals"], found):
        return f"expected anything else, got {show(found)}"
    if options and identity(found) not in options:
        return f"expected one of {show(expectation['in'])}, got {show(found)}"
    if "min" in expectation and not (is_number(found) and ascending(expectation["min"], found)):
        return f"expected a number of at least {show(expectation['min'])}, got {show(found)}"
    if "max" in expectation and not (is_number(found) and ascending(found, expectation["max"])):
        return f"expected a number of at most {show(expectation['max'])}, got {show(found)}"
    if "matches" in expectation and not (isinstance(found, str) and re.search(expectation["matches"], found)):
        return f"expected a string that matches /{expectation['matches']}/, got {show(found)}"
    return None


def _together(expectation: Spec, matches: list[Match]) -> Iterator[str]:
    path = expectation["path"]
    if expectation.get("count", len(matches)) != len(matches):
        one_list = len(matches) == 1 and type(matches[0][1]) is list
        hint = f" (a list; {path}[*] counts its elements)" if one_list else ""
        yield f"{path}: expected {expectation['count']} matches, got {len(matches)}{hint}"
    if expectation.get("unique"):
        first: dict[Any, int] = {}
        for index, (place, found) in enumerate(matches):
            if (earlier := first.setdefault(identity(found), index)) != index:
                twin = show_path(matches[earlier][0])
                yield f"{show_path(place)}: expected unique values, but {show(found)} is also at {twin}"
    if expectation.get("sorted"):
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
