"""Runs a selection of cases."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from lanerunner.engine import artifacts, judging
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.execution import Executor
from lanerunner.engine.lane_state import CaseRecord, LaneState, result_of
from lanerunner.engine.planning import Task, plan_tasks
from lanerunner.errors import Interrupted
from lanerunner.files.cache import Cache
from lanerunner.files.scratch import make_ignored, own_temp_folder, scratch_folder
from lanerunner.model import Case, CaseResult, LaneResult, Project, Selected
from lanerunner.process.tracker import TRACKER


class Options(NamedTuple):
    jobs: int | None = None
    """Default: the project's setting."""
    strict: bool = False
    keep: Path | None = None
    cached: bool = True
    repinning: bool = False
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
        self._executor = Executor(project, scratch, self._halt)
        self._cache = Cache(project.state if options.cached else None)
        self._states = {selected.lane.name: LaneState(project, selected) for selected in selection}
        self.tasks = plan_tasks(str(project.root), selection, repinning=options.repinning)

    def run(self) -> EngineResult:
        """An interrupt stops the commands and is returned, with the verdicts that were in by then."""
        interrupt = None
        for state in self._states.values():
            state.last.clear()
        try:
            if self._jobs == 1:
                for task in self.tasks:
                    self._work(task)
            else:
                from lanerunner.engine.schedule import run_tasks

                run_tasks(self.tasks, self._work, self._jobs, self._halt)
        except KeyboardInterrupt as signal:
            interrupt = signal if isinstance(signal, Interrupted) else Interrupted(2)
            TRACKER.stop_strays()  # the signal may have cut short the stopping of a command
            for run in {run for task in self.tasks for run in task.reached}:
                artifacts.release(run, self._states[run.lane.name], self._options.keep)
        for name, state in self._states.items():
            state.secrets = self._executor.secrets.get(name, set())
        return EngineResult(tuple(state.close() for state in self._states.values()), self._states, interrupt)

    def evidence(self, task: Task) -> CaseEvidence:
        store = self._states[task.lane.name].store
        return CaseEvidence(task, self._executor, store, self._cache, repinning=self._options.repinning)

    def _work(self, task: Task) -> None:
        state, evidence = self._states[task.lane.name], self.evidence(task)
        with self._lock:
            self._listener.started(task.case)
        began = time.monotonic()
        gates = [state.judged[self.tasks[number].case.id].result for number in task.after]
        held_back = judging.held_back(task, gates, strict=self._options.strict)
        verdict, cause = held_back or judging.judge(evidence)
        if evidence.warnings:
            verdict = verdict._replace(warnings=(*verdict.warnings, *evidence.warnings))
        if task.check.hides and task.runs.keys() - {""}:
            from lanerunner.engine.masking import needles_of

            state.needles += needles_of(task, state.store)
        measured = verdict.details.get("measurement")
        result = result_of(task.case, verdict, cause, measured["wall"] if measured else time.monotonic() - began)
        if result.status.red:
            result = result._replace(kept=artifacts.keep_folders(task, state))
        wanted = result.status.red or self._options.repinning
        output = artifacts.output_of(task, verdict, self._scratch) if wanted else None
        state.judged[task.case.id] = CaseRecord(result, verdict.pinned, output)
        with self._lock:
            self._listener.finished(task.case, result)
            for run in task.reached:
                run.users -= 1
            done = [run for run in task.reached if not run.users and not self._options.retain]
        for run in done:
            artifacts.release(run, state, self._options.keep)
