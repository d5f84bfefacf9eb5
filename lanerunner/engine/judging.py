"""One case's verdict: its requirements, its check, `expect_fail`, its waiver, and what was left unchecked."""

import os
import re
from collections.abc import Iterator

from lanerunner.checks.common.base import Verdict
from lanerunner.data.views.patterns import Pattern
from lanerunner.data.views.show import listed
from lanerunner.data.views.variables import recording_variables
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.plan import Task
from lanerunner.errors import CaseFailure, Crash, Mismatch, NotPinned, NotWritten, NoVerdict, TimedOut, explain
from lanerunner.lane import Role
from lanerunner.model import Case, CaseResult, Cause, Status, Unchecked
from lanerunner.pins import waivers
from lanerunner.pins.store import PinStore

NEEDLESS_WAIVER = "it passes, so its `waive` can go"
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
    if not (task.case.requires or task.lane.requires):
        return None
    missing = ", ".join(_missing_requirements(task))
    if not missing:
        return None
    message = f"requires {missing}"
    if strict:
        return Verdict(Status.ERROR, message, "provide it: a strict run skips nothing", cause=Cause.REQUIREMENT)
    return Verdict(Status.SKIPPED, message, cause=Cause.REQUIREMENT)


def behind(failed_gate: CaseResult) -> Verdict:
    message = f"comes after {failed_gate.case_id}, which is {failed_gate.status}"
    return Verdict(Status.SKIPPED, message, cause=Cause.REQUIREMENT, waiver=failed_gate.waiver)


def _missing_requirements(task: Task) -> Iterator[str]:
    import shutil

    places = task.places

    def there(kind: str, name: str) -> bool:
        try:
            if kind == "variable":
                return bool(os.environ.get(name))
            if kind == "file":
                return os.path.exists(places.path(name))
            if "/" in places.expand(name):
                return bool(shutil.which(places.path(name)))
            return bool(shutil.which(places.expand(name), path=places.moved(os.environ.get("PATH", os.defpath))))
        except NoVerdict:
            return False

    for requires in filter(None, (task.lane.requires, task.case.requires)):
        for kind, names in (("variable", requires.env), ("command", requires.commands), ("file", requires.files)):
            yield from (f"the {kind} {name}" for name in names if not there(kind, name))


def judge(evidence: CaseEvidence) -> Verdict:
    """How every command but `pin` judges a case."""
    return under_expect_fail(evidence.task, own_verdict(evidence))


def own_verdict(evidence: CaseEvidence) -> Verdict:
    """What the case's check says. A variable that it found without a value is noted as unchecked."""
    with recording_variables() as used:
        verdict = _check_verdict(evidence)
    for variable, value in used.items():
        if not value:
            evidence.add_unchecked(_without_value(variable, value))
    return verdict


def _without_value(variable: str, value: str | None) -> Unchecked:
    name = variable.strip("${}")
    step = f"mend its name; for that very text, write ${variable}"
    if name.startswith("env:"):
        step = f"set {name.removeprefix('env:')}, or list it under `requires` to skip the case"
    state = "not set" if value is None else "empty"
    return Unchecked(f"{variable} is {state}", step)


def _check_verdict(evidence: CaseEvidence) -> Verdict:
    """Runs the case's check. Whatever goes wrong in it is this case's verdict, and no other's."""
    task = evidence.task
    try:
        if task.case.problem:
            raise NoVerdict(task.case.problem)
        if Role.OWN in task.runs:
            evidence.execution()  # a crash is the verdict even of a check that reads nothing of the run
        verdict = task.check.judge(task.case, evidence)
        evidence.add_unchecked(*verdict.unchecked)  # there they outlast whatever replaces this verdict
        return verdict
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


def under_unchecked(verdict: Verdict, evidence: CaseEvidence) -> Verdict:
    """Makes an `error` of a case that left something unchecked, unless it is red for more than a missing pin."""
    if not evidence.unchecked:
        return verdict
    gaps = tuple(dict.fromkeys([*verdict.unchecked, *evidence.unchecked]))
    verdict = verdict._replace(unchecked=gaps)
    if evidence.task.case.allow_unchecked:
        return verdict
    only_unpinned = verdict.only_pin_differs and verdict.cause is Cause.PIN
    verdict = verdict._replace(only_pin_differs=False)
    if verdict.status not in (Status.PASS, Status.INFRA) and not only_unpinned:
        return verdict
    message = f"unchecked: {gaps[0].what}"
    if len(gaps) > 1:
        message = listed("unchecked:", [gap.what for gap in gaps])
    if verdict.status is Status.INFRA:
        message += f"\n{verdict.message}"
    steps = list(dict.fromkeys(gap.next_step for gap in gaps if gap.next_step))
    if all(pin.frozen_before_0_3 for pin in evidence.store.readable_pins if pin.frozen):
        steps.append("to let the case pass without that check, add `allow_unchecked: true` to it")
    next_step = "\nor, ".join(steps) or None
    return verdict._replace(status=Status.ERROR, message=message, next_step=next_step, cause=Cause.INPUT)


def under_expect_fail(task: Task, verdict: Verdict) -> Verdict:
    """Applies `expect_fail`: the case passes only if its check failed with a message that matches."""
    pattern = task.case.expect_fail
    if pattern is None:
        return verdict
    if verdict.status is Status.PASS:
        return Verdict(Status.REGRESSION, f"expected the check to fail with /{pattern}/, but it held")
    if verdict.cause is not Cause.CHECK or verdict.status not in (Status.REGRESSION, Status.OVER_BUDGET):
        return verdict
    try:
        if Pattern.of(pattern, task.places, re.MULTILINE).found_in(verdict.message or ""):
            return Verdict(details={"failed_as_expected": True})
    except NoVerdict as failure:
        return Verdict(Status.ERROR, f"expect_fail: {failure}", failure.next_step, cause=Cause.INPUT)
    message = f"expected the check to fail with /{pattern}/, but it failed otherwise: {verdict.message}"
    return verdict._replace(
        status=Status.REGRESSION, message=message, next_step=None, only_pin_differs=False, change=None
    )


def under_waiver(verdict: Verdict, case: Case, store: PinStore, *, unrecorded: bool = False) -> Verdict:
    """Marks a red verdict as waived. With `unrecorded`, the waiver counts even if lane.json lacks it."""
    waiver = case.waiver
    if waiver is None or verdict.status is Status.SKIPPED:
        return verdict
    if verdict.status is Status.PASS:
        return verdict._replace(warnings=(*verdict.warnings, NEEDLESS_WAIVER))
    step = verdict.next_step
    if waivers.counts(store, case) or (unrecorded and waiver.lasts):
        if verdict.only_pin_differs:
            step = "mend it; if the change is meant, remove `waive` and pin"
        return verdict._replace(waiver=waiver, next_step=step)
    if not waiver.lasts:
        why = f"its waiver ran out on {waiver.until}: {waiver.reason}"
    elif waivers.needs_recording(store, case):
        why = f"its waiver until {waiver.until} doesn't count yet: the case is pinned, and {store.lane_file} lacks it"
        if store.pin and store.pin.frozen:
            step = "mend it: a frozen lane takes no new waiver"
        else:
            pin_command = store.project.advised("pin", f"{case.lane}:{case.written_id}")
            step = f'record the waiver: {pin_command} --reason "why"'
    else:
        return verdict
    return verdict._replace(message=f"{verdict.message}\n{why}", next_step=step)
