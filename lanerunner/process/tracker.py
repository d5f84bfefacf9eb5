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
    import psutil

GRACE = 2.0


class ProcessTracker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._wanted = self.adopts = False
        self._running = 0
        self._leaders: set[int] = set()
        self._strangers: set[int] = set()

    def adopt_orphans(self) -> None:
        """For a process that is lanerunner's alone; inside another program it would take that one's orphans too."""
        self._wanted = True

    def expect(self) -> None:
        """A command is about to start."""
        with self._lock:
            if self._wanted:
                self._wanted, self.adopts = False, system.become_reaper()
            if self.adopts and not self._running:
                self._strangers = set() if system.ended_child() is None else {child.pid for child in _children()}
            self._running += 1

    def started(self, leader: int) -> None:
        self._leaders.add(leader)

    def ended(self, leader: int | None) -> None:
        """A command and all that is known to be its own have gone. The last one out stops what nobody claimed."""
        with self._lock:
            self._leaders.discard(leader or 0)
            self._running -= 1
            if not self._running:
                self.stop_strays()

    def stop_strays(self) -> None:
        """Stop every adopted process. For when no command is running."""
        if self.adopts and system.ended_child() is not None:
            self._stop(lambda: self._members(None, None, alone=True), time.sleep)

    def reap(self) -> float:
        """Collect the adopted processes that have ended, and return their CPU time."""
        cpu = 0.0
        with self._lock:
            while self.adopts and self._running == len(self._leaders) and (pid := system.ended_child()):
                if pid in self._leaders:
                    break
                cpu += _reap(pid)
        return cpu

    def may_have_left(self, leader: int, *, look: bool) -> bool:
        """Whether a command that has ended may have left something running.

        Without `look`, which costs milliseconds, what it hid outside its group is left to `ended`.
        """
        try:
            os.killpg(leader, 0)
        except ProcessLookupError:
            return look and (not self.adopts or system.ended_child() is not None)
        except PermissionError:
            pass
        return True

    def stop(self, leader: int, marker: str, pause: Callable[[float], object]) -> float:
        """TERM to a command's whole tree, and KILL after the grace. Returns the CPU time of what was adopted."""

        def members() -> list["psutil.Process"]:
            with self._lock:
                return self._members(leader, marker, alone=self._running == 1)

        cpu = self._stop(members, pause)
        with suppress(OSError):  # all that can be done where processes can't be listed
            os.killpg(leader, signal.SIGKILL)
        return cpu

    def _stop(self, members: Callable[[], list["psutil.Process"]], pause: Callable[[float], object]) -> float:
        import psutil

        started, cpu = time.monotonic(), 0.0
        signalled: set[psutil.Process] = set()
        while (waited := time.monotonic() - started) < 2 * GRACE:
            alive = False
            for process in signalled.union(members()):
                with suppress(psutil.Error):
                    if not process.is_running():
                        continue
                    if process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1:
                        cpu += 0.0 if process.pid in self._leaders else _reap(process.pid)
                        continue
                    if waited >= GRACE:
                        process.kill()
                    elif process not in signalled:
                        process.terminate()
                    signalled.add(process)
                    alive = True
            if not alive:
                break
            pause(min(0.002 + waited / 4, 0.05))
        return cpu

    def _members(self, leader: int | None, marker: str | None, *, alone: bool) -> list["psutil.Process"]:
        import psutil

        members = []
        with suppress(psutil.Error, OSError):
            for process in _children() if self.adopts else psutil.process_iter():
                with suppress(psutil.Error, OSError):
                    session = os.getsid(process.pid)
                    if session == os.getsid(0) or process.pid in self._strangers:
                        continue
                    if session == leader or (alone and self.adopts) or process.environ().get("LANE_OUT") == marker:
                        members += [process, *process.children(recursive=True)]
        return members


def _children() -> list["psutil.Process"]:
    import psutil

    try:
        return psutil.Process().children()
    except (psutil.Error, OSError):
        return []


def _reap(pid: int) -> float:
    try:
        usage = os.wait4(pid, os.WNOHANG)[2]
    except ChildProcessError:
        return 0.0
    return usage.ru_utime + usage.ru_stime


TRACKER = ProcessTracker()
