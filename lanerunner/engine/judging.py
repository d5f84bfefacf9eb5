"""One case's verdict: its requirements, its check, and `expect_fail`."""

import os
import re
from collections.abc import Iterator

from lanerunner.checks.common.base import Verdict
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.plan import Task
from lanerunner.errors import CaseFailure, Crash, Mismatch, NotPinned, NotWritten, NoVerdict, TimedOut, explain
from lanerunner.lane import Role
from lanerunner.model import CaseResult, Cause, Status

_MEANING: dict[type, tuple[Status, Cause]] = {
    Mismatch: (Status.REGRESSION, Cause.CHECK),
    NotWritten: (Status.REGRESSION, Cause.INPUT),
    Crash: (Status.REGRESSION, Cause.CRASH),
    TimedOut: (Status.ERROR, Cause.TIMEOUT),
    NotPinned: (Status.ERROR, Cause.PIN),
    CaseFailure: (Status.ERROR, Cause.INPUT),
}
"""A subclass means what its nearest listed class does."""


def unmet_requirement(task: Task, *, strict: bool) -> Verdict | None:
    if (task.case.requires or task.lane.requires) and (missing := ", ".join(_missing_requirements(task))):
        status, step = (Status.ERROR, "provide it: a strict run skips nothing") if strict else (Status.SKIPPED, None)
        return Verdict(status, f"requires {missing}", step, cause=Cause.REQUIREMENT)
    return None


def behind(failed_gate: CaseResult) -> Verdict:
    message = f"comes after {failed_gate.case_id}, which is {failed_gate.status}"
    waived = {"waived": failed_gate.waiver._asdict()} if failed_gate.waiver else {}
    return Verdict(Status.SKIPPED, message, details=waived, cause=Cause.REQUIREMENT)


def _missing_requirements(task: Task) -> Iterator[str]:
    import shutil

    places = task.places

    def there(kind: str, name: str) -> bool:
        try:
            if kind == "variable":
                return bool(os.environ.get(name))
            if kind == "file":
                return os.path.exists(places.path(name))
            return bool(shutil.which(places.path(name) if "/" in places.expand(name) else places.expand(name)))
        except NoVerdict:
            return False

    for requires in filter(None, (task.lane.requires, task.case.requires)):
        for kind, names in (("variable", requires.env), ("command", requires.commands), ("file", requires.files)):
            yield from (f"the {kind} {name}" for name in names if not there(kind, name))


def judge(evidence: CaseEvidence) -> Verdict:
    """How every command but `pin` judges a case."""
    verdict = under_expect_fail(evidence.task, own_verdict(evidence))
    if not (evidence.store.pin and evidence.store.pin.frozen):
        return verdict
    from lanerunner.pins.frozen import changed_frozen_inputs

    if not (changed := changed_frozen_inputs(evidence.store, evidence.task.lane, evidence.task.case)):
        return verdict
    if verdict.status.red:
        return verdict._replace(message=f"{verdict.message}\n{changed}", repinnable=False)
    step = "restore them from git; a frozen lane's oracles never move"
    return verdict._replace(status=Status.REGRESSION, message=changed, next_step=step, cause=Cause.PIN)


def own_verdict(evidence: CaseEvidence) -> Verdict:
    """What the case's check says. Whatever goes wrong in it is this case's verdict, and no other's."""
    task = evidence.task
    try:
        if task.case.problem:
            raise NoVerdict(task.case.problem)
        if Role.OWN in task.runs:
            evidence.execution()  # a crash is the verdict even of a check that reads nothing of the run
        return task.check.judge(task.case, evidence)
    except CaseFailure as failure:
        status, cause = next(_MEANING[kind] for kind in type(failure).__mro__ if kind in _MEANING)
        return Verdict(status, str(failure), failure.next_step, cause=cause)
    except OSError as error:
        message = f"can't read {explain(error)}"
    except MemoryError:
        message = "lanerunner ran out of memory while judging this case"
    except Exception as error:
        message = f"a fault in lanerunner itself; please report it with this case: {error!r}"
    return Verdict(Status.ERROR, message, cause=Cause.INPUT)


def under_expect_fail(task: Task, verdict: Verdict) -> Verdict:
    if (pattern := task.case.expect_fail) is None:
        return verdict
    if verdict.status is Status.PASS:
        return Verdict(Status.REGRESSION, f"expected the check to fail with /{pattern}/, but it held")
    if verdict.cause is not Cause.CHECK or verdict.status not in (Status.REGRESSION, Status.OVER_BUDGET):
        return verdict
    from lanerunner.views.patterns import Pattern

    try:
        if Pattern.of(pattern, task.places, re.MULTILINE).found_in(verdict.message or ""):
            return Verdict(details={"failed_as_expected": True})
    except NoVerdict as failure:
        return Verdict(Status.ERROR, f"expect_fail: {failure}", failure.next_step, cause=Cause.INPUT)
    message = f"expected the check to fail with /{pattern}/, but it failed otherwise: {verdict.message}"
    return verdict._replace(status=Status.REGRESSION, message=message, next_step=None, repinnable=False)
