"""The plan: a task for each selected case, and the runs that tasks share. Nothing changes it once it is made."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lanerunner.checks.common.base import Check, Demands, Snapshot
from lanerunner.checks.registry import check_named
from lanerunner.errors import NoVerdict
from lanerunner.files import globs
from lanerunner.files.places import Places
from lanerunner.lane import Role, RunSpec, Subject, in_lane_out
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
    """Ids that the pin holds and the spec no longer does."""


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


def make_plan(root: str, selection: Iterable[Selected], *, confirming: bool = False) -> Plan:
    """With `confirming`, a case whose output goes into the pin executes its run twice."""
    planner = _Planner(root, confirming)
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
        if (number := pending.pop()) not in reached:
            reached[number] = None
            pending += (need for need in runs[number].needs if once or not runs[need].spec.once)
    return tuple(reached)


class _Planner:
    def __init__(self, root: str, confirming: bool) -> None:
        self._root, self._confirming = root, confirming
        self._tasks: list[Task] = []
        self._runs: list[Run] = []
        self._gates: dict[Gate, list[int]] = {}
        self._named: dict[Hashable, int] = {}
        self._labels: defaultdict[tuple[str, str], int] = defaultdict(int)
        self._watched: defaultdict[int, dict[Watched, None]] = defaultdict(dict)
        self._snapshots: defaultdict[int, list[tuple[int, Snapshot]]] = defaultdict(list)
        self._measured: set[int] = set()

    def add_lane(self, lane: Lane, cases: Sequence[Case]) -> None:
        gates: dict[str, list[int]] = {name: [] for case in cases for name in case.after}
        for case in cases:
            for name in gates.keys() & {case.id, case.written_id} if gates else ():
                gates[name].append(len(self._tasks))
            self._tasks.append(self._task(lane, case))
        self._gates |= {(lane.name, name): numbers for name, numbers in gates.items()}

    def _task(self, lane: Lane, case: Case) -> Task:
        number, check = len(self._tasks), check_named(case.check)
        demands = check.demands(case)
        runs: dict[Role, int] = {}
        for role, subject in case.subjects.items():
            if subject.run:
                label = case.id if role is Role.OWN else f"{case.id} {check.second_subject}"
                runs[role] = self._run(lane, subject.run, case.item, label)
            elif Role.OWN in runs and not subject.at_rest:
                runs[role] = runs[Role.OWN]
            if subject.patterns and role in runs:
                self._watched[runs[role]][Watched.of(subject)] = None
        if demands.measured:
            self._measured.add(runs[Role.OWN])
        if demands.snapshot and Role.OWN in runs:
            self._snapshots[runs[Role.OWN]].append((number, demands.snapshot))
        repeats = demands.repeats or (self._confirming and demands.digested)
        reached = reach(self._runs, runs.values())
        repeated = reach(self._runs, runs.values(), once=False) if repeats else ()
        places = Places.of(self._root, lane.folder, case.item, lane.variant)
        return Task(number, lane, case, places, check, demands, runs, reached, repeated)

    def _run(self, lane: Lane, spec: RunSpec, item: str | None, label: str = "") -> int:
        """A named run is shared where item and table row agree; without an item, where the columns it uses do."""
        key = lane.name, spec.name, item, spec.filled if item is None else spec.row
        if spec.name and key in self._named:
            return self._named[key]
        needs = tuple(self._run(lane, need, None if need.once else item) for need in spec.needs)
        if spec.name:
            self._named[key] = len(self._runs)
            label = spec.name if item is None else f"{spec.name}[{item}]"
            self._labels[lane.name, label] += 1
            label += f" ({count})" if (count := self._labels[lane.name, label]) > 1 else ""
        self._runs.append(Run(len(self._runs), lane, label, spec, item, needs, spec.lock))
        return len(self._runs) - 1

    def plan(self) -> Plan:
        runs, needed, locks = self._runs, {need for run in self._runs for need in run.needs}, self._path_locks()
        for number in needed.union(self._watched, self._snapshots, self._measured):
            runs[number] = runs[number]._replace(
                locks=(*runs[number].locks, *locks.get(number, ())),
                watched=tuple(self._watched.get(number, ())),
                snapshots=tuple(self._snapshots.get(number, ())),
                measured=number in self._measured,
                needed=number in needed,
            )
        return Plan(tuple(self._tasks), tuple(runs), self._gates)

    def _path_locks(self) -> dict[int, set[Hashable]]:
        """Runs that may write the same path get the same lock. A glob stands for all below its fixed part."""
        written = [(number, path) for number in self._watched for path in self._outside_paths(self._runs[number])]
        paths = {path for _, path in written}
        locks: dict[int, set[Hashable]] = {}
        for number, path in written:
            outermost = path
            while path != (path := os.path.dirname(path)):
                outermost = path if path in paths else outermost
            locks.setdefault(number, set()).add(("path", outermost))
        return locks

    def _outside_paths(self, run: Run) -> Iterator[str]:
        places = Places.of(self._root, run.lane.folder, run.item, run.lane.variant)
        for single, patterns in self._watched[run.number]:
            for pattern in patterns:
                try:
                    if not in_lane_out(pattern) and (single or not pattern.startswith("!")):
                        yield places.path(pattern) if single else globs.split_literal(places.pattern(pattern))[0]
                except NoVerdict:  # the execution will say so
                    continue
