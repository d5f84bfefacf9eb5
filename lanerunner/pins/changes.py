"""What moved between two pins of a lane, in words."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from lanerunner.formats.canonical import compact
from lanerunner.formats.values import is_number
from lanerunner.pins.entries import changed_inputs
from lanerunner.pins.format import UNPINNED, Entry, Pin
from lanerunner.units import show_size

_LIMITS = {"wall_ms": "wall", "cpu_ms": "cpu", "memory_bytes": "memory"}


class Change(NamedTuple):
    case_id: str
    kind: Literal["added", "moved", "removed"]
    what: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.case_id}: {'; '.join(self.what) or self.kind}"


def same_entry(old: Entry, new: Entry) -> bool:
    return {**old, "reason": None} == {**new, "reason": None}


def entry_changes(old: Mapping[str, Entry], new: Mapping[str, Entry]) -> Iterator[Change]:
    """An entry that was unpinned and now has a verdict counts as added: nothing was promised before."""
    for name in sorted(old.keys() | new.keys()):
        if name not in new:
            yield Change(name, "removed")
        elif name not in old:
            yield Change(name, "added", ("added as unpinned",) if new[name]["status"] == UNPINNED else ())
        elif not same_entry(old[name], new[name]):
            if old[name]["status"] == UNPINNED:
                yield Change(name, "added", ("still unpinned" if new[name]["status"] == UNPINNED else "now pinned",))
            else:
                yield Change(name, "moved", tuple(_moves(old[name], new[name])) or ("its entry changed",))


def lane_changes(old: Pin, new: Pin) -> Iterator[str]:
    """What changed beside the entries and the contract."""
    if old.frozen != new.frozen:
        yield "frozen" if new.frozen else "no longer frozen"
    if compact(old.meta, sort_keys=True) != compact(new.meta, sort_keys=True):
        yield "meta changed"
    if old.lane != new.lane:
        yield f"renamed from {old.lane}"


def _moves(old: Entry, new: Entry) -> Iterator[str]:
    before, after = old["details"], new["details"]
    if new["status"] == UNPINNED:
        yield "no longer pinned: it changed, and gave no verdict"
        return
    if before.get("sha256") != after.get("sha256"):
        yield f"output {before.get('sha256', 'not pinned')[:12]} -> {after.get('sha256', 'not pinned')[:12]}"
    for key, name in _LIMITS.items():
        if (was := before.get(key)) != (now := after.get(key)):
            looser = not is_number(now) or (is_number(was) and now > was)
            yield f"{name} budget {'loosened' if looser else 'tightened'}: {_limit(key, was)} -> {_limit(key, now)}"
    if before.get("counts") != after.get("counts"):
        yield f"counts {_counts(before.get('counts'))} -> {_counts(after.get('counts'))}"
    yield from (f"input {name} changed" for name in changed_inputs(old, new["inputs"]))
    if old["spec_sha256"] != new["spec_sha256"]:
        yield "the case or its run changed"


def _limit(key: str, value: Any) -> str:
    if not is_number(value):
        return "none"
    if key == "memory_bytes":
        return show_size(value)
    return f"{value / 1000:.10g}s" if value >= 1000 else f"{value:g}ms"


def _counts(counts: Any) -> str:
    if not isinstance(counts, dict) or not all(isinstance(tally, dict) for tally in counts.values()):
        return "none"
    return ", ".join(f"{stage} {tally.get('pass')} pass/{tally.get('fail')} fail" for stage, tally in counts.items())
