"""Watches a running process tree: when it could run, when it slept, how fast its cores were, and its memory."""

import os
import resource
import threading
import time
from collections import defaultdict

from lanerunner.budget.processor import pace
from lanerunner.budget.programs import ProgramLog
from lanerunner.budget.records import Measurement
from lanerunner.process import system, table
from lanerunner.process.tracker import TRACKER

INTERVAL = 0.010
COST_SHARE = 0.015
"""Sampling slows down rather than take more than this share of one core."""
RACE_INTERVAL, RACE_COST_SHARE = 0.002, 0.15
"""A race samples more often, since both sides pay alike."""
PACE_INTERVAL = 0.030
_FEWEST_PACES = 4
_MOST_THREADS = 256
_ASLEEP, _DISK = 0, -1


class Sampler:
    """Measures one command. Made just before it starts, so that no process alive now is taken to be part of it.

    `services` are the processes of the services that it uses. Their threads count as the tree's; their memory doesn't.
    A race gives `programs`, which is shown each sample.
    """

    def __init__(self, services: set[int], programs: ProgramLog | None = None) -> None:
        self.measurement: Measurement | None = None
        self._programs = programs
        self._usual = INTERVAL
        self._share = COST_SHARE
        if programs:
            self._usual = RACE_INTERVAL
            self._share = RACE_COST_SHARE
        self._tree: dict[int, system.ProcessState] = {}
        self._shows_threads = system.shows_threads()
        self._strangers = table.pids() - services
        self._services = services
        self._members: set[int] = set()
        self._cpu: dict[int, float] = {}
        self._seconds: defaultdict[int, float] = defaultdict(float)
        self._memory, self._gap = 0, 0.0
        self._uncounted = False
        self._weighing: threading.Thread | None = None
        self._busy_cores: list[int] = []
        self._paces: list[float] = []
        for _ in range(3):  # until Python, or an emulator, has compiled it
            pace()
        self._first_pid = system.last_pid()
        self._interval, self._cost = 0.001, 0.0
        self._last = self._paced = self.due = time.monotonic()

    def sample(self, leader: int) -> None:
        """Takes one look at the tree, and sets when the next is due."""
        began = time.thread_time()
        if self._shows_threads:
            # A child can end between the listing and the reading while its parent has yet to wake: look twice.
            state = self._look(leader) or self._look(leader)
        else:
            state = 1
            self._start_weighing(leader)
        now = time.monotonic()
        self._seconds[state] += now - self._last
        if self._programs:
            self._programs.note(self._tree, self._services, now - self._last)
        self._gap = max(self._gap, now - self._last)
        self._last = now
        if self._busy_cores and not self._programs and now >= self._paced + PACE_INTERVAL:
            self._paced = now
            self._take_pace()
        self._cost += (time.thread_time() - began - self._cost) / 8
        self._interval = min(2 * self._interval, max(self._usual, self._cost / self._share), 0.1)
        self.due = now + self._interval

    def _take_pace(self) -> None:
        """Times a fixed workload where and when the tree runs: a shared host can halve one core's speed at any time."""
        with system.on_cores([self._busy_cores[len(self._paces) % len(self._busy_cores)]]):
            if (seconds := pace()) > 0:
                self._paces.append(seconds)

    def _look(self, leader: int) -> int:
        """How many threads of the tree want a core; if none, _DISK or _ASLEEP."""
        alive = system.pids()
        self._strangers &= alive
        self._members &= alive
        self._services &= alive
        states = {pid: state for pid in alive - self._strangers if (state := system.state_of(pid))}
        for pid in states.keys() - self._members - self._services:
            self._group_of(pid, states, leader).add(pid)
        tree = {pid: state for pid, state in states.items() if pid in self._members}
        self._cpu.update((pid, state.cpu) for pid, state in tree.items())
        self._memory = max(self._memory, sum(state.resident for state in tree.values()))
        self._uncounted |= any(state.parent in tree and tree[state.parent].drops_children for state in tree.values())
        tree |= {pid: state for pid, state in states.items() if pid in self._services}
        self._tree = tree
        self._busy_cores = [state.core for state in tree.values() if "R" in state.threads]
        threads = "".join(state.threads for state in tree.values())
        if "R" in threads:
            return min(threads.count("R"), _MOST_THREADS)
        if "D" in threads:
            return _DISK
        return _ASLEEP

    def _group_of(self, pid: int, states: dict[int, system.ProcessState], leader: int) -> set[int]:
        """The set in which a new process belongs, by its ancestors: the services, the members or the strangers."""
        for _ in states:
            state = states[pid]
            if pid in self._services or state.session in self._services:
                return self._services
            orphan = TRACKER.adopts and state.parent == os.getpid() and not TRACKER.leads(state.session)
            if pid in self._members or state.session == leader or orphan:
                return self._members
            if (pid := state.parent) not in states:
                break
        return self._strangers

    def _start_weighing(self, leader: int) -> None:
        """Reads memory in a thread. Without /proc that can be slow, and the caller must see the run's end at once."""
        if self._weighing is None or not self._weighing.is_alive():
            self._weighing = threading.Thread(target=self._weigh, args=[leader], daemon=True)
            self._weighing.start()

    def _weigh(self, leader: int) -> None:
        new = table.processes(but=self._strangers | self._services)
        roots = [process for process in new.values() if process.session == leader or process.pid in self._members]
        self._members = {process.pid for process in table.with_descendants(roots, new)}
        self._cpu.update(dict.fromkeys(self._members, 0.0))
        self._memory = max(self._memory, sum(map(table.resident, self._members)))

    def _mean_pace(self) -> float | None:
        """The harmonic mean of the paces, if there are enough of them."""
        if len(self._paces) < _FEWEST_PACES:
            return None
        return round(len(self._paces) / sum(1 / seconds for seconds in self._paces), 8)

    def finish(self, wall: float, cpu: float, largest: int, traffic: tuple[int, int] | None) -> None:
        """Sets `measurement`. `largest` is the `ru_maxrss` of the tree, which sees spikes between samples."""
        if self._weighing:
            self._weighing.join()
        # A child starts with its parent's peak, so only a higher one is its own.
        spike = 0
        if largest > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
            spike = largest * system.MAXRSS_UNIT
        scale = wall / (sum(self._seconds.values()) or 1.0)
        states = range(_DISK, max([_ASLEEP, *self._seconds]) + 1)
        disk, asleep, *runnable = (round(self._seconds[state] * scale, 4) for state in states)
        started = (system.last_pid() or 0) - (self._first_pid or 0)
        cores = system.cores()
        cpu = max(cpu, sum(self._cpu.values()))  # wait4 misses children that nobody waited for
        bounds = []
        if self._uncounted:
            cpu = max(cpu, sum(min(threads, cores) * seconds for threads, seconds in enumerate(runnable, 1)))
            bounds.append("cpu")
        if not (self._memory or spike):
            bounds.append("memory")
        measurement = Measurement(
            wall=round(wall, 6),
            cpu=round(cpu, 6),
            cores=cores,
            memory=max(self._memory, spike) or largest * system.MAXRSS_UNIT or None,
            disk=disk,
            processes=max(len(self._cpu), 1),
            pace=self._mean_pace(),
            bounds=bounds,
            gap=round(max(self._gap, wall - sum(self._seconds.values())), 4),
        )
        if self._shows_threads:
            measurement = measurement._replace(asleep=asleep, runnable=runnable)
        if started > 0:
            measurement = measurement._replace(started=started)
        if traffic:
            measurement = measurement._replace(io_bytes=traffic[0], io_operations=traffic[1])
        self.measurement = measurement
