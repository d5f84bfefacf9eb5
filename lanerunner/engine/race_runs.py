"""Executes a case's run for a race, which says in which tree, and whether alone."""

import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from lanerunner.budget.programs import ProgramLog
from lanerunner.budget.race_rule import Solo
from lanerunner.budget.racing import Trial
from lanerunner.budget.records import Measurement
from lanerunner.checks.case_files import case_reads
from lanerunner.checks.common.base import Attempt, TimeReader
from lanerunner.checks.common.reads import Use
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.execution import Prepared
from lanerunner.errors import TimedOut
from lanerunner.files.disk import remove_tree
from lanerunner.files.reach import Reach
from lanerunner.lane import Role
from lanerunner.process import system
from lanerunner.process.spawn import Observation
from lanerunner.trees.trees import Tree

INPUTS = frozenset({Use.FIXTURE, Use.STDIN, Use.ROWS, Use.SCORER})
"""What a race gives to both sides."""


class RaceRunner:
    """The `Runner` of `budget/racing.py`."""

    def __init__(self, evidence: CaseEvidence, read: TimeReader | None) -> None:
        assert evidence.executions
        self._evidence, self._executions, self._read = evidence, evidence.executions, read
        task = evidence.task
        self.case, self.judged = task.case, self._executions.tree
        self.inputs: Sequence[Reach] = [reach for _, reach in case_reads(task.lane, task.case, task.places, INPUTS)]
        locks = [lock for number in task.reached for lock in self._executions.plan.runs[number].locks]
        self.lock: str | None = None
        if locks:
            self.lock = "they have a `lock`" if isinstance(locks[0], str) else "they write outside $LANE_OUT"
        self._numbers = itertools.count()
        self._last_tree = self.judged

    def first(self) -> Measurement:
        return self._evidence.measurement()

    def pinned(self) -> Measurement | None:
        reference = self._evidence.reference()
        return reference.measurement if reference else None

    def alone(self, tree: Tree, programs: ProgramLog | None = None, timeout: float | None = None) -> Trial:
        programs = programs or ProgramLog()
        with self._prepared(tree) as prepared:
            command = prepared.command
            if timeout:
                command = command._replace(timeout=min(timeout, command.timeout))
            evidence, seen = self._perform(prepared._replace(command=command, programs=programs), measure=True)
            seconds = None
            paths: frozenset[str] = frozenset()
            if self._read:
                seconds, paths = self._read(evidence)
            solo = Solo(evidence.measurement(), programs.times(), seconds)
            return Trial(solo, seen.exit_status, seen.stdout.size, paths)

    def together(self, trees: Sequence[Tree], core: int | None) -> list[float]:
        cores = system.choosable_cores()
        with ExitStack() as stack:
            sides = []
            for tree in trees:
                prepared = stack.enter_context(self._prepared(tree))
                if core is not None:
                    for serving in prepared.services:
                        serving.process.move_to([core])
                        stack.callback(serving.process.move_to, cores)
                    timeout = prepared.command.timeout * len(trees) * len(cores)  # on a shared core it lasts longer
                    prepared = prepared._replace(command=prepared.command._replace(cores=[core], timeout=timeout))
                sides.append(prepared)
            with ThreadPoolExecutor(len(sides)) as threads:
                try:
                    return list(threads.map(lambda side: self._perform(side, measure=False)[1].cpu, sides))
                except KeyboardInterrupt:
                    self._executions.halt.set()
                    raise

    def stop_services(self, tree: Tree) -> None:
        self._executions.stop_services_in(tree)

    def forget(self, tree: Tree) -> None:
        self.stop_services(tree)
        self._executions.forget(tree)

    def note(self, progress: str) -> None:
        self._executions.listener.noted(self.case, progress)

    @contextmanager
    def _prepared(self, tree: Tree) -> Iterator[Prepared]:
        """A new execution, whose folders go afterwards."""
        if self.lock and tree is not self._last_tree:  # a service with `once` and a lock can't run in two trees
            self.stop_services(self._last_tree)
        self._last_tree = tree
        attempt = Attempt(next(self._numbers), purpose="race")
        folder = None
        try:
            with self._executions.prepared(self._evidence.task.runs[Role.OWN], attempt, tree) as prepared:
                folder = prepared.places.variables["LANE_OUT"]
                yield prepared._replace(run=prepared.run._replace(snapshots=()))
        finally:
            self._executions.forget(tree, attempt)
            if folder:
                remove_tree(folder)

    def _perform(self, prepared: Prepared, *, measure: bool) -> tuple[CaseEvidence, Observation]:
        execution = self._executions.perform(prepared, measure=measure)
        if execution.timed_out and not execution.failure:
            raise TimedOut("the run was stopped at its timeout")
        evidence = self._evidence.of_execution(execution)
        seen = evidence.execution().observation
        assert seen
        return evidence, seen
