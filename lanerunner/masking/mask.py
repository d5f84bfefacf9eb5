"""Replaces secrets and needles in a text with `***`, also where a message escaped, wrapped or cut them."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from lanerunner.data.formats.decode import COLOUR, loose_text
from lanerunner.data.formats.readings import other_readings
from lanerunner.masking.encodings import (
    BASE64_RUN,
    HEX_RUN,
    WINDOW,
    WRAPPED_RUN,
    all_readings,
    forms_of,
    plain_readings,
)
from lanerunner.masking.needles import Finder, Needle, fold
from lanerunner.units import CUT, MASK

Span = tuple[int, int]

_SHORTEST_LINE = 4
_SHORTEST_HALF = 3
"""How much of a needle beside a cut is masked."""
_SHORTEST_END = 6
"""How much of a needle's start or end is masked, where a diff has taken its lines apart."""
_DIFF_MARK = ' ?" ?| [-+] ?'
_CONTEXT = 256
"""How far back a stream looks for the start of a secret that ends in new text."""
_LONGEST_LINE = 1 << 16


class Mask:
    """A set of needles and secrets. Its indexes are built when they are first used."""

    def __init__(self, needles: Iterable[Needle] = (), secrets: Iterable[str] = ()) -> None:
        forms = [Needle(*form) for secret in sorted(secrets) if secret.strip() for form in forms_of(secret)]
        self._needles = [needle for needle in dict.fromkeys([*forms, *needles]) if needle.text.strip()]

    def search(self, data: bytes) -> bool | None:
        """Whether these bytes hold a needle or a secret. None if none was found, but a part can't be unpacked."""
        unsearched: list[str] = []
        if self._found_in_text(loose_text(data)):
            return True
        if any(self._found_in_text(text) for _, text in other_readings(data, unsearched.append)):
            return True
        return None if unsearched else False

    def _found_in_text(self, text: str) -> bool:
        if any(self._whole.search(text)):
            return True
        line_break = r"\n|\\++n"
        unwrapped = {re.sub(line_break, "", text), "".join(map(str.strip, re.split(line_break, text)))} - {text}
        return any(any(self._whole.find(fold(form))) for form in unwrapped)

    def apply(self, text: str, within: Span | None = None) -> str:
        """Masks a text. With `within`, gives only that part, and the rest serves to recognise what lies across it."""
        shown, stop = within or (0, len(text))
        parts: list[str] = []
        for start, end in self._spans(text):
            if end > shown and start < stop:
                parts += [text[shown:start], MASK]
                shown = end
        return "".join(parts) + text[shown:stop]

    def _spans(self, text: str) -> list[Span]:
        """What is to be hidden, in order. Spans that touch are joined."""
        found = list(self._encoded_runs(text))
        for reading in all_readings(text):
            flat = reading.flat()
            hits = list(_without_outer_space(self._hits(flat), flat))
            if hits:
                origins = reading.origins()
                found += [(origins[start][0], origins[end - 1][1]) for start, end in hits]
        spans: list[Span] = []
        for start, end in sorted(found):
            if spans and start <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
        return spans

    def unfinished(self, text: str) -> int:
        """How many characters at the end of a text may be the start of something to hide, were more to come."""
        longest = 0
        for reading in all_readings(text):
            flat, origins = reading.flat(), reading.origins()
            for start in range(max(0, len(flat) - WINDOW), len(flat)):
                if flat[start:].strip() and f"\0{flat[start:]}" in self._joined:
                    longest = max(longest, len(text) - origins[start][0])
        return longest

    @cached_property
    def _whole(self) -> Finder:
        return Finder(Needle(fold(text), window) for text, window in self._needles)

    @cached_property
    def _spellings(self) -> list[Needle]:
        """Each needle and each of its lines, flat as a `Reading` gives them."""
        spellings = []
        for text, window in self._needles:
            forms = {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
            forms.update(line for line in text.splitlines() if len(line.strip()) >= _SHORTEST_LINE)
            flats = {reading.flat().strip() for form in forms for reading in plain_readings(form)}
            spellings += [Needle(flat, min(window or WINDOW, WINDOW)) for flat in flats]
        return spellings

    @cached_property
    def _pieces(self) -> Finder:
        return Finder(self._spellings)

    @cached_property
    def _joined(self) -> str:
        """The spellings, with a NUL before and after each."""
        return "\0".join(["", *(text for text, _ in self._spellings), ""])

    @cached_property
    def _starts(self) -> set[str]:
        return {text[:_SHORTEST_END] for text, _ in self._spellings if len(text) > _SHORTEST_END}

    @cached_property
    def _ends(self) -> set[str]:
        return {text[-_SHORTEST_END:] for text, _ in self._spellings if len(text) > _SHORTEST_END}

    def _encoded_runs(self, text: str) -> Iterator[Span]:
        """The runs of base64 and hex that hold a needle."""
        for pattern in (BASE64_RUN, HEX_RUN, WRAPPED_RUN):
            runs = list(re.finditer(pattern, text))
            if self._encodes_a_needle(";".join(run[0] for run in runs)):  # one search spares one for each
                yield from (run.span() for run in runs if self._encodes_a_needle(run[0]))

    def _encodes_a_needle(self, text: str) -> bool:
        text = re.sub(r"\\++n", "", text)
        return any(self._whole.search_runs(text)) or any(self._pieces.search_runs(text))

    def _hits(self, flat: str) -> Iterator[Span]:
        for hit in self._pieces.find(flat):
            yield hit.start, hit.end
        for cut in re.finditer(CUT, flat):
            yield from self._beside_cut(flat, cut.start())
        for mark in re.finditer(_DIFF_MARK, flat):
            yield from self._beside_diff_mark(flat, *mark.span())

    def _beside_cut(self, flat: str, cut: int) -> Iterator[Span]:
        """The pieces of needles that end at a cut, or start at it."""
        start = cut
        while start > max(0, cut - WINDOW) and flat[start - 1 : cut] in self._joined:
            start -= 1
        if cut - start >= _SHORTEST_HALF:
            yield start, cut
        end = cut + 1
        while end < min(len(flat), cut + WINDOW) and flat[cut + 1 : end + 1] in self._joined:
            end += 1
        if end - (cut + 1) >= _SHORTEST_HALF:
            yield cut + 1, end

    def _beside_diff_mark(self, flat: str, left: int, right: int) -> Iterator[Span]:
        """The start of a needle before a quote or a sign, and its end after one: a diff sets wrapped lines apart so."""
        for size in range(_SHORTEST_END, WINDOW):
            before = flat[max(0, left - size) : left]
            if before[:_SHORTEST_END] in self._starts and f"\0{before}" in self._joined:
                yield left - len(before), left
            after = flat[right : right + size]
            if after[-_SHORTEST_END:] in self._ends and f"{after}\0" in self._joined:
                yield right, right + len(after)


def _without_outer_space(hits: Iterable[Span], flat: str) -> Iterator[Span]:
    """Trims the hits, so that masking one takes no line break along."""
    for start, end in hits:
        piece = flat[start:end].strip()
        if piece:
            first = flat.index(piece, start)
            yield first, first + len(piece)


class LineStream:
    """Masks a command's output as it comes, although a secret may lie across chunks and lines.

    It gives whole lines, without colours. One whose end may be the start of a secret waits for the next.
    """

    def __init__(self, mask: Mask | None) -> None:
        self._mask = mask
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._shown = ""
        self._waiting = ""

    def feed(self, chunk: bytes) -> list[str]:
        """The lines that are ready. An empty chunk ends the stream."""
        text = re.sub(COLOUR, "", self._waiting + self._decoder.decode(chunk, final=not chunk))
        ready = len(text)
        if chunk:
            ready = self._ready(text)
        self._waiting = text[ready:]
        if not ready:
            return []
        return self._masked(text, ready).splitlines()

    def _ready(self, text: str) -> int:
        """How many characters may be shown."""
        end = _line_start(text, len(text))
        if self._mask and end:
            held_back = self._mask.unfinished(text[max(0, end - _CONTEXT) : end])
            end = _line_start(text, end - held_back)
        if len(text) - end > _LONGEST_LINE:
            return len(text) - _CONTEXT
        return end

    def _masked(self, text: str, ready: int) -> str:
        """The first `ready` characters, masked with what came before and what follows in view."""
        if not self._mask:
            return text[:ready]
        whole = self._shown + text
        start = len(self._shown)
        stop = start + ready
        self._shown = whole[max(0, stop - _CONTEXT) : stop]
        return self._mask.apply(whole, (start, stop))


def _line_start(text: str, at: int) -> int:
    """Where the line that holds this place starts. A carriage return ends a line, unless a line feed may yet follow."""
    return max(text.rfind("\n", 0, at), text.rfind("\r", 0, max(0, at - 1))) + 1
