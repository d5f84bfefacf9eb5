"""The verdicts that a lane is pinned from."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from lanerunner.engine.lane_state import CaseRecord
from lanerunner.engine.plan import Selected
from lanerunner.model import Lane, Project
from lanerunner.pins.variants import store_of
from lanerunner.workflows.selection import cases_by_lane, default_lanes, ids_named, lanes_of, select_in

if TYPE_CHECKING:
    from lanerunner.masking.mask import Mask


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
    mask: "Mask | None"


def targets_of(project: Project, names: Sequence[str]) -> list[Target]:
    """Without names, every lane but the opt-in ones."""
    wanted = cases_by_lane(project, names)
    lanes = default_lanes(lanes_of(project, list(wanted)), names)
    return [_target(project, lane, wanted.get(lane.name, [""])) for lane in lanes]


def _target(project: Project, lane: Lane, names: list[str]) -> Target:
    """A name may also be that of an entry whose case has gone."""
    if "" in names:
        return Target(select_in(project, lane)._replace(gone=()), None)
    present = [case.id for case in lane.cases]
    pinned = store_of(project, lane).entries
    named = frozenset(one for name in names for ids in (present, pinned) for one in ids_named(name, ids))
    to_run = [name for name in names if ids_named(name, present) or not ids_named(name, pinned)]
    return Target(select_in(project, lane, to_run)._replace(gone=()), named)
