"""The files that go with a pin: the outputs behind its digests, references, and the reasons for cases that went."""

from lanerunner.checks.registry import check_named
from lanerunner.formats.canonical import canonical
from lanerunner.model import Status
from lanerunner.pins.format import VERSION, Pin
from lanerunner.pins.recovery import Recovery
from lanerunner.pins.store import MAX_STORED, DamagedReference, PinStore
from lanerunner.timing.records import Reference
from lanerunner.views.contents import SUFFIX, packed, parts_behind, without_secrets
from lanerunner.workflows.pinning.candidates import Candidate


def outputs(store: PinStore, new: Pin, candidate: Candidate) -> dict[str, bytes | None]:
    """By file; None for one that is to go. An entry that doesn't move keeps its output, unless that holds a secret."""
    names = new.entries.keys() if candidate.named is None else candidate.named
    files: dict[str, bytes | None] = dict.fromkeys(
        store.stored_files(names)
        if candidate.named is None
        else (store.output_file(name) + ending for name in names for ending in ("", SUFFIX))
    )
    unstored = {case.id for case in candidate.lane.cases if not case.store}
    recovery, mask = Recovery(store), candidate.mask
    for name in names - unstored:
        if not (digest := new.digest_of(name)):
            continue
        judged, file = candidate.judged.get(name), store.output_file(name)
        if judged and judged.output and judged.output.sha256() == digest and judged.output.size <= MAX_STORED:
            data, parts = judged.output.read(), parts_behind(judged.output)
        elif file in files and (kept := recovery.output(name, digest)) is not None:
            data, parts = kept, store.parts(name)
        else:
            continue
        files[file] = None if mask and mask.found_in(data) else data
        parts = without_secrets(parts, mask.found_in) if mask else parts
        if parts and files[file] is not None:
            files[file + SUFFIX] = packed(parts)
    return files


def references(
    store: PinStore, new: Pin, candidate: Candidate, *, replace: bool, measure: bool, reason: str | None
) -> bytes | None:
    """Without `measure` the machine isn't calibrated, and the bytes only stand in for those that it would give."""
    try:
        cases = {name: stored for name, stored in store.references.items() if name in new.entries}
    except DamagedReference:
        if not replace:
            raise
        cases = {}
    waived = {case.id for case in candidate.lane.cases if case.is_waived}
    measured = {
        name: read(judged.result.details)
        for name, judged in candidate.judged.items()
        if judged.result.status is Status.PASS
        and judged.result.details
        and (read := check_named(judged.result.check).measured)
        and name in new.entries
        and (candidate.named is None or name in candidate.named)
        and (name not in cases or (replace and name not in waived))
    }
    if measured and not measure:
        return b""
    if measured:
        from lanerunner.process.calibrate import calibrate
        from lanerunner.process.system import describe_machine
        from lanerunner.workflows.diagnosis.reference_commit import measured_on

        calibration, machine = calibrate(), describe_machine()
        for case in (case for case in candidate.lane.cases if case.id in measured):
            raced = check_named(case.check).score(candidate.judged[case.id].result.details)
            notes = {"code": measured_on(candidate.project, case), "reason": reason, "raced": raced}
            reference = Reference(measured[case.id], calibration).as_data()
            cases[case.id] = {**reference, "machine": machine, **{key: note for key, note in notes.items() if note}}
    return canonical({"version": VERSION, "cases": cases}) if cases else None


def removals(store: PinStore, old: list[Pin], new: Pin, reason: str | None) -> bytes | None:
    gone = [name for pin in old for name in pin.entries] if reason else []
    removed = {
        name: why for name, why in (store.removals() | dict.fromkeys(gone, reason)).items() if name not in new.entries
    }
    return canonical(removed) if removed else None
