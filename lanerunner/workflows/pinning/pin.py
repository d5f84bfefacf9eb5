"""`pin`: runs lanes, proposes each one's changes, and applies those that are accepted."""

import shlex
import time
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from lanerunner.checks.common.base import Verdict
from lanerunner.engine.engine import Listener, Options, run_selection
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.errors import LanerunnerError, Refusal
from lanerunner.model import EXIT_INFRA, Project, Report, Status
from lanerunner.pins.changes import Change, Topic
from lanerunner.pins.format import NewerPin
from lanerunner.pins.store import PinStore
from lanerunner.pins.variants import existing_stores, store_of
from lanerunner.pins.writing import check_place, move_pin, pending_files, write_results
from lanerunner.process.scratch import locked
from lanerunner.units import plural
from lanerunner.vcs import git
from lanerunner.views.show import listed
from lanerunner.workflows.diagnosis.races import racing
from lanerunner.workflows.diagnosis.rivals import RaceFlags
from lanerunner.workflows.pinning import pin_files
from lanerunner.workflows.pinning.candidates import Candidate, Target, targets_of
from lanerunner.workflows.pinning.from_last import Recalled, recall
from lanerunner.workflows.pinning.judging import judge_against, judge_for_pin
from lanerunner.workflows.pinning.last_tree import remember_tree
from lanerunner.workflows.pinning.proposal import Proposal, propose, resulting_pin, resulting_record
from lanerunner.workflows.pinning.showing import Shown, shown, summary
from lanerunner.workflows.pinning.warnings import warnings_of
from lanerunner.workflows.run import summed_up


class Request(NamedTuple):
    names: Sequence[str] = ()
    reason: str | None = None
    reference: bool = False
    allow_infra: bool = False
    dry_run: bool = False
    from_last: bool = False


class Pinning(NamedTuple):
    """What came of one lane."""

    lane: str
    exit_code: int
    outcome: str
    moves: Sequence[str] = ()
    warnings: Sequence[str] = ()


class Reviewer(Protocol):
    def choose(self, lane: str, items: Sequence[Shown]) -> list[Change]:
        """Those that the person accepts."""

    def ask_reason(self) -> str: ...


class TooSlow(LanerunnerError):
    exit_code = EXIT_INFRA


def gather(
    project: Project, request: Request, options: Options, listener: Listener | None = None
) -> tuple[Report, list[Candidate | Pinning]]:
    """Runs what is to be pinned. A lane that can't be pinned, whatever it gives, is refused without running."""
    began = time.monotonic()
    targets: list[Target] = []
    recalled: dict[str, Recalled] = {}
    refused = []
    for target in targets_of(project, request.names):
        lane, store = target.selected.lane, target.selected.store
        try:
            _check_store(store, whole=target.named is None)
            if request.from_last:
                recalled[lane.name] = recall(project, target)
                recalled[lane.name].wait()
                target = target._replace(selected=target.selected._replace(cases=recalled[lane.name].unconfirmed))
            targets.append(target)
        except LanerunnerError as error:
            refused.append(_not_pinned(store, error))

    def confirm(evidence: CaseEvidence) -> Verdict:
        return judge_against(recalled[evidence.task.lane.name].verdicts[evidence.task.case.id], evidence)

    options = options._replace(judge=confirm if request.from_last else judge_for_pin, confirming=True)
    with racing(project, options, RaceFlags(accepting=request.reference and bool(request.reason))) as options:
        outcome = run_selection(project, [target.selected for target in targets], options, listener)
    remember_tree(project, outcome.states.values())
    candidates = []
    for target, state in zip(targets, outcome.states.values(), strict=True):
        lane = target.selected.lane
        judged = (recalled[lane.name].records(lane) if request.from_last else {}) | state.judged
        candidates.append(Candidate(project, lane, target.named, judged, state.mask))
    return summed_up(outcome, (), began, allow_infra=request.allow_infra), [*refused, *candidates]


def exit_code_of(pinnings: Sequence[Pinning]) -> int:
    return min((pinning.exit_code for pinning in pinnings if pinning.exit_code), default=0)


def pin_lane(candidate: Candidate, request: Request, reviewer: Reviewer | None = None) -> Pinning:
    """The lock isn't held while a person reads, so the proposal is made again afterwards, and must be the same."""
    project, moves = candidate.project, list[str]()
    try:
        _check_verdicts(candidate)
        if reviewer:
            seen = propose(candidate)
            _check_changes(seen, seen.changes, request)
            accepted = reviewer.choose(seen.store.name, shown(seen, review=True))
            if rest := _declined(seen, accepted):
                return Pinning(seen.store.name, 0, f"not pinned: {rest}")
            if not request.reason and any(change.needs_reason for change in accepted):
                request = request._replace(reason=reviewer.ask_reason())
        with locked(project.root):
            proposal = propose(candidate)
            if reviewer and (proposal.changes, proposal.olds) != (seen.changes, seen.olds):
                raise LanerunnerError("the pin changed during the review\nnext: pin again")
            if not reviewer:
                accepted, moves = proposal.changes, summary(shown(proposal, review=request.dry_run))
            _check_changes(proposal, accepted, request, with_reason=not request.dry_run)
            return _apply(proposal, accepted, request)._replace(moves=moves)
    except LanerunnerError as error:
        return _not_pinned(store_of(project, candidate.lane), error)._replace(moves=moves)


def _not_pinned(store: PinStore, error: LanerunnerError) -> Pinning:
    return Pinning(store.name, error.exit_code, f"not pinned: {error}")


def _declined(proposal: Proposal, accepted: list[Change]) -> str | None:
    """Why nothing is written after a review, if that is so."""
    if proposal.changes and not accepted:
        return "no change was accepted"
    rejected = {change.topic for change in proposal.changes if change not in accepted}
    if Topic.REPAIR in rejected or (proposal.strays and Topic.GUARDS in rejected):
        return "the other changes depend on one that was not accepted"
    return None


def _check_store(store: PinStore, *, whole: bool) -> None:
    for fault in (store.fault, store.record_fault):
        if isinstance(fault, NewerPin):
            raise fault
    for file in (store.pin_file, store.lane_file):
        check_place(store, file)
    if not whole and (fault := store.fault or store.record_fault):
        raise LanerunnerError(f"{fault}, so single entries can't move\nnext: {_again([store.lane], Request())}")


def _check_verdicts(candidate: Candidate) -> None:
    results = [judged.result for judged in candidate.judged.values()]
    if red := sum(result.status.red and not result.waiver for result in results):
        raise Refusal(f"{plural(red, 'case')} red, and a pin comes only from a green run")
    named = {one.status for one in results if candidate.named is None or one.case_id in candidate.named}
    if named == {Status.SKIPPED}:
        raise Refusal("every case was skipped")
    if mask := candidate.mask:
        for case_id, judged in candidate.judged.items():
            files = (name.rpartition(": ")[0] for name in judged.pinned.get("ratchets", ()))
            if file := next(filter(mask.spans, files), None):
                raise Refusal(
                    f"a ratchet of {case_id} would put a secret in the pin, in the name {mask.hide_known(file)}\n"
                    "next: have the run write that file under another name"
                )


def _check_changes(proposal: Proposal, changes: list[Change], request: Request, *, with_reason: bool = False) -> None:
    store, candidate = proposal.store, proposal.candidate
    _check_store(store, whole=candidate.named is None)
    if proposal.strays and candidate.named is not None:
        raise LanerunnerError(
            f"the lane's variants changed, so single entries can't move\nnext: {_again([store.lane], Request())}"
        )
    if frozen := _frozen_file(proposal, changes):
        raise Refusal(f"{frozen} is frozen; restore what changed, or copy the lane under a new name")
    if with_reason and not request.reason and any(change.needs_reason for change in changes):
        if store.fault:
            raise LanerunnerError(f"{store.fault}\nnext: {store.remedy}")
        entries = any(change.needs_reason and change.topic is Topic.ENTRY for change in changes)
        what = "entries would move or go" if entries else "the lane would promise less"
        raise LanerunnerError(f"{what}, and that needs a reason\nnext: {_again(_names(candidate, request), request)}")
    results = (judged.result for judged in candidate.judged.values())
    if not request.allow_infra and any(result.status is Status.INFRA and not result.waiver for result in results):
        raise TooSlow("a budget is infra\nnext: pin on a quieter machine, or pin just the content with --allow-infra")


def _frozen_file(proposal: Proposal, changes: list[Change]) -> str | None:
    """A frozen pin that these changes would move or weaken. All variants share lane.json."""
    if any(old.frozen for old in proposal.olds) and any(one.topic in (Topic.ENTRY, Topic.HEAD) for one in changes):
        return proposal.store.pin_file
    if proposal.strays or any(one.needs_reason and one.topic in (Topic.GUARDS, Topic.WAIVER) for one in changes):
        stores = existing_stores(proposal.store.project, proposal.store.lane)
        return next((store.pin_file for store in stores if any(pin.frozen for pin in store.readable_pins)), None)
    return None


def _names(candidate: Candidate, request: Request) -> list[str]:
    """The names on the command line that led to this lane."""
    lane = candidate.lane.name
    if candidate.named is None:
        return [lane]
    typed = [name for name in request.names if name.partition(":")[0] == lane]
    return typed or [f"{lane}:{name}" for name in sorted(candidate.named)]


def _again(names: list[str], request: Request) -> str:
    flags = {"--reference": request.reference, "--allow-infra": request.allow_infra, "--from-last": request.from_last}
    words = [*names, *(flag for flag, given in flags.items() if given)]
    return f'lanerunner pin {shlex.join(words)} --reason "why"'


def _apply(proposal: Proposal, accepted: list[Change], request: Request) -> Pinning:
    candidate, store, reason = proposal.candidate, proposal.store, request.reason
    new, record = resulting_pin(proposal, accepted, reason), resulting_record(proposal, accepted, reason)
    if proposal.strays and not request.dry_run:
        for stray in proposal.strays:
            move_pin(stray.store, stray.heir)
        store = store_of(candidate.project, candidate.lane)
    files = {
        **pin_files.outputs(store, new, candidate),
        store.reference_file: pin_files.references(
            store, new, candidate, replace=request.reference, measure=not request.dry_run, reason=reason
        ),
        store.removed_file: pin_files.removals(store, proposal.olds, new, reason),
        store.pin_file: new.to_bytes(),
        store.lane_file: record.to_bytes(),
    }
    if request.dry_run:
        return Pinning(store.name, 0, _forecast(accepted, list(pending_files(store, files))))
    written = write_results(store, files)
    if store.pin_file in written or proposal.strays:
        outcome = f"pinned in {store.pin_file}"
    elif request.reference and store.reference_file in written:
        outcome = f"new references in {store.reference_file}; commit them with the code"
    else:
        outcome = f"the pin is unchanged; brought up to date: {', '.join(written)}" if written else "nothing to change"
    taken = set(accepted)
    if left := [change.case_id or str(change) for change in proposal.changes if change not in taken]:
        outcome = listed(f"{outcome}; {plural(len(left), 'change')} not accepted:", left)
    warnings = warnings_of(candidate, new, git.head(candidate.project.root), reference=request.reference)
    return Pinning(store.name, 0, outcome, warnings=list(warnings))


def _forecast(changes: list[Change], files: list[str]) -> str:
    if changes:
        reason = "a reason would be needed" if any(change.needs_reason for change in changes) else "no reason is needed"
        return f"{plural(len(changes), 'change')} to pin, and {reason}; nothing was written"
    return f"would bring up to date: {', '.join(files)}; nothing was written" if files else "nothing to change"
