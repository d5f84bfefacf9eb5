"""Every call that only Linux has. Each says what it gives on another system."""

import math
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
_PEEK = os.WEXITED | os.WNOHANG | os.WNOWAIT

# Positions among the fields that `stat` gives; see proc_pid_stat(5).
STATE, PARENT, GROUP, SESSION = range(4)
_OWN_TICKS = slice(11, 13)
_CHILDRENS_TICKS = slice(13, 15)
THREADS = 17
START_TIME = 19
_RESIDENT_PAGES = 21
_IGNORED_SIGNALS = 30
_CORE = 36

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
    if affinity:
        return len(affinity(0))
    return os.cpu_count() or 1


def usable_cores() -> int:
    """How many cores this process can keep busy: a container's CPU quota may allow fewer than it sees."""
    return min([cores(), *_cpu_quotas()])


def _cpu_quotas() -> Iterator[int]:
    """The quota of this process's control group, and of each group above it, rounded up to whole cores."""
    for line in _read(f"{_PROC}/self/cgroup", 1 << 16).decode(errors="replace").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:  # cgroup v2
            files = ["cpu.max"]
        elif "cpu" in controllers.split(","):
            files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        folder = f"{_CGROUPS}/{controllers}"
        for name in path.rstrip("/").split("/"):
            folder += f"/{name}"
            numbers = [int(word) for file in files for word in _read(f"{folder}/{file}").split() if word.isdigit()]
            if len(numbers) == 2 and all(numbers):
                quota, period = numbers
                yield math.ceil(quota / period)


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
    """Has orphaned descendants handed to this process instead of to init."""
    try:
        import ctypes

        return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)
    except (ImportError, AttributeError, OSError):
        return False


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, _PEEK)
    except ChildProcessError:
        return False
    return True


def ended_child() -> int | None:
    """The id of a child that has ended, which is left unreaped."""
    try:
        ended = os.waitid(os.P_ALL, 0, _PEEK)
    except ChildProcessError:
        return None
    if ended is None:
        return None
    return ended.si_pid


def has_ended(child: int) -> bool:
    """Whether a child has ended, reaped or not."""
    try:
        return os.waitid(os.P_PID, child, _PEEK) is not None
    except ChildProcessError:
        return True
    except AttributeError:  # macOS before Python 3.13
        return False


def exit_descriptor(pid: int) -> int | None:
    """A descriptor that becomes readable when the process ends."""
    if not _has_pidfd():
        return None
    return os.pidfd_open(pid)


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


@cache
def pid_space() -> str:
    """Names this boot and this namespace of process ids, outside which an id and a start time mean nothing."""
    boot = _read(f"{_PROC}/sys/kernel/random/boot_id").decode().strip()
    try:
        return f"{boot}-{os.stat(f'{_PROC}/self/ns/pid').st_ino}"
    except OSError:
        return os.uname().nodename


def pids() -> set[int]:
    return {int(name) for name in os.listdir(_PROC) if name.isdigit()}


def state_of(pid: int) -> ProcessState | None:
    """What a process is doing now. None if it has gone."""
    name, fields = stat(pid)
    if not fields:
        return None
    threads = [fields]
    if int(fields[THREADS]) > 1:
        try:
            tasks = os.listdir(f"{_PROC}/{pid}/task")
        except OSError:
            return None
        threads = list(filter(None, (stat(f"{pid}/task/{task}")[1] for task in tasks)))
    running = next((thread for thread in threads if thread[STATE] == b"R"), fields)
    return ProcessState(
        name,
        parent=int(fields[PARENT]),
        session=int(fields[SESSION]),
        threads=b"".join(thread[STATE] for thread in threads).decode(),
        resident=int(fields[_RESIDENT_PAGES]) * _PAGE,
        cpu=_seconds(fields[_OWN_TICKS]),
        core=int(running[_CORE]),
        drops_children=bool(int(fields[_IGNORED_SIGNALS]) & (1 << (signal.SIGCHLD - 1))),
    )


def _seconds(ticks: list[bytes]) -> float:
    return sum(map(int, ticks)) / _TICK


def cpu_time(pid: int) -> float:
    """A process's CPU seconds, with those of the children that it has reaped; 0 if it has gone."""
    _, fields = stat(pid)
    if not fields:
        return 0.0
    try:
        own = time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid(3) gives; it isn't rounded to ticks
    except OSError:
        own = _seconds(fields[_OWN_TICKS])
    return own + _seconds(fields[_CHILDRENS_TICKS])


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
    if len(words) <= 4:
        return None
    return int(words[4])


@contextmanager
def on_cores(chosen: Collection[int] | None) -> Iterator[None]:
    """Moves this thread to some cores for a moment, if it may go there."""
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
    """Moves each thread of a running process to these cores, as far as it may be moved."""
    with suppress(OSError):
        for thread in os.listdir(f"{_PROC}/{pid}/task"):
            with suppress(OSError):
                os.sched_setaffinity(int(thread), chosen)


def io_counts() -> dict[bytes, int] | None:
    """This process's I/O counters. They gain a child's when it is reaped, whose own only root could read."""
    words = _read(f"{_PROC}/self/io").split()
    counts = dict(zip(words[::2], map(int, words[1::2]), strict=False))
    if b"write_bytes:" not in counts:
        return None
    return counts


def traffic_since(before: dict[bytes, int]) -> tuple[int, int] | None:
    """The bytes, and the system calls, of reading and writing since `io_counts` gave `before`.

    Reads count as asked for, so a cold page cache adds none. Writes count as they reach the disk if that is
    more, so an added `fsync` does add some.
    """
    now = io_counts()
    if now is None:
        return None
    grown = {name: now[name] - count for name, count in before.items()}
    written = max(grown[b"wchar:"], grown[b"write_bytes:"])
    return grown[b"rchar:"] + written, grown[b"syscr:"] + grown[b"syscw:"]


def stat(process: int | str) -> tuple[str, list[bytes]]:
    """The program's name, which may hold spaces and brackets, and the fields after it; none if it has gone."""
    head, _, tail = _read(f"{_PROC}/{process}/stat").rpartition(b")")
    fields = tail.split(None, _CORE + 1)
    if len(fields) <= _CORE:
        return "", []
    return head.partition(b"(")[2].decode(errors="replace"), fields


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
