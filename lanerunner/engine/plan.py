"""The plan: a task for each selected case, and the runs that tasks share. Nothing changes it once it is made."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lanerunner.checks.common.base import Check, Demands, Snapshot
from lanerunner.checks.registry import check_named
from lanerunner.errors import NoVerdict
from lanerunner.files import globs
from lanerunner.files.places import Places
from lanerunner.lane import EMPTY, Role, RunSpec, Subject, in_lane_out
from lanerunner.model import Case, Lane
from lanerunner.pins.store import PinStore

Gate = tuple[str, str]
"""A lane, and a name that `after` gives in it."""


class Selected(NamedTuple):
    """The cases of one lane that are to run, and its pin, which is read once for all of them."""

    lane: Lane
    cases: tuple[Case, ...]
    store: PinStore
    gone: tuple[str, ...] = ()
    """Ids that the pin or a golden holds, and the spec no longer does."""
    orphans: Mapping[str, str] = EMPTY
    """By such an id, the golden whose input is gone."""


class Watched(NamedTuple):
    """Files that a run is to write: one path, or globs."""

    single: bool
    patterns: tuple[str, ...]

    @classmethod
    def of(cls, subject: Subject) -> "Watched":
        return cls(subject.file is not None, subject.patterns)


class Run(NamedTuple):
    """A run of one lane, for one `for_each` item, with what its cases want of it. `needs` are runs' numbers."""

    number: int
    lane: Lane
    label: str
    spec: RunSpec
    item: str | None
    needs: tuple[int, ...]
    locks: tuple[Hashable, ...] = ()
    watched: tuple[Watched, ...] = ()
    snapshots: tuple[tuple[int, Snapshot], ...] = ()
    """Each with the number of the task that asks."""
    measured: bool = False
    needed: bool = False
    cases: tuple[Case, ...] = ()
    """With `each`: those whose subject is its answers."""
    users: int = 0
    """With `cases`: how many tasks reach it."""
    stderr_is_read: bool = False
    """With `each`: whether a case's subject holds its stderr."""

    @property
    def alone(self) -> bool:
        """Whether nothing may run beside it: it is measured, or a case must know who changed a file."""
        return self.measured or any(snapshot.alone for _, snapshot in self.snapshots)


class Task(NamedTuple):
    """One case, ready to be judged."""

    number: int
    lane: Lane
    case: Case
    places: Places
    check: Check[Any]
    demands: Demands
    runs: Mapping[Role, int]
    reached: tuple[int, ...] = ()
    """Those runs, and all that they need."""
    repeated: tuple[int, ...] = ()
    """Those of them that a further attempt executes again."""

    @property
    def after(self) -> list[Gate]:
        return [(self.lane.name, name) for name in self.case.after]


class Plan(NamedTuple):
    tasks: Sequence[Task]
    runs: Sequence[Run]
    gates: Mapping[Gate, Sequence[int]]
    """The tasks that each name under `after` stands for."""


Repeats = Callable[[Demands], bool]
"""Says of a case whether its judge may ask for further executions."""


def as_demanded(demands: Demands) -> bool:
    return demands.repeats


def make_plan(
    root: str, selection: Iterable[Selected], repeats: Repeats = as_demanded, moved: Callable[[str], str] = str
) -> Plan:
    planner = _Planner(root, repeats, moved)
    for selected in selection:
        planner.add_lane(selected.lane, selected.cases)
    return planner.plan()


def unplanned(root: str, lane: Lane, case: Case) -> Task:
    """A task without runs, for what a case can tell from files at rest."""
    return Task(
        -1, lane, case, Places.of(root, lane.folder, case.item, lane.variant), check_named(case.check), Demands(), {}
    )


def reach(runs: Sequence[Run], numbers: Iterable[int], *, once: bool = True) -> tuple[int, ...]:
    """These runs and all that they need; without `once`, not the needs that have that key."""
    reached: dict[int, None] = {}
    pending = list(numbers)
    while pending:
        number = pending.pop()
        if number not in reached:
            reached[number] = None
            pending += (need for need in runs[number].needs if once or not runs[need].spec.once)
    return tuple(reached)


class _Planner:
    def __init__(self, root: str, repeats: Repeats, moved: Callable[[str], str]) -> None:
        self._root, self._repeats, self._moved = root, repeats, moved
        self._tasks: list[Task] = []
        self._runs: list[Run] = []
        self._gates: dict[Gate, list[int]] = {}
        self._named: dict[Hashable, int] = {}
        self._labels: defaultdict[tuple[str, str], int] = defaultdict(int)
        self._watched: defaultdict[int, dict[Watched, None]] = defaultdict(dict)
        self._snapshots: defaultdict[int, list[tuple[int, Snapshot]]] = defaultdict(list)
        self._measured: set[int] = set()
        self._cases: defaultdict[int, list[Case]] = defaultdict(list)
        self._stderr_read: set[int] = set()

    def add_lane(self, lane: Lane, cases: Sequence[Case]) -> None:
        gates: dict[str, list[int]] = {name: [] for case in cases for name in case.after}
        for case in cases:
            for name in {case.id, case.written_id}:
                if name in gates:
                    gates[name].append(len(self._tasks))
            self._tasks.append(self._task(lane, case))
        self._gates |= {(lane.name, name): numbers for name, numbers in gates.items()}

    def _task(self, lane: Lane, case: Case) -> Task:
        number = len(self._tasks)
        check = check_named(case.check)
        demands = check.demands(case)
        runs: dict[Role, int] = {}
        for role, subject in case.subjects.items():
            if subject.run:
                label = case.id
                if role is not Role.OWN:
                    label += f" {check.second_subject}"
                runs[role] = self._run(lane, subject.run, case.item, label)
            elif Role.OWN in runs and not subject.at_rest:
                runs[role] = runs[Role.OWN]
            if subject.patterns and role in runs:
                self._watched[runs[role]][Watched.of(subject)] = None
            elif subject.run and subject.run.each:
                if subject.stream in ("stderr", "all"):
                    self._stderr_read.add(runs[role])
                elif role is Role.OWN:
                    self._cases[runs[role]].append(case)
        if demands.measured:
            self._measured.add(runs[Role.OWN])
        if demands.snapshot and Role.OWN in runs:
            self._snapshots[runs[Role.OWN]].append((number, demands.snapshot))
        reached = reach(self._runs, runs.values())
        repeated: tuple[int, ...] = ()
        if self._repeats(demands):
            repeated = reach(self._runs, runs.values(), once=False)
        places = Places.of(self._root, lane.folder, case.item, lane.variant)._replace(moved=self._moved)
        return Task(number, lane, case, places, check, demands, runs, reached, repeated)

    def _run(self, lane: Lane, spec: RunSpec, item: str | None, label: str = "") -> int:
        """Gives a run's number, and adds the run and its needs to the plan if they are new.

        A named run is shared where item and table row agree; without an item, where the columns it uses do.
        """
        columns = spec.filled if item is None else spec.row
        key = lane.name, spec.name, item, columns
        if spec.name and key in self._named:
            return self._named[key]
        needs = []
        for need in spec.needs:
            item_of_need = None if need.once else item
            needs.append(self._run(lane, need, item_of_need))
        number = len(self._runs)
        if spec.name:
            self._named[key] = number
            label = self._new_label(lane, spec.name, item)
        self._runs.append(Run(number, lane, label, spec, item, tuple(needs), spec.lock))
        return number

    def _new_label(self, lane: Lane, name: str, item: str | None) -> str:
        """A label for a named run that no other run of the lane has."""
        label = name
        if item is not None:
            label += f"[{item}]"
        self._labels[lane.name, label] += 1
        count = self._labels[lane.name, label]
        if count > 1:
            label += f" ({count})"
        return label

    def plan(self) -> Plan:
        runs = self._runs
        needed = {need for run in runs for need in run.needs}
        locks = self._path_locks()
        users: Counter[int] = Counter()
        if self._cases:
            users.update(number for task in self._tasks for number in task.reached)
        for number in needed.union(self._watched, self._snapshots, self._measured, self._cases, self._stderr_read):
            runs[number] = runs[number]._replace(
                locks=(*runs[number].locks, *locks.get(number, ())),
                watched=tuple(self._watched.get(number, ())),
                snapshots=tuple(self._snapshots.get(number, ())),
                measured=number in self._measured,
                needed=number in needed,
                cases=tuple(self._cases.get(number, ())),
                users=users[number],
                stderr_is_read=number in self._stderr_read,
            )
        return Plan(tuple(self._tasks), tuple(runs), self._gates)

    def _path_locks(self) -> dict[int, set[Hashable]]:
        """Runs that may write the same path get the same lock. A glob stands for all below its fixed part."""
        written = [(number, path) for number in self._watched for path in self._outside_paths(self._runs[number])]
        paths = {path for _, path in written}
        locks: dict[int, set[Hashable]] = {}
        for number, path in written:
            outermost = path
            folder = path
            while folder != os.path.dirname(folder):
                folder = os.path.dirname(folder)
                if folder in paths:
                    outermost = folder
            locks.setdefault(number, set()).add(("path", outermost))
        return locks

    def _outside_paths(self, run: Run) -> Iterator[str]:
        places = Places.of(self._root, run.lane.folder, run.item, run.lane.variant)
        for single, patterns in self._watched[run.number]:
            for pattern in patterns:
                try:
                    if in_lane_out(pattern):
                        continue
                    if single:
                        yield places.path(pattern)
                    elif not pattern.startswith("!"):
                        yield globs.split_literal(places.pattern(pattern))[0]
                except NoVerdict:  # the execution will say so
                    continue
