"""A race's decision as a pure function, on simulated rounds. The race looks again after every round."""

import random
from collections import Counter

import pytest

from lanerunner.budget.interval import interval, t_quantile
from lanerunner.budget.race_rule import FIRST_LOOK, ROUNDS, RaceResult, Round, Solo, decide, on_reference
from lanerunner.budget.race_text import causes, so_far, summary
from lanerunner.budget.records import Measurement, ProgramTimes


def solo(cpu=1.0, asleep=0.0, cores_used=1.0, disk=0.0, reported=None, **profile):
    """On a machine of two cores, under a load that makes work last three times as long."""
    share = 2 - 2 / cores_used
    runnable = [3 * cpu * (1 - share), 3 * cpu * share]
    run = Measurement(sum(runnable) + asleep + disk, cpu, 2, asleep=asleep, disk=disk, runnable=runnable)
    return Solo(run, ProgramTimes(**profile), reported)


def steady(then, now, work=1.0):
    now = now._replace(measurement=now.measurement._replace(cpu=then.measurement.cpu * work))
    return [Round(then, now, (1.0, work * wobble)) for wobble in (0.999, 1.001, 0.999, 1.001)]


def race(chance, work=1.0, sleep=0.0, noise=0.02, sampling=0.0):
    rounds = []
    while True:
        naps = [max(0.2 + more + chance.gauss(0, sampling), 0) for more in (0, sleep)]
        cpus = 0.8, work - 0.2
        sides = [solo(cpu * chance.lognormvariate(0, 0.1), nap) for cpu, nap in zip(cpus, naps, strict=True)]
        rounds.append(Round(*sides, (0.8, cpus[1] * chance.lognormvariate(0, noise))))
        if len(rounds) >= FIRST_LOOK and ((found := decide(rounds, 1.05).outcome) != "open" or len(rounds) == ROUNDS):
            return found


def outcomes(trials, **truth):
    chance = random.Random(1)
    return Counter(race(chance, **truth) for _ in range(trials))


@pytest.mark.parametrize(
    ("confidence", "freedom", "published"),
    [(0.99, 1, 63.657), (0.99, 2, 9.925), (0.99, 3, 5.841), (0.99, 29, 2.756), (0.999, 4, 8.610), (0.9, 10, 1.812)],
)
def test_quantiles_match_the_tables(confidence, freedom, published):
    assert t_quantile(confidence, freedom) == pytest.approx(published, abs=0.001)


def test_an_interval_is_symmetric_in_logarithms():
    assert interval([1, 4, 1, 4], 0.9) == pytest.approx((2, 2 / 2.5645, 2 * 2.5645), rel=1e-3)


def test_unchanged_code_is_never_convicted_and_more_work_never_passes():
    assert outcomes(300, sampling=0.03) == {"inside": 300}
    assert outcomes(300, work=1.1, sampling=0.03) == {"beyond": 300}


def test_at_the_limit_itself_repeated_looks_err_in_few_races():
    found = outcomes(150, work=1.05)
    assert max(found["inside"], found["beyond"]) <= 0.05 * 150


def test_noise_ends_open_and_not_in_a_pass():
    assert outcomes(20, work=1.08, noise=0.3)["inside"] == 0


def test_a_sleep_fails_through_coarse_samples():
    assert outcomes(50, sleep=0.5, sampling=0.08) == {"beyond": 50}


@pytest.mark.parametrize(
    ("then", "now", "work", "says"),
    [
        (solo(working={"a": 1, "b": 1}), solo(working={"a": 1, "b": 1.24}), 1.12, "12% more CPU work in b"),
        (solo(), solo(asleep=0.12, sleeping={"b": 0.12}), 1, "120ms more sleep in b"),
        (solo(), solo(disk=0.12), 1, "120ms more waiting for the disk"),
        (solo(), solo(longest_sleep=(1.12, "b")), 1, "a sleep of 1.12s beside the work, in b"),
        (
            solo(cores_used=1.12),
            solo(working={"b": 1}),
            1,
            "lost parallelism in b: work for 1.0 cores at a time, against 1.1",
        ),
    ],
)
def test_each_cause_is_named(then, now, work, says):
    rounds = steady(then, now, work)
    decision = decide(rounds, 1.05)
    assert decision.outcome == "beyond"
    assert summary(decision, "3f2a1c9") == "12% slower than 3f2a1c9 (12% to 12%, 4 rounds)"
    assert causes(rounds, decision, "wall") == [says]


@pytest.mark.parametrize(
    ("then", "now", "work", "expected"),
    [
        (solo(asleep=9), solo(asleep=9), 1.2, 1.02),
        (solo(asleep=1), solo(), 1.5, 0.75),
        (solo(), solo(cores_used=2), 1.2, 0.6),
        (solo(), solo(longest_sleep=(0.9, "b")), 1, 1),
        (solo(longest_sleep=(2, "b")), solo(longest_sleep=(2.2, "b")), 1, 1),
    ],
    ids=["work is little of the time", "less sleep", "more parallel", "a sleep inside the work", "the same sleep"],
)
def test_what_counts_is_the_time_on_an_idle_machine(then, now, work, expected):
    decision = decide(steady(then, now, work), 1.05)
    assert (decision.outcome, decision.interval.ratio) == ("inside", pytest.approx(expected, rel=1e-3))


@pytest.mark.parametrize(
    ("threads_seen", "pinned_on", "sleep", "outcome", "expected"),
    [
        ([2.5, 1.0], 2, 0.75, "beyond", 1.5),
        ([2.5, 1.0], 2, 0.45, "inside", 1),
        ([2.5, 1.0], 1, 0.75, "inside", 1),
        ([3.0], 2, 0.75, "inside", 1),
    ],
    ids=["longer than the work", "inside the work", "a serial reference", "a commit that never was parallel"],
)
def test_load_that_hides_parallelism_hides_no_sleep(threads_seen, pinned_on, sleep, outcome, expected):
    seen = solo().measurement._replace(runnable=threads_seen)
    rounds = steady(Solo(seen), Solo(seen, ProgramTimes(longest_sleep=(sleep, "b"))))
    decision = decide([one._replace(reference=solo(cores_used=pinned_on).measurement) for one in rounds], 1.05)
    assert (decision.outcome, decision.interval.ratio) == (outcome, pytest.approx(expected, rel=1e-3))


@pytest.mark.parametrize(
    "naps", [(1, 1.4, 0.9, 1.3), (1.6, 0.2, 1.7, 0.5)], ids=["it seems slower", "it can't be told"]
)
def test_no_pass_while_the_samples_leave_room_for_a_sleep(naps):
    decision = decide([Round(solo(asleep=1), solo(asleep=nap), (1, 1)) for nap in naps], 1.05)
    assert decision.outcome == "open"
    assert decision.interval.low < 1.05 < decision.interval.high


def test_no_conviction_while_the_whole_time_seems_inside():
    rounds = [Round(solo(asleep=1), solo(asleep=nap), (1, 1.2)) for nap in (0.5, 0.9, 0.6, 1)]
    assert decide(rounds, 1.05).outcome == "open"


@pytest.mark.parametrize(
    ("alone", "shared", "outcome", "expected"), [(2, 1, "beyond", 2), (1, 2, "inside", 1), (1.2, 1, "inside", 1)]
)
def test_a_shared_core_is_not_believed_against_the_runs_alone(alone, shared, outcome, expected):
    decision = decide([Round(solo(), solo(alone), (1, shared))] * 4, 1.05)
    assert (decision.outcome, decision.interval.ratio) == (outcome, pytest.approx(expected))


@pytest.mark.parametrize("clock", ["wall", "cpu"])
def test_runs_alone_must_show_more_to_overrule_a_shared_core(clock):
    rounds = [Round(solo(), solo(cpu), (1, 1)) for cpu in (1.3, 1.4, 1.3, 1.4)]
    assert decide(rounds, 1.05, clock).outcome == "open"
    assert decide([one._replace(shared=None) for one in rounds], 1.05, clock).outcome == "beyond"


def test_other_figures_than_wall_time():
    rounds = steady(solo(reported=2), solo(asleep=5, reported=3), 1.01)
    assert decide(rounds, 1.05, "cpu").interval.ratio == pytest.approx(1.01, rel=1e-3)
    assert causes(rounds, decide(rounds, 1.05, "reported"), "reported") == ["it reports 3s against 2s"]
    assert decide(rounds, 1.05, "reported").interval.ratio == pytest.approx(1.5)


def test_turns_use_the_solo_runs_and_without_thread_states_their_wall_time():
    assert decide([Round(solo(1), solo(1.2))] * 4, 1.05).interval.ratio == pytest.approx(1.2)
    blind = [Round(Solo(Measurement(1, 1, 2)), Solo(Measurement(1.5, 1, 2)))] * 4
    decision = decide(blind, 1.05)
    assert (decision.interval.ratio, decision.parts) == (pytest.approx(1.5), ("work",))
    assert causes(blind, decision, "wall") == ["CPU time changed by 0%; this system doesn't show what the rest is"]


def test_a_race_of_cpu_time_names_only_work():
    rounds = steady(solo(), solo(asleep=5), 1.2)
    decision = decide(rounds, 1.05, "cpu")
    assert (decision.parts, causes(rounds, decision, "cpu")) == (("work",), ["20% more CPU work"])


def test_a_sleep_that_is_known_and_inside_a_wide_limit_passes():
    rounds = [Round(solo(), solo(asleep=nap), (1, 1)) for nap in (0.3, 0.33, 0.3, 0.33)]
    assert decide(rounds, 1.38).outcome == "inside"


def test_progress_shows_the_interval_from_the_first_look():
    rounds = steady(solo(), solo(), 1.12)
    assert [so_far(decide(rounds[:count], 1.05), "main") for count in (3, 4)] == [
        "3 rounds against main",
        "so far 12% slower than main (12% to 12%, 4 rounds)",
    ]


def test_the_program_that_grew_is_named_and_not_the_largest():
    rounds = steady(solo(working={"large": 9, "small": 1}), solo(working={"large": 27, "small": 6}), 1.1)
    assert causes(rounds, decide(rounds, 1.05), "wall") == ["10% more CPU work in small"]


@pytest.mark.parametrize(
    ("sleep", "work", "of_reference_commit", "outcome", "expected"),
    [
        (0.9, 1, True, "beyond", 1.5),
        (0.5, 1, True, "inside", 1),
        (0.9, 1, False, "inside", 1),
        (0.9, 2, True, "beyond", 2),
    ],
    ids=["longer than the pinned run", "shorter", "a reference of another commit", "the work grew more"],
)
def test_a_slow_processor_hides_no_sleep(sleep, work, of_reference_commit, outcome, expected):
    pinned = solo(cpu=0.6).measurement._replace(wall=0.6)
    rounds = steady(solo(), solo(longest_sleep=(sleep, "b")), work)
    decision = decide([one._replace(reference=pinned, of_reference_commit=of_reference_commit) for one in rounds], 1.05)
    assert (decision.outcome, decision.interval.ratio) == (outcome, pytest.approx(expected, rel=1e-3))


def test_a_moment_at_the_disk_is_not_blamed_for_a_sleep_beside_the_work():
    rounds = steady(solo(), solo(disk=0.001, longest_sleep=(1.2, "b")))
    assert causes(rounds, decide(rounds, 1.05), "wall") == ["a sleep of 1.2s beside the work, in b"]


def test_a_wait_for_the_disk_is_blamed_only_as_far_as_it_grew():
    rounds = steady(solo(asleep=1, disk=1), solo(asleep=1.2, disk=1.4))
    assert causes(rounds, decide(rounds, 1.05), "wall") == ["400ms more waiting for the disk"]
    rounds = steady(solo(asleep=1, disk=1), solo(asleep=1.6, disk=1))
    assert causes(rounds, decide(rounds, 1.05), "wall") == ["600ms more sleep"]


def test_faster_code_and_small_changes_are_put_plainly():
    rounds = [Round(solo(), solo(), (1, work)) for work in (0.965, 0.985, 0.965, 0.985)]
    assert summary(decide(rounds, 1.05), "main") == "2.5% faster than main (-5.8% to 0.9%, 4 rounds)"


def test_several_causes_come_largest_first_and_a_slight_one_not_at_all():
    then = solo(asleep=0.5, disk=0.5, sleeping={"a": 5, "b": 5}, longest_sleep=(0.2, "a"))
    now = solo(asleep=0.8, disk=0.6, sleeping={"a": 0.5, "b": 0.7}, longest_sleep=(0.7, "b"))
    for work, expected in ((1.2, ["400ms more sleep in b", "20% more CPU work"]), (1.05, ["400ms more sleep in b"])):
        rounds = steady(then, now, work)
        assert causes(rounds, decide(rounds, 1.05), "wall") == expected


def test_a_sleep_beside_the_work_is_held_to_the_one_before_it():
    rounds = steady(solo(longest_sleep=(2, "b")), solo(longest_sleep=(3, "b")))
    assert decide(rounds, 1.05).interval.ratio == pytest.approx(1.5)


def test_an_undecided_race_shows_the_interval_of_its_stated_confidence():
    works = (1, 1.1, 1, 1.1)
    assert decide([Round(solo(), solo(), (1, work)) for work in works], 1.05).interval == pytest.approx(
        interval(works, 0.99)
    )


def test_a_program_that_reports_no_time_is_no_slower_than_itself():
    assert decide(steady(solo(reported=0), solo(reported=0)), 1.05, "reported").outcome == "inside"


@pytest.mark.parametrize(
    ("then", "now", "work", "clock", "expected"),
    [
        (solo(3), solo(3), 1.2, "wall", 2.4),
        (solo(3), solo(3), 1.2, "cpu", 1.2),
        (solo(8), solo(8, asleep=1), 1, "wall", 3),
        (solo(0.5, asleep=0.5), solo(0.5, asleep=1.5), 1, "wall", 4),
        (solo(8, asleep=1), solo(8, asleep=2), 1.225, "wall", 3.4),
        (solo(3), solo(3), 0.5, "wall", 1),
    ],
    ids=["work", "CPU time", "a slow machine doesn't shrink a sleep", "a fast one", "work and sleep", "less work"],
)
def test_a_race_carries_over_to_the_reference_machine(then, now, work, clock, expected):
    rounds = steady(then, now, work)
    race = RaceResult("c", rounds, decide(rounds, 1.05, clock), 1.05, clock)
    assert on_reference(race, Measurement(2, 1, 2)) == pytest.approx(expected, rel=1e-3)
