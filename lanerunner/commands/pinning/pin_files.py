"""The bytes of each file that accepting some changes gives.

`pin LANE:CASE` in a pin that has a merge conflict settles the named entries, and the rest stay in conflict.
"""

from collections.abc import Mapping
from typing import NamedTuple

from lanerunner.budget.bases import History
from lanerunner.budget.processor import calibrate
from lanerunner.budget.records import Reference
from lanerunner.checks.registry import check_named
from lanerunner.commands.pinning.candidates import Request
from lanerunner.commands.pinning.copies import Copies
from lanerunner.commands.pinning.golden_moves import golden_contents, reason_file
from lanerunner.commands.pinning.proposal import Proposal, resulting_pin, resulting_record
from lanerunner.commands.pinning.score_changes import Scores, resulting_scores
from lanerunner.data.formats.canonical import canonical
from lanerunner.model import Status
from lanerunner.pins.changes import Change
from lanerunner.pins.conflicts import with_conflicts
from lanerunner.pins.format import VERSION, Pin
from lanerunner.pins.score_record import scores_to_bytes
from lanerunner.pins.store import DamagedReference, PinStore
from lanerunner.process.system import describe_machine


class PinFiles(NamedTuple):
    pin: Pin
    results: Mapping[str, bytes | None]
    """The files under results/; None for one that is to go."""
    goldens: dict[str, bytes | None]
    notices: list[str]
    """What is not stored, and why."""
    keeps_conflict: bool


def pin_files(store: PinStore, proposal: Proposal, accepted: list[Change], request: Request) -> PinFiles:
    candidate, reason = proposal.candidate, request.reason
    ours = resulting_pin(proposal, accepted, reason)
    theirs = _their_side(proposal, ours)
    case_ids = {*ours.entries, *theirs.entries}
    copies = Copies(store, ours, candidate)
    goldens = golden_contents(proposal.goldens, accepted)
    scores = resulting_scores(proposal.store.scores, proposal.scores, accepted, reason)
    pin_bytes = ours.to_bytes()
    if ours is not theirs:
        pin_bytes = with_conflicts(pin_bytes, theirs.to_bytes())
    results = {
        **copies.files,
        **reason_file(store, proposal.goldens, goldens, reason),
        store.reference_file: _references(store, case_ids, proposal, request),
        store.removed_file: _removals(store, proposal.olds, case_ids, reason),
        store.scores_file: _scores(proposal, scores),
        store.pin_file: pin_bytes,
        store.lane_file: resulting_record(proposal, accepted, reason).to_bytes(),
    }
    return PinFiles(ours, results, goldens, list(copies.notices()), keeps_conflict=theirs != ours)


def _their_side(proposal: Proposal, ours: Pin) -> Pin:
    """Their side of a merge conflict, with the named entries taken from `ours`, the new pin.

    If there is no conflict, or the whole lane is pinned, it returns `ours`.
    """
    named = proposal.candidate.named
    if named is None or len(proposal.olds) < 2:
        return ours
    theirs = proposal.olds[1]
    entries = {name: entry for name, entry in theirs.entries.items() if name not in named}
    entries |= {name: entry for name, entry in ours.entries.items() if name in named}
    return theirs._replace(entries=entries)


def _scores(proposal: Proposal, scores: Scores) -> bytes | None:
    """The file of these scores, with the conflicts of the cases that weren't named."""
    store = proposal.store
    if not store.score_sides:
        return scores_to_bytes(scores)
    ours = store.score_sides[0]
    unsettled = [name for name in ours if not proposal.candidate.covers(name) and store.scores_fault_of(name)]
    if not unsettled:
        return scores_to_bytes(scores)
    sides = ({**scores, **{name: side[name] for name in unsettled}} for side in store.score_sides)
    return with_conflicts(*(scores_to_bytes(side) or b"" for side in sides))


def _removals(store: PinStore, olds: list[Pin], case_ids: set[str], reason: str | None) -> bytes | None:
    """The reason for each case that went."""
    reasons = dict(store.removals())
    if reason:
        reasons |= {name: reason for pin in olds for name in pin.entries}
    removed = {name: why for name, why in reasons.items() if name not in case_ids}
    if not removed:
        return None
    return canonical(removed)


def _references(store: PinStore, case_ids: set[str], proposal: Proposal, request: Request) -> bytes | None:
    """The references that stay, and the new ones. A dry run calibrates nothing, so its bytes are a stand-in."""
    candidate = proposal.candidate
    try:
        cases = {name: stored for name, stored in store.references.items() if name in case_ids}
    except DamagedReference:
        if not request.reference:
            raise
        cases = {}
    waived = {case.id for case in candidate.lane.cases if case.is_waived}
    measured = {}
    for name, judged in candidate.judged.items():
        result = judged.result
        if result.status is not Status.PASS or name not in case_ids or not candidate.covers(name):
            continue
        is_wanted = name not in cases or (request.reference and name not in waived)
        measurement_of = check_named(result.check).measured
        if is_wanted and measurement_of and result.details:
            measured[name] = measurement_of(result.details)
    if measured and request.dry_run:
        return b""
    if measured:
        calibration = calibrate()
        machine = describe_machine()
        code = History(candidate.project).notes_on_code()
        for name, measurement in measured.items():
            result = candidate.judged[name].result
            raced = check_named(result.check).remark(result.details)
            notes = {"machine": machine, "raced": raced}
            if request.reference or name in proposal.lost_references:  # any other reason is for another change
                notes["reason"] = request.reason
            cases[name] = Reference(measurement, calibration).as_data() | code | result.details.get("base", {})
            cases[name] |= {key: note for key, note in notes.items() if note}
    if not cases:
        return None
    return canonical({"version": VERSION, "cases": cases})
