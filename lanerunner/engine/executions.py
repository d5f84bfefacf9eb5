"""The store that owns executions: it carries out each at most once, and keeps it until no task needs it."""

import itertools
import os
import threading
from collections import Counter
from collections.abc import Hashable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from lanerunner.checks.common.base import FIRST, Attempt
from lanerunner.engine import capture
from lanerunner.engine.commands import command_for, failure_of, inherited_environment
from lanerunner.engine.plan import Plan, Run, Task
from lanerunner.errors import CaseFailure, NoVerdict, explain
from lanerunner.files.places import Places
from lanerunner.model import Project
from lanerunner.process.spawn import Observation, StartError, observe


class Execution(NamedTuple):
    places: Places
    observation: Observation | None = None
    failure: CaseFailure | None = None
    found: Mapping[Hashable, Any] = MappingProxyType({})
    """For each watched subject its documents, for each snapshot what it saw; or the failure that it met."""

    @property
    def folder(self) -> str:
        return self.places.variables["LANE_OUT"]

    @property
    def timed_out(self) -> bool:
        return self.observation is not None and self.observation.stopped_by == "timeout"

    def result(self, key: Hashable) -> Any:
        if isinstance(found := self.found[key], CaseFailure):
            raise found
        return found


class Executions:
    """An execution is named by its run, its attempt and its tree: the project, or a scratch tree of it.

    Threads may ask for different executions at once. The scheduler sees to it that no two ask for the same new one.
    """

    def __init__(self, plan: Plan, scratch: str, halt: threading.Event) -> None:
        self.plan, self._scratch, self._halt = plan, scratch, halt
        self._inherited = inherited_environment()
        self._numbers, self._lock = itertools.count(), threading.Lock()
        self._done: dict[int, dict[tuple[Attempt, Project], Execution]] = {}
        self._users = Counter(number for task in plan.tasks for number in task.reached)
        self.secrets: dict[str, set[str]] = {}
        """By lane: the values that its `secrets` had in any command."""

    def of(self, number: int) -> Mapping[tuple[Attempt, Project], Execution]:
        """The executions of a run so far, in order."""
        return self._done.get(number, {})

    def pending(self, task: Task) -> list[Run]:
        """The runs that judging this case may still execute."""
        return [self.plan.runs[number] for number in task.reached if number in task.repeated or not self.of(number)]

    def unused_after(self, task: Task) -> list[Run]:
        """Counts a task as judged, and gives the runs that no other is waiting for."""
        with self._lock:
            for number in task.reached:
                self._users[number] -= 1
            return [self.plan.runs[number] for number in task.reached if not self._users[number]]

    def release(self, run: Run) -> list[Execution]:
        """Hands over a run's executions, whose folders the caller keeps or removes."""
        return list(self._done.pop(run.number, {}).values())

    def execute(self, number: int, attempt: Attempt, tree: Project) -> Execution:
        done, run = self._done.setdefault(number, {}), self.plan.runs[number]
        if (attempt, tree) not in done:
            folder = {"LANE_OUT": f"{self._scratch}/{next(self._numbers)}"}
            places = Places.of(str(tree.root), run.lane.folder, run.item).including(folder)
            try:
                done[attempt, tree] = self._perform(run, attempt, tree, self._with_needs(run, attempt, tree, places))
            except CaseFailure as failure:
                done[attempt, tree] = Execution(places, failure=failure)
            except OSError as error:
                message = f"{run.spec.title} could not be carried out: {explain(error)}"
                done[attempt, tree] = Execution(places, failure=NoVerdict(message))
            except KeyboardInterrupt:
                done[attempt, tree] = Execution(places, failure=NoVerdict(f"{run.spec.title} was interrupted"))
                raise
        return done[attempt, tree]

    def _with_needs(self, run: Run, attempt: Attempt, tree: Project, places: Places) -> Places:
        for need in (self.plan.runs[number] for number in run.needs):
            done = self.execute(need.number, FIRST if need.spec.once else attempt, tree)
            if done.failure:
                raise done.failure
            folders = {name: path for name, path in done.places.variables.items() if name.startswith("LANE_OUT_")}
            places = places.including({**folders, f"LANE_OUT_{need.spec.name}": done.folder})
        return places

    def _perform(self, run: Run, attempt: Attempt, tree: Project, places: Places) -> Execution:
        if self._halt.is_set():
            raise KeyboardInterrupt
        os.mkdir(folder := places.variables["LANE_OUT"])
        if run.spec.workspace:
            capture.copy_workspace(places.path(run.spec.workspace), folder, places)
        command = command_for(run.spec, places, tree, self._inherited, attempt)
        if run.lane.secrets:
            self.secrets.setdefault(run.lane.name, set()).update(command.env.get(name, "") for name in run.lane.secrets)
        stamps = capture.stamps_before(run.watched, places)
        found: dict[Hashable, Any] = {
            (task, "before"): _or_failure(look.before, places) for task, look in run.snapshots
        }
        measure = run.measured and attempt == FIRST
        try:
            observation = observe(command._replace(locked=bool(run.locks)), self._scratch, self._halt, measure=measure)
        except StartError as error:
            hint = "a list is a program and its arguments; write shell code as one string"
            message = f"{run.spec.title} can't start: {explain(error)}"
            raise NoVerdict(message, hint if " " in command.argv[0] else None) from None
        if (failure := failure_of(run.spec, observation)) is None:
            for files in run.watched:
                found[files] = _or_failure(capture.written, files, places, stamps, self._scratch, shared=run.needed)
            found |= {(task, "after"): _or_failure(look.after, places) for task, look in run.snapshots}
        return Execution(places, observation, failure, found)


def _or_failure(function: Any, *arguments: Any, **options: Any) -> Any:
    """A failure to read one subject must not fail the cases that read another."""
    try:
        return function(*arguments, **options)
    except CaseFailure as failure:
        return failure
