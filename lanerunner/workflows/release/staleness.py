"""What `verify --static` holds: that each pin is of the lane as it is now. Nothing runs."""

from collections.abc import Iterator

from lanerunner.checks.registry import check_named
from lanerunner.engine.lane_state import may_hide
from lanerunner.model import Case, Lane, Location, Problem, Project
from lanerunner.pins.changes import lane_changes
from lanerunner.pins.entries import changed_inputs, contract_digest, input_digests, spec_digest
from lanerunner.pins.format import UNPINNED, Pin
from lanerunner.pins.lane_record import record_of, weakenings
from lanerunner.pins.store import MAX_STORED, DamagedReference, PinStore, pinned_lanes
from lanerunner.spec.project import lane_names
from lanerunner.workflows.run import pin_fault


def pins_without_lanes(project: Project) -> Iterator[Problem]:
    for name in pinned_lanes(project, but=set(lane_names(project))):
        store = PinStore(project, name)
        step = f"restore the lane; if it is meant to go, remove {store.pin_file} and {store.folder}/ too"
        yield Problem(name, f"{store.pin_file} is the pin of no lane", Location(store.pin_file), step)


def stale(lane: Lane, store: PinStore) -> Iterator[Problem]:
    pin, again = store.pin, f"lanerunner pin {lane.name}"
    if store.fault:
        yield pin_fault(store)
        return
    if pin is None:
        yield Problem(lane.name, f"the lane has no pin: there is no {store.pin_file}", Location(lane.spec_file), again)
        return
    step = f'undo it; if it is meant, {again} --reason "why"'
    if pin.frozen:
        step = "undo it: the lane is frozen, and is never pinned again"
    now = Pin(lane.name, lane.spec.get("meta", {}), lane.spec.get("frozen", False), contract_digest(lane), {})
    for change in lane_changes(pin, now):
        mend = step if pin.frozen else f"undo it; if it is meant, {again}"
        yield Problem(lane.name, f"since the lane was pinned: {change}", Location(lane.spec_file), mend)
    if store.record_fault:
        yield Problem(lane.name, str(store.record_fault), Location(store.lane_file), "restore it from git")
    for change in weakenings(store.record, record_of(lane)) if store.record else ():
        yield Problem(lane.name, f"the lane is weaker than it was pinned: {change}", Location(lane.spec_file), step)
    if pin.contract_sha256 != now.contract_sha256:
        yield Problem(lane.name, "contract.md is not the pinned one", Location(lane.contract_file), again)
    for case in lane.cases:
        entry = pin.entries.get(case.id)
        if entry is None or entry["status"] == UNPINNED:
            fault = "is not in the pin" if entry is None else "is unpinned: it had no verdict when the lane was pinned"
            yield Problem(lane.name, f"the case {case.id} {fault}", case.location, step if pin.frozen else again)
        else:
            faults = _entry_faults(store, pin, lane, case)
            yield from (Problem(lane.name, f"the case {case.id} {fault}", case.location, step) for fault in faults)
    for name in sorted(pin.entries.keys() - {case.id for case in lane.cases}):
        yield Problem(lane.name, f"the case {name} is pinned, but gone from the spec", Location(lane.spec_file), step)
    yield from _stored_faults(lane, store, pin)


def _entry_faults(store: PinStore, pin: Pin, lane: Lane, case: Case) -> Iterator[str]:
    entry = pin.entries[case.id]
    if entry["spec_sha256"] != spec_digest(lane, case):
        yield "or its run changed since it was pinned"
    elif (entry["check"], entry.get("invariant")) != (case.check, case.spec.get("invariant")):
        yield "has another check or invariant in its entry"
    elif (
        check_named(case.check).demands(case).digested and "expect_fail" not in case.spec and not pin.digest_of(case.id)
    ):
        yield "has no digest in its entry"
    for name in changed_inputs(entry, input_digests(store.project, lane, case)):
        yield f"reads {name}, which is not the pinned one"


def _stored_faults(lane: Lane, store: PinStore, pin: Pin) -> Iterator[Problem]:
    def problem(file: str, fault: str) -> Problem:
        return Problem(
            lane.name, f"{file} {fault}", Location(file), f"restore it from git, or: lanerunner pin {lane.name}"
        )

    files = set(store.stored_files(case.id for case in lane.cases))
    cases = {case.id: case for case in lane.cases}
    for name, entry in pin.entries.items():
        if not (digest := pin.digest_of(name)):
            continue
        if (file := store.output_file(name)) in files or store.read(file) is not None:
            files.discard(file)
            if store.output(name, digest) is None:
                yield problem(file, f"doesn't match the pinned digest of {name}")
        elif name in cases and cases[name].spec.get("store", True) and _small(entry["details"]) and not may_hide(lane):
            yield problem(file, f"is missing; it holds the bytes behind the digest of {name}")
    yield from (problem(file, "belongs to no pinned digest") for file in sorted(files))
    try:
        _ = store.references
    except DamagedReference as error:
        yield Problem(lane.name, str(error), Location(store.reference_file))


def _small(details: dict[str, object]) -> bool:
    return isinstance(size := details.get("bytes"), int) and size <= MAX_STORED
