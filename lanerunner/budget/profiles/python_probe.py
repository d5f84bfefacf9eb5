"""Runs inside the user's Python, and records the CPU time of each function of the project.

The time of a library call, a lambda or a comprehension counts for the function of the project that is on top of the
stack, since that is the one to act on. cProfile keeps no stacks, so it can't tell which that is.

It runs on Python 3.8 and later, and imports only the standard library.
"""

from __future__ import annotations

import atexit
import os
import sys
import threading
from time import thread_time
from types import CodeType, FrameType

SAVE_EVERY = 0.01
"""CPU seconds. A process that is killed, or that leaves by `os._exit`, loses no more than this."""


class Recorder:
    """The times of one process. Each record in its file is four fields, and each field ends with NUL."""

    def __init__(self, folder: str, top: str) -> None:
        self._folder = folder
        self._top = os.path.join(top, "")
        self._is_own_file: dict[str, bool] = {}
        self._seconds: dict[CodeType, float] = {}
        self._unsaved = 0.0

    def is_own(self, code: CodeType) -> bool:
        """Whether this is a named function, or the top level of a module, in the project's sources."""
        file = code.co_filename
        if file not in self._is_own_file:
            path = os.path.realpath(file)
            self._is_own_file[file] = path.startswith(self._top) and "/site-packages/" not in path and file[:1] != "<"
        return self._is_own_file[file] and (code.co_name[:1] != "<" or code.co_name == "<module>")

    def add(self, code: CodeType, seconds: float) -> None:
        self._seconds[code] = self._seconds.get(code, 0.0) + seconds
        self._unsaved += seconds
        if self._unsaved > SAVE_EVERY:
            self.save()

    def save(self) -> None:
        records = []
        for code, seconds in self.take().items():
            name = getattr(code, "co_qualname", code.co_name)
            records.append(f"{name}\0{os.path.abspath(code.co_filename)}\0{code.co_firstlineno}\0{seconds}\0")
        with open(os.path.join(self._folder, f"{os.getpid()}.python"), "ab", buffering=0) as file:
            file.write(os.fsencode("".join(records)))

    def take(self) -> dict[CodeType, float]:
        """Returns the times that aren't saved yet, and forgets them."""
        seconds = self._seconds.copy()
        self._seconds.clear()
        self._unsaved = 0.0
        return seconds


class Stack:
    """The project's functions that one thread is in."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._functions: list[CodeType] = []
        self._since = thread_time()

    def on_event(self, frame: FrameType, event: str, argument: object) -> None:
        if event not in ("call", "return") or not self._recorder.is_own(frame.f_code):
            return
        if self._functions:
            # A forked child's clock starts again at zero.
            self._recorder.add(self._functions[-1], max(thread_time() - self._since, 0.0))
        if event == "call":
            self._functions.append(frame.f_code)
        elif self._functions:
            self._functions.pop()
        self._since = thread_time()


def start(folder: str, top: str) -> None:
    """Profiles every thread of this process and of its forks, and saves the times in `folder`."""
    recorder = Recorder(folder, top)

    def profile_thread(*event: object) -> None:
        sys.setprofile(Stack(recorder).on_event)

    atexit.register(recorder.save)
    os.register_at_fork(after_in_child=recorder.take)
    threading.setprofile(profile_thread)
    profile_thread()
