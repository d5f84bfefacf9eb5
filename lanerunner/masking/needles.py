"""Finding texts that must not appear, whatever their case, width or wrapping, and masking them."""

import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice
from typing import NamedTuple

from lanerunner.formats.decode import loose_text
from lanerunner.units import CUT

MASK = "***"
_HEAD = 24
_SLICE = 1 << 18
"""Characters searched at a time, which bounds the list of hits."""
_SPELT_OUT = 20_000
"""Up to this many windows go into one automaton."""
_MASKED_RUN = 16
_WRAPPED_RUNS = range(6, _MASKED_RUN)
_ESCAPE = r'(?:\\u[0-9a-fA-F]{4})+|\\["\\/bfnrt]'

Spread = tuple[str, list[tuple[int, int]]]
"""A folded text, with the span of the original that each character came from."""


class Needle(NamedTuple):
    text: str
    window: int | None = None
    """If set, any this many characters in a row count as the needle."""


def fold(text: str) -> str:
    """NFKC, case folding, and white space collapsed."""
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).split())


def readings(text: str) -> Iterator[str]:
    """A text, and the same with JSON escapes decoded, as often as JSON is held in JSON."""
    yield text
    for _ in range(4):
        decoded = re.sub(_ESCAPE, lambda escape: json.loads(f'"{escape[0]}"'), text) if "\\" in text else text
        if decoded == text:
            return
        yield (text := decoded)


class Finder:
    """Finds many needles in one pass, so time is the sum of the sizes and not their product."""

    def __init__(self, needles: Iterable[Needle]) -> None:
        whole: dict[str, int] = {}
        by_window: dict[int, dict[str, int]] = {}
        for number, (text, window) in enumerate(needles):
            (by_window.setdefault(window, {}) if window and window < len(text) else whole).setdefault(text, number)
        self._parts: list[_Whole | _Windows] = []
        for size, owners in by_window.items():
            if sum(map(len, owners)) > _SPELT_OUT:
                self._parts.append(_Windows(owners, size))
                continue
            for text, number in owners.items():
                for start in range(len(text) - size + 1):
                    whole.setdefault(text[start : start + size], number)
        whole.pop("", None)
        if whole:
            self._parts.append(_Whole(whole))

    def find(self, folded: str) -> Iterator[tuple[int, int, int]]:
        """Each hit as (needle's number, start, end)."""
        for part in self._parts:
            yield from part.find(folded)


class _Whole:
    """An automaton takes about 50 bytes a character, so it holds only each needle's head."""

    def __init__(self, owners: dict[str, int]) -> None:
        from ahocorasick_rs import AhoCorasick

        lengths: dict[str, set[int]] = {}
        for text in owners:
            lengths.setdefault(_without_surrogates(text[:_HEAD]), set()).add(len(text))
        self._owners, self._lengths = owners, list(lengths.values())
        self._heads = AhoCorasick(lengths, store_patterns=False)

    def find(self, text: str) -> Iterator[tuple[int, int, int]]:
        for offset in range(0, len(text), _SLICE):
            part = _without_surrogates(text[offset : offset + _SLICE + _HEAD])
            for head, at, _ in self._heads.find_matches_as_indexes(part, overlapping=True):
                for length in self._lengths[head] if at < _SLICE else ():
                    start, end = offset + at, offset + at + length
                    if end <= len(text) and (number := self._owners.get(text[start:end])) is not None:
                        yield number, start, end


class _Windows:
    """Any `size` characters in a row of long needles, without storing every such window.

    It stores a shorter sample at every few characters, so that each window holds one. The text's windows around a
    sample are then looked for in the needles.
    """

    def __init__(self, owners: dict[str, int], size: int) -> None:
        self._size, self._step = size, max(1, size // 4)
        self._width = width = size - self._step + 1
        self._samples = {text[at : at + width] for text in owners for at in range(0, len(text) - width + 1, self._step)}
        self._numbers, self._joined = list(owners.values()), "".join(owners)
        self._ends = list(accumulate(map(len, owners)))

    def find(self, text: str) -> Iterator[tuple[int, int, int]]:
        size, width, samples = self._size, self._width, self._samples
        near = (at for at in range(len(text) - width + 1) if text[at : at + width] in samples)
        done = 0
        while batch := list(islice(near, _SPELT_OUT // self._step + 1)):
            windows: dict[str, list[int]] = {}
            for at in batch:
                for start in range(max(done, at - self._step + 1), min(at, len(text) - size) + 1):
                    windows.setdefault(text[start : start + size], []).append(start)
                done = at + 1
            for _, left, right in _Whole(dict.fromkeys(windows, 0)).find(self._joined):
                if right <= self._ends[owner := bisect_right(self._ends, left)]:
                    for start in windows.pop(self._joined[left:right], ()):
                        yield self._numbers[owner], start, start + size


def _without_surrogates(text: str) -> str:
    """They stand for bytes that are no UTF-8, and the automaton takes none."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


class Mask:
    """Hides a lane's secrets and needles in messages, also where a message escaped, wrapped or cut them."""

    def __init__(self, needles: Sequence[Needle]) -> None:
        self._needles = [needle for needle in dict.fromkeys(needles) if needle.text.strip()]

    def __bool__(self) -> bool:
        return bool(self._needles)

    @cached_property
    def _whole(self) -> Finder:
        return Finder(Needle(fold(text), window) for text, window in self._needles)

    @cached_property
    def _spellings(self) -> list[Needle]:
        spellings = []
        for text, window in self._needles:
            lines = [line for line in text.splitlines() if len(line.strip()) >= 4]
            forms = {text, *lines, *(json.dumps(text, ensure_ascii=ascii)[1:-1] for ascii in (False, True))}
            spreads = {spread.strip() for form in forms for spread, _ in _spreads(form)}
            spellings += [Needle(spread, min(window or _MASKED_RUN, _MASKED_RUN)) for spread in spreads]
        return spellings

    @cached_property
    def _pieces(self) -> Finder:
        return Finder(self._spellings)

    @cached_property
    def _joined(self) -> str:
        return "\0".join(text for text, _ in self._spellings)

    @cached_property
    def _ends(self) -> tuple[set[str], set[str]]:
        """How needles start, and how they end."""
        sized = [(text, size) for text, _ in self._spellings for size in _WRAPPED_RUNS if size < len(text)]
        return {text[:size] for text, size in sized}, {text[-size:] for text, size in sized}

    def found_in(self, data: bytes) -> bool:
        return bool(self) and any(next(self._whole.find(fold(text)), None) for text in readings(loose_text(data)))

    def apply(self, text: str) -> str:
        if not self or not text:
            return text
        hits = [
            (origins[start][0], origins[end - 1][1])
            for spread, origins in _spreads(text)
            for start, end in self._hits(spread)
        ]
        parts: list[str] = []
        shown = 0
        for start, end in sorted(hits):
            if start > shown or not parts:
                parts += [text[shown:start], MASK]
            shown = max(shown, end)
        return "".join(parts) + text[shown:]

    def _hits(self, spread: str) -> Iterator[tuple[int, int]]:
        yield from ((start, end) for _, start, end in self._pieces.find(spread))
        for cut in re.finditer(CUT, spread):
            yield from self._halves(spread, cut.start())
        for quote in re.finditer(' ?" ?', spread):  # a diff quotes the two lines of a wrapped needle apart
            (heads, tails), (left, right) = self._ends, quote.span()
            for size in _WRAPPED_RUNS:
                if size <= left and spread[left - size : left] in heads:
                    yield left - size, left
                if right + size <= len(spread) and spread[right : right + size] in tails:
                    yield right, right + size

    def _halves(self, spread: str, cut: int) -> Iterator[tuple[int, int]]:
        """The pieces of needles that end at a cut, or start at it."""
        start, end = cut, cut + 1
        while start > max(0, cut - _MASKED_RUN) and spread[start - 1 : cut] in self._joined:
            start -= 1
        while end < min(len(spread), cut + _MASKED_RUN) and spread[cut + 1 : end + 1] in self._joined:
            end += 1
        yield from ((left, right) for left, right in ((start, cut), (cut + 1, end)) if right - left >= 3)


def _spreads(text: str) -> Iterator[Spread]:
    """A backslash may start an escape, or only stand before an `n`, so a text that has one is read both ways."""
    yield _spread(text, r"((?:\s|\\++[nrt])+)|\\++u([0-9a-fA-F]{4})|\\+|.")
    if "\\" in text:
        yield _spread(text, r"(\s+)|()\\+|.")


def _spread(text: str, tokens: str) -> Spread:
    """Like `fold`, a token at a time, and without backslashes, so that no depth of escaping matters."""
    folded: list[str] = []
    origins: list[tuple[int, int]] = []
    for token in re.finditer(tokens, text):
        character = " " if token[1] else (chr(int(token[2], 16)) if token[2] else token[0]).strip("\\")
        piece = character if character == CUT else unicodedata.normalize("NFKD", character).casefold()
        folded.append(piece)
        origins += [token.span()] * len(piece)
    return "".join(folded), origins
