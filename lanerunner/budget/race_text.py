"""A race's result in words: how much slower, and because of what."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, geometric_mean

from lanerunner.budget.profiles.growth import Growth
from lanerunner.budget.race_rule import (
    FIRST_LOOK,
    Decision,
    Round,
    Solo,
    asleep,
    has_parts,
    parallelism,
    ratio,
    sleeps_longer,
)
from lanerunner.budget.records import Clock
from lanerunner.units import show_duration, show_size

_WORTH_NAMING = 0.2
"""A cause is named if it explains this share of what all causes do."""


def percent(factor: float) -> str:
    """A ratio as a change."""
    points = (factor - 1) * 100
    digits = 1 if abs(points) < 10 else None
    rounded = round(points, digits) + 0  # adding 0 turns -0.0 into 0.0
    return f"{rounded:,g}%"


def change(factor: float, clock: Clock) -> str:
    """`12% slower`, `5% smaller`."""
    more, less = "slower", "faster"
    if clock == "memory":
        more, less = "larger", "smaller"
    if factor >= 1:
        return f"{percent(factor)} {more}"
    return f"{percent(2 - factor)} {less}"


def summary(decision: Decision, other: str, clock: Clock = "wall") -> str:
    """`12% slower than 3f2a1c9 (10% to 14%, 6 rounds)`."""
    middle, low, high = decision.interval
    return f"{change(middle, clock)} than {other} ({percent(low)} to {percent(high)}, {len(decision.ratios)} rounds)"


def so_far(decision: Decision, other: str, clock: Clock = "wall") -> str:
    """A note on a race's progress. The figures of the first rounds say nothing yet."""
    count = len(decision.ratios)
    if count < FIRST_LOOK:
        return f"{count} rounds against {other}"
    return f"so far {summary(decision, other, clock)}"


def causes(rounds: Sequence[Round], decision: Decision, clock: Clock) -> list[str]:
    """Clauses that say what grew, the largest cause first."""
    then, now = _means(rounds, lambda solo: solo.figure(clock))
    if clock == "memory":
        return [f"its memory peaks at {show_size(now)} against {show_size(then)}"]
    if clock == "reported":
        return [f"it reports {show_duration(now)} against {show_duration(then)}"]
    if clock == "wall" and not has_parts(rounds[0], clock):
        return [f"CPU time changed by {percent(_work(rounds))}; this system doesn't show what the rest is"]
    costs = {part: geometric_mean(ratio(round_, (part,), clock) for round_ in rounds) - 1 for part in decision.parts}
    least = _WORTH_NAMING * sum(cost for cost in costs.values() if cost > 0)
    clauses = {"work": _more_work, "sleep": _more_sleep, "parallelism": _less_parallel}
    return [clauses[part](rounds) for part in sorted(costs, key=costs.__getitem__, reverse=True) if costs[part] > least]


def function_lines(functions: Sequence[Growth]) -> list[str]:
    """A heading, and a line for each function."""
    if not functions:
        return []
    lines = ["functions whose own CPU time grew most, under a profiler:"]
    for growth in functions:
        lines.append(
            f"  {growth.function} ({growth.place}): {show_duration(growth.before)}, now {show_duration(growth.after)}"
        )
    return lines


def _work(rounds: Sequence[Round]) -> float:
    return geometric_mean(ratio(round_, (), "cpu") for round_ in rounds)


def _more_work(rounds: Sequence[Round]) -> str:
    work = _work(rounds)
    then = _shares([round_.then.programs.working for round_ in rounds])
    now = _shares([round_.now.programs.working for round_ in rounds], work)
    return f"{percent(work)} more CPU work{_grown_most(then, now)}"


def _more_sleep(rounds: Sequence[Round]) -> str:
    then, now = _means(rounds, asleep)
    single_then, single_now = _means(rounds, lambda solo: solo.programs.longest_sleep[0])
    longest = max(rounds, key=lambda round_: round_.now.programs.longest_sleep)
    if sleeps_longer(longest) and single_now - single_then > 2 * (now - then):
        seconds, program = longest.now.programs.longest_sleep
        return f"a sleep of {show_duration(seconds)} beside the work, in {program}"
    disk_then, disk_now = _means(rounds, lambda solo: solo.measurement.disk)
    if disk_now - disk_then > (now - then) / 2 > 0:
        return f"{show_duration(disk_now - disk_then)} more waiting for the disk"
    sleepers_then = _shares([round_.then.programs.sleeping for round_ in rounds], then)
    sleepers_now = _shares([round_.now.programs.sleeping for round_ in rounds], now)
    return f"{show_duration(max(now - then, 0))} more sleep{_grown_most(sleepers_then, sleepers_now)}"


def _less_parallel(rounds: Sequence[Round]) -> str:
    then, now = _means(rounds, parallelism)
    where = _grown_most({}, _shares([round_.now.programs.working for round_ in rounds]))
    return f"lost parallelism{where}: work for {now:.1f} cores at a time, against {then:.1f}"


def _means(rounds: Sequence[Round], figure: Callable[[Solo], float]) -> tuple[float, float]:
    return fmean(figure(round_.then) for round_ in rounds), fmean(figure(round_.now) for round_ in rounds)


def _shares(profiles: Sequence[Mapping[str, float]], whole: float = 1.0) -> dict[str, float]:
    """Each program's part of the whole."""
    seconds: Counter[str] = Counter()
    for profile in profiles:
        seconds.update(profile)
    return {name: whole * part / (seconds.total() or 1) for name, part in seconds.items()}


def _grown_most(then: Mapping[str, float], now: Mapping[str, float]) -> str:
    """` in NAME` for the program whose share grew most."""
    if not now:
        return ""
    program = max(now, key=lambda name: now[name] - then.get(name, 0.0))
    return f" in {program}"
