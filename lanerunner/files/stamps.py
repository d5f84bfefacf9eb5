"""Tells whether a run has written a file, even with the bytes that it had before."""

import os
import time
from collections.abc import Iterable

Stamp = tuple[int, int, int]
Stamps = dict[str, Stamp]
_CLOCK_STEP_NS = 20_000_000


def stamp(path: str) -> Stamp:
    status = os.stat(path)
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def stamps_of(paths: Iterable[str]) -> Stamps:
    """Waits until the file system's clock has moved on, so that a file written again can't look untouched."""
    stamps = {path: stamp(path) for path in paths}
    if stamps:
        newest = max(ctime for _, _, ctime in stamps.values())
        step = _CLOCK_STEP_NS
        if newest % 10**9 == 0:  # a file system that keeps whole seconds, or even pairs of them
            step += 2 * 10**9
        time.sleep(min(max(newest + step - time.time_ns(), 0), step) / 1e9)
    return stamps
