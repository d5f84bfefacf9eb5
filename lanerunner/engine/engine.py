"""Runs a selection of cases."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lanerunner.checks.common.base import FIRST, Races, Verdict
from lanerunner.engine import artifacts, judging
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.executions import Executions
from lanerunner.engine.lane_state import CaseRecord, LaneState, may_hide, result_of
from lanerunner.engine.last_run import stamp
from lanerunner.engine.listener import Listener as Listener
from lanerunner.engine.oracles import Oracles
from lanerunner.engine.plan import Run, Selected, Task, make_plan
from lanerunner.errors import Interrupted
from lanerunner.files.cache import Cache
from lanerunner.files.scratch import make_ignored
from lanerunner.lane import Role
from lanerunner.model import Case, Cause, Lane, LaneResult, Project, Status
from lanerunner.process.scratch import runs_folder, scratch_folder
from lanerunner.process.tracker import TRACKER

if TYPE_CHECKING:
    from lanerunner.masking.mask import Mask


class Options(NamedTuple):
    jobs: int | None = None
    """Default: the project's setting."""
    strict: bool = False
    keep: Path | None = None
    cached: bool = True
    fail_fast: bool = False
    judge: Callable[[CaseEvidence], Verdict] = judging.judge
    confirming: bool = False
    """The judge executes each run whose output is pinned a second time, and green cases' outputs are wanted too."""
    retain: bool = False
    """Keep all evidence until the engine closes, so that cases can be judged again."""
    races: Callable[[CaseEvidence], Races] | None = None
    """How a case races other commits. The engine knows no git, so a workflow supplies it."""


class EngineResult(NamedTuple):
    lanes: tuple[LaneResult, ...]
    states: dict[str, LaneState]
    interrupt: Interrupted | None


def run_selection(
    project: Project, selection: Sequence[Selected], options: Options, listener: Listener | None = None
) -> EngineResult:
    with open_engine(project, selection, options, listener) as engine:
        return engine.run()


@contextmanager
def open_engine(
    project: Project, selection: Sequence[Selected], options: Options, listener: Listener | None = None
) -> Iterator["Engine"]:
    with suppress(OSError):  # a read-only project runs too, and keeps nothing
        make_ignored(project.state)
    with scratch_folder(runs_folder(project)) as scratch:
        engine = Engine(project, selection, options, listener or Listener(), str(scratch))
        try:
            yield engine
        finally:
            engine.executions.stop_services()


class Engine:
    def __init__(
        self, project: Project, selection: Sequence[Selected], options: Options, listener: Listener, scratch: str
    ) -> None:
        self._options, self._listener, self._scratch = options, listener, scratch
        self._jobs = options.jobs or project.jobs
        self._halt, self._lock = threading.Event(), threading.Lock()
        self._cache = Cache(project.state if options.cached else None)
        self._states = {selected.lane.name: LaneState(project, selected) for selected in selection}
        self._masks: dict[tuple[str, int, int, frozenset[int]], Mask] = {}
        self._red_runs: set[int] = set()
        self._first_red: Case | None = None
        self._oracles: dict[str, Oracles] = {}
        self.plan = make_plan(str(project.root), selection, confirming=options.confirming)
        self._by_lane = {name: list(tasks) for name, tasks in groupby(self.plan.tasks, lambda task: task.lane.name)}
        self.executions = Executions(self.plan, scratch, self._halt, listener)
        listener.mask_of = self._mask_so_far

    def run(self) -> EngineResult:
        """An interrupt stops the commands and is returned, with the verdicts that were in by then."""
        interrupt = None
        for state in self._states.values():
            state.last.forget(
                {case.id for case in state.selected.cases}, {case.id for case in state.selected.lane.cases}
            )
        try:
            if self._jobs == 1:
                for task in self.plan.tasks:
                    self._work(task)
            else:
                from lanerunner.engine.schedule import run_tasks

                run_tasks(self.executions, self._work, self._jobs, self._halt)
        except KeyboardInterrupt as signal:
            interrupt = signal if isinstance(signal, Interrupted) else Interrupted(2)
            self.executions.stop_services()
            TRACKER.stop_strays()  # the signal may have cut short the stopping of a command
            self._release(self.plan.runs)
        for name, state in self._states.items():
            state.secrets = self.executions.secrets.get(name, set())
            if self.executions.outdated and (
                ran := [task.case.id for task in self._by_lane.get(name, ()) if task.reached]
            ):
                from lanerunner.vcs.installs import warnings

                red = any(state.judged[case].result.status.red for case in ran if case in state.judged)
                state.warnings += warnings(self.executions.outdated, red=red)
        return EngineResult(tuple(state.close() for state in self._states.values()), self._states, interrupt)

    def evidence(self, task: Task) -> CaseEvidence:
        store = self._states[task.lane.name].store
        return CaseEvidence(task, self.executions, store, self._cache, races=self._options.races)

    def _mask_so_far(self, lane: Lane) -> "Mask":
        """For output that is shown as it comes. It is made anew only when more has become known."""
        from lanerunner.engine.masking import mask_for, needle_stamps

        state, secrets = self._states[lane.name], list(self.executions.secrets.get(lane.name, ()))
        known = lane.name, len(state.needles), len(secrets), needle_stamps(lane, state.store)
        if known not in self._masks or self._masks[known].unread:
            self._masks[known] = mask_for(lane, state.store, state.needles, secrets)
        return self._masks[known]

    def _work(self, task: Task) -> None:
        state, evidence = self._states[task.lane.name], self.evidence(task)
        with self._lock:
            self._listener.started(task.case)
        began = time.monotonic()
        verdict = self._held_back(task, state) or self._judged(evidence)
        if task.case.waiver:
            from lanerunner.engine.waiving import under_waiver

            verdict = under_waiver(verdict, task.case, state.store, pinning=self._options.confirming)
        if warnings := [*evidence.warnings, *self._timeouts(task)]:
            verdict = verdict._replace(warnings=(*verdict.warnings, *warnings))
        if task.check.hides and Role.SECOND in task.runs:
            from lanerunner.engine.masking import needles_of

            state.needles += needles_of(evidence.of_attempt(FIRST, passive=True))
        result = result_of(task.case, verdict, self._measured_wall(task) or time.monotonic() - began)
        if verdict.repinnable and result.status is Status.PASS:
            state.last.to_replace[task.case.id] = stamp(state.store.entries.get(task.case.id))
        if result.status.red:
            if self._options.fail_fast and not result.waiver:
                self._first_red = self._first_red or task.case
            self._red_runs.update(task.reached)
            result = result._replace(kept=artifacts.folders_of(task, verdict, self.executions, state.last))
        if verdict.differing:
            state.unsteady.add(task.case.id)
        wanted = result.status.red or self._options.confirming
        output = artifacts.output_of(task, verdict, self.executions, self._scratch) if wanted else None
        state.judged[task.case.id] = CaseRecord(
            result, verdict.pinned, output, verdict.repinnable, self._options.confirming
        )
        state.rows[task.case.id] = artifacts.rows_of(task, verdict, self.executions)
        if result.details and task.check.score(result.details) and may_hide(task.lane):
            from lanerunner.masking.results import masked_details

            result = masked_details(result, self._mask_so_far(task.lane))  # the listener shows the score
        with self._lock:
            self._listener.finished(task.case, result)
        unused = self.executions.unused_after(task)
        if not self._options.retain:
            self._release(unused)

    def _held_back(self, task: Task, state: LaneState) -> Verdict | None:
        if self._first_red:
            message = f"not started: --fail-fast stopped the run after {self._first_red.address}"
            verdict = Verdict(Status.SKIPPED, message, cause=Cause.REQUIREMENT)
            state.last.not_started.add(task.case.id)
        elif not (failed_gate := state.failed_gate(task, self.plan) if task.case.after else None):
            return judging.unmet_requirement(task, strict=self._options.strict)
        else:
            verdict = judging.unmet_requirement(task, strict=self._options.strict) or judging.behind(failed_gate)
        state.last.cut_short.add(task.case.id)
        return verdict

    def _judged(self, evidence: CaseEvidence) -> Verdict:
        task = evidence.task
        with self._lock:
            if task.lane.name not in self._oracles:
                self._oracles[task.lane.name] = Oracles(self._by_lane[task.lane.name])
        verdict = self._options.judge(evidence)
        if verdict.cause is not Cause.CRASH and (message := self._oracles[task.lane.name].changed(task)):
            step = "restore it, and have the run write to $LANE_OUT; if a run is to make it, name that `run` beside it"
            return Verdict(Status.ERROR, message, step, cause=Cause.INPUT)
        return verdict

    def _timeouts(self, task: Task) -> Iterator[str]:
        for number in task.reached:
            spec = self.plan.runs[number].spec
            if spec.score_on_timeout and any(one.timed_out for one in self.executions.of(number).values()):
                yield f"{spec.title} was stopped at its timeout, and judged on what it left"

    def _measured_wall(self, task: Task) -> float | None:
        """A measured case shows its run's time, also if another case was the first to ask for that run."""
        first = next(iter(self.executions.of(task.runs[Role.OWN]).values()), None) if task.demands.measured else None
        return first.observation.seconds if first and first.observation else None

    def _release(self, runs: Iterable[Run]) -> None:
        for run in runs:
            state, executions = self._states[run.lane.name], self.executions.release(run)
            if self._options.keep:
                state.warnings += artifacts.copy_folders(run, executions, self._options.keep)
            artifacts.clear_folders(run, executions, state.last if run.number in self._red_runs else None)
