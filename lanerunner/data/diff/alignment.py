"""Which elements of one sequence recur in another, in time proportional to their length."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, zip_longest
from typing import NamedTuple

Pair = tuple[int | None, int | None]
"""An index in the old sequence, and one in the new. None is an element that was added, or removed."""
_WINDOW = 10_000
"""The library's time and memory grow with the square of the length, so it sees this many elements at once."""


class Change(NamedTuple):
    """A run of indexes that was removed, and the run that was added in its place. One of the two may be empty."""

    removed: range
    added: range


def changes(old: Sequence[str], new: Sequence[str]) -> Iterator[Change]:
    left = right = 0
    for was, now in chain(_kept(old, new), [(len(old), len(new))]):
        if was > left or now > right:
            yield Change(range(left, was), range(right, now))
        left, right = was + 1, now + 1


def unmatched(old: Sequence[str], new: Sequence[str]) -> Iterator[Pair]:
    """The elements that were replaced, removed or added."""
    for removed, added in changes(old, new):
        yield from zip_longest(removed, added)


def _kept(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Index pairs of a long common subsequence. What only one side has is left out first, however much that is."""
    codes = {element: code for code, element in enumerate(set(old) & set(new))}
    old_indexes = [at for at, element in enumerate(old) if element in codes]
    new_indexes = [at for at, element in enumerate(new) if element in codes]
    old_codes = [codes[old[at]] for at in old_indexes]
    new_codes = [codes[new[at]] for at in new_indexes]
    for left, right in _common(old_codes, new_codes):
        yield old_indexes[left], new_indexes[right]


def _common(old: list[int], new: list[int]) -> Iterator[tuple[int, int]]:
    """Index pairs of a long common subsequence, found one window at a time."""
    left = right = 0
    while left < len(old) and right < len(new):
        if old[left] == new[right]:
            yield left, right
            left, right = left + 1, right + 1
            continue
        pairs = _common_in_window(old, new, left, right)
        if len(old) - left <= _WINDOW and len(new) - right <= _WINDOW:
            yield from pairs
            return
        if not pairs:
            left, right = _next_match(old, new, left, right)
            continue
        # Matches near the window's end were chosen blind to what follows it, so they are found again.
        for was, now in pairs:
            yield was, now
            if max(was - left, now - right) >= _WINDOW // 2:
                break
        left, right = was + 1, now + 1


def _common_in_window(old: list[int], new: list[int], left: int, right: int) -> list[tuple[int, int]]:
    from rapidfuzz.distance import LCSseq

    blocks = LCSseq.editops(old[left : left + _WINDOW], new[right : right + _WINDOW]).as_matching_blocks()
    return [(left + block.a + step, right + block.b + step) for block in blocks for step in range(block.size)]


def _next_match(old: list[int], new: list[int], left: int, right: int) -> tuple[int, int]:
    """Skips a moved block that is longer than the window, to the nearer place where one side's next element recurs."""
    places = []
    with suppress(ValueError):
        places.append((left, new.index(old[left], right)))
    with suppress(ValueError):
        places.append((old.index(new[right], left), right))
    return min(places, key=sum, default=(left + _WINDOW // 2, right + _WINDOW // 2))
