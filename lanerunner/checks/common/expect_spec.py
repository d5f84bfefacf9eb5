"""`expect` lists as a spec writes them: paths with matchers, for `assert` and for the stages of `rows`."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from lanerunner.checks.common.base import Bound, Complaints
from lanerunner.checks.common.matchers import MATCHERS
from lanerunner.checks.common.rules import Rule, Rules, either, flag, integer, jsonpath, list_of, number, record, text
from lanerunner.formats.aggregates import NAMES, is_aggregate
from lanerunner.formats.values import Tolerance, is_number
from lanerunner.model import Spec
from lanerunner.views.paths import Steps, query

_SIGNS = {"min": ">=", "above": ">", "max": "<=", "below": "<", "equals": "="}
_AMOUNT = number(min=0, max=1e300)
TOLERANCE = either(
    "How far numbers may differ: an amount, or `abs` and `rel` (a share of the expected number); one suffices.",
    _AMOUNT,
    record("", {"abs": _AMOUNT, "rel": _AMOUNT}, empty=False),
)

_ENTRY: Rules = {
    "path": jsonpath("A JSONPath.", required=True),
    **{name: matcher.rule for name, matcher in MATCHERS.items()},
    **{
        f"{name}_path": jsonpath(f"As `{name}`, with the value at this path of the row or document.")
        for name in MATCHERS
    },
    "matches": text("Each match is a string in which this regular expression is found.", like="regex"),
    "count": integer("There are exactly this many matches.", min=0),
    "unique": flag("No two matches are equal."),
    "sorted": flag("The matches ascend."),
    "absent": flag("true: nothing matches; false: something does."),
    "ignore_case": flag("Compare texts without regard to case."),
    "tolerance": TOLERANCE,
    "aggregate": text(f"First turns the matches into one number: {NAMES}."),
}


def expect_rule(**further_keys: Rule) -> Rule:
    return list_of("Paths, each with matchers.", record("", {**_ENTRY, **further_keys}))


class Comparison(NamedTuple):
    matcher: str
    operand: Any = None
    operand_path: str | None = None

    @property
    def key(self) -> str:
        return f"{self.matcher}_path" if self.operand_path else self.matcher


class Expectation(NamedTuple):
    path: str
    comparisons: tuple[Comparison, ...] = ()
    matches: str | None = None
    total: int | None = None
    """The key `count`."""
    unique: bool = False
    sorted: bool = False
    absent: bool | None = None
    ignore_case: bool = False
    tolerance: Tolerance | None = None
    aggregate: str | None = None
    ratchet: str | None = None

    @property
    def wants_nothing(self) -> bool:
        return bool(self.absent) or self.total == 0


def parse_tolerance(written: float | Spec | None) -> Tolerance | None:
    if written is None:
        return None
    return Tolerance(written) if isinstance(written, int | float) else Tolerance(**written)


def parse_expect(written: Iterable[Spec]) -> tuple[Expectation, ...]:
    return tuple(
        Expectation(**{key: entry[key] for key in Expectation._fields if key in entry})._replace(
            comparisons=tuple(_comparisons(entry)),
            total=entry.get("count"),
            tolerance=parse_tolerance(entry.get("tolerance")),
        )
        for entry in written
    )


def _comparisons(entry: Spec) -> Iterator[Comparison]:
    for name in MATCHERS:
        if name in entry:
            yield Comparison(name, entry[name])
        if f"{name}_path" in entry:
            yield Comparison(name, operand_path=entry[f"{name}_path"])


def expect_bounds(expectations: Iterable[Expectation]) -> Iterator[Bound]:
    for entry in expectations:
        if entry.total is not None:
            yield Bound("=", entry.total, f"count {entry.total}")
        for one in entry.comparisons:
            if one.matcher in _SIGNS and is_number(one.operand) and abs(one.operand) < 1e300:
                yield Bound(_SIGNS[one.matcher], float(one.operand), f"{one.matcher} {one.operand}")


def expect_complaints(expectations: Iterable[Expectation], where: Steps, *, parsed: bool = False) -> Complaints:
    """With `parsed`, paths start in another value than operands' paths do."""
    for index, entry in enumerate(expectations):
        if mistake := next(_mistakes(entry, parsed), None):
            yield (*where, index), mistake


def _mistakes(entry: Expectation, parsed: bool) -> Iterator[str]:
    path, absent, total = entry.path, entry.absent, entry.total
    together = ["unique"] * entry.unique + ["sorted"] * entry.sorted
    each = (
        [one.key for one in entry.comparisons] + ["matches"] * bool(entry.matches) + ["ratchet"] * bool(entry.ratchet)
    )
    if not (each or together) and total is None and absent is None:
        yield "this path has nothing to check; add a matcher (`absent: false` asks only that it exists)"
    if entry.wants_nothing and (each or together):
        yield f"`{(each + together)[0]}` has nothing to judge where there must be no match"
    if absent is not None and total is not None and absent != (not total):
        yield "`absent` and `count` contradict each other"
    if together and query(path).singular:
        yield f"`{together[0]}` can't fail on one match; for a list's elements use {path}[*]"
    if entry.aggregate and not is_aggregate(entry.aggregate):
        yield f"`aggregate` can't be {entry.aggregate}; it takes {NAMES}"
    if entry.aggregate and not each:
        yield "nothing judges the `aggregate`; add a matcher such as `max`"
    if entry.ignore_case and not (each or together):
        yield "`ignore_case` has no comparison to loosen; it doesn't apply to the path"
    if entry.tolerance and not (entry.comparisons or entry.ratchet or entry.sorted):
        yield "`tolerance` has no comparison of numbers to loosen"
    for one in entry.comparisons:
        if one.operand_path == path and not (parsed or entry.aggregate) and one.matcher in _REFLEXIVE:
            yield f"`{one.key}` compares the path with itself, and can't fail"
        if one.matcher == "contains" and one.operand == [""]:
            yield "every text contains the empty one, so this can't fail"


_REFLEXIVE = ("equals", "in", "min", "max", "contains")
