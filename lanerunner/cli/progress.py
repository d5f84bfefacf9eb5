"""What is shown while cases run: a line for each as it ends, what is still running and, with `-v`, their output."""

import threading
import time
from typing import Self

from lanerunner.cli.console import Console
from lanerunner.engine.listener import Listener, RowProgress, Source
from lanerunner.model import Case, CaseResult
from lanerunner.reports.common import Finding, inert
from lanerunner.reports.terminal import case_line
from lanerunner.units import show_duration

HEARTBEAT = 30.0
"""Seconds between two lines that tell a log what is still running."""
_ERASE = "\r\x1b[K"


class Progress(Listener):
    def __init__(self, console: Console, *, verbose: bool = False, quiet: bool = False) -> None:
        self._console = console
        self.wants_output = verbose
        self._quiet = quiet
        self._running: dict[int, tuple[str, float]] = {}
        """By thread, since each works on one case at a time: its address, and when it started."""
        self._notes: dict[int, str] = {}
        self._note_counts: dict[str, int] = {}
        self._done = 0
        self._lock = threading.Lock()
        self._over = threading.Event()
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
                self._console.line(inert(f"interrupted while running {self._still_running()}"))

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

    def progress(self, source: Source, rows: RowProgress) -> None:
        parts = [f"{rows.done:,} of {rows.total:,} rows"]
        if rows.score is not None:
            parts.append(f"score {rows.score:.3g}")
        if rows.seconds_left:
            minutes, seconds = divmod(int(rows.seconds_left) + 1, 60)
            if minutes:
                parts.append(f"{minutes}m {seconds}s left")
            else:
                parts.append(f"{seconds}s left")
        self._notes[threading.get_ident()] = ", ".join(parts)

    def noted(self, case: Case, note: str) -> None:
        """A log gets the first note of a case, the second, the fourth and so on."""
        with self._lock:
            self._notes[threading.get_ident()] = note
            count = self._note_counts.get(case.address, 0) + 1
            self._note_counts[case.address] = count
            if not (self._console.live or self._quiet) and count.bit_count() == 1:
                self._console.line(inert(f"{'racing':<11} {case.address}: {note}"))

    def printed(self, source: Source, lines: list[str]) -> None:
        margin = self._console.paint(inert(f"{source.lane.name}:{source.label} |").replace("\n", " "), "dim")
        with self._lock:
            self._console.write(self._erase + "".join(f"{margin} {inert(line)}\n" for line in lines))

    def _still_running(self) -> str:
        cases = []
        for thread, (name, since) in self._running.items():
            state = show_duration(time.monotonic() - since)
            if self._notes.get(thread):
                state += f", {self._notes[thread]}"
            cases.append(f"{name} ({state})")
        return ", ".join(cases)

    def _tick(self) -> None:
        interval = 0.2 if self._console.live else HEARTBEAT
        while not self._over.wait(interval):
            with self._lock:
                if not self._running or self._over.is_set():
                    continue
                if self._console.live:
                    self._console.write(_ERASE + self._console.paint(self._status_line(), "dim"))
                else:
                    self._console.line(inert(f"still running {self._still_running()}; {self._done:,} done"))

    def _status_line(self) -> str:
        import shutil

        cases = []
        for thread, (name, since) in self._running.items():
            text = f"{time.monotonic() - since:.1f}s {name}"
            if thread in self._notes:
                text += f": {self._notes[thread]}"
            cases.append(text)
        running = ", ".join(cases)
        line = inert(f"{'running':<11} {running} ({self._done} done)").replace("\n", " ")
        return line[: shutil.get_terminal_size().columns - 1]
