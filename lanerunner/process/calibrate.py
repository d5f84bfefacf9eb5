"""How fast this processor is, in CPU time, so that other load doesn't count."""

import hashlib
import os
import sys
import time
from collections.abc import Callable

from lanerunner.files.blob import sha256
from lanerunner.timing.records import Calibration

_READINGS = 7


def calibrate() -> Calibration:
    """The best of several readings of each workload; single ones vary by half. The workloads must never change."""
    probes = (_timed(_native), _timed(_interpreted), _start)
    readings = [[probe() for probe in probes] for _ in range(_READINGS)]
    native, interpreted, start = (round(max(min(column), 1e-6), 6) for column in zip(*readings, strict=True))
    return Calibration(native, interpreted, start, sha256(sys.version.encode())[:12])


def _timed(work: Callable[[], None]) -> Callable[[], float]:
    def probe() -> float:
        began = time.thread_time()
        work()
        return time.thread_time() - began

    return probe


def _native() -> None:
    """MD5 is the same scalar code under every Python, and no processor has instructions for it."""
    digest, block = hashlib.md5(usedforsecurity=False), bytes(1 << 16)
    for _ in range(48):
        digest.update(block)


def _interpreted() -> None:
    """Branches, calls and allocation: what most programs do, and what emulators are slowest at."""
    table: dict[int, str] = {}
    total = 0
    for number in range(30_000):
        total += number * number % 7
        table[number & 255] = str(total)


def _start() -> float:
    pid = os.posix_spawn("/bin/sh", ["sh", "-c", ":"], {**os.environ})
    usage = os.wait4(pid, 0)[2]
    return usage.ru_utime + usage.ru_stime
