"""What `verify --static` holds: that each pin is of the lane as it is now. Nothing runs."""

import shlex
from collections.abc import Iterator

from lanerunner.checks.registry import check_named
from lanerunner.engine.lane_state import may_hide
from lanerunner.model import Case, Lane, Location, Problem
from lanerunner.pins import waivers
from lanerunner.pins.changes import lane_changes
from lanerunner.pins.entries import changed_inputs, head_of, input_digests, spec_digest
from lanerunner.pins.format import Pin, PinEntry
from lanerunner.pins.lane_record import record_of, weakenings
from lanerunner.pins.store import MAX_STORED, DamagedReference, PinStore
from lanerunner.pins.variants import store_of, strays_of
from lanerunner.spec.lanes import load_lanes
from lanerunner.spec.project import with_variant
from lanerunner.views.contents import SUFFIX
from lanerunner.workflows.run import pin_fault

_FROZEN = "undo it: the lane is frozen, and is never pinned again"


def stale(lane: Lane, store: PinStore, *, every_variant: bool, required: bool = True) -> Iterator[Problem]:
    """A lane that isn't `required` may have no pin."""
    yield from _lane_faults(lane, store)
    for variant in lane.variants if every_variant and lane.variants else (lane.variant,):
        one = lane if variant == lane.variant else load_lanes(with_variant(store.project, variant), [lane.name])[0]
        its_store = store if one is lane else store_of(store.project, one)
        if required or its_store.sha256:
            yield from _pin_faults(one, its_store)


def _pin_command(lane: Lane) -> str:
    variant = f" --variant {shlex.quote(lane.variant)}" if lane.variant else ""
    return f"lanerunner pin {shlex.quote(lane.name)}{variant}"


def _undo(lane: Lane, pin: Pin | None) -> str:
    return _FROZEN if pin and pin.frozen else f'undo it; if it is meant, {_pin_command(lane)} --reason "why"'


def _lane_faults(lane: Lane, store: PinStore) -> Iterator[Problem]:
    """Those of what all variants share."""
    step, place = _undo(lane, store.pin), Location(lane.spec_file)
    if store.record_fault and store.sha256:
        replace = f', or replace it: {_pin_command(lane)} --reason "why"' if store.owns(store.lane_file) else ""
        yield Problem(lane.name, str(store.record_fault), Location(store.lane_file), f"restore it from git{replace}")
    for change in weakenings(store.record, record_of(lane)) if store.record else ():
        yield Problem(lane.name, f"the lane is weaker than it was pinned: {change}", place, step)
    for stray in strays_of(store, lane):
        yield Problem(lane.name, f"{stray.store.pin_file} is the pin of no variant of the lane", place, step)


def _pin_faults(lane: Lane, store: PinStore) -> Iterator[Problem]:
    pin, again, place = store.pin, _pin_command(lane), Location(lane.spec_file)

    def problem(message: str, location: Location, step: str) -> Problem:
        return Problem(lane.name, f"variant {lane.variant}: {message}" if lane.variant else message, location, step)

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
    step, now, excused = _undo(lane, pin), head_of(lane), waivers.excused(store, lane)
    for change in lane_changes(pin, now):
        yield problem(f"since the lane was pinned: {change}", place, step.removesuffix(' --reason "why"'))
    if pin.contract_sha256 != now.contract_sha256:
        yield problem("contract.md is not the pinned one", Location(lane.contract_file), again)
    for case in lane.cases:
        entry = pin.entries.get(case.id)
        if entry is None or not (entry.pinned or case.id in excused):
            fault = "is not in the pin" if entry is None else "is unpinned: it had no verdict when the lane was pinned"
            yield problem(f"the case {case.id} {fault}", case.location, step if pin.frozen else again)
        elif entry.pinned:
            faults = _entry_faults(store, entry, lane, case)
            yield from (problem(f"the case {case.id} {fault}", case.location, step) for fault in faults)
    for name in sorted(pin.entries.keys() - {case.id for case in lane.cases}):
        yield problem(f"the case {name} is pinned, but gone from the spec", place, step)
    for file, fault in _stored_faults(lane, store, pin):
        yield Problem(lane.name, f"{file} {fault}", Location(file), f"restore it from git, or: {again}")
    try:
        _ = store.references
    except DamagedReference as error:
        yield Problem(lane.name, str(error), Location(store.reference_file))


def _entry_faults(store: PinStore, entry: PinEntry, lane: Lane, case: Case) -> Iterator[str]:
    if entry.spec_sha256 != spec_digest(lane, case):
        yield "or its run changed since it was pinned"
    elif (entry.check, entry.invariant) != (case.check, case.invariant):
        yield "has another check or invariant in its entry"
    elif check_named(case.check).demands(case).digested and case.expect_fail is None and not entry.digest:
        yield "has no digest in its entry"
    for name in changed_inputs(entry, input_digests(store.project, lane, case)):
        yield f"reads {name}, which is not the pinned one"
    if waivers.needs_recording(store, case):
        yield f"has a waiver that {store.lane_file} doesn't record"


def _stored_faults(lane: Lane, store: PinStore, pin: Pin) -> Iterator[tuple[str, str]]:
    files = set(store.stored_files(case.id for case in lane.cases))
    stored = {case.id for case in lane.cases if case.store}
    for name, entry in pin.entries.items():
        if not entry.digest:
            continue
        if (file := store.output_file(name)) in files or store.read(file) is not None:
            files -= {file, file + SUFFIX}
            if store.output(name, entry.digest) is None:
                yield file, f"doesn't match the pinned digest of {name}"
        elif name in stored and entry.size is not None and entry.size <= MAX_STORED and not may_hide(lane):
            yield file, f"is missing; it holds the bytes behind the digest of {name}"
    yield from ((file, "belongs to no pinned digest") for file in sorted(files))
