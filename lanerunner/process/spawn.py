"""Starts a command, captures its output, holds it to its limits, and leaves nothing of it running."""

import os
import select
import stat
import subprocess
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from resource import struct_rusage
from typing import Literal, NamedTuple, Protocol

from lanerunner.files.blob import Blob, BlobWriter
from lanerunner.process import system
from lanerunner.process.tracker import TRACKER

_CHUNK = 1 << 16
_TICK = 0.05
"""How often the wait for a command looks for an interrupt, and reaps the command's orphans."""
_BRIEF = 0.003
"""How long output is left unread in the hope that the command ends. One that fills a pipe waits that long at most."""
_HELPERS_END_WITHIN = 0.2
"""Helpers such as the resource tracker of Python's multiprocessing end just after the process that started them."""

Stream = Literal["stdout", "stderr"]
Receiver = Callable[[Stream, bytes], object]
Limit = Literal["timeout", "max_output"]


class Command(NamedTuple):
    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str]
    """The whole environment. Its `LANE_OUT` must be this execution's alone: its daemons are recognised by it."""
    stdin: str | None = os.devnull
    """A path, or None for a pipe that stays open and empty."""
    timeout: float = 900.0
    max_output: int = 1 << 30
    executable: str | None = None
    locked: bool = False
    """Another command waits for this one to be gone, so its daemons are looked for however brief it was."""
    umask: int | None = None
    cores: Collection[int] | None = None
    """The cores that its whole tree is confined to, from `system.choosable_cores()`."""
    on_output: Receiver | None = None
    """Is given each chunk of output as it comes."""


class Observation(NamedTuple):
    exit_status: int
    """Negative for a signal."""
    stdout: Blob
    stderr: Blob
    seconds: float
    stopped_by: Limit | None = None
    cpu: float = 0.0
    """The CPU time of its tree, and of its services meanwhile."""
    left_running: Sequence[str] = ()
    """The programs that it left in the background when it ended. They were stopped."""


class StartError(OSError):
    """The command never started."""


class Sampler(Protocol):
    """Measures a command while it runs. The wait for the command's end calls `sample`, so that must be brief."""

    due: float
    """When it wants the next sample, by the monotonic clock."""

    def sample(self, leader: int) -> None: ...

    def finish(self, wall: float, cpu: float, largest: int, traffic: tuple[int, int] | None) -> None: ...


class Worker(Protocol):
    """A service that works for a command."""

    def cpu(self) -> float: ...


def observe(
    command: Command,
    scratch: str,
    halt: threading.Event | None = None,
    *,
    services: Sequence[Worker] = (),
    sampler: Sampler | None = None,
) -> Observation:
    """Runs a command to its end. Large output goes to files in `scratch`.

    The work that `services` do meanwhile counts as the command's. Once `halt` is set, raises KeyboardInterrupt.
    """
    observer = _Observer(command, scratch, sampler)
    TRACKER.expect()
    try:
        return observer.run(halt, services)
    finally:
        try:
            observer.close()
        finally:
            TRACKER.ended(observer.child.pid)


class Child:
    """One command's main process and pipes. Call `TRACKER.expect` before `start`, and `TRACKER.ended` after `close`."""

    def __init__(self, command: Command, receive: Receiver, *, count_traffic: bool = False) -> None:
        self._command = command
        self._receive = receive
        self._count_traffic = count_traffic
        self._pipes: dict[int, Stream] = {}
        self._descriptors: list[int] = []
        self._poll = select.poll()
        self._exit_descriptor: int | None = None
        self.marker = command.env.get("LANE_OUT")
        self.pid = 0
        self.started = 0.0
        self.exit_status: int | None = None
        """Negative for a signal; None while the main process runs."""
        self.usage: struct_rusage | None = None
        """Set once the main process has ended."""
        self.traffic: tuple[int, int] | None = None

    def start(self) -> None:
        """Starts the command in a session of its own, or raises StartError."""
        its_ends: list[int] = []
        try:
            command = _opening_its_own_fifo(self._command)
            its_ends.append(self._open_input(command.stdin))
            its_ends.append(self._open_output("stdout"))
            its_ends.append(self._open_output("stderr"))
            with system.on_cores(command.cores):  # a child inherits the cores of the thread that starts it
                self._launch(command, *its_ends)
        except OSError as error:
            raise StartError(error.errno, error.strerror, error.filename) from None
        except ValueError as error:  # a NUL in a word, or `=` in a variable's name
            raise StartError(0, str(error)) from None
        finally:
            for descriptor in its_ends:
                os.close(descriptor)
        TRACKER.started(self.pid)
        self._exit_descriptor = system.exit_descriptor(self.pid)
        if self._exit_descriptor is not None:
            self._watch(self._exit_descriptor)

    def _open_input(self, path: str | None) -> int:
        if path is not None:
            return os.open(path, os.O_RDONLY)
        theirs, ours = os.pipe()
        self._descriptors.append(ours)
        return theirs

    def _open_output(self, stream: Stream) -> int:
        ours, theirs = os.pipe()
        self._pipes[ours] = stream
        self._watch(ours)
        return theirs

    def _launch(self, command: Command, stdin: int, stdout: int, stderr: int) -> None:
        umask = -1 if command.umask is None else command.umask
        self.started = time.monotonic()
        process = subprocess.Popen(
            command.argv,
            executable=command.executable,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            cwd=command.cwd,
            env=command.env,
            start_new_session=True,
            umask=umask,
        )
        self.pid = process.pid
        process.returncode = 0  # keeps Popen from reaping it: `collect` does, since only wait4 gives its CPU time

    def _watch(self, descriptor: int) -> None:
        self._descriptors.append(descriptor)
        self._poll.register(descriptor, select.POLLIN)

    def wait_for_exit(self, seconds: float) -> None:
        """Waits without reading the pipes, so that a command which ends in that time wakes this thread only once."""
        if self._exit_descriptor is None:
            return
        poll = select.poll()
        poll.register(self._exit_descriptor, select.POLLIN)
        if poll.poll(seconds * 1000):
            self._poll.unregister(self._exit_descriptor)
            self.collect()

    def pump(self, seconds: float) -> bool:
        """Waits for output or the exit, and takes what came. Returns whether anything did."""
        must_ask_for_exit = self._exit_descriptor is None
        if must_ask_for_exit and self.usage is None:
            age = time.monotonic() - self.started
            seconds = min(seconds, 0.001 + age / 50, 0.006)
        events = self._poll.poll(max(seconds, 0.0) * 1000)
        for descriptor, event in events:
            if descriptor == self._exit_descriptor:
                self._poll.unregister(descriptor)
                self.collect()
            else:
                self._read(descriptor, event)
        if must_ask_for_exit:
            self.collect()
        return bool(events)

    def _read(self, pipe: int, event: int) -> None:
        chunk = b""
        if event != select.POLLHUP:
            chunk = os.read(pipe, _CHUNK)
        if chunk:
            self._receive(self._pipes[pipe], chunk)
        else:
            self._poll.unregister(pipe)
            del self._pipes[pipe]

    @property
    def has_open_pipes(self) -> bool:
        return bool(self._pipes)

    def collect(self) -> None:
        """Reaps the main process if it has ended."""
        if self.usage is not None:
            return
        before = None
        if self._count_traffic:
            before = system.io_counts()
        pid, status, usage = os.wait4(self.pid, os.WNOHANG)
        if not pid:
            return
        self.usage = usage
        self.exit_status = os.waitstatus_to_exitcode(status)
        if before:
            self.traffic = system.traffic_since(before)

    def close(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.pop())


def _opening_its_own_fifo(command: Command) -> Command:
    """Has a shell open a stdin that is a FIFO. That waits for a writer, and so the timeout covers the wait."""
    stdin = command.stdin
    if stdin is None or stdin == os.devnull or not stat.S_ISFIFO(os.stat(stdin).st_mode):
        return command
    program = [command.executable or command.argv[0], *command.argv[1:]]
    argv = ["/bin/sh", "-c", 'exec "$@" < "$0"', os.path.abspath(stdin), *program]
    return command._replace(argv=argv, executable=None, stdin=os.devnull)


class _Output:
    """What a command has printed. The child refers to this and not to the observer: a cycle would keep the bytes."""

    def __init__(self, command: Command, scratch: str) -> None:
        self._command = command
        self.stdout = BlobWriter(scratch)
        self.stderr = BlobWriter(scratch)
        self.overflows = False

    def receive(self, stream: Stream, chunk: bytes) -> None:
        if self.overflows:
            return
        if stream == "stdout":
            self.stdout.write(chunk)
        else:
            self.stderr.write(chunk)
        self.overflows = self.stdout.size + self.stderr.size > self._command.max_output
        if self._command.on_output:
            self._command.on_output(stream, chunk)


class _Observer:
    """The steps of `observe`."""

    def __init__(self, command: Command, scratch: str, sampler: Sampler | None) -> None:
        self._command = command
        self._sampler = sampler
        self._output = _Output(command, scratch)
        self._stopped = False
        self.child = Child(command, self._output.receive, count_traffic=sampler is not None)

    def run(self, halt: threading.Event | None, services: Sequence[Worker]) -> Observation:
        child, output = self.child, self._output
        served_before = sum(service.cpu() for service in services)
        child.start()
        stopped_by = self._wait(halt)
        seconds = time.monotonic() - child.started
        served = max(sum(service.cpu() for service in services) - served_before, 0.0)

        left_running: Sequence[str] = ()
        thorough = seconds > _TICK or self._command.locked or self._sampler is not None
        if stopped_by:
            self._stop()
        elif TRACKER.may_have_left(child.pid, thorough=thorough):
            seconds += self._wait_for_helpers()
            left_running = self._stop()
        self._stopped = True
        while child.has_open_pipes and not output.overflows and child.pump(0):
            pass
        if output.overflows:
            stopped_by = "max_output"

        cpu = 0.0
        if child.usage:
            cpu = child.usage.ru_utime + child.usage.ru_stime + TRACKER.reap(child.pid) + served
            if self._sampler:
                traffic = None if services else child.traffic  # theirs is not counted, so the run's says nothing
                self._sampler.finish(seconds, cpu, child.usage.ru_maxrss, traffic)
        stdout, stderr = output.stdout.finish(), output.stderr.finish()
        return Observation(child.exit_status or 0, stdout, stderr, seconds, stopped_by, cpu, left_running)

    def _wait(self, halt: threading.Event | None) -> Limit | None:
        """Waits until the main process ends, or returns the limit at which it has to be stopped."""
        child, sampler = self.child, self._sampler
        deadline = child.started + self._command.timeout
        next_tick = child.started + _TICK
        if not sampler:
            child.wait_for_exit(min(_BRIEF, self._command.timeout))
        while child.usage is None:
            now = time.monotonic()
            if now >= deadline:
                return "timeout"
            if self._output.overflows:
                return "max_output"
            if now >= next_tick:
                if halt and halt.is_set():
                    raise KeyboardInterrupt
                TRACKER.reap(child.pid)
                next_tick = now + _TICK
            wake_at = min(deadline, next_tick)
            if sampler:
                if now >= sampler.due:
                    sampler.sample(child.pid)
                wake_at = min(wake_at, sampler.due)
            child.pump(wake_at - now)
        return None

    def _wait_for_helpers(self) -> float:
        """Gives what a measured command has left a moment to end by itself. Returns the seconds that it took."""
        if not self._sampler:
            return 0.0
        began, waited = time.monotonic(), 0.0
        while any(not process.ended for process in TRACKER.members(self.child.pid, self.child.marker)):
            waited = time.monotonic() - began
            if waited > _HELPERS_END_WITHIN:
                return 0.0
            self.child.pump(0.002)
        return waited

    def _stop(self) -> list[str]:
        """Stops the command's tree, and returns the programs that were still running."""
        running = TRACKER.stop(self.child.pid, self.child.marker, self.child.pump)
        self.child.collect()
        return running

    def close(self) -> None:
        """Also stops the command if `run` was cut short. Its output is then left unread."""

        def pause(seconds: float) -> None:
            time.sleep(seconds)
            self.child.collect()

        try:
            if self.child.pid and not self._stopped:
                TRACKER.stop(self.child.pid, self.child.marker, pause)
                self.child.collect()
        finally:
            self.child.close()
