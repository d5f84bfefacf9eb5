"""Lets workers take turns between brief commands. It only saves time, and guards nothing.

Python offers its own lock to a waiting thread at each system call, and a command takes two dozen of them. Two workers
would wake each other that often. One that waits for its turn here is woken once.
"""

import threading
import time

_LONGEST = 0.002
"""Nobody waits for a worker that has had the turn for longer."""


class Turn:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holder: int | None = None
        self._ends = 0.0

    def take(self) -> None:
        """Or else go on without it."""
        me = threading.get_ident()
        if self._holder != me and self._lock.acquire(timeout=max(self._ends - time.monotonic(), 0)):
            self._holder, self._ends = me, time.monotonic() + _LONGEST

    def give(self) -> None:
        """Before a wait. Does nothing in a thread that hasn't the turn."""
        if self._holder == threading.get_ident():
            self._holder = None
            self._lock.release()


TURN = Turn()
