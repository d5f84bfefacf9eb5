"""Runs one command to its end: captures its output, holds it to its limits, and leaves nothing of it running."""

import os
import select
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from lanerunner.files.blob import Blob, BlobWriter
from lanerunner.process import system
from lanerunner.process.tracker import TRACKER
from lanerunner.timing.records import Measurement

if TYPE_CHECKING:
    from resource import struct_rusage

    from lanerunner.process.sampler import Sampler

_TICK = 0.05
_CHUNK = 1 << 16

Limit = Literal["timeout", "max_output"]


class Command(NamedTuple):
    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str]
    """The whole environment. Its `LANE_OUT` must be this execution's alone: strays are known by it."""
    stdin: str = os.devnull
    timeout: float = 900.0
    max_output: int = 1 << 30
    executable: str | None = None
    locked: bool = False
    """Another command waits for this one to be gone, so strays are sought however brief it was."""


class Observation(NamedTuple):
    exit_status: int
    """Negative for a signal."""
    stdout: Blob
    stderr: Blob
    seconds: float
    stopped_by: Limit | None = None
    measurement: Measurement | None = None


class StartError(OSError):
    """The command never started."""


def observe(
    command: Command, scratch: str, halt: threading.Event | None = None, *, measure: bool = False
) -> Observation:
    """Run a command. Large output goes to files in `scratch`. Once `halt` is set, raises KeyboardInterrupt."""
    TRACKER.expect()
    child = _Child(command, scratch)
    try:
        sampler = None
        if measure:
            from lanerunner.process.sampler import Sampler

            sampler = Sampler()
        child.start()
        return child.finish(sampler, halt)
    finally:
        try:
            child.close()
        finally:
            TRACKER.ended(child.pid)


class _Child:
    def __init__(self, command: Command, scratch: str) -> None:
        self._command = command
        self._stdout, self._stderr = BlobWriter(scratch), BlobWriter(scratch)
        self._pipes: dict[int, BlobWriter] = {}
        self._descriptors: list[int] = []
        self._poll = select.poll()
        self._exit_descriptor: int | None = None
        self._usage: struct_rusage | None = None
        self._traffic: tuple[int, int] | None = None
        self._adopted_cpu = 0.0
        self._stopped = False
        self.pid = 0

    def start(self) -> None:
        command = self._command
        handed: list[int] = []
        try:
            handed.append(os.open(command.stdin, os.O_RDONLY))
            for writer in (self._stdout, self._stderr):
                ours, theirs = os.pipe()
                handed.append(theirs)
                self._pipes[ours] = writer
                self._watch(ours)
            self._started = time.monotonic()
            self._process = subprocess.Popen(
                command.argv,
                executable=command.executable,
                stdin=handed[0],
                stdout=handed[1],
                stderr=handed[2],
                cwd=command.cwd,
                env=command.env,
                start_new_session=True,
            )
        except OSError as error:
            raise StartError(error.errno, error.strerror, error.filename) from None
        except ValueError as error:  # a NUL in a word, or `=` in a variable's name
            raise StartError(0, str(error)) from None
        finally:
            for descriptor in handed:
                os.close(descriptor)
        self.pid = self._process.pid
        TRACKER.started(self.pid)
        self._exit_descriptor = system.exit_descriptor(self.pid)
        if self._exit_descriptor is not None:
            self._watch(self._exit_descriptor)

    def _watch(self, descriptor: int) -> None:
        self._descriptors.append(descriptor)
        self._poll.register(descriptor, select.POLLIN)

    def finish(self, sampler: "Sampler | None", halt: threading.Event | None) -> Observation:
        stopped_by = self._wait(sampler, halt)
        seconds = time.monotonic() - self._started
        if stopped_by or TRACKER.may_have_left(self.pid, look=seconds > _TICK or self._command.locked):
            self._stop()
        self._stopped = True
        while self._pipes and not self._overflows() and self._pump(0):
            pass
        measurement = None
        if sampler and self._usage:
            cpu = self._usage.ru_utime + self._usage.ru_stime + self._adopted_cpu + TRACKER.reap()
            measurement = sampler.finish(seconds, cpu, self._usage.ru_maxrss, self._traffic)
        stopped_by = "max_output" if self._overflows() else stopped_by
        return Observation(
            self._process.returncode or 0,
            self._stdout.finish(),
            self._stderr.finish(),
            seconds,
            stopped_by,
            measurement,
        )

    def _wait(self, sampler: "Sampler | None", halt: threading.Event | None) -> Limit | None:
        """Until the main process ends, or has to be stopped."""
        deadline, tidy_at = self._started + self._command.timeout, self._started + _TICK
        while self._usage is None:
            now = time.monotonic()
            if now >= deadline:
                return "timeout"
            if self._overflows():
                return "max_output"
            if now >= tidy_at:
                if halt and halt.is_set():
                    raise KeyboardInterrupt
                self._adopted_cpu += TRACKER.reap()
                tidy_at = now + _TICK
            if sampler and now >= sampler.due:
                sampler.sample(self.pid)
            wake = min(deadline, tidy_at, sampler.due if sampler else deadline)
            if self._exit_descriptor is None:
                wake = min(wake, now + 0.001 + min((now - self._started) / 50, 0.005))
            self._pump(wake - now, count_traffic=sampler is not None)
        return None

    def _pump(self, seconds: float, *, count_traffic: bool = False) -> bool:
        """Wait for output or the exit, and take what came. Returns whether anything did."""
        events = self._poll.poll(seconds * 1000)
        for descriptor, _ in events:
            if descriptor == self._exit_descriptor:
                self._poll.unregister(descriptor)
                before = system.io_counts() if count_traffic else None
                self._collect()
                self._traffic = system.traffic_since(before) if before else None
            elif chunk := os.read(descriptor, _CHUNK):
                if not self._overflows():
                    self._pipes[descriptor].write(chunk)
            else:
                self._poll.unregister(descriptor)
                del self._pipes[descriptor]
        if self._exit_descriptor is None:
            self._collect()
        return bool(events)

    def _collect(self) -> None:
        if self._usage is None:
            pid, status, usage = os.wait4(self.pid, os.WNOHANG)
            if pid:
                self._usage, self._process.returncode = usage, os.waitstatus_to_exitcode(status)

    def _overflows(self) -> bool:
        return self._stdout.size + self._stderr.size > self._command.max_output

    def _stop(self, *, listen: bool = True) -> None:
        self._adopted_cpu += TRACKER.stop(self.pid, self._command.env["LANE_OUT"], self._pump if listen else time.sleep)
        self._collect()

    def close(self) -> None:
        try:
            if self.pid and not self._stopped:
                self._stop(listen=False)
        finally:
            for descriptor in self._descriptors:
                os.close(descriptor)
