"""Runs a case's races: today's code against a base, each in a scratch tree. `race_rule.py` decides them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from lanerunner.budget import lock_files
from lanerunner.budget.bases import Base, runs_text
from lanerunner.budget.interval import Interval
from lanerunner.budget.profiles.growth import LEAST_EXPLAINED, Growth, grown_most
from lanerunner.budget.profiles.recording import recordings
from lanerunner.budget.programs import ProgramLog
from lanerunner.budget.race_rule import (
    RaceResult,
    Round,
    Solo,
    added_seconds,
    added_work,
    decide,
    is_decided,
    is_precise,
    usable_rounds,
)
from lanerunner.budget.race_text import so_far
from lanerunner.budget.race_trees import RaceTrees, Recipe
from lanerunner.budget.records import Clock, Measurement
from lanerunner.data.views.show import bounded
from lanerunner.errors import CaseFailure, NoVerdict
from lanerunner.files.blob import Blob, sha256
from lanerunner.files.disk import content_of
from lanerunner.files.globs import NEVER_MATCHED
from lanerunner.files.reach import Reach
from lanerunner.model import CONTRACTS_FOLDER, Case, RaceFlags, Unchecked
from lanerunner.process import system
from lanerunner.trees import git, scratch_trees
from lanerunner.trees.scratch_trees import ScratchTree
from lanerunner.trees.snapshot import Snapshot
from lanerunner.trees.trees import SetupFailed, Tree
from lanerunner.units import show_duration

TRIES, LEAST_SHARE, LEAST_LOSS = 3, 0.5, 0.050
"""A scratch tree lacks something if in each try a run there does under that share of the work, and so much less."""
_SUPPLY = (
    "if it needs something that git ignores, list that under `borrow` in the project's settings; "
    "what is made from your code must come from `build`"
)


class BaseFails(NoVerdict):
    """Today's code runs in a scratch tree, and the case can't be run at the base."""


class Trial(NamedTuple):
    """One run with nothing beside it."""

    solo: Solo
    exit_status: int
    printed: int
    """How many bytes."""
    paths: frozenset[str]
    """Where its output has the times that it reports."""


class Runner(Protocol):
    """Executes one case's run in any tree. The engine has one for each case. Its methods raise CaseFailure."""

    case: Case
    judged: Tree
    inputs: Sequence[Reach]
    """Its `inputs`, `stdin` and `each` files, in the judged tree."""
    lock: str | None
    """Why two of it can't run at once, if they can't."""

    def first(self) -> Measurement:
        """The measurement of the execution under judgement."""

    def pinned(self) -> Measurement | None:
        """The measurement that the case's reference holds, if it has one."""

    def alone(self, tree: Tree, programs: ProgramLog | None = None, timeout: float | None = None) -> Trial: ...

    def together(self, trees: Sequence[Tree], core: int | None) -> list[float]:
        """Runs it in each tree at once, on that core or on any. Returns the CPU times."""

    def stop_services(self, tree: Tree) -> None: ...

    def forget(self, tree: Tree) -> None:
        """Drops what was executed in a tree that is about to go."""

    def note(self, progress: str) -> None: ...


class CaseRaces:
    """All races of one case."""

    def __init__(self, runner: Runner, trees: RaceTrees, flags: RaceFlags) -> None:
        self.runner, self.trees, self.flags = runner, trees, flags
        self.history, self.today = trees.history, trees.today(runner.judged)
        self._races: dict[str, Race] = {}

    def race(self, commit: str) -> "Race":
        """The race with a commit, which goes on from the rounds that it has had. Raises NoVerdict."""
        if commit not in self._races:
            self.runner.note(f"setting up {commit[:7]} for a race")
            self._races[commit] = Race(self, commit)
        return self._races[commit]

    def has_code_of(self, commit: str) -> bool:
        return self.history.code_in(self.today.files) == self.history.code_at(commit)

    def workload(self) -> str:
        """A digest of what the case runs, and of its inputs."""
        files = [self.today.tree.top / name for name in sorted(self.inputs)]
        digests = [Blob(str(file)).sha256().encode() for file in files]
        return sha256(b"\0".join([runs_text(self.runner.case), *digests]))[:16]

    @cached_property
    def inputs(self) -> set[str]:
        return self.today.named_by(self.runner.inputs)

    @cached_property
    def ignored_inputs(self) -> frozenset[str]:
        return frozenset(self.inputs - self.today.files.keys())

    @cached_property
    def todays_side(self) -> tuple[ScratchTree, Trial]:
        """Today's code in a scratch tree, and a run that has shown it to work there as it does in the checkout."""
        snapshot = self.today.snapshot
        assert snapshot.commit
        edited = frozenset(name for name in snapshot.uncommitted if NEVER_MATCHED.isdisjoint(name.split("/")))
        try:
            tree = self.trees.tree(Recipe(snapshot.commit, edited, self.ignored_inputs, is_base=False))
            try:
                return tree, self._with_all_its_work(tree)
            finally:
                self.runner.stop_services(tree)
        except (SetupFailed, CaseFailure) as failure:
            raise NoVerdict(f"a race runs today's code in a scratch tree, and there {failure}", _SUPPLY) from None

    def _with_all_its_work(self, tree: Tree) -> Trial:
        """Runs the case once in a scratch tree. Raises NoVerdict if it does far less work there than in the checkout.

        That may happen if git ignores the case's data, so that the tree lacks it.
        """
        trial = self.runner.alone(tree)
        checkout = self.runner.judged
        if checkout.is_scratch:
            # `verify` leaves the checkout alone, unless the reference gives cause to doubt and it has the same code.
            pinned = self.runner.pinned()
            if not (pinned and _does_less(trial, pinned.cpu) and self._checkout_has_todays_code()):
                return trial
            checkout = Tree(self.trees.checkout, tree.folder / "checkout")
            try:
                return self._compared(trial, tree, checkout, self._cpu_in(checkout))
            finally:
                self.runner.forget(checkout)
        return self._compared(trial, tree, checkout, self.runner.first().cpu)

    def _compared(self, trial: Trial, tree: Tree, checkout: Tree, usual: float) -> Trial:
        """Returns the first trial whose CPU time is not far below the checkout's. Raises NoVerdict if none is.

        `usual` is the checkout's CPU time. Each retry measures it again, since its caches may have been cold.
        """
        for _ in range(TRIES - 1):
            if not _does_less(trial, usual):
                break
            usual, trial = self._cpu_in(checkout), self.runner.alone(tree)
        if _does_less(trial, usual):
            here, there = show_duration(trial.solo.measurement.cpu), show_duration(usual)
            raise NoVerdict(f"it does {here} of CPU work, where it does {there} in your checkout")
        return trial

    def _cpu_in(self, checkout: Tree) -> float:
        """The CPU time of a run in the checkout. 0 if it fails there, as it may in a checkout that was never built."""
        try:
            return self.runner.alone(checkout).solo.measurement.cpu
        except CaseFailure:
            return 0.0

    def _checkout_has_todays_code(self) -> bool:
        files = Snapshot.take(self.trees.checkout.root).files()
        return self.history.code_in(files) == self.history.code_in(self.today.files)


def _does_less(trial: Trial, usual: float) -> bool:
    cpu = trial.solo.measurement.cpu
    return cpu < LEAST_SHARE * usual and usual - cpu >= LEAST_LOSS


class Race:
    """One case against one commit. `then` is the tree of that commit, and `now` that of today's code."""

    def __init__(self, races: CaseRaces, commit: str) -> None:
        """Makes both trees, and runs each side once to fill its caches."""
        self._races, self._runner, self.commit = races, races.runner, commit
        self._rounds: list[Round] = []
        self._cores: list[int] = []
        if system.shows_threads():
            self._cores = system.choosable_cores()
        self._programs = ProgramLog()
        self.now, self._first = races.todays_side
        today, code = races.today, races.history.code_at(commit)
        differing = {name for name, _ in code.items() ^ races.history.code_in(today.files).items()}
        self.changed_inputs = today.among(differing, self._runner.inputs)
        added = frozenset(self._of_the_lane(differing - code.keys()))
        self.files = sorted(differing - self.changed_inputs - added)
        """The files in which the two sides differ, from the top of the checkout."""
        try:
            self.then = races.trees.tree(
                Recipe(commit, added, races.ignored_inputs | self.changed_inputs, is_base=True)
            )
            with self._running():
                self._check_paths(self._runner.alone(self.then, self._programs))
        except (SetupFailed, CaseFailure) as failure:
            step = "if the benchmark itself has changed since, list its files under the run's `inputs`"
            raise BaseFails(f"the case can't be raced at {commit[:7]}: {failure}", step) from None

    def _of_the_lane(self, names: set[str]) -> set[str]:
        """The names in the lane's folder or in contracts/. A commit that lacks one gets today's."""
        tree = self._runner.judged
        folders = (os.path.dirname(self._runner.case.location.file), CONTRACTS_FOLDER)
        inside = tuple(os.path.relpath(tree.project.root / folder, tree.top) + "/" for folder in folders)
        return {name for name in names if name.startswith(inside)}

    def decide(self, base: Base, limit: float, clock: Clock, most: int, pinned: Measurement | None) -> RaceResult:
        """Runs rounds until the ratio is clear of the limit, or `most`. `pinned` is the reference's run."""
        with self._running():
            while True:
                rounds = [
                    round_._replace(reference=pinned, of_reference_commit=base.of_reference) for round_ in self._rounds
                ]
                if len(rounds) >= 2:
                    decision = decide(rounds, limit, clock)
                    if len(rounds) >= most or is_decided(decision):
                        rounds = list(usable_rounds(rounds))
                        return RaceResult(self.commit, rounds, decision, limit, clock, self._why_turns(rounds, clock))
                    self._runner.note(so_far(decision, self.commit[:7], clock))
                self._run_round(clock)

    def measure(self, limit: float, clock: Clock, most: int) -> Interval:
        """Runs rounds until today's figure over the commit's is as precise as this limit needs, or `most`."""
        with self._running():
            while True:
                if (count := len(self._rounds)) >= 2:
                    decision = decide(self._rounds, limit, clock)
                    if count >= most or is_precise(decision, limit):
                        return decision.interval
                    self._runner.note(so_far(decision, self.commit[:7], clock))
                self._run_round(clock)

    def slower_functions(self, result: RaceResult) -> list[Growth]:
        """Profiles each side once more, if more CPU work lost the race. Whatever goes wrong, it just names none."""
        slowdown = added_seconds(result)
        if result.clock == "memory" or added_work(result.rounds) < LEAST_EXPLAINED * slowdown:
            return []
        self._runner.note(f"profiling today's code and {self.commit[:7]}")
        sides = self.then, self.now
        try:
            with recordings(sides) as (then, now), self._running():
                if self._cores and not self._runner.lock:
                    self._runner.together(sides, self._cores[0])
                else:
                    for side in sides:
                        self._runner.together([side], None)
                for side in sides:
                    self._runner.stop_services(side)  # a service saves its profile as it ends
                return [now.located(growth) for growth in grown_most(then.profile(), now.profile(), slowdown)]
        except (CaseFailure, OSError, ValueError, LookupError):
            return []

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._runner.stop_services(self.then)
            self._runner.stop_services(self.now)

    def _obstacle(self) -> str | None:
        """Why the two sides can't share a core, if they can't."""
        if self._runner.lock:
            return self._runner.lock
        if self._first.paths:
            return "a reported time needs a run that is alone"
        if not self._cores:
            return "this system doesn't let lanerunner choose cores"
        return None

    def _why_turns(self, rounds: Sequence[Round], clock: Clock) -> str | None:
        if clock == "memory" or rounds[0].shared:
            return None
        return self._obstacle() or "sharing one core changes their work"

    def _run_round(self, clock: Clock) -> None:
        """Runs each side alone, then both on one core if they can. The order and the core change between rounds."""
        number = len(self._rounds)
        sides = [self.then, self.now]
        if number % 2:
            sides.reverse()
        solos = {side: self._alone(side) for side in sides}
        if clock == "memory" and any("memory" in solo.measurement.bounds for solo in solos.values()):
            raise NoVerdict("in a race, the run's memory could not be read: it ended before the first sample")
        shared = None
        if clock != "memory" and not self._obstacle():
            try:
                times = self._runner.together(sides, self._cores[number // 2 % len(self._cores)])
            except CaseFailure as failure:
                step = "if two of it can't run at once, give the run a `lock`: the sides then take turns"
                raise NoVerdict(f"beside the other side of a race, {failure}", step) from None
            shared = times[sides.index(self.then)], times[sides.index(self.now)]
        self._rounds.append(Round(solos[self.then], solos[self.now], shared))

    def _alone(self, side: Tree) -> Solo:
        try:
            trial = self._runner.alone(side)
            self._check_paths(trial)
        except CaseFailure as failure:
            name = "today" if side is self.now else f"at {self.commit[:7]}"
            raise NoVerdict(f"{name}, in a race, {failure}", "it worked in an earlier run: see why it varies") from None
        return trial.solo

    def _check_paths(self, trial: Trial) -> None:
        """Raises NoVerdict unless a run reports its times at the same paths as today's code, so that they compare."""
        findings = []
        if lacking := sorted(self._first.paths - trial.paths):
            findings.append(f"no time at {', '.join(bounded(lacking, 3))}, where today's code gave one")
        if extra := sorted(trial.paths - self._first.paths):
            findings.append(f"a time at {', '.join(bounded(extra, 3))}, where today's code gave none")
        if findings:
            raise NoVerdict(f"it reports {' and '.join(findings)}; both sides must give times at the same paths")

    def shared_dependencies(self, base: Base) -> list[str]:
        """The lock files that differ and aren't accepted, though both sides have the same packages installed."""
        shared = []
        for name in filter(lock_files.is_lock_file, self.files):
            today = lock_files.digest_of(name, content_of(self._runner.judged.top / name))
            if base.lock_files is not None and today == base.lock_files.get(name, ""):
                continue
            if today == lock_files.digest_of(name, git.file_at(self.then.source, self.commit, name)):
                continue
            if lock_files.installed_from(name, self.then.folder) == lock_files.installed_from(name, self.now.folder):
                shared.append(name)
        return shared

    def shared_program(self) -> Unchecked | None:
        """Says so if the sides differ in their files, and both ran the same copy of the program all the same."""
        if not self.files:
            return None
        step = "start the program by a path in the tree, and have `build` in the project's settings make it there"
        for program in sorted(self._programs.programs):
            if self.then.moved(program) != program:
                name = os.path.relpath(program, self.then.source)
                return Unchecked(f"both sides of the race start {name} from your checkout", step)
        if self._succeeds_without_code():
            return Unchecked("the run succeeds in an empty tree too, so both sides of the race are one program", step)
        return None

    def _succeeds_without_code(self) -> bool:
        """Whether the run succeeds in a tree that has only its inputs and the borrowed files.

        It must end with its usual exit status. If that is not 0, it must also print what it usually does.
        """
        usual = self._first
        with scratch_trees.empty(self._races.trees.checkout) as empty:
            for path in self.then.borrowed:
                name = Path(os.path.relpath(path, self.then.source))
                if "node_modules" not in name.parts and not os.path.lexists(empty.top / name):  # it links to code
                    (empty.top / name).parent.mkdir(parents=True, exist_ok=True)
                    (empty.top / name).symlink_to(self.then.top / name)
            self._races.today.give(self._races.inputs, empty)
            try:
                trial = self._runner.alone(empty, timeout=5 * usual.solo.measurement.wall + 10)
            except CaseFailure:
                return False
            finally:
                self._runner.forget(empty)
        return trial.exit_status == usual.exit_status and (not usual.exit_status or trial.printed == usual.printed)
