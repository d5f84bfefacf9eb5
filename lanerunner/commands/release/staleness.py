"""What `verify --static` holds: that each pin is of the lane as it is now. Nothing runs."""

from collections.abc import Iterator, Sequence

from lanerunner.checks.registry import check_named
from lanerunner.commands.named_files import orphans_of
from lanerunner.commands.run import pin_fault
from lanerunner.data.views.contents import SUFFIX
from lanerunner.engine.masking import may_hide
from lanerunner.files.blob import MAX_STORED
from lanerunner.model import Case, Lane, Location, Problem
from lanerunner.pins import waivers
from lanerunner.pins.changes import lane_changes
from lanerunner.pins.drift import as_problems, differences, pin_command, undo_step
from lanerunner.pins.entries import entry_of, head_of, present_ids, spec_digest
from lanerunner.pins.format import Pin, PinEntry
from lanerunner.pins.lane_record import record_of, weakenings
from lanerunner.pins.store import NOT_STORED, DamagedReference, PinStore
from lanerunner.pins.variants import misplaced_pins, store_of
from lanerunner.spec.lanes import load_lanes
from lanerunner.spec.project import with_variant


def stale(lane: Lane, store: PinStore, *, every_variant: bool, required: bool) -> Iterator[Problem]:
    """Yields the ways in which a lane's pins are out of date. A lane that isn't `required` may have no pin."""
    yield from _lane_faults(lane, store)
    variants: Sequence[str | None] = [lane.variant]
    if every_variant and lane.variants:
        variants = lane.variants
    for variant in variants:
        if variant == lane.variant:
            variant_lane, variant_store = lane, store
        else:
            variant_lane = load_lanes(with_variant(store.project, variant), [lane.name])[0]
            variant_store = store_of(store.project, variant_lane)
        if required or variant_store.sha256:
            yield from _pin_faults(variant_lane, variant_store)


def _lane_faults(lane: Lane, store: PinStore) -> Iterator[Problem]:
    """Yields the faults of what all variants share."""
    step = undo_step(store.project, lane, store.pin)
    place = Location(lane.spec_file)
    if store.record_fault and store.sha256:
        remedy = "restore it from git"
        if store.owns(store.lane_file):
            remedy += f', or replace it: {pin_command(store.project, lane)} --reason "why"'
        yield Problem(lane.name, str(store.record_fault), Location(store.lane_file), remedy)
    if store.record:
        for change in weakenings(store.record, record_of(lane)):
            yield Problem(lane.name, f"the lane is weaker than it was pinned: {change}", place, step)
    for other in misplaced_pins(store, lane):
        yield Problem(lane.name, f"{other.store.pin_file} is the pin of no variant of the lane", place, step)


def _pin_faults(lane: Lane, store: PinStore) -> Iterator[Problem]:
    pin = store.pin
    again = pin_command(store.project, lane)
    place = Location(lane.spec_file)

    def problem(message: str, location: Location, step: str) -> Problem:
        if lane.variant:
            message = f"variant {lane.variant}: {message}"
        return Problem(lane.name, message, location, step)

    if store.fault:
        yield pin_fault(store)
        return
    if pin is None:
        yield problem(
            f"the lane has no pin: {store.pin_file} is not there, or is no pin",
            place,
            again,
        )
        return
    step = undo_step(store.project, lane, pin)
    now = head_of(lane)
    excused = waivers.excused(store, lane)
    unpinned_step = step if pin.frozen else again
    for change in lane_changes(pin, now):
        yield problem(f"since the lane was pinned: {change}", place, undo_step(store.project, lane, pin, options=""))
    if pin.contract_sha256 != now.contract_sha256:
        yield problem("contract.md is not the pinned one", Location(lane.contract_file), again)
    yield from as_problems(lane, differences(store, lane, lane.cases))
    for case in lane.cases:
        entry = entry_of(pin.entries, case)
        if entry is None:
            yield problem(f"the case {case.id} is not in the pin", case.location, unpinned_step)
        elif not entry.pinned and case.id not in excused:
            message = f"the case {case.id} is unpinned: it had no verdict when the lane was pinned"
            yield problem(message, case.location, unpinned_step)
        elif entry.pinned:
            faults = _entry_faults(store, entry, lane, case)
            yield from (problem(f"the case {case.id} {fault}", case.location, step) for fault in faults)
    for name in sorted(pin.entries.keys() - present_ids(lane)):
        yield problem(f"the case {name} is pinned, but gone from the spec", place, step)
    for file in orphans_of(store.project, lane).values():
        yield problem(f"the input of the golden {file} is gone", Location(file), step)
    for file, fault in _stored_faults(lane, store, pin):
        yield Problem(lane.name, f"{file} {fault}", Location(file), f"restore it from git, or: {again}")
    if store.scores_fault:
        yield problem(str(store.scores_fault), Location(store.scores_file), store.scores_remedy)
    try:
        _ = store.references
    except DamagedReference as error:
        yield Problem(lane.name, str(error), Location(store.reference_file))


def _entry_faults(store: PinStore, entry: PinEntry, lane: Lane, case: Case) -> Iterator[str]:
    """What is amiss beside an edit or a changed input."""
    fault = None
    if (entry.check, entry.invariant) != (case.check, case.invariant):
        fault = "has another check or invariant in its entry"
    elif _has_digest(case) and not entry.digest:
        fault = "has no digest in its entry"
    elif _lacks_rows(store, case):
        fault = f"has no rows in {store.scores_file}"
    if fault and entry.spec_sha256 == spec_digest(lane, case):
        yield fault
    if waivers.needs_recording(store, case):
        yield f"has a waiver that {store.lane_file} doesn't record"


def _has_digest(case: Case) -> bool:
    """Whether the case's entry is to hold the digest of its output."""
    if case.expect_fail is not None or (case.golden and not case.golden.frozen):
        return False
    return check_named(case.check).demands(case).digested


def _lacks_rows(store: PinStore, case: Case) -> bool:
    """Whether the case has `worse_by`, and nothing to be compared with. Damaged scores are a fault of their own."""
    if store.scores_fault or case.expect_fail is not None or not check_named(case.check).demands(case).noisy:
        return False
    return case.id not in store.scores or not store.scores[case.id].row_passes


def _stored_faults(lane: Lane, store: PinStore, pin: Pin) -> Iterator[tuple[str, str]]:
    files = set(store.stored_files(case.id for case in lane.cases))
    stored = {case.id for case in lane.cases if case.store and not case.golden}
    for name, entry in pin.entries.items():
        if not entry.digest:
            continue
        file = store.output_file(name)
        if file in files or store.read(file) is not None:
            files -= {file, file + SUFFIX}
            if store.output(name, entry.digest) is None:
                yield file, f"doesn't match the pinned digest of {name}"
        elif store.read(file + SUFFIX) == NOT_STORED:
            files.discard(file + SUFFIX)
        elif name in stored and entry.size is not None and entry.size <= MAX_STORED and not may_hide(lane):
            yield file, f"is missing; it holds the bytes behind the digest of {name}"
    yield from ((file, "belongs to no pinned digest") for file in sorted(files))
