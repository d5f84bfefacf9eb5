"""Writing to the terminal or a log."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TextIO, TypeVar

from lanerunner.reports.common import inert

if TYPE_CHECKING:
    from lanerunner.masking.sinks import TextSink

Value = TypeVar("Value")

_CODES = {"red": "31", "green": "32", "yellow": "33", "cyan": "36", "bold": "1", "dim": "2"}
_CODES |= {"marked-red": "31;7", "marked-green": "32;7"}


class Console:
    lost: ClassVar[OSError | None] = None
    """Why some write failed. The work goes on, so that reports and pins are still written."""
    sink: ClassVar["TextSink | None"] = None
    """Masks the project's secrets. It is set once the command has found the project."""

    def __init__(self, stream: TextIO | None) -> None:
        self._descriptor = None
        if stream:
            self._descriptor = stream.fileno()
        self.live = bool(stream and stream.isatty()) and os.environ.get("TERM") != "dumb"
        self.coloured = not os.environ.get("NO_COLOR") and (self.live or bool(os.environ.get("FORCE_COLOR")))

    @classmethod
    def for_messages(cls, *, json: bool) -> "Console":
        """Stdout, or stderr if stdout is to hold JSON."""
        if json:
            return cls(sys.stderr)
        return cls(sys.stdout)

    @classmethod
    def writing_to(cls, path: Path) -> "Console | None":
        """Stdout or stderr, if the path leads to one of them."""
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                if stream and os.path.samestat(path.stat(), os.fstat(stream.fileno())):
                    return cls(stream)
        return None

    @classmethod
    def hide(cls, value: Value) -> Value:
        """Masks the project's secrets and needles in a text, or in a value that is about to be rendered."""
        if cls.sink:
            return cls.sink.hide(value)
        return value

    def paint(self, text: str, style: str) -> str:
        if self.coloured:
            return f"\x1b[{_CODES[style]}m{text}\x1b[0m"
        return str(text)

    def write(self, text: str) -> None:
        """Writes the text as it is. It is no error if the reader has gone, as `head` does."""
        data = memoryview(text.encode("utf-8", "backslashreplace"))
        while data and self._descriptor is not None:
            try:
                data = data[os.write(self._descriptor, data) :]
            except BlockingIOError:  # some CI runners hand over a non-blocking pipe
                from lanerunner.process.system import wait_until_writable

                wait_until_writable(self._descriptor)
            except BrokenPipeError:
                return
            except OSError as error:
                Console.lost = error
                return

    def line(self, text: str = "") -> None:
        """Writes a line that is already masked and safe, and may be painted."""
        self.write(text + "\n")

    def say(self, text: str = "") -> None:
        """Writes a line that may hold anything. It is masked, and can't move the cursor or act as a CI command."""
        self.line(inert(self.hide(text)))

    def table(self, headers: list[str], rows: list[list[str]]) -> None:
        """Writes a table of names and figures."""
        from tabulate import tabulate

        self.line(inert(tabulate(rows, headers, disable_numparse=True)))
