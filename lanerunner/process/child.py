"""One started command: its pipes, its exit and its stopping."""

import os
import select
import stat
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from lanerunner.process import system
from lanerunner.process.launch import launch
from lanerunner.process.tracker import TRACKER
from lanerunner.process.turns import TURN

if TYPE_CHECKING:
    from resource import struct_rusage

_CHUNK = 1 << 16

Stream = Literal["stdout", "stderr"]
Listener = Callable[[Stream, bytes], object]


class Command(NamedTuple):
    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str]
    """The whole environment. Its `LANE_OUT` must be this execution's alone: strays are known by it."""
    stdin: str | bytes = os.devnull
    """A path, or the bytes themselves."""
    timeout: float = 900.0
    max_output: int = 1 << 30
    executable: str | None = None
    locked: bool = False
    """Another command waits for this one to be gone, so strays are sought however brief it was."""
    umask: int | None = None
    cores: Collection[int] | None = None
    """The cores that its whole tree is confined to, from `system.choosable_cores()`."""
    on_output: Listener | None = None
    """Is given each chunk of output as it comes."""


class StartError(OSError):
    """The command never started."""


class Child:
    """The caller tells the tracker before `start`, and after `close`."""

    def __init__(self, command: Command, receive: Listener, *, count_traffic: bool = False) -> None:
        self._command, self._receive, self._count_traffic = command, receive, count_traffic
        self._pipes: dict[int, Stream] = {}
        self._descriptors: list[int] = []
        self._poll = select.poll()
        self._exit_descriptor: int | None = None
        self.marker = command.env.get("LANE_OUT")
        self.pid = 0
        self.exit_status: int | None = None
        """Negative for a signal; None while the main process runs."""
        self.usage: struct_rusage | None = None
        """Set once the main process has ended."""
        self.traffic: tuple[int, int] | None = None

    def start(self, scratch: str) -> None:
        handed: list[int] = []
        try:
            command = _opening_its_own_fifo(self._command)
            handed.append(_open_input(command.stdin, scratch))
            for stream in ("stdout", "stderr"):
                ours, theirs = os.pipe()
                handed.append(theirs)
                self._pipes[ours] = stream
                self._watch(ours)
            if command.cores:
                with system.on_cores(command.cores):  # a child inherits the cores of the thread that starts it
                    self._launch(command, *handed)
            else:
                self._launch(command, *handed)
        except OSError as error:
            raise StartError(error.errno, error.strerror, error.filename) from None
        except ValueError as error:  # a NUL in a word, or `=` in a variable's name
            raise StartError(0, str(error)) from None
        finally:
            for descriptor in handed:
                os.close(descriptor)
        TRACKER.started(self.pid)
        self._exit_descriptor = system.exit_descriptor(self.pid)
        if self._exit_descriptor is not None:
            self._watch(self._exit_descriptor)

    def _launch(self, command: Command, stdin: int, stdout: int, stderr: int) -> None:
        program, umask = command.executable or command.argv[0], -1 if command.umask is None else command.umask
        self.started = time.monotonic()
        self.pid = launch(program, command.argv, command.cwd, command.env, (stdin, stdout, stderr), umask)

    def _watch(self, descriptor: int) -> None:
        self._descriptors.append(descriptor)
        self._poll.register(descriptor, select.POLLIN)

    def wait_for_exit(self, seconds: float) -> None:
        """Leaves its output in the pipes meanwhile, so a command that ends in that time wakes this thread only once."""
        TURN.give()
        if self._exit_descriptor is not None:
            poll = select.poll()
            poll.register(self._exit_descriptor, select.POLLIN)
            if poll.poll(seconds * 1000):
                TURN.take()
                self._poll.unregister(self._exit_descriptor)
                self.collect()

    def pump(self, seconds: float) -> bool:
        """Wait for output or the exit, and take what came. Returns whether anything did."""
        if self._exit_descriptor is None and self.usage is None:
            seconds = min(seconds, 0.001 + min((time.monotonic() - self.started) / 50, 0.005))
        events = self._poll.poll(max(seconds, 0.0) * 1000)
        for descriptor, event in events:
            if descriptor == self._exit_descriptor:
                self._poll.unregister(descriptor)
                self.collect()
            elif event != select.POLLHUP and (chunk := os.read(descriptor, _CHUNK)):
                self._receive(self._pipes[descriptor], chunk)
            else:
                self._poll.unregister(descriptor)
                del self._pipes[descriptor]
        if self._exit_descriptor is None:
            self.collect()
        return bool(events)

    @property
    def has_open_pipes(self) -> bool:
        return bool(self._pipes)

    def collect(self) -> None:
        """Reap the main process if it has ended."""
        if self.usage is None:
            before = system.io_counts() if self._count_traffic else None
            pid, status, usage = os.wait4(self.pid, os.WNOHANG)
            if pid:
                self.usage, self.exit_status = usage, os.waitstatus_to_exitcode(status)
                self.traffic = system.traffic_since(before) if before else None

    def close(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.pop())


def _opening_its_own_fifo(command: Command) -> Command:
    """Opening a FIFO waits for a writer. A shell does that waiting, so that the timeout covers it."""
    stdin = command.stdin
    if isinstance(stdin, bytes) or stdin == os.devnull or not stat.S_ISFIFO(os.stat(stdin).st_mode):
        return command
    program = [command.executable or command.argv[0], *command.argv[1:]]
    argv = ["/bin/sh", "-c", 'exec "$@" < "$0"', os.path.abspath(stdin), *program]
    return command._replace(argv=argv, executable=None, stdin=os.devnull)


def _open_input(stdin: str | bytes, scratch: str) -> int:
    if isinstance(stdin, str):
        return os.open(stdin, os.O_RDONLY)
    import tempfile

    with tempfile.TemporaryFile(dir=scratch) as file:
        file.write(stdin)
        file.flush()
        file.seek(0)
        return os.dup(file.fileno())
