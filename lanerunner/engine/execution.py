"""Executes runs, each attempt at most once, and keeps what their cases need."""

import itertools
import os
import threading
from collections.abc import Hashable
from typing import Any

from lanerunner.checks.common.base import FIRST, Attempt
from lanerunner.engine import capture
from lanerunner.engine.commands import command_for, failure_of, inherited_environment
from lanerunner.engine.planning import Run
from lanerunner.errors import CaseFailure, NoVerdict, explain
from lanerunner.files.places import Places
from lanerunner.model import Project
from lanerunner.process.spawn import Observation, StartError, observe


class Execution:
    __slots__ = ("failure", "folder", "found", "observation", "places")

    def __init__(self, places: Places, folder: str) -> None:
        self.places, self.folder = places, folder
        self.observation: Observation | None = None
        self.failure: CaseFailure | None = None
        self.found: dict[Hashable, Any] = {}
        """For each watched subject its documents, for each survey what it saw; or the failure that it met."""

    @property
    def timed_out(self) -> bool:
        return self.observation is not None and self.observation.stopped_by == "timeout"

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
        self.secrets: dict[str, set[str]] = {}
        """By lane: the values that its `secrets` had in any command."""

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
                execution.failure = NoVerdict(f"{called(run)} could not be carried out: {explain(error)}")
            except KeyboardInterrupt:
                execution.failure = NoVerdict(f"{called(run)} was interrupted")
                raise
            finally:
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
            capture.copy_workspace(places.path(run.spec["workspace"]), execution.folder, places)
        command = command_for(run.spec, places, self._project, self._inherited, attempt)
        if names := run.lane.spec.get("secrets"):
            self.secrets.setdefault(run.lane.name, set()).update(command.env.get(name, "") for name in names)
        stamps = capture.stamps_before(run.watched, places)
        for number, survey in run.surveys.items():
            execution.found[number, "before"] = _or_failure(survey.before, places)
        measure = run.measured and attempt == FIRST
        try:
            observation = observe(command._replace(locked=bool(run.locks)), self._scratch, self._halt, measure=measure)
        except StartError as error:
            hint = "a list is a program and its arguments; write shell code as one string"
            message = f"{called(run)} can't start: {explain(error)}"
            raise NoVerdict(message, hint if " " in command.argv[0] else None) from None
        execution.observation = observation
        execution.failure = failure_of(run.spec, called(run), observation)
        if execution.failure is None:
            for files in run.watched:
                written = _or_failure(capture.written, files, places, stamps, self._scratch, shared=run.needed)
                execution.found[files] = written
            for number, survey in run.surveys.items():
                execution.found[number, "after"] = _or_failure(survey.after, places)


def called(run: Run) -> str:
    return f"the run {run.name}" if run.name else "the command"


def _or_failure(function: Any, *arguments: Any, **options: Any) -> Any:
    """One subject's trouble is no other's."""
    try:
        return function(*arguments, **options)
    except CaseFailure as failure:
        return failure
