"""Worker processes for regular expressions, which unlike a thread can be stopped in the middle of a match."""

import atexit
import marshal
import os
import re
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from lanerunner.process import regex_worker

if TYPE_CHECKING:
    from subprocess import Popen

_idle: "list[Popen[bytes]]" = []
_busy: "set[Popen[bytes]]" = set()


def ask(pattern: re.Pattern[str], replacement: str | None, texts: list[str], seconds: float) -> list[str | None]:
    """`regex_worker.answer` for each text. Raises TimeoutError, or ChildProcessError if the worker ends otherwise."""
    worker, began = _take(), time.monotonic()
    assert worker.stdin and worker.stdout
    _busy.add(worker)
    try:
        marshal.dump((pattern.pattern, int(pattern.flags), replacement, list(map(str, texts)), seconds), worker.stdin)
        worker.stdin.flush()
        answers: list[str | None] = marshal.load(worker.stdout)
    except BaseException as failure:
        _stop(worker)
        if isinstance(failure, EOFError | OSError):
            raise (TimeoutError if time.monotonic() - began >= seconds else ChildProcessError) from None
        raise
    finally:
        _busy.discard(worker)
    _idle.append(worker)
    return answers


def _take() -> "Popen[bytes]":
    from subprocess import DEVNULL, PIPE, Popen

    with suppress(IndexError):
        while (worker := _idle.pop()).poll() is not None:
            _stop(worker)
        return worker
    return Popen([sys.executable, "-I", "-S", regex_worker.__file__], stdin=PIPE, stdout=PIPE, stderr=DEVNULL)


def _stop(worker: "Popen[bytes]") -> None:
    with suppress(OSError), worker:
        worker.kill()


@atexit.register
def stop_workers() -> None:
    """Also frees each thread that waits for an answer."""
    with suppress(IndexError):
        while True:
            _stop(_idle.pop())
    for worker in list(_busy):
        worker.kill()


os.register_at_fork(after_in_child=_idle.clear)
os.register_at_fork(after_in_child=_busy.clear)
