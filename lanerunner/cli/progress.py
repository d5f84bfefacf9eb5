"""A line per case as it ends and, on a terminal, one that shows what is running."""

import shutil
import threading
import time
from typing import Self

from lanerunner.cli.console import Console
from lanerunner.engine.engine import Listener
from lanerunner.model import Case, CaseResult
from lanerunner.reports.common import Finding, inert
from lanerunner.reports.terminal import case_line

_ERASE = "\r\x1b[K"


class Progress(Listener):
    def __init__(self, console: Console) -> None:
        self._console = console
        self._running: dict[str, float] = {}
        self._done = 0
        self._lock, self._over = threading.Lock(), threading.Event()
        self._erase = _ERASE if console.live else ""

    def __enter__(self) -> Self:
        if self._console.live:
            threading.Thread(target=self._tick, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._over.set()
            self._console.write(self._erase)

    def started(self, case: Case) -> None:
        with self._lock:
            self._running[case.address] = time.monotonic()

    def finished(self, case: Case, result: CaseResult) -> None:
        with self._lock:
            self._running.pop(case.address, None)
            self._done += 1
            self._console.line(self._erase + case_line(Finding(case.lane, result), self._console.paint))

    def _tick(self) -> None:
        while not self._over.wait(0.2):
            with self._lock:
                if self._running and not self._over.is_set():
                    now, width = time.monotonic(), shutil.get_terminal_size().columns - 1
                    running = ", ".join(f"{now - since:.1f}s {name}" for name, since in self._running.items())
                    status = inert(f"{'running':<11} {running} ({self._done} done)").replace("\n", " ")[:width]
                    self._console.write(_ERASE + self._console.paint(status, "dim"))
