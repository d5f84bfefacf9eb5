"""`expect` lists as a spec writes them: paths with matchers, for `assert` and for the stages of `rows`."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from lanerunner.checks.common.base import Bound, Complaints
from lanerunner.checks.common.matchers import MATCHERS
from lanerunner.checks.common.rules import Rule, Rules, flag, integer, jsonpath, list_of, record, text
from lanerunner.checks.common.tolerances import parse_tolerance, tolerance_rule
from lanerunner.data.formats.aggregates import NAMES, is_aggregate
from lanerunner.data.formats.values import Tolerance, is_number
from lanerunner.data.views.paths import Steps, query
from lanerunner.model import Spec

_SIGNS = {"min": ">=", "above": ">", "max": "<=", "below": "<", "equals": "="}
_REFLEXIVE = ("equals", "in", "min", "max", "contains")
"""The matchers that hold for any value and itself."""
_ENTRY: Rules = {
    "path": jsonpath("A JSONPath.", required=True),
    **{name: matcher.rule for name, matcher in MATCHERS.items()},
    **{
        f"{name}_path": jsonpath(f"As `{name}`, with the value at this path of the row or document.")
        for name in MATCHERS
    },
    "matches": text("Each match is a string in which this regular expression is found.", like="regex"),
    "not_matches": text("Each match is a string in which this regular expression is not found.", like="regex"),
    "count": integer("There are exactly this many matches.", min=0),
    "unique": flag("No two matches are equal."),
    "sorted": flag("The matches ascend."),
    "absent": flag("true: nothing matches; false: something does."),
    "ignore_case": flag("Compare texts without regard to case."),
    "tolerance": tolerance_rule(
        "How far numbers may differ: an amount, or `abs` and `rel` (a share of the expected number); one suffices."
    ),
    "aggregate": text(f"First turns the matches into one number: {NAMES}."),
    "weight": jsonpath("For `aggregate: mean`: each match's weight, from the object that holds the match."),
}


def expect_rule(**further_keys: Rule) -> Rule:
    keys = {
        **_ENTRY,
        "path": jsonpath("A JSONPath.", required=True, excludes="any_of"),
        "any_of": list_of(
            "In place of a path: entries of which one must hold.", record("", _ENTRY), required=True, excludes="path"
        ),
        "name": text("What messages call the entry. Under `assert`, its number is a score of this name."),
    }
    return list_of("Paths, each with matchers.", record("", {**keys, **further_keys}))


class Comparison(NamedTuple):
    matcher: str
    operand: Any = None
    operand_path: str | None = None

    @property
    def key(self) -> str:
        if self.operand_path:
            return f"{self.matcher}_path"
        return self.matcher


class Expectation(NamedTuple):
    path: str = "$"
    comparisons: tuple[Comparison, ...] = ()
    matches: str | None = None
    not_matches: str | None = None
    total: int | None = None
    """The key `count`."""
    unique: bool = False
    sorted: bool = False
    absent: bool | None = None
    ignore_case: bool = False
    tolerance: Tolerance | None = None
    aggregate: str | None = None
    weight: str | None = None
    ratchet: str | None = None
    name: str | None = None
    any_of: tuple["Expectation", ...] = ()

    @property
    def alternatives(self) -> tuple["Expectation", ...]:
        """The entries that have a path: those of `any_of`, or else this one."""
        return self.any_of or (self,)

    def labelled(self, finding: str) -> str:
        if self.name:
            return f"{self.name}: {finding}"
        return finding

    @property
    def subject(self) -> str:
        """What messages and scores call the entry's number."""
        words = self.path
        if self.aggregate:
            words = f"{self.aggregate} of {words}"
        if self.weight:
            words += f" weighted by {self.weight}"
        return words

    @property
    def matchers(self) -> list[str]:
        """The keys that judge each match, or the aggregate."""
        others = {"matches": self.matches, "not_matches": self.not_matches, "ratchet": self.ratchet}
        return [*(comparison.key for comparison in self.comparisons), *(key for key, given in others.items() if given)]

    @property
    def only_records(self) -> bool:
        """Whether it asks for nothing but a number to be a score."""
        asks = self.matchers or self.unique or self.sorted or self.any_of
        return not asks and self.total is None and self.absent is None

    @property
    def wants_nothing(self) -> bool:
        return bool(self.absent) or self.total == 0


def parse_expect(written: Iterable[Spec]) -> tuple[Expectation, ...]:
    return tuple(
        Expectation(**{key: entry[key] for key in Expectation._fields if key in entry})._replace(
            comparisons=tuple(_comparisons(entry)),
            total=entry.get("count"),
            any_of=parse_expect(entry.get("any_of", ())),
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
        yield from expect_bounds(entry.any_of)
        subject = entry.name or entry.subject
        if entry.total is not None:
            yield Bound("=", entry.total, f"count {entry.total}", subject=entry.path)
        for comparison in entry.comparisons:
            if comparison.matcher in _SIGNS and is_number(comparison.operand) and abs(comparison.operand) < 1e300:
                yield Bound(
                    _SIGNS[comparison.matcher],
                    float(comparison.operand),
                    f"{comparison.matcher} {comparison.operand}",
                    subject=subject,
                )


def expect_complaints(
    expectations: Iterable[Expectation], where: Steps, *, parsed: bool = False, scored: bool = False
) -> Complaints:
    """Finds the mistakes in an `expect` list.

    With `parsed`, paths start in another value than operands' paths do. With `scored`, names make scores.
    """
    for index, entry in enumerate(expectations):
        if entry.any_of:
            if entry != Expectation(name=entry.name, any_of=entry.any_of):
                yield (*where, index), "only `name` goes beside `any_of`; put the other keys in its entries"
            yield from expect_complaints(entry.any_of, (*where, index, "any_of"), parsed=parsed)
        elif mistake := next(_mistakes(entry, parsed, is_score=scored and bool(entry.name)), None):
            yield (*where, index), mistake


def _mistakes(entry: Expectation, parsed: bool, *, is_score: bool) -> Iterator[str]:
    path, absent, total = entry.path, entry.absent, entry.total
    together = [key for key in ("unique", "sorted") if getattr(entry, key)]
    each = entry.matchers
    if entry.only_records and not is_score:
        yield "this path has nothing to check; add a matcher (`absent: false` asks only that it exists)"
    if entry.wants_nothing and (each or together):
        yield f"`{(each + together)[0]}` has nothing to judge where there must be no match"
    if absent is not None and total is not None and absent != (not total):
        yield "`absent` and `count` contradict each other"
    if together and query(path).singular:
        yield f"`{together[0]}` can't fail on one match; for a list's elements use {path}[*]"
    if entry.aggregate and not is_aggregate(entry.aggregate):
        yield f"`aggregate` can't be {entry.aggregate}; it takes {NAMES}"
    if entry.weight and entry.aggregate != "mean":
        yield "`weight` needs `aggregate: mean`"
    if entry.weight and not query(entry.weight).singular:
        yield "`weight` must be the path of one value, such as $.weight"
    if entry.aggregate and not each and (entry.wants_nothing or not is_score):
        yield "nothing judges the `aggregate`; add a matcher such as `max`"
    if entry.ignore_case and not (each or together):
        yield "`ignore_case` has no comparison to loosen; it doesn't apply to the path"
    if entry.tolerance and not (entry.comparisons or entry.ratchet or entry.sorted):
        yield "`tolerance` has no comparison of numbers to loosen"
    for comparison in entry.comparisons:
        if comparison.operand_path == path and not (parsed or entry.aggregate) and comparison.matcher in _REFLEXIVE:
            yield f"`{comparison.key}` compares the path with itself, and can't fail"
        if comparison.matcher == "contains" and comparison.operand == [""]:
            yield "every text contains the empty one, so this can't fail"
