"""The scores that `pin` would record, and the changes that they make."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from lanerunner.checks.rows.noise import is_noise
from lanerunner.commands.pinning.candidates import Candidate
from lanerunner.errors import Refusal
from lanerunner.model import Status
from lanerunner.pins.changes import Change, Topic
from lanerunner.pins.format import Pin
from lanerunner.pins.score_record import CaseScores, masked_scores, score_moves

Scores = Mapping[str, CaseScores]


def proposed_scores(candidate: Candidate, old: Scores, new: Pin, *, frozen: bool) -> dict[str, CaseScores]:
    """A case without a verdict keeps its scores. So does a waived one, and each case of a frozen pin."""
    waived = {case.id for case in candidate.lane.cases if case.is_waived}
    proposed = {name: case for name, case in old.items() if name in new.entries}
    for name, judged in candidate.judged.items():
        if frozen and name in old and old[name].row_passes and judged.entry.only_pin_differs and name not in waived:
            raise Refusal(f"the lane is frozen, and {name} is worse than its `worse_by` allows; mend it")
        stays = name in old and (frozen or name in waived)
        if stays or judged.result.status is not Status.PASS or name not in new.entries:
            continue
        scores = masked_scores((score._replace(pinned=None) for score in judged.result.scores), candidate.sinks.text)
        proposed[name] = CaseScores(scores, judged.row_passes, old.get(name, CaseScores()).reason)
    return {name: case for name, case in proposed.items() if case.scores}


def without_noise(old: Scores, new: Scores, entries: Iterable[Change], candidate: Candidate) -> dict[str, CaseScores]:
    """A `worse_by` case whose entry stays keeps its scores too, if today's differ from them only by chance."""
    moved = {change.case_id for change in entries}
    scores = dict(new)
    for name, judged in candidate.judged.items():
        if name in moved or name not in old or judged.entry.only_pin_differs:
            continue
        if is_noise(old[name].row_passes, judged.row_passes):
            scores[name] = old[name]
    return scores


def with_score_changes(entries: Iterable[Change], old: Scores, new: Scores, candidate: Candidate) -> Iterator[Change]:
    """The changes to entries and to scores. A case has one change, so that both are accepted together."""
    by_case = {change.case_id or "": change for change in entries}
    for name in sorted({*by_case, *old, *new}):
        change, before, after = by_case.get(name), old.get(name, CaseScores()), new.get(name, CaseScores())
        if change is None and before != after:
            change = _score_change(name, before, after, candidate)
            if after.row_passes and not before.row_passes:
                change = change._replace(what=("its pinned rows are missing", *change.what), needs_reason=True)
            yield change
        elif change and before != after and before.scores and after.scores:
            yield _joined(change, name, before, after, candidate)
        elif change:
            yield change


def _score_change(name: str, before: CaseScores, after: CaseScores, candidate: Candidate) -> Change:
    moves = list(score_moves(before, after))
    what = tuple(move.text for move in moves) or ("its scores changed",)
    beyond_worse_by = bool(before.row_passes and after.row_passes and candidate.judged[name].entry.only_pin_differs)
    return Change(Topic.SCORES, name, what, beyond_worse_by or any(move.needs_reason for move in moves))


def _joined(of_entry: Change, name: str, before: CaseScores, after: CaseScores, candidate: Candidate) -> Change:
    """One change for an entry and its scores. The entry's already says how its ratchets moved."""
    ratchets = candidate.judged[name].entry.details.get("ratchets", ())
    unsaid = score_moves(_without(before, ratchets), _without(after, ratchets))
    what = (*of_entry.what, *(move.text for move in unsaid))
    needs_reason = of_entry.needs_reason or _score_change(name, before, after, candidate).needs_reason
    return of_entry._replace(what=what, needs_reason=needs_reason)


def _without(case: CaseScores, names: Collection[str]) -> CaseScores:
    return case._replace(scores={name: score for name, score in case.scores.items() if name not in names})


def resulting_scores(old: Scores, new: Scores, accepted: Collection[Change], reason: str | None) -> Scores:
    scores = dict(old)
    for change in accepted:
        name = change.case_id
        if name and change.topic in (Topic.ENTRY, Topic.SCORES) and old.get(name) != new.get(name):
            scores.pop(name, None)
            if name in new:
                scores[name] = new[name]._replace(reason=reason)
    return scores
