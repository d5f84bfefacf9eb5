"""What is shown while cases run: a line for each as it ends, what is still running and, with `-v`, their output."""

import threading
import time
from typing import TYPE_CHECKING, Self

from lanerunner.cli.console import Console
from lanerunner.engine.listener import Listener, Source
from lanerunner.model import Case, CaseResult
from lanerunner.reports.common import Finding, inert
from lanerunner.reports.terminal import case_line
from lanerunner.units import show_duration

if TYPE_CHECKING:
    from lanerunner.masking.stream import LineStream

HEARTBEAT = 30.0
"""Seconds between two lines that tell a log what is still running."""
_ERASE = "\r\x1b[K"


class Progress(Listener):
    def __init__(self, console: Console, *, verbose: bool = False, quiet: bool = False) -> None:
        self._console, self.wants_output, self._quiet = console, verbose, quiet
        self._running: dict[int, tuple[str, float]] = {}
        """By thread, since each works on one case at a time: its address, and when it started."""
        self._notes: dict[int, str] = {}
        self._noted: dict[str, int] = {}
        self._streams: dict[tuple[str, str], LineStream] = {}
        self._done = 0
        self._lock, self._over = threading.Lock(), threading.Event()
        self._erase = _ERASE if console.live else ""

    def __enter__(self) -> Self:
        if self._console.live or not self._quiet:
            threading.Thread(target=self._tick, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._over.set()
            self._console.write(self._erase)
            if self._running:
                self._console.say(f"interrupted while running {self._still_running()}")

    def started(self, case: Case) -> None:
        with self._lock:
            self._running[threading.get_ident()] = case.address, time.monotonic()

    def finished(self, case: Case, result: CaseResult) -> None:
        with self._lock:
            self._running.pop(threading.get_ident(), None)
            self._notes.pop(threading.get_ident(), None)
            self._done += 1
            if not self._quiet:
                self._console.line(self._erase + case_line(Finding(case.lane, result), self._console.paint))

    def progress(self, source: Source, done: int, total: int) -> None:
        self._notes[threading.get_ident()] = f"{done:,} of {total:,} rows"

    def noted(self, case: Case, note: str) -> None:
        """A log gets the first note of a case, the second, the fourth and so on."""
        with self._lock:
            self._notes[threading.get_ident()] = note
            self._noted[case.address] = count = self._noted.get(case.address, 0) + 1
            if not (self._console.live or self._quiet) and count.bit_count() == 1:
                self._console.say(f"{'racing':<11} {case.address}: {note}")

    def output(self, source: Source, stream: str, chunk: bytes) -> None:
        from lanerunner.masking.stream import LineStream

        if (key := (source.folder, stream)) not in self._streams:
            self._streams[key] = LineStream(self.mask_of(source.lane))
        lines = (self._streams[key] if chunk else self._streams.pop(key)).feed(chunk)
        margin = self._console.paint(inert(f"{source.lane.name}:{source.label} |").replace("\n", " "), "dim")
        if lines:
            with self._lock:
                self._console.write(self._erase + "".join(f"{margin} {inert(line)}\n" for line in lines))

    def _still_running(self) -> str:
        now, notes = time.monotonic(), self._notes.copy()
        return ", ".join(
            f"{name} ({', '.join(filter(None, [show_duration(now - since), notes.get(thread)]))})"
            for thread, (name, since) in self._running.items()
        )

    def _tick(self) -> None:
        while not self._over.wait(0.2 if self._console.live else HEARTBEAT):
            with self._lock:
                if not self._running or self._over.is_set():
                    continue
                if self._console.live:
                    self._console.write(_ERASE + self._console.paint(self._status_line(), "dim"))
                else:
                    self._console.say(f"still running {self._still_running()}; {self._done:,} done")

    def _status_line(self) -> str:
        import shutil

        now, notes = time.monotonic(), self._notes.copy()
        running = ", ".join(
            f"{now - since:.1f}s {name}" + (f": {notes[thread]}" if thread in notes else "")
            for thread, (name, since) in self._running.items()
        )
        line = inert(f"{'running':<11} {running} ({self._done} done)").replace("\n", " ")
        return line[: shutil.get_terminal_size().columns - 1]
