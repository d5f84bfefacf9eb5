"""From selected cases to tasks, and the runs that they share."""

import os
from collections.abc import Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from lanerunner.checks.common.base import FIRST, Attempt, Check, Plan, Survey, patterns_of, subjects_of
from lanerunner.checks.registry import check_named
from lanerunner.errors import NoVerdict
from lanerunner.files import globs
from lanerunner.files.places import Places, in_lane_out
from lanerunner.model import Case, Lane, Selected, Spec

if TYPE_CHECKING:
    from lanerunner.engine.execution import Execution


class Watched(NamedTuple):
    """Files that a run is to write: one path, or globs."""

    single: bool
    patterns: tuple[str, ...]

    @classmethod
    def of(cls, subject: Spec) -> "Watched":
        return cls("file" in subject, tuple(patterns_of(subject)))


class Run:
    """A run of one lane, for one `for_each` item, with what its cases want of it and its executions so far."""

    __slots__ = (
        "executions", "item", "keep", "label", "lane", "locks", "measured", "name", "needed", "needs", "spec",
        "surveys", "users", "watched",
    )  # fmt: skip

    def __init__(self, lane: Lane, name: str | None, label: str, spec: Spec, item: str | None) -> None:
        self.lane, self.name, self.label, self.spec, self.item = lane, name, label, spec, item
        self.needs: list[Run] = []
        self.watched: set[Watched] = set()
        self.surveys: dict[int, Survey] = {}
        """By the number of the task that asks."""
        self.locks: set[Hashable] = set(spec.get("lock", ()))
        self.executions: dict[Attempt, Execution] = {}
        self.measured = self.needed = self.keep = False
        self.users = 0


class Task(NamedTuple):
    """One case, ready to be judged."""

    number: int
    lane: Lane
    case: Case
    places: Places
    check: Check
    plan: Plan
    subjects: dict[str, Spec]
    runs: dict[str, Run]
    """By role."""
    reached: tuple[Run, ...]
    """Those runs, and all that they need."""
    after: tuple[int, ...]

    def pending(self) -> list[Run]:
        """The runs that judging this case may still execute."""
        again = _reach(self.runs.values(), builds=False) if self.plan.repeats else ()
        return [run for run in self.reached if run in again or FIRST not in run.executions]

    def claims(self) -> list[Hashable]:
        """What no other task may hold meanwhile."""
        return [claim for run in self.pending() for claim in (run, *run.locks)]

    def alone(self) -> bool:
        """Whether nothing may run beside it: it measures, or must know who changed a file."""
        return self.plan.measured or any(
            run.measured or any(survey.alone for survey in run.surveys.values()) for run in self.pending()
        )


def plan_tasks(root: str, selection: Iterable[Selected], *, repinning: bool = False) -> list[Task]:
    tasks: list[Task] = []
    for lane, cases, _ in selection:
        named: dict[tuple[str, str | None], Run] = {}
        numbers: dict[str, list[int]] = {}
        for case in cases:
            after = tuple(number for name in case.spec.get("after", ()) for number in numbers.get(name, ()))
            for name in {case.id, case.spec["id"]}:
                numbers.setdefault(name, []).append(len(tasks))
            tasks.append(
                _task(len(tasks), lane, case, Places.of(root, lane.folder, case.item), named, after, repinning)
            )
    _lock_shared_paths(root, {run for task in tasks for run in task.runs.values() if run.watched})
    return tasks


def _task(
    number: int,
    lane: Lane,
    case: Case,
    places: Places,
    named: dict[tuple[str, str | None], Run],
    after: tuple[int, ...],
    repinning: bool,
) -> Task:
    check = check_named(case.check)
    plan, subjects = check.plan(case.spec), subjects_of(case.spec, check)
    runs: dict[str, Run] = {}
    for role, subject in subjects.items():
        patterns = patterns_of(subject)
        if isinstance(written := subject.get("run"), str):
            runs[role] = _named_run(lane, written, case.item, named)
        elif written is not None:
            runs[role] = Run(lane, None, f"{case.id} {role}".strip(), written, case.item)
            _link(runs[role], named)
        elif "" in runs and any(map(in_lane_out, patterns)):
            runs[role] = runs[""]
        if patterns and role in runs:
            runs[role].watched.add(Watched.of(subject))
    if plan.measured:
        runs[""].measured = True
    if plan.survey:
        runs[""].surveys[number] = plan.survey
    reached = _reach(runs.values())
    for run in reached:
        run.users += 1
    if repinning and plan.digested and runs:
        plan = plan._replace(repeats=True)
    return Task(number, lane, case, places, check, plan, subjects, runs, reached, after)


def _named_run(lane: Lane, name: str, item: str | None, named: dict[tuple[str, str | None], Run]) -> Run:
    if (name, item) not in named:
        label = name if item is None else f"{name}[{item}]"
        named[name, item] = Run(lane, name, label, lane.spec["runs"][name], item)
        _link(named[name, item], named)
    return named[name, item]


def _link(run: Run, named: dict[tuple[str, str | None], Run]) -> None:
    for need in run.spec.get("needs", ()):
        item = None if run.lane.spec["runs"][need].get("once") else run.item
        run.needs.append(_named_run(run.lane, need, item, named))
        run.needs[-1].needed = True


def _reach(runs: Iterable[Run], *, builds: bool = True) -> tuple[Run, ...]:
    """These runs and all that they need; without `builds`, only what a repeat executes again."""
    reached: dict[Run, None] = {}
    pending = list(runs)
    while pending:
        if (run := pending.pop()) not in reached:
            reached[run] = None
            pending += (need for need in run.needs if builds or not need.spec.get("once"))
    return tuple(reached)


def _lock_shared_paths(root: str, runs: set[Run]) -> None:
    """Runs that may write the same path get the same lock. A glob stands for all below its fixed part."""
    written = [(run, path) for run in runs for path in _outside_paths(root, run)]
    paths = {path for _, path in written}
    for run, path in written:
        outermost = path
        while path != (path := os.path.dirname(path)):
            outermost = path if path in paths else outermost
        run.locks.add(("path", outermost))


def _outside_paths(root: str, run: Run) -> Iterator[str]:
    places = Places.of(root, run.lane.folder, run.item)
    for single, patterns in run.watched:
        for pattern in patterns:
            try:
                if not in_lane_out(pattern) and (single or not pattern.startswith("!")):
                    yield places.path(pattern) if single else globs.split_literal(places.pattern(pattern))[0]
            except NoVerdict:  # the execution will say so
                continue
