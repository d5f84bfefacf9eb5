"""What the engine tells of a run while it lasts."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from lanerunner.model import Case, CaseResult, Lane

if TYPE_CHECKING:
    from lanerunner.masking.mask import Mask


class Source(NamedTuple):
    """One execution of a run."""

    lane: Lane
    label: str
    folder: str
    """Its $LANE_OUT, which no other execution has."""


class Listener:
    """Nothing that it is given is masked yet."""

    wants_output = False
    mask_of: Callable[[Lane], "Mask"]
    """Set by the engine: all that a lane is known to hide at this moment."""

    def started(self, case: Case) -> None:
        """This and `finished` are called one at a time."""

    def finished(self, case: Case, result: CaseResult) -> None:
        pass

    def output(self, source: Source, stream: str, chunk: bytes) -> None:
        """If `wants_output`: what a command prints, on any thread. An empty chunk ends the stream."""

    def progress(self, source: Source, done: int, total: int) -> None:
        """How many rows of an `each` are answered, on any thread."""

    def noted(self, case: Case, note: str) -> None:
        """How far a case's race has come, in lanerunner's own words."""
