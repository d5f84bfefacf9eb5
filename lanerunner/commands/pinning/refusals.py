"""Why `pin` may refuse a lane. Each function raises LanerunnerError, or returns if all is well."""

from lanerunner.commands.pinning.candidates import Candidate, Request
from lanerunner.commands.pinning.golden_edits import GoldenEdits
from lanerunner.commands.pinning.golden_moves import golden_contents
from lanerunner.commands.pinning.proposal import Proposal
from lanerunner.errors import LanerunnerError, Refusal
from lanerunner.model import EXIT_INFRA, Status
from lanerunner.pins.changes import Change, Topic
from lanerunner.pins.drift import frozen_entry_may_move
from lanerunner.pins.format import NewerPin
from lanerunner.pins.store import PinStore
from lanerunner.pins.variants import existing_stores
from lanerunner.pins.writing import check_golden_place, check_place
from lanerunner.units import plural

_NEEDS_A_REASON = {
    Topic.ENTRY: "entries would move or go",
    Topic.GOLDEN: "goldens would change or go",
    Topic.SCORES: "rows would be recorded as worse",
}


class TooSlow(LanerunnerError):
    exit_code = EXIT_INFRA


def check_store(store: PinStore, *, whole: bool) -> None:
    """The lane's files must be ours to replace. A damaged one is replaced only if the `whole` lane is pinned."""
    for fault in (store.fault, store.record_fault, store.scores_fault):
        if isinstance(fault, NewerPin):
            raise fault
    for file in (store.pin_file, store.lane_file):
        check_place(store, file)
    fault = store.record_fault
    if store.fault and not store.has_conflict:
        fault = store.fault
    if fault and not whole:
        raise _needs_whole_lane(store, str(fault))


def _needs_whole_lane(store: PinStore, cause: str) -> LanerunnerError:
    pin = store.project.advised("pin", store.lane)
    return LanerunnerError(f"{cause}, so single entries can't move", f'{pin} --reason "why"')


def check_verdicts(candidate: Candidate) -> None:
    """The run must be green, and give nothing secret to the pin."""
    results = [judged.result for judged in candidate.judged.values()]
    red = sum(result.status.red and not result.waiver for result in results)
    if red:
        raise Refusal(f"{plural(red, 'case')} red, and a pin comes only from a green run")
    if {result.status for result in results if candidate.covers(result.case_id)} == {Status.SKIPPED}:
        raise Refusal("every case was skipped")
    for case_id, judged in candidate.judged.items():
        for ratchet in judged.entry.details.get("ratchets", ()):
            file = ratchet.rpartition(": ")[0]
            masked = candidate.sinks.text.hide(file)
            if masked != file:
                raise Refusal(
                    f"a ratchet of {case_id} would put a secret in the pin, in the name {masked}",
                    "have the run write that file under another name",
                )


def check_changes(proposal: Proposal, changes: list[Change]) -> None:
    """The pin must be one that can take these changes, whatever their reason."""
    whole = proposal.candidate.named is None
    check_store(proposal.store, whole=whole)
    if proposal.misplaced and not whole:
        raise _needs_whole_lane(proposal.store, "the lane's variants changed")
    frozen = _frozen_file(proposal, changes)
    if frozen:
        raise Refusal(f"{frozen} is frozen; restore what changed, or copy the lane under a new name")


def _frozen_file(proposal: Proposal, changes: list[Change]) -> str | None:
    """A frozen pin that these changes would move or weaken. All variants share lane.json."""
    if any(old.frozen for old in proposal.olds) and _moves_frozen_pin(proposal, changes):
        return proposal.store.pin_file
    if proposal.misplaced or any(one.needs_reason and one.topic in (Topic.GUARDS, Topic.WAIVER) for one in changes):
        stores = existing_stores(proposal.store.project, proposal.store.lane)
        return next((store.pin_file for store in stores if any(pin.frozen for pin in store.readable_pins)), None)
    return None


def _moves_frozen_pin(proposal: Proposal, changes: list[Change]) -> bool:
    """Whether these changes do more than bring the entries of an earlier release up to date."""
    lane = proposal.candidate.lane
    cases = {case.id: case for case in lane.cases if case.id in proposal.new.entries}
    for change in changes:
        if change.topic in (Topic.HEAD, Topic.GOLDEN):
            return True
        if change.topic is Topic.ENTRY:
            case = cases.get(change.case_id or "")
            if case is None or not frozen_entry_may_move(proposal.olds[0], proposal.new.entries[case.id], lane, case):
                return True
    return False


def check_goldens(proposal: Proposal, changes: list[Change]) -> None:
    """Writing the goldens must go through no link, and lose no edit."""
    files = golden_contents(proposal.goldens, changes)
    for file in files:
        check_golden_place(proposal.store.project, file)
    GoldenEdits(proposal.store.project).refuse_to_lose(files)


def check_reason(proposal: Proposal, changes: list[Change], request: Request) -> None:
    """Changes that need a reason must have one."""
    store, topics = proposal.store, {change.topic for change in changes if change.needs_reason}
    if request.reason or not topics:
        return
    if store.fault and Topic.REPAIR in topics:
        raise LanerunnerError(str(store.fault), store.remedy)
    what = next((text for topic, text in _NEEDS_A_REASON.items() if topic in topics), "the lane would promise less")
    flags = {"--reference": request.reference, "--allow-infra": request.allow_infra, "--from-last": request.from_last}
    given = [flag for flag, is_given in flags.items() if is_given]
    again = " ".join([store.project.advised("pin", *_names(proposal.candidate, request)), *given])
    raise LanerunnerError(f"{what}, and that needs a reason", f'{again} --reason "why"')


def _names(candidate: Candidate, request: Request) -> list[str]:
    """The names on the command line that led to this lane."""
    lane = candidate.lane.name
    if candidate.named is None:
        return [lane]
    typed = [name for name in request.names if name.partition(":")[0] == lane]
    shared = {case.entry_id for case in candidate.lane.cases if case.entry_id != case.id}  # each names all its items
    return typed or [f"{lane}:{name}" for name in sorted(candidate.named - shared)]


def check_budgets(candidate: Candidate, request: Request) -> None:
    """A budget that is `infra` needs `--allow-infra`."""
    results = (judged.result for judged in candidate.judged.values())
    if not request.allow_infra and any(result.status is Status.INFRA and not result.waiver for result in results):
        raise TooSlow("a budget is infra", "pin on a quieter machine, or pin just the content with --allow-infra")
