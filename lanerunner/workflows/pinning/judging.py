"""How `pin` judges a case: a difference from the pin is no fault, but an output that doesn't repeat itself is."""

import time

from lanerunner.checks.common.base import Attempt, Verdict
from lanerunner.checks.common.pinned import instability, output_of
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.judging import own_verdict, under_expect_fail
from lanerunner.engine.variation import APART
from lanerunner.errors import CaseFailure
from lanerunner.files.blob import Blob
from lanerunner.formats.signatures import HEAD, is_archive
from lanerunner.lane import Role
from lanerunner.model import Status
from lanerunner.views.show import show

_LATER = Attempt(1001)
"""Starts APART after the first has ended. No `repeat` reaches its number."""


def judge_for_pin(evidence: CaseEvidence) -> Verdict:
    task, verdict = evidence.task, _accepted(evidence)
    if verdict.status is Status.PASS and task.runs and (task.demands.digested or task.demands.repeats):
        if Role.OWN in task.runs and any(is_archive(blob.head(HEAD)) for _, blob in evidence.documents()):
            verdict = _confirmed_later(verdict, evidence)
        elif not task.demands.repeats:
            verdict = _confirmed(verdict, evidence.of_attempt(Attempt(1)))
    return under_expect_fail(task, verdict)


def _confirmed_later(first: Verdict, evidence: CaseEvidence) -> Verdict:
    """An archive holds times in steps of up to 2 s, so two executions within one step prove nothing."""
    task, later = evidence.task, evidence.of_attempt(_LATER)
    if evidence.executions and all(attempt != _LATER for attempt, _ in evidence.executions.of(task.runs[Role.OWN])):
        time.sleep(APART)
    if not task.demands.repeats:
        return _confirmed(first, later)
    try:
        old, new = (output_of(one.views(), task.case.subject) for one in (evidence, later))
    except CaseFailure as failure:
        return Verdict(Status.REGRESSION, f"on a later execution, {failure}", failure.next_step)
    return first if old.sha256() == new.sha256() else _unstable(first, old, new, later)


def judge_against(earlier: Verdict, evidence: CaseEvidence) -> Verdict:
    """For `--from-last`: one more execution, which must agree with the last run's."""
    if earlier.output:
        return under_expect_fail(evidence.task, _confirmed(earlier, evidence))
    verdict = under_expect_fail(evidence.task, _accepted(evidence))
    if verdict.status is not Status.PASS or verdict.pinned == earlier.pinned:
        return verdict
    message = f"the last run gave {show(dict(earlier.pinned))} to pin, and this execution {show(dict(verdict.pinned))}"
    return Verdict(Status.REGRESSION, message, "make it repeat itself, or pin without --from-last")


def _accepted(evidence: CaseEvidence) -> Verdict:
    """A waived case is not accepted: what it gives now is what its waiver calls wrong."""
    verdict = own_verdict(evidence)
    if verdict.repinnable and not evidence.task.case.is_waived:
        return verdict._replace(status=Status.PASS, message=None, next_step=None)
    return verdict


def _confirmed(first: Verdict, again: CaseEvidence) -> Verdict:
    """An output is pinned only if a second execution gives it too."""
    if first.output is None:
        return first
    second = own_verdict(again)
    if second.output is None:
        from lanerunner.diff.advice import shared_state

        step = shared_state(again.task.case.subject) or second.next_step
        return second._replace(message=f"on a second execution, {second.message}", next_step=step)
    if second.output.sha256() == first.output.sha256() or again.task.check.alike(again.task.case, again, first.output):
        return first
    return _unstable(first, first.output, second.output, again)


def _unstable(first: Verdict, old: Blob, new: Blob, again: CaseEvidence) -> Verdict:
    message, step = instability(old, new, again.task.case.subject)
    return Verdict(Status.REGRESSION, message, step, first.details, differing=again.attempt)
