"""`pin`: runs lanes, proposes each one's changes, and applies those that are accepted."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from lanerunner.checks.common.base import Verdict
from lanerunner.commands.pinning import refusals
from lanerunner.commands.pinning.candidates import Candidate, Request, Target, targets_of
from lanerunner.commands.pinning.from_last import LastVerdicts, last_verdicts
from lanerunner.commands.pinning.golden_edits import GoldenEdits
from lanerunner.commands.pinning.golden_moves import clashes, right_goldens
from lanerunner.commands.pinning.last_notes import note_run
from lanerunner.commands.pinning.pin_files import PinFiles, pin_files
from lanerunner.commands.pinning.pin_verdicts import judge_against, judge_for_pin, repeats_for_pin
from lanerunner.commands.pinning.pin_warnings import warnings_of
from lanerunner.commands.pinning.proposal import Proposal, propose
from lanerunner.commands.pinning.showing import Shown, shown, summary
from lanerunner.commands.pinning.spec_edits import keep_cases
from lanerunner.commands.run import building_first, summed_up
from lanerunner.data.views.show import listed
from lanerunner.engine.engine import Listener, Options, run_selection
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.plan import Selected
from lanerunner.engine.races import racing
from lanerunner.errors import LanerunnerError
from lanerunner.model import Project, RaceFlags, Report
from lanerunner.pins.changes import Change, Topic
from lanerunner.pins.store import PinStore
from lanerunner.pins.variants import store_of
from lanerunner.pins.writing import move_pin, pending_files, write_results
from lanerunner.process.scratch import locked
from lanerunner.state.pinned_answers import keep_answers
from lanerunner.trees import git
from lanerunner.units import plural


class Pinning(NamedTuple):
    """What came of one lane."""

    lane: str
    exit_code: int
    outcome: str
    moves: Sequence[str] = ()
    warnings: Sequence[str] = ()


class Reviewer(Protocol):
    def choose(
        self, lane: str, items: Sequence[Shown], needs_reason: Callable[[list[Change]], bool]
    ) -> tuple[list[Change], str | None]:
        """The changes that the person accepts, and their reason if they need one."""


def gather(
    project: Project, request: Request, options: Options, listener: Listener | None = None
) -> tuple[Report, list[Candidate | Pinning]]:
    """Runs what is to be pinned. A lane that can't be pinned, whatever it gives, is refused without running."""

    def choose() -> list[Selected]:
        if request.from_last:
            return []
        return [target.selected for target in targets_of(project, request.names)]

    with building_first(project, options, choose) as options:
        return _gather(project, request, options, listener)


def _admitted(project: Project, request: Request) -> tuple[list[Target], dict[str, LastVerdicts], list[Pinning]]:
    """What has to run, each lane's last verdicts for `--from-last`, and the lanes that are refused."""
    targets, last, refused = [], {}, []
    for target in targets_of(project, request.names):
        store = target.selected.store
        try:
            refusals.check_store(store, whole=target.named is None)
            if request.from_last:
                last[store.lane] = verdicts = last_verdicts(project, target)
                verdicts.wait()
                target = target._replace(selected=target.selected._replace(cases=verdicts.unconfirmed))
            targets.append(target)
        except LanerunnerError as error:
            refused.append(_not_pinned(store, error))
    return targets, last, refused


def _gather(
    project: Project, request: Request, options: Options, listener: Listener | None
) -> tuple[Report, list[Candidate | Pinning]]:
    began = time.monotonic()
    clock = time.time_ns()
    targets, last, refused = _admitted(project, request)

    def confirm(evidence: CaseEvidence) -> Verdict:
        return judge_against(last[evidence.task.lane.name].verdicts[evidence.task.case.id], evidence)

    judge = confirm if request.from_last else judge_for_pin
    options = options._replace(judge=judge, repeats=repeats_for_pin, green_outputs=True, unrecorded_waivers=True)
    flags = RaceFlags(
        pinning=True,
        recording=not request.dry_run,
        replacing=request.reference,
        accepting=request.reference and bool(request.reason),
    )
    with racing(project, options, flags) as options:
        outcome = run_selection(project, [target.selected for target in targets], options, listener)
    note_run(project, outcome.states.values(), by_pin=True)
    candidates = {}
    for target, state in zip(targets, outcome.states.values(), strict=True):
        lane = target.selected.lane
        earlier = {}
        if request.from_last:
            earlier = last[lane.name].records(lane)
        candidates[lane.name] = Candidate(project, lane, target.named, earlier | state.judged, state.sinks, clock)
    for name, refusal in dict(clashes(list(candidates.values()))).items():
        refused.append(_not_pinned(store_of(project, candidates.pop(name).lane), refusal))
    return summed_up(outcome, (), began, allow_infra=request.allow_infra), [*refused, *candidates.values()]


def exit_code_of(pinnings: Sequence[Pinning]) -> int:
    return min((pinning.exit_code for pinning in pinnings if pinning.exit_code), default=0)


def pin_lane(candidate: Candidate, request: Request, reviewer: Reviewer | None = None) -> Pinning:
    """Proposes a lane's changes, and writes all of them, or those that the reviewer accepts."""
    moves: list[str] = []
    try:
        refusals.check_verdicts(candidate)
        if reviewer:
            return _pin_reviewed(candidate, request, reviewer)
        with locked(candidate.project.root):
            proposal = propose(candidate, has_reason=bool(request.reason))
            moves = summary(shown(proposal, review=request.dry_run))
            finish = _preview if request.dry_run else _write
            return finish(proposal, proposal.changes, request)._replace(moves=moves)
    except LanerunnerError as error:
        return _not_pinned(store_of(candidate.project, candidate.lane), error)._replace(moves=moves)


def _pin_reviewed(candidate: Candidate, request: Request, reviewer: Reviewer) -> Pinning:
    """Pins what the reviewer accepts. The lock isn't held meanwhile, so the proposal is made again and must match."""
    seen = propose(candidate, has_reason=bool(request.reason))
    refusals.check_changes(seen, seen.changes)
    refusals.check_budgets(candidate, request)

    def needs_reason(accepted: list[Change]) -> bool:
        if request.reason or _declined(seen, accepted):
            return False
        return any(change.needs_reason for change in accepted)

    accepted, reason = reviewer.choose(seen.store.name, shown(seen, review=True), needs_reason)
    declined = _declined(seen, accepted)
    if declined:
        return Pinning(seen.store.name, 0, f"not pinned: {declined}")
    with locked(candidate.project.root):
        proposal = propose(candidate, has_reason=bool(request.reason))
        if (proposal.changes, proposal.olds) != (seen.changes, seen.olds):
            raise LanerunnerError("the pin changed during the review", "pin again")
        return _write(proposal, accepted, request._replace(reason=request.reason or reason))


def _not_pinned(store: PinStore, error: LanerunnerError) -> Pinning:
    return Pinning(store.name, error.exit_code, f"not pinned: {error}")


def _declined(proposal: Proposal, accepted: list[Change]) -> str | None:
    """Why nothing is written after a review, if that is so."""
    if proposal.changes and not accepted:
        return "no change was accepted"
    rejected = {change.topic for change in set(proposal.changes).difference(accepted)}
    if Topic.REPAIR in rejected or (proposal.misplaced and Topic.GUARDS in rejected):
        return "the other changes depend on one that was not accepted"
    return None


def _preview(proposal: Proposal, changes: list[Change], request: Request) -> Pinning:
    """Says what `_write` would do."""
    store = proposal.store
    refusals.check_changes(proposal, changes)
    refusals.check_budgets(proposal.candidate, request)
    outdated = pending_files(store, pin_files(store, proposal, changes, request).results)
    if changes:
        reason = "no reason is needed"
        if any(change.needs_reason for change in changes):
            reason = "a reason would be needed"
        return Pinning(store.name, 0, f"{plural(len(changes), 'change')} to pin, and {reason}; nothing was written")
    if outdated:
        return Pinning(store.name, 0, f"would bring up to date: {', '.join(outdated)}; nothing was written")
    return Pinning(store.name, 0, "nothing to change")


def _write(proposal: Proposal, accepted: list[Change], request: Request) -> Pinning:
    """Writes the accepted changes, unless one is refused. The caller holds the lock."""
    candidate, store, project = proposal.candidate, proposal.store, proposal.store.project
    refusals.check_changes(proposal, accepted)
    refusals.check_goldens(proposal, accepted)
    refusals.check_reason(proposal, accepted, request)
    refusals.check_budgets(candidate, request)
    for other in proposal.misplaced:
        move_pin(other.store, other.destination)
        store = store_of(project, candidate.lane)
    files = pin_files(store, proposal, accepted, request)
    GoldenEdits(project).note(files.goldens, right_goldens(candidate))
    written = write_results(store, files.results, files.goldens)
    _keep_answers(proposal)
    keep_cases(store, candidate.lane, files.pin)
    outcome = _outcome(store, files, written, moved=bool(proposal.misplaced), reference=request.reference)
    if files.keeps_conflict:
        outcome += f"; the rest of its merge conflict remains\nnext: {store_of(project, candidate.lane).remedy}"
    taken = set(accepted)
    left = [change.case_id or str(change) for change in proposal.changes if change not in taken]
    if left:
        outcome = listed(f"{outcome}; {plural(len(left), 'change')} not accepted:", left)
    warnings = warnings_of(candidate, files.pin, git.head(project.root), reference=request.reference)
    return Pinning(store.name, 0, outcome, warnings=[*files.notices, *warnings])


def _outcome(store: PinStore, files: PinFiles, written: list[str], *, moved: bool, reference: bool) -> str:
    """Says what was written. `moved` says that a pin has moved to another variant's place."""
    goldens = []
    if files.goldens:
        goldens.append(plural(len(files.goldens), "golden"))
    if store.pin_file in written or moved:
        return f"pinned in {' and '.join([store.pin_file, *goldens])}"
    if store.scores_file in written and not reference:
        return f"scores recorded in {store.scores_file}"
    if goldens:
        return f"pinned in {goldens[0]}"
    if store.reference_file in written and reference:
        return f"new references in {store.reference_file}; commit them with the code"
    if written:
        return f"the pin is unchanged; brought up to date: {', '.join(written)}"
    return "nothing to change"


def _keep_answers(proposal: Proposal) -> None:
    """Keeps the answers of the cases whose rows are pinned as they ran."""
    candidate = proposal.candidate
    store = store_of(candidate.project, candidate.lane)
    for name, judged in candidate.judged.items():
        if not judged.answers:
            continue
        digest, recorded = store.rows_digest(name), store.scores.get(name)
        same_passes = judged.row_passes and recorded and judged.row_passes == recorded.row_passes
        if same_passes or judged.entry.details.get("sha256") == digest:
            keep_answers(candidate.project, store.name, name, digest, judged.answers, candidate.sinks.text)
