"""The system's processes, as far as they can be listed: from /proc where there is one, and else from psutil."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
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


def processes() -> dict[int, Listed]:
    """Those that this user may see. One that is hidden, or that ends meanwhile, is left out."""
    table = {}
    if system.shows_threads():
        for pid in system.pids():
            name, fields = system.stat(pid)
            if fields:
                ended = fields[0] in b"ZX" and int(fields[17]) <= 1
                table[pid] = Listed(pid, int(fields[19]), name, int(fields[1]), int(fields[2]), int(fields[3]), ended)
        return table
    import psutil

    with _unless_hidden():
        for pid in psutil.pids():
            with _unless_hidden(), (one := psutil.Process(pid)).oneshot():
                ids = one.ppid(), os.getpgid(pid), os.getsid(pid)
                table[pid] = Listed(pid, one.create_time(), one.name(), *ids, one.status() == psutil.STATUS_ZOMBIE)
    return table


def with_descendants(roots: Iterable[Listed], table: Mapping[int, Listed]) -> list[Listed]:
    children = defaultdict(list)
    for process in table.values():
        children[process.parent].append(process)
    found, waiting = {}, list(roots)
    while waiting:
        if (process := waiting.pop()).pid not in found:
            found[process.pid] = process
            waiting += children[process.pid]
    return list(found.values())


def has_variable(pid: int, name: str, value: str) -> bool:
    """Whether the process started with this in its environment."""
    if system.shows_threads():
        return os.fsencode(f"{name}={value}") in system.environment(pid)
    import psutil

    with _unless_hidden():
        return psutil.Process(pid).environ().get(name) == value
    return False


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
