"""What moved between two pins of a lane, in words, and whether that needs a reason."""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from lanerunner.checks.common.base import Move
from lanerunner.checks.registry import MODULES, check_named
from lanerunner.data.formats.canonical import compact
from lanerunner.lane import in_lane_out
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
    GOLDEN = auto()
    SCORES = auto()
    """Those of a case whose entry stays. Otherwise they move with it."""


class Change(NamedTuple):
    topic: Topic
    case_id: str | None
    what: tuple[str, ...]
    needs_reason: bool = False
    digests: str | None = None
    """The part of `what` that gives the output's old and new digest."""

    @property
    def parts(self) -> tuple[str, ...]:
        """What is too much for the headline, such as the edges of a baseline."""
        if len(self.what) > 4:
            return self.what
        return ()

    @property
    def text(self) -> str:
        if self.parts:
            return f"{len(self.parts)} changes"
        return "; ".join(self.what)

    @property
    def comparable(self) -> list[str]:
        """What changed, without the digests, which no two cases have in common."""
        return [what for what in self.what if what != self.digests]

    def __str__(self) -> str:
        headline = self.text
        if self.case_id:
            headline = f"{self.case_id}: {headline}"
        return "\n  ".join([headline, *self.parts])


ADDED = ("added",)


def entry_changes(old: Mapping[str, PinEntry], new: Mapping[str, PinEntry]) -> Iterator[Change]:
    for name in sorted(old.keys() | new.keys()):
        before, after = old.get(name), new.get(name)
        if not before or not after or before._replace(reason=None) != after._replace(reason=None):
            moves = list(_moves(before, after)) or [Move("its entry changed")]
            needs_reason = any(move.needs_reason for move in moves)
            what = tuple(move.text for move in moves)
            yield Change(Topic.ENTRY, name, what, needs_reason, _digests(before, after))


def _digests(old: PinEntry | None, new: PinEntry | None) -> str | None:
    """Both digests of a pinned output, if it moved."""
    if old is None or new is None or old.digest == new.digest or new.migrates(old):
        return None
    return f"output {(old.digest or 'not pinned')[:12]} -> {(new.digest or 'not pinned')[:12]}"


def _moves(old: PinEntry | None, new: PinEntry | None) -> Iterator[Move]:
    """Yields how an entry moved. An unpinned one promised nothing, so its first verdict is like a new case's."""
    if new is None:
        yield Move("removed")
    elif old is None or not old.pinned:
        if new.pinned:
            text = "now pinned" if old else "added"
            yield Move(text, needs_reason=False)
            yield from own_moves(None, new)
        elif old:
            yield Move("still unpinned", needs_reason=False)
        else:
            yield Move("added as unpinned", needs_reason=False)
    elif not new.pinned:
        yield Move("no longer pinned: it changed, and gave no verdict")
    else:
        if digests := _digests(old, new):
            yield Move(digests)
        if old.check == new.check:
            yield from own_moves(old, new)
        else:
            yield from own_moves(None, new)
        yield from input_moves(old, new)
        yield from spec_moves(old, new)


def input_moves(old: PinEntry, new: PinEntry) -> Iterator[Move]:
    for name in changed_inputs(old, new.inputs):
        yield Move(f"input {name} changed")
    for name in filter(in_lane_out, sorted(new.inputs.keys() - old.inputs.keys())):
        yield Move(f"gains the digest of {name}", needs_reason=False)


def spec_moves(old: PinEntry, new: PinEntry) -> Iterator[Move]:
    if old.spec_sha256 != new.spec_sha256:
        yield Move("the case or its run changed")


def own_moves(old: PinEntry | None, new: PinEntry) -> list[Move]:
    """Asks the entry's check how its `details` moved.

    Details that the check can't read were edited by hand, or are a later release's. They count as one move.
    """
    if old and new.migrates(old):
        return [Move("its digest gains the size and duration of each frame", needs_reason=False, optional=True)]
    if new.check not in MODULES:
        return []
    old_details = old.details if old else None
    try:
        return list(check_named(new.check).moves(old_details, new.details))
    except (KeyError, TypeError, AttributeError, ValueError):
        return [Move("its details changed")]


def head_changes(old: Pin, new: Pin) -> Iterator[Change]:
    what = tuple(lane_changes(old, new))
    if what:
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
    """Yields one change if the lane's guards got weaker or stronger. After a merge conflict, `olds` has both sides."""
    weaker = [what for old in olds for what in weakenings(old, new)]
    stronger = [what for old in olds for what in strengthenings(old, new)]
    if weaker or stronger:
        yield Change(Topic.GUARDS, None, tuple(dict.fromkeys(weaker + stronger)), bool(weaker))


def waiver_changes(old: LaneRecord, new: LaneRecord, pinned: set[str]) -> Iterator[Change]:
    """Yields a change for each waiver that came, went or differs.

    A new, longer or wider one needs a reason if its case is in `pinned`, the written ids of those that have been green.
    """
    for name in sorted(old.waivers.keys() | new.waivers.keys()):
        before, after = old.waivers.get(name), new.waivers.get(name)
        if after is None:
            yield Change(Topic.WAIVER, name, ("no longer waived",))
        elif before != after:
            longer = before is None or after.until > before.until
            wider = before is not None and not all(map(before.covers, after.items or [None]))
            what = "waived"
            if after.items:
                what += f" for {', '.join(after.items)}"
            what += f" until {after.until}"
            if before and before.until != after.until:
                what += f" (was {before.until})"
            what += f": {after.reason}"
            yield Change(Topic.WAIVER, name, (what,), (longer or wider) and name in pinned)
