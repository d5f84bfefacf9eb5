"""The seam to the operating system: every Linux-only call is here, and each says when it isn't available."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import NamedTuple

_PROC = "/proc"
_PR_SET_CHILD_SUBREAPER = 36
_PAGE = os.sysconf("SC_PAGE_SIZE")
_TICK = os.sysconf("SC_CLK_TCK")

MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


class ProcessState(NamedTuple):
    parent: int
    session: int
    threads: str
    """A letter for each thread: R runs or waits for a core, D waits for the disk, others sleep."""
    resident: int
    cpu: float
    core: int
    """Where a runnable thread last ran; if there is none, the main thread."""
    drops_children: bool
    """It ignores SIGCHLD, so its children's CPU time is counted nowhere."""


def cores() -> int:
    """How many cores this process may use."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def describe_machine() -> str:
    """The system and the processor, for people; no host name."""
    system = os.uname()
    lines = _read(f"{_PROC}/cpuinfo").decode(errors="replace").splitlines()
    model = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), None)
    return ", ".join(filter(None, [f"{system.sysname} {system.machine}", model]))


def become_reaper() -> bool:
    """Have orphaned descendants handed to this process instead of to init."""
    try:
        import ctypes

        return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)
    except (ImportError, AttributeError, OSError):
        return False


def ended_child() -> int | None:
    """A child that has ended, left unreaped; 0 if all children still run; None if there are none."""
    try:
        ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return None
    return ended.si_pid if ended else 0


def exit_descriptor(pid: int) -> int | None:
    """A descriptor that becomes readable when the process ends."""
    return os.pidfd_open(pid) if _has_pidfd() else None


@cache
def _has_pidfd() -> bool:
    try:
        os.close(os.pidfd_open(os.getpid()))
    except (AttributeError, OSError):
        return False
    return True


def shows_threads() -> bool:
    """Whether `pids` and `state_of` work here, and speak of this process's own namespace."""
    try:
        return os.readlink(f"{_PROC}/self") == str(os.getpid()) and state_of(os.getpid()) is not None
    except OSError:
        return False


def pids() -> set[int]:
    return {int(name) for name in os.listdir(_PROC) if name.isdigit()}


def state_of(pid: int) -> ProcessState | None:
    """None if the process has gone."""
    fields = _stat_fields(f"{_PROC}/{pid}/stat")
    if not fields:
        return None
    threads = [fields]
    if int(fields[17]) > 1:
        try:
            tasks = os.listdir(f"{_PROC}/{pid}/task")
        except OSError:
            return None
        threads = [found for task in tasks if (found := _stat_fields(f"{_PROC}/{pid}/task/{task}/stat"))]
    letters = b"".join(thread[0] for thread in threads).decode()
    core = next((thread for thread in threads if thread[0] == b"R"), fields)[36]
    cpu = (int(fields[11]) + int(fields[12])) / _TICK
    drops = bool(int(fields[30]) >> (signal.SIGCHLD - 1) & 1)
    return ProcessState(int(fields[1]), int(fields[3]), letters, int(fields[21]) * _PAGE, cpu, int(core), drops)


def last_pid() -> int | None:
    """The id that the system gave out last. Between two readings, no more processes can have started than it rose."""
    words = _read(f"{_PROC}/loadavg").split()
    return int(words[4]) if len(words) > 4 else None


@contextmanager
def on_core(core: int) -> Iterator[None]:
    """Move this thread to a core for a moment, if it may go there."""
    allowed = os.sched_getaffinity(0)
    try:
        with suppress(OSError):
            os.sched_setaffinity(0, allowed & {core})
        yield
    finally:
        with suppress(OSError):
            os.sched_setaffinity(0, allowed)


def io_counts() -> dict[bytes, int] | None:
    """This process's counters, which gain a child's when it is reaped. Only root may read an ended child's own."""
    words = _read(f"{_PROC}/self/io").split()
    counts = dict(zip(words[::2], map(int, words[1::2]), strict=False))
    return counts if b"write_bytes:" in counts else None


def traffic_since(before: dict[bytes, int]) -> tuple[int, int] | None:
    """Bytes and calls of reading and writing.

    Reads count as asked for, so a cold page cache adds none. Writes count as they reach the disk if that is
    more, so an added `fsync` does add some.
    """
    if (now := io_counts()) is None:
        return None
    grown = {name: now[name] - count for name, count in before.items()}
    return grown[b"rchar:"] + max(grown[b"wchar:"], grown[b"write_bytes:"]), grown[b"syscr:"] + grown[b"syscw:"]


def _stat_fields(path: str) -> list[bytes]:
    """The fields after the program's name, which may itself hold spaces and brackets."""
    fields = _read(path).rpartition(b")")[2].split(None, 37)
    return fields if len(fields) > 36 else []


def _read(path: str) -> bytes:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return b""
    try:
        return os.read(descriptor, 2048)
    except OSError:
        return b""
    finally:
        os.close(descriptor)
