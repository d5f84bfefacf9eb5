"""`pin -i`: shows one change at a time, and takes one key for each."""

import shutil
from collections.abc import Sequence

from lanerunner.cli.console import Console
from lanerunner.errors import LanerunnerError
from lanerunner.pins.changes import Change
from lanerunner.process.keyboard import Keyboard
from lanerunner.reports.common import inert
from lanerunner.reports.terminal import painted
from lanerunner.workflows.pinning.showing import Shown

_ANSWERS = {"accept": ("a", "y", "yes"), "reject": ("r", "n", "no"), "quit": ("q",)}
_ECHOES = {"accept": ("accepted", "green"), "reject": ("rejected", "red"), "quit": ("quit", "yellow")}
_ASK_REASON = "Reason (kept in the pin): "
_NO_INPUT = "--interactive needs a terminal\nnext: see the changes with --dry-run, and name those to pin as LANE:CASE"


class Review:
    def __init__(self, console: Console) -> None:
        self._console, self._keyboard = console, Keyboard()
        self._has_quit = False
        if self._keyboard.is_absent:
            raise LanerunnerError(_NO_INPUT)

    def choose(self, lane: str, items: Sequence[Shown]) -> list[Change]:
        """Quitting keeps what was accepted before it, and rejects all the rest, in later lanes too."""
        accepted = []
        with self._keyboard.single_keys():
            for number, (change, text) in enumerate(items, 1):
                if self._has_quit:
                    break
                self._show(f"{lane}: change {number} of {len(items)}", text)
                answer = self._answer()
                self._has_quit = answer == "quit"
                accepted += [change] if answer == "accept" else []
        return accepted

    def ask_reason(self) -> str:
        self._console.line()
        while True:
            try:
                if self._keyboard.can_edit:
                    reason = self._keyboard.edited_line(_ASK_REASON)
                else:
                    self._console.write(_ASK_REASON)
                    reason = self._keyboard.line()
            except EOFError:
                raise LanerunnerError("no reason was given") from None
            if not self._keyboard.is_terminal:
                self._console.line()
            if reason:
                return reason

    def _show(self, title: str, text: str) -> None:
        paint, (headline, _, diff) = self._console.paint, text.partition("\n")
        width = min(shutil.get_terminal_size().columns, 120)
        self._console.line("\n" + paint(inert(f"── {title} ".ljust(width, "─")), "dim"))
        self._console.line(paint(inert(headline), "bold"))
        if diff:
            self._console.line(painted(diff, paint))
        if self._console.live and diff.count("\n") + 5 > shutil.get_terminal_size().lines:
            self._console.line(paint(inert(f"(scroll up for the start of {headline})"), "dim"))

    def _answer(self) -> str:
        paint = self._console.paint
        choices = (f"{paint(word[0], _ECHOES[word][1])} {word}" for word in _ANSWERS)
        self._console.write(f"\n  {'   '.join(choices)} > ")
        while True:
            try:
                key = self._keyboard.key().lower()
            except EOFError:
                self._console.line()
                raise LanerunnerError("the input ended before the review did") from None
            for answer, keys in _ANSWERS.items():
                if key == answer or key in keys:
                    self._console.line(paint(*_ECHOES[answer]))
                    return answer
            if key and not self._keyboard.is_terminal:
                raise LanerunnerError(f"{key!r} is no answer: give a, r or q on a line of its own")
