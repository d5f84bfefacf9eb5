"""Runs the rounds of one case's races: each side alone, and then both at once on one core."""

import itertools
import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lanerunner.checks.common.base import Attempt, Evidence
from lanerunner.engine.calls import CALLER
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.execution import Execution, Prepared
from lanerunner.errors import CaseFailure, LanerunnerError, NoVerdict, TimedOut
from lanerunner.files.scratch import remove_tree
from lanerunner.lane import Role
from lanerunner.model import Project
from lanerunner.process import system
from lanerunner.process.profiler import Profiler
from lanerunner.process.python_path import python_path
from lanerunner.process.spawn import Observation
from lanerunner.timing.race import FIRST_LOOK, Clock, Race, Round, Solo, believed, decide
from lanerunner.timing.race_text import so_far
from lanerunner.vcs import git, trees
from lanerunner.workflows.diagnosis import bytecode, same_program
from lanerunner.workflows.diagnosis.reference_commit import code_at, reference_commit
from lanerunner.workflows.diagnosis.rivals import Rivals
from lanerunner.workflows.scratch_run import setup_hint

Reader = Callable[[Evidence], float]


class CaseRaces:
    """The `Races` that a judge is given."""

    def __init__(self, rivals: Rivals, evidence: CaseEvidence, *, strict: bool) -> None:
        self._rivals, self._evidence, self.strict = rivals, evidence, strict
        self.against, self.settle, self.reference_too, self.accepting = rivals.flags
        self.accepting &= not evidence.task.lane.frozen
        self.against_commit = rivals.against
        self._tracks: dict[tuple[str, bool], _Track] = {}

    def reference_commit(self, *, as_measured: bool = False) -> str | None:
        checkout, store, case = self._rivals.checkout, self._evidence.store, self._evidence.task.case
        try:
            if (stored := store.references.get(case.id)) is None:
                return None
            commit = reference_commit(checkout.root, store.reference_file, case.id, stored)
            if commit and as_measured and code_at(checkout, case, commit) not in stored.get("code", ()):
                doubt = "was measured on other code" if stored.get("code") else "may have been measured on other code"
                raise NoVerdict(
                    f"the reference {doubt} than its commit {commit[:7]} has",
                    f"measure it again, and commit that with the code: "
                    f"lanerunner pin {shlex.quote(case.lane)} --reference",
                )
        except LanerunnerError as error:
            raise NoVerdict(str(error)) from None
        return commit

    def accepted_since(self, commit: str) -> tuple[str, str] | None:
        reason = self._evidence.store.references.get(self._evidence.task.case.id, {}).get("reason")
        accepted = self.reference_commit() if reason else None
        if not accepted or git.is_ancestor(self._rivals.checkout.root, accepted, commit):
            return None
        return accepted, str(reason)

    def stale_build(self, commit: str) -> str | None:
        return _stale_build(self._evidence, self._rivals, commit)

    def race(self, commit: str, limit: float, clock: Clock, most: int, read: Reader | None) -> Race:
        """A second race with the same commit goes on from the rounds of the first."""
        evidence = self._evidence
        assert evidence.executions
        tell = partial(evidence.executions.listener.noted, evidence.task.case)
        if (track := self._tracks.get((commit, bool(read)))) is None:
            tell(f"setting up {commit[:7]} for a race")
            track = _Track(evidence, self._rivals, commit, read)
        with track.services_stopped():
            if not track.rounds:
                track.warm_up()
                self._tracks[commit, bool(read)] = track
            while True:
                if (count := len(track.rounds)) >= 2:
                    decision = decide(track.rounds, limit, clock)
                    if count >= most or (count >= FIRST_LOOK and decision.outcome != "open"):
                        rounds = believed(track.rounds)
                        turns = track.turns or (None if rounds[0].shared else "sharing one core changes their work")
                        return Race(commit, tuple(rounds), decision, limit, clock, turns)
                    tell(so_far(decision, commit[:7]))
                track.run_round()


def _stale_build(evidence: CaseEvidence, rivals: Rivals, commit: str) -> str | None:
    return rivals.stale_builds.get(commit) if evidence.store.project.root == rivals.checkout.root else None


class _Side(NamedTuple):
    tree: Project
    name: str


class _Track:
    def __init__(self, evidence: CaseEvidence, rivals: Rivals, commit: str, read: Reader | None) -> None:
        assert evidence.executions
        self._evidence, self._executions, self._read = evidence, evidence.executions, read
        self._checkout, self._commit = rivals.checkout, commit
        self._is_reference = commit != rivals.against
        lanes = {task.lane.name for task in self._executions.plan.tasks if task.demands.measured}
        self._then = _Side(rivals.tree(commit, sorted(lanes)), f"at {commit[:7]}")
        self._rebuilt = bool(_stale_build(evidence, rivals, commit))
        self._now = _Side(rivals.tree(None, ()) if self._rebuilt else evidence.store.project, "today")
        self._top = git.top_of(self._checkout.root)
        self._path_today = python_path(self._checkout.root, self._top, self._top, Path(self._executions.scratch))
        self._attempts = (Attempt(-number) for number in itertools.count(1))
        self._cores = system.choosable_cores() if system.shows_threads() else []
        self._locks = [lock for number in evidence.task.reached for lock in self._executions.plan.runs[number].locks]
        self._libraries: dict[str, list[str]] = {}
        self.rounds: list[Round] = []

    @property
    def turns(self) -> str | None:
        """Why the two sides can't share a core, if they can't."""
        if self._locks:
            return "they have a `lock`" if isinstance(self._locks[0], str) else "they write outside $LANE_OUT"
        if self._read:
            return "a reported time needs a run that is alone"
        return None if self._cores else "this system doesn't let lanerunner choose cores"

    @contextmanager
    def services_stopped(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._executions.stop_services_in(self._then.tree)
            if self._rebuilt:
                self._executions.stop_services_in(self._now.tree)

    def warm_up(self) -> None:
        """One run fills the other tree's caches, and shows what it starts. The checkout has had one."""
        if self._rebuilt:
            if self._locks:
                self._executions.stop_services_in(self._evidence.store.project)
            self._alone(self._now, Profiler())
        bytecode.match(self._then.tree.root, self._now.tree.root, self._executions.scratch, self._executions.halt)
        profiler = Profiler()
        _, seen = self._alone(self._then, profiler)
        own = (
            Path(self._executions.scratch),
            trees.top_of(self._then.tree.root),
            Path(CALLER).parent,
        )
        if program := same_program.from_checkout(profiler.programs, self._top, own):
            self._refuse(f"{self._then.name} the run starts {program} from your checkout")
        if library := same_program.from_checkout(self._libraries[self._then.name], self._top, own):
            self._refuse(f"{self._then.name} LD_LIBRARY_PATH or CLASSPATH leads to {library} in your checkout")
        with trees.scratch_tree(self._checkout, self._commit) as empty:
            same_program.shadow_modules(empty, self._then.tree)
            if self._succeeds_in(empty, seen):
                self._refuse("the run succeeds in an empty tree too")

    def _refuse(self, sign: str) -> None:
        raise NoVerdict(
            f"{sign}, so a race with {self._commit[:7]} would time today's program on both sides",
            "start the program by a path in the tree, and have `setup` in the project's settings build it there",
        )

    def _succeeds_in(self, empty: Project, usual: Observation) -> bool:
        """Where the usual exit status is not 0, a failure may have it too, so the output must agree as well."""
        try:
            with self._prepared(_Side(empty, "")) as prepared:
                command = prepared.command._replace(timeout=min(prepared.command.timeout, 5 * usual.seconds + 10))
                seen = self._observation(self._executions.perform(prepared._replace(command=command), measure=False))
        except CaseFailure:
            return False
        finally:
            self._executions.stop_services_in(empty)
            self._executions.forget(empty)
        return seen.exit_status == usual.exit_status and (not seen.exit_status or seen.stdout.size == usual.stdout.size)

    def run_round(self) -> None:
        """The side that starts first and the core both change from round to round."""
        number = len(self.rounds)
        sides = [self._then, self._now][:: -1 if number % 2 else 1]
        solos = {side: self._alone(side, Profiler())[0] for side in sides}
        shared = None
        if not self.turns:
            cpu = dict(zip(sides, self._together(sides, self._cores[number // 2 % len(self._cores)]), strict=True))
            shared = cpu[self._then], cpu[self._now]
        reference = self._evidence.reference()
        pinned = reference and reference.measurement
        self.rounds.append(Round(solos[self._then], solos[self._now], shared, pinned, self._is_reference))

    def _alone(self, side: _Side, profiler: Profiler) -> tuple[Solo, Observation]:
        if self._locks:  # a service with `once` and a lock can't run in both trees
            self._executions.stop_services_in((self._now if side is self._then else self._then).tree)
        with self._blaming(side), self._prepared(side) as prepared:
            profiler.programs.add(same_program.program_of(prepared.command))
            self._libraries[side.name] = list(same_program.libraries_of(prepared.command))
            execution = self._executions.perform(prepared._replace(profiler=profiler), measure=True)
            seen = self._observation(execution)
            if seen.measurement is None:
                raise NoVerdict("the run could not be measured")
            reported = self._read(self._evidence.of_execution(execution)) if self._read else None
            return Solo(seen.measurement, profiler.profile(), reported), seen

    def _together(self, sides: Sequence[_Side], core: int) -> list[float]:
        """The CPU time of each. On a shared core a run lasts longer, so its timeout does too."""
        with ExitStack() as stack:
            ready = []
            for side in sides:
                with self._blaming(side, together=True):
                    prepared = stack.enter_context(self._prepared(side))
                for serving in prepared.services:
                    serving.process.move_to([core])
                    stack.callback(serving.process.move_to, self._cores)
                timeout = prepared.command.timeout * 2 * len(self._cores)
                ready.append(prepared._replace(command=prepared.command._replace(cores=[core], timeout=timeout)))

            def cpu_of(side: _Side, prepared: Prepared) -> float:
                with self._blaming(side, together=True):
                    return self._observation(self._executions.perform(prepared, measure=False)).cpu

            with ThreadPoolExecutor(2) as threads:
                try:
                    return list(threads.map(cpu_of, sides, ready))
                except KeyboardInterrupt:
                    self._executions.halt.set()
                    raise

    @contextmanager
    def _prepared(self, side: _Side) -> Iterator[Prepared]:
        """A new execution, whose folders go afterwards."""
        attempt, task, folder = next(self._attempts), self._evidence.task, None
        try:
            with self._executions.prepared(task.runs[Role.OWN], attempt, side.tree) as prepared:
                folder, command = prepared.places.variables["LANE_OUT"], prepared.command
                if not side.tree.python_path:  # each folder on the path costs every import, so both sides get as many
                    paths = [*self._path_today, command.env.get("PYTHONPATH")]
                    command = command._replace(env={**command.env, "PYTHONPATH": os.pathsep.join(filter(None, paths))})
                yield prepared._replace(command=command, run=prepared.run._replace(snapshots=()))
        finally:
            self._executions.forget(side.tree, attempt)
            if folder:
                remove_tree(folder)

    def _observation(self, execution: Execution) -> Observation:
        if execution.timed_out and not execution.failure:
            raise TimedOut("the run was stopped at its timeout")
        seen = self._evidence.of_execution(execution).execution().observation
        assert seen
        return seen

    @contextmanager
    def _blaming(self, side: _Side, *, together: bool = False) -> Iterator[None]:
        try:
            yield
        except CaseFailure as failure:
            if together:
                step = "if two of it can't run at once, give the run a `lock`: the sides then take turns"
                raise NoVerdict(f"{side.name}, beside the other side of a race, {failure}", step) from None
            is_new = side is self._then or self._rebuilt
            step = setup_hint(self._checkout) if is_new else "it succeeded before: see why it is flaky"
            raise NoVerdict(f"{side.name}, in a race, {failure}", step) from None
