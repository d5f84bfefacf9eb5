"""`pin -i`: shows one change, or one group of like changes, at a time, and takes one key for each."""

import shutil
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from itertools import groupby

from lanerunner.cli.console import Console
from lanerunner.commands.pinning.showing import Shown, groups_in, members_of
from lanerunner.engine.by_hand import from_folder
from lanerunner.errors import LanerunnerError
from lanerunner.pins.changes import Change
from lanerunner.process.keyboard import Keyboard
from lanerunner.reports.common import inert
from lanerunner.reports.diffs import MARKED, marked


class Answer(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    UNDO = "undo"
    QUIT = "quit"


_KEYS = {
    **dict.fromkeys(("a", "accept", "y", "yes"), Answer.ACCEPT),
    **dict.fromkeys(("r", "reject", "n", "no"), Answer.REJECT),
    **dict.fromkeys(("u", "undo"), Answer.UNDO),
    **dict.fromkeys(("q", "quit"), Answer.QUIT),
}
_ECHOES = {Answer.ACCEPT: "accepted", Answer.REJECT: "rejected", Answer.UNDO: "undone", Answer.QUIT: "quit"}
_STYLES = {Answer.ACCEPT: "green", Answer.REJECT: "red", Answer.UNDO: "cyan", Answer.QUIT: "yellow"}
_ASK_REASON = "Reason (kept in the pin; u to undo): "


class Review:
    def __init__(self, console: Console, root: str) -> None:
        """`root` leads from the working directory to the project's root."""
        self._console = console
        self._root = root
        self._keyboard = Keyboard()
        self._has_quit = False
        if self._keyboard.is_absent:
            raise LanerunnerError(
                "--interactive needs a terminal", "see the changes with --dry-run, and name those to pin as LANE:CASE"
            )

    def choose(
        self, lane: str, items: Sequence[Shown], needs_reason: Callable[[list[Change]], bool]
    ) -> tuple[list[Change], str | None]:
        """Asks which changes are accepted, and then for a reason if they need one.

        Quitting keeps what was accepted before it, and rejects all the rest, in later lanes too.
        """
        groups = groups_in(items)
        answers: list[Answer] = []
        while True:
            self._ask_about(lane, groups, answers)
            chosen = [group for group, answer in zip(groups, answers, strict=False) if answer is Answer.ACCEPT]
            accepted = [item.change for group in chosen for item in group]
            if not needs_reason(accepted):
                return accepted, None
            reason = self._ask_reason()
            if _KEYS.get(reason) is not Answer.UNDO:
                return accepted, reason
            answers.pop()
            self._has_quit = False

    def _ask_about(self, lane: str, groups: list[list[Shown]], answers: list[Answer]) -> None:
        """Adds to `answers` until each group has one, or the last is to quit."""
        with self._keyboard.single_keys():
            while len(answers) < len(groups) and not self._has_quit:
                self._show(f"{lane}: change {len(answers) + 1} of {len(groups)}", groups[len(answers)])
                answer = self._read_answer(len(groups[len(answers)]), can_undo=bool(answers))
                self._has_quit = answer is Answer.QUIT
                if answer is Answer.UNDO:
                    answers.pop()
                else:
                    answers.append(answer)

    def _ask_reason(self) -> str:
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

    def _show(self, title: str, group: list[Shown]) -> None:
        console, paint = self._console, self._console.paint
        headline, _, diff = group[0].text.partition("\n")
        screen = shutil.get_terminal_size()
        console.line("\n" + paint(inert(f"── {title} ".ljust(min(screen.columns, 120), "─")), "dim"))
        if len(group) > 1:
            console.line(paint(inert(members_of(group)), "yellow"))
        console.line(paint(inert(headline), "bold"))
        if diff:
            console.line("\n".join(self._with_marks(diff)))
        if group[0].command:
            console.line(paint(inert(f"  command: {from_folder(group[0].command, self._root)}"), "dim"))
        if console.live and diff.count("\n") + 8 > screen.lines:
            console.line(paint(inert(f"(scroll up for the start of {headline})"), "dim"))

    def _with_marks(self, diff: str) -> Iterator[str]:
        """The lines of a diff, with the changed words in reverse video, or without colours with `^` below them."""
        for is_break, group in groupby(marked(inert(diff)), lambda piece: piece[0] == "\n"):
            if is_break:
                continue
            line = carets = ""
            for text, style in group:
                sign = "^" if style in MARKED.values() else " "
                carets += _below(text, sign)
                if style:
                    line += self._console.paint(text, style)
                else:
                    line += text
            yield line
            carets = carets.rstrip()
            if carets and not self._console.coloured:
                yield carets

    def _read_answer(self, cases: int, *, can_undo: bool) -> Answer:
        paint = self._console.paint
        offered = [answer for answer in Answer if can_undo or answer is not Answer.UNDO]
        choices = []
        for answer in offered:
            choice = f"{paint(answer[0], _STYLES[answer])} {answer}"
            if cases > 1 and answer in (Answer.ACCEPT, Answer.REJECT):
                choice += f" all {cases:,}"
            choices.append(choice)
        self._console.write(f"\n  {'   '.join(choices)} > ")
        while True:
            try:
                key = self._keyboard.key().lower()
            except EOFError:
                self._console.line()
                raise LanerunnerError("the input ended before the review did") from None
            if _KEYS.get(key) in offered:
                self._console.line(paint(_ECHOES[_KEYS[key]], _STYLES[_KEYS[key]]))
                return _KEYS[key]
            if key and not self._keyboard.is_terminal:
                keys = ", ".join(answer[0] for answer in offered)
                raise LanerunnerError(f"{key!r} is no answer: give one of {keys} on a line of its own")


def _below(text: str, sign: str) -> str:
    """A row of one sign that is as wide as the text."""
    row = ""
    for character in text:
        if character == "\t":
            row += character
        elif not unicodedata.combining(character):
            row += sign
            if unicodedata.east_asian_width(character) in "WF":
                row += sign
    return row
