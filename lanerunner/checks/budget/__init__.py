"""`budget`: the process tree stays inside its limits, and an overrun is put down to the code or to the machine."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from lanerunner.budget.records import Measurement
from lanerunner.budget.verdict import BudgetVerdict, rule, spending
from lanerunner.checks.budget import keys
from lanerunner.checks.budget.keys import Budget, Reported
from lanerunner.checks.common.base import Check, Demands, Details, Evidence, Figure, Verdict
from lanerunner.data.formats.aggregates import aggregate
from lanerunner.data.formats.values import is_number
from lanerunner.data.views.paths import query, show_path
from lanerunner.data.views.show import show
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.model import Case, Cause, RaceFlags, Status, Unchecked
from lanerunner.units import show_duration


def judge(case: Case[Budget], evidence: Evidence) -> Verdict:
    budget = case.options
    run = evidence.measurement()
    reference = evidence.reference()
    limits, tags = budget.limits, budget.tags
    pinned = keys.pinned_limits(budget)
    details: dict[str, Any] = {
        **pinned,
        "sensitivity": list(budget.sensitivity),
        "measurement": run._asdict(),
        "reference": None,
    }
    if reference:
        details["reference"] = reference.as_data()
    if evidence.timed_out():
        message = f"stopped at its timeout after {show_duration(run.wall)}, so it has no time to hold to a budget"
        return Verdict(Status.OVER_BUDGET, message, details=details)
    if limits.memory is not None and (run.memory is None or ("memory" in run.bounds and run.memory > limits.memory)):
        raise NoVerdict("the run's memory could not be read: it ended before the first sample, or the system hides it")
    if programs := evidence.left_running():
        what = (
            f"the run left {', '.join(programs)} running in the background, so that work was stopped and not measured"
        )
        evidence.add_unchecked(Unchecked(what, "have the command `wait` for it"))
    read = None
    reported = None
    if budget.reported:
        read = partial(_reported, budget.reported)
        reported, _ = read(evidence)
    slow = any(item.over and item.name != "memory" for item in spending(run, limits, reported))
    details |= {"reported": reported, "excuse_up_to": tags.excuse_up_to, "calibration": None}
    here = None
    if slow and tags.cpu and reference:
        here = evidence.calibration()
        details["calibration"] = here._asdict()
    flags = evidence.race_flags
    first_pin = bool(slow and flags and flags.pinning and not reference)

    def verdict_of(ruling: BudgetVerdict) -> Verdict:
        step = _next_step(case, evidence, ruling.status, first_pin=first_pin)
        shown = details | {"estimate": None}
        if ruling.estimate:
            shown["estimate"] = {"wall": ruling.estimate.wall, "cpu": ruling.estimate.cpu}
        return Verdict(ruling.status, ruling.message, step, shown, pinned, warnings=ruling.warnings)

    decide = partial(rule, run, limits, tags, reference, here, reported)
    if flags and _may_race(budget, flags, slow=slow):
        from lanerunner.checks.budget.raced import RacedBudget

        return RacedBudget(case, evidence, evidence.races(read)).verdict(decide, verdict_of)
    verdict = verdict_of(decide())
    if budget.relative_limits and verdict.status is Status.PASS:
        message = "it needs a race, and this command runs none"
        return verdict._replace(status=Status.SKIPPED, message=message, cause=Cause.REQUIREMENT)
    return verdict


def _may_race(budget: Budget, flags: RaceFlags, *, slow: bool) -> bool:
    if budget.relative_limits:
        return True
    if slow:
        return bool(flags.against or flags.settle)
    return flags.recording and bool(budget.settled_clocks)


def _next_step(case: Case[Budget], evidence: Evidence, status: Status, *, first_pin: bool) -> str | None:
    if status is Status.PASS:
        return None
    if first_pin:
        return (
            "a reference must meet the limit: pin on a machine that does, and commit that pin; under "
            "`sensitivity: hardware` a slower machine then gives infra. Or raise the limit, or use `slower_by`"
        )
    if status is Status.INFRA:
        return "leave the budget as it is, and run on a quieter machine; --allow-infra lets it pass unproven"
    return f"find the commit that made it so: {evidence.advised('bisect', case.address)} --good REF"


def _reported(reported: Reported, evidence: Evidence) -> tuple[float, frozenset[str]]:
    """The seconds that the output states, and the paths at which it does."""
    [view] = evidence.views(data=True)
    times = query(reported.path, evidence.places).find(view.value)
    if not times:
        raise Mismatch(f"{reported.path}: expected a time in {view.name}, got nothing")
    if reported.aggregate and len(times) == 1 and type(times[0][1]) is list and times[0][1]:
        times = [((*times[0][0], index), time) for index, time in enumerate(times[0][1])]
    for place, time in times:
        if not is_number(time) or not 0 <= time < 1e300:
            raise Mismatch(f"{show_path(place)}: expected a time in {view.name}, got {show(time)}")
    seconds = aggregate(reported.aggregate or "sum", [float(time) for _, time in times]) * reported.unit
    return seconds, frozenset(show_path(place) for place, _ in times)


def _remark(details: Details) -> str | None:
    return "; ".join(details[key]["summary"] for key in ("race", "memory_race") if key in details) or None


def _figures(details: Details) -> Iterable[Figure]:
    from lanerunner.checks.budget.charts import figures

    return figures(details)


CHECK = Check(
    summary="The process tree stays inside its limits of time and memory.",
    schema=keys.SCHEMA,
    parse=keys.parse,
    judge=judge,
    complaints=keys.complaints,
    demands=lambda case: Demands(measured=True),
    bounds=lambda case: case.options.bounds,
    moves=keys.moves,
    remark=_remark,
    figures=_figures,
    measured=lambda details: Measurement(**details["measurement"]),
)
