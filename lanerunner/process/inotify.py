"""Which files other processes open in some folders, by Linux's inotify.

inotify doesn't say who opened a file. So this process's own opens, which Python's audit events show, are subtracted.
"""

import ctypes
import os
import select
import struct
import sys
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

_OPEN, _CLOSE_NOWRITE, _CLOSE_WRITE = 0x20, 0x10, 0x8
_OVERFLOW, _IS_FOLDER = 0x4000, 0x4000_0000
_WATCHED = _OPEN | _CLOSE_NOWRITE | _CLOSE_WRITE
"""The kernel merges equal events in a row. A close between two opens keeps them apart, so that they can be counted."""
_EVENT = struct.Struct("iIII")

_watches: list["Watch"] = []


class Watch:
    """Its results are whole once `watching` has ended."""

    def __init__(self) -> None:
        self.gap: str | None = None
        """Why some opens may be missing."""
        self.limit = ""
        """The kernel's setting that caused the gap."""
        self._folders: dict[int, str] = {}
        self._all: Counter[tuple[int, bytes]] = Counter()
        self._own: list[str] = []

    def opened(self) -> set[str]:
        """The real paths of the files that another process opened."""
        counts: Counter[str] = Counter()
        for (number, name), count in self._all.items():
            counts[f"{self._folders[number]}/{os.fsdecode(name)}"] += count
        for path, count in Counter(self._own).items():
            counts[os.path.realpath(path)] -= count
        return set(+counts)

    def _start(self, folders: Iterable[str], stack: ExitStack) -> None:
        libc = ctypes.CDLL(None, use_errno=True)
        descriptor = libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK)
        if descriptor < 0:
            self._fail(f"inotify can't start: {os.strerror(ctypes.get_errno())}", "max_user_instances")
            return
        stack.callback(os.close, descriptor)
        for folder in filter(os.path.isdir, folders):
            number = libc.inotify_add_watch(descriptor, os.fsencode(folder), _WATCHED)
            if number < 0:
                self._fail(f"inotify can't watch every folder: {os.strerror(ctypes.get_errno())}", "max_user_watches")
                return
            self._folders[number] = os.path.realpath(folder)
        stopped, stop = os.pipe()
        reader = threading.Thread(target=self._read, args=(descriptor, stopped), daemon=True)
        reader.start()
        stack.callback(os.close, stopped)
        stack.callback(os.close, stop)
        stack.callback(reader.join)
        stack.callback(os.write, stop, b"\0")

    def _fail(self, gap: str, limit: str) -> None:
        self.gap, self.limit = gap, f"fs.inotify.{limit}"

    def _read(self, descriptor: int, stopped: int) -> None:
        """Empties the kernel's queue until a byte comes on `stopped`, and once more then."""
        poll = select.poll()
        poll.register(descriptor, select.POLLIN)
        poll.register(stopped, select.POLLIN)
        ready: dict[int, int] = {}
        while stopped not in ready:
            ready = dict(poll.poll())
            with suppress(BlockingIOError):
                while True:
                    self._count(os.read(descriptor, 1 << 20))

    def _count(self, events: bytes) -> None:
        end = 0
        while end < len(events):
            number, mask, _, length = _EVENT.unpack_from(events, end)
            end += _EVENT.size + length
            if mask & _OVERFLOW:
                self._fail("inotify's queue overflowed", "max_queued_events")
            elif mask & _OPEN and not mask & _IS_FOLDER:
                self._all[number, events[end - length : end].rstrip(b"\0")] += 1


@contextmanager
def watching(folders: Iterable[str]) -> Iterator[Watch]:
    """Watches the files that lie directly in these folders."""
    _listen_to_own_opens()
    watch = Watch()
    with ExitStack() as stack:
        watch._start(folders, stack)
        _watches.append(watch)
        stack.callback(_watches.remove, watch)
        yield watch


@cache
def _listen_to_own_opens() -> None:
    """An audit hook can't be removed, so there is one for all watches."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _watches and not isinstance(arguments[0], int):
            path = os.fsdecode(arguments[0])
            for watch in _watches:
                watch._own.append(path)

    sys.addaudithook(note)
