"""Each rule of a budget's estimate, with figures worked out by hand and the whole message."""

import pytest

from lanerunner.budget.estimate import Estimate, Tags, estimate, estimate_reported
from lanerunner.budget.processor import cpu_on_reference
from lanerunner.budget.records import Calibration, Measurement, Reference
from lanerunner.budget.verdict import Limits, Settled, rule

CPU, HARDWARE, NETWORK = Tags(cpu=True), Tags(cpu=True, disk=True), Tags(asleep="network", excuse_up_to=5)
SPEED = Calibration(0.004, 0.003, 0.0005, "one build")
QUIET = Measurement(10, 10, 4, asleep=0, runnable=[10], io_bytes=1000, io_operations=100)
PARALLEL = QUIET._replace(wall=5, runnable=[0, 5])


def slowed(native, interpreted=None, start=None):
    return Calibration(0.004 * native, 0.003 * (interpreted or native), 0.0005 * (start or native), "one build")


def run_of(runnable, cpu=10, asleep=0, disk=0, **more):
    return QUIET._replace(
        wall=sum(runnable) + asleep + disk, cpu=cpu, asleep=asleep, disk=disk, runnable=runnable, **more
    )


BLIND = Measurement(20, 12, 4)
RULES = {
    "waiting, untagged": (
        run_of([20], asleep=1), None, None, Tags(), 21,
        "10s waiting for a core, which only `sensitivity: cpu` or `hardware` excuses",
    ),
    "waiting of two threads": (run_of([0, 8]), None, None, CPU, 5, "3s waiting for a core"),
    "more threads than cores": (run_of([0, 0, 0, 8], cores=2), None, None, CPU, 5, "3s waiting for a core"),
    "waiting within the noise": (run_of([10.9]), None, None, CPU, 10.9, ""),
    "waiting just past it": (run_of([11.5]), None, None, CPU, 10, "1.5s waiting for a core"),
    "waiting that is little of the whole": (
        run_of([12], asleep=38), None, None, CPU, 48, "38s asleep, which is not the machine's doing",
    ),
    "a brief sleep isn't mentioned": (run_of([10], asleep=1), None, None, CPU, 11, ""),
    "threads that the samples missed": (run_of([5]), None, None, CPU, 5, ""),
    "fewer cores": (run_of([0, 10], cores=1), PARALLEL, SPEED, CPU, 5, "1 core where the reference had 4"),
    "more cores": (run_of([0, 0, 0, 2.5]), PARALLEL._replace(cores=2), SPEED, CPU, 5, ""),
    "lost parallelism": (
        run_of([10]), PARALLEL, SPEED, CPU, 10, "work for 1.0 cores at a time where the reference kept 2.0 busy",
    ),
    "a little less parallel": (run_of([0.5, 4.5], cpu=9.5), PARALLEL._replace(cpu=9.5), SPEED, CPU, 5, ""),
    "a slower processor": (
        run_of([15], cpu=15), QUIET, slowed(1.5), CPU, 10, "a processor 1.5 times slower than the reference's",
    ),
    "a faster processor": (
        run_of([5], cpu=5), QUIET, slowed(0.5), CPU, 10, "a processor 2.0 times faster than the reference's",
    ),
    "a slower processor, untagged": (run_of([15], cpu=15), QUIET, slowed(1.5), Tags(disk=True), 15, ""),
    "a reference, and no calibration": (run_of([11], cpu=11), QUIET, None, CPU, 11, ""),
    "a reference that waited": (run_of([20]), run_of([20]), SPEED, CPU, 10, "10s waiting for a core"),
    "a reference without counters": (
        run_of([10], disk=1), QUIET._replace(io_bytes=None), SPEED, HARDWARE, 11,
        "1s waiting for the disk, not excused since the system didn't count its bytes",
    ),
    "more work": (run_of([13], cpu=13), QUIET, SPEED, CPU, 13, "13s of CPU work where the reference did 10s"),
    "a little more work": (run_of([12.51], cpu=12.51), QUIET, SPEED, CPU, 12.51, ""),
    "uncounted children": (
        run_of([10], bounds=["cpu"]), None, None, CPU, 10,
        "a process ignores SIGCHLD, so all time runnable counts as CPU time",
    ),
    "no thread states": (
        BLIND, QUIET, slowed(1.2), CPU, 19.5,
        "a processor 1.2 times slower than the reference's; "
        "this system doesn't show thread states, so waiting for a core could not be excused",
    ),
    "no thread states, network": (
        BLIND, None, None, NETWORK, 15,
        "8s off the CPU (this system doesn't show thread states), 5s of it excused by the tag network, not by evidence",
    ),
    "no thread states, never off the CPU": (BLIND._replace(cpu=30), None, None, NETWORK, 20, ""),
    "network": (run_of([10], asleep=4), None, None, NETWORK, 10,
                "4s asleep, excused by the tag network, not by evidence"),
    "a brief wait for the disk": (run_of([10], disk=0.5), QUIET, SPEED, HARDWARE, 10.5, ""),
    "a longer one": (run_of([10], disk=1), QUIET, SPEED, HARDWARE, 10, "1s waiting for the disk"),
    "less than before": (run_of([10], disk=1), run_of([10], disk=3), SPEED, HARDWARE, 11, "1s waiting for the disk"),
}  # fmt: skip


@pytest.mark.parametrize("name", RULES)
def test_the_estimate_and_its_reasons(name):
    run, before, here, tags, wall, reasons = RULES[name]
    found = estimate(run, before and Reference(before, SPEED), here, tags)
    assert (found.wall, "; ".join(found.reasons)) == (pytest.approx(wall), reasons)


@pytest.mark.parametrize(
    ("run", "tags", "reported", "expected"),
    [
        (run_of([20], asleep=3.98), CPU, 10, 7),
        (run_of([20], asleep=3.98), CPU, 2, 2),
        (run_of([20], asleep=3.98), NETWORK._replace(cpu=True), 10, 3.02),
        (run_of([20], asleep=3.98), NETWORK, 2, 0),
        (run_of([20], gap=0.07), CPU, 0.09, 0.08),
        (BLIND, NETWORK, 10, 5),
        (BLIND._replace(cpu=30), CPU, 10, 10),
        (run_of([], cpu=0, asleep=3), CPU, 3, 3),
    ],
)
def test_a_reported_time_holds_all_the_sleep_and_only_the_rest_is_scaled(run, tags, reported, expected):
    assert estimate_reported(reported, run, estimate(run, None, None, tags)) == pytest.approx(expected)


def test_without_thread_states_only_time_off_the_cpu_may_be_a_reported_sleep():
    assert estimate_reported(14.02, BLIND, Estimate(14, 6, (), ())) == pytest.approx(11.02)


def test_measured_wall_time_has_no_share_that_is_left_unscaled():
    ruling = rule(run_of([0.2], cpu=0.05, asleep=0.01, gap=0.1), Limits(0.1), CPU)
    assert (ruling.status, ruling.message.split("; ")[1:]) == (
        "infra",
        ["150ms waiting for a core", "about 60ms without that (no reference is pinned)"],
    )


@pytest.mark.parametrize(
    ("run", "before", "here", "expected"),
    [
        (run_of([11], cpu=11), QUIET, slowed(1.1), 11),
        (run_of([9.5], cpu=9.5), QUIET._replace(cpu=5), slowed(0.95), 9.5),
        (run_of([20], cpu=20, pace=0.006), QUIET, slowed(2), 10),
        (run_of([40], cpu=40, processes=800), QUIET._replace(cpu=5, processes=800), slowed(2, start=40), 10.5),
        (run_of([10], cpu=10, processes=800), QUIET._replace(cpu=1, processes=400), slowed(2, start=40), 2),
        (run_of([10], cpu=10, processes=800), QUIET._replace(cpu=0.1, processes=800), slowed(2, start=40), 0.25),
        (run_of([8], cpu=8), QUIET._replace(cpu=100), slowed(2, 0.5), 16),
        (run_of([8], cpu=8), QUIET._replace(cpu=100), slowed(0.5, 0.6), 16),
        (run_of([20], cpu=20), QUIET._replace(pace=0.003), slowed(2), 10),
        (run_of([8], cpu=8), QUIET._replace(cpu=100), slowed(0.5, 2), 16),
        (run_of([10], cpu=10), QUIET._replace(cpu=1), slowed(1, 2.5), 10 / (0.5 + 2**0.5)),
    ],
    ids=[
        "nearly the same",
        "nearly the same, and faster",
        "a pace on one side only",
        "dear starts",
        "more processes are no cheaper",
        "all of it is starts",
        "a saving, interpreted",
        "a saving, native",
        "a pace in the reference only",
        "a saving, with a slow interpreter",
        "past a gap of two, all of it is believed",
    ],
)
def test_cpu_time_on_the_references_processor(run, before, here, expected):
    assert cpu_on_reference(run, Reference(before, SPEED), here) == pytest.approx(expected, rel=1e-3)


def test_each_limit_has_its_own_line():
    run = run_of([30], cpu=20, memory=2048)
    assert rule(run, Limits(16, 16, 1024), CPU, Reference(QUIET, SPEED), slowed(2)).message.split("\n") == [
        "30s > 16s; a processor 2.0 times slower than the reference's; 10s waiting for a core; "
        "about 10s on the reference machine",
        "cpu 20s > 16s; a processor 2.0 times slower than the reference's; about 10s on the reference machine",
        "memory 2KiB > 1KiB; memory is never excused",
    ]


@pytest.mark.parametrize(
    ("run", "tags", "says"),
    [
        (run_of([20], asleep=1), CPU, "the run's 1s of sleep is taken to lie inside the reported time; about 5.51s"),
        (run_of([10], asleep=1), CPU, "> 2s; nothing excuses it"),
        (run_of([10], asleep=1), NETWORK, "not by evidence; about 9s without that (no reference is pinned)"),
    ],
)
def test_the_message_says_where_sleep_is_taken_to_lie(run, tags, says):
    assert says in rule(run, Limits(2), tags, reported=10).message


@pytest.mark.parametrize(("limit", "warnings"), [(13, ()), (12, ("used 83% of its wall budget of 12s",)), (9, ())])
def test_a_pass_near_the_limit_is_warned_of(limit, warnings):
    assert rule(QUIET, Limits(limit), Tags()).warnings == warnings


def test_a_race_settles_each_clock_either_way():
    settled = {"wall": Settled(11, ("raced",)), "cpu": Settled(13, ("raced too",))}
    ruling = rule(run_of([30], cpu=30), Limits(12, 12), CPU, Reference(QUIET, SPEED), SPEED, settled=settled)
    assert (ruling.status, ruling.estimate[:2]) == ("over_budget", (11, 13))
    assert (
        rule(run_of([30], cpu=30), Limits(12), CPU, Reference(QUIET, SPEED), SPEED, settled=settled).status == "infra"
    )


@pytest.mark.parametrize(("figure", "says"), [({"io_bytes": -1}, "negative"), ({"cores": 0}, "not positive")])
def test_a_stored_reference_with_an_impossible_figure_is_refused(figure, says):
    with pytest.raises(ValueError, match=says):
        Reference.from_data(Reference(QUIET._replace(**figure), SPEED).as_data())


def test_derived_figures_stay_possible_when_the_samples_miss_threads():
    run = run_of([1], cpu=10)
    assert (run.achieved, run.waiting, run_of([]).parallelism(4), run_of([], asleep=1).achieved) == (4, 0, 1, 4)
