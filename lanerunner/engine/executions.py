"""The store that owns executions and services: it starts each at most once, and keeps it until no task needs it."""

import itertools
import os
import threading
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from lanerunner.checks.common.base import FIRST, Attempt
from lanerunner.engine import capture
from lanerunner.engine.commands import command_for, not_started
from lanerunner.engine.execution import Execution, Prepared, perform
from lanerunner.engine.listener import Events, Source
from lanerunner.engine.plan import Plan, Run, Task, reach
from lanerunner.errors import CaseFailure, Crash, NoVerdict, explain
from lanerunner.files.disk import remove_tree
from lanerunner.files.places import Places
from lanerunner.process.spawn import StartError
from lanerunner.trees.trees import Tree

if TYPE_CHECKING:
    from lanerunner.engine.services import Serving
    from lanerunner.engine.variation import Variation
    from lanerunner.state.kept_answers import KeptAnswers

Cores = Collection[int] | None


class _Scope:
    """The services of one execution, or those behind one service with `once`. They are stopped together, last first."""

    def __init__(self, tree: Tree, attempt: Attempt, cores: Cores) -> None:
        self.tree, self.attempt, self.cores = tree, attempt, cores
        self.services: dict[int, Serving] = {}
        self.stack = ExitStack()

    def crash(self) -> Crash | None:
        """The failure of the first service that has ended by itself, or that died while it was being stopped."""
        return next(filter(None, (serving.crash() for serving in self.services.values())), None)


class Executions:
    """An execution is named by its run, its attempt and its tree: the judged one, or a side of a race.

    Threads may ask for different executions at once. The scheduler sees to it that no two ask for the same new one.
    The owner must call `stop_services` on every way out.
    """

    def __init__(
        self,
        plan: Plan,
        tree: Tree,
        scratch: str,
        halt: threading.Event,
        listener: Events,
        open_answers: Callable[[Run, int], "KeptAnswers | None"],
    ) -> None:
        self.plan = plan
        self.scratch = scratch
        self.halt = halt
        self.listener = listener
        self.tree = tree
        """The one that is judged."""
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._done: dict[int, dict[tuple[Attempt, Tree], Execution]] = {}
        self._users = Counter(number for task in plan.tasks for number in task.reached)
        self._service_users = self._users.copy()
        self._shared_crashes: dict[int, Crash] = {}
        self._shared: dict[tuple[int, Tree], _Scope | CaseFailure] = {}
        self._live: set[Serving] = set()
        self._ports: set[str] = set()
        self._variation: Variation | None = None
        self._open_answers = open_answers

    def of(self, number: int) -> Mapping[tuple[Attempt, Tree], Execution]:
        """The executions of a run so far, in order."""
        return dict(self._done.get(number, ()))

    def first_of(self, number: int) -> Execution | None:
        return next(iter(self.of(number).values()), None)

    def pending(self, task: Task) -> list[Run]:
        """The runs that judging this case may still start."""
        runs = (self.plan.runs[number] for number in task.reached)
        done = self._done
        return [run for run in runs if run.spec.ready or run.number in task.repeated or not done.get(run.number)]

    def claims(self, run: Run) -> list[Hashable]:
        """What no other task may hold while this run may start. Many may use a service at once."""
        shared = run.spec.ready and (not run.spec.once or run.number in self._running())
        if shared:
            return list(run.locks)
        return [run.number, *run.locks]

    def stop_services_after(self, task: Task) -> Crash | None:
        """Stops the services with `once` that no later task needs. Returns the failure of one that didn't end well."""
        numbers = self._last_used_by(task, self._service_users)
        if self._shared:
            self._stop_shared(numbers)
        return next(filter(None, map(self._shared_crashes.get, numbers)), None)

    def unused_after(self, task: Task) -> list[Run]:
        """Counts a task as done, and gives the runs that no other is waiting for."""
        return [self.plan.runs[number] for number in self._last_used_by(task, self._users)]

    def _last_used_by(self, task: Task, users: Counter[int]) -> list[int]:
        with self._lock:
            for number in task.reached:
                users[number] -= 1
            return [number for number in task.reached if not users[number]]

    def release(self, run: Run) -> list[Execution]:
        """Hands over a run's executions, whose folders the caller keeps or removes."""
        return list(self._done.pop(run.number, {}).values())

    def stop_services(self) -> None:
        with ExitStack() as stack:
            for serving in list(self._live):
                stack.callback(serving.process.stop)
        self._stop_shared(range(len(self.plan.runs)))

    def stop_services_in(self, tree: Tree) -> None:
        """Stops a tree's services with `once`. One that is needed again starts again."""
        self._stop_shared(range(len(self.plan.runs)), tree)

    def forget(self, tree: Tree, attempt: Attempt | None = None) -> None:
        """Drop the executions in a tree, or only those of one attempt, with their folders."""
        for done in self._done.values():
            for name in [name for name in done if name[1] == tree and attempt in (None, name[0])]:
                remove_tree(done.pop(name).folder)

    def execute(self, number: int, attempt: Attempt, tree: Tree) -> Execution:
        """Executes a run, or gives the execution that this attempt already has in this tree."""
        done = self._done.setdefault(number, {})
        execution = done.get((attempt, tree))
        if execution:
            return execution
        run = self.plan.runs[number]
        places = self._new_places(run, self._moved(attempt, tree))
        scope = _Scope(tree, attempt, None)
        try:
            with scope.stack:
                prepared = self._prepare(run, scope, places, keeps=tree == self.tree)
                execution = self.perform(prepared, measure=run.measured and attempt == FIRST)
            if scope.services and not execution.failure:
                execution = execution._replace(failure=scope.crash())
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
    def prepared(self, number: int, attempt: Attempt, tree: Tree, cores: Cores = None) -> Iterator[Prepared]:
        """A new execution, with its needs met and its services ready until the block ends. Raises CaseFailure.

        For a caller that times executions itself: the store doesn't keep this one, nor remove its folder.
        """
        run = self.plan.runs[number]
        scope = _Scope(tree, attempt, cores)
        try:
            with scope.stack:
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

    def _moved(self, attempt: Attempt, tree: Tree) -> Tree:
        """The tree in which an attempt runs: `vary: path` moves some to a copy."""
        if not attempt.settings:
            return tree
        return self.variation.tree_for(attempt, tree)

    def _timeout_under_faketime(self, run: Run, tree: Tree) -> float:
        """A shorter timeout, since libfaketime makes some programs wait for ever."""
        first = self.of(run.number).get((FIRST, tree))
        usual = run.spec.timeout.amount
        if first and first.observation:
            usual = first.observation.seconds
        return min(run.spec.timeout.amount, 10 + 10 * usual)

    def _new_places(self, run: Run, tree: Tree) -> Places:
        root, variables, _ = Places.of(str(tree.project.root), run.lane.folder, run.item, run.lane.variant)
        return Places(root, {**variables, "LANE_OUT": f"{self.scratch}/{next(self._numbers)}"}, tree.moved)

    def _prepare(self, run: Run, scope: _Scope, places: Places, *, keeps: bool = False) -> Prepared:
        """Meets a run's needs, and makes its folder and its command.

        With `keeps`, its answers are kept, and may be reused. Those of a race or of `vary` never are.
        """
        if run.locks and self._shared:
            self._stop_lock_holders(run)
        for need in (self.plan.runs[number] for number in run.needs):
            places = places.including(_handed_on(need, self._satisfy(need, scope)))
        if self.halt.is_set():
            raise KeyboardInterrupt
        if run.spec.inputs:
            _require_inputs(run, places.root)
        folder = places.variables["LANE_OUT"]
        os.mkdir(folder)
        if run.spec.workspace:
            capture.copy_workspace(places.path(run.spec.workspace), folder, places)
        command = command_for(run.spec, places, self._moved(scope.attempt, scope.tree), scope.attempt)
        if "faketime" in dict(scope.attempt.settings):
            command = command._replace(timeout=self._timeout_under_faketime(run, scope.tree))
        if run.spec.env:
            self.listener.environment({name: command.env.get(name, "") for name in run.spec.env})
        if run.locks or scope.cores:
            command = command._replace(locked=bool(run.locks), cores=scope.cores)
        job = None
        if run.spec.call or run.spec.each:
            from lanerunner.engine.calls import job_for

            kept = None
            if keeps and run.spec.each and scope.attempt == Attempt(scope.attempt.number):
                kept = self._open_answers(run, scope.attempt.number)
            if kept:
                scope.stack.callback(kept.close)
            job = job_for(run, command, places, kept)
            command = job.command
        return Prepared(run, places, command, tuple(scope.services.values()), job)

    def _satisfy(self, need: Run, scope: _Scope) -> Places:
        """Executes a needed run, or starts a needed service, and gives its places. Raises its failure."""
        if not need.spec.ready:
            attempt = FIRST if need.spec.once else scope.attempt
            done = self.execute(need.number, attempt, scope.tree)
            if done.failure:
                raise done.failure
            if need.spec.each and done.observation:
                from lanerunner.engine.answers import failed_rows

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
        """Gives the scope of a service with `once`, and starts it if need be. A failed start is not tried again."""
        key = run.number, user.tree
        if key not in self._shared:
            scope = _Scope(user.tree, FIRST, user.cores)
            try:
                self._serve(run, scope)
                self._shared[key] = scope
            except CaseFailure as failure:
                self._shared[key] = failure
            finally:
                if self._shared.get(key) is not scope:
                    scope.stack.close()
        shared = self._shared[key]
        if isinstance(shared, CaseFailure):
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
            serving = Serving(run.spec, command, prepared.places, self.scratch)
            self._live.add(serving)
        except StartError as error:
            raise not_started(run.spec, command, error) from None
        scope.stack.callback(self._live.discard, serving)
        scope.stack.callback(serving.process.stop)
        serving.wait_until_ready(run.spec.ready, self.halt)
        scope.services[run.number] = serving

    def _stop_lock_holders(self, run: Run) -> None:
        """Stops the idle services that hold one of the run's locks. Each starts again when it is needed."""
        for number in self._running().difference(reach(self.plan.runs, [run.number])):
            behind = (self.plan.runs[need] for need in reach(self.plan.runs, [number]))
            if any(lock in run.locks for need in behind if need.spec.ready for lock in need.locks):
                self._stop_shared([number])

    def _running(self) -> set[int]:
        return {number for number, _ in list(self._shared)}

    def _stop_shared(self, numbers: Collection[int], tree: Tree | None = None) -> None:
        with ExitStack() as stack:
            for key in [key for key in list(self._shared) if key[0] in numbers and tree in (None, key[1])]:
                scope = self._shared.pop(key, None)
                if isinstance(scope, _Scope):
                    if tree is None:  # a race stops those of its own trees, which may hold other code
                        stack.callback(self._note_crash, key[0], scope)
                    stack.push(scope.stack)

    def _note_crash(self, number: int, scope: _Scope) -> None:
        if crash := scope.crash():
            self._shared_crashes.setdefault(number, crash)


def _require_inputs(run: Run, root: str) -> None:
    """Raises NoVerdict if a glob of `inputs` matches nothing, since it would hold nothing to the pin."""
    try:
        Places.of(root, run.lane.folder, run.item, run.lane.variant).existing(run.spec.inputs)
    except NoVerdict as failure:
        raise NoVerdict(f"inputs: {failure}", failure.next_step) from None


def _not_carried_out(run: Run, error: OSError) -> NoVerdict:
    return NoVerdict(f"{run.spec.title} could not be carried out: {explain(error)}")


def _handed_on(need: Run, places: Places) -> dict[str, str]:
    """The folders and ports that a run learns from one that it needs. A port goes no further than its service lives."""
    kinds = ("LANE_OUT", "LANE_PORT") if need.spec.ready else ("LANE_OUT",)
    inherited = tuple(f"{kind}_" for kind in kinds)
    variables = {name: value for name, value in places.variables.items() if name.startswith(inherited)}
    return variables | {f"{kind}_{need.spec.name}": places.variables[kind] for kind in kinds}
