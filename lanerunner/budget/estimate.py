"""What a run would have taken on the reference machine, excusing only what its tags allow."""

from typing import NamedTuple

from lanerunner.budget.processor import cpu_on_reference
from lanerunner.budget.records import Calibration, Measurement, Reference
from lanerunner.units import plural, show_duration

NOISE = 0.10
"""A smaller share of the active time than this is within the sampler's error, and excuses nothing."""
UNSEEN_SLEEP = 0.020
"""At least this much sleep is taken to have fallen between samples."""


class Tags(NamedTuple):
    cpu: bool = False
    disk: bool = False
    asleep: str | None = None
    """The tag, `network` or `gpu`, that excuses time asleep."""
    excuse_up_to: float = 0.0


class Estimate(NamedTuple):
    wall: float
    cpu: float
    reasons: tuple[str, ...]
    """What was excused and what was not, as clauses with figures."""
    cpu_reasons: tuple[str, ...]
    """Those of them that bear on CPU time."""
    excused_sleep: float = 0.0


def estimate(run: Measurement, reference: Reference | None, here: Calibration | None, tags: Tags) -> Estimate:
    """Estimates wall and CPU time on the reference machine. `here` is this machine's calibration."""
    reasons = []
    if "cpu" in run.bounds:
        reasons.append("a process ignores SIGCHLD, so all time runnable counts as CPU time")
    cpu = run.cpu
    if tags.cpu and reference and here:
        cpu = _reference_cpu(run, reference, here, reasons)
    cpu_reasons = tuple(reasons)
    wall = _active(run, cpu, reference, tags, reasons) + _disk(run, reference, tags, reasons)
    excused = _excused_sleep(run, tags, reasons)
    return Estimate(max(wall + (run.asleep or 0.0) - excused, 0.0), cpu, tuple(reasons), cpu_reasons, excused)


def estimate_reported(reported: float, run: Measurement, whole: Estimate) -> float:
    """Estimates a time that the run reports, which covers an unknown part of it.

    All of the run's sleep is taken to lie in that part, and only the rest is scaled.
    """
    asleep = _sleep_or_off_cpu(run)
    awake = max(run.wall - asleep, 1e-6)
    scale = max(whole.wall + whole.excused_sleep - asleep, 0.0) / awake
    unscaled = min(reported, asleep + max(run.gap, UNSEEN_SLEEP))
    return unscaled - min(unscaled, whole.excused_sleep) + (reported - unscaled) * scale


def _sleep_or_off_cpu(run: Measurement) -> float:
    """The time asleep; where the system doesn't show it, all time off the CPU."""
    if run.asleep is None:
        return max(run.wall - run.cpu, 0.0)
    return run.asleep


def _reference_cpu(run: Measurement, reference: Reference, here: Calibration, reasons: list[str]) -> float:
    cpu = cpu_on_reference(run, reference, here)
    if run.cpu > 1.05 * cpu:
        reasons.append(f"a processor {run.cpu / cpu:.1f} times slower than the reference's")
    elif cpu > 1.05 * run.cpu:
        reasons.append(f"a processor {cpu / run.cpu:.1f} times faster than the reference's")
    if cpu > 1.25 * reference.measurement.cpu + 0.02:
        reasons.append(
            f"{show_duration(cpu)} of CPU work where the reference did {show_duration(reference.measurement.cpu)}"
        )
    return cpu


def _active(run: Measurement, cpu: float, reference: Reference | None, tags: Tags, reasons: list[str]) -> float:
    """Estimates the time in which some thread wants a core, and adds the reasons for it."""
    waited = run.waiting > NOISE * run.active and run.waiting > NOISE * run.wall / 2
    if waited:
        unexcused = "" if tags.cpu else ", which only `sensitivity: cpu` or `hardware` excuses"
        reasons.append(f"{show_duration(run.waiting)} waiting for a core{unexcused}")
    if not tags.cpu:
        return run.active
    if run.asleep is None:
        reasons.append("this system doesn't show thread states, so waiting for a core could not be excused")
        return run.active - (run.cpu - cpu) / run.cores
    cores = reference.measurement.cores if reference else run.cores
    width = run.parallelism(cores)
    if reference:
        # Load inflates the count of runnable threads, and a program's own processes can fight each other.
        before = reference.measurement.achieved
        if before > 1.25 * width:
            reasons.append(f"work for {width:.1f} cores at a time where the reference kept {before:.1f} busy")
        width = min(width, before)
        if width > run.cores:
            reasons.append(f"{plural(run.cores, 'core')} where the reference had {cores}")
    active = cpu / max(width, min(run.achieved, cores))
    return run.active if abs(active - run.active) < NOISE * run.active else active


def _disk(run: Measurement, reference: Reference | None, tags: Tags, reasons: list[str]) -> float:
    if run.disk < NOISE * run.wall / 2:
        return run.disk
    waited = f"{show_duration(run.disk)} waiting for the disk"
    if not tags.disk:
        objection = "which only `sensitivity: disk` or `hardware` excuses"
    elif reference is None:
        objection = "not excused without a reference"
    else:
        before = reference.measurement
        objection = _more_traffic(run.io_bytes, before.io_bytes, "bytes")
        if not objection:
            objection = _more_traffic(run.io_operations, before.io_operations, "operations")
        if not objection:
            reasons.append(waited)
            return min(run.disk, before.disk)
    reasons.append(f"{waited}, {objection}")
    return run.disk


def _more_traffic(now: int | None, before: int | None, unit: str) -> str:
    if now is None or before is None:
        return f"not excused since the system didn't count its {unit}"
    if now > 2 * before:
        return f"not excused: {now:,} {unit} against the reference's {before:,}"
    return ""


def _excused_sleep(run: Measurement, tags: Tags, reasons: list[str]) -> float:
    asleep = run.asleep or 0.0
    excused = 0.0
    if tags.asleep:
        asleep = _sleep_or_off_cpu(run)
        excused = min(asleep, tags.excuse_up_to)
    if excused:
        state = "asleep"
        if run.asleep is None:
            state = "off the CPU (this system doesn't show thread states)"
        share = ""
        if excused != asleep:
            share = f"{show_duration(excused)} of it "
        reasons.append(f"{show_duration(asleep)} {state}, {share}excused by the tag {tags.asleep}, not by evidence")
    elif asleep > NOISE * run.wall:
        reasons.append(f"{show_duration(asleep)} asleep, which is not the machine's doing")
    return excused
