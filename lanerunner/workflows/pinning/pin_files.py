"""What `pin` keeps beside a pin: the outputs behind its digests, references, and the reasons for cases that went."""

from lanerunner.engine.lane_state import LaneState
from lanerunner.formats.canonical import canonical
from lanerunner.model import Status
from lanerunner.pins.format import VERSION, Pin
from lanerunner.pins.store import DamagedReference, PinStore
from lanerunner.timing.records import Measurement, Reference


def outputs(store: PinStore, new: Pin, state: LaneState) -> dict[str, bytes | None]:
    """By file; None for one that is to go. A case without a verdict keeps its output, unless that holds a secret."""
    files: dict[str, bytes | None] = dict.fromkeys(store.stored_files(new.entries))
    for case in state.selected.lane.cases:
        judged, digest = state.judged[case.id], new.digest_of(case.id)
        if not digest or not case.spec.get("store", True):
            continue
        if judged.output and judged.result.status is Status.PASS:
            files[store.output_file(case.id)] = judged.output.read()
        elif (kept := store.output(case.id, digest)) is not None and not (state.mask and state.mask.found_in(kept)):
            files[store.output_file(case.id)] = kept
    return files


def references(store: PinStore, new: Pin, state: LaneState, *, replace: bool) -> bytes | None:
    try:
        cases = {name: stored for name, stored in store.references.items() if name in new.entries}
    except DamagedReference:
        if not replace:
            raise
        cases = {}
    measured = {
        name: Measurement(**result.details["measurement"])
        for name, (result, _, _) in state.judged.items()
        if result.status is Status.PASS and "measurement" in result.details and (replace or name not in cases)
    }
    if measured:
        from lanerunner.process.calibrate import calibrate
        from lanerunner.process.system import describe_machine

        calibration, machine = calibrate(), describe_machine()
        cases |= {name: {**Reference(run, calibration).as_data(), "machine": machine} for name, run in measured.items()}
    return canonical({"version": VERSION, "cases": cases}) if cases else None


def removals(store: PinStore, new: Pin, reason: str | None) -> bytes | None:
    reasons = store.removals() | dict.fromkeys(store.pin.entries if store.pin else (), reason)
    removed = {name: why for name, why in reasons.items() if name not in new.entries}
    return canonical(removed) if removed else None
