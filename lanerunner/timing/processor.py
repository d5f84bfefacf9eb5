"""From CPU time on this processor to CPU time on the reference's."""

import math

from lanerunner.timing.records import Calibration, Measurement, Reference

SAME_SPEED = 1.15
"""Processors closer than this are taken for the same."""
PLAUSIBLE = 0.6
"""Scaled CPU time under this share of the reference's shows that the interpreted workload is unlike the run."""
START_ALLOWANCE = 1.25
"""How many calibrated starts of `sh` the start of any process is taken to cost."""


def cpu_on_reference(run: Measurement, reference: Reference, here: Calibration) -> float:
    before, there = reference
    slowness = interpreted = native = here.native / there.native
    if here.interpreter == there.interpreter:
        interpreted = run.pace / before.pace if run.pace and before.pace else here.interpreted / there.interpreted
        slowness = native * _credited(interpreted / native)
        if _scaled(run, reference, here, slowness) < PLAUSIBLE * before.cpu:
            slowness = min(slowness, native)
    # Less work than the reference did could pay for a sleep or for lost parallelism,
    # so it is believed only as far as no workload has gained as much.
    without_saving = min(before.cpu, run.cpu / min(native, interpreted))
    return max(_scaled(run, reference, here, slowness), without_saving)


def _credited(gap: float) -> float:
    """How much to believe of the gap between the interpreted workload's slowness and the native one's.

    Sharing a core can halve the speed of one program and leave another's alone, so up to a gap of 2 the
    estimate lies midway. Only an emulator opens it further, and an emulator slows nearly everything.
    """
    return math.sqrt(gap) if gap <= 2 else gap - 2 + math.sqrt(2)


def _scaled(run: Measurement, reference: Reference, here: Calibration, slowness: float) -> float:
    """Starting processes has a speed of its own: an emulator makes it hundreds of times slower."""
    before, there = reference
    if 1 / SAME_SPEED < slowness < SAME_SPEED:
        return run.cpu
    start = here.start * math.sqrt(run.pace / here.interpreted if run.pace else 1.0)
    starting = min(run.cpu, run.processes * START_ALLOWANCE * start)
    apart = starting * there.start / start + (run.cpu - starting) / slowness
    # What is left after the starts is a small difference of large figures: no process has become cheaper by it.
    least = before.cpu * run.processes / (before.started or before.processes)
    return min(run.cpu / slowness, max(apart, least))
