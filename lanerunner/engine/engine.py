"""Runs a selection of cases."""

import os
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from lanerunner.checks.common.base import FIRST, Verdict
from lanerunner.engine import judging
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.execution import Executor
from lanerunner.engine.ledger import Judged, Ledger, result_of
from lanerunner.engine.planning import Run, Task, plan_tasks
from lanerunner.errors import Interrupted, Refusal, explain
from lanerunner.files.blob import Blob
from lanerunner.files.cache import Cache
from lanerunner.files.scratch import make_ignored, own_temp_folder, remove_tree, scratch_folder
from lanerunner.files.writing import slug
from lanerunner.model import Case, CaseResult, LaneResult, Project, Selected, Status

_MAX_COPIED = 64 << 20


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


class Outcome(NamedTuple):
    lanes: tuple[LaneResult, ...]
    ledgers: dict[str, Ledger]
    interrupt: Interrupted | None


def run_selection(
    project: Project, selection: Sequence[Selected], options: Options, listener: Listener | None = None
) -> Outcome:
    with open_engine(project, selection, options, listener) as engine:
        return engine.run()


@contextmanager
def open_engine(
    project: Project, selection: Sequence[Selected], options: Options, listener: Listener | None = None
) -> Iterator["Engine"]:
    try:
        parent = make_ignored(project.state) / "tmp"
        writable = os.access(project.state, os.W_OK)
    except OSError:
        writable = False
    with scratch_folder(parent if writable else own_temp_folder() / "runs") as scratch:
        yield Engine(project, selection, options, listener or Listener(), str(scratch))


class Engine:
    def __init__(
        self, project: Project, selection: Sequence[Selected], options: Options, listener: Listener, scratch: str
    ) -> None:
        self._options, self._listener, self._scratch = options, listener, scratch
        self._root, self._jobs = str(project.root), options.jobs or project.jobs
        self._halt, self._lock = threading.Event(), threading.Lock()
        self._executor = Executor(project, scratch, self._halt)
        self._cache = Cache(project.state if options.cached else None)
        self._ledgers = {selected.lane.name: Ledger(project, selected) for selected in selection}
        self.tasks = plan_tasks(self._root, selection, repinning=options.repinning)

    def run(self) -> Outcome:
        """An interrupt stops the commands and is returned, with the verdicts that were in by then."""
        interrupt = None
        for ledger in self._ledgers.values():
            ledger.last.clear()
        try:
            if self._jobs == 1:
                for task in self.tasks:
                    self._work(task)
            else:
                from lanerunner.engine.schedule import run_tasks

                run_tasks(self.tasks, self._work, self._jobs, self._halt)
        except KeyboardInterrupt as signal:
            interrupt = signal if isinstance(signal, Interrupted) else Interrupted(2)
            for run in {run for task in self.tasks for run in task.reached}:
                self._release(run)
        return Outcome(tuple(ledger.close() for ledger in self._ledgers.values()), self._ledgers, interrupt)

    def evidence(self, task: Task) -> CaseEvidence:
        store = self._ledgers[task.lane.name].store
        return CaseEvidence(task, self._executor, store, self._cache, repinning=self._options.repinning)

    def _work(self, task: Task) -> None:
        ledger, evidence = self._ledgers[task.lane.name], self.evidence(task)
        with self._lock:
            self._listener.started(task.case)
        began = time.monotonic()
        gates = [ledger.judged[self.tasks[number].case.id].result for number in task.after]
        held_back = judging.held_back(task, self._root, gates, strict=self._options.strict)
        verdict, cause = held_back or judging.judge(evidence)
        if evidence.warnings:
            verdict = verdict._replace(warnings=(*verdict.warnings, *evidence.warnings))
        if task.check.hides and not held_back and task.runs.keys() - {""}:
            from lanerunner.engine.masking import needles_of

            ledger.needles += needles_of(evidence)
        measured = verdict.details.get("measurement")
        result = result_of(task.case, verdict, cause, measured["wall"] if measured else time.monotonic() - began)
        if result.status.red:
            result = result._replace(kept=self._keep_folders(task, ledger))
        ledger.judged[task.case.id] = Judged(result, verdict.pinned, self._output(task, verdict))
        with self._lock:
            self._listener.finished(task.case, result)
            for run in task.reached:
                run.users -= 1
            done = [run for run in task.reached if not run.users and not self._options.retain]
        for run in done:
            self._release(run)

    def _output(self, task: Task, verdict: Verdict) -> Blob | None:
        """The bytes worth keeping: those to be pinned, or what a red case looked at."""
        output = verdict.output if verdict.status.red or self._options.repinning else None
        if output is not None:
            with suppress(OSError):
                return output.detached(self._scratch) if output.size <= _MAX_COPIED or output.owned else None
            return None
        execution = task.runs[""].executions.get(FIRST) if "" in task.runs else None
        if verdict.status not in (Status.REGRESSION, Status.ERROR) or not execution or not execution.observation:
            return None
        stdout, stderr = execution.observation.stdout, execution.observation.stderr
        wanted = stderr if task.case.spec.get("stream") == "stderr" or (execution.failure and stderr.size) else stdout
        return wanted if 0 < wanted.size <= _MAX_COPIED else None

    def _keep_folders(self, task: Task, ledger: Ledger) -> dict[str, str]:
        """Marks a red case's runs to be kept, and gives the place of the nearest folder that holds anything."""
        for run in task.reached:
            run.keep = True
        for run in (*task.runs.values(), *task.reached):
            with suppress(KeyError, OSError):
                if os.listdir(run.executions[FIRST].folder):
                    return {"lane_out": ledger.last.lane_out(_folder_name(run, 1))}
        return {}

    def _release(self, run: Run) -> None:
        """No case needs this run any more."""
        for position, execution in enumerate(run.executions.values(), 1):
            if self._options.keep and os.path.isdir(execution.folder):
                _copy(execution.folder, self._options.keep / run.lane.name / _folder_name(run, position))
            if run.keep:
                self._ledgers[run.lane.name].last.keep_folder(_folder_name(run, position), execution.folder)
            remove_tree(execution.folder)
        run.executions.clear()


def _folder_name(run: Run, position: int) -> str:
    name = run.name if run.name == run.label else slug(run.label)
    return f"{name}.{position}" if position > 1 else str(name)


def _copy(folder: str, target: Path) -> None:
    """Never over what is there: the folder is the user's."""
    free = next(path for n in count() if not os.path.lexists(path := f"{target}~{n}" if n else target))
    try:
        shutil.copytree(folder, free, symlinks=True)
    except OSError as error:
        raise Refusal(f"--keep: can't copy to {explain(error, str(target))}") from None
