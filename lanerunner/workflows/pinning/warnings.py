"""What `pin` warns of once it has written a pin."""

import json
import os
from collections.abc import Iterator

from lanerunner.model import Status
from lanerunner.pins.format import Pin
from lanerunner.pins.store import PinStore
from lanerunner.pins.variants import store_of
from lanerunner.pins.waivers import excused
from lanerunner.spec.contract import disagreements
from lanerunner.views.show import listed
from lanerunner.workflows.pinning.candidates import Candidate


def warnings_of(candidate: Candidate, new: Pin, commit: str | None, *, reference: bool) -> Iterator[str]:
    lane = candidate.lane
    yield from _unpinned(candidate, new, store_of(candidate.project, lane))
    for name, judged in candidate.judged.items() if reference else ():
        if judged.result.check == "budget" and judged.result.status is not Status.PASS:
            yield f"{name} is {judged.result.status}, so its reference was not measured"
    yield from _machine_traces(candidate, commit)
    yield from (f"{found.location}: {found.message}" for found in disagreements(lane))


def _unpinned(candidate: Candidate, new: Pin, store: PinStore) -> Iterator[str]:
    unpinned = [name for name, entry in new.entries.items() if not entry.pinned and name in candidate.judged]
    if unpinned and not new.frozen:
        waived = excused(store, candidate.lane)
        unpinned = [name for name in unpinned if name not in waived]
    if unpinned:
        step = f"the lane is frozen, so delete {store.pin_file} and pin" if new.frozen else "pin again"
        yield listed(f"`verify` refuses unpinned cases; {step} where these give a verdict:", unpinned)


def _machine_traces(candidate: Candidate, commit: str | None) -> Iterator[str]:
    """Pinned bytes that can't be the same in another folder, or after the next commit."""
    root = str(candidate.project.root)
    traces = (
        ("the project's own path", root if len(root) > 4 else None, "add redact: [{pattern: $LANE_ROOT}]"),
        ("the current commit id", commit and commit[:7], "`strip` or `redact` it"),
    )
    for name, judged in candidate.judged.items():
        data = judged.output.read() if judged.output else b""
        for what, trace, mend in traces:
            if trace and (os.fsencode(trace) in data or json.dumps(trace)[1:-1].encode() in data):
                yield f"{name}: the pinned bytes hold {what}, so the pin won't last; {mend}"
