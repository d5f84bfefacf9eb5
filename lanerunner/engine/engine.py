"""Runs a selection of cases."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from lanerunner.checks.common.base import FIRST, Verdict
from lanerunner.engine import artifacts, judging
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.executions import Executions
from lanerunner.engine.lane_state import CaseRecord, LaneState, result_of
from lanerunner.engine.plan import Run, Task, make_plan
from lanerunner.errors import Interrupted
from lanerunner.files.cache import Cache
from lanerunner.files.scratch import make_ignored, own_temp_folder, scratch_folder
from lanerunner.lane import Role
from lanerunner.model import Case, CaseResult, LaneResult, Project, Selected
from lanerunner.process.tracker import TRACKER


class Options(NamedTuple):
    jobs: int | None = None
    """Default: the project's setting."""
    strict: bool = False
    keep: Path | None = None
    cached: bool = True
    judge: Callable[[CaseEvidence], Verdict] = judging.judge
    confirming: bool = False
    """The judge executes each run whose output is pinned a second time, and green cases' outputs are wanted too."""
    retain: bool = False
    """Keep all evidence until the engine closes, so that cases can be judged again."""


class Listener:
    """Told of each case as it starts and ends, one call at a time. Messages aren't masked yet: don't show them."""

    def started(self, case: Case) -> None:
        pass

    def finished(self, case: Case, result: CaseResult) -> None:
        pass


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
    with scratch_folder(own_temp_folder() / "runs") as scratch:
        yield Engine(project, selection, options, listener or Listener(), str(scratch))


class Engine:
    def __init__(
        self, project: Project, selection: Sequence[Selected], options: Options, listener: Listener, scratch: str
    ) -> None:
        self._options, self._listener, self._scratch = options, listener, scratch
        self._jobs = options.jobs or project.jobs
        self._halt, self._lock = threading.Event(), threading.Lock()
        self._cache = Cache(project.state if options.cached else None)
        self._states = {selected.lane.name: LaneState(project, selected) for selected in selection}
        self._red_runs: set[int] = set()
        self.plan = make_plan(str(project.root), selection, confirming=options.confirming)
        self.executions = Executions(self.plan, scratch, self._halt)

    def run(self) -> EngineResult:
        """An interrupt stops the commands and is returned, with the verdicts that were in by then."""
        interrupt = None
        for state in self._states.values():
            state.last.clear()
        try:
            if self._jobs == 1:
                for task in self.plan.tasks:
                    self._work(task)
            else:
                from lanerunner.engine.schedule import run_tasks

                run_tasks(self.executions, self._work, self._jobs, self._halt)
        except KeyboardInterrupt as signal:
            interrupt = signal if isinstance(signal, Interrupted) else Interrupted(2)
            TRACKER.stop_strays()  # the signal may have cut short the stopping of a command
            self._release(self.plan.runs)
        for name, state in self._states.items():
            state.secrets = self.executions.secrets.get(name, set())
        return EngineResult(tuple(state.close() for state in self._states.values()), self._states, interrupt)

    def evidence(self, task: Task) -> CaseEvidence:
        return CaseEvidence(task, self.executions, self._states[task.lane.name].store, self._cache)

    def _work(self, task: Task) -> None:
        state, evidence = self._states[task.lane.name], self.evidence(task)
        with self._lock:
            self._listener.started(task.case)
        began = time.monotonic()
        failed_gate = state.failed_gate(task, self.plan) if task.case.after else None
        verdict = judging.held_back(task, failed_gate, strict=self._options.strict) or self._options.judge(evidence)
        if warnings := [*evidence.warnings, *self._timeouts(task)]:
            verdict = verdict._replace(warnings=(*verdict.warnings, *warnings))
        if task.check.hides and Role.SECOND in task.runs:
            from lanerunner.engine.masking import needles_of

            state.needles += needles_of(evidence.of_attempt(FIRST, passive=True))
        result = result_of(task.case, verdict, self._measured_wall(task) or time.monotonic() - began)
        if result.status.red:
            self._red_runs.update(task.reached)
            result = result._replace(kept=artifacts.folders_of(task, verdict, self.executions, state.last))
        wanted = result.status.red or self._options.confirming
        output = artifacts.output_of(task, verdict, self.executions, self._scratch) if wanted else None
        state.judged[task.case.id] = CaseRecord(result, verdict.pinned, output)
        with self._lock:
            self._listener.finished(task.case, result)
        unused = self.executions.unused_after(task)
        if not self._options.retain:
            self._release(unused)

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
