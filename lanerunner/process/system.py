"""The seam to the operating system: every Linux-only call is here, and each says when it isn't available."""

import os
import select
import signal
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import NamedTuple

_PROC = "/proc"
_CGROUPS = "/sys/fs/cgroup"
_PR_SET_CHILD_SUBREAPER = 36
_PAGE = os.sysconf("SC_PAGE_SIZE")
_TICK = os.sysconf("SC_CLK_TCK")

MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


class ProcessState(NamedTuple):
    name: str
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


def usable_cores() -> int:
    """How many cores this process can keep busy: a container's CPU quota may allow fewer than it sees."""
    usable = cores()
    for line in _read(f"{_PROC}/self/cgroup", 1 << 16).decode(errors="replace").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        parts = path.rstrip("/").split("/")
        for depth in range(len(parts)):  # the quota of each group above it holds too
            folder = f"{_CGROUPS}/{controllers}{'/'.join(parts[: depth + 1])}"
            words = [word for name in names for word in _read(f"{folder}/{name}").split()]
            if len(words) == 2 and all(word.isdigit() and int(word) for word in words):
                usable = min(usable, -(-int(words[0]) // int(words[1])))
    return usable


def choosable_cores() -> list[int]:
    """The cores that a command can be confined to; none where the system doesn't let a process choose."""
    try:
        allowed = os.sched_getaffinity(0)
        os.sched_setaffinity(0, allowed)
    except (AttributeError, OSError):
        return []
    return sorted(allowed)


def describe_machine() -> str:
    """The system and the processor, for people; no host name."""
    system = os.uname()
    lines = _read(f"{_PROC}/cpuinfo").decode(errors="replace").splitlines()
    model = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), None)
    return ", ".join(filter(None, [f"{system.sysname} {system.machine}", model]))


def user_id() -> int:
    return os.getuid()


def wait_until_writable(descriptor: int) -> None:
    select.select([], [descriptor], [])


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


def has_ended(child: int) -> bool:
    """Whether a child has ended, reaped or not."""
    try:
        return os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
    except ChildProcessError:
        return True
    except AttributeError:  # macOS before Python 3.13
        return False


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
    name, fields = stat(pid)
    if not fields:
        return None
    threads = [fields]
    if int(fields[17]) > 1:
        try:
            tasks = os.listdir(f"{_PROC}/{pid}/task")
        except OSError:
            return None
        threads = [found for task in tasks if (found := stat(f"{pid}/task/{task}")[1])]
    letters = b"".join(thread[0] for thread in threads).decode()
    core = next((thread for thread in threads if thread[0] == b"R"), fields)[36]
    cpu = (int(fields[11]) + int(fields[12])) / _TICK
    drops = bool(int(fields[30]) >> (signal.SIGCHLD - 1) & 1)
    return ProcessState(name, int(fields[1]), int(fields[3]), letters, int(fields[21]) * _PAGE, cpu, int(core), drops)


def cpu_time(pid: int) -> float:
    """A process's CPU seconds, with those of the children that it has reaped; 0 if it has gone."""
    if not (fields := stat(pid)[1]):
        return 0.0
    own = (int(fields[11]) + int(fields[12])) / _TICK
    with suppress(OSError):
        own = time.clock_gettime(~pid << 3 | 2)  # the process's CPU clock, which is not rounded to ticks
    return own + (int(fields[13]) + int(fields[14])) / _TICK


def environment(pid: int) -> list[bytes]:
    """Each `NAME=value` that a process started with."""
    try:
        with open(f"{_PROC}/{pid}/environ", "rb") as file:
            return file.read().split(b"\0")
    except OSError:
        return []


def program_of(pid: int) -> tuple[str, str, list[str]]:
    """A process's executable, working folder and words; empty if it has gone."""
    try:
        executable, folder = (os.readlink(f"{_PROC}/{pid}/{name}") for name in ("exe", "cwd"))
    except OSError:
        return "", "", []
    return executable, folder, os.fsdecode(_read(f"{_PROC}/{pid}/cmdline")).split("\0")[:-1]


def sleeps_on_a_timer(pid: int) -> bool:
    """Whether its main thread is in `sleep`, and not waiting for input or for a child."""
    return b"nanosleep" in _read(f"{_PROC}/{pid}/wchan")


def last_pid() -> int | None:
    """The id that the system gave out last. Between two readings, no more processes can have started than it rose."""
    words = _read(f"{_PROC}/loadavg").split()
    return int(words[4]) if len(words) > 4 else None


@contextmanager
def on_cores(chosen: Collection[int] | None) -> Iterator[None]:
    """Move this thread to some cores for a moment, if it may go there."""
    if not chosen or not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = os.sched_getaffinity(0)
    try:
        with suppress(OSError):
            os.sched_setaffinity(0, allowed.intersection(chosen))
        yield
    finally:
        with suppress(OSError):
            os.sched_setaffinity(0, allowed)


def confine(pid: int, chosen: Collection[int]) -> None:
    """Move each thread of a running process to these cores, as far as it may be moved."""
    with suppress(OSError):
        for thread in os.listdir(f"{_PROC}/{pid}/task"):
            with suppress(OSError):
                os.sched_setaffinity(int(thread), chosen)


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


def stat(process: int | str) -> tuple[str, list[bytes]]:
    """The program's name, which may hold spaces and brackets, and the fields after it; none if it has gone."""
    head, _, tail = _read(f"{_PROC}/{process}/stat").rpartition(b")")
    fields = tail.split(None, 37)
    return head.partition(b"(")[2].decode(errors="replace"), fields if len(fields) > 36 else []


def _read(path: str, most: int = 2048) -> bytes:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return b""
    try:
        return os.read(descriptor, most)
    except OSError:
        return b""
    finally:
        os.close(descriptor)
