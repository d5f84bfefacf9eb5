"""The bracket structure of masked Python code. It is worked out only for the few files that need it."""

import re

from lanerunner.imports.python.lexer import error_at

Span = tuple[int, int]

_BRACKET = re.compile(r"[(\[{}\])]")


class Layout:
    """`text` is the source. `code` is its masked form, in which each logical line is one line."""

    def __init__(self, text: str, masked: str) -> None:
        self.text = text
        self.closers: dict[int, int] = {}
        pieces: list[str] = []
        opened: list[int] = []
        done = 0
        for found in _BRACKET.finditer(masked):
            position = found.start()
            if found[0] in "([{":
                opened.append(position)
                continue
            if not opened:
                raise error_at(text, position, "has a bracket that closes nothing")
            start = opened.pop()
            self.closers[start] = position
            if not opened:
                pieces += masked[done:start], masked[start:position].replace("\n", " ")
                done = position
        if opened:
            raise error_at(text, opened[-1], "has a bracket that is never closed")
        self.code = "".join(pieces) + masked[done:]

    def split(self, span: Span, separator: str) -> list[Span]:
        """The parts of `span` between the matches of the pattern `separator` that lie outside brackets."""
        search = re.compile(rf"[(\[{{]|{separator}").search
        start, end = span
        parts = []
        position = start
        while found := search(self.code, position, end):
            if found.start() in self.closers:
                position = self.closers[found.start()] + 1
            else:
                parts.append((start, found.start()))
                start = position = found.end()
        return [*parts, (start, end)]

    def strip(self, span: Span) -> Span:
        """`span` without the white space and the parentheses around it."""
        start, end = span
        while start < end:
            if self.code[start].isspace():
                start += 1
            elif self.code[end - 1].isspace():
                end -= 1
            elif self.code[start] == "(" and self.closers[start] == end - 1:
                start, end = start + 1, end - 1
            else:
                break
        return start, end
