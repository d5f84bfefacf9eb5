"""`equals`: the view equals a value or an oracle: exactly, as a superset, or record for record."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from lanerunner.checks.common.base import Check, Complaints, Demands, Evidence, Verdict, files_at_rest, named
from lanerunner.checks.common.goldens import GOLDEN, expects_nothing, form_of, golden_complaints
from lanerunner.checks.common.pinned import NO_COPY, digested, figures, hold_to_pin
from lanerunner.checks.common.rules import DATA_SUBJECT, anything, choice, flag, jsonpath, record, text
from lanerunner.checks.common.second_subject import refuse_own_oracle
from lanerunner.checks.common.tolerances import has_number, parse_tolerance, tolerance_rule
from lanerunner.checks.equals.nearness import as_expected, has_text_with_number, idle_parts, is_picture
from lanerunner.checks.equals.subsets import lacking
from lanerunner.data.diff.differences import Difference, differences
from lanerunner.data.diff.lines import describe_lines
from lanerunner.data.formats.canonical import canonical
from lanerunner.data.formats.json import parse_json
from lanerunner.data.formats.values import Cell, Tolerance, equal, exact, identity, is_number
from lanerunner.data.views.contents import MAX_CONTENTS, Output, by_digest, parts_behind, with_parts
from lanerunner.data.views.paths import MISSING, Query, leaves, query, show_path
from lanerunner.data.views.show import joined, outline, show
from lanerunner.data.views.variables import filled_value
from lanerunner.data.views.view import View
from lanerunner.errors import NoVerdict
from lanerunner.files.blob import MAX_STORED, Blob
from lanerunner.lane import Role, Subject
from lanerunner.model import Case, Cause, Spec, Status, Unchecked
from lanerunner.units import show_size

LABELS = ("expected", "got")


class Options(NamedTuple):
    value: Any
    mode: str
    key: str | None
    tolerance: Tolerance | None
    pin: bool


def parse(spec: Spec) -> Options:
    tolerance = parse_tolerance(spec.get("tolerance"))
    pin = spec.get("pin", "golden" in spec)
    return Options(spec.get("value", MISSING), spec.get("mode", "exact"), spec.get("key"), tolerance, pin)


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    views = evidence.views(data=True)
    if case.options.pin:
        evidence.add_unchecked(*_idle_tolerance(case, _value(views, case.subject), views))
        return _against_pin(case, evidence, views)
    pictures = {}
    if case.second:
        refuse_own_oracle(case, evidence, "expected")
        oracles = evidence.views(Role.SECOND, data=True)
        expected = _value(oracles, case.second)
        pictures = {view.value["sha256"]: view.source.read() for view in oracles if is_picture(view) and view.source}
    else:
        expected = filled_value(case.options.value, evidence.places)
    findings = _compared(case, evidence, views, expected, pictures)
    if findings:
        change = _change_key(case.options, expected, _value(views, case.subject))
        return Verdict(Status.REGRESSION, joined(findings, "difference"), change=change)
    evidence.add_unchecked(*_idle_tolerance(case, expected, views))
    return Verdict()


def _change_key(options: Options, expected: Any, actual: Any) -> str | None:
    """Gives the key by which reports group like changes. None if the case accepts some differences."""
    if options.mode != "exact" or options.tolerance:
        return None
    from lanerunner.data.diff.likeness import value_change_key

    return value_change_key(expected, actual)


def _idle_tolerance(case: Case[Options], expected: Any, views: list[View]) -> Iterator[Unchecked]:
    """Gives the gaps for a tolerance that has nothing to apply to.

    Data without any scalar, such as an empty list, leaves nothing unchecked. Nor does one text among many items.
    """
    tolerance = case.options.tolerance
    if not tolerance:
        return
    yield from idle_parts(tolerance, views)
    if has_number(expected) or not any(leaves(expected)) or any(map(has_text_with_number, views)):
        return
    if case.item is not None and views[0].kind == "text":
        return
    cells = (leaf for view in views for _, leaf in leaves(view.value) if isinstance(leaf, Cell))
    if all(cell.number() is None for cell in cells):
        what = "`tolerance` has no number to apply to: the strings in data are compared exactly"
        if views[0].kind == "text":
            what = "`tolerance` has no number to apply to in the text"
        yield Unchecked(what, "remove `tolerance`")


def _against_pin(case: Case[Options], evidence: Evidence, views: list[View]) -> Verdict:
    """Compares the views with the pinned output.

    While the case holds, its output is the pinned one, so that small steps within the tolerance can't add up.
    """
    if not any(document.blob.size for document in evidence.documents()) and not expects_nothing(case, evidence):
        step = "if that is right, make its golden empty" if case.golden else "if that is right, state it as `value`"
        raise NoVerdict("the subject is empty, which proves nothing", step)
    options, actual = case.options, _value(views, case.subject)
    findings: list[str] = []

    def compare(stored: bytes, _now: bytes) -> list[str]:
        expected = _read(case, stored)
        findings.extend(_compared(case, evidence, views, expected, by_digest(evidence.pinned_parts())))
        if findings and options.tolerance and options.mode == "exact":
            return [*_largest_differences(expected, actual, options.tolerance), *findings]
        return findings

    output = _output(case, views)
    verdict = hold_to_pin(case, evidence, output, compare)
    if options.tolerance and not case.golden:
        evidence.add_unchecked(*_without_copy(output, views, evidence, is_pinned=verdict.cause is not Cause.PIN))
    if verdict.status is Status.REGRESSION and not findings:
        stored = evidence.pinned_output(evidence.pinned_digest())
        if stored is not None and not compare(stored, b""):
            return digested(Output(stored, evidence.pinned_parts()))
    if verdict.only_pin_differs:
        _findings(options, evidence, actual, actual)  # refuses a value that could not be an expected one
    return verdict


def _output(case: Case[Options], views: list[View]) -> Blob:
    """Gives what is to be pinned: for a golden the view itself, or else its value and a tolerance's pictures."""
    if case.golden and not case.subject.files:
        return views[0].blob()
    output = Blob(canonical(_value(views, case.subject)))
    if not case.options.tolerance:
        return output
    pictures = list(filter(is_picture, views))
    if not pictures:
        return output
    return with_parts(output, pictures, files=False)


def _without_copy(output: Blob, views: list[View], evidence: Evidence, *, is_pinned: bool) -> Iterator[Unchecked]:
    """Gives a gap if the pin holds only the output's digest, since a tolerance needs the output itself."""
    pictures = [view.source.size for view in views if is_picture(view) and view.source]
    if output.size > MAX_STORED or sum(pictures) > MAX_CONTENTS:
        what = f"`tolerance` can't apply: the output is over {show_size(MAX_STORED)}, so the pin holds only its digest"
        yield Unchecked(what, "`select` less of it, or keep it in a file under `golden`")
    elif is_pinned:
        has_output = evidence.pinned_output(evidence.pinned_digest()) is not None
        if not has_output or (pictures and not evidence.pinned_parts()):
            yield NO_COPY


def _largest_differences(expected: Any, actual: Any, tolerance: Tolerance) -> Iterator[str]:
    """Names the largest absolute and relative differences, which a message that is cut short might leave out."""
    from decimal import MAX_EMAX, Context, localcontext

    gaps = []
    for change in differences(expected, actual, partial(equal, tolerance=tolerance)):
        if is_number(change.old) and is_number(change.new):
            old, new = exact(change.old), exact(change.new)
            if old.is_finite() and new.is_finite():
                with localcontext(Context(Emax=MAX_EMAX, traps=[])):
                    gaps.append((abs(new - old), abs((new - old) / old), show_path(change.place)))
    if gaps:
        amount, _, place = max(gaps)
        _, share, other = max(gaps, key=lambda gap: gap[1])
        yield f"the largest differences: abs {amount:.2g} at {place}, rel {share:.2g} at {other}"


def _read(case: Case[Options], output: bytes) -> Any:
    if case.golden and form_of(case) == "text":
        return output.decode(errors="surrogateescape")
    return parse_json(output.decode(), limit_depth=False)


def alike(case: Case[Options], evidence: Evidence, first: Blob) -> bool:
    """Whether the execution would hold if `first` were pinned."""
    views, pictures = evidence.views(data=True), by_digest(parts_behind(first))
    return not _compared(case, evidence, views, _read(case, first.read()), pictures)


def _compared(
    case: Case[Options], evidence: Evidence, views: list[View], expected: Any, pictures: Mapping[str, bytes]
) -> list[str]:
    """How the views differ from the expected value. `pictures` are the images that it names, by their digests."""
    tolerance = case.options.tolerance
    if tolerance is None:
        return _findings(case.options, evidence, expected, _value(views, case.subject))
    near, faults = [], []
    for view in views:
        wanted = expected
        if case.subject.files and type(expected) is dict:
            wanted = expected.get(view.name)
        value, fault = as_expected(view, wanted, tolerance, pictures)
        near.append(view._replace(value=value))
        if fault:
            faults += named(view, case.subject, [fault])
    return [*faults, *_findings(case.options, evidence, expected, _value(near, case.subject))]


def _value(views: list[View], subject: Subject) -> Any:
    if subject.files:
        return {view.name: view.value for view in views}
    return views[0].value


def _findings(options: Options, evidence: Evidence, expected: Any, actual: Any) -> list[str]:
    if options.mode != "exact" and expected in ([], {}):
        raise NoVerdict(f"the expected value is empty, so `mode: {options.mode}` has nothing to look for")
    if options.key:
        return list(_records(expected, actual, query(options.key, evidence.places), options.tolerance))
    if options.mode == "subset":
        return list(lacking(expected, actual, options.tolerance))
    return list(_unequal(expected, actual, options.tolerance))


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
    yield from golden_complaints(case)
    sources = [options.value is not MISSING, case.second is not None, options.pin]
    if not case.golden and sources.count(True) != 1:
        yield (), "give either `value` or `expected`, or else `pin: true` or `golden`"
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
        "tolerance": tolerance_rule(
            "How far numbers, or an image's channels, may differ: an amount, or `abs` and `rel`; one suffices.",
            pixels=text("The share of an image's pixels that may differ by more, such as 0.1%.", like="percentage"),
        ),
        "pin": flag("The expected value is the pinned output."),
        **GOLDEN,
    },
    parse=parse,
    demands=lambda case: Demands(digested=case.options.pin, needs_copy=case.options.tolerance is not None),
    alike=alike,
    figures=figures,
    judge=judge,
    complaints=complaints,
    second_subject="expected",
    inputs=lambda case, places: files_at_rest(case.second, places),
)
