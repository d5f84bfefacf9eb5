"""`rows`: each row goes through stages, and the outcomes are counted and pinned."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from lanerunner.checks.common import matchers
from lanerunner.checks.common.base import Check, Complaints, Demands, Evidence, Verdict
from lanerunner.checks.common.json_schema import schema_files
from lanerunner.checks.common.pinned import hold_to_pin
from lanerunner.checks.common.rules import (
    DATA_SUBJECT,
    STORE,
    flag,
    integer,
    jsonpath,
    list_of,
    mapping,
    number,
    record,
)
from lanerunner.checks.common.stages import STAGE, Stage, StageSpec, parse_stage
from lanerunner.errors import Mismatch, NotPinned, NoVerdict
from lanerunner.files.blob import Blob
from lanerunner.formats.canonical import canonical, compact
from lanerunner.formats.decode import DecodeError, json_lines, parse_json
from lanerunner.formats.values import exact
from lanerunner.lane import ViewSpec
from lanerunner.model import Case, Cause, Spec, Status
from lanerunner.views.paths import MISSING, query
from lanerunner.views.show import listed, outline, show
from lanerunner.views.view import format_for, undecodable

_EXAMPLES = 5
_KINDS = ("pass", "fail", "not_run")


class Counts(NamedTuple):
    exact: Mapping[str, int]
    """By `pass`, `fail` and `not_run`."""
    min_pass_rate: float = 0


class Options(NamedTuple):
    key: str
    stages: tuple[StageSpec, ...]
    counts: Mapping[str, Counts]
    pin: bool


def parse(spec: Spec) -> Options:
    counts = {
        name: Counts({kind: wanted[kind] for kind in _KINDS if kind in wanted}, wanted.get("min_pass_rate", 0))
        for name, wanted in spec.get("counts", {}).items()
    }
    return Options(spec["key"], tuple(map(parse_stage, spec["stages"])), counts, spec.get("pin", False))


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    spec = case.options
    stages = [Stage(stage, evidence.places) for stage in spec.stages]
    before = _pinned_outcomes(evidence) if spec.pin else {}
    outcomes, reasons = _play(spec, _rows(case.subject.view, evidence), stages, before)
    for stage in stages:
        if stage.blind_fields:
            raise NoVerdict(f"{stage.name}: no row's expected value has {', '.join(stage.blind_fields)} to compare")
    counts = {stage.name: stage.counts for stage in stages}
    miscounts = [line for stage in stages for line in _miscount(stage, spec, len(outcomes), reasons)]

    def moved(_old: bytes, _new: bytes) -> Iterator[str]:
        for key in sorted(before.keys() | outcomes.keys()):
            if before.get(key) != outcomes.get(key):
                reason = f" ({reasons[key][1]})" if key in reasons else ""
                yield f"row {key}: pinned {before.get(key, 'absent')}, now {outcomes.get(key, 'absent')}{reason}"

    verdict = Verdict()
    if spec.pin:
        verdict = hold_to_pin(case, evidence, Blob(canonical(outcomes)), moved)
        verdict = verdict._replace(pinned={**verdict.pinned, "counts": counts})
    verdict = verdict._replace(details={**verdict.details, "counts": counts, "rows": len(outcomes)})
    if not miscounts:
        return verdict
    message = "\n".join(filter(None, [*miscounts, verdict.message if verdict.cause is Cause.CHECK else None]))
    return Verdict(Status.REGRESSION, message, details=verdict.details, output=verdict.output)


def _pinned_outcomes(evidence: Evidence) -> dict[str, str]:
    with suppress(NotPinned, ValueError):
        stored = parse_json((evidence.pinned_output(evidence.pinned_digest()) or b"").decode())
        return stored if isinstance(stored, dict) else {}
    return {}


def _rows(spec: ViewSpec, evidence: Evidence) -> Iterator[Any]:
    """JSON Lines with no other view key are read a row at a time."""
    documents = evidence.documents()
    reshaped = spec.needs_data or spec.redact
    if not reshaped and all(format_for(spec, name, data=True) == "jsonl" for name, _ in documents):
        for name, blob in documents:
            try:
                yield from json_lines(blob)
            except DecodeError as error:
                raise undecodable(name, spec, error) from None
        return
    for view in evidence.views(data=True):
        if type(view.value) is not list:
            raise Mismatch(f"{view.name}: expected a list of rows, got {outline(view.value)}")
        yield from view.value


def _play(
    spec: Options, rows: Iterator[Any], stages: list[Stage], before: dict[str, str]
) -> tuple[dict[str, str], dict[str, tuple[str, str]]]:
    """Each row's outcome by key, and the stage and reason of the first few failures that the pin doesn't hold."""
    outcomes: dict[str, str] = {}
    reasons: dict[str, tuple[str, str]] = {}
    failed_at = {stage.name: f"failed {stage.name}" for stage in stages}
    examples = dict.fromkeys(failed_at, 0)
    key_path = query(spec.key)
    for position, row in enumerate(rows, 1):
        key = key_path.get(row)
        if key is MISSING or key is None:
            raise Mismatch(f"row {position} has no key {spec.key}: it is {outline(row)}")
        key = key if isinstance(key, str) else compact(key, sort_keys=True).decode()
        if key in outcomes:
            raise Mismatch(f"row {position} has the duplicate key {show(key)}")
        outcome = "pass"
        parsed: dict[str, Any] = {}
        for stage in stages:
            if outcome != "pass":
                stage.counts["not_run"] += 1
            elif (fault := stage.fault(row, parsed)) is None:
                stage.counts["pass"] += 1
            else:
                stage.counts["fail"] += 1
                outcome = failed_at[stage.name]
                if before.get(key) != outcome and examples[stage.name] < _EXAMPLES:
                    examples[stage.name] += 1
                    reasons[key] = stage.name, fault
        outcomes[key] = outcome
    if not outcomes:
        raise NoVerdict("there are no rows, and no rows prove nothing")
    return outcomes, reasons


def _miscount(stage: Stage, spec: Options, total: int, reasons: dict[str, tuple[str, str]]) -> Iterator[str]:
    wanted, got = spec.counts.get(stage.name, Counts({"fail": 0})), stage.counts
    faults = [f"expected {count} {kind}, got {got[kind]}" for kind, count in wanted.exact.items() if count != got[kind]]
    if got["pass"] < exact(wanted.min_pass_rate) * total:
        rate = f"{got['pass'] / total:.3f} ({got['pass']} of {total} rows)"
        faults.append(f"expected a pass rate of at least {wanted.min_pass_rate!r}, got {rate}")
    if faults:
        examples = (f"row {key}: {reason}" for key, (name, reason) in reasons.items() if name == stage.name)
        yield listed(f"stage {stage.name}: {'; '.join(faults)}", examples)


def complaints(case: Case[Options]) -> Complaints:
    names = [stage.name for stage in case.options.stages]
    for index, stage in enumerate(case.options.stages):
        if stage.name in names[:index]:
            yield ("stages", index, "name"), f"duplicate stage {stage.name}"
        if not (stage.parse or stage.expect or stage.schema or stage.same_as):
            yield ("stages", index), "this stage has nothing to check; add `parse`, `expect`, `schema` or `same_as`"
        elif stage.compare and not stage.same_as:
            yield ("stages", index, "compare"), "`compare` needs `same_as`"
        yield from matchers.complaints(stage.expect, ("stages", index, "expect"))
    for name in case.options.counts:
        if name not in names:
            yield ("counts", name), f"there is no stage {name}; the stages are {', '.join(names)}"


_COUNTS = {
    **{kind: integer(min=0) for kind in _KINDS},
    "min_pass_rate": number("The least share of all rows that pass this stage.", min=0, max=1),
}

CHECK: Check[Options] = Check(
    summary="Rows pass through stages in the expected numbers.",
    schema={
        **DATA_SUBJECT,
        **STORE,
        "key": jsonpath("What names a row; present and unique in every one.", required=True),
        "stages": list_of("A row that fails a stage is not run in the later ones.", STAGE, required=True),
        "counts": mapping("By stage; one that isn't named must have no failure.", record("", _COUNTS, empty=False)),
        "pin": flag("Pin each row's outcome, by key."),
    },
    parse=parse,
    judge=judge,
    complaints=complaints,
    demands=lambda case: Demands(digested=case.options.pin),
    inputs=lambda case, places: [
        file for stage in case.options.stages if stage.schema for file in schema_files(stage.schema, places)
    ],
)
