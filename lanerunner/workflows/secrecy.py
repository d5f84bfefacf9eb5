"""Masking for texts that don't come straight from today's run of a lane: old outputs, other commits, `setup`."""

from collections.abc import Callable

from lanerunner.engine.lane_state import may_hide
from lanerunner.engine.masking import mask_for
from lanerunner.model import Lane, Project
from lanerunner.pins.store import PinStore

Hide = Callable[[str], str]


def hider(project: Project, lane: Lane) -> Hide:
    """Hides the lane's secrets, and those of its needles that can be read without running anything."""
    return mask_for(lane, PinStore(project, lane.name)).apply if may_hide(lane) else str
