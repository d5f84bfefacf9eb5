"""How `pin` judges a case: a difference from the pin is no fault, but an output that doesn't repeat itself is."""

from lanerunner.checks.common.base import Attempt, Verdict
from lanerunner.checks.common.pinned import instability
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.judging import own_verdict, under_expect_fail
from lanerunner.model import Status


def judge_for_pin(evidence: CaseEvidence) -> Verdict:
    task, verdict = evidence.task, _accepted(own_verdict(evidence))
    if verdict.status is Status.PASS and task.demands.digested and task.runs and not task.demands.repeats:
        verdict = _confirmed(verdict, evidence.of_attempt(Attempt(1)))
    return under_expect_fail(task, verdict)


def _accepted(verdict: Verdict) -> Verdict:
    return verdict._replace(status=Status.PASS, message=None, next_step=None) if verdict.repinnable else verdict


def _confirmed(first: Verdict, again: CaseEvidence) -> Verdict:
    """An output is pinned only if a second execution gives it too."""
    if first.output is None:
        return first
    second = own_verdict(again)
    if second.output is None:
        return second._replace(message=f"on a second execution, {second.message}")
    if second.output.sha256() == first.output.sha256() or again.task.check.alike(again.task.case, again, first.output):
        return first
    message, step = instability(first.output, second.output, again.task.case.subject)
    return Verdict(Status.REGRESSION, message, step, first.details, differing=again.attempt)
