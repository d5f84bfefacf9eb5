"""`diff --since`: the pins of the working tree against those of an earlier commit."""

import os
from collections.abc import Iterator, Sequence

from lanerunner.budget.records import Reference
from lanerunner.commands.release.change_details import ChangeDetails
from lanerunner.commands.release.diff_items import Item, ids_in
from lanerunner.commands.release.goldens_since import golden_items
from lanerunner.commands.release.pins_in_git import Reasons, StoreAt, hide_secrets_of, stores_at
from lanerunner.commands.selection import cases_by_lane
from lanerunner.data.diff.differences import changed_files
from lanerunner.data.diff.likeness import joint_key
from lanerunner.data.views.show import bounded
from lanerunner.model import Project
from lanerunner.pins.changes import entry_changes, guard_changes, head_changes, waiver_changes
from lanerunner.pins.lane_record import LaneRecord
from lanerunner.pins.score_record import CaseScores, score_moves
from lanerunner.pins.store import DamagedReference, PinStore, pinned_lanes
from lanerunner.pins.variants import existing_stores
from lanerunner.spec.project import lane_folders, require_lane
from lanerunner.trees import git
from lanerunner.trees.commits import Commit, CommitRange, Repository
from lanerunner.trees.snapshot import Snapshot
from lanerunner.units import plural, show_duration

_LISTED_FILES = 50


def since(project: Project, ref: str, names: Sequence[str]) -> dict[str, list[Item]]:
    """What changed, by lane or by `lane@variant`. One in which nothing changed and nothing is waived is left out."""
    digest = git.commit_of(project.root, ref)
    with Repository.at(project.root) as repository:
        commit = repository.commit(digest)
        hide_secrets_of(project, [commit])
        return _changes(project, CommitRange(commit, repository.find("HEAD") or commit, project.results), names)


def _changes(project: Project, commits: CommitRange, names: Sequence[str]) -> dict[str, list[Item]]:
    earlier: dict[str, list[StoreAt]] = {}
    for old in stores_at(project, commits.earlier):
        if old.is_pin:
            earlier.setdefault(old.lane, []).append(old)
    known = {*earlier, *pinned_lanes(project)}
    wanted = {lane: [""] for lane in known}
    if names:
        wanted = cases_by_lane(project, names)
    for lane in wanted.keys() - known:
        require_lane(project, lane)
    files = _changed_files(project, commits.earlier.digest)
    changed: dict[str, list[Item]] = {}
    for lane in sorted(wanted):
        by_pin = _lane_items(PinStore(project, lane), earlier.get(lane, []), commits)
        if lane in earlier and lane in files:
            by_pin[lane].append(files[lane])
        for name, items in by_pin.items():
            named = {None, *ids_in({item.case_id for item in items if item.case_id}, wanted[lane])}
            changed[name] = [item for item in items if item.case_id in named]
    return {name: items for name, items in changed.items() if items}


def _lane_items(shared: PinStore, olds: list[StoreAt], commits: CommitRange) -> dict[str, list[Item]]:
    """A lane's changes, by the name of each pin. What the variants share is under the lane's own name."""
    shared_then = StoreAt(shared, commits.earlier)
    by_pin = {shared.lane: list(_record_items(shared_then, shared, Reasons(shared_then, shared, commits)))}
    for old, new in _pairs(shared, olds, commits.earlier):
        if new.variant and shared.project.variant not in (None, new.variant):
            continue
        reasons = Reasons(old, new, commits)
        items = by_pin.setdefault(new.name, [])
        items += _pin_items(old, new, reasons)
        items += golden_items(old, new, reasons)
    return by_pin


def _changed_files(project: Project, commit: str) -> dict[str, Item]:
    """For each lane, the files in its folder that differ from the commit's. Pins are left out."""
    then, now = Snapshot.at(project.root, commit), Snapshot.take(project.root)
    before, after = then.files(), now.files()
    results = project.root / project.results
    names = {name for name, _ in before.items() ^ after.items() if not (now.top / name).is_relative_to(results)}
    items = {}
    for folder, lane in lane_folders(project).items():
        place = project.root / folder
        own = {os.path.relpath(now.top / name, place): name for name in names if (now.top / name).is_relative_to(place)}
        if not own:
            continue
        old = {short: before[name] for short, name in own.items() if name in before}
        new = {short: after[name] for short, name in own.items() if name in after}
        lines = bounded(changed_files(old, new), _LISTED_FILES)
        items[lane] = Item(None, f"{plural(len(own), 'file')} changed in {folder}", lines)
    return items


def _pairs(shared: PinStore, olds: list[StoreAt], commit: Commit) -> Iterator[tuple[StoreAt, PinStore]]:
    """Each pin with its earlier self. One that became the first variant's, or ceased to be, lies under a new name."""
    then = {old.variant: old for old in olds}
    now = {new.variant: new for new in existing_stores(shared.project, shared.lane)}
    first_then = _first_variant(StoreAt(shared, commit))
    first_now = _first_variant(shared)
    was_renamed = first_then in then.keys() - now.keys() and first_now in now.keys() - then.keys()
    if was_renamed and None in (first_then, first_now):
        yield then.pop(first_then), now.pop(first_now)
    for variant in sorted(then.keys() | now.keys(), key=str):
        new = now.get(variant) or PinStore(shared.project, shared.lane, variant)
        yield then.get(variant) or StoreAt(new, commit), new


def _first_variant(store: PinStore) -> str | None:
    if not store.record:
        return None
    return next(iter(store.record.variants), None)


def _reason_lines(reasons: Sequence[str], *, needed: bool) -> list[str]:
    if needed and not reasons:
        return ["reason: none recorded"]
    return [f"reason: {reason}" for reason in reasons]


def _record_items(old: StoreAt, new: PinStore, reasons: Reasons) -> Iterator[Item]:
    """The changes to guards and waivers. A waiver is listed as long as it is recorded, changed or not."""
    if fault := new.record_fault or old.record_fault:
        yield Item(None, f"what changed is unknown: {fault}")
    if new.record is None:
        if old.record and not new.record_fault and existing_stores(new.project, new.lane):
            yield Item(None, f"{new.lane_file} was removed, and with it the record of the lane's guards")
        return
    changes = [*guard_changes(old.readable_records, new.record)]
    changes += waiver_changes(old.record or LaneRecord(), new.record, set(new.record.waivers))
    for change in changes:
        lines = []
        if change.needs_reason:
            lines = _reason_lines(reasons.of_record(), needed=not change.case_id)
        yield Item(change.case_id, change.text, [*lines, *change.parts])
    for name, waiver in sorted(new.record.waivers.items()):
        if all(change.case_id != name for change in changes):
            yield Item(name, f"still waived until {waiver.until}: {waiver.reason}")


def _pin_items(old: StoreAt, new: PinStore, reasons: Reasons) -> Iterator[Item]:
    what = "variant" if new.variant else "lane"
    if new.fault:
        yield Item(None, f"what changed is unknown: {new.fault}")
    elif old.fault:
        yield Item(None, f"what changed is unknown: at {old.commit.digest[:12]}, {old.fault}")
    elif old.pin and new.pin:
        yield from (Item(None, text) for change in head_changes(old.pin, new.pin) for text in change.what)
        yield from _entry_items(old, new, reasons)
        yield from _score_items(old, new, reasons)
        yield from _reference_items(old, new, reasons)
    elif new.pin:
        yield Item(None, f"new {what}, with {plural(len(new.entries), 'case')}")
        yield from _score_items(old, new, reasons)
    elif old.pin:
        yield Item(None, f"{what} removed, with its cases {', '.join(old.entries)}")


def _entry_items(old: StoreAt, new: PinStore, reasons: Reasons) -> Iterator[Item]:
    details = ChangeDetails(old, new)
    for change in entry_changes(old.entries, new.entries):
        name = change.case_id or ""
        lines = [*_reason_lines(reasons.of_entry(name), needed=change.needs_reason), *change.parts]
        before, after = old.entries.get(name), new.entries.get(name)
        likeness = None
        if before and before.pinned and after:
            described, key = details.of(before, after)
            if key is not None:
                likeness = joint_key(key, lines, change.comparable)
            lines += described
        yield Item(name, change.text, lines, likeness)


def _score_items(old: StoreAt, new: PinStore, reasons: Reasons) -> Iterator[Item]:
    """The scores that moved, with each reason since."""
    if fault := new.scores_fault or old.scores_fault:
        yield Item(None, f"what changed in the scores is unknown: {fault}")
        return
    for name in sorted(new.entries):
        moves = list(score_moves(old.scores.get(name, CaseScores()), new.scores.get(name, CaseScores())))
        if moves:
            first, *rest = (move.text for move in moves)
            lines = _reason_lines(reasons.of_scores(name), needed=any(move.needs_reason for move in moves))
            yield Item(name, first, [*lines, *rest])


def _reference_items(old: StoreAt, new: PinStore, reasons: Reasons) -> Iterator[Item]:
    """Lists each new reference with its reason, since it moves the commit that `slower_by` races."""
    try:
        then, now = old.references, new.references
    except DamagedReference as fault:
        yield Item(None, f"what changed in the references is unknown: {fault}")
        return
    for name in sorted(then):
        if name not in new.entries or then[name] == now.get(name):
            continue
        if name not in now:
            yield Item(name, "its reference was removed")
            continue
        lines = []
        for step in reasons.references(name):
            line = f"reason: {step.get('reason', 'none recorded')}"
            if "raced" in step:
                line += f"; {step['raced']}"
            lines.append(line)
        before = show_duration(Reference.from_data(then[name]).measurement.wall)
        after = show_duration(Reference.from_data(now[name]).measurement.wall)
        yield Item(name, f"reference replaced: {before} -> {after}", lines)
