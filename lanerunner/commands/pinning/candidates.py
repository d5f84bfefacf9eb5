"""What `pin` is asked for, and the verdicts that a lane is pinned from."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lanerunner.commands.named_files import orphans_of
from lanerunner.commands.selection import cases_by_lane, default_lanes, ids_named, lanes_of, select_in
from lanerunner.engine.lane_state import CaseRecord
from lanerunner.engine.masking import Sinks
from lanerunner.engine.plan import Selected
from lanerunner.model import Lane, Project
from lanerunner.pins.variants import store_of
from lanerunner.pins.writing import finish_writing


class Request(NamedTuple):
    names: Sequence[str] = ()
    reason: str | None = None
    reference: bool = False
    allow_infra: bool = False
    dry_run: bool = False
    from_last: bool = False


class Target(NamedTuple):
    selected: Selected
    """What has to run: the named cases, and those that they come after."""
    named: frozenset[str] | None
    """The ids whose entries may move; None for the whole lane."""


class Candidate(NamedTuple):
    project: Project
    lane: Lane
    named: frozenset[str] | None
    judged: Mapping[str, CaseRecord]
    sinks: Sinks
    began: int
    """When the runs began, in nanoseconds of the clock that files' times are taken from."""

    def covers(self, case_id: str | None) -> bool:
        """Whether the case was named, or its whole lane."""
        return self.named is None or case_id in self.named


def targets_of(project: Project, names: Sequence[str]) -> list[Target]:
    """Without names, every lane but the opt-in ones."""
    finish_writing(project)
    wanted = cases_by_lane(project, names)
    lanes = default_lanes(lanes_of(project, list(wanted)), names)
    return [_target(project, lane, wanted.get(lane.name, [""])) for lane in lanes]


def _target(project: Project, lane: Lane, names: list[str]) -> Target:
    """Resolves case names to what is run and what may move. A name may be that of an entry whose case has gone."""
    if "" in names:
        return Target(select_in(project, lane)._replace(gone=()), None)
    present = [case.id for case in lane.cases]
    store = store_of(project, lane)
    pinned = {*store.entries, *store.in_conflict, *orphans_of(project, lane)}
    named = frozenset(one for name in names for ids in (present, pinned) for one in ids_named(name, ids))
    to_run = [name for name in names if ids_named(name, present) or not ids_named(name, pinned)]
    with_goldens = [case for case in lane.cases if case.golden and case.id in named]
    goldens = {case.golden.path for case in with_goldens if case.golden}
    to_run += [case.id for case in lane.cases if case.golden and case.golden.path in goldens]  # they must agree
    named |= {case.entry_id for case in with_goldens}
    return Target(select_in(project, lane, to_run)._replace(gone=()), named)
