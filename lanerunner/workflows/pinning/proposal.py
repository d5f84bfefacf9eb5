"""What `pin` would change in one lane, as a list, and the pin that results from accepting part of that list."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from lanerunner.model import Case, CaseId, Lane, Status
from lanerunner.pins.changes import Change, Topic, entry_changes, guard_changes, head_changes, waiver_changes
from lanerunner.pins.entries import entry_for, head_of, spec_digest
from lanerunner.pins.format import Pin, PinEntry
from lanerunner.pins.lane_record import LaneRecord, record_of
from lanerunner.pins.recovery import Recovery
from lanerunner.pins.store import PinStore
from lanerunner.pins.variants import Stray, existing_stores, store_of, strays_of
from lanerunner.workflows.pinning.candidates import Candidate


class Proposal(NamedTuple):
    candidate: Candidate
    store: PinStore
    olds: list[Pin]
    """What can be read of the pin: nothing, the pin, or both sides of a merge conflict. Changes are to the first."""
    new: Pin
    """The pin if every change is accepted."""
    record: LaneRecord
    strays: list[Stray]
    changes: list[Change]

    @property
    def old_entries(self) -> Mapping[str, PinEntry]:
        return self.olds[0].entries if self.olds else {}


def propose(candidate: Candidate) -> Proposal:
    """Reads the pin anew: another `pin` may have moved it while the lane ran."""
    lane, project = candidate.lane, candidate.project
    store = store_of(project, lane)
    olds, record, strays = Recovery(store).pins(), record_of(lane), strays_of(store, lane)
    old = olds[0].entries if olds else {}
    new = head_of(lane)._replace(entries={entry.case_id: entry for entry in _entries(candidate, old)})
    repairs = [str(fault) for fault in (store.fault, store.record_fault, *strays) if fault]
    changes = [Change(Topic.REPAIR, None, tuple(repairs), needs_reason=True)] if repairs else []
    changes += head_changes(olds[0], new) if olds else ()
    changes += guard_changes(store.readable_records, record)
    if record.waivers or store.readable_records:
        others = existing_stores(project, lane.name) if record.waivers and lane.variants else []
        green = _green([*olds, *(pin for other in others for pin in other.readable_pins)], lane)
        changes += waiver_changes(next(iter(store.readable_records), LaneRecord()), record, green)
    changes += entry_changes(old, new.entries)
    return Proposal(candidate, store, olds, new, record, strays, [one for one in changes if _is_named(one, candidate)])


def _green(pins: list[Pin], lane: Lane) -> set[str]:
    pinned = {name for pin in pins for name, entry in pin.entries.items() if entry.pinned}
    return {case.written_id for case in lane.cases if case.id in pinned}


def _is_named(change: Change, candidate: Candidate) -> bool:
    """Naming cases moves their entries and waivers, and nothing else."""
    if candidate.named is None or change.topic is Topic.REPAIR:
        return True
    if change.topic is Topic.WAIVER:
        return any(change.case_id in (name, CaseId.parse(name).written) for name in candidate.named)
    return change.case_id in candidate.named


def _entries(candidate: Candidate, old: Mapping[str, PinEntry]) -> Iterator[PinEntry]:
    lane = candidate.lane
    unseen = _unseen_items(candidate, old)
    for case in lane.cases:
        if case.id in candidate.judged and not (case.problem and case.written_id in unseen):
            yield _entry(candidate, case, old.get(case.id))
    for case, entries in unseen.values():
        digest = spec_digest(lane, case)
        yield from (one if one.spec_sha256 == digest else one.without_verdict(digest) for one in entries)


def _unseen_items(candidate: Candidate, old: Mapping[str, PinEntry]) -> dict[str, tuple[Case, list[PinEntry]]]:
    """By written id, the entries whose files a `for_each` glob didn't find here. If it was skipped, they stay."""
    lane = candidate.lane
    globs = {case.written_id: case for case in lane.cases if case.item_globs and case.id in candidate.judged}
    for case in lane.cases:
        judged = candidate.judged.get(case.id)
        if judged and judged.result.status is not Status.SKIPPED:
            globs.pop(case.written_id, None)
    unseen: dict[str, tuple[Case, list[PinEntry]]] = {}
    for name in sorted(old.keys() - {case.id for case in lane.cases}):
        if glob_case := globs.get(CaseId.parse(name).written):
            unseen.setdefault(glob_case.written_id, (glob_case, []))[1].append(old[name])
    return unseen


def _entry(candidate: Candidate, case: Case, before: PinEntry | None) -> PinEntry:
    judged = candidate.judged[case.id]
    passed = judged.result.status is Status.PASS
    entry = entry_for(candidate.project, candidate.lane, case, judged.pinned if passed else None)
    if before is None:
        return entry
    untouched = (before.spec_sha256, before.inputs) == (entry.spec_sha256, entry.inputs)
    if untouched and not passed:
        return before
    if case.is_waived and before.pinned and before.check == entry.check and (untouched or not passed):
        return entry._replace(pinned=True, details=before.details)  # what a mend must bring back
    return entry


def resulting_pin(proposal: Proposal, accepted: Collection[Change], reason: str | None) -> Pin:
    new, topics = proposal.new, {change.topic for change in accepted}
    entries = dict(proposal.old_entries)
    for change in accepted:
        if change.topic is Topic.ENTRY and (name := change.case_id):
            before = entries.pop(name, None)
            if name in new.entries:
                earlier = before.reason if before and not before.pinned else None
                entries[name] = new.entries[name]._replace(reason=reason or earlier)
    if not proposal.olds:
        whole = proposal.candidate.named is None and entries.keys() == new.entries.keys()
        return new._replace(entries=entries, frozen=new.frozen and whole)
    contract = (new if Topic.CONTRACT in topics else proposal.olds[0]).contract_sha256
    return (new if Topic.HEAD in topics else proposal.olds[0])._replace(contract_sha256=contract, entries=entries)


def resulting_record(proposal: Proposal, accepted: Collection[Change], reason: str | None) -> LaneRecord:
    new = proposal.record
    record = next(iter(proposal.store.readable_records), new._replace(waivers={}))
    waivers = dict(record.waivers)
    for change in accepted:
        if change.topic is Topic.GUARDS:
            record = new._replace(reason=reason if change.needs_reason else record.reason)
        elif change.topic is Topic.WAIVER and (name := change.case_id):
            waivers.pop(name, None)
            waivers |= {name: new.waivers[name]} if name in new.waivers else {}
    if any(change.topic is Topic.WAIVER and change.needs_reason for change in accepted):
        record = record._replace(reason=reason)
    return record._replace(waivers=waivers)
