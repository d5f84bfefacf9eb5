"""Writing to the terminal or a log."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, TextIO

from lanerunner.reports.common import inert

_CODES = {"red": "31", "green": "32", "yellow": "33", "cyan": "36", "bold": "1", "dim": "2"}


class Console:
    lost: ClassVar[OSError | None] = None
    """Why some write failed. The work goes on, so that reports and pins are still written."""

    def __init__(self, stream: TextIO | None) -> None:
        self._descriptor = stream.fileno() if stream else None
        self.live = bool(stream and stream.isatty()) and os.environ.get("TERM") != "dumb"
        self._coloured = not os.environ.get("NO_COLOR") and (self.live or bool(os.environ.get("FORCE_COLOR")))

    @classmethod
    def writing_to(cls, path: Path) -> "Console | None":
        """Stdout or stderr, if the path leads to one of them."""
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                if stream and os.path.samestat(path.stat(), os.fstat(stream.fileno())):
                    return cls(stream)
        return None

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self._coloured else str(text)

    def write(self, text: str) -> None:
        """As it is. A reader that has gone, as `head` does, has lost nothing that it wanted."""
        data = memoryview(text.encode("utf-8", "backslashreplace"))
        while data and self._descriptor is not None:
            try:
                data = data[os.write(self._descriptor, data) :]
            except BlockingIOError:  # some CI runners hand over a non-blocking pipe
                from lanerunner.process.system import wait_until_writable

                wait_until_writable(self._descriptor)
            except OSError as error:
                Console.lost = Console.lost if isinstance(error, BrokenPipeError) else error
                return

    def line(self, text: str = "") -> None:
        """Text that is already safe, and may be painted."""
        self.write(text + "\n")

    def say(self, text: str = "") -> None:
        """Text that may hold anything: it can't move the cursor, or act as a CI command."""
        self.line(inert(text))

    def table(self, headers: list[str], rows: list[list[str]]) -> None:
        from lanerunner.loading import without_metadata

        with without_metadata():
            from tabulate import tabulate

        self.say(tabulate(rows, headers, disable_numparse=True))
