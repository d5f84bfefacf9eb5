"""`diff --since`: the pins of the working tree against those of an earlier commit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from lanerunner.errors import LanerunnerError
from lanerunner.model import Project
from lanerunner.pins.changes import Change, entry_changes, guard_changes, head_changes, waiver_changes
from lanerunner.pins.format import Pin
from lanerunner.pins.lane_record import LaneRecord
from lanerunner.pins.store import DamagedReference, PinStore, pinned_lanes
from lanerunner.pins.variants import existing_stores
from lanerunner.spec.project import require_lane
from lanerunner.timing.records import Reference
from lanerunner.units import plural, show_duration
from lanerunner.vcs import git
from lanerunner.workflows.release.change_details import ChangeDetails
from lanerunner.workflows.release.history import Item, ids_in
from lanerunner.workflows.selection import cases_by_lane


class _StoreAt(PinStore):
    """A lane's files as a commit has them."""

    def __init__(self, store: PinStore, commit: str) -> None:
        super().__init__(store.project, store.lane, store.variant)
        self.commit = commit

    def read(self, file: str) -> bytes | None:
        return git.file_at(self.project.root, self.commit, file)


def since(project: Project, ref: str, names: Sequence[str]) -> dict[str, list[Item]]:
    """By lane, or by `lane@variant`. One in which nothing changed and nothing is waived is left out."""
    commit = git.commit_of(project.root, ref)
    earlier: dict[str, list[_StoreAt]] = {}
    for file in git.names_at(project.root, commit, project.results):
        if file.endswith(".json"):
            old = _StoreAt(PinStore.named(project, file.removesuffix(".json")), commit)
            if old.is_pin:
                earlier.setdefault(old.lane, []).append(old)
    known = {*earlier, *pinned_lanes(project)}
    wanted = cases_by_lane(project, names) if names else {lane: [""] for lane in known}
    for lane in wanted.keys() - known:
        require_lane(project, lane)
    changed: dict[str, list[Item]] = {}
    for lane in sorted(wanted):
        shared = PinStore(project, lane)
        found = {lane: list(_record_items(_StoreAt(shared, commit), shared))}
        for old, new in _pairs(shared, earlier.get(lane, []), commit):
            if not new.variant or project.settings.variant in (None, new.variant):
                found[new.name] = [*found.get(new.name, ()), *_pin_items(old, new)]
        for name, items in found.items():
            named = {None, *ids_in({item.case_id for item in items if item.case_id}, wanted[lane])}
            changed[name] = [item for item in items if item.case_id in named]
    return {name: items for name, items in changed.items() if items}


def _pairs(shared: PinStore, olds: list[_StoreAt], commit: str) -> Iterator[tuple[_StoreAt, PinStore]]:
    """Each pin with its earlier self. One that became the first variant's, or ceased to be, lies under a new name."""
    then = {old.variant: old for old in olds}
    now = {new.variant: new for new in existing_stores(shared.project, shared.lane)}
    was, first = (
        next(iter(one.record.variants), None) if one.record else None for one in (_StoreAt(shared, commit), shared)
    )
    if None in (was, first) and was in then.keys() - now.keys() and first in now.keys() - then.keys():
        yield then.pop(was), now.pop(first)
    for variant in sorted(then.keys() | now.keys(), key=str):
        new = now.get(variant) or PinStore(shared.project, shared.lane, variant)
        yield then.get(variant) or _StoreAt(new, commit), new


def _record_items(old: _StoreAt, new: PinStore) -> Iterator[Item]:
    """Waivers are listed as long as they are recorded, changed or not."""
    if fault := new.record_fault or old.record_fault:
        yield Item(None, f"what changed is unknown: {fault}")
    if new.record is None:
        if old.record and not new.record_fault and existing_stores(new.project, new.lane):
            yield Item(None, f"{new.lane_file} was removed, and with it the record of the lane's guards")
        return
    changes = [*guard_changes(old.readable_records, new.record)]
    changes += waiver_changes(old.record or LaneRecord(), new.record, set(new.record.waivers))
    between = [one.record for one in _versions(new, old.commit, new.lane_file)] if changes else []
    given = [record.reason for record in (*between, new.record) if record and record.reason]
    fresh = [reason for reason in dict.fromkeys(given) if reason != (old.record and old.record.reason)] or given[-1:]
    for change in changes:
        reasons = fresh or ([] if change.case_id else ["none recorded"])
        lines = [f"reason: {reason}" for reason in reasons if change.needs_reason]
        yield Item(change.case_id, change.text, [*lines, *change.parts])
    for name, waiver in sorted(new.record.waivers.items()):
        if all(change.case_id != name for change in changes):
            yield Item(name, f"still waived until {waiver.until}: {waiver.reason}")


def _pin_items(earlier: _StoreAt, store: PinStore) -> Iterator[Item]:
    old, new = earlier.pin, store.pin
    if store.fault or earlier.fault:
        yield Item(None, f"what changed is unknown: {store.fault or f'at {earlier.commit[:12]}, {earlier.fault}'}")
    elif old and new:
        yield from (Item(None, what) for change in head_changes(old, new) for what in change.what)
        changes = list(entry_changes(old.entries, new.entries))
        between = [one.pin for one in _versions(store, earlier.commit, store.pin_file) if one.pin] if changes else []
        details = ChangeDetails(earlier, store)
        for change in changes:
            name = change.case_id or ""
            lines = [f"reason: {reason}" for reason in _reasons(change, [old, *between, new], store)]
            lines += change.parts
            before, after = old.entries.get(name), new.entries.get(name)
            lines += details.of(before, after) if before and before.pinned and after else ()
            yield Item(name, change.text, lines)
        yield from _reference_items(earlier, store)
    elif new:
        yield Item(None, f"new {'variant' if store.variant else 'lane'}, with {plural(len(new.entries), 'case')}")
    elif old:
        yield Item(None, f"{'variant' if store.variant else 'lane'} removed, with its cases {', '.join(old.entries)}")


def _reference_items(earlier: _StoreAt, store: PinStore) -> Iterator[Item]:
    """A new reference moves the commit that `slower_by` races, so each one since is shown with its reason."""
    try:
        old, new = earlier.references, store.references
    except DamagedReference as fault:
        yield Item(None, f"what changed in the references is unknown: {fault}")
        return
    moved = sorted(name for name in old if name in store.entries and old[name] != new.get(name))
    between = []
    for version in _versions(store, earlier.commit, store.reference_file) if moved else ():
        with suppress(DamagedReference):
            between.append(version.references)
    for name in moved:
        if name not in new:
            yield Item(name, "its reference was removed")
            continue
        steps = [one for one, _ in groupby(cases.get(name) for cases in (old, *between, new)) if one][1:]
        lines = [
            f"reason: {one.get('reason', 'none recorded')}" + (f"; {one['raced']}" if "raced" in one else "")
            for one in steps
        ]
        before, after = (show_duration(Reference.from_data(one[name]).measurement.wall) for one in (old, new))
        yield Item(name, f"reference replaced: {before} -> {after}", lines)


def _versions(store: PinStore, commit: str, file: str) -> Iterator[PinStore]:
    """The store at each later commit that changed this file, as far as it can be read."""
    for later in git.git(store.project.root, "rev-list", "--reverse", f"{commit}..HEAD", "--", file).split():
        version = _StoreAt(store, later)
        with suppress(LanerunnerError):
            version.read(file)
            yield version


def _reasons(change: Change, pins: list[Pin], store: PinStore) -> list[str]:
    """A pin holds only the last reason, so those of earlier moves come from its history."""
    name = change.case_id or ""
    first, *later = (pin.entries.get(name) for pin in pins)
    reasons = [entry.reason for entry in later if entry and entry != first]
    reasons.append(None if later[-1] else store.removals().get(name))
    given = list(dict.fromkeys(filter(None, reasons)))
    return given or (["none recorded"] if change.needs_reason else [])
