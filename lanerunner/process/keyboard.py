"""Reads answers from standard input: single keys on a terminal, and lines from anything else."""

import os
import re
import stat
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_STDIN, _STDOUT = 0, 1
_END_OF_INPUT = (b"\x04", b"\0")
"""Ctrl-D, and what Linux makes of one that was typed before the terminal changed its mode."""
_KEY = re.compile(rb"(\x1b[\[O][0-9;]*[@-~]|accept|reject|undo|quit|yes|no|.)(\r?\n)?", re.DOTALL)
"""One answer: an escape sequence, whose last letter is no key of its own, or a whole word, or one byte."""


class Keyboard:
    def __init__(self) -> None:
        self.is_terminal = os.isatty(_STDIN)
        self._pending = b""

    @property
    def is_absent(self) -> bool:
        """Whether input is closed, or a device such as /dev/null."""
        with suppress(OSError):
            return not self.is_terminal and stat.S_ISCHR(os.fstat(_STDIN).st_mode)
        return True

    @contextmanager
    def single_keys(self) -> Iterator[None]:
        """Inside, a key counts without Enter and isn't echoed. Ctrl-C still interrupts."""
        if not self.is_terminal:
            yield
            return
        before = termios.tcgetattr(_STDIN)
        try:
            tty.setcbreak(_STDIN, termios.TCSANOW)
            yield
        finally:
            with suppress(termios.error):
                termios.tcsetattr(_STDIN, termios.TCSANOW, before)

    def key(self) -> str:
        """The next key or word. Raises EOFError."""
        if not self.is_terminal:
            return self.line()
        if not self._pending:
            self._fill()
        match = _KEY.match(self._pending)
        assert match
        self._pending = self._pending[match.end() :]
        if match[1] in _END_OF_INPUT:
            raise EOFError
        return match[1].decode(errors="replace")

    @property
    def can_edit(self) -> bool:
        """Whether `edited_line` may be used: it needs a terminal both ways, and knows nothing of keys typed ahead."""
        return self.is_terminal and os.isatty(_STDOUT) and not self._pending

    def edited_line(self, prompt: str) -> str:
        """Reads a line that can be edited with the arrow keys. Raises EOFError."""
        with suppress(ImportError):
            import readline  # noqa: F401
        return input(prompt).encode(errors="replace").decode().strip()

    def line(self) -> str:
        """Reads a line. Raises EOFError."""
        try:
            while b"\n" not in self._pending:
                self._fill()
        except EOFError:
            if self.is_terminal or not self._pending:
                raise
        line, _, self._pending = self._pending.partition(b"\n")
        return line.decode(errors="replace").strip()

    def _fill(self) -> None:
        try:
            data = os.read(_STDIN, 4096)
        except OSError:  # the terminal has gone
            data = b""
        if not data:
            raise EOFError
        if self.is_terminal:
            data = data.replace(b"\r", b"\n")
        self._pending += data
