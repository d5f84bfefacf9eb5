"""What moved between two pins of a lane, in words, and whether that needs a reason."""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from lanerunner.checks.common.base import Move
from lanerunner.checks.registry import MODULES, check_named
from lanerunner.formats.canonical import compact
from lanerunner.pins.entries import changed_inputs
from lanerunner.pins.format import Pin, PinEntry
from lanerunner.pins.lane_record import LaneRecord, strengthenings, weakenings


class Topic(Enum):
    """What a change is to. Each change can be accepted without the others."""

    REPAIR = auto()
    """A file that doesn't parse, or a pin that lies under a variant that the lane doesn't have."""
    HEAD = auto()
    """The lane's name, `meta` and `frozen`."""
    CONTRACT = auto()
    GUARDS = auto()
    """What lane.json holds, but for waivers."""
    WAIVER = auto()
    ENTRY = auto()


class Change(NamedTuple):
    topic: Topic
    case_id: str | None
    what: tuple[str, ...]
    needs_reason: bool = False

    @property
    def parts(self) -> tuple[str, ...]:
        """What is too much for the headline, such as the edges of a baseline."""
        return self.what if len(self.what) > 4 else ()

    @property
    def text(self) -> str:
        return f"{len(self.parts)} changes" if self.parts else "; ".join(self.what)

    def __str__(self) -> str:
        return "\n  ".join([f"{self.case_id}: {self.text}" if self.case_id else self.text, *self.parts])


ADDED = ("added",)


def entry_changes(old: Mapping[str, PinEntry], new: Mapping[str, PinEntry]) -> Iterator[Change]:
    for name in sorted(old.keys() | new.keys()):
        before, after = old.get(name), new.get(name)
        if not before or not after or before._replace(reason=None) != after._replace(reason=None):
            moves = list(_moves(before, after)) or [Move("its entry changed")]
            yield Change(Topic.ENTRY, name, tuple(move.text for move in moves), any(one.needs_reason for one in moves))


def _moves(old: PinEntry | None, new: PinEntry | None) -> Iterator[Move]:
    """An unpinned entry promised nothing, so its first verdict is like that of a new case."""
    if new is None:
        yield Move("removed")
    elif old is None or not old.pinned:
        words = ("now pinned", "still unpinned") if old else ("added", "added as unpinned")
        yield Move(words[not new.pinned], needs_reason=False)
        yield from own_moves(None, new) if new.pinned else ()
    elif not new.pinned:
        yield Move("no longer pinned: it changed, and gave no verdict")
    else:
        if old.digest != new.digest:
            yield Move(f"output {(old.digest or 'not pinned')[:12]} -> {(new.digest or 'not pinned')[:12]}")
        yield from own_moves(old if old.check == new.check else None, new)
        yield from (Move(f"input {name} changed") for name in changed_inputs(old, new.inputs))
        if old.spec_sha256 != new.spec_sha256:
            yield Move("the case or its run changed")


def own_moves(old: PinEntry | None, new: PinEntry) -> list[Move]:
    """What the entry's check says. Details that it can't read were edited by hand, or are a later release's."""
    try:
        return (
            list(check_named(new.check).moves(old.details if old else None, new.details))
            if new.check in MODULES
            else []
        )
    except (KeyError, TypeError, AttributeError, ValueError):
        return [Move("its details changed")]


def head_changes(old: Pin, new: Pin) -> Iterator[Change]:
    if what := tuple(lane_changes(old, new)):
        yield Change(Topic.HEAD, None, what)
    if old.contract_sha256 != new.contract_sha256:
        yield Change(Topic.CONTRACT, None, ("contract.md changed",))


def lane_changes(old: Pin, new: Pin) -> Iterator[str]:
    """What changed beside the entries and the contract."""
    if old.frozen != new.frozen:
        yield "frozen" if new.frozen else "no longer frozen"
    if compact(old.meta, sort_keys=True) != compact(new.meta, sort_keys=True):
        yield "meta changed"
    if old.lane != new.lane:
        yield f"renamed from {old.lane}"


def guard_changes(olds: list[LaneRecord], new: LaneRecord) -> Iterator[Change]:
    """`olds` has both sides of a merge conflict."""
    weaker = [what for old in olds for what in weakenings(old, new)]
    if what := dict.fromkeys([*weaker, *(what for old in olds for what in strengthenings(old, new))]):
        yield Change(Topic.GUARDS, None, tuple(what), bool(weaker))


def waiver_changes(old: LaneRecord, new: LaneRecord, pinned: set[str]) -> Iterator[Change]:
    """`pinned` has the written ids of the cases that have been green."""
    for name in sorted(old.waivers.keys() | new.waivers.keys()):
        before, after = old.waivers.get(name), new.waivers.get(name)
        if after is None:
            yield Change(Topic.WAIVER, name, ("no longer waived",))
        elif before != after:
            was = f" (was {before.until})" if before and before.until != after.until else ""
            longer = before is None or after.until > before.until
            what = f"waived until {after.until}{was}: {after.reason}"
            yield Change(Topic.WAIVER, name, (what,), longer and name in pinned)
