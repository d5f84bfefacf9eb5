"""`diff`: the last run against the pins, and the pins against those of an earlier commit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from lanerunner.engine.last_run import LastRun, Remembered
from lanerunner.errors import LanerunnerError
from lanerunner.model import Project, Status
from lanerunner.pins.changes import Change, entry_changes, lane_changes
from lanerunner.pins.format import Pin, parse_pin
from lanerunner.pins.store import PinStore, pinned_lanes
from lanerunner.spec.project import lane_names, require_lane
from lanerunner.units import plural
from lanerunner.vcs import git
from lanerunner.views.diff import describe_bytes
from lanerunner.views.show import bounded

MAX_LINES = 2000


class Item(NamedTuple):
    case_id: str | None
    text: str
    lines: Sequence[str] = ()


def last_run(project: Project, names: Sequence[str]) -> dict[str, list[Item] | None]:
    """By lane: what differed in its last run; None if it has had none."""
    wanted: dict[str, set[str]] = {name: {""} for name in (() if names else lane_names(project))}
    for lane, _, case in (name.partition(":") for name in names):
        require_lane(project, lane)
        wanted.setdefault(lane, set()).add(case)
    found: dict[str, list[Item] | None] = {}
    for lane, cases in wanted.items():
        store, last = PinStore(project, lane), LastRun(project, lane)
        results = last.recall()
        chosen = [one for one in results or () if cases & {"", one.case_id, one.case_id.partition("[")[0]}]
        found[lane] = [item for one in chosen if (item := _against_pin(one, store, last))] if chosen else None
    return found


def _against_pin(result: Remembered, store: PinStore, last: LastRun) -> Item | None:
    pinned = store.pin and store.pin.digest_of(result.case_id)
    if pinned and result.sha256 and pinned != result.sha256:
        headline = f"sha256 {pinned[:12]} is pinned, the last run gave {result.sha256[:12]}"
        old, new = store.output(result.case_id, pinned), store.read(last.output_file(result.case_id))
        if old is None or new is None:
            return Item(result.case_id, headline, ["one of the two outputs is not stored, so there is no diff"])
        lines = bounded(describe_bytes(old, new, ("pinned", "now")), MAX_LINES)
        return Item(
            result.case_id,
            headline,
            [*lines, f"both: {store.output_file(result.case_id)} {last.output_file(result.case_id)}"],
        )
    if result.status == Status.PASS:
        return None
    return Item(result.case_id, str(result.status), (result.divergence or "").split("\n"))


def since(project: Project, ref: str, names: Sequence[str]) -> dict[str, list[Item]]:
    """By lane: how its pin in the working tree differs from that at `ref`. Unchanged lanes are left out."""
    commit = git.commit_of(project.root, ref)
    then = [
        name.removesuffix(".json")
        for name in git.names_at(project.root, commit, project.results)
        if name.endswith(".json")
    ]
    known = {*then, *pinned_lanes(project)}
    for name in set(names) - known:
        require_lane(project, name)
    changed = {lane: list(_since(PinStore(project, lane), commit)) for lane in sorted(names or known)}
    return {lane: items for lane, items in changed.items() if items}


def _pin_at(store: PinStore, commit: str) -> Pin | None:
    data = git.file_at(store.project.root, commit, store.pin_file)
    return None if data is None else parse_pin(data, f"{store.pin_file} at {commit[:12]}")


def _since(store: PinStore, commit: str) -> Iterator[Item]:
    if store.fault:
        raise store.fault
    old, new = _pin_at(store, commit), store.pin
    if old and new:
        yield from (Item(None, change) for change in lane_changes(old, new))
        if old.contract_sha256 != new.contract_sha256:
            yield Item(None, "contract.md changed")
        changes = list(entry_changes(old.entries, new.entries))
        between = _pins_between(store, commit) if changes else []
        for change in changes:
            reasons = _reasons(change, [old, *between, new], store)
            yield Item(
                change.case_id, "; ".join(change.what) or change.kind, [f"reason: {reason}" for reason in reasons]
            )
    elif new:
        yield Item(None, f"new lane, with {plural(len(new.entries), 'case')}")
    elif old:
        yield Item(None, f"lane removed, with its cases {', '.join(old.entries)}")


def _pins_between(store: PinStore, commit: str) -> list[Pin]:
    log = git.git(store.project.root, "rev-list", "--reverse", f"{commit}..HEAD", "--", store.pin_file)
    pins = []
    for later in log.split():
        with suppress(LanerunnerError):
            pins.append(_pin_at(store, later))
    return [pin for pin in pins if pin]


def _reasons(change: Change, pins: list[Pin], store: PinStore) -> list[str]:
    """A pin holds only the last reason, so those of earlier moves come from its history."""
    first, *later = (pin.entries.get(change.case_id) for pin in pins)
    reasons = [entry.get("reason") for entry in later if entry and entry != first]
    reasons.append(store.removals().get(change.case_id) if change.kind == "removed" else None)
    given = list(dict.fromkeys(str(reason) for reason in reasons if reason))
    return given or ([] if change.kind == "added" else ["none recorded"])
