"""Hides a lane's secrets and needles in a text, also where a message escaped, wrapped or cut them."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from lanerunner.formats.decode import loose_text
from lanerunner.formats.readings import other_readings
from lanerunner.masking.needles import Finder, Needle, fold, readings
from lanerunner.masking.secrets import RUN, forms_of
from lanerunner.masking.spellings import readings_of
from lanerunner.units import CUT

MASK = "***"
_SHORTEST_END = 6
_COMPRESSED = (b"\x1f\x8b", b"PK\3\4", b"BZh91AY", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd")
"""How gzip, zip, bzip2, xz and zstd begin."""


class Mask:
    """`unread` names the cases whose needles can't be had. Then any output may hold one, and none is shown or kept."""

    def __init__(self, needles: Iterable[Needle] = (), secrets: Iterable[str] = (), unread: Iterable[str] = ()) -> None:
        forms = [form for secret in sorted(set(secrets)) if secret.strip() for form in forms_of(secret)]
        self._needles = [needle for needle in dict.fromkeys([*forms, *needles]) if needle.text.strip()]
        self.unread = tuple(dict.fromkeys(unread))

    def __bool__(self) -> bool:
        return bool(self._needles or self.unread)

    def found_in(self, data: bytes) -> bool:
        """Whether these bytes are known to hold a needle or a secret."""
        texts = (
            (text for one in (loose_text(data), *other_readings(data)) for text in readings(one))
            if self._needles
            else ()
        )
        forms = (one for text in texts for one in {text, text.replace("\n", ""), _unwrapped(text)})
        return any(next(self._whole.find(fold(form)), None) for form in forms)

    def withholds(self, data: bytes) -> bool:
        """Whether these bytes may not be kept. Compressed ones can't be searched."""
        return bool(self.unread) or (bool(self._needles) and data.startswith(_COMPRESSED)) or self.found_in(data)

    @property
    def why_withheld(self) -> str:
        return f"no output is shown, because the needles of {self.unread[0]} can't be had and so can't be masked"

    def apply(self, text: str) -> str:
        """For a text that may quote output."""
        return MASK if self.unread and text else self.hide_known(text)

    def hide_known(self, text: str) -> str:
        parts: list[str] = []
        shown = 0
        for start, end in self.spans(text):
            parts += [text[shown:start], MASK]
            shown = end
        return "".join(parts) + text[shown:]

    def spans(self, text: str) -> list[tuple[int, int]]:
        """What is to be hidden, in order, with spans that touch joined."""
        hits = []
        for reading in readings_of(text, unwrapped=True) if self._needles and text else ():
            if found := list(self._hits(flat := reading.flat())):
                origins = reading.origins()
                hits += [(origins[start][0], origins[end - 1][1]) for start, end in _trimmed(found, flat)]
        spans: list[tuple[int, int]] = []
        for start, end in sorted(hits):
            if spans and start <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
        return spans

    def unfinished(self, text: str) -> int:
        """How many characters at the end of a text may be the start of something to hide, were more to come."""
        longest = 0
        for reading in readings_of(text, unwrapped=True):
            flat, origins = reading.flat(), reading.origins()
            for start in range(max(0, len(flat) - RUN), len(flat)):
                if flat[start:].strip() and f"\0{flat[start:]}" in self._joined:
                    longest = max(longest, len(text) - origins[start][0])
        return longest

    @cached_property
    def _whole(self) -> Finder:
        return Finder(Needle(fold(text), window) for text, window in self._needles)

    @cached_property
    def _spellings(self) -> list[Needle]:
        spellings = []
        for text, window in self._needles:
            lines = [line for line in text.splitlines() if len(line.strip()) >= 4]
            forms = {text, *lines, *(json.dumps(text, ensure_ascii=ascii)[1:-1] for ascii in (False, True))}
            flats = {reading.flat().strip() for form in forms for reading in readings_of(form)}
            spellings += [Needle(flat, min(window or RUN, RUN)) for flat in flats]
        return spellings

    @cached_property
    def _pieces(self) -> Finder:
        return Finder(self._spellings)

    @cached_property
    def _joined(self) -> str:
        return "\0".join(["", *(text for text, _ in self._spellings), ""])

    @cached_property
    def _ends(self) -> tuple[set[str], set[str]]:
        """How needles start, and how they end."""
        texts = [text for text, _ in self._spellings if len(text) > _SHORTEST_END]
        return {text[:_SHORTEST_END] for text in texts}, {text[-_SHORTEST_END:] for text in texts}

    def _hits(self, flat: str) -> Iterator[tuple[int, int]]:
        yield from ((start, end) for _, start, end in self._pieces.find(flat))
        for cut in re.finditer(CUT, flat):
            yield from self._halves(flat, cut.start())
        for quote in re.finditer(' ?" ?| [-+] ?', flat):  # a diff quotes or marks the lines of a wrapped needle apart
            (heads, tails), (left, right) = self._ends, quote.span()
            for size in range(_SHORTEST_END, RUN):
                before, after = flat[max(0, left - size) : left], flat[right : right + size]
                if before[:_SHORTEST_END] in heads and f"\0{before}" in self._joined:
                    yield left - len(before), left
                if after[-_SHORTEST_END:] in tails and f"{after}\0" in self._joined:
                    yield right, right + len(after)

    def _halves(self, flat: str, cut: int) -> Iterator[tuple[int, int]]:
        """The pieces of needles that end at a cut, or start at it."""
        start, end = cut, cut + 1
        while start > max(0, cut - RUN) and flat[start - 1 : cut] in self._joined:
            start -= 1
        while end < min(len(flat), cut + RUN) and flat[cut + 1 : end + 1] in self._joined:
            end += 1
        yield from ((left, right) for left, right in ((start, cut), (cut + 1, end)) if right - left >= 3)


def _unwrapped(text: str) -> str:
    return "".join(map(str.strip, text.split("\n")))


def _trimmed(hits: list[tuple[int, int]], flat: str) -> Iterator[tuple[int, int]]:
    """Without white space at either end, which would take a line break along."""
    for start, end in hits:
        if piece := flat[start:end].strip():
            yield (first := flat.index(piece, start)), first + len(piece)
