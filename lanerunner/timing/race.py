"""From the rounds of a race between two commits to a decision.

A side's time is what it would take on an idle machine: CPU time / parallelism + time asleep. The ratio of the CPU
times comes from two runs that share one core, and is precise. Sleep and parallelism come from samples of runs that
are alone, and are coarser, so they enter the ratio only once the two sides are shown to differ in them.
"""

from collections.abc import Collection, Mapping, Sequence
from statistics import geometric_mean
from typing import Literal, NamedTuple

from lanerunner.timing.interval import Interval, interval
from lanerunner.timing.records import Measurement

ROUNDS = 30
FIRST_LOOK = 4
CONFIDENCE = 0.99
SHOWN = 0.999
"""The confidence at which the sides count as differing in sleep or parallelism."""
RESOLUTION = 1.25
"""No pass while the samples leave room, at 90% confidence, for sleep or parallelism to cost this much."""

Clock = Literal["wall", "cpu", "reported"]
Part = Literal["work", "sleep", "parallelism"]
_SAMPLED: tuple[Part, ...] = ("sleep", "parallelism")
_TINY = 1e-9


class Profile(NamedTuple):
    """Where the time of one run went, by program."""

    working: Mapping[str, float] = {}
    """Seconds for which its threads could run."""
    sleeping: Mapping[str, float] = {}
    """Seconds for which the whole tree slept, and it was the newest process."""
    longest_sleep: tuple[float, str] = (0.0, "")
    """The longest timed sleep that a process finished, whatever the others did meanwhile, and its program."""


class Solo(NamedTuple):
    """One side's run, with nothing beside it."""

    measurement: Measurement
    profile: Profile = Profile()
    reported: float | None = None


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


class Race(NamedTuple):
    commit: str
    rounds: Sequence[Round]
    decision: Decision
    limit: float
    clock: Clock
    turns: str | None = None
    """Why the runs took turns, if they did."""


def decide(rounds: Sequence[Round], limit: float, clock: Clock = "wall") -> Decision:
    """`limit` is the highest acceptable ratio. Needs two rounds; a race first asks after FIRST_LOOK."""
    measured, rounds = rounds, believed(rounds)
    usual = CONFIDENCE if rounds is measured else SHOWN  # rounds that were picked for their oddness must show more

    def judged(parts: tuple[Part, ...], confidence: float) -> Decision:
        ratios = tuple(ratio(one, parts, clock) for one in rounds)
        found = interval(ratios, confidence)
        return Decision(
            "inside" if found.high <= limit else "beyond" if found.low > limit else "open", found, ratios, parts
        )

    if not has_parts(rounds[0], clock):
        return judged(("work",), usual)
    effects = {part: [ratio(one, (part,), clock) for one in rounds] for part in _SAMPLED}
    shown = [part for part, ratios in effects.items() if not _holds_one(interval(ratios, SHOWN))]
    precise, whole = judged(("work", *shown), usual), judged(("work", *_SAMPLED), SHOWN)
    if precise.outcome == "beyond" and whole.interval.ratio > limit:
        return precise
    small = all(part in shown or interval(ratios, 0.9).high < RESOLUTION for part, ratios in effects.items())
    if precise.outcome == "inside" and whole.interval.ratio <= limit and small:
        return precise
    return precise if precise.outcome == whole.outcome == "open" else whole


def believed(rounds: Sequence[Round]) -> Sequence[Round]:
    """Without the shared runs, if those that were alone contradict them: a program may do other work on one core."""
    gap = geometric_mean(ratio(one, (), "cpu") / ratio(one._replace(shared=None), (), "cpu") for one in rounds)
    return rounds if 1 / RESOLUTION < gap < RESOLUTION else [one._replace(shared=None) for one in rounds]


def _holds_one(found: Interval) -> bool:
    return found.low <= 1 <= found.high


def has_parts(one: Round, clock: Clock) -> bool:
    """Whether the time can be split into work, sleep and parallelism."""
    return clock == "wall" and one.then.measurement.asleep is not None


def ratio(one: Round, parts: Collection[Part], clock: Clock) -> float:
    """Today's time over the other's in one round, if only these parts differed."""
    then, now = one.then.measurement, one.now.measurement
    if clock == "reported":
        return _over(one.now.reported or 0.0, one.then.reported or 0.0)
    work = _over(*reversed(one.shared or (then.cpu, now.cpu)))
    if clock == "cpu":
        return work
    if not has_parts(one, clock):
        return _over(now.wall, then.wall)
    cpu = then.cpu / _hidden_parallelism(one)
    before = cpu / parallelism(one.then) + asleep(one.then)
    after = cpu * (work if "work" in parts else 1.0) / parallelism(one.now if "parallelism" in parts else one.then)
    after += asleep(one.now if "sleep" in parts else one.then)
    if "sleep" not in parts or not sleeps_longer(one):
        return _over(after, before)
    # Load or a slow processor stretches the work over a sleep beside it, but no run is shorter than a sleep that it
    # finishes. So the sleep is also held against the time that the other commit took when it was pinned.
    slept, sleeps = one.then.profile.longest_sleep[0], one.now.profile.longest_sleep[0]
    pinned = one.reference.wall if one.reference and one.of_reference_commit else before
    return max(_over(max(after, sleeps), max(before, slept)), _over(sleeps, max(pinned, slept)))


def _hidden_parallelism(one: Round) -> float:
    """How many times more parallel the reference was than the other commit looks now.

    Under load, a parent that starts brief processes waits for a core between them, so they seldom overlap. The work
    would then seem long enough to hide a sleep.
    """
    then = one.then.measurement
    if not (one.reference and then.runnable):
        return 1.0
    return max(one.reference.parallelism(min(then.cores, len(then.runnable))) / parallelism(one.then), 1.0)


def on_reference(race: Race, reference: Measurement) -> float:
    """Today's time on the machine where the other commit took the reference's.

    A slow machine makes added sleep a small share of the time, so that is also added as it is.
    """
    ratio_found, rounds = race.decision.interval.ratio, race.rounds
    if race.clock == "cpu":
        return reference.cpu * ratio_found
    if "sleep" not in race.decision.parts:
        return reference.wall * ratio_found
    awake = [part for part in race.decision.parts if part != "sleep"]
    scaled = reference.wall * interval([ratio(one, awake, "wall") for one in rounds], CONFIDENCE).ratio
    added = sum(asleep(one.now) - asleep(one.then) for one in rounds) / len(rounds)
    return max(reference.wall * ratio_found, scaled + added)


def sleeps_longer(one: Round) -> bool:
    return one.now.profile.longest_sleep[0] > RESOLUTION * one.then.profile.longest_sleep[0]


def parallelism(solo: Solo) -> float:
    return solo.measurement.parallelism(solo.measurement.cores)


def asleep(solo: Solo) -> float:
    """Waiting for the disk counts too."""
    return (solo.measurement.asleep or 0.0) + solo.measurement.disk


def _over(now: float, then: float) -> float:
    return max(now, _TINY) / max(then, _TINY)
