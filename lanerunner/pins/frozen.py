"""What a frozen lane holds still beside its outputs: the files that state its promise."""

from lanerunner.model import Case, Lane
from lanerunner.pins.entries import changed_inputs, input_digests
from lanerunner.pins.store import PinStore
from lanerunner.views.show import listed


def changed_frozen_inputs(store: PinStore, lane: Lane, case: Case) -> str | None:
    """A message, if the lane is frozen and an input of the case is not the pinned one."""
    if store.pin is None or not store.pin.frozen or case.id not in store.pin.entries:
        return None
    changed = changed_inputs(store.pin.entries[case.id], input_digests(store.project, lane, case))
    return listed("the lane is frozen, and these inputs are not the pinned ones:", changed) if changed else None
