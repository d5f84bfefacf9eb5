"""`equals`: the view equals a value or an oracle: exactly, as a superset, or record for record."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from lanerunner.checks.common.base import Check, Complaints, Evidence, Verdict, files_at_rest, options_from
from lanerunner.checks.common.rules import DATA_SUBJECT, anything, choice, jsonpath, number, record
from lanerunner.diff.differences import Difference, describe_lines, differences
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.formats.values import equal, identity, is_number
from lanerunner.lane import Role, Subject
from lanerunner.model import Case
from lanerunner.views.paths import MISSING, Steps, leaves, query, show_path
from lanerunner.views.show import joined, outline, show
from lanerunner.views.view import View

LABELS = ("expected", "got")


class Options(NamedTuple):
    value: Any = MISSING
    mode: str = "exact"
    key: str = ""
    tolerance: float = 0


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    expected, mode, key, tolerance = case.options
    actual = _value(evidence.views(data=True), case.subject)
    if case.second:
        expected = _value(evidence.views(Role.SECOND, data=True), case.second)
    if mode != "exact" and expected in ([], {}):
        raise NoVerdict(f"the expected value is empty, so `mode: {mode}` has nothing to look for")
    if mode == "records":
        findings = list(_records(expected, actual, key, tolerance))
    else:
        findings = list(
            _lacking(expected, actual, tolerance) if mode == "subset" else _unequal(expected, actual, tolerance)
        )
    if findings:
        raise Mismatch(joined(findings, "difference"))
    return Verdict()


def _value(views: list[View], subject: Subject) -> Any:
    return {view.name: view.value for view in views} if subject.files else views[0].value


def _unequal(expected: Any, actual: Any, tolerance: float) -> Iterable[str]:
    if equal(expected, actual, tolerance):
        return []
    if isinstance(expected, str) and isinstance(actual, str) and "\n" in expected.strip():
        lines = list(describe_lines(expected, actual, LABELS))
    else:
        lines = [
            change.describe(LABELS) for change in differences(expected, actual, partial(equal, tolerance=tolerance))
        ]
    return lines or [Difference((), expected, actual).describe(LABELS)]


def _lacking(expected: Any, actual: Any, tolerance: float, place: Steps = ()) -> Iterator[str]:
    if type(expected) is dict and type(actual) is dict:
        for key, member in expected.items():
            yield from _lacking(member, actual.get(key, MISSING), tolerance, (*place, key))
    elif type(expected) is list and type(actual) is list:
        holders: dict[Any, list[Any]] = {}
        for element in actual:
            for mark in _marks(element, tolerance):
                holders.setdefault(mark, []).append(element)
        for wanted in expected:
            candidates = min((holders.get(mark, []) for mark in _marks(wanted, tolerance)), key=len, default=actual)
            if all(any(_lacking(wanted, candidate, tolerance)) for candidate in candidates):
                yield f"{show_path(place)}: expected an element {show(wanted)}, got none in {outline(actual)}"
    elif not equal(expected, actual, tolerance):
        yield Difference(place, expected, actual).describe(LABELS)


def _marks(element: Any, tolerance: float) -> set[Any]:
    """Scalars that any superset of an element has too. Looking these up keeps long lists from taking quadratic time."""
    return {
        (*(step for step in place if type(step) is str), identity(leaf))
        for place, leaf in leaves(element)
        if not (tolerance and is_number(leaf))
    }


def _records(expected: Any, actual: Any, key: str, tolerance: float) -> Iterator[str]:
    wanted, faults = _by_key(expected, key)
    if faults:
        raise NoVerdict(f"the expected records are not usable: {faults[0]}")
    found, faults = _by_key(actual, key)
    yield from faults
    for mark, (name, row) in wanted.items():
        if mark not in found:
            yield f"missing record {show(name)}"
        else:
            yield from (f"changed record {show(name)}: {line}" for line in _unequal(row, found[mark][1], tolerance))
    yield from (f"extra record {show(name)}" for mark, (name, _) in found.items() if mark not in wanted)


def _by_key(rows: Any, key: str) -> tuple[dict[Any, tuple[Any, Any]], list[str]]:
    if type(rows) is not list:
        return {}, [f"expected a list of records, got {outline(rows)}"]
    records: dict[Any, tuple[Any, Any]] = {}
    faults = []
    for index, row in enumerate(rows):
        name = query(key).get(row)
        if name is MISSING:
            faults.append(f"$[{index}] has no key {key}")
        elif identity(name) in records:
            faults.append(f"duplicate record {show(name)} at $[{index}]")
        else:
            records[identity(name)] = name, row
    return records, faults


def complaints(case: Case[Options]) -> Complaints:
    options, run = case.options, case.subject.run
    if (options.value is MISSING) == (case.second is None):
        yield (), "give either `value` or `expected`"
    if options.mode == "records" and not options.key:
        yield ("mode",), "`mode: records` needs `key`, the path that matches rows"
    if options.key and options.mode != "records":
        yield ("key",), "`key` applies only to `mode: records`"
    if case.second == case.subject and (run is None or run.name):
        yield ("expected",), "this compares the subject with itself, and can't fail"


CHECK: Check[Options] = Check(
    summary="The view equals a value or an oracle.",
    schema={
        **DATA_SUBJECT,
        "value": anything("The expected value."),
        "expected": record("A subject and view that give the expected value.", DATA_SUBJECT),
        "mode": choice("How to compare; default exact.", ["exact", "subset", "records"]),
        "key": jsonpath("For records: the path that matches rows."),
        "tolerance": number("The largest difference between numbers that still counts as equal.", min=0, max=1e300),
    },
    parse=lambda spec: options_from(Options, spec),
    judge=judge,
    complaints=complaints,
    second_subject="expected",
    inputs=lambda case, places: files_at_rest(case.second, places),
)
