"""`pin`: runs lanes, and moves each one's pin if its run was green and its moves have a reason."""

import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lanerunner.diff.differences import describe_bytes
from lanerunner.engine.engine import Listener, Options, run_selection
from lanerunner.engine.lane_state import LaneState
from lanerunner.errors import LanerunnerError
from lanerunner.files.scratch import locked
from lanerunner.model import EXIT_INFRA, Project, Report, Status
from lanerunner.pins.changes import Change, entry_changes, lane_changes, same_entry
from lanerunner.pins.entries import contract_digest, entry_for
from lanerunner.pins.format import UNPINNED, Entry, NewerPin, Pin
from lanerunner.pins.lane_record import record_of, strengthenings, weakenings
from lanerunner.pins.store import PinStore
from lanerunner.pins.writing import write_results
from lanerunner.spec.contract import disagreements
from lanerunner.units import plural
from lanerunner.vcs import git
from lanerunner.views.show import listed
from lanerunner.workflows.pinning import pin_files
from lanerunner.workflows.pinning.judging import judge_for_pin
from lanerunner.workflows.run import summed_up
from lanerunner.workflows.selection import default_lanes, lanes_of, select_in


class Request(NamedTuple):
    reason: str | None = None
    reference: bool = False
    allow_infra: bool = False


class Pinning(NamedTuple):
    """What came of one lane."""

    lane: str
    exit_code: int
    outcome: str
    moves: Sequence[str] = ()
    warnings: Sequence[str] = ()


def pin(
    project: Project, names: Sequence[str], request: Request, options: Options, listener: Listener | None = None
) -> tuple[Report, list[Pinning]]:
    """Without names, every lane but the opt-in ones."""
    began = time.monotonic()
    selection, refused = [], []
    for lane in default_lanes(lanes_of(project, names), names):
        if isinstance(fault := PinStore(project, lane.name).fault, NewerPin):
            refused.append(Pinning(lane.name, 2, f"not pinned: {fault}"))
        else:
            selection.append(select_in(project, lane)._replace(gone=()))
    outcome = run_selection(project, selection, options._replace(judge=judge_for_pin, confirming=True), listener)
    report = summed_up(outcome, (), began, allow_infra=request.allow_infra)
    if outcome.interrupt:
        return report, []
    commit = git.head(project.root)
    with locked(project.root):
        return report, [*refused, *(_pin_lane(state, request, commit) for state in outcome.states.values())]


def exit_code_of(pinnings: Sequence[Pinning]) -> int:
    return min((pinning.exit_code for pinning in pinnings if pinning.exit_code), default=0)


def _pin_lane(state: LaneState, request: Request, commit: str | None) -> Pinning:
    lane = state.selected.lane
    statuses = [judged.result.status for judged in state.judged.values()]
    if red := sum(status.red for status in statuses):
        return Pinning(lane.name, 1, f"not pinned: {plural(red, 'case')} red, and a pin comes only from a green run")
    if set(statuses) == {Status.SKIPPED}:
        return Pinning(lane.name, 1, "not pinned: every case was skipped")
    store = PinStore(state.store.project, lane.name)  # read again, under the lock: another `pin` may have been quicker
    old = store.pin.entries if store.pin else {}
    entries = {entry["case_id"]: entry for entry in _entries(state, old, request.reason)}
    new = Pin(lane.name, lane.spec.get("meta", {}), lane.spec.get("frozen", False), contract_digest(lane), entries)
    changes = list(entry_changes(old, entries))
    moves = list(_moves(store, new, changes, state))
    record = record_of(lane)
    weakened = [what for was in store.readable_records for what in weakenings(was, record)]
    weakened += [str(store.record_fault)] if store.record_fault else []
    moves += [*weakened, *(strengthenings(store.record, record) if store.record else ())]
    record = record._replace(reason=request.reason if weakened else store.record.reason if store.record else None)
    changes += [Change(lane.name, "moved")] if weakened else []
    if refusal := _refusal(store, new, changes, request, Status.INFRA in statuses):
        return Pinning(lane.name, refusal[0], f"not pinned: {refusal[1]}", moves)
    try:
        files = {
            **pin_files.outputs(store, new, state),
            store.reference_file: pin_files.references(store, new, state, replace=request.reference),
            store.removed_file: pin_files.removals(store, new, request.reason),
            store.pin_file: new.to_bytes(),
            store.lane_file: record.to_bytes(),
        }
        written = write_results(store, files)
    except LanerunnerError as error:
        return Pinning(lane.name, error.exit_code, f"not pinned: {error}", moves)
    warnings = [
        *_unproven(store, new, state, request),
        *_machine_traces(state, commit),
        *(f"{found.location}: {found.message}" for found in disagreements(lane)),
    ]
    if store.pin_file in written:
        return Pinning(lane.name, 0, f"pinned in {store.pin_file}", moves, warnings)
    outcome = f"the pin is unchanged; brought up to date: {', '.join(written)}" if written else "nothing to change"
    return Pinning(lane.name, 0, outcome, moves, warnings)


def _entries(state: LaneState, old: Mapping[str, Entry], reason: str | None) -> Iterator[Entry]:
    lane, project = state.selected.lane, state.store.project
    for case in lane.cases:
        judged, before = state.judged[case.id], old.get(case.id)
        passed = judged.result.status is Status.PASS
        entry = entry_for(project, lane, case, judged.pinned if passed else None)
        untouched = before and all(before[key] == entry[key] for key in ("spec_sha256", "inputs"))
        if before and (same_entry(before, entry) or (untouched and not passed)):
            yield before
        else:
            yield entry | {"reason": reason or (before and before.get("reason"))}


def _moves(store: PinStore, new: Pin, changes: list[Change], state: LaneState) -> Iterator[str]:
    if store.pin:
        yield from lane_changes(store.pin, new)
        if store.pin.contract_sha256 != new.contract_sha256:
            yield "contract.md changed"
    added = [change for change in changes if change.kind == "added" and not change.what]
    if len(added) > 10:
        yield f"{plural(len(added), 'case')} added"
        changes = [change for change in changes if change.kind != "added" or change.what]
    for change in changes:
        digest = store.pin.digest_of(change.case_id) if store.pin and change.kind == "moved" else None
        before = digest and store.output(change.case_id, digest)
        output = state.judged[change.case_id].output if before and digest != new.digest_of(change.case_id) else None
        lines = describe_bytes(before, output.read(), ("pinned", "now")) if before and output else ()
        yield listed(str(change), (state.mask.apply(line) for line in lines) if state.mask else lines)


def _refusal(store: PinStore, new: Pin, changes: list[Change], request: Request, infra: bool) -> tuple[int, str] | None:
    again = f'lanerunner pin {store.lane} --reason "why"'
    if isinstance(store.fault, NewerPin):
        return 2, str(store.fault)
    if store.pin and store.pin.frozen and (changes or any(lane_changes(store.pin, new))):
        return 1, f"{store.pin_file} is frozen; restore what changed, or copy the lane under a new name"
    if store.fault and not request.reason:
        return 2, f"{store.fault}\nnext: {store.remedy}"
    if not request.reason and any(change.kind != "added" for change in changes):
        return 2, f"entries would move or go, and that needs a reason\nnext: {again}"
    if infra and not request.allow_infra:
        return (
            EXIT_INFRA,
            "a budget is infra\nnext: pin on a quieter machine, or pin just the content with --allow-infra",
        )
    return None


def _unproven(store: PinStore, new: Pin, state: LaneState, request: Request) -> Iterator[str]:
    """What the cases without a verdict leave undone."""
    if unpinned := [name for name, entry in new.entries.items() if entry["status"] == UNPINNED]:
        step = f"the lane is frozen, so delete {store.pin_file} and pin" if new.frozen else "pin again"
        yield listed(f"`verify` refuses unpinned cases; {step} where these give a verdict:", unpinned)
    for case in state.selected.lane.cases if request.reference else ():
        if case.check == "budget" and (status := state.judged[case.id].result.status) is not Status.PASS:
            yield f"{case.id} is {status}, so its reference was not measured"


def _machine_traces(state: LaneState, commit: str | None) -> Iterator[str]:
    """Pinned bytes that can't be the same in another folder, or after the next commit."""
    root = str(state.store.project.root)
    traces = (
        ("the project's own path", root if len(root) > 4 else None, "add redact: [{pattern: $LANE_ROOT}]"),
        ("the current commit id", commit and commit[:7], "`strip` or `redact` it"),
    )
    for name, (result, _, output) in state.judged.items():
        data = output.read() if output and "sha256" in result.details else b""
        for what, trace, mend in traces:
            if trace and (os.fsencode(trace) in data or json.dumps(trace)[1:-1].encode() in data):
                yield f"{name}: the pinned bytes hold {what}, so the pin won't last; {mend}"
