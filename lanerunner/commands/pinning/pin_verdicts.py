"""How `pin` judges a case: a difference from the pin is no fault, but an output that doesn't repeat itself is."""

import time

from lanerunner.checks.common.base import Attempt, Demands, Verdict
from lanerunner.checks.common.pinned import NO_COPY, instability, output_of
from lanerunner.data.diff.advice import shared_state
from lanerunner.data.formats.signatures import HEAD, gzip_time, is_archive
from lanerunner.data.views.show import show
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.judging import own_verdict, under_expect_fail
from lanerunner.engine.variation import APART
from lanerunner.errors import CaseFailure
from lanerunner.files.blob import Blob, sha256
from lanerunner.lane import Role
from lanerunner.model import NEW, Status

_LATER = Attempt(purpose="later")
"""Starts APART after the first has ended."""


def repeats_for_pin(demands: Demands) -> bool:
    """A run whose output goes into the pin is executed a second time."""
    return demands.repeats or demands.digested


def judge_for_pin(evidence: CaseEvidence) -> Verdict:
    task = evidence.task
    verdict = _accepted(evidence)
    if verdict.status is Status.PASS and task.runs and (task.demands.digested or task.demands.repeats):
        if Role.OWN in task.runs and any(holds_times(blob.head(HEAD)) for _, blob in evidence.documents()):
            verdict = _confirmed_later(verdict, evidence)
        elif not task.demands.repeats:
            verdict = _confirmed(verdict, evidence.of_attempt(Attempt(1)))
    return under_expect_fail(task, verdict)


def holds_times(head: bytes) -> bool:
    """Whether a file that begins so is an archive, or a `.gz` with a time in its header."""
    return is_archive(head) or bool(gzip_time(head))


def _confirmed_later(first: Verdict, evidence: CaseEvidence) -> Verdict:
    """Confirms an output by a later execution: an archive's times go in steps of up to 2 s."""
    task = evidence.task
    later = evidence.of_attempt(_LATER)
    if evidence.executions and all(attempt != _LATER for attempt, _ in evidence.executions.of(task.runs[Role.OWN])):
        time.sleep(APART)
    if not task.demands.repeats:
        return _confirmed(first, later)
    try:
        old, new = (output_of(one.views(), task.case.subject) for one in (evidence, later))
    except CaseFailure as failure:
        return Verdict(Status.REGRESSION, f"on a later execution, {failure}", failure.next_step)
    if old.sha256() == new.sha256():
        return first
    return _unstable(first, old, new, later)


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
    """The case's verdict, as a pass if only its pin differs. Not for a waived case, whose waiver calls that wrong."""
    evidence.pinning = True
    verdict = own_verdict(evidence)
    if NO_COPY in evidence.unchecked:  # `pin` is about to store one
        evidence.unchecked.remove(NO_COPY)
    case = evidence.task.case
    is_to_differ = case.golden and case.expect_fail is not None
    if verdict.only_pin_differs and not case.is_waived and not is_to_differ:
        change = verdict.change or _digest_of(verdict)
        if verdict.status is Status.ERROR and not evidence.store.fault_of(evidence.task.case.id):
            change = NEW
        return verdict._replace(status=Status.PASS, message=None, next_step=None, change=change)
    return verdict


def _digest_of(verdict: Verdict) -> str:
    """A key for a change that can't be compared with others."""
    return sha256(repr(dict(verdict.pinned)).encode())


def _confirmed(first: Verdict, again: CaseEvidence) -> Verdict:
    """Keeps the verdict only if a second execution gives the same output."""
    if first.output is None:
        return first
    second = own_verdict(again)
    if second.output is None:
        step = shared_state(again.task.case.subject) or second.next_step
        return second._replace(message=f"on a second execution, {second.message}", next_step=step)
    if second.output.sha256() == first.output.sha256() or again.task.check.alike(again.task.case, again, first.output):
        return first
    return _unstable(first, first.output, second.output, again)


def _unstable(first: Verdict, old: Blob, new: Blob, again: CaseEvidence) -> Verdict:
    message, step = instability(old, new, again.task.case.subject)
    return Verdict(Status.REGRESSION, message, step, first.details, differing=again.attempt)
