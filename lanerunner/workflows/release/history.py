"""`diff`: the last run against the pins, and the pins against those of an earlier commit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from lanerunner.diff.differences import describe_bytes
from lanerunner.engine.last_run import LastRun, Remembered
from lanerunner.errors import LanerunnerError
from lanerunner.files.blob import sha256
from lanerunner.model import Project, Status
from lanerunner.pins.changes import Change, entry_changes, lane_changes
from lanerunner.pins.format import DamagedPin, NewerPin, Pin, parse_pin
from lanerunner.pins.store import PinStore, pinned_lanes
from lanerunner.spec.project import require_lane
from lanerunner.units import plural
from lanerunner.vcs import git
from lanerunner.views.show import bounded
from lanerunner.workflows.release.change_details import ChangeDetails
from lanerunner.workflows.secrecy import hider
from lanerunner.workflows.selection import lanes_of, select_in

MAX_LINES = 2000


class Item(NamedTuple):
    case_id: str | None
    text: str
    lines: Sequence[str] = ()


def _wanted(names: Sequence[str]) -> dict[str, set[str]]:
    """The cases named, by lane; "" stands for all."""
    wanted: dict[str, set[str]] = {}
    for lane, _, case in (name.partition(":") for name in names):
        wanted.setdefault(lane, set()).add(case)
    return wanted


def _among(case_id: str | None, cases: set[str]) -> bool:
    return case_id is None or bool(cases & {"", case_id, case_id.partition("[")[0]})


def last_run(project: Project, names: Sequence[str]) -> dict[str, list[Item] | None]:
    """By lane: what differed in its last run; None if it has had none."""
    wanted = _wanted(names)
    found: dict[str, list[Item] | None] = {}
    for lane in lanes_of(project, list(wanted)):
        store, last, cases = PinStore(project, lane.name), LastRun(project, lane.name), wanted.get(lane.name, {""})
        chosen = [one for one in last.recall() or () if _among(one.case_id, cases)]
        select_in(project, lane, cases - {one.case_id for one in chosen})  # refuses an unknown case
        hide = hider(project, lane)
        items = (item for one in chosen if (item := _against_pin(one, store, last)))
        found[lane.name] = [item._replace(lines=list(map(hide, item.lines))) for item in items] if chosen else None
    return found


def _against_pin(result: Remembered, store: PinStore, last: LastRun) -> Item | None:
    name, said = result.case_id, result.divergence.split("\n") if result.divergence else []
    pinned = store.pin and store.pin.digest_of(name)
    if not pinned or not result.sha256 or pinned == result.sha256:
        return None if result.status == Status.PASS else Item(name, str(result.status), said)
    headline = f"sha256 {pinned[:12]} is pinned, the last run gave {result.sha256[:12]}"
    old, new = store.output(name, pinned), store.read(last.output_file(name))
    if old is None or new is None or sha256(new) != result.sha256:
        return Item(name, headline, said or ["one of the two outputs is not stored, so there is no diff"])
    lines = bounded(describe_bytes(old, new, ("pinned", "now")), MAX_LINES)
    return Item(name, headline, [*lines, f"both: {store.output_file(name)} {last.output_file(name)}"])


def since(project: Project, ref: str, names: Sequence[str]) -> dict[str, list[Item]]:
    """By lane: how its pin in the working tree differs from that at `ref`. Unchanged lanes are left out."""
    commit = git.commit_of(project.root, ref)
    files = git.names_at(project.root, commit, project.results)
    known = {*(file.removesuffix(".json") for file in files if file.endswith(".json")), *pinned_lanes(project)}
    wanted = _wanted(names or list(known))
    for lane in wanted.keys() - known:
        require_lane(project, lane)
    changed = {
        lane: [item for item in _since(PinStore(project, lane), commit) if _among(item.case_id, wanted[lane])]
        for lane in sorted(wanted)
    }
    return {lane: items for lane, items in changed.items() if items}


def _pin_at(store: PinStore, commit: str) -> Pin | None:
    data = git.file_at(store.project.root, commit, store.pin_file)
    return None if data is None else parse_pin(data, f"{store.pin_file} at {commit[:12]}")


def _since(store: PinStore, commit: str) -> Iterator[Item]:
    try:
        if store.fault:
            raise store.fault
        old, new = _pin_at(store, commit), store.pin
    except (DamagedPin, NewerPin) as fault:
        yield Item(None, f"what changed is unknown: {fault}")
        return
    if old and new:
        yield from (Item(None, change) for change in lane_changes(old, new))
        if old.contract_sha256 != new.contract_sha256:
            yield Item(None, "contract.md changed")
        changes = list(entry_changes(old.entries, new.entries))
        between = _pins_between(store, commit) if changes else []
        change_details = ChangeDetails(store, commit)
        for change in changes:
            name = change.case_id
            lines = [f"reason: {reason}" for reason in _reasons(change, [old, *between, new], store)]
            lines += change_details.of(old.entries[name], new.entries[name]) if change.kind == "moved" else ()
            yield Item(name, "; ".join(change.what) or change.kind, lines)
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
