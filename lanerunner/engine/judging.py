"""One case's verdict: its requirements, its check, `expect_fail`, and what `pin` and frozen lanes add."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence

from lanerunner.checks.common.base import Attempt, Verdict
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.execution import called
from lanerunner.engine.planning import Task
from lanerunner.errors import CaseFailure, Crash, Mismatch, NotPinned, NotWritten, NoVerdict, TimedOut, explain
from lanerunner.model import CaseResult, Cause, Status
from lanerunner.pins.entries import changed_inputs, input_digests
from lanerunner.views.show import listed

_MEANING = {
    Mismatch: (Status.REGRESSION, Cause.CHECK),
    NotWritten: (Status.REGRESSION, Cause.INPUT),
    Crash: (Status.REGRESSION, Cause.CRASH),
    TimedOut: (Status.ERROR, Cause.TIMEOUT),
    NotPinned: (Status.ERROR, Cause.PIN),
    NoVerdict: (Status.ERROR, Cause.INPUT),
}
Judgement = tuple[Verdict, Cause]


def held_back(task: Task, gates: Sequence[CaseResult], *, strict: bool) -> Judgement | None:
    """Why a case is not to start, if it isn't."""
    demanding = "requires" in task.case.spec or "requires" in task.lane.spec
    if demanding and (missing := ", ".join(_missing_requirements(task))):
        status, step = (Status.ERROR, "provide it: a strict run skips nothing") if strict else (Status.SKIPPED, None)
        return Verdict(status, f"requires {missing}", step), Cause.REQUIREMENT
    if shut := [gate for gate in gates if gate.status not in (Status.PASS, Status.INFRA)]:
        return Verdict(Status.SKIPPED, f"comes after {shut[0].case_id}, which is {shut[0].status}"), Cause.REQUIREMENT
    return None


def _missing_requirements(task: Task) -> Iterator[str]:
    places = task.places

    def there(kind: str, name: str) -> bool:
        try:
            if kind == "env":
                return bool(os.environ.get(name))
            if kind == "files":
                return os.path.exists(places.path(name))
            return bool(shutil.which(places.path(name) if "/" in places.expand(name) else places.expand(name)))
        except NoVerdict:
            return False

    for requires in (task.lane.spec.get("requires", {}), task.case.spec.get("requires", {})):
        for kind, noun in (("env", "the variable"), ("commands", "the command"), ("files", "the file")):
            yield from (f"{noun} {name}" for name in requires.get(kind, ()) if not there(kind, name))


def judge(evidence: CaseEvidence) -> Judgement:
    task = evidence.task
    verdict, cause = own_verdict(evidence)
    for run in task.reached:
        if run.spec.get("on_timeout") == "score" and any(one.timed_out for one in run.executions.values()):
            evidence.warnings[f"{called(run)} was stopped at its timeout, and judged on what it left"] = None
    if verdict.status is Status.PASS and evidence.repinning and task.plan.digested and task.runs:
        verdict, cause = _once_more(evidence, verdict)
    if "expect_fail" in task.case.spec:
        verdict = _expecting_failure(verdict, cause, task.case.spec["expect_fail"])
    if not evidence.repinning and (bent := _bent_inputs(evidence)):
        if verdict.status.red:
            return verdict._replace(message=f"{verdict.message}\n{bent}"), cause
        step = "restore them from git; a frozen lane's oracles never move"
        return verdict._replace(status=Status.REGRESSION, message=bent, next_step=step), Cause.PIN
    return verdict, cause


def own_verdict(evidence: CaseEvidence) -> Judgement:
    """What the case's check says. Whatever goes wrong in it is this case's verdict, and no other's."""
    task = evidence.task
    try:
        if task.case.problem:
            raise NoVerdict(task.case.problem)
        if "" in task.runs:
            evidence.execution()  # a crash is the verdict even of a check that reads nothing of the run
        return task.check.judge(task.case, evidence), Cause.CHECK
    except CaseFailure as failure:
        status, cause = _MEANING[type(failure)]
        return Verdict(status, str(failure), failure.next_step), cause
    except OSError as error:
        message = f"can't read {explain(error)}"
    except MemoryError:
        message = "lanerunner ran out of memory while judging this case"
    except Exception as error:
        message = f"a fault in lanerunner itself; please report it with this case: {error!r}"
    return Verdict(Status.ERROR, message), Cause.INPUT


def _once_more(evidence: CaseEvidence, first: Verdict) -> Judgement:
    """An output is pinned only if a second execution gives it too. A check that repeats has seen to that."""
    if evidence.task.check.plan(evidence.task.case.spec).repeats or first.output is None:
        return first, Cause.CHECK
    evidence.first = Attempt(1)
    second, cause = own_verdict(evidence)
    evidence.first = Attempt()
    if second.output is None:
        return second._replace(message=f"on a second execution, {second.message}"), cause
    if second.output.sha256() == first.output.sha256():
        return first, Cause.CHECK
    from lanerunner.checks.common.pinned import instability

    message, step = instability(first.output, second.output, evidence.task.case.spec)
    return Verdict(Status.REGRESSION, message, step, first.details), Cause.CHECK


def _expecting_failure(verdict: Verdict, cause: Cause, pattern: str) -> Verdict:
    if verdict.status is Status.PASS:
        return Verdict(Status.REGRESSION, f"expected the check to fail with /{pattern}/, but it held")
    if cause is not Cause.CHECK or verdict.status not in (Status.REGRESSION, Status.OVER_BUDGET):
        return verdict
    if re.search(pattern, verdict.message or "", re.MULTILINE):
        return Verdict(details={"failed_as_expected": True})
    message = f"expected the check to fail with /{pattern}/, but it failed otherwise: {verdict.message}"
    return verdict._replace(status=Status.REGRESSION, message=message, next_step=None)


def _bent_inputs(evidence: CaseEvidence) -> str | None:
    pin, task = evidence.store.pin, evidence.task
    if pin is None or not pin.frozen or task.case.id not in pin.entries:
        return None
    changed = changed_inputs(pin.entries[task.case.id], input_digests(evidence.store.project, task.lane, task.case))
    return listed("the lane is frozen, and these inputs are not the pinned ones:", changed) if changed else None
