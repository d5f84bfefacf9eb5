"""`budget`: the process tree stays inside its limits, and an overrun is put down to the code or to the machine."""

import shlex
from collections.abc import Iterable
from functools import partial
from typing import Any

from lanerunner.checks import budget_spec
from lanerunner.checks.budget_spec import Budget, Reported
from lanerunner.checks.common.base import Check, Demands, Details, Evidence, Figure, Verdict
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.formats.aggregates import aggregate
from lanerunner.formats.values import is_number
from lanerunner.model import Case, Status
from lanerunner.timing.records import Measurement
from lanerunner.timing.verdict import BudgetVerdict, rule, spending
from lanerunner.units import show_duration
from lanerunner.views.paths import query, show_path
from lanerunner.views.show import show

_ON_INFRA = "leave the budget as it is, and run on a quieter machine; --allow-infra lets it pass unproven"


def judge(case: Case[Budget], evidence: Evidence) -> Verdict:
    budget, run, reference = case.options, evidence.measurement(), evidence.reference()
    limits, tags, pinned = budget.limits, budget.tags, budget_spec.pinned_limits(budget)
    details: dict[str, Any] = {
        **pinned,
        "sensitivity": list(budget.sensitivity),
        "measurement": run._asdict(),
        "reference": reference.as_data() if reference else None,
    }
    if evidence.timed_out():
        message = f"stopped at its timeout after {show_duration(run.wall)}, so it has no time to hold to a budget"
        return Verdict(Status.OVER_BUDGET, message, details=details)
    if limits.memory is not None and (run.memory is None or ("memory" in run.bounds and run.memory > limits.memory)):
        raise NoVerdict("the run's memory could not be read: it ended before the first sample, or the system hides it")
    read = partial(_reported, budget.reported) if budget.reported else None
    reported = read(evidence) if read else None
    slow = any(item.over and item.name != "memory" for item in spending(run, limits, reported))
    here = evidence.calibration() if slow and tags.cpu and reference else None
    details |= {"reported": reported, "excuse_up_to": tags.excuse_up_to, "calibration": here and here._asdict()}

    def verdict_of(ruling: BudgetVerdict) -> Verdict:
        next_steps = {
            Status.INFRA: _ON_INFRA,
            Status.OVER_BUDGET: "find the commit that made it so: "
            f"lanerunner bisect {shlex.quote(case.address)} --good REF",
        }
        estimate = ruling.estimate and {"wall": ruling.estimate.wall, "cpu": ruling.estimate.cpu}
        step, warnings = next_steps.get(ruling.status), (*ruling.warnings, *_unmeasured(evidence))
        return Verdict(ruling.status, ruling.message, step, details | {"estimate": estimate}, pinned, warnings=warnings)

    decide, races = partial(rule, run, limits, tags, reference, here, reported), evidence.races()
    if not budget.slower_by and not (slow and races and (races.against or races.settle)):
        return verdict_of(decide())
    from lanerunner.checks.budget_races import RacedBudget

    return RacedBudget(case, evidence, read).verdict(decide, verdict_of)


def _unmeasured(evidence: Evidence) -> Iterable[str]:
    if programs := evidence.left_running():
        yield (
            f"the run left {', '.join(programs)} running in the background, so that work was stopped and not measured; "
            "have the command `wait` for it (under sh, `&>` starts a background job)"
        )


def _reported(reported: Reported, evidence: Evidence) -> float:
    [view] = evidence.views(data=True)
    found = query(reported.path, evidence.places).find(view.value)
    if not found:
        raise Mismatch(f"{reported.path}: expected a time in {view.name}, got nothing")
    if reported.aggregate and len(found) == 1 and type(found[0][1]) is list and found[0][1]:
        found = [((*found[0][0], index), time) for index, time in enumerate(found[0][1])]
    for place, time in found:
        if not is_number(time) or not 0 <= time < 1e300:
            raise Mismatch(f"{show_path(place)}: expected a time in {view.name}, got {show(time)}")
    return aggregate(reported.aggregate or "sum", [float(time) for _, time in found]) * reported.unit


def _score(details: Details) -> str | None:
    return details.get("race", {}).get("summary") or None


def _figures(details: Details) -> Iterable[Figure]:
    from lanerunner.checks.budget_figures import figures

    return figures(details)


CHECK = Check(
    summary="The process tree stays inside its limits of time and memory.",
    schema=budget_spec.SCHEMA,
    parse=budget_spec.parse,
    judge=judge,
    complaints=budget_spec.complaints,
    demands=lambda case: Demands(measured=True),
    bounds=lambda case: case.options.bounds,
    moves=budget_spec.moves,
    score=_score,
    figures=_figures,
    measured=lambda details: Measurement(**details["measurement"]),
)
