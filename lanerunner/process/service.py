"""A command that runs in the background until it is stopped."""

import threading
import time
from collections.abc import Collection

from lanerunner.process.child import Child, Command, Stream
from lanerunner.process.system import confine, has_ended
from lanerunner.process.table import Listed, cpu_time
from lanerunner.process.tracker import TRACKER

KEPT = 1 << 20
"""How many of its last bytes of output are kept."""


class Service:
    """Starts at once, or raises StartError. Its owner must call `stop`; any thread may use it.

    The command's `timeout` and `max_output` don't apply, and its `on_output` is called on the service's own thread.
    """

    def __init__(self, command: Command, scratch: str) -> None:
        self._listener = command.on_output
        self._child = Child(command, self._receive)
        self._output = bytearray()
        self._stopping = threading.Lock()
        self._asked_to_stop = self._stopped = False
        self._thread = threading.Thread(target=self._drain, daemon=True)
        self.exit_status: int | None = None
        """How its main process ended by itself, negative for a signal. None if it runs, or ran until `stop`."""
        TRACKER.expect(service=True)
        try:
            self._child.start(scratch)
            self._thread.start()
        except BaseException:
            self.stop()
            raise

    def output(self) -> bytes:
        """The end of stdout and stderr, in the order in which they came."""
        return bytes(self._output[-KEPT:])

    def members(self) -> list[Listed]:
        return TRACKER.members(self._child.pid, self._child.marker)

    def cpu(self) -> float:
        """The CPU seconds of its whole tree so far."""
        return TRACKER.reap(self._child.pid) + sum(cpu_time(process.pid) for process in self.members())

    def move_to(self, cores: Collection[int]) -> None:
        for process in self.members():
            confine(process.pid, cores)

    def stop(self) -> None:
        """TERM to it and all its children, and KILL after the grace. A second call does nothing."""
        with self._stopping:
            if self._stopped:
                return
            child = self._child
            try:
                if child.pid:
                    self._asked_to_stop = child.exit_status is None and not has_ended(child.pid)
                    TRACKER.stop(child.pid, child.marker, time.sleep)
            finally:
                self._stopped = True
                try:
                    if self._thread.ident is None:
                        child.close()
                    else:
                        self._thread.join()
                finally:
                    TRACKER.ended(child.pid, service=True)

    def _receive(self, stream: Stream, chunk: bytes) -> None:
        self._output += chunk
        if len(self._output) > 2 * KEPT:
            del self._output[:-KEPT]
        if self._listener:
            self._listener(stream, chunk)

    def _drain(self) -> None:
        child, last = self._child, False
        try:
            while not last:
                last = self._stopped
                child.pump(0 if last else 0.02)
                ended = child.exit_status is not None and self.exit_status is None and not self._asked_to_stop
                if ended or last:
                    for _ in range(32):  # its last words; a child that it left may never stop writing
                        child.pump(0)
                if ended:
                    self.exit_status = child.exit_status
        finally:
            child.close()
