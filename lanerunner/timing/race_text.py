"""A race's result in words: how much slower, and because of what."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, geometric_mean

from lanerunner.timing.race import (
    FIRST_LOOK,
    Clock,
    Decision,
    Round,
    Solo,
    asleep,
    has_parts,
    parallelism,
    ratio,
    sleeps_longer,
)
from lanerunner.units import show_duration

_WORTH_NAMING = 0.2
"""A cause is named if it explains this share of what all causes do."""


def percent(factor: float) -> str:
    """A ratio as a change."""
    change = (factor - 1) * 100
    return f"{round(change, 1 if abs(change) < 10 else None) + 0:,g}%"


def summary(decision: Decision, other: str) -> str:
    """`12% slower than 3f2a1c9 (10% to 14%, 6 rounds)`."""
    middle, low, high = decision.interval
    change = f"{percent(middle)} slower" if middle >= 1 else f"{percent(2 - middle)} faster"
    return f"{change} than {other} ({percent(low)} to {percent(high)}, {len(decision.ratios)} rounds)"


def so_far(decision: Decision, other: str) -> str:
    """The figures of the first rounds say nothing yet."""
    if (count := len(decision.ratios)) < FIRST_LOOK:
        return f"{count} rounds against {other}"
    return f"so far {summary(decision, other)}"


def causes(rounds: Sequence[Round], decision: Decision, clock: Clock) -> list[str]:
    """Clauses that say what became slower, the largest cause first."""
    if clock == "reported":
        then, now = _means(rounds, lambda solo: solo.reported or 0.0)
        return [f"it reports {show_duration(now)} against {show_duration(then)}"]
    if clock == "wall" and not has_parts(rounds[0], clock):
        return [f"CPU time changed by {percent(_work(rounds))}; this system doesn't show what the rest is"]
    costs = {part: geometric_mean(ratio(one, (part,), clock) for one in rounds) - 1 for part in decision.parts}
    least = _WORTH_NAMING * sum(cost for cost in costs.values() if cost > 0)
    clauses = {"work": _more_work, "sleep": _more_sleep, "parallelism": _less_parallel}
    return [clauses[part](rounds) for part in sorted(costs, key=costs.__getitem__, reverse=True) if costs[part] > least]


def _work(rounds: Sequence[Round]) -> float:
    return geometric_mean(ratio(one, (), "cpu") for one in rounds)


def _more_work(rounds: Sequence[Round]) -> str:
    work = _work(rounds)
    then = _shares([one.then.profile.working for one in rounds])
    now = _shares([one.now.profile.working for one in rounds], work)
    return f"{percent(work)} more CPU work{_grown_most(then, now)}"


def _more_sleep(rounds: Sequence[Round]) -> str:
    then, now = _means(rounds, asleep)
    single_then, single_now = _means(rounds, lambda solo: solo.profile.longest_sleep[0])
    if sleeps_longer(
        longest := max(rounds, key=lambda one: one.now.profile.longest_sleep)
    ) and single_now - single_then > 2 * (now - then):
        seconds, program = longest.now.profile.longest_sleep
        return f"a sleep of {show_duration(seconds)} beside the work, in {program}"
    disk_then, disk_now = _means(rounds, lambda solo: solo.measurement.disk)
    if disk_now - disk_then > (now - then) / 2 > 0:
        return f"{show_duration(disk_now - disk_then)} more waiting for the disk"
    sleepers_then = _shares([one.then.profile.sleeping for one in rounds], then)
    sleepers_now = _shares([one.now.profile.sleeping for one in rounds], now)
    return f"{show_duration(max(now - then, 0))} more sleep{_grown_most(sleepers_then, sleepers_now)}"


def _less_parallel(rounds: Sequence[Round]) -> str:
    then, now = _means(rounds, parallelism)
    where = _grown_most({}, _shares([one.now.profile.working for one in rounds]))
    return f"lost parallelism{where}: work for {now:.1f} cores at a time, against {then:.1f}"


def _means(rounds: Sequence[Round], figure: Callable[[Solo], float]) -> tuple[float, float]:
    return fmean(figure(one.then) for one in rounds), fmean(figure(one.now) for one in rounds)


def _shares(profiles: Sequence[Mapping[str, float]], whole: float = 1.0) -> dict[str, float]:
    """Each program's part of the whole."""
    seconds: Counter[str] = Counter()
    for profile in profiles:
        seconds.update(profile)
    return {name: whole * part / (seconds.total() or 1) for name, part in seconds.items()}


def _grown_most(then: Mapping[str, float], now: Mapping[str, float]) -> str:
    return f" in {max(now, key=lambda name: now[name] - then.get(name, 0.0))}" if now else ""
