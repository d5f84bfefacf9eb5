"""Finds the diffs in a message, for a report that has colours."""

import re
from collections.abc import Iterator
from itertools import groupby

from lanerunner.data.diff.likeness import changed_words, words_of
from lanerunner.data.diff.lines import hunk_header

Piece = tuple[str, str | None]
"""A part of a text, and the name of its style if it has one."""

MARKED = {"red": "marked-red", "green": "marked-green"}
"""The style of a changed word, by that of the text around it."""
_STYLES = {"-": "red", "+": "green"}
_NOW = ", now "


def styled(text: str) -> Iterator[Piece]:
    """Splits a text into pieces: red for what was, and green for what is now."""
    margin = None
    for line in re.split("(\n)", text):
        hunk = hunk_header(line)
        if line in ("", "\n"):
            yield line, None
        elif hunk:
            margin = hunk[1]
            yield line, "cyan"
        elif margin is not None and re.match(margin + r"[-+ \\]", line):
            yield line, _STYLES.get(line[len(margin)])
        else:
            margin = None
            yield from _with_values(line)


def _with_values(line: str) -> list[Piece]:
    """The pieces of a line outside a hunk, which may be like `$.total: pinned 45, now 55`."""
    before, _, now = line.rpartition(_NOW)
    start = re.search(r": (?:pinned|was) ", before)
    if start is None or line.lstrip().startswith("row "):  # a row's `pass` and `failed` would get each other's colour
        return [(line, None)]
    return [(before[: start.end()], None), (before[start.end() :], "red"), (_NOW, None), (now, "green")]


def marked(text: str) -> Iterator[Piece]:
    """Like `styled`, where the words in which a red piece and its green one differ are pieces of their own."""
    pieces = list(styled(text))
    split: dict[int, list[Piece]] = {}
    for was, now in _counterparts(pieces):
        is_value = pieces[now - 1][0] == _NOW
        old_sign, old = _sign_and_words(pieces[was][0], has_sign=not is_value)
        new_sign, new = _sign_and_words(pieces[now][0], has_sign=not is_value)
        runs = list(changed_words(old, new))
        split[was] = _marks(old_sign, old, {at for run in runs for at in run.removed}, "red")
        split[now] = _marks(new_sign, new, {at for run in runs for at in run.added}, "green")
    for index, piece in enumerate(pieces):
        yield from split.get(index, [piece])


def _counterparts(pieces: list[Piece]) -> Iterator[tuple[int, int]]:
    """The index of each red piece that has a green one in its place, with the index of that."""
    waiting: list[int] = []
    previous = None
    for index, (text, style) in enumerate(pieces):
        if text in ("\n", _NOW):
            continue
        if (style != "green" and previous != "red") or style not in MARKED:
            waiting.clear()
        if style == "red":
            waiting.append(index)
        elif style == "green" and waiting:
            yield waiting.pop(0), index
        previous = style


def _sign_and_words(text: str, *, has_sign: bool) -> tuple[str, list[str]]:
    """Splits off the margin and the `-` or `+` of a hunk's line."""
    start = 0
    if has_sign:
        start = len(text) - len(text.lstrip(" ")) + 1
    return text[:start], words_of(text[start:])


def _marks(sign: str, words: list[str], changed: set[int], colour: str) -> list[Piece]:
    pieces = [(sign, colour)]
    for at, word in enumerate(words):
        style = MARKED[colour] if at in changed else colour
        pieces.append((word, style))
    return [("".join(text for text, _ in run), style) for style, run in groupby(pieces, lambda piece: piece[1])]
