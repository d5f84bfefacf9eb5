"""`rows`: each row goes through stages, and the outcomes are counted and pinned."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from lanerunner.checks.common import row_counts
from lanerunner.checks.common.base import Bound, Check, Complaints, Demands, Evidence, Verdict
from lanerunner.checks.common.expect_spec import expect_bounds, expect_complaints
from lanerunner.checks.common.json_schema import schema_files
from lanerunner.checks.common.pinned import hold_to_pin
from lanerunner.checks.common.row_counts import EXAMPLES, KINDS, Counts, Tally, row_title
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
from lanerunner.files.places import Places
from lanerunner.formats.canonical import canonical, compact
from lanerunner.formats.decode import DecodeError
from lanerunner.formats.json import parse_json
from lanerunner.formats.jsonl import json_lines
from lanerunner.lane import Subject
from lanerunner.model import Case, Cause, Spec, Status
from lanerunner.views.paths import MISSING, query
from lanerunner.views.show import outline, show
from lanerunner.views.view import format_for, input_cell, undecodable, with_cells

_MAX_REASONS = 10_000


class Options(NamedTuple):
    key: str | None
    stages: tuple[StageSpec, ...]
    counts: Mapping[str, Counts]
    group_by: str | None
    pin: bool


def parse(spec: Spec) -> Options:
    counts = {
        name: Counts({kind: wanted[kind] for kind in KINDS if kind in wanted}, wanted.get("min_pass_rate", 0))
        for name, wanted in spec.get("counts", {}).items()
    }
    stages = tuple(map(parse_stage, spec["stages"]))
    return Options(spec.get("key"), stages, counts, spec.get("group_by"), spec.get("pin", False))


class Scored(NamedTuple):
    outcomes: dict[str, str]
    """By key: `pass`, or `failed` and the stage."""
    groups: dict[str, Tally]
    """Without `group_by`, all rows are one group."""


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    options = case.options
    stages = [Stage(stage, evidence) for stage in options.stages]
    before = _pinned_outcomes(evidence) if options.pin else {}
    scored = _score(options, evidence.places, _rows(case.subject, evidence), stages, before)
    for stage in stages:
        if stage.blind_fields:
            raise NoVerdict(f"{stage.name}: no row's expected value has {', '.join(stage.blind_fields)} to compare")
    names, groups = [stage.name for stage in stages], sorted(scored.groups.items())
    overall = Tally(len(stages))
    overall.ended = [sum(column) for column in zip(*(tally.ended for _, tally in groups), strict=True)]
    details: dict[str, Any] = {"counts": overall.counts(names), "rows": len(scored.outcomes)}
    if options.group_by:
        details["groups"] = {group: tally.counts(names) for group, tally in groups}
    verdict = Verdict()
    if options.pin:
        verdict = hold_to_pin(case, evidence, Blob(canonical(scored.outcomes)), lambda *_: _moved(before, scored))
        verdict = verdict._replace(pinned={**verdict.pinned, "counts": details["counts"]})
    warnings = tuple(warning for stage in stages for warning in stage.warnings())
    verdict = verdict._replace(details={**verdict.details, **details}, warnings=warnings)
    miscounts = row_counts.miscounts(groups, names, options.counts, grouped=bool(options.group_by))
    if not miscounts:
        return verdict
    message = "\n".join(filter(None, [*miscounts, verdict.message if verdict.cause is Cause.CHECK else None]))
    return Verdict(Status.REGRESSION, message, details=verdict.details, output=verdict.output, warnings=warnings)


def _pinned_outcomes(evidence: Evidence) -> dict[str, str]:
    with suppress(NotPinned, ValueError):
        stored = parse_json((evidence.pinned_output(evidence.pinned_digest()) or b"").decode())
        return stored if isinstance(stored, dict) else {}
    return {}


def _rows(subject: Subject, evidence: Evidence) -> Iterator[Any]:
    """JSON Lines with no other view key are read a row at a time."""
    spec, documents = subject.view, evidence.documents()
    reshaped = spec.needs_data or spec.redact
    if not reshaped and all(format_for(spec, name, data=True) == "jsonl" for name, _ in documents):
        cell = input_cell(subject, evidence.places)
        for name, blob in documents:
            try:
                yield from (with_cells(row, cell) for row in json_lines(blob)) if cell else json_lines(blob)
            except DecodeError as error:
                raise undecodable(name, spec, error) from None
        return
    for view in evidence.views(data=True):
        if type(view.value) is not list:
            raise Mismatch(f"{view.name}: expected a list of rows, got {outline(view.value)}")
        yield from view.value


def _moved(before: dict[str, str], scored: Scored) -> Iterator[str]:
    reasons = {key: why for tally in scored.groups.values() for stage in tally.examples for key, why in stage.items()}
    for key in sorted(before.keys() | scored.outcomes.keys()):
        if (was := before.get(key, "absent")) != (now := scored.outcomes.get(key, "absent")):
            yield f"{row_title(key)}: pinned {was}, now {now}" + (f" ({reasons[key]})" if key in reasons else "")


def _score(
    options: Options, places: Places, rows: Iterator[Any], stages: list[Stage], before: dict[str, str]
) -> Scored:
    """Keeps the reasons of the first few failures that the pin doesn't hold."""
    outcomes: dict[str, str] = {}
    groups: dict[str, Tally] = defaultdict(lambda: Tally(len(stages)))
    key_path, group_path = (query(path, places) if path else None for path in (options.key, options.group_by))
    ends, room = [*(f"failed {stage.name}" for stage in stages), "pass"], _MAX_REASONS
    for row in rows:
        key = key_path.get(row) if key_path else len(outcomes) + 1
        if key_path and (key is MISSING or key is None):
            raise Mismatch(f"row {len(outcomes) + 1} has no key {key_path.text}: it is {outline(row)}")
        if (key := _name(key)) in outcomes:
            step = None if options.pin else "if rows may repeat, leave out `key`: they are then numbered"
            raise Mismatch(f"row {len(outcomes) + 1} has the duplicate key {show(key)}", step)
        if group_path and (group := group_path.get(row)) is MISSING:
            raise Mismatch(f"{row_title(key)} has no {group_path.text} to be grouped by: it is {outline(row)}")
        tally, reached = groups[_name(group) if group_path else ""], 0
        parsed: dict[str, Any] = {}
        for stage in stages:
            explain = len(tally.examples[reached]) < EXAMPLES and room > 0
            if (fault := stage.fault(row, parsed, explain)) is not None:
                if explain and before.get(key) != ends[reached]:
                    tally.examples[reached][key], room = fault, room - 1
                break
            reached += 1
        tally.ended[reached] += 1
        outcomes[key] = ends[reached]
    if not outcomes:
        raise NoVerdict("there are no rows, and no rows prove nothing")
    return Scored(outcomes, groups)


def _name(value: Any) -> str:
    if isinstance(value, str) or type(value) is int:
        return str(value)
    return compact(value, sort_keys=True).decode()


def bounds(case: Case[Options]) -> Iterator[Bound]:
    for counts in case.options.counts.values():
        if counts.min_pass_rate:
            yield Bound(">=", float(counts.min_pass_rate), f"min_pass_rate {counts.min_pass_rate}")
        yield from (Bound("=", total, f"{kind} {total}") for kind, total in counts.exact.items())
    for stage in case.options.stages:
        yield from expect_bounds(stage.expect)


def complaints(case: Case[Options]) -> Complaints:
    if case.options.pin and not case.options.key:
        yield ("pin",), "`pin` needs `key`: by their numbers, one new row would move all that follow"
    names = [stage.name for stage in case.options.stages]
    for index, stage in enumerate(case.options.stages):
        if stage.name in names[:index]:
            yield ("stages", index, "name"), f"duplicate stage {stage.name}"
        if not (stage.parse or stage.expect or stage.schema or stage.same_as):
            yield ("stages", index), "this stage has nothing to check; add `parse`, `expect`, `schema` or `same_as`"
        elif stage.compare and not stage.same_as:
            yield ("stages", index, "compare"), "`compare` needs `same_as`"
        yield from expect_complaints(stage.expect, ("stages", index, "expect"), parsed=bool(stage.parse))
    for name in case.options.counts:
        if name not in names:
            yield ("counts", name), f"there is no stage {name}; the stages are {', '.join(names)}"


_COUNTS = {
    **{kind: integer(min=0) for kind in KINDS},
    "min_pass_rate": number("The least share of all rows that pass this stage.", min=0, max=1),
}

CHECK: Check[Options] = Check(
    summary="Rows pass through stages in the expected numbers.",
    schema={
        **DATA_SUBJECT,
        **STORE,
        "key": jsonpath("What names a row; present and unique in every one. Default: its number."),
        "stages": list_of("A row that fails a stage is not run in the later ones.", STAGE, required=True),
        "counts": mapping("By stage; one that isn't named must have no failure.", record("", _COUNTS, empty=False)),
        "group_by": jsonpath("What names a row's group. `counts` must then hold for each group."),
        "pin": flag("Pin each row's outcome, by key."),
    },
    parse=parse,
    judge=judge,
    complaints=complaints,
    bounds=bounds,
    demands=lambda case: Demands(digested=case.options.pin, counts_errors=True),
    moves=row_counts.moves,
    score=row_counts.score,
    inputs=lambda case, places: [
        file for stage in case.options.stages if stage.schema for file in schema_files(stage.schema, places)
    ],
)
