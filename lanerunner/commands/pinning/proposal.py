"""What `pin` would change in one lane, as a list, and the pin that results from accepting part of that list."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from lanerunner.checks.budget.keys import has_relative_limit
from lanerunner.commands.pinning.candidates import Candidate
from lanerunner.commands.pinning.golden_moves import GoldenMove, golden_moves
from lanerunner.commands.pinning.score_changes import Scores, proposed_scores, with_score_changes, without_noise
from lanerunner.engine.lane_state import CaseRecord
from lanerunner.model import Case, CaseId, Lane, Status
from lanerunner.pins.changes import Change, Topic, entry_changes, guard_changes, head_changes, waiver_changes
from lanerunner.pins.entries import Inputs, changed_inputs, head_of, spec_digest
from lanerunner.pins.format import Pin, PinEntry
from lanerunner.pins.lane_record import LaneRecord, record_of
from lanerunner.pins.recovery import Recovery
from lanerunner.pins.store import DamagedReference, PinStore
from lanerunner.pins.variants import MisplacedPin, existing_stores, misplaced_pins, store_of


class Proposal(NamedTuple):
    candidate: Candidate
    store: PinStore
    olds: list[Pin]
    """What can be read of the pin: nothing, the pin, or both sides of a merge conflict. Changes are to the first."""
    new: Pin
    """The pin if every change is accepted."""
    record: LaneRecord
    misplaced: list[MisplacedPin]
    changes: list[Change]
    scores: Scores
    goldens: Mapping[str, GoldenMove]
    """What each change to a golden writes, by case id."""
    lost_references: list[str]
    """The ids of the pinned cases that would get a new reference in place of a missing one."""

    @property
    def old_entries(self) -> Mapping[str, PinEntry]:
        if not self.olds:
            return {}
        return self.olds[0].entries


def propose(candidate: Candidate, *, has_reason: bool) -> Proposal:
    """Reads the pin anew: another `pin` may have moved it while the lane ran."""
    lane, project = candidate.lane, candidate.project
    store = store_of(project, lane)
    olds = Recovery(store).pins()
    record = record_of(lane)
    misplaced = misplaced_pins(store, lane)
    old = olds[0].entries if olds else {}
    new = head_of(lane)._replace(entries={entry.case_id: entry for entry in _entries(candidate, old)})
    lost = _lost_references(candidate, store, old)
    changes = [*_repairs(candidate, store, misplaced, lost), *_lane_changes(store, lane, olds, new, record)]
    scores = proposed_scores(candidate, store.scores, new, frozen=any(pin.frozen for pin in olds))
    entries = [_excused(change, old, candidate) for change in entry_changes(old, new.entries)]
    if not has_reason:
        scores = without_noise(store.scores, scores, entries, candidate)
    changes += with_score_changes(entries, store.scores, scores, candidate)
    goldens = golden_moves(candidate, store)
    changes += (move.change for move in goldens.values())
    named = [change for change in changes if _is_named(change, candidate)]
    return Proposal(candidate, store, olds, new, record, misplaced, named, scores, goldens, lost)


def _lost_references(candidate: Candidate, store: PinStore, old: Mapping[str, PinEntry]) -> list[str]:
    """The passing cases that are pinned with a limit relative to a reference, and have none that can be read."""
    relative = [name for name, entry in old.items() if entry.check == "budget" and has_relative_limit(entry.details)]
    if not relative:
        return []
    try:
        references = store.references
    except DamagedReference:
        references = {}
    passed = {name for name, judged in candidate.judged.items() if judged.result.status is Status.PASS}
    return [name for name in relative if name in passed and candidate.covers(name) and name not in references]


def _repairs(candidate: Candidate, store: PinStore, misplaced: list[MisplacedPin], lost: list[str]) -> Iterator[Change]:
    """One change for all that is damaged, misplaced or lost. A conflict counts only if a named entry is in it."""
    faults = [store.record_fault, store.scores_fault, *misplaced]
    if candidate.named is None or any(map(store.fault_of, candidate.named)):
        faults.insert(0, store.fault)
    repairs = tuple(str(fault) for fault in faults if fault)
    repairs += tuple(f"the pinned reference of {name} is missing from {store.reference_file}" for name in lost)
    if repairs:
        yield Change(Topic.REPAIR, None, repairs, needs_reason=True)


def _lane_changes(store: PinStore, lane: Lane, olds: list[Pin], new: Pin, record: LaneRecord) -> Iterator[Change]:
    """The changes to the pin's head, to the guards and to the waivers."""
    if olds:
        yield from head_changes(olds[0], new)
    yield from guard_changes(store.readable_records, record)
    pins = list(olds)
    if record.waivers and lane.variants:
        pins += (pin for other in existing_stores(store.project, lane.name) for pin in other.readable_pins)
    yield from waiver_changes(next(iter(store.readable_records), LaneRecord()), record, _green(pins, lane))


def _excused(change: Change, old: Mapping[str, PinEntry], candidate: Candidate) -> Change:
    """Lets a change go without a reason if it only comes from freezing the lane.

    Freezing replaces the one entry that a glob's goldens shared with an entry for each golden.
    """
    project, lane = candidate.project, candidate.lane
    before = old.get(change.case_id or "")
    if not lane.frozen or before is None or "golden" not in before.details:
        return change
    case = next((case for case in lane.cases if case.written_id == before.case_id != case.entry_id), None)
    if case is None or spec_digest(lane, case) != before.spec_sha256:
        return change
    if Inputs(project, lane).digests(case._replace(item=None)) != before.inputs:
        return change
    return change._replace(what=("gains the digest of each golden",), needs_reason=False)


def _green(pins: list[Pin], lane: Lane) -> set[str]:
    """The written ids of the cases that one of these pins has a verdict for."""
    pinned = {name for pin in pins for name, entry in pin.entries.items() if entry.pinned}
    return {case.written_id for case in lane.cases if case.entry_id in pinned}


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
    inputs = Inputs(candidate.project, lane)
    by_entry: dict[str, Case] = {}
    for case in lane.cases:
        if case.id not in candidate.judged or (case.problem and case.written_id in unseen):
            continue
        if case.entry_id not in by_entry or candidate.judged[case.id].result.status is Status.PASS:
            by_entry[case.entry_id] = case
    for name, case in by_entry.items():
        yield _entry(case, candidate.judged[case.id], inputs, old.get(name))
    for case, entries in unseen.values():
        digest = spec_digest(lane, case)
        for entry in entries:
            if entry.spec_sha256 == digest:
                yield entry
            else:
                yield entry.without_verdict(digest)


def _unseen_items(candidate: Candidate, old: Mapping[str, PinEntry]) -> dict[str, tuple[Case, list[PinEntry]]]:
    """By written id, the entries whose files a `for_each` glob didn't find here. If it was skipped, they stay."""
    lane = candidate.lane
    globs = {case.written_id: case for case in lane.cases if case.item_globs and case.id in candidate.judged}
    for case in lane.cases:
        judged = candidate.judged.get(case.id)
        if judged and judged.result.status is not Status.SKIPPED:
            globs.pop(case.written_id, None)
    unseen: dict[str, tuple[Case, list[PinEntry]]] = {}
    for name in sorted(old.keys() - {case.entry_id for case in lane.cases}):
        glob_case = globs.get(CaseId.parse(name).written)
        if glob_case:
            unseen.setdefault(glob_case.written_id, (glob_case, []))[1].append(old[name])
    return unseen


def _entry(case: Case, judged: CaseRecord, inputs: Inputs, before: PinEntry | None) -> PinEntry:
    passed = judged.result.status is Status.PASS
    details = judged.entry.details if passed else None
    entry = inputs.entry(case, details, judged.entry.row_digests)
    if before is None:
        return entry
    untouched = before.spec_sha256 == entry.spec_sha256 and not changed_inputs(before, entry.inputs)
    if untouched and not passed:
        return before
    if case.is_waived and before.pinned and before.check == entry.check and (untouched or not passed):
        return entry._replace(pinned=True, details=before.details)  # what a mend must bring back
    return entry


def resulting_pin(proposal: Proposal, accepted: Collection[Change], reason: str | None) -> Pin:
    new = proposal.new
    topics = {change.topic for change in accepted}
    entries = dict(proposal.old_entries)
    for change in accepted:
        name = change.case_id
        if change.topic is Topic.ENTRY and name:
            before = entries.pop(name, None)
            if name in new.entries:
                entries[name] = new.entries[name]._replace(reason=reason or _lasting_reason(before, new.entries[name]))
    if not proposal.olds:
        whole = proposal.candidate.named is None and entries.keys() == new.entries.keys()
        return new._replace(entries=entries, frozen=new.frozen and whole)
    old = proposal.olds[0]
    head = new if Topic.HEAD in topics else old
    contract = new.contract_sha256 if Topic.CONTRACT in topics else old.contract_sha256
    return head._replace(contract_sha256=contract, entries=entries)


def _lasting_reason(old: PinEntry | None, new: PinEntry) -> str | None:
    """An entry keeps its reason if it was unpinned, or only gains digests that an earlier release didn't record."""
    if old is None:
        return None
    only_gains = old._replace(reason=None, inputs=new.inputs) == new and not changed_inputs(old, new.inputs)
    if only_gains or not old.pinned:
        return old.reason
    return None


def resulting_record(proposal: Proposal, accepted: Collection[Change], reason: str | None) -> LaneRecord:
    new = proposal.record
    record = next(iter(proposal.store.readable_records), new._replace(waivers={}))
    waivers = dict(record.waivers)
    for change in accepted:
        name = change.case_id
        if change.topic is Topic.GUARDS and change.needs_reason:
            record = new._replace(reason=reason)
        elif change.topic is Topic.GUARDS:
            record = new._replace(reason=record.reason)
        elif change.topic is Topic.WAIVER and name:
            waivers.pop(name, None)
            if name in new.waivers:
                waivers[name] = new.waivers[name]
    if any(change.topic is Topic.WAIVER and change.needs_reason for change in accepted):
        record = record._replace(reason=reason)
    return record._replace(waivers=waivers)
