"""The seam to the operating system: every Linux-only call is here, and each says when it isn't available."""

import os
import sys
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
    threads = fields[0]
    if int(fields[17]) > 1:
        try:
            tasks = os.listdir(f"{_PROC}/{pid}/task")
        except OSError:
            return None
        threads = b"".join(b"".join(_stat_fields(f"{_PROC}/{pid}/task/{task}/stat")[:1]) for task in tasks)
    cpu = (int(fields[11]) + int(fields[12])) / _TICK
    return ProcessState(int(fields[1]), int(fields[3]), threads.decode(), int(fields[21]) * _PAGE, cpu)


def traffic_of(pid: int) -> tuple[int, int] | None:
    """Bytes and calls of reading and writing, by a process and the children that it has reaped.

    Reads count as asked for, so a cold page cache adds none. Writes count as they reach the disk if that is
    more, so an added `fsync` does add some.
    """
    words = _read(f"{_PROC}/{pid}/io").split()
    counts = dict(zip(words[::2], map(int, words[1::2]), strict=False))
    if b"write_bytes:" not in counts:
        return None
    return counts[b"rchar:"] + max(counts[b"wchar:"], counts[b"write_bytes:"]), counts[b"syscr:"] + counts[b"syscw:"]


def _stat_fields(path: str) -> list[bytes]:
    """The fields after the program's name, which may itself hold spaces and brackets."""
    return _read(path).rpartition(b")")[2].split(None, 22)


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
