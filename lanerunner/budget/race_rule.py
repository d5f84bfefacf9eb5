"""The statistical rule of a race: from its rounds to a decision. The manual's "The rule" says the same.

A side's time is what it would take on an idle machine: CPU time / parallelism + time asleep.

1. A round gives one ratio, today's time over the base's. The ratio of the CPU times comes from two runs that share one
   core, and is precise. Sleep and parallelism come from samples of runs that are alone, and are coarser.
2. The interval is Student's, on the logarithms of the ratios, at CONFIDENCE. It is inside the limit, beyond or open.
3. Sleep and parallelism enter the ratios only once the sides differ in them at SHOWN. That decision stands if the
   estimate with all three parts is on the same side of the limit, and, for a pass, if no part that was left out may
   cost RESOLUTION. Otherwise the interval with all three parts decides, at SHOWN, unless both are open.
4. If the shared runs and those that were alone disagree by RESOLUTION, only the latter count, at SHOWN.
5. The race ends at the first interval that isn't open, from round FIRST_LOOK on, and at the latest after ROUNDS.
"""

from collections.abc import Collection, Sequence
from statistics import fmean, geometric_mean
from typing import Literal, NamedTuple

from lanerunner.budget.interval import Interval, interval
from lanerunner.budget.profiles.growth import Growth
from lanerunner.budget.records import Clock, Measurement, ProgramTimes

ROUNDS = 30
FIRST_LOOK = 4
CONFIDENCE = 0.99
SHOWN = 0.999
"""The confidence at which the sides count as differing in sleep or parallelism."""
RESOLUTION = 1.25
"""No pass while the samples leave room, at 90% confidence, for sleep or parallelism to cost this much."""

Part = Literal["work", "sleep", "parallelism"]
_SAMPLED: tuple[Part, ...] = ("sleep", "parallelism")
_TINY = 1e-9


class Solo(NamedTuple):
    """One side's run, with nothing beside it."""

    measurement: Measurement
    programs: ProgramTimes = ProgramTimes()
    reported: float | None = None

    def figure(self, clock: Clock) -> float:
        """Seconds, or for `memory` bytes."""
        if clock == "reported":
            return self.reported or 0.0
        return getattr(self.measurement, clock) or 0.0


class Round(NamedTuple):
    then: Solo
    now: Solo
    shared: tuple[float, float] | None = None
    """The CPU times of the other commit and of today's code, run at once on one core. None if they took turns."""
    reference: Measurement | None = None
    """The case's run when it was pinned."""
    of_reference_commit: bool = False
    """Whether that was a run of the other commit."""


class Decision(NamedTuple):
    outcome: Literal["inside", "beyond", "open"]
    interval: Interval
    ratios: tuple[float, ...]
    """Today's time over the other's, in each round."""
    parts: tuple[Part, ...]
    """What the ratios take into account."""


class RaceResult(NamedTuple):
    commit: str
    rounds: Sequence[Round]
    decision: Decision
    limit: float
    clock: Clock
    turns: str | None = None
    """Why the runs took turns, if they did."""
    functions: Sequence[Growth] = ()
    """Those that explain a lost race."""


def decide(rounds: Sequence[Round], limit: float, clock: Clock = "wall") -> Decision:
    """Holds two or more rounds to `limit`, the highest acceptable ratio."""
    measured, rounds = rounds, usable_rounds(rounds)
    usual = CONFIDENCE if rounds is measured else SHOWN  # rounds that were picked for their oddness must show more

    def judged(parts: tuple[Part, ...], confidence: float) -> Decision:
        ratios = tuple(ratio(round_, parts, clock) for round_ in rounds)
        bounds = interval(ratios, confidence)
        if bounds.high <= limit:
            return Decision("inside", bounds, ratios, parts)
        if bounds.low > limit:
            return Decision("beyond", bounds, ratios, parts)
        return Decision("open", bounds, ratios, parts)

    if not has_parts(rounds[0], clock):
        return judged(("work",), usual)
    effects = {part: [ratio(round_, (part,), clock) for round_ in rounds] for part in _SAMPLED}
    shown = [part for part, ratios in effects.items() if not interval(ratios, SHOWN).holds(1)]
    precise = judged(("work", *shown), usual)
    whole = judged(("work", *_SAMPLED), SHOWN)
    if precise.outcome == "beyond" and whole.interval.ratio > limit:
        return precise
    small = all(part in shown or interval(ratios, 0.9).high < RESOLUTION for part, ratios in effects.items())
    if precise.outcome == "inside" and whole.interval.ratio <= limit and small:
        return precise
    if precise.outcome == whole.outcome == "open":
        return precise
    return whole


def is_decided(decision: Decision) -> bool:
    return len(decision.ratios) >= FIRST_LOOK and decision.outcome != "open"


def is_precise(decision: Decision, limit: float) -> bool:
    """Whether the ratio may serve as a reference's factor: its interval is no wider than what the limit allows."""
    return len(decision.ratios) >= FIRST_LOOK and decision.interval.high / decision.interval.low <= limit


def usable_rounds(rounds: Sequence[Round]) -> Sequence[Round]:
    """Drops the shared runs if those that were alone contradict them: a program may do other work on one core."""
    gap = geometric_mean(ratio(round_, (), "cpu") / ratio(round_._replace(shared=None), (), "cpu") for round_ in rounds)
    if 1 / RESOLUTION < gap < RESOLUTION:
        return rounds
    return [round_._replace(shared=None) for round_ in rounds]


def has_parts(round_: Round, clock: Clock) -> bool:
    """Whether the time can be split into work, sleep and parallelism."""
    return clock == "wall" and round_.then.measurement.asleep is not None


def ratio(round_: Round, parts: Collection[Part], clock: Clock) -> float:
    """Today's time over the other's in one round, if only these parts differed."""
    then, now = round_.then.measurement, round_.now.measurement
    if clock in ("reported", "memory"):
        return _over(round_.now.figure(clock), round_.then.figure(clock))
    work = _over(*reversed(round_.shared or (then.cpu, now.cpu)))
    if clock == "cpu":
        return work
    if not has_parts(round_, clock):
        return _over(now.wall, then.wall)
    cpu = then.cpu / _hidden_parallelism(round_)
    before = cpu / parallelism(round_.then) + asleep(round_.then)
    work_ratio = work if "work" in parts else 1.0
    after = cpu * work_ratio / parallelism(_side_for("parallelism", parts, round_))
    after += asleep(_side_for("sleep", parts, round_))
    if "sleep" not in parts or not sleeps_longer(round_):
        return _over(after, before)
    # Load or a slow processor stretches the work over a sleep beside it, but no run is shorter than a sleep that it
    # finishes. So the sleep is also held against the time that the other commit took when it was pinned.
    slept, sleeps = round_.then.programs.longest_sleep[0], round_.now.programs.longest_sleep[0]
    pinned = before
    if round_.reference and round_.of_reference_commit:
        pinned = round_.reference.wall
    return max(_over(max(after, sleeps), max(before, slept)), _over(sleeps, max(pinned, slept)))


def _side_for(part: Part, parts: Collection[Part], round_: Round) -> Solo:
    """Today's run if this part may differ, and otherwise the base's."""
    if part in parts:
        return round_.now
    return round_.then


def _hidden_parallelism(round_: Round) -> float:
    """How many times more parallel the reference was than the other commit looks now.

    Under load, a parent that starts brief processes waits for a core between them, so they seldom overlap. The work
    would then seem long enough to hide a sleep.
    """
    then = round_.then.measurement
    if not (round_.reference and then.runnable):
        return 1.0
    return max(round_.reference.parallelism(min(then.cores, len(then.runnable))) / parallelism(round_.then), 1.0)


def on_reference(race: RaceResult, reference: Measurement) -> float:
    """Estimates today's time on the reference's machine: the reference's time, scaled by the race's ratio.

    On a slow machine the ratio understates added sleep. So the estimate is at least the time scaled without sleep,
    plus the added seconds of sleep.
    """
    ratio_found, rounds = race.decision.interval.ratio, race.rounds
    if race.clock == "cpu":
        return reference.cpu * ratio_found
    if "sleep" not in race.decision.parts:
        return reference.wall * ratio_found
    awake = [part for part in race.decision.parts if part != "sleep"]
    scaled = reference.wall * interval([ratio(round_, awake, "wall") for round_ in rounds], CONFIDENCE).ratio
    added = sum(asleep(round_.now) - asleep(round_.then) for round_ in rounds) / len(rounds)
    return max(reference.wall * ratio_found, scaled + added)


def added_seconds(race: RaceResult) -> float:
    """How much longer today's code takes on an idle machine."""
    runs = [round_.then for round_ in race.rounds]
    if has_parts(race.rounds[0], race.clock):
        before = fmean(run.measurement.cpu / parallelism(run) + asleep(run) for run in runs)
    else:
        before = fmean(run.figure(race.clock) for run in runs)
    return before * (race.decision.interval.ratio - 1)


def added_work(rounds: Sequence[Round]) -> float:
    """How many more CPU seconds today's code takes."""
    return fmean(round_.then.measurement.cpu * (ratio(round_, (), "cpu") - 1) for round_ in rounds)


def sleeps_longer(round_: Round) -> bool:
    return round_.now.programs.longest_sleep[0] > RESOLUTION * round_.then.programs.longest_sleep[0]


def parallelism(solo: Solo) -> float:
    return solo.measurement.parallelism(solo.measurement.cores)


def asleep(solo: Solo) -> float:
    """The seconds that a run slept or waited for the disk."""
    return (solo.measurement.asleep or 0.0) + solo.measurement.disk


def _over(now: float, then: float) -> float:
    return max(now, _TINY) / max(then, _TINY)
