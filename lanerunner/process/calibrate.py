"""How fast this processor is, in CPU time, so that other load doesn't count. The workloads must never change."""

import hashlib
import os
import sys
import time

from lanerunner.files.blob import sha256
from lanerunner.timing.records import Calibration

_READINGS = 7


def calibrate() -> Calibration:
    """The best of several readings of each workload; single ones vary by half."""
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
    """MD5 is the same scalar code under every Python, and no processor has instructions for it."""
    digest, block = hashlib.md5(usedforsecurity=False), bytes(1 << 16)
    began = time.thread_time()
    for _ in range(48):
        digest.update(block)
    return time.thread_time() - began


def _start() -> float:
    pid = os.posix_spawn("/bin/sh", ["sh", "-c", ":"], os.environ)
    usage = os.wait4(pid, 0)[2]
    return usage.ru_utime + usage.ru_stime
