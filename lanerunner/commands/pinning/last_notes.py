"""What `pin --from-last` and `run --failed` need to know of a run beside its verdicts."""

from collections.abc import Iterable
from contextlib import suppress

from lanerunner.engine.lane_state import LaneState
from lanerunner.errors import LanerunnerError
from lanerunner.files.blob import sha256
from lanerunner.model import Case, Project, Status
from lanerunner.pins.store import PinStore
from lanerunner.state.last_run import CaseRun
from lanerunner.trees import git
from lanerunner.trees.snapshot import Snapshot


def note_run(project: Project, states: Iterable[LaneState], *, by_pin: bool = False) -> None:
    """Adds a snapshot of the tree to the record of each lane that differs from its pin, and notes what `pin` judged.

    A green run gets no snapshot, so that it doesn't wait for git.
    """
    snapshot = None
    for state in states:
        differs = any(record.differs_from_pin or "output" in record.result.kept for record in state.judged.values())
        if not differs and not by_pin:
            continue
        record = state.last.read()
        if by_pin:
            judged = (case for case in state.selected.cases if case.id in record.cases)
            confirmed = {case.id: _confirmed(record.cases[case.id], case, state.store) for case in judged}
            record = record._replace(cases={**record.cases, **confirmed})
        if differs and git.in_repository(project.root):
            with suppress(LanerunnerError, OSError):
                snapshot = snapshot or Snapshot.take(project.root).to_json()
                record = record._replace(snapshots={**record.snapshots, state.began: snapshot})
        if record.cases:
            state.last.write(record)


def _confirmed(run: CaseRun, case: Case, store: PinStore) -> CaseRun:
    if not run.entry.only_pin_differs or run.status != Status.PASS:
        return run._replace(confirmed=True, replaces=None)
    golden = case.golden.path if case.golden else None
    run = run._replace(confirmed=True, golden=golden)
    return run._replace(replaces=_recorded_digest(store, run))


def awaits_pinning(case: CaseRun, store: PinStore) -> bool:
    """Whether `pin` passed the case in order to replace its entry, and the entry is still there."""
    return case.replaces is not None and case.replaces == _recorded_digest(store, case)


def _recorded_digest(store: PinStore, case: CaseRun) -> str:
    """A digest of the case's golden, or else of its entry."""
    if case.golden:
        return sha256(repr(store.read(case.golden)).encode())
    return sha256(repr(store.entries.get(case.case_id)).encode())
