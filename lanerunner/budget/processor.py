"""How fast this processor is, and what CPU time on it would be on the reference's.

Speeds are taken in CPU time, so that other load doesn't count. The workloads must never change: references hold them.
"""

import hashlib
import math
import os
import sys
import time

from lanerunner.budget.records import Calibration, Measurement, Reference
from lanerunner.files.blob import sha256

SAME_SPEED = 1.15
"""Processors closer than this are taken for the same."""
PLAUSIBLE = 0.6
"""Scaled CPU time under this share of the reference's shows that the interpreted workload is unlike the run."""
START_ALLOWANCE = 1.25
"""How many calibrated starts of `sh` the start of any process is taken to cost."""
_READINGS = 7


def calibrate() -> Calibration:
    """Times each workload, and takes the best of several readings; single ones vary by half."""
    readings = [(_native(), sorted(pace() for _ in range(15))[7], _start()) for _ in range(_READINGS)]
    native, interpreted, start = (round(max(min(column), 1e-7), 8) for column in zip(*readings, strict=True))
    return Calibration(native, interpreted, start, sha256(sys.version.encode())[:12])


def pace() -> float:
    """CPU seconds of some interpreted work, brief enough to be timed during a run. A first round warms the caches."""
    _interpret(200)
    began = time.thread_time()
    _interpret(600)
    return time.thread_time() - began


def _interpret(rounds: int) -> None:
    """Branches, calls and allocation: what most programs do, and what emulators and shared cores are slowest at."""
    table: dict[int, str] = {}
    total = 1000
    for number in range(1000, 1000 + rounds):
        total += number * number % 7
        table[number & 63] = str(total)


def _native() -> float:
    """CPU seconds of some MD5: the same scalar code under every Python, for which no processor has instructions."""
    digest, block = hashlib.md5(usedforsecurity=False), bytes(1 << 16)
    began = time.thread_time()
    for _ in range(48):
        digest.update(block)
    return time.thread_time() - began


def _start() -> float:
    """CPU seconds that starting `sh` takes."""
    pid = os.posix_spawn("/bin/sh", ["sh", "-c", ":"], os.environ)
    usage = os.wait4(pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


def cpu_on_reference(run: Measurement, reference: Reference, here: Calibration) -> float:
    """Scales a run's CPU time to the reference's processor."""
    before, there = reference
    slowness = interpreted = native = here.native / there.native
    if here.interpreter == there.interpreter:
        interpreted = here.interpreted / there.interpreted
        if run.pace and before.pace:
            interpreted = run.pace / before.pace
        slowness = native * _credited(interpreted / native)
        if _scaled(run, reference, here, slowness) < PLAUSIBLE * before.cpu:
            slowness = min(slowness, native)
    # Less work than the reference did could pay for a sleep or for lost parallelism,
    # so it counts only as far as no workload has gained as much.
    without_saving = min(before.cpu, run.cpu / min(native, interpreted))
    return max(_scaled(run, reference, here, slowness), without_saving)


def _credited(gap: float) -> float:
    """How much counts of the gap between the interpreted workload's slowness and the native one's.

    Sharing a core can halve the speed of one program and leave another's alone, so up to a gap of 2 the
    estimate lies midway. Only an emulator opens it further, and an emulator slows nearly everything.
    """
    if gap <= 2:
        return math.sqrt(gap)
    return gap - 2 + math.sqrt(2)


def _scaled(run: Measurement, reference: Reference, here: Calibration, slowness: float) -> float:
    """Scales CPU time by `slowness`, but for the starts of processes: an emulator slows those far more."""
    before, there = reference
    if 1 / SAME_SPEED < slowness < SAME_SPEED:
        return run.cpu
    start = here.start
    if run.pace:
        start *= math.sqrt(run.pace / here.interpreted)
    starting = min(run.cpu, run.processes * START_ALLOWANCE * start)
    apart = starting * there.start / start + (run.cpu - starting) / slowness
    # What is left after the starts is a small difference of large figures: no process has become cheaper by it.
    least = before.cpu * run.processes / (before.started or before.processes)
    return min(run.cpu / slowness, max(apart, least))
