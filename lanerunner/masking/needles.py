"""Finds texts that must not appear, whatever their case, width, wrapping or encoding."""

import heapq
import unicodedata
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate, islice
from typing import NamedTuple

from lanerunner.masking.encodings import SHORTEST_DECODED, decoded_runs, unescaped

_LONGEST_HEAD = 32
_FEW = 16
"""Up to this many needles of a size are quicker to look for one by one."""
_MAX_STORED_WINDOWS = 20_000
"""Up to this many windows are each stored as a needle of their own."""


class Needle(NamedTuple):
    text: str
    window: int | None = None
    """If set, any this many characters in a row count as the needle."""


class Hit(NamedTuple):
    needle: int
    """Its position among the needles."""
    start: int
    end: int


def fold(text: str) -> str:
    """Applies NFKC and case folding, and collapses white space."""
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).split())


class Finder:
    """Finds many needles at once, so that the time is the sum of the sizes and not their product."""

    def __init__(self, needles: Iterable[Needle]) -> None:
        whole: dict[str, int] = {}
        by_window: dict[int, dict[str, int]] = {}
        for number, (text, window) in enumerate(needles):
            if window and window < len(text):
                by_window.setdefault(window, {}).setdefault(text, number)
            elif text:
                whole.setdefault(text, number)
        self._windows: list[_Windows] = []
        for size, numbers in by_window.items():
            if sum(map(len, numbers)) > _MAX_STORED_WINDOWS:
                self._windows.append(_Windows(numbers, size))
                continue
            for text, number in numbers.items():
                for start in range(len(text) - size + 1):
                    whole.setdefault(text[start : start + size], number)
        self._whole = _Whole(whole)

    def find(self, text: str) -> Iterator[Hit]:
        """Every place at which a needle stands, exactly as it is spelt."""
        yield from self._whole.find(text)
        for windows in self._windows:
            yield from windows.find(text)

    def search(self, text: str) -> Iterator[tuple[Hit, str | None]]:
        """Finds folded needles in a text and in its decodings. Each hit comes with the name of its encoding, if any.

        A hit's place is one in the folded text that was searched.
        """
        for encoding, reading in unescaped(text):
            for hit in self.find(fold(reading)):
                yield hit, encoding
            if encoding in (None, "JSON"):
                yield from self.search_runs(reading)

    def search_runs(self, text: str) -> Iterator[tuple[Hit, str]]:
        """Finds folded needles in what the runs of base64 and hex in a text stand for."""
        for encoding, decoded in decoded_runs(text):
            for hit in self.find(fold(decoded)):
                if hit.end - hit.start >= SHORTEST_DECODED:
                    yield hit, encoding


class _Whole:
    """Finds whole needles. They are grouped by size, so that a short one doesn't slow the search for long ones."""

    def __init__(self, numbers: dict[str, int]) -> None:
        by_size: dict[int, dict[str, int]] = {}
        for text, number in numbers.items():
            power_of_two = 1 << (len(text).bit_length() - 1)
            by_size.setdefault(min(power_of_two, _LONGEST_HEAD), {})[text] = number
        self._single = [item for group in by_size.values() if len(group) <= _FEW for item in group.items()]
        self._groups = [_Group(group, size) for size, group in by_size.items() if len(group) > _FEW]

    def find(self, text: str) -> Iterator[Hit]:
        """The hits in the order of the text."""
        searches = [_occurrences(text, needle, number) for needle, number in self._single if needle in text]
        searches += [group.find(text) for group in self._groups]
        return heapq.merge(*searches, key=lambda hit: hit.start)


def _occurrences(text: str, needle: str, number: int) -> Iterator[Hit]:
    start = text.find(needle)
    while start >= 0:
        yield Hit(number, start, start + len(needle))
        start = text.find(needle, start + 1)


class _Group:
    """Needles of at least `size` characters, which are looked up by that many first characters, their head.

    The text is only sampled, every `step` characters. Wherever a head stands, one sample lies wholly inside it.
    """

    def __init__(self, numbers: dict[str, int], size: int) -> None:
        self._numbers, self._size = numbers, size
        self._step = max(1, min(8, size * 3 // 8))
        self._width = size - self._step + 1
        self._lengths: dict[str, set[int]] = {}
        for text in numbers:
            self._lengths.setdefault(text[:size], set()).add(len(text))
        self._samples = {head[at : at + self._width] for head in self._lengths for at in range(self._step)}

    def find(self, text: str) -> Iterator[Hit]:
        size, step, width, samples = self._size, self._step, self._width, self._samples
        for at in range(0, len(text) - width + 1, step):
            if text[at : at + width] not in samples:
                continue
            for start in range(max(0, at - step + 1), at + 1):
                for length in self._lengths.get(text[start : start + size], ()):
                    number = self._numbers.get(text[start : start + length])
                    if number is not None and start + length <= len(text):
                        yield Hit(number, start, start + length)


class _Windows:
    """Finds any `size` characters in a row of long needles, without storing every such window.

    It stores a shorter sample at every few characters, so that each window holds one. The text's windows around a
    sample are then looked for in the needles.
    """

    def __init__(self, numbers: dict[str, int], size: int) -> None:
        self._size = size
        self._step = max(1, size // 4)
        self._width = size - self._step + 1
        self._samples: set[str] = set()
        for text in numbers:
            starts = range(0, len(text) - self._width + 1, self._step)
            self._samples.update(text[at : at + self._width] for at in starts)
        self._numbers = list(numbers.values())
        self._joined = "".join(numbers)
        self._ends = list(accumulate(map(len, numbers)))

    def find(self, text: str) -> Iterator[Hit]:
        for windows in self._near_samples(text):
            for place in self._places(windows):
                owner = bisect_right(self._ends, place)
                if place + self._size > self._ends[owner]:  # it spans two needles
                    continue
                for start in windows.pop(self._joined[place : place + self._size], ()):
                    yield Hit(self._numbers[owner], start, start + self._size)

    def _near_samples(self, text: str) -> Iterator[dict[str, list[int]]]:
        """The text's windows that hold a sample, each with its starts, in batches that bound the memory."""
        size, width, samples = self._size, self._width, self._samples
        sampled = (at for at in range(len(text) - width + 1) if text[at : at + width] in samples)
        done = 0
        while batch := list(islice(sampled, 10 * _MAX_STORED_WINDOWS // self._step + 1)):
            windows: dict[str, list[int]] = {}
            for at in batch:
                for start in range(max(done, at - self._step + 1), min(at, len(text) - size) + 1):
                    windows.setdefault(text[start : start + size], []).append(start)
                done = at + 1
            yield windows

    def _places(self, windows: Collection[str]) -> Iterator[int]:
        """Where these stand in the needles. For many, building an index costs more than it saves."""
        if len(windows) <= _MAX_STORED_WINDOWS:
            return (hit.start for hit in _Whole(dict.fromkeys(windows, 0)).find(self._joined))
        return (at for at in range(len(self._joined)) if self._joined[at : at + self._size] in windows)
