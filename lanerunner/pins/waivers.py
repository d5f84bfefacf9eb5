"""Whether a case's waiver counts today."""

from lanerunner.model import Case, Lane
from lanerunner.pins.entries import entry_of
from lanerunner.pins.store import PinStore


def is_recorded(store: PinStore, case: Case) -> bool:
    """Whether lane.json has the case's waiver, for its item and with at least as late a day."""
    if not store.record:
        return False
    recorded = store.record.waivers.get(case.written_id)
    return bool(case.waiver and recorded and recorded.until >= case.waiver.until and recorded.covers(case.item))


def needs_recording(store: PinStore, case: Case) -> bool:
    """A case that has been green is waived only through `pin --reason`."""
    entry = entry_of(store.entries, case)
    return bool(case.is_waived and entry and entry.pinned and not is_recorded(store, case))


def counts(store: PinStore, case: Case) -> bool:
    """Whether the case's waiver counts. Beside an entry that can't be read, none does."""
    return case.is_waived and not store.fault_of(case.id) and not needs_recording(store, case)


def excused(store: PinStore, lane: Lane) -> set[str]:
    """The ids of the cases that may be unpinned: those that are waived, and those that come after one."""
    ids: set[str] = set()
    gates: set[str] = set()
    for case in lane.cases:
        if counts(store, case) or gates.intersection(case.after):
            ids.add(case.id)
            gates |= {case.id, case.written_id}
    return ids
