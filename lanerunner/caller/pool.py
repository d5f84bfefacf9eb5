"""Feeds the tasks of a job to several workers."""

from __future__ import annotations

import os
import selectors
import sys

from .pipes import CHUNK, TICK, rest_after_writing
from .results import encode
from .worker import SEPARATOR, Worker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import BinaryIO

    from .functions import Job

LEAD = 128
"""How many rows, for each worker, may be answered ahead of the oldest open one. They wait in memory."""


class Child:
    """A worker in a process of its own, as the pool sees it."""

    def __init__(self, pid: int, tasks: int, lines: int) -> None:
        self.pid, self.tasks, self.lines = pid, tasks, lines
        self.row = 0
        """The number of the row that it works on, or 0."""
        self.status: int | None = None
        self._unfinished = bytearray()

    def give(self, task: str) -> None:
        self.row = int(task.partition(SEPARATOR)[0])
        unsent = memoryview(task.encode())
        while unsent:
            unsent = rest_after_writing(self.tasks, unsent)

    def read(self) -> bytes:
        """Reads what has come, and gives the lines that are whole."""
        chunk = os.read(self.lines, CHUNK)
        if not chunk:
            self.reap(wait=True)
        self._unfinished += chunk
        if not chunk.endswith(b"\n"):
            return b""
        lines = bytes(self._unfinished)
        self._unfinished.clear()
        if not lines[:-1].rpartition(b"\n")[2].startswith((b"~", b"!")):
            self.row = 0
        return lines

    def reap(self, *, wait: bool) -> None:
        if self.status is not None:
            return
        options = os.WNOHANG
        if wait:
            options = 0
        pid, status = os.waitpid(self.pid, options)
        if pid:
            self.status = os.waitstatus_to_exitcode(status)


class Pool:
    """Feeds tasks to workers, and prints their lines as they come.

    The workers are forked before any code of the user's is imported, so they share no connection, thread or state.
    """

    def __init__(self, job: Job, argv: list[str], output: BinaryIO) -> None:
        self._output = output
        self._children: list[Child] = []
        self._failed = self._dismissed = False
        for _ in range(job["workers"]):
            self._children.append(self._fork(job, argv))
        self._selector = selectors.DefaultSelector()
        for child in self._children:
            self._selector.register(child.lines, selectors.EVENT_READ, child)

    def _fork(self, job: Job, argv: list[str]) -> Child:
        their_tasks, our_tasks = os.pipe()
        our_lines, their_lines = os.pipe()
        child = Child(os.fork(), our_tasks, our_lines)
        if child.pid:
            os.close(their_tasks)
            os.close(their_lines)
            return child
        self._output.close()
        for other in (*self._children, child):
            os.close(other.tasks)
            os.close(other.lines)
        with open(their_tasks, encoding="utf-8", newline="\n") as tasks, open(their_lines, "wb") as lines:
            sys.exit(Worker(job, lines).run(argv, tasks))

    def run(self, tasks: Iterable[str]) -> int:
        """Does the job, and returns the exit status. Once a worker has died, only the open rows are finished."""
        for number, task in enumerate(tasks, 1):
            child = self._idle_child(number)
            if child is None:
                break
            child.give(task)
        while any(child.row for child in self._children):
            self._relay()
        for child in self._children:
            os.close(child.tasks)
        self._dismissed = True
        while self._selector.get_map():
            self._relay()
        return int(self._failed)

    def _idle_child(self, number: int) -> Child | None:
        """Waits until the row with this number may start. Gives None if no more rows are to start."""
        while not self._failed:
            open_rows = [child.row for child in self._children if child.row]
            lead = number - min(open_rows, default=number)
            if len(open_rows) < len(self._children) and lead < LEAD * len(self._children):
                return next(child for child in self._children if not child.row)
            self._relay()
        return None

    def _relay(self) -> None:
        """Waits a moment for lines, and prints them. Notes the workers that have died."""
        ready = [key.data for key, _ in self._selector.select(TICK)]
        for child in ready:
            self._output.write(child.read())
        for child in ready or self._children:
            if not ready:
                child.reap(wait=False)
            if child.status is not None and child.lines in self._selector.get_map():
                self._drain(child)
                if child.status or not self._dismissed:
                    self._note_death(child)
        self._output.flush()

    def _drain(self, child: Child) -> None:
        """Prints the last lines of a worker that has ended."""
        self._selector.unregister(child.lines)
        os.set_blocking(child.lines, False)
        try:
            self._output.write(child.read())
        except BlockingIOError:  # a process that it forked holds the pipe
            return

    def _note_death(self, child: Child) -> None:
        self._output.write(f"!{child.row} {encode(['died', child.status])}\n".encode())
        self._failed = True
        child.row = 0
