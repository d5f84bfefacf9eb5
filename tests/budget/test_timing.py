"""The budget verdict as a pure function: of recorded traces, and of synthetic ones for each rule."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanerunner.budget.estimate import Tags
from lanerunner.budget.records import Calibration, Measurement, Reference
from lanerunner.budget.verdict import Limits, rule

HARDWARE = Tags(cpu=True, disk=True)
SPEED = Calibration(0.004, 0.003, 0.0005, "one build")
QUIET = Measurement(10, 10, 4, asleep=0, runnable=[10], io_bytes=1000, io_operations=100)
REFERENCE = Reference(QUIET, SPEED)
TRACES = [json.loads(line) for line in (Path(__file__).parents[1] / "fixtures/traces.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("trace", TRACES, ids=lambda trace: "{workload}, {machine}, {code}".format(**trace))
def test_recorded_traces_get_their_known_truth(trace):
    """Recorded by `benchmarks/verdicts.py --traces`."""
    run, limits = Measurement(**trace["measurement"]), Limits(trace["wall_ms"] / 1000)
    here = trace["calibration"] and Calibration(**trace["calibration"])
    truth = "pass" if run.wall <= limits.wall else "infra" if trace["code"] == "unchanged" else "over_budget"
    assert rule(run, limits, HARDWARE, Reference.from_data(trace["reference"]), here).status == truth


def test_the_message_gives_the_figures():
    run = Measurement(47.2, 18.2, 4, asleep=0, runnable=[47.2])
    ruling = rule(run, Limits(30), HARDWARE, Reference(run._replace(wall=18.2, runnable=[18.2]), SPEED), SPEED)
    assert ruling.message == "47.2s > 30s; 29s waiting for a core; about 18.2s on the reference machine"


SLOW = QUIET._replace(wall=30, cpu=30, runnable=[30])
ON_DISK = QUIET._replace(wall=30, disk=20)


@pytest.mark.parametrize(
    ("run", "reference", "here", "status", "says"),
    [
        (SLOW, REFERENCE, Calibration(0.012, 0.009, 0.0015, "one build"), "infra", "3.0 times slower"),
        (SLOW, REFERENCE, Calibration(0.012, 0.003, 0.0015, "another"), "infra", "3.0 times slower"),
        (SLOW, REFERENCE, Calibration(0.004, 0.009, 0.0005, "another"), "over_budget", "30s of CPU work"),
        (SLOW, REFERENCE, Calibration(0.004, 0.030, 0.0005, "one build"), "over_budget", "30s of CPU work"),
        (SLOW, None, None, "over_budget", "nothing excuses it"),
        (SLOW._replace(cpu=10), REFERENCE, Calibration(0.002, 0.0015, 0.00025, "one build"), "over_budget", "faster"),
        (
            SLOW._replace(cpu=10, asleep=None, runnable=[]),
            REFERENCE,
            SPEED,
            "over_budget",
            "doesn't show thread states",
        ),
        (ON_DISK, REFERENCE, SPEED, "infra", "20s waiting for the disk"),
        (ON_DISK, None, None, "over_budget", "not excused without a reference"),
        (ON_DISK._replace(io_bytes=2001), REFERENCE, SPEED, "over_budget", "2,001 bytes against"),
        (ON_DISK._replace(io_operations=201), REFERENCE, SPEED, "over_budget", "201 operations against"),
        (ON_DISK._replace(io_bytes=None), REFERENCE, SPEED, "over_budget", "didn't count its bytes"),
        (QUIET._replace(wall=16.5, cpu=15.9, runnable=[16.5]), None, None, "over_budget", "nothing excuses it"),
    ],
    ids=[
        "slower processor",
        "slower processor, other Python",
        "slower Python is no slower processor",
        "a calibration that can't be of this run",
        "no reference",
        "faster processor under load",
        "no thread states",
        "slow disk",
        "disk without a reference",
        "more bytes",
        "more operations",
        "no counters",
        "noise",
    ],
)
def test_what_hardware_excuses(run, reference, here, status, says):
    ruling = rule(run, Limits(16), HARDWARE, reference, here)
    assert ruling.status == status
    assert says in ruling.message


@pytest.mark.parametrize(
    ("cpu", "asleep", "pace", "status"),
    [(8, 7, 0.0024, "over_budget"), (8, 7, 0.003, "infra"), (4, 7, 0.0024, "infra"), (10, 0, 0.0015, "infra")],
    ids=["the processor saved it", "the code saved it", "the code saved more", "unchanged, and it gained nothing"],
)
def test_what_a_faster_processor_saves_does_not_pay_for_a_sleep(cpu, asleep, pace, status):
    loaded = QUIET._replace(wall=30 + asleep, cpu=cpu, asleep=asleep, runnable=[30], pace=pace)
    reference = Reference(QUIET._replace(pace=0.003), SPEED)
    assert rule(loaded, Limits(16), HARDWARE, reference, SPEED).status == status


def test_each_tag_excuses_only_its_own():
    waited = SLOW._replace(cpu=10)
    statuses = [
        rule(run, Limits(16), tags, REFERENCE, SPEED).status
        for run in (waited, ON_DISK)
        for tags in (Tags(cpu=True), Tags(disk=True))
    ]
    assert statuses == ["infra", "over_budget", "over_budget", "infra"]


def test_a_reported_time_is_scaled_by_the_estimate():
    waited = SLOW._replace(cpu=10)
    statuses = [rule(waited, Limits(8), HARDWARE, REFERENCE, SPEED, reported).status for reported in (7, 21, 27)]
    assert statuses == ["pass", "infra", "over_budget"]


@pytest.mark.parametrize(
    ("asleep", "reported", "status"),
    [(0.036, 0.036, "over_budget"), (0.02, 0.036, "over_budget"), (0, 0.06, "infra"), (0.01, 0.06, "over_budget")],
    ids=["all sleep", "part of it fell between samples", "all work", "some of each"],
)
def test_sleep_in_a_reported_time_is_not_scaled_by_the_load_on_the_rest(asleep, reported, status):
    run = Measurement(3 + asleep, 0.3, 4, asleep=asleep, runnable=[3])
    assert rule(run, Limits(0.03), HARDWARE, reported=reported).status == status


@pytest.mark.parametrize(("most", "status"), [(2, "infra"), (0.4, "over_budget")])
def test_network_excuses_sleep_in_a_reported_time_up_to_its_cap(most, status):
    run = Measurement(3, 1, 4, asleep=2, runnable=[1])
    assert rule(run, Limits(0.5), Tags(asleep="network", excuse_up_to=most), reported=1).status == status


def test_load_that_makes_a_run_look_parallel_excuses_no_more_than_the_reference_achieved():
    crowded = QUIET._replace(wall=60, cpu=30, runnable=[0, 0, 0, 60])
    ruling = rule(crowded, Limits(16), HARDWARE, REFERENCE, SPEED)
    assert (ruling.status, ruling.estimate.wall) == ("over_budget", 30)


def test_memory_outranks_an_excused_time():
    run = SLOW._replace(cpu=10, memory=2048)
    assert rule(run, Limits(16, memory=1024), HARDWARE, REFERENCE, SPEED).status == "over_budget"


SECONDS = st.floats(0, 100)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(SECONDS, SECONDS, SECONDS, st.lists(SECONDS, max_size=4), st.integers(1, 8), st.booleans())
def test_hardware_never_excuses_sleep_and_no_tag_excuses_nothing(cpu, asleep, disk, runnable, cores, referenced):
    run = Measurement(asleep + disk + sum(runnable) + 0.001, cpu, cores, asleep=asleep, disk=disk, runnable=runnable)
    evidence = (REFERENCE, SPEED) if referenced else ()
    assert rule(run, Limits(16), Tags(), *evidence).status == ("over_budget" if run.wall > 16 else "pass")
    assert asleep <= 16 or rule(run, Limits(16), HARDWARE, *evidence).status == "over_budget"
