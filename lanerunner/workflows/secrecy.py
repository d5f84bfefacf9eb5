"""Masking for texts that don't come straight from today's run of a lane: old outputs, other commits, `setup`."""

from collections.abc import Callable

from lanerunner.engine.lane_state import may_hide
from lanerunner.engine.masking import Seen, mask_for
from lanerunner.lane import Role, Subject
from lanerunner.model import Lane, Project
from lanerunner.pins.variants import store_of

Hide = Callable[[str], str]


def hider(project: Project, lane: Lane) -> Hide:
    """Hides the lane's secrets and needles. Those that a run prints are left to the engine, which alone has them."""
    if not may_hide(lane):
        return str
    printed: list[Seen] = [
        (case.id, []) for case in lane.cases if not case.subjects.get(Role.SECOND, Subject()).at_rest
    ]
    return mask_for(lane, store_of(project, lane), printed).apply
