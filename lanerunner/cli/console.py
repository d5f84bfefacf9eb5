"""Writing to the terminal or a log."""

import os
from contextlib import suppress
from typing import TextIO

from lanerunner.reports.common import inert

_CODES = {"red": "31", "green": "32", "yellow": "33", "bold": "1", "dim": "2"}


class Console:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.live = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._coloured = not os.environ.get("NO_COLOR") and (self.live or bool(os.environ.get("FORCE_COLOR")))

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self._coloured else str(text)

    def write(self, text: str) -> None:
        """As it is. If the reader has gone, as `head` does, the work goes on and the exit code stays true."""
        data = memoryview(text.encode("utf-8", "backslashreplace"))
        with suppress(BrokenPipeError):
            while data:
                try:
                    data = data[os.write(self._stream.fileno(), data) :]
                except BlockingIOError:  # some CI runners hand over a non-blocking pipe
                    import select

                    select.select([], [self._stream], [])

    def line(self, text: str = "") -> None:
        """Text that is already safe, and may be painted."""
        self.write(text + "\n")

    def say(self, text: str = "") -> None:
        """Text that may hold anything: it can't move the cursor, or act as a CI command."""
        self.line(inert(text))

    def table(self, headers: list[str], rows: list[list[str]]) -> None:
        from tabulate import tabulate

        self.say(tabulate(rows, headers, disable_numparse=True))
