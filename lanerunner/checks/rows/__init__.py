"""`rows`: each row goes through stages, and the outcomes are counted and pinned."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from lanerunner.checks.common.base import (
    Attempt,
    Bound,
    Check,
    Complaints,
    Demands,
    Details,
    Evidence,
    Figure,
    Verdict,
    unsearched_links,
)
from lanerunner.checks.common.expect_spec import expect_bounds, expect_complaints
from lanerunner.checks.common.expectations import optional_query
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
    text,
)
from lanerunner.checks.common.schema_validator import schema_files
from lanerunner.checks.rows import row_counts, worse_by
from lanerunner.checks.rows.row_counts import KINDS, PASS, Counts, Failure, Tally, key_digest, row_title
from lanerunner.checks.rows.scoring import Keys, Scored
from lanerunner.checks.rows.stages import STAGE, Stage, StageSpec, parse_stage, reads_output
from lanerunner.checks.rows.worse_by import MAX_ROUNDS, ROUNDS, Comparison, Limit
from lanerunner.data.formats.canonical import canonical
from lanerunner.data.formats.decode import DecodeError
from lanerunner.data.formats.json import json_lines, parse_json
from lanerunner.data.views.paths import query
from lanerunner.data.views.show import clip, outline
from lanerunner.data.views.view import format_for, input_cell, undecodable, with_cells
from lanerunner.errors import Crash, Mismatch, NotPinned, NoVerdict
from lanerunner.files.blob import Blob, Document
from lanerunner.files.globs import is_file
from lanerunner.files.places import Places
from lanerunner.lane import Subject, ViewSpec
from lanerunner.model import Case, Cause, Spec, Status, Unchecked
from lanerunner.units import parse_percentage

_SHOWN_BROKEN = 20


class Options(NamedTuple):
    key: str | None
    stages: tuple[StageSpec, ...]
    counts: Mapping[str, Counts]
    group_by: str | None
    pin: bool
    worse_by: Limit | None

    @property
    def holds_rows(self) -> bool:
        """Whether each row is compared with its pinned self."""
        return self.pin or self.worse_by is not None

    @property
    def stage_names(self) -> list[str]:
        return [stage.name for stage in self.stages]


def parse(spec: Spec) -> Options:
    counts = {name: _parse_counts(written) for name, written in spec.get("counts", {}).items()}
    stages = tuple(map(parse_stage, spec["stages"]))
    return Options(spec.get("key"), stages, counts, spec.get("group_by"), spec.get("pin", False), _parse_limit(spec))


def _parse_counts(written: Spec) -> Counts:
    exact = {kind: written[kind] for kind in KINDS if kind in written}
    return Counts(exact, written.get("min_pass_rate", 0))


def _parse_limit(spec: Spec) -> Limit | None:
    if "worse_by" not in spec:
        return None
    share = 0.0
    if spec["worse_by"] != "0":
        share = parse_percentage(spec["worse_by"]) / 100
    return Limit(share, spec["worse_by"], spec.get("rounds", ROUNDS))


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    options = case.options
    of_answers = _judges_answers(case.subject, evidence, None)
    stages = [Stage(stage, evidence.places, evidence.file, of_answers=of_answers) for stage in options.stages]
    before = {}
    if options.pin:
        before = _pinned_outcomes(evidence)
    comparison = None
    if options.worse_by:
        comparison = Comparison(case, options.worse_by, evidence)
        executions = _score_rounds(case, evidence, stages, comparison)
    else:
        executions = [_score(case, evidence, None, stages, before.get)]
    _note_unchecked(case.subject, evidence, stages)

    last = executions[-1]
    details = _counted(options, last)
    miscounts = _miscounts(options, last)
    broken = {key: failure for execution in executions for key, failure in execution.broken.items()}
    verdict = Verdict()
    if options.pin:
        verdict = hold_to_pin(case, evidence, Blob(canonical(last.outcomes)), lambda *_: _moved(before, last))
        verdict = verdict._replace(pinned={**verdict.pinned, "counts": details["counts"]})
    elif comparison:
        verdict = comparison.verdict(broken)
        if not comparison.can_fail:
            evidence.add_unchecked(_no_row_passes(last))
    if broken and (miscounts or verdict.status.red):
        keys = sorted(broken)
        if comparison:
            keys = comparison.broken()
        details["broken"] = _broken_rows(keys, broken, evidence.pinned_answers())

    details = {**verdict.details, **details}
    groups = [execution.groups for execution in executions]
    scores = row_counts.scores(groups, options.stage_names, grouped=bool(options.group_by))
    if not miscounts:
        return verdict._replace(details=details, scores=scores, answers=last.answers)
    if verdict.message and verdict.cause is Cause.CHECK:
        if broken:  # broken rows come first
            miscounts.insert(0, verdict.message)
        else:
            miscounts.append(verdict.message)
    return Verdict(Status.REGRESSION, "\n".join(miscounts), details=details, output=verdict.output, scores=scores)


def _score(
    case: Case[Options],
    evidence: Evidence,
    attempt: Attempt | None,
    stages: list[Stage],
    pinned_outcome: Callable[[str], str | None],
) -> Scored:
    """Takes the rows of one execution through the stages."""
    options, places = case.options, evidence.places
    key = optional_query(options.key, places)
    group_by = optional_query(options.group_by, places)
    scored = Scored(stages, pinned_outcome, keeps_answers=evidence.pinning and options.holds_rows)
    scored.add_all(_rows(case.subject, evidence, attempt), Keys(key, are_pinned=options.holds_rows), group_by)
    return scored


def _score_rounds(case: Case[Options], evidence: Evidence, stages: list[Stage], comparison: Comparison) -> list[Scored]:
    """Scores executions until `worse_by` is decided, or one has other counts than the case states."""
    executions: list[Scored] = []
    attempt = None
    while True:
        scored = _score(case, evidence, attempt, stages, comparison.pinned_outcome)
        executions.append(scored)
        comparison.add(scored.outcomes)
        if _miscounts(case.options, scored) or not comparison.wants_another():
            return executions
        attempt = Attempt(len(executions))
        _judges_answers(case.subject, evidence, attempt)


def _note_unchecked(subject: Subject, evidence: Evidence, stages: list[Stage]) -> None:
    """Notes what the stages could not check. Raises NoVerdict for a field under `compare` that no row has."""
    for stage in stages:
        if stage.unseen_fields:
            raise NoVerdict(f"{stage.name}: no row's expected value has {', '.join(stage.unseen_fields)} to compare")
        evidence.add_unchecked(*stage.unchecked(subject.view.strip))
    if any(stage.seeks_absence for stage in stages):
        evidence.add_unchecked(*unsearched_links(subject.files, evidence.places))


def _no_row_passes(scored: Scored) -> Unchecked:
    what = "no row passes, today or in the pin, so `worse_by` can't fail"
    reasons = scored.reasons()
    if reasons:
        key = next(iter(reasons))
        what += f"; {row_title(key)}: {reasons[key]}"
    return Unchecked(what, "mend the stages, or what answers the rows")


def _miscounts(options: Options, scored: Scored) -> list[str]:
    """Says which counts are not the stated ones. Under `worse_by`, a stage that isn't listed may have failures."""
    names, stated = options.stage_names, options.counts
    if options.worse_by:
        stated = {name: stated.get(name, Counts({})) for name in names}
    return row_counts.miscounts(sorted(scored.groups.items()), names, stated, grouped=bool(options.group_by))


def _counted(options: Options, scored: Scored) -> dict[str, Any]:
    names = options.stage_names
    details = {"counts": Tally.of(scored.groups.values()).counts(names), "rows": len(scored.outcomes)}
    if options.group_by:
        details["groups"] = {group: tally.counts(names) for group, tally in sorted(scored.groups.items())}
    return details


def _broken_rows(keys: list[str], broken: Mapping[str, Failure], pinned_answers: Mapping[str, str]) -> list[Details]:
    shown = [key for key in keys if key in broken][:_SHOWN_BROKEN]
    return [
        {"row": clip(key), **broken[key]._asdict(), "pinned_answer": pinned_answers.get(key_digest(key))}
        for key in shown
    ]


def figures(details: Details) -> Iterator[Figure]:
    yield from worse_by.figures(details)
    if "broken" in details:
        rows = [
            [row["row"], row["pinned_answer"] or "not kept", row["answer"], row["reason"]] for row in details["broken"]
        ]
        yield Figure(
            "table", {"headers": ["broken row", "pinned answer", "today's answer", "why it fails"], "rows": rows}
        )


def _judges_answers(subject: Subject, evidence: Evidence, attempt: Attempt | None) -> bool:
    """Whether the rows are whole lines of a run with `each`. Raises Crash if the view could hide one that raised."""
    if not (subject.run and subject.run.each) or subject.patterns or subject.stream == "stderr":
        return False
    key = _key_that_reads_outputs(subject.view, evidence.places)
    if key is None:
        return not subject.view.fields
    for position, row in enumerate(json_lines(evidence.documents(attempt=attempt)[0].blob), 1):
        if "error" in row:
            raise Crash(
                f"{subject.run.title} failed at row {position:,}: {clip(row['error'], width=300)}",
                f"mend it; to count failed rows instead, read their output in a stage and not in `{key}`",
            )
    return False


def _key_that_reads_outputs(view: ViewSpec, places: Places) -> str | None:
    """Names the view key, `select` or `fields`, that may read a line's `output`; None if neither does."""
    if view.select and view.select != "$":
        select = query(view.select, places).text
        if not re.fullmatch(r"\$\[[^\[\]]*\]", select) or reads_output(select, "@"):
            return "select"
    if view.fields and any(reads_output(query(path, places).text) for path in view.fields.values()):
        return "fields"
    return None


def _pinned_outcomes(evidence: Evidence) -> dict[str, str]:
    with suppress(NotPinned, ValueError):
        stored = parse_json((evidence.pinned_output(evidence.pinned_digest()) or b"").decode())
        if isinstance(stored, dict):
            return stored
    return {}


def _rows(subject: Subject, evidence: Evidence, attempt: Attempt | None) -> Iterator[Any]:
    """Gives the rows of an execution. JSON Lines with no other view key are read a row at a time."""
    spec = subject.view
    documents = evidence.documents(attempt=attempt)
    reshaped = spec.needs_data or spec.redact
    if not reshaped and all(format_for(spec, name, data=True) == "jsonl" for name, _ in documents):
        cell = input_cell(subject, evidence.places)
        for name, blob in documents:
            try:
                for row in json_lines(blob):
                    if cell:
                        row = with_cells(row, cell)
                    yield row
            except DecodeError as error:
                raise undecodable(name, spec, error) from None
        return
    for view in evidence.views(attempt=attempt, data=True):
        if type(view.value) is not list:
            raise Mismatch(f"{view.name}: expected a list of rows, got {outline(view.value)}")
        yield from view.value


def _moved(before: dict[str, str], scored: Scored) -> Iterator[str]:
    """The rows that differ from the pin: broken ones first, and mended ones last."""
    reasons = scored.reasons()
    now = scored.outcomes
    moved = [key for key in before.keys() | now.keys() if before.get(key) != now.get(key)]
    moved.sort(key=lambda key: (key not in scored.broken, before.get(key) != PASS, now.get(key) == PASS, key))
    for key in moved:
        line = f"{row_title(key)}: pinned {before.get(key, 'absent')}, now {now.get(key, 'absent')}"
        if key in reasons:
            line += f" ({reasons[key]})"
        yield line


def row_screen(case: Case[Options], places: Places) -> Callable[[Any], None] | None:
    """Checks a `key` under `$.input`, unless the view changes the rows, or picks them by more than their input."""
    view, written = case.subject.view, case.options.key
    if not written or view._replace(select=None).needs_data or view.redact:
        return None
    select = query(view.select or "$[*]", places)
    if not re.fullmatch(r"\$\[(\*|\?([^@$\]]|@\.input\b)*)\]", select.text):
        return None
    path = query(written, places)
    if not re.fullmatch(r"""\$(\.input\b|\[['"]input['"]\])[^$]*""", path.text):
        return None
    keys = Keys(path, are_pinned=case.options.holds_rows, before_the_run=True)
    seen: set[str] = set()

    def screen(row: Any) -> None:
        line = {"input": row}
        if view.select and not select.find([line]):
            return
        try:
            seen.add(keys.of(line, seen))
        except Mismatch as failure:
            raise Mismatch(f"{failure}; no row was run", failure.next_step) from None

    return screen


def row_test(case: Case[Options], places: Places) -> Callable[[Any], bool] | None:
    if case.subject.view.needs_data or case.subject.view.redact:
        return None

    def read_file(path: str) -> Document | None:
        if not is_file(path):
            return None
        return Document(places.name(path), Blob(path))

    stages = [Stage(stage, places, read_file, of_answers=True) for stage in case.options.stages]
    cell = input_cell(case.subject, places)

    def passes(row: Any) -> bool:
        if cell:
            row = with_cells(row, cell)
        return all(stage.fault(row, {}, False) is None for stage in stages)

    return passes


def demands(case: Case[Options]) -> Demands:
    noisy = case.options.worse_by is not None
    return Demands(digested=case.options.pin, repeats=noisy, noisy=noisy, counts_errors=True)


def bounds(case: Case[Options]) -> Iterator[Bound]:
    limit = case.options.worse_by
    if limit:
        yield Bound("<=", limit.share, f"worse_by {limit.text}")
    for name, counts in case.options.counts.items():
        subject = f"stage {name}"
        if counts.min_pass_rate:
            yield Bound(">=", float(counts.min_pass_rate), f"min_pass_rate {counts.min_pass_rate}", subject=subject)
        yield from (Bound("=", total, f"{kind} {total}", subject=subject) for kind, total in counts.exact.items())
    for stage in case.options.stages:
        yield from expect_bounds(stage.expect)


def complaints(case: Case[Options]) -> Complaints:
    limit = case.options.worse_by
    if case.options.holds_rows and not case.options.key:
        key = "worse_by" if limit else "pin"
        yield (key,), f"`{key}` needs `key`: by their numbers, one new row would move all that follow"
    if limit and case.options.pin:
        yield ("worse_by",), "`worse_by` doesn't go with `pin: true`, which lets no row move; keep one of them"
    if limit and limit.share >= 1:
        yield ("worse_by",), "no pass rate falls by more than 100%, so this can't fail"
    if "rounds" in case.spec and not limit:
        yield ("rounds",), "`rounds` needs `worse_by`"
    names = case.options.stage_names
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
        "worse_by": text(
            "For noisy rows: how far the pass rate may fall below the pinned one, as 5%; or 0.",
            like="percentage_or_zero",
        ),
        "rounds": integer(f"The most executions that `worse_by` takes; default {ROUNDS}.", min=1, max=MAX_ROUNDS),
    },
    parse=parse,
    judge=judge,
    complaints=complaints,
    bounds=bounds,
    demands=demands,
    moves=row_counts.moves,
    remark=lambda details: details.get("worse_by", {}).get("summary"),
    figures=figures,
    row_screen=row_screen,
    row_test=row_test,
    inputs=lambda case, places: [
        file for stage in case.options.stages if stage.schema for file in schema_files(stage.schema, places)
    ],
)
