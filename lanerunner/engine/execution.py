"""Executes runs, each attempt at most once, and keeps what their cases need."""

import itertools
import os
import shutil
import threading
from collections.abc import Hashable
from typing import Any

from lanerunner.checks.common.base import FIRST, Attempt
from lanerunner.engine import capture
from lanerunner.engine.commands import command_for, failure_of, inherited_environment
from lanerunner.engine.planning import Run
from lanerunner.errors import CaseFailure, NoVerdict, explain
from lanerunner.files.places import Places
from lanerunner.model import STATE_FOLDER, Project
from lanerunner.process.spawn import Observation, StartError, observe


class Execution:
    __slots__ = ("failure", "folder", "found", "observation", "places")

    def __init__(self, places: Places, folder: str) -> None:
        self.places, self.folder = places, folder
        self.observation: Observation | None = None
        self.failure: CaseFailure | None = None
        self.found: dict[Hashable, Any] = {}
        """For each watched subject its documents, for each snapshot the pair; or the failure that it met."""

    def result(self, key: Hashable) -> Any:
        if isinstance(found := self.found[key], CaseFailure):
            raise found
        return found


class Executor:
    """The scheduler sees to it that no two threads execute the same run."""

    def __init__(self, project: Project, scratch: str, halt: threading.Event) -> None:
        self._project, self._root, self._scratch, self._halt = project, str(project.root), scratch, halt
        self._inherited = inherited_environment()
        self._numbers = itertools.count()

    def execute(self, run: Run, attempt: Attempt = FIRST) -> Execution:
        if attempt not in run.executions:
            folder = f"{self._scratch}/{next(self._numbers)}"
            execution = Execution(
                Places.of(self._root, run.lane.folder, run.item).including({"LANE_OUT": folder}), folder
            )
            try:
                self._satisfy_needs(run, attempt, execution)
                self._perform(run, attempt, execution)
            except CaseFailure as failure:
                execution.failure = failure
            except OSError as error:
                execution.failure = NoVerdict(f"{_called(run)} could not be carried out: {explain(error)}")
            run.executions[attempt] = execution
        return run.executions[attempt]

    def _satisfy_needs(self, run: Run, attempt: Attempt, execution: Execution) -> None:
        for need in run.needs:
            done = self.execute(need, FIRST if need.spec.get("once") else attempt)
            if done.failure:
                raise done.failure
            folders = {name: path for name, path in done.places.variables.items() if name.startswith("LANE_OUT_")}
            folders[f"LANE_OUT_{need.name}"] = done.folder
            execution.places = execution.places.including(folders)

    def _perform(self, run: Run, attempt: Attempt, execution: Execution) -> None:
        if self._halt.is_set():
            raise KeyboardInterrupt
        places = execution.places
        os.mkdir(execution.folder)
        if "workspace" in run.spec:
            _copy_workspace(places.path(run.spec["workspace"]), execution.folder, places)
        command = command_for(run.spec, places, self._project, self._inherited, attempt)
        stamps = capture.stamps_before(run.watched, places)
        before = {key: _or_failure(capture.snapshot, *key, places, must_match=True) for key in run.snapshots}
        try:
            observation = observe(command, self._scratch, self._halt, measure=run.measured and attempt == FIRST)
        except StartError as error:
            hint = (
                "a list is a program and its arguments; write shell code as one string"
                if " " in command.argv[0]
                else None
            )
            raise NoVerdict(f"{_called(run)} can't start: {explain(error)}", hint) from None
        execution.observation = observation
        execution.failure = failure_of(run.spec, _called(run), observation)
        if execution.failure is None:
            for watched in run.watched:
                execution.found[watched] = _or_failure(capture.written, watched, places, stamps, self._scratch)
            for key, old in before.items():
                failed = isinstance(old, CaseFailure)
                execution.found[key] = old if failed else (old, capture.snapshot(*key, places, must_match=False))


def _called(run: Run) -> str:
    return f"the run {run.name}" if run.name else "the command"


def _or_failure(function: Any, *arguments: Any, **options: Any) -> Any:
    """One subject's trouble is no other's."""
    try:
        return function(*arguments, **options)
    except CaseFailure as failure:
        return failure


def _copy_workspace(source: str, target: str, places: Places) -> None:
    if not os.path.isdir(source):
        raise NoVerdict(f"workspace: there is no folder {places.name(source)}")
    shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(STATE_FOLDER), dirs_exist_ok=True)
