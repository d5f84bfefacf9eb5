"""A text without its case, width, wrapping, colours and escapes, and the way back to the original."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from lanerunner.units import CUT

_COLOUR = r"(?:\x1b|\\++(?:u001[bB]|x1[bB]|033))\[[0-9;:]*[mK]|"
_ESCAPED = _COLOUR + r"(?P<space>(?:\s|\\++[nrt]){2,}|[^\S ]|\\++[nrt])|\\++u(?P<code>[0-9a-fA-F]{4})|\\+"
_LITERAL = r"(?P<space>\s{2,}|[^\S ])|\\+"
_UNWRAPPED = r"(?:[\r\n]|\\++[nr])+[ \t]*[-+]?|" + _ESCAPED


class _Folded(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = CUT if chr(code) == CUT else unicodedata.normalize("NFKD", chr(code)).casefold()
        return self[code]


_FOLDED = _Folded()


class Reading(NamedTuple):
    """One way to read a text. Backslashes vanish, so that no depth of escaping matters."""

    original: str
    tokens: str
    """A pattern for all that is more than one plain character."""

    def flat(self) -> str:
        return re.sub(self.tokens, _meaning, self.original).translate(_FOLDED)

    def origins(self) -> list[tuple[int, int]]:
        """For each character of `flat()`, the span of the original that it came from."""
        spans = []
        for token in re.finditer(f"{self.tokens}|(?P<plain>.)", self.original):
            spans += [token.span()] * len((token["plain"] or _meaning(token)).translate(_FOLDED))
        return spans


def _meaning(token: re.Match[str]) -> str:
    if token.lastgroup == "code":
        return chr(int(token["code"], 16)).strip("\\")
    return " " if token.lastgroup == "space" else ""


def readings_of(text: str, *, unwrapped: bool = False) -> Iterator[Reading]:
    """A backslash may start an escape, or only stand before an `n`. A line break may stand inside a word."""
    yield Reading(text, _ESCAPED)
    if "\\" in text:
        yield Reading(text, _LITERAL)
    if unwrapped and ("\\" in text or "\n" in text):
        yield Reading(text, _UNWRAPPED)
