"""Which processes belong to which command, and how to stop them all.

Each command leads a session of its own. A descendant that leaves it is known by its parent, by the
`LANE_OUT` in its environment, or, once `adopt_orphans` was called, by having become this process's child.
Parenthood is a property of the whole process, so there is one `TRACKER`.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from lanerunner.process import system

if TYPE_CHECKING:
    from lanerunner.process.table import Listed

GRACE = 2.0


class ProcessTracker:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._wanted = self.adopts = False
        self._running = self._services = 0
        self._leaders: dict[int, float] = {}
        """For each running command, the CPU time of its orphans that were reaped here."""
        self._strangers: set[int] = set()

    def adopt_orphans(self) -> None:
        """For a process that is lanerunner's alone; inside another program it would take that one's orphans too."""
        self._wanted = True

    def expect(self, *, service: bool = False) -> None:
        """A command is about to start."""
        with self._lock:
            if self._wanted:
                self._wanted, self.adopts = False, system.become_reaper()
            if self.adopts and not self._running:
                self._strangers = set() if system.ended_child() is None else _children()
            self._running += 1
            self._services += service

    def started(self, leader: int) -> None:
        with self._lock:
            self._leaders[leader] = 0.0

    def leads(self, pid: int) -> bool:
        return pid in self._leaders

    def ended(self, leader: int, *, service: bool = False) -> None:
        """A command and all that is known to be its own have gone. The last one out stops what nobody claimed."""
        with self._lock:
            self._leaders.pop(leader, None)
            self._running -= 1
            self._services -= service
            if not self._running:
                self.stop_strays()

    def stop_strays(self) -> None:
        """Stop every adopted process. While a service runs, any could be its own, so they wait for its end."""
        if self.adopts and not self._services and system.ended_child() is not None:
            self._stop(0, lambda: self._members(0, None, alone=True), time.sleep)

    def reap(self, leader: int) -> float:
        """Collect the adopted processes that have ended. Returns the CPU time of all this command's orphans so far."""
        with self._lock:
            while self.adopts and self._running == len(self._leaders) and (pid := system.ended_child()):
                session = _session(pid)
                if pid in self._leaders or (session == os.getsid(0) and pid not in self._strangers):
                    break  # another thread waits for it
                self._collect(pid, session if session in self._leaders else leader)
            return self._leaders.get(leader, 0.0)

    def _collect(self, pid: int, owner: int) -> None:
        with self._lock, suppress(ChildProcessError):
            usage = os.wait4(pid, os.WNOHANG)[2]
            if owner in self._leaders:
                self._leaders[owner] += usage.ru_utime + usage.ru_stime

    def may_have_left(self, leader: int, *, look: bool) -> bool:
        """Whether a command that has ended may have left something running.

        Without `look`, which costs milliseconds, what it hid outside its group is left to `ended`.
        """
        return _signal_group(leader, 0) or (look and (not self.adopts or system.ended_child() is not None))

    def members(self, leader: int, marker: str | None) -> list["Listed"]:
        """A command's processes. `marker` is its `LANE_OUT`."""
        with self._lock:
            return self._members(leader, marker, alone=self._running == 1)

    def stop(self, leader: int, marker: str | None, pause: Callable[[float], object]) -> list[str]:
        """TERM to a command's whole tree, and KILL after the grace. Returns the programs that were still running."""
        try:
            return self._stop(leader, lambda: self.members(leader, marker), pause)
        finally:
            _signal_group(leader, signal.SIGKILL)

    def _stop(self, leader: int, members: Callable[[], list["Listed"]], pause: Callable[[float], object]) -> list[str]:
        """The group is signalled as a whole, which works even where processes can't be listed."""
        from lanerunner.process.table import processes

        found = members()
        names = sorted({process.name for process in found if not process.ended})
        _signal_group(leader, signal.SIGTERM)
        warned = {(process.pid, process.born) for process in found if process.group == leader}
        started = time.monotonic()
        while (waited := time.monotonic() - started) < 2 * GRACE:
            for process in found:
                if process.ended:
                    if process.pid not in self._leaders:
                        self._collect(process.pid, leader)
                elif waited >= GRACE or (process.pid, process.born) not in warned:
                    warned.add((process.pid, process.born))
                    with suppress(OSError):
                        os.kill(process.pid, signal.SIGKILL if waited >= GRACE else signal.SIGTERM)
            unlisted = not any(process.group == leader for process in found)
            hidden = unlisted and _signal_group(leader, signal.SIGKILL if waited >= GRACE else 0)
            if not hidden and all(process.ended for process in found):
                break
            pause(min(0.002 + waited / 4, 0.05))
            if hidden:
                self.reap(leader)
            # One whose parent has ended may no longer be recognised as a member.
            found = list({*members(), *(one for one in processes().values() if (one.pid, one.born) in warned)})
        return names

    def _members(self, leader: int, marker: str | None, *, alone: bool) -> list["Listed"]:
        from lanerunner.process.table import has_variable, processes, with_descendants

        def is_root(process: "Listed") -> bool:
            if process.session == leader:
                return bool(leader)
            if process.session == own_session or process.pid in self._strangers:
                return False
            if self.adopts and (process.parent != os.getpid() or alone):
                return process.parent == os.getpid()
            if marker is None or process.session in self._leaders:
                return False
            return has_variable(process.pid, "LANE_OUT", marker)

        table, own_session = processes(), os.getsid(0)
        return with_descendants(filter(is_root, table.values()), table)


def _signal_group(leader: int, number: int) -> bool:
    """Returns whether the group still has a member."""
    if not leader:
        return False
    try:
        os.killpg(leader, number)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def _session(pid: int) -> int:
    try:
        return os.getsid(pid)
    except OSError:
        return 0


def _children() -> set[int]:
    from lanerunner.process.table import processes

    return {pid for pid, process in processes().items() if process.parent == os.getpid()}


TRACKER = ProcessTracker()
