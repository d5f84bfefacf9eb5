"""A budget's verdict: inside, outside because of the machine, or outside because of the code."""

from collections.abc import Mapping
from typing import NamedTuple

from lanerunner.budget.estimate import Estimate, Tags, estimate, estimate_reported
from lanerunner.budget.records import Calibration, Measurement, Reference
from lanerunner.model import Status
from lanerunner.units import show_duration, show_size

NEARLY = 0.8


class Limits(NamedTuple):
    wall: float | None = None
    cpu: float | None = None
    memory: int | None = None


class Spent(NamedTuple):
    """One limit, and what the run used of it."""

    name: str
    used: float
    limit: float

    def show(self, amount: float) -> str:
        if self.name == "memory":
            return show_size(amount)
        return show_duration(amount)

    @property
    def over(self) -> bool:
        return self.used > self.limit


class Settled(NamedTuple):
    """What a race with the reference's base makes of one overrun."""

    estimate: float
    clauses: tuple[str, ...]


class BudgetVerdict(NamedTuple):
    status: Status
    message: str | None
    warnings: tuple[str, ...]
    estimate: Estimate | None


def spending(run: Measurement, limits: Limits, reported: float | None) -> list[Spent]:
    """Pairs each limit with what the run used. A `reported` time stands in place of the wall time."""
    wall = ("wall", run.wall)
    if reported is not None:
        wall = ("reported", reported)
    figures = zip((wall, ("cpu", run.cpu), ("memory", run.memory or 0)), limits, strict=True)
    return [Spent(name, used, limit) for (name, used), limit in figures if limit is not None]


def rule(
    run: Measurement,
    limits: Limits,
    tags: Tags,
    reference: Reference | None = None,
    here: Calibration | None = None,
    reported: float | None = None,
    settled: Mapping[str, Settled] | None = None,
) -> BudgetVerdict:
    """Holds a run to its fixed limits. `settled` replaces the estimate of `wall`, of `cpu`, or of both."""
    spent = spending(run, limits, reported)
    warnings = tuple(
        f"used {item.used / item.limit:.0%} of its {item.name} budget of {item.show(item.limit)}"
        for item in spent
        if NEARLY * item.limit < item.used <= item.limit
    )
    if not any(item.over for item in spent):
        return BudgetVerdict(Status.PASS, None, warnings, None)
    estimated = estimate(run, reference, here, tags)
    settled = settled or {}
    if "wall" in settled:
        estimated = estimated._replace(wall=settled["wall"].estimate, reasons=settled["wall"].clauses)
    if "cpu" in settled:
        estimated = estimated._replace(cpu=settled["cpu"].estimate, cpu_reasons=settled["cpu"].clauses)
    findings = [_overrun(item, run, estimated, reference) for item in spent if item.over]
    status = Status.OVER_BUDGET
    if all(excused for excused, _ in findings):
        status = Status.INFRA
    return BudgetVerdict(status, "\n".join(message for _, message in findings), warnings, estimated)


def _overrun(item: Spent, run: Measurement, estimated: Estimate, reference: Reference | None) -> tuple[bool, str]:
    """Returns whether the machine explains an overrun, and the message for it."""
    label = "" if item.name == "wall" else f"{item.name} "
    clauses = [f"{label}{item.show(item.used)} > {item.show(item.limit)}"]
    if item.name == "memory":
        return False, f"{clauses[0]}; memory is never excused"
    if item.name == "cpu":
        expected = estimated.cpu
        clauses += estimated.cpu_reasons
    else:
        expected = estimated.wall
        if item.name == "reported":
            expected = estimate_reported(item.used, run, estimated)
        clauses += estimated.reasons
        if item.name == "reported" and run.asleep and estimated.wall < run.wall and not estimated.excused_sleep:
            clauses.append(f"the run's {show_duration(run.asleep)} of sleep is taken to lie inside the reported time")
    if abs(expected - item.used) < 0.005 * item.used:
        return False, "; ".join([*clauses, "nothing excuses it"])
    where = "on the reference machine" if reference else "without that (no reference is pinned)"
    return expected <= item.limit, "; ".join([*clauses, f"about {item.show(expected)} {where}"])
