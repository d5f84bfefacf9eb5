"""One lane's state while it runs: each case's result as it comes, and the lane's result at the end."""

import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lanerunner.checks.common.base import Verdict
from lanerunner.checks.registry import check_named
from lanerunner.data.views.contents import Output, parts_behind
from lanerunner.engine.artifacts import Folder, keep_folders
from lanerunner.engine.masking import Sinks, hiding_cases, may_hide
from lanerunner.engine.plan import Gate, Plan, Selected, Task
from lanerunner.engine.siblings import pointing_at_unsteady_cases, without_idle_warnings
from lanerunner.files.blob import MAX_STORED, Blob
from lanerunner.lane import EMPTY
from lanerunner.model import (
    Case,
    CaseId,
    CaseResult,
    Cause,
    LaneResult,
    Location,
    Project,
    Status,
)
from lanerunner.pins.score_record import CaseScores, beside_pinned, masked_scores
from lanerunner.state.last_run import CaseRun, LastRun, NewEntry

_INTERRUPTED = Verdict(Status.ERROR, "interrupted before it had a verdict", cause=Cause.INTERRUPT)


class CaseRecord(NamedTuple):
    result: CaseResult
    entry: NewEntry = NewEntry()
    output: Blob | None = None
    """Kept if the case is red, or is being pinned; never once it is known to hold a secret."""
    rows: Blob | None = None
    """What a red case scored, to be kept beside its output."""
    unsteady: bool = False
    """The case saw two executions differ."""
    row_passes: Mapping[str, int] = EMPTY
    answers: Mapping[str, str] = EMPTY

    @property
    def differs_from_pin(self) -> bool:
        """Whether `diff` has something to show of the case."""
        if self.entry.only_pin_differs or self.result.status.red:
            return True
        return any(score.moved for score in self.result.scores)


def result_of(case: Case, verdict: Verdict, seconds: float = 0.0) -> CaseResult:
    cause = None if verdict.status is Status.PASS else verdict.cause
    remark = None
    if verdict.details:
        remark = check_named(case.check).remark(verdict.details)
    return CaseResult(
        case.id,
        case.check,
        verdict.status,
        verdict.location or case.location,
        verdict.message,
        verdict.details,
        cause,
        verdict.next_step,
        verdict.warnings,
        seconds=seconds,
        invariant=case.invariant,
        description=case.description,
        unchecked=tuple(gap.what for gap in verdict.unchecked),
        waiver=verdict.waiver,
        change=verdict.change,
        scores=verdict.scores,
        remark=remark,
    )


class LaneState:
    def __init__(self, project: Project, selected: Selected, sinks: Sinks) -> None:
        self.sinks = sinks
        self.selected = selected
        self.store = selected.store
        self.last = LastRun(project, self.store.name)
        self.began = time.time_ns()
        self.judged: dict[str, CaseRecord] = {}
        self.not_started: set[str] = set()
        """The cases that --fail-fast stopped."""
        self.behind_gates: set[str] = set()
        """The cases that come after one that didn't hold."""
        self.pin_fault_is_reported = False
        """Whether a case's verdict says that the pin can't be read."""
        self.folders: list[Folder] = []
        """Those that are to be kept."""
        self.warnings: list[str] = []
        self._failed_gates: dict[Gate, CaseResult | None] = {}

    def with_pinned_scores(self, result: CaseResult) -> CaseResult:
        if not result.scores:
            return result
        pinned = self.store.scores.get(result.case_id, CaseScores())
        return result._replace(scores=beside_pinned(masked_scores(result.scores, self.sinks.text), pinned))

    def failed_gate(self, task: Task, plan: Plan) -> CaseResult | None:
        """The first case under `after` that didn't hold. Each name is looked through once."""
        for gate in task.after:
            if gate not in self._failed_gates:
                results = (self.judged[plan.tasks[number].case.id].result for number in plan.gates[gate])
                failed = (result for result in results if result.status not in (Status.PASS, Status.INFRA))
                self._failed_gates[gate] = next(failed, None)
        failures = (self._failed_gates[gate] for gate in task.after)
        return next(filter(None, failures), None)

    def _results_of_gone_cases(self, results: list[CaseResult]) -> list[CaseResult]:
        """A result for each pinned case that has gone. Items of a skipped `for_each` glob may only be absent here."""
        if not self.selected.gone:
            return []
        skipped_globs = self._skipped_globs(results)
        gone = []
        for case_id in self.selected.gone:
            skipped = skipped_globs.get(CaseId.parse(case_id).written)
            if skipped:
                gone.append(skipped._replace(case_id=case_id))
            else:
                gone.append(self.gone(case_id))
        return gone

    def _skipped_globs(self, results: list[CaseResult]) -> dict[str, CaseResult]:
        """By written id: the last result of each `for_each` glob whose items were all skipped."""
        globs = {case.written_id for case in self.selected.cases if case.item_globs}
        skipped = {}
        for result in results:
            written_id = CaseId.parse(result.case_id).written
            if written_id in globs and result.status is Status.SKIPPED:
                skipped[written_id] = result
            else:
                globs.discard(written_id)
                skipped.pop(written_id, None)
        return skipped

    def gone(self, case_id: str) -> CaseResult:
        """The `error` of a case that the pin or a golden holds, and the spec doesn't."""
        entry = self.store.entries.get(case_id)
        lane = self.selected.lane
        unpin = f'if it is meant to go, {self.store.project.advised("pin", lane.name)} --reason "why"'
        file = self.selected.orphans.get(case_id)
        if file:
            written_id, item = CaseId.parse(case_id)
            check = next(case.check for case in lane.cases if case.written_id == written_id)
            message = f"{file} is the golden of {item}, which is gone"
            step = f"restore that file; {unpin}"
        else:
            file = lane.spec_file
            check = entry.check if entry else "unknown"
            message = f"pinned in {self.store.pin_file}, but gone from the spec"
            step = f"restore the case; {unpin}"
        return CaseResult(case_id, check, Status.ERROR, Location(file), message, cause=Cause.PIN, next_step=step)

    def open(self) -> None:
        """Drops what the last run kept of the selected cases."""
        self.last.forget({case.id for case in self.selected.cases}, {case.id for case in self.selected.lane.cases})

    def close(self, keep: Path | None) -> LaneResult:
        """Stores what is to be kept, so that scratch may go, and gives the lane's masked result."""
        self._store_folders(keep)
        self._revise_by_siblings()
        self._store_cases()
        result = self._masked_result()
        self._store_last_run(result)
        return result

    def _store_folders(self, keep: Path | None) -> None:
        copies = None
        if keep:
            copies = keep / self.selected.lane.name
        self.warnings += keep_folders(self.folders, self.sinks.files, self.last, copies)

    def _store_cases(self) -> None:
        """Completes each case's record, and stores its files. A case without a verdict was interrupted."""
        for case in self.selected.cases:
            record = self.judged.get(case.id) or CaseRecord(result_of(case, _INTERRUPTED))
            record = self._with_command(case, record)
            self.judged[case.id] = self._store_files(case, record)

    def _store_last_run(self, result: LaneResult) -> None:
        ended = time.time_ns()
        case_runs = (self._case_run(case, ended) for case in result.cases)
        self.last.record(case_runs, {case.id for case in self.selected.lane.cases})

    def _with_command(self, case: Case, record: CaseRecord) -> CaseRecord:
        """Gives a red its command, now that all that must be hidden is known."""
        result = record.result
        if not result.status.red or result.cause in (Cause.PIN, Cause.REQUIREMENT, Cause.INTERRUPT):
            return record
        if case.subject.run is None:
            return record
        from lanerunner.engine.by_hand import command_by_hand

        command = command_by_hand(self.selected.lane, case, self.sinks.text, self._variables_in_files)
        return record._replace(result=result._replace(command=command))

    @cached_property
    def _variables_in_files(self) -> tuple[str, ...]:
        from lanerunner.engine.by_hand import variables_in_files

        return variables_in_files(self.store.project.root)

    def _masked_result(self) -> LaneResult:
        lane = self.selected.lane
        results = [self.judged[case.id].result for case in self.selected.cases]
        results += self._results_of_gone_cases(results)
        result = LaneResult(
            lane.name, tuple(results), tuple(self.warnings), lane.review, lane.contract, self.store.sha256
        )
        declares = may_hide(lane)
        never_quote = set()
        if declares:
            never_quote = {case.id for case in hiding_cases(lane)}
        return self.sinks.text.hide_lane(self.store.project, result, declares=declares, never_quote=never_quote)

    def _case_run(self, result: CaseResult, ended: int) -> CaseRun:
        """What the last run's store keeps of a case. Nothing may be pinned from one whose details hold a secret."""
        name = result.case_id
        entry = NewEntry()
        if name in self.judged:
            entry = self.judged[name].entry
        if self.sinks.text.hide(entry.details) != entry.details:
            entry = NewEntry()
            ended = 0
        stopped = result.cause is Cause.INTERRUPT or name in self.not_started
        if stopped:
            ended = 0
        cut_short = stopped or name in self.behind_gates
        return CaseRun.of(result, cut_short=cut_short, began=self.began, ended=ended, entry=entry)

    def _revise_by_siblings(self) -> None:
        """Revises warnings and next steps by what the lane's other cases showed."""
        unsteady = {name for name, record in self.judged.items() if record.unsteady}
        if not unsteady and not any(record.result.warnings for record in self.judged.values()):
            return
        cases = self.selected.lane.cases
        results = {name: record.result for name, record in self.judged.items()}
        for result in without_idle_warnings(cases, results):
            self.judged[result.case_id] = self.judged[result.case_id]._replace(result=result)
        off_the_pin = {name: record.result for name, record in self.judged.items() if record.entry.only_pin_differs}
        for result in pointing_at_unsteady_cases(cases, off_the_pin, unsteady):
            self.judged[result.case_id] = self.judged[result.case_id]._replace(result=result)

    def _store_files(self, case: Case, record: CaseRecord) -> CaseRecord:
        """Saves the case's rows and output. Its result then names the places that hold anything."""
        rows = self._rows_to_keep(case, record)
        if rows:
            record = self._save(record, "rows", f"{case.id} rows", rows)
        if record.output:
            record = self._store_output(case, record, record.output)
        if not record.result.kept:
            return record
        existing = {kind: place for kind, place in record.result.kept.items() if (self.last.root / place).exists()}
        return record._replace(result=record.result._replace(kept=existing), rows=None)

    def _save(self, record: CaseRecord, kind: str, name: str, content: Blob) -> CaseRecord:
        """Writes a file to the last run's store, and names its place in the result."""
        place = self.last.keep_output(name, content)
        if not place:
            return record
        return record._replace(result=record.result._replace(kept={kind: place, **record.result.kept}))

    def _rows_to_keep(self, case: Case, record: CaseRecord) -> Blob | None:
        """The rows that a red case scored, masked: their inputs are often the needles of a holdout."""
        scored = record.rows
        if not scored and record.result.status.red and _scores_a_stream(case):
            scored = record.output
        if scored is None:
            return None
        copy = self.sinks.files.masked(scored)
        if copy is None:
            self.warnings.append(f"the rows of {case.id} were not kept: a secret or needle may be in there")
        if copy is scored:
            return record.rows  # nothing was masked, so rows that are the output need no second file
        return copy

    def _store_output(self, case: Case, record: CaseRecord, whole: Blob) -> CaseRecord:
        """Keeps an output that is red or has moved, and holds one in memory that `pin` may store."""
        entry = self.store.entries.get(case.id)
        output = self.sinks.files.exact(whole)
        if output is None:
            return record._replace(output=None)
        moved = record.entry.only_pin_differs
        if not case.golden:
            moved = entry is None or entry.digest != output.sha256()
        if record.result.status.red or moved:
            record = self._save(record, "output", case.id, output)
        if record.result.status is Status.PASS and output.size <= MAX_STORED:
            return record._replace(output=Output(output.read(), parts_behind(output)))
        return record._replace(output=None)


def _scores_a_stream(case: Case) -> bool:
    """Whether the case counts the rows that its run prints."""
    if not case.subject.run or case.subject.patterns:
        return False
    return check_named(case.check).demands(case).counts_errors
