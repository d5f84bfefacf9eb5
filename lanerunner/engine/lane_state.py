"""One lane's state while it runs: each case's result as it comes, and the lane's result at the end."""

import shlex
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from lanerunner.checks.common.base import Verdict
from lanerunner.checks.registry import check_named
from lanerunner.engine.last_run import LastRun
from lanerunner.engine.plan import Gate, Plan, Selected, Task
from lanerunner.files.blob import MAX_DIFFED, Blob
from lanerunner.lane import EMPTY
from lanerunner.model import (
    Case,
    CaseId,
    CaseResult,
    Cause,
    Lane,
    LaneResult,
    Location,
    Project,
    Spec,
    Status,
)
from lanerunner.pins.store import MAX_STORED
from lanerunner.units import plural
from lanerunner.views.contents import Output, parts_behind, without_secrets

if TYPE_CHECKING:
    from lanerunner.engine.masking import Seen
    from lanerunner.masking.mask import Mask

_MAX_MASKED_ROWS = 2 << 20
"""Masking takes far longer than searching."""


class CaseRecord(NamedTuple):
    result: CaseResult
    pinned: Spec = EMPTY
    """The `details` that the case's entry in the pin would have."""
    output: Blob | None = None
    """Kept if the case is red, or is being pinned; never once it is known to hold a secret."""
    repinnable: bool = False
    confirmed: bool = False
    """`pin` judged it, and so executed twice what it takes a digest of."""


def result_of(case: Case, verdict: Verdict, seconds: float = 0.0) -> CaseResult:
    return CaseResult(
        case.id,
        case.check,
        verdict.status,
        verdict.location or case.location,
        verdict.message,
        verdict.details,
        None if verdict.status is Status.PASS else verdict.cause,
        verdict.next_step,
        verdict.warnings,
        seconds=seconds,
        invariant=case.invariant,
        description=case.description,
    )


def may_hide(lane: Lane) -> bool:
    """Whether the lane has secrets or needles."""
    return bool(lane.secrets) or any(check_named(name).hides for name in {case.check for case in lane.cases})


class LaneState:
    def __init__(self, project: Project, selected: Selected) -> None:
        self.selected = selected
        self.store = selected.store
        self.last = LastRun(project, self.store.name)
        self.rows: dict[str, Blob | None] = {}
        """What red cases scored, to be kept beside their output."""
        self.judged: dict[str, CaseRecord] = {}
        self.unsteady: set[str] = set()
        """The cases that saw two executions differ."""
        self.needles: list[Seen] = []
        self.secrets: set[str] = set()
        self.mask: Mask | None = None
        self.warnings: list[str] = []
        self._failed_gates: dict[Gate, CaseResult | None] = {}

    def failed_gate(self, task: Task, plan: Plan) -> CaseResult | None:
        """The first case under `after` that didn't hold. Each name is looked through once."""
        for gate in task.after:
            if gate not in self._failed_gates:
                results = (self.judged[plan.tasks[number].case.id].result for number in plan.gates[gate])
                failed = (result for result in results if result.status not in (Status.PASS, Status.INFRA))
                self._failed_gates[gate] = next(failed, None)
        return next(filter(None, map(self._failed_gates.get, task.after)), None)

    def _without_cases(self, results: list[CaseResult]) -> list[CaseResult]:
        """The entries whose case has gone. Items of a `for_each` glob that was skipped may only be absent here."""
        globs = {case.written_id for case in self.selected.cases if case.item_globs} if self.selected.gone else set()
        skipped: dict[str, CaseResult] = {}
        for result in results if globs else ():
            if (name := CaseId.parse(result.case_id).written) in globs and result.status is Status.SKIPPED:
                skipped[name] = result
            else:
                globs.discard(name)
        return [
            skipped[written_id]._replace(case_id=name)
            if (written_id := CaseId.parse(name).written) in globs
            else self.gone(name)
            for name in self.selected.gone
        ]

    def gone(self, case_id: str) -> CaseResult:
        entry, lane = self.store.entries.get(case_id), self.selected.lane
        return CaseResult(
            case_id,
            entry.check if entry else "unknown",
            Status.ERROR,
            Location(lane.spec_file),
            f"pinned in {self.store.pin_file}, but gone from the spec",
            cause=Cause.PIN,
            next_step=f'restore the case; if it is meant to go, lanerunner pin {shlex.quote(lane.name)} --reason "why"',
        )

    def close(self) -> LaneResult:
        """Cases without a verdict were interrupted. Outputs are kept or brought into memory, so scratch may go."""
        lane, mask = self.selected.lane, None
        if may_hide(lane):
            from lanerunner.engine.masking import mask_for

            mask = self.mask = mask_for(lane, self.store, self.needles, self.secrets)
            self._purge(mask)
        results = []
        self._heed_siblings()
        for case in self.selected.cases:
            interrupted = Verdict(Status.ERROR, "interrupted before it had a verdict", cause=Cause.INTERRUPT)
            judged = self.judged.get(case.id) or CaseRecord(result_of(case, interrupted))
            rows = self._rows_to_keep(case, judged)
            if rows and (place := self.last.keep_output(f"{case.id} rows", rows)):
                judged = judged._replace(result=judged.result._replace(kept={"rows": place, **judged.result.kept}))
            if judged.output:
                judged = (
                    judged._replace(output=None) if self._hides(judged.output) else self._kept(judged, judged.output)
                )
            if kept := judged.result.kept:
                there = {kind: place for kind, place in kept.items() if (self.store.project.root / place).exists()}
                judged = judged._replace(result=judged.result._replace(kept=there))
            self.judged[case.id] = judged
            results.append(judged.result)
        results += self._without_cases(results)
        result = LaneResult(
            lane.name, tuple(results), tuple(self.warnings), lane.review, lane.contract, self.store.sha256
        )
        if mask:
            from lanerunner.masking.results import masked

            result = masked(result, mask, {case.id for case in lane.cases if check_named(case.check).hides})
        pinnable = {name: (one.pinned, one.repinnable, one.confirmed) for name, one in self.judged.items()}
        self.last.remember(result.cases, pinnable)
        return result

    def _heed_siblings(self) -> None:
        if not self.unsteady and not any(record.result.warnings for record in self.judged.values()):
            return
        from lanerunner.engine.siblings import without_idle_warnings, without_repinning

        cases = self.selected.lane.cases
        for result in without_idle_warnings(cases, {name: one.result for name, one in self.judged.items()}):
            self.judged[result.case_id] = self.judged[result.case_id]._replace(result=result)
        off_the_pin = {name: one.result for name, one in self.judged.items() if one.repinnable}
        for result in without_repinning(cases, off_the_pin, self.unsteady):
            self.judged[result.case_id] = self.judged[result.case_id]._replace(result=result)

    def _rows_to_keep(self, case: Case, judged: CaseRecord) -> Blob | None:
        """Answers may have been paid for, and their inputs are often the needles of a holdout: those are masked."""
        rows, subject = self.rows.pop(case.id, None), case.subject
        of_a_run = judged.result.status.red and subject.run and not subject.patterns
        scored = rows or (judged.output if of_a_run and check_named(case.check).demands(case).counts_errors else None)
        if not (scored and self.mask and self._hides(scored)):
            return rows
        if scored.size <= _MAX_MASKED_ROWS:
            with suppress(UnicodeError):
                if not self._hides(copy := Blob(self.mask.hide_known(scored.read().decode()).encode())):
                    return copy
        self.warnings.append(f"the rows of {case.id} were not kept: a secret or needle may be in there")
        return None

    def _hides(self, output: Blob) -> bool:
        return bool(self.mask and (output.size > MAX_DIFFED or self.mask.withholds(output.read())))

    def _purge(self, mask: "Mask") -> None:
        """The folders of red cases are kept as they end, before all that the lane hides is known."""
        from lanerunner.masking.results import purge

        if mask and (removed := purge(self.store.project.root / self.last.lane_out(""), mask, MAX_DIFFED)):
            self.warnings.append(f"{plural(removed, 'file')} of $LANE_OUT not kept: a secret or needle may be in there")

    def _kept(self, judged: CaseRecord, output: Blob) -> CaseRecord:
        result, entry = judged.result, self.store.entries.get(judged.result.case_id)
        parts = without_secrets(parts_behind(output), self.mask.withholds) if self.mask else parts_behind(output)
        if isinstance(output, Output):
            output = Output(output.read(), parts)
        moved = entry is None or entry.digest != output.sha256()
        if (result.status.red or moved) and (place := self.last.keep_output(result.case_id, output)):
            result = result._replace(kept={"output": place, **result.kept})
        storable = result.status is Status.PASS and output.size <= MAX_STORED
        return judged._replace(result=result, output=Output(output.read(), parts) if storable else None)
