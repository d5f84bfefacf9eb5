"""`equals`: the view equals a value or an oracle: exactly, as a superset, or record for record."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from lanerunner.checks.common.base import Check, Complaints, Demands, Evidence, Verdict, files_at_rest
from lanerunner.checks.common.expect_spec import TOLERANCE, parse_tolerance
from lanerunner.checks.common.oracles import refuse_own_oracle
from lanerunner.checks.common.pinned import digested, hold_to_pin
from lanerunner.checks.common.rules import DATA_SUBJECT, anything, choice, flag, jsonpath, record
from lanerunner.checks.common.subsets import lacking
from lanerunner.diff.lines import describe_lines
from lanerunner.diff.values import Difference, differences
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.blob import Blob
from lanerunner.formats.canonical import canonical
from lanerunner.formats.json import parse_json
from lanerunner.formats.values import Tolerance, equal, exact, identity, is_number
from lanerunner.lane import Role, Subject
from lanerunner.model import Case, Spec, Status
from lanerunner.views.paths import MISSING, Query, query, show_path
from lanerunner.views.show import joined, outline, show
from lanerunner.views.variables import value_readings
from lanerunner.views.view import View

LABELS = ("expected", "got")


class Options(NamedTuple):
    value: Any
    mode: str
    key: str | None
    tolerance: Tolerance | None
    pin: bool


def parse(spec: Spec) -> Options:
    tolerance = parse_tolerance(spec.get("tolerance"))
    return Options(
        spec.get("value", MISSING), spec.get("mode", "exact"), spec.get("key"), tolerance, spec.get("pin", False)
    )


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    views = evidence.views(data=True)
    actual = _value(views, case.subject)
    if case.options.pin:
        return _against_pin(case, evidence, actual)
    if case.second:
        refuse_own_oracle(case, evidence, "expected")
        readings = [_value(evidence.views(Role.SECOND, data=True), case.second)]
    else:
        readings = value_readings(case.options.value, evidence.places)
    findings = [_findings(case.options, evidence, expected, actual) for expected in readings]
    if all(findings):
        raise Mismatch(joined(findings[0], "difference"))
    return Verdict()


def _against_pin(case: Case[Options], evidence: Evidence, actual: Any) -> Verdict:
    """While the case holds, its output is the pinned one, so that small steps within the tolerance can't add up."""
    if not any(document.blob.size for document in evidence.documents()):
        raise NoVerdict("the subject is empty, which proves nothing", "if that is right, state it as `value`")
    findings: list[str] = []

    def compare(stored: bytes, _now: bytes) -> list[str]:
        options, expected = case.options, _read(stored)
        findings.extend(_findings(options, evidence, expected, actual))
        if findings and options.tolerance and options.mode == "exact":
            return [*_widest(expected, actual, options.tolerance), *findings]
        return findings

    verdict = hold_to_pin(case, evidence, Blob(canonical(actual)), compare)
    if verdict.status is Status.REGRESSION and not findings:
        stored = evidence.pinned_output(evidence.pinned_digest())
        if stored is not None and not compare(stored, b""):
            return digested(Blob(stored))
    if verdict.repinnable:
        _findings(case.options, evidence, actual, actual)  # refuses a value that could not be an expected one
    return verdict


def _widest(expected: Any, actual: Any, tolerance: Tolerance) -> Iterator[str]:
    """How far the numbers are off, which their digits hardly show, and which a list cut short may not show at all."""
    from decimal import MAX_EMAX, Context, localcontext

    gaps = []
    for change in differences(expected, actual, partial(equal, tolerance=tolerance)):
        if is_number(change.old) and is_number(change.new):
            old, new = exact(change.old), exact(change.new)
            if old.is_finite() and new.is_finite():
                with localcontext(Context(Emax=MAX_EMAX, traps=[])):
                    gaps.append((abs(new - old), abs((new - old) / old), show_path(change.place)))
    if gaps:
        (amount, _, place), (_, share, other) = max(gaps), max(gaps, key=lambda gap: gap[1])
        yield f"the largest differences: abs {amount:.2g} at {place}, rel {share:.2g} at {other}"


def _read(output: bytes) -> Any:
    return parse_json(output.decode(), limit_depth=False)


def alike(case: Case[Options], evidence: Evidence, first: Blob) -> bool:
    """Whether the execution would hold if `first` were pinned."""
    actual = _value(evidence.views(data=True), case.subject)
    return not _findings(case.options, evidence, _read(first.read()), actual)


def _value(views: list[View], subject: Subject) -> Any:
    return {view.name: view.value for view in views} if subject.files else views[0].value


def _findings(options: Options, evidence: Evidence, expected: Any, actual: Any) -> list[str]:
    if options.mode != "exact" and expected in ([], {}):
        raise NoVerdict(f"the expected value is empty, so `mode: {options.mode}` has nothing to look for")
    if options.key:
        return list(_records(expected, actual, query(options.key, evidence.places), options.tolerance))
    return list((lacking if options.mode == "subset" else _unequal)(expected, actual, options.tolerance))


def _unequal(expected: Any, actual: Any, tolerance: Tolerance | None) -> Iterable[str]:
    if equal(expected, actual, tolerance):
        return []
    if isinstance(expected, str) and isinstance(actual, str) and "\n" in expected.strip():
        lines = list(describe_lines(expected, actual, LABELS))
    else:
        changes = differences(expected, actual, partial(equal, tolerance=tolerance))
        lines = [change.describe(LABELS) for change in changes]
    return lines or [Difference((), expected, actual).describe(LABELS)]


def _records(expected: Any, actual: Any, key: Query, tolerance: Tolerance | None) -> Iterator[str]:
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


def _by_key(rows: Any, key: Query) -> tuple[dict[Any, tuple[Any, Any]], list[str]]:
    if type(rows) is not list:
        return {}, [f"expected a list of records, got {outline(rows)}"]
    records: dict[Any, tuple[Any, Any]] = {}
    faults = []
    for index, row in enumerate(rows):
        name = key.get(row)
        if name is MISSING:
            faults.append(f"$[{index}] has no key {key.text}")
        elif identity(name) in records:
            faults.append(f"duplicate record {show(name)} at $[{index}]")
        else:
            records[identity(name)] = name, row
    return records, faults


def complaints(case: Case[Options]) -> Complaints:
    options, run = case.options, case.subject.run
    if (options.value is not MISSING) + (case.second is not None) + options.pin != 1:
        yield (), "give either `value` or `expected`, or else `pin: true`"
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
        "tolerance": TOLERANCE,
        "pin": flag("The expected value is the pinned output."),
    },
    parse=parse,
    demands=lambda case: Demands(digested=case.options.pin),
    alike=alike,
    judge=judge,
    complaints=complaints,
    second_subject="expected",
    inputs=lambda case, places: files_at_rest(case.second, places),
)
