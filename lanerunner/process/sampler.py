"""Watches a running process tree: when it could run, when it slept, and how much memory it held."""

import os
import resource
import time
from collections import defaultdict
from contextlib import suppress

from lanerunner.process import system
from lanerunner.process.family import FAMILY
from lanerunner.timing.records import Measurement

INTERVAL = 0.010
COST_SHARE = 0.015
"""Sampling slows down rather than take more than this share of one core."""
_MOST_THREADS = 256
_ASLEEP, _DISK = 0, -1


class Sampler:
    """Made just before the command starts, so that every process alive now is known not to be part of it."""

    def __init__(self) -> None:
        self._shows_threads = system.shows_threads()
        self._strangers = system.pids() if self._shows_threads else set()
        self._members: set[int] = set()
        self._cpu: dict[int, float] = {}
        self._seconds: defaultdict[int, float] = defaultdict(float)
        self._memory = 0
        self._interval = 0.001
        self._last = self.due = time.monotonic()

    def sample(self, leader: int) -> None:
        began = time.thread_time()
        if self._shows_threads:
            # A child can end between the listing and the reading while its parent has yet to wake: look twice.
            state = self._look(leader) or self._look(leader)
        else:
            state = 1
            self._weigh(leader)
        now = time.monotonic()
        self._seconds[state] += now - self._last
        self._last = now
        self._interval = min(2 * self._interval, INTERVAL)
        cost = time.thread_time() - began
        self.due = now + (self._interval if self._interval < INTERVAL else min(max(INTERVAL, cost / COST_SHARE), 0.1))

    def _look(self, leader: int) -> int:
        """How many threads of the tree want a core; if none, _DISK or _ASLEEP."""
        alive = system.pids()
        self._strangers &= alive
        self._members &= alive
        states = {pid: state for pid in alive - self._strangers if (state := system.state_of(pid))}
        for pid in states.keys() - self._members:
            (self._members if self._belongs(pid, states, leader) else self._strangers).add(pid)
        tree = {pid: state for pid, state in states.items() if pid in self._members}
        self._cpu.update((pid, state.cpu) for pid, state in tree.items())
        self._memory = max(self._memory, sum(state.resident for state in tree.values()))
        threads = "".join(state.threads for state in tree.values())
        return min(threads.count("R"), _MOST_THREADS) or (_DISK if "D" in threads else _ASLEEP)

    def _belongs(self, pid: int, states: dict[int, system.ProcessState], leader: int) -> bool:
        for _ in states:
            state = states[pid]
            if pid in self._members or state.session == leader or (FAMILY.adopts and state.parent == os.getpid()):
                return True
            if (pid := state.parent) not in states:
                break
        return False

    def _weigh(self, leader: int) -> None:
        """Memory alone, where thread states can't be read."""
        import psutil

        resident = 0
        with suppress(psutil.Error, OSError):
            for process in [psutil.Process(leader), *psutil.Process(leader).children(recursive=True)]:
                with suppress(psutil.Error):
                    resident += process.memory_info().rss
                    self._cpu.setdefault(process.pid, 0.0)
        self._memory = max(self._memory, resident)

    def finish(self, wall: float, cpu: float, largest: int, traffic: tuple[int, int] | None) -> Measurement:
        """`largest` is the `ru_maxrss` of the tree, which sees spikes between samples."""
        # A child starts with its parent's peak, so only a higher one is its own.
        spike = largest * system.MAXRSS_UNIT if largest > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss else 0
        scale = wall / (sum(self._seconds.values()) or 1.0)
        states = range(_DISK, max([_ASLEEP, *self._seconds]) + 1)
        disk, asleep, *runnable = (round(self._seconds[state] * scale, 4) for state in states)
        return Measurement(
            wall=round(wall, 6),
            cpu=round(max(cpu, sum(self._cpu.values())), 6),  # wait4 misses children that nobody waited for
            cores=system.cores(),
            memory=max(self._memory, spike) if self._cpu or spike else None,
            asleep=asleep if self._shows_threads else None,
            disk=disk,
            runnable=runnable if self._shows_threads else (),
            processes=max(len(self._cpu), 1),
            io_bytes=traffic[0] if traffic else None,
            io_operations=traffic[1] if traffic else None,
        )
