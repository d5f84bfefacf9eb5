"""Finding texts that must not appear, whatever their case, width or wrapping."""

import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate, islice
from typing import NamedTuple

from lanerunner.formats.decode import COLOUR

_HEAD = 24
_SLICE = 1 << 18
"""Characters searched at a time, which bounds the list of hits."""
_SPELT_OUT = 20_000
"""Up to this many windows go into one automaton."""
_ESCAPE = r'(?:\\u[0-9a-fA-F]{4})+|\\["\\/bfnrt]'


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
        decoded = re.sub(COLOUR, "", decoded) if decoded != text else text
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
        while batch := list(islice(near, 10 * _SPELT_OUT // self._step + 1)):
            windows: dict[str, list[int]] = {}
            for at in batch:
                for start in range(max(done, at - self._step + 1), min(at, len(text) - size) + 1):
                    windows.setdefault(text[start : start + size], []).append(start)
                done = at + 1
            for left in self._places(windows):
                if left + size <= self._ends[owner := bisect_right(self._ends, left)]:
                    for start in windows.pop(self._joined[left : left + size], ()):
                        yield self._numbers[owner], start, start + size

    def _places(self, windows: Collection[str]) -> Iterator[int]:
        """Where these stand in the needles. For many, building an automaton costs more than it saves."""
        if len(windows) <= _SPELT_OUT:
            return (start for _, start, _ in _Whole(dict.fromkeys(windows, 0)).find(self._joined))
        return (at for at in range(len(self._joined)) if self._joined[at : at + self._size] in windows)


def _without_surrogates(text: str) -> str:
    """They stand for bytes that are no UTF-8, and the automaton takes none."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)
