"""A command that runs in the background until it is stopped."""

import os
import signal
import threading
import time
from collections.abc import Collection

from lanerunner.process import system, table
from lanerunner.process.leftovers import note_service
from lanerunner.process.spawn import Child, Command, Stream
from lanerunner.process.tracker import GRACE, TRACKER

KEPT = 1 << 20
"""How many of its last bytes of output are kept."""
_LAST_READS = 32
"""How often its pipes are read once it has ended. A child that it left may never stop writing."""


class Service:
    """Starts at once, or raises StartError. Its owner must call `stop`; any thread may use it.

    The command's `timeout` and `max_output` don't apply, and its `on_output` is called on the service's own thread.
    Unless it has a file as stdin, that stays open: many servers end when it closes.
    """

    def __init__(self, command: Command, scratch: str) -> None:
        if command.stdin == os.devnull:
            command = command._replace(stdin=None)
        self._on_output = command.on_output
        self._child = Child(command, self._receive)
        self._output = bytearray()
        self._stopping = threading.Lock()
        self._asked_to_stop = False
        self._stopped = False
        self._reader = threading.Thread(target=self._read_until_stopped, daemon=True)
        self.exit_status: int | None = None
        """How its main process ended by itself, negative for a signal. None if it runs, or ran until `stop`."""
        self.fatal_signal: int | None = None
        """The signal of which it died during `stop`, if that is none that it was sent."""
        TRACKER.expect(service=True)
        try:
            self._child.start()
            self._reader.start()
            note_service(scratch, self._child.pid)
        except BaseException:
            self.stop()
            raise

    def output(self) -> bytes:
        """The end of stdout and stderr, in the order in which they came."""
        return bytes(self._output[-KEPT:])

    def members(self) -> list[table.Listed]:
        return TRACKER.members(self._child.pid, self._child.marker)

    def cpu(self) -> float:
        """The CPU seconds of its whole tree so far."""
        return TRACKER.reap(self._child.pid) + sum(table.cpu_time(process.pid) for process in self.members())

    def move_to(self, cores: Collection[int]) -> None:
        for process in self.members():
            system.confine(process.pid, cores)

    def stop(self) -> None:
        """Sends TERM to it and all its children, and KILL after the grace. A second call does nothing."""
        with self._stopping:
            if self._stopped:
                return
            child, began = self._child, time.monotonic()
            try:
                if child.pid:
                    self._asked_to_stop = child.exit_status is None and not system.has_ended(child.pid)
                    TRACKER.stop(child.pid, child.marker, time.sleep)
            finally:
                self._close()
            sent = [signal.SIGTERM]
            if time.monotonic() - began >= GRACE:
                sent.append(signal.SIGKILL)
            status = child.exit_status or 0
            if self._asked_to_stop and status < 0 and -status not in sent:
                self.fatal_signal = -status

    def _close(self) -> None:
        self._stopped = True
        try:
            if self._reader.ident is None:
                self._child.close()
            else:
                self._reader.join()
        finally:
            TRACKER.ended(self._child.pid, service=True)

    def _receive(self, stream: Stream, chunk: bytes) -> None:
        self._output += chunk
        if len(self._output) > 2 * KEPT:
            del self._output[:-KEPT]
        if self._on_output:
            self._on_output(stream, chunk)

    def _read_until_stopped(self) -> None:
        child = self._child
        try:
            while child.exit_status is None and not self._stopped:
                child.pump(0.02)
            self._read_last_words()
            if not self._asked_to_stop:
                self.exit_status = child.exit_status
            while not self._stopped:  # its children may still print
                child.pump(0.02)
            self._read_last_words()
        finally:
            child.close()

    def _read_last_words(self) -> None:
        for _ in range(_LAST_READS):
            self._child.pump(0)
