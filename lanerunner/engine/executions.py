"""The store that owns executions and services: it starts each at most once, and keeps it until no task needs it."""

import itertools
import os
import threading
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lanerunner.checks.common.base import FIRST, Attempt
from lanerunner.engine import capture
from lanerunner.engine.commands import command_for, inherited_environment, not_started
from lanerunner.engine.execution import Execution, Prepared, perform
from lanerunner.engine.listener import Listener, Source
from lanerunner.engine.plan import Plan, Run, Task, reach
from lanerunner.errors import CaseFailure, NoVerdict, explain
from lanerunner.files.places import Places
from lanerunner.files.scratch import remove_tree
from lanerunner.model import Project
from lanerunner.process.spawn import StartError

if TYPE_CHECKING:
    from lanerunner.engine.services import Serving
    from lanerunner.engine.variation import Variation
    from lanerunner.vcs.installs import Install

Cores = Collection[int] | None


class _Scope:
    """The services of one execution, or those behind one service with `once`. They are stopped together, last first."""

    def __init__(self, tree: Project, attempt: Attempt, cores: Cores) -> None:
        self.tree, self.attempt, self.cores = tree, attempt, cores
        self.services: dict[int, Serving] = {}

    @cached_property
    def stack(self) -> ExitStack:
        """Made when the first service starts: most executions have none."""
        return ExitStack()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        if "stack" in vars(self):
            self.stack.close()


class Executions:
    """An execution is named by its run, its attempt and its tree: the project, or a scratch tree of it.

    Threads may ask for different executions at once. The scheduler sees to it that no two ask for the same new one.
    The owner must call `stop_services` on every way out.
    """

    def __init__(self, plan: Plan, scratch: str, halt: threading.Event, listener: Listener | None = None) -> None:
        self.plan, self.scratch, self.halt, self.listener = plan, scratch, halt, listener or Listener()
        self._inherited = inherited_environment()
        self._numbers, self._lock = itertools.count(), threading.Lock()
        self._done: dict[int, dict[tuple[Attempt, Project], Execution]] = {}
        self._users = Counter(number for task in plan.tasks for number in task.reached)
        self._shared: dict[tuple[int, Project], _Scope | CaseFailure] = {}
        self._live: set[Serving] = set()
        self._ports: set[str] = set()
        self._variation: Variation | None = None
        self._hook: tuple[str, ...] | None = None
        self.outdated: list[Install] = []
        self.secrets: dict[str, set[str]] = {}
        """By lane: the values that its `secrets` had in any command."""

    def of(self, number: int) -> Mapping[tuple[Attempt, Project], Execution]:
        """The executions of a run so far, in order."""
        return dict(self._done.get(number, ()))

    def pending(self, task: Task) -> list[Run]:
        """The runs that judging this case may still start."""
        runs, done = map(self.plan.runs.__getitem__, task.reached), self._done
        return [run for run in runs if run.spec.ready or run.number in task.repeated or not done.get(run.number)]

    def claims(self, run: Run) -> list[Hashable]:
        """What no other task may hold while this run may start. Many may use a service at once."""
        shared = run.spec.ready and (not run.spec.once or run.number in self._running())
        return [*run.locks] if shared else [run.number, *run.locks]

    def unused_after(self, task: Task) -> list[Run]:
        """Counts a task as judged, and gives the runs that no other is waiting for. Such services are stopped."""
        with self._lock:
            for number in task.reached:
                self._users[number] -= 1
            unused = [self.plan.runs[number] for number in task.reached if not self._users[number]]
        if self._shared:
            self._stop_shared({run.number for run in unused})
        return unused

    def release(self, run: Run) -> list[Execution]:
        """Hands over a run's executions, whose folders the caller keeps or removes."""
        return list(self._done.pop(run.number, {}).values())

    def stop_services(self) -> None:
        with ExitStack() as stack:
            for serving in list(self._live):
                stack.callback(serving.process.stop)
        self._stop_shared(range(len(self.plan.runs)))

    def stop_services_in(self, tree: Project) -> None:
        """Those with `once`. One that is needed again starts again."""
        self._stop_shared(range(len(self.plan.runs)), tree)

    def forget(self, tree: Project, attempt: Attempt | None = None) -> None:
        """Drop the executions in a tree, or only those of one attempt, with their folders."""
        for done in self._done.values():
            for name in [name for name in done if name[1] == tree and attempt in (None, name[0])]:
                remove_tree(done.pop(name).folder)

    def execute(self, number: int, attempt: Attempt, tree: Project) -> Execution:
        done, run = self._done.setdefault(number, {}), self.plan.runs[number]
        if execution := done.get((attempt, tree)):
            return execution
        places, scope = self._new_places(run, self._moved(attempt, tree)), _Scope(tree, attempt, None)
        try:
            with scope:
                execution = self.perform(self._prepare(run, scope, places), measure=run.measured and attempt == FIRST)
        except OSError as error:
            execution = Execution(places, failure=_not_carried_out(run, error))
        except CaseFailure as failure:
            execution = Execution(places, failure=failure)
        except KeyboardInterrupt:
            done[attempt, tree] = Execution(places, failure=NoVerdict(f"{run.spec.title} was interrupted"))
            raise
        done[attempt, tree] = execution
        return execution

    @contextmanager
    def prepared(self, number: int, attempt: Attempt, tree: Project, cores: Cores = None) -> Iterator[Prepared]:
        """A new execution, with its needs met and its services ready until the block ends. Raises CaseFailure.

        For a caller that times executions itself: the store doesn't keep this one, nor remove its folder.
        """
        run, scope = self.plan.runs[number], _Scope(tree, attempt, cores)
        try:
            with scope:
                yield self._prepare(run, scope, self._new_places(run, self._moved(attempt, tree)))
        except OSError as error:
            raise _not_carried_out(run, error) from None

    def perform(self, prepared: Prepared, *, measure: bool) -> Execution:
        return perform(prepared, self.scratch, self.halt, self.listener, measure=measure)

    @property
    def variation(self) -> "Variation":
        from lanerunner.engine.variation import Variation

        with self._lock:
            self._variation = self._variation or Variation(self.scratch, self.halt)
            return self._variation

    def _moved(self, attempt: Attempt, tree: Project) -> Project:
        tree = self.variation.tree_for(attempt, tree) if attempt.settings else tree
        return tree if tree.python_path else tree._replace(python_path=self._own_code(tree.root))

    def _own_code(self, root: Path) -> tuple[str, ...]:
        """What keeps Python from importing an old copy of the checkout's packages, or those of another checkout."""
        from lanerunner.vcs import installs

        with self._lock:
            if self._hook is None:
                self.outdated = installs.outdated_installs(root)
                self._hook = installs.hook(self.outdated, root, Path(self.scratch, "installs"))
            return self._hook

    def _patience(self, run: Run, tree: Project) -> float:
        """A shorter timeout, since libfaketime makes some programs wait for ever."""
        first = self.of(run.number).get((FIRST, tree))
        usual = first.observation.seconds if first and first.observation else run.spec.timeout.amount
        return min(run.spec.timeout.amount, 10 + 10 * usual)

    def _new_places(self, run: Run, tree: Project) -> Places:
        folder = {"LANE_OUT": f"{self.scratch}/{next(self._numbers)}"}
        return Places.of(str(tree.root), run.lane.folder, run.item, run.lane.variant).including(folder)

    def _prepare(self, run: Run, scope: _Scope, places: Places) -> Prepared:
        if run.locks and self._shared:
            self._stop_rivals(run)
        for need in (self.plan.runs[number] for number in run.needs):
            places = places.including(_handed_on(need, self._satisfy(need, scope)))
        if self.halt.is_set():
            raise KeyboardInterrupt
        os.mkdir(folder := places.variables["LANE_OUT"])
        if run.spec.workspace:
            capture.copy_workspace(places.path(run.spec.workspace), folder, places)
        command = command_for(run.spec, places, self._moved(scope.attempt, scope.tree), self._inherited, scope.attempt)
        if "faketime" in dict(scope.attempt.settings):
            command = command._replace(timeout=self._patience(run, scope.tree))
        if run.lane.secrets:
            self.secrets.setdefault(run.lane.name, set()).update(command.env.get(name, "") for name in run.lane.secrets)
        if run.locks or scope.cores:
            command = command._replace(locked=bool(run.locks), cores=scope.cores)
        job = None
        if run.spec.call or run.spec.each:
            from lanerunner.engine.calls import job_for

            job = job_for(run.spec, command, places)
        return Prepared(run, places, job.command if job else command, tuple(scope.services.values()), job)

    def _satisfy(self, need: Run, scope: _Scope) -> Places:
        if not need.spec.ready:
            done = self.execute(need.number, FIRST if need.spec.once else scope.attempt, scope.tree)
            if done.failure:
                raise done.failure
            if need.spec.each and done.observation:
                from lanerunner.engine.calls import failed_rows

                if crash := failed_rows(need.spec, done.observation):
                    raise crash
            return done.places
        if need.spec.once:
            scope.services |= self._shared_scope(need, scope).services
        elif need.number not in scope.services:
            self._serve(need, scope)
        if crash := scope.services[need.number].crash():
            raise crash
        return scope.services[need.number].places

    def _shared_scope(self, run: Run, user: _Scope) -> _Scope:
        """A service with `once` that failed to start is not tried again."""
        if (key := (run.number, user.tree)) not in self._shared:
            scope = _Scope(user.tree, FIRST, user.cores)
            try:
                self._serve(run, scope)
                self._shared[key] = scope
            except CaseFailure as failure:
                self._shared[key] = failure
            finally:
                if self._shared.get(key) is not scope:
                    scope.stack.close()
        if isinstance(shared := self._shared[key], CaseFailure):
            raise shared
        return shared

    def _serve(self, run: Run, scope: _Scope) -> None:
        from lanerunner.engine.services import Serving, free_port

        assert run.spec.ready
        with self._lock:
            port = free_port(self._ports)
        places = self._new_places(run, self._moved(scope.attempt, scope.tree)).including({"LANE_PORT": port})
        source = Source(run.lane, run.label, places.variables["LANE_OUT"])
        scope.stack.callback(self._ports.discard, port)
        scope.stack.callback(remove_tree, source.folder)
        prepared = self._prepare(run, scope, places)
        command = prepared.command
        if self.listener.wants_output:
            command = command._replace(on_output=lambda stream, chunk: self.listener.output(source, stream, chunk))
            for stream in ("stdout", "stderr"):
                scope.stack.callback(self.listener.output, source, stream, b"")
        try:
            self._live.add(serving := Serving(run.spec, command, prepared.places, self.scratch))
        except StartError as error:
            raise not_started(run.spec, command, error) from None
        scope.stack.callback(self._live.discard, serving)
        scope.stack.callback(serving.process.stop)
        serving.wait_until_ready(run.spec.ready, self.halt)
        scope.services[run.number] = serving

    def _stop_rivals(self, run: Run) -> None:
        """An idle service gives way to a run that has one of its locks, and starts again when it is needed."""
        for number in self._running().difference(reach(self.plan.runs, [run.number])):
            behind = (self.plan.runs[need] for need in reach(self.plan.runs, [number]))
            if any(lock in run.locks for need in behind if need.spec.ready for lock in need.locks):
                self._stop_shared([number])

    def _running(self) -> set[int]:
        return {number for number, _ in list(self._shared)}

    def _stop_shared(self, numbers: Collection[int], tree: Project | None = None) -> None:
        with ExitStack() as stack:
            for key in [key for key in list(self._shared) if key[0] in numbers and tree in (None, key[1])]:
                if isinstance(scope := self._shared.pop(key, None), _Scope):
                    stack.push(scope.stack)


def _not_carried_out(run: Run, error: OSError) -> NoVerdict:
    return NoVerdict(f"{run.spec.title} could not be carried out: {explain(error)}")


def _handed_on(need: Run, places: Places) -> dict[str, str]:
    """The folders and ports that a run learns from one that it needs. A port goes no further than its service lives."""
    kinds = ("LANE_OUT", "LANE_PORT") if need.spec.ready else ("LANE_OUT",)
    inherited = tuple(f"{kind}_" for kind in kinds)
    variables = {name: value for name, value in places.variables.items() if name.startswith(inherited)}
    return variables | {f"{kind}_{need.spec.name}": places.variables[kind] for kind in kinds}
