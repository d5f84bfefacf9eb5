"""A budget's verdict: inside, outside because of the machine, or outside because of the code."""

from collections.abc import Mapping
from typing import NamedTuple

from lanerunner.model import Status
from lanerunner.timing.estimate import Estimate, Tags, estimate, estimate_reported
from lanerunner.timing.records import Calibration, Measurement, Reference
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
        return show_size(amount) if self.name == "memory" else show_duration(amount)

    @property
    def over(self) -> bool:
        return self.used > self.limit


class Settled(NamedTuple):
    """What a race with the reference commit makes of one overrun."""

    estimate: float
    clauses: tuple[str, ...]


class BudgetVerdict(NamedTuple):
    status: Status
    message: str | None
    warnings: tuple[str, ...]
    estimate: Estimate | None


def spending(run: Measurement, limits: Limits, reported: float | None) -> list[Spent]:
    """With `reported`, the wall limit is held against that time and not the measured one."""
    wall = ("wall", run.wall) if reported is None else ("reported", reported)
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
    """`settled` replaces the estimate of `wall`, of `cpu`, or of both."""
    spent = spending(run, limits, reported)
    warnings = tuple(
        f"used {item.used / item.limit:.0%} of its {item.name} budget of {item.show(item.limit)}"
        for item in spent
        if NEARLY * item.limit < item.used <= item.limit
    )
    if not any(item.over for item in spent):
        return BudgetVerdict(Status.PASS, None, warnings, None)
    guess = estimate(run, reference, here, tags)
    settled = settled or {}
    if "wall" in settled:
        guess = guess._replace(wall=settled["wall"].estimate, reasons=settled["wall"].clauses)
    if "cpu" in settled:
        guess = guess._replace(cpu=settled["cpu"].estimate, cpu_reasons=settled["cpu"].clauses)
    findings = [_overrun(item, run, guess, reference) for item in spent if item.over]
    status = Status.INFRA if all(excused for excused, _ in findings) else Status.OVER_BUDGET
    return BudgetVerdict(status, "\n".join(message for _, message in findings), warnings, guess)


def _overrun(item: Spent, run: Measurement, guess: Estimate, reference: Reference | None) -> tuple[bool, str]:
    clauses = [f"{'' if item.name == 'wall' else item.name + ' '}{item.show(item.used)} > {item.show(item.limit)}"]
    if item.name == "memory":
        return False, f"{clauses[0]}; memory is never excused"
    if item.name == "cpu":
        expected = guess.cpu
        clauses += guess.cpu_reasons
    else:
        expected = guess.wall if item.name == "wall" else estimate_reported(item.used, run, guess)
        clauses += guess.reasons
        if item.name == "reported" and run.asleep and guess.wall < run.wall and not guess.excused_sleep:
            clauses.append(f"the run's {show_duration(run.asleep)} of sleep is taken to lie inside the reported time")
    if abs(expected - item.used) < 0.005 * item.used:
        return False, "; ".join([*clauses, "nothing excuses it"])
    where = "on the reference machine" if reference else "without that (no reference is pinned)"
    return expected <= item.limit, "; ".join([*clauses, f"about {item.show(expected)} {where}"])
