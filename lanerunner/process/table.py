"""The system's processes, as far as they can be listed: from /proc where there is one, and else from psutil."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from typing import NamedTuple

from lanerunner.process import system


class Listed(NamedTuple):
    pid: int
    born: float
    """When it started. With `pid`, it tells a process from a later one of the same id."""
    name: str
    parent: int
    group: int
    session: int
    ended: bool
    """It waits only to be reaped."""


def pids() -> set[int]:
    """The ids of all processes, which is far quicker to get than `processes`."""
    if system.shows_threads():
        return system.pids()
    import psutil

    with _unless_hidden():
        return set(psutil.pids())
    return set()


def processes(but: Set[int] = frozenset()) -> dict[int, Listed]:
    """Those that this user may see, `but` these. One that is hidden, or that ends meanwhile, is left out."""
    table = {}
    if system.shows_threads():
        for pid in system.pids() - but:
            name, fields = system.stat(pid)
            if fields:
                ended = fields[system.STATE] in b"ZX" and int(fields[system.THREADS]) <= 1
                parent, group, session = (int(fields[index]) for index in (system.PARENT, system.GROUP, system.SESSION))
                table[pid] = Listed(pid, int(fields[system.START_TIME]), name, parent, group, session, ended)
        return table
    import psutil

    for pid in pids() - but:
        with _unless_hidden():
            process = psutil.Process(pid)
            with process.oneshot():
                ids = process.ppid(), os.getpgid(pid), os.getsid(pid)
                ended = process.status() == psutil.STATUS_ZOMBIE
                table[pid] = Listed(pid, process.create_time(), process.name(), *ids, ended)
    return table


def with_descendants(roots: Iterable[Listed], table: Mapping[int, Listed]) -> list[Listed]:
    children = defaultdict(list)
    for process in table.values():
        children[process.parent].append(process)
    reached = {}
    waiting = list(roots)
    while waiting:
        process = waiting.pop()
        if process.pid not in reached:
            reached[process.pid] = process
            waiting += children[process.pid]
    return list(reached.values())


def variable(pid: int, name: str) -> str | None:
    """A variable of the environment that a process started with."""
    if system.shows_threads():
        prefix = os.fsencode(f"{name}=")
        entries = (entry for entry in system.environment(pid) if entry.startswith(prefix))
        return next((os.fsdecode(entry.removeprefix(prefix)) for entry in entries), None)
    import psutil

    with _unless_hidden():
        return psutil.Process(pid).environ().get(name)
    return None


def cpu_time(pid: int) -> float:
    """Seconds so far, with those of the children that it has reaped."""
    if system.shows_threads():
        return system.cpu_time(pid)
    import psutil

    with _unless_hidden():
        return float(sum(psutil.Process(pid).cpu_times()[:4]))
    return 0.0


def resident(pid: int) -> int:
    """Bytes of memory in use."""
    import psutil

    with _unless_hidden():
        return int(psutil.Process(pid).memory_info().rss)
    return 0


@contextmanager
def _unless_hidden() -> Iterator[None]:
    import psutil

    with suppress(psutil.Error, OSError, SystemError):  # macOS: SystemError for a protected process's environment
        yield
