"""Runs one command to its end: captures its output, holds it to its limits, and leaves nothing of it running."""

import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from lanerunner.files.blob import Blob, BlobWriter
from lanerunner.process.child import Child, Command, StartError, Stream
from lanerunner.process.tracker import TRACKER

if TYPE_CHECKING:
    from lanerunner.process.profiler import Profiler
    from lanerunner.process.sampler import Sampler
    from lanerunner.process.service import Service
    from lanerunner.timing.records import Measurement
else:  # quoted in a named tuple, it would have to be compiled
    Measurement = object

__all__ = ["Command", "Observation", "StartError", "observe"]

_TICK = 0.05
_BRIEF = 0.003
"""How long output is left unread in the hope that the command ends. One that fills a pipe waits that long at most."""

Limit = Literal["timeout", "max_output"]


class Observation(NamedTuple):
    exit_status: int
    """Negative for a signal."""
    stdout: Blob
    stderr: Blob
    seconds: float
    stopped_by: Limit | None = None
    measurement: Measurement | None = None
    cpu: float = 0.0
    """The CPU time of its tree, and of its services meanwhile."""
    left_running: Sequence[str] = ()
    """The programs that it left in the background when it ended. They were stopped."""


def observe(
    command: Command,
    scratch: str,
    halt: threading.Event | None = None,
    *,
    measure: bool = False,
    services: Sequence["Service"] = (),
    profiler: "Profiler | None" = None,
) -> Observation:
    """Run a command. Large output goes to files in `scratch`. Once `halt` is set, raises KeyboardInterrupt.

    The work that `services` do meanwhile counts as the command's. A measured run shows its samples to `profiler`.
    """
    observer = _Observer(command, scratch, measure)
    TRACKER.expect()
    try:
        return observer.run(halt, services, profiler)
    finally:
        try:
            observer.close()
        finally:
            TRACKER.ended(observer.child.pid)


def _cpu_of(services: Sequence["Service"]) -> float:
    return sum(service.cpu() for service in services) if services else 0.0


class _Output:
    """Apart from the observer, so that the child's reference to it makes no cycle, which would keep the bytes."""

    def __init__(self, command: Command, scratch: str) -> None:
        self._listener, self._room = command.on_output, command.max_output
        self.stdout, self.stderr = BlobWriter(scratch), BlobWriter(scratch)
        self.overflows = False

    def receive(self, stream: Stream, chunk: bytes) -> None:
        if not self.overflows:
            (self.stdout if stream == "stdout" else self.stderr).write(chunk)
            self.overflows = self.stdout.size + self.stderr.size > self._room
            if self._listener:
                self._listener(stream, chunk)


class _Observer:
    def __init__(self, command: Command, scratch: str, measure: bool) -> None:
        self._command, self._scratch, self._measure = command, scratch, measure
        self._output = _Output(command, scratch)
        self._stopped = False
        self.child = Child(command, self._output.receive, count_traffic=measure)

    def run(
        self, halt: threading.Event | None, services: Sequence["Service"], profiler: "Profiler | None"
    ) -> Observation:
        child, sampler = self.child, None
        if self._measure:
            from lanerunner.process.sampler import Sampler

            sampler = Sampler({process.pid for service in services for process in service.members()}, profiler)
        served = _cpu_of(services)
        child.start(self._scratch)
        stopped_by = self._wait(sampler, halt)
        seconds = time.monotonic() - child.started
        served = max(_cpu_of(services) - served, 0.0)
        left: list[str] = []
        look = seconds > _TICK or self._command.locked or self._measure
        if stopped_by or TRACKER.may_have_left(child.pid, look=look):
            left = TRACKER.stop(child.pid, child.marker, child.pump)
            child.collect()
        self._stopped = True
        while child.has_open_pipes and not self._output.overflows and child.pump(0):
            pass
        cpu, measurement = 0.0, None
        if usage := child.usage:
            cpu = usage.ru_utime + usage.ru_stime + TRACKER.reap(child.pid) + served
            if sampler:  # a service's disk traffic is not counted, so the run's says nothing
                measurement = sampler.finish(seconds, cpu, usage.ru_maxrss, None if services else child.traffic)
        stopped_by = "max_output" if self._output.overflows else stopped_by
        stdout, stderr = self._output.stdout.finish(), self._output.stderr.finish()
        status = child.exit_status or 0
        return Observation(status, stdout, stderr, seconds, stopped_by, measurement, cpu, () if stopped_by else left)

    def _wait(self, sampler: "Sampler | None", halt: threading.Event | None) -> Limit | None:
        """Until the main process ends, or has to be stopped."""
        child = self.child
        deadline, tidy_at = child.started + self._command.timeout, child.started + _TICK
        if not sampler:
            child.wait_for_exit(min(_BRIEF, self._command.timeout))
        while child.usage is None:
            now = time.monotonic()
            if now >= deadline:
                return "timeout"
            if self._output.overflows:
                return "max_output"
            if now >= tidy_at:
                if halt and halt.is_set():
                    raise KeyboardInterrupt
                TRACKER.reap(child.pid)
                tidy_at = now + _TICK
            if sampler and now >= sampler.due:
                sampler.sample(child.pid)
            child.pump(min(deadline, tidy_at, sampler.due if sampler else deadline) - now)
        return None

    def close(self) -> None:
        def pause(seconds: float) -> None:
            time.sleep(seconds)
            self.child.collect()

        try:
            if self.child.pid and not self._stopped:
                TRACKER.stop(self.child.pid, self.child.marker, pause)
                self.child.collect()
        finally:
            self.child.close()
