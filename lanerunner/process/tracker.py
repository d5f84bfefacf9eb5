"""Which processes belong to which command, and how to stop them all.

Each command leads a session of its own, and its main process is called its leader. A descendant that leaves the session
is known by its parent, by the `LANE_OUT` in its environment, or, once `adopt_orphans` was called, by having become this
process's child. Parenthood is a property of the whole process, so there is one `TRACKER`.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from lanerunner.process import system, table
from lanerunner.process.table import Listed

GRACE = 2.0
"""The seconds between TERM and KILL."""

Pause = Callable[[float], object]
"""Lets at most so many seconds pass."""


class ProcessTracker:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._should_adopt = False
        self.adopts = False
        self._commands = 0
        """How many run or are about to start, services included."""
        self._services = 0
        self._leaders: dict[int, float] = {}
        """For each running command, the CPU time of its orphans that were reaped here."""
        self._earlier_children: set[int] = set()
        """Children of this process that no command started, such as those that it had before an `exec`."""

    def adopt_orphans(self) -> None:
        """Has orphans become this process's children, from the next command on.

        Only for a process that is lanerunner's alone: inside another program it would take that one's orphans too.
        """
        self._should_adopt = True

    def expect(self, *, service: bool = False) -> None:
        """Notes that a command is about to start."""
        with self._lock:
            if self._should_adopt:
                self._should_adopt = False
                self.adopts = system.become_reaper()
            if self.adopts and not self._commands:
                self._earlier_children = _children()
            self._commands += 1
            if service:
                self._services += 1

    def started(self, leader: int) -> None:
        with self._lock:
            self._leaders[leader] = 0.0

    def leads(self, pid: int) -> bool:
        return pid in self._leaders

    def ended(self, leader: int, *, service: bool = False) -> None:
        """Notes that a command has gone, with all that is known to be its own. After the last, stops any orphans."""
        with self._lock:
            self._leaders.pop(leader, None)
            self._commands -= 1
            if service:
                self._services -= 1
            if not self._commands:
                self.stop_orphans()

    def stop_orphans(self) -> None:
        """Stops every adopted process, unless a service runs: any of them could be its daemon."""
        if self.adopts and not self._services and system.has_children():
            self.stop_all(lambda: self._members(0, None, alone=True))

    def reap(self, leader: int) -> float:
        """Reaps the adopted processes that have ended. Returns the CPU time of all this command's orphans so far."""
        with self._lock:
            # A command that is still starting has a leader that can't be told from an orphan.
            while self.adopts and self._commands == len(self._leaders):
                pid = system.ended_child()
                if pid is None:
                    break
                session = _session(pid)
                is_our_helper = session == os.getsid(0) and pid not in self._earlier_children
                if pid in self._leaders or is_our_helper:
                    break  # another thread waits for it
                if session in self._leaders:
                    self._collect(pid, session)
                else:
                    self._collect(pid, leader)
            return self._leaders.get(leader, 0.0)

    def _collect(self, pid: int, leader: int) -> None:
        """Reaps a process if it is our child, and adds its CPU time to a command's."""
        with self._lock, suppress(ChildProcessError):
            _, _, usage = os.wait4(pid, os.WNOHANG)
            if leader in self._leaders:
                self._leaders[leader] += usage.ru_utime + usage.ru_stime

    def may_have_left(self, leader: int, *, thorough: bool) -> bool:
        """Whether a command that has ended may have left something running.

        Unless `thorough`, only its process group counts. Looking further costs milliseconds, and `ended` does so later.
        """
        if _signal_group(leader, 0):
            return True
        return thorough and (not self.adopts or system.has_children())

    def members(self, leader: int, marker: str | None) -> list[Listed]:
        """A command's processes. `marker` is its `LANE_OUT`."""
        with self._lock:
            return self._members(leader, marker, alone=self._commands == 1)

    def _members(self, leader: int, marker: str | None, *, alone: bool) -> list[Listed]:
        """Lists a command's processes. If it runs `alone`, every adopted process is its own."""
        own_session = os.getsid(0)

        def belongs(process: Listed) -> bool:
            if process.session == leader:
                return leader != 0
            if process.session == own_session or process.pid in self._earlier_children:
                return False
            if self.adopts and process.parent != os.getpid():
                return False
            if self.adopts and alone:
                return True
            if marker is None or process.session in self._leaders:
                return False
            return table.variable(process.pid, "LANE_OUT") == marker

        processes = table.processes()
        return table.with_descendants(filter(belongs, processes.values()), processes)

    def stop(self, leader: int, marker: str | None, pause: Pause) -> list[str]:
        """Stops a command's whole tree. Returns the programs that were still running."""
        try:
            return self.stop_all(lambda: self.members(leader, marker), leader, pause)
        finally:
            _signal_group(leader, signal.SIGKILL)

    def stop_all(self, find: Callable[[], list[Listed]], group: int = 0, pause: Pause = time.sleep) -> list[str]:
        """Sends TERM to the processes that `find` gives, and KILL after the grace. Returns their programs.

        A process group is also signalled as a whole, which works even where processes can't be listed.
        """
        processes = find()
        programs = sorted({process.name for process in processes if not process.ended})
        _signal_group(group, signal.SIGTERM)
        signalled = {(process.pid, process.born) for process in processes if process.group == group}
        began = time.monotonic()
        while (waited := time.monotonic() - began) < 2 * GRACE:
            overdue = waited >= GRACE
            process_signal = signal.SIGTERM
            group_signal = 0  # only asks whether the group has members
            if overdue:
                process_signal = group_signal = signal.SIGKILL
            for process in processes:
                if process.ended:
                    if process.pid not in self._leaders:
                        self._collect(process.pid, group)
                elif overdue or (process.pid, process.born) not in signalled:
                    signalled.add((process.pid, process.born))
                    with suppress(OSError):
                        os.kill(process.pid, process_signal)
            has_unlisted_members = False
            if not any(process.group == group for process in processes):
                has_unlisted_members = _signal_group(group, group_signal)
            if not has_unlisted_members and all(process.ended for process in processes):
                break
            pause(min(0.002 + waited / 4, 0.05))
            if has_unlisted_members:
                self.reap(group)
            # `find` may miss a process once its parent has ended.
            known = [process for process in table.processes().values() if (process.pid, process.born) in signalled]
            processes = list({*find(), *known})
        return programs


def _signal_group(group: int, number: int) -> bool:
    """Sends a signal to a process group, if one is given. Returns whether it still has a member."""
    if not group:
        return False
    try:
        os.killpg(group, number)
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
    if not system.has_children():
        return set()
    return {pid for pid, process in table.processes().items() if process.parent == os.getpid()}


TRACKER = ProcessTracker()
