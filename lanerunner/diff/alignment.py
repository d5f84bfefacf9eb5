"""Which elements of one sequence recur in another, in time proportional to their length."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, zip_longest

Pair = tuple[int | None, int | None]
Change = tuple[range, range]
_WINDOW = 10_000
"""The library's time and memory grow with the square of the length, so it sees this many elements at once."""


def changes(old: Sequence[str], new: Sequence[str]) -> Iterator[Change]:
    """Each run of indexes that was removed, with the run that was added in its place. One of the two may be empty."""
    left = right = 0
    for was, now in chain(_kept(old, new), [(len(old), len(new))]):
        if was > left or now > right:
            yield range(left, was), range(right, now)
        left, right = was + 1, now + 1


def unmatched(old: Sequence[str], new: Sequence[str]) -> Iterator[Pair]:
    """Index pairs of the elements that were replaced, removed (None second) or added (None first)."""
    for removed, added in changes(old, new):
        yield from zip_longest(removed, added)


def _kept(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Index pairs of a long common subsequence. What only one side has is left out first, however much that is."""
    codes = {element: code for code, element in enumerate(set(old) & set(new))}
    lefts, rights = ([at for at, element in enumerate(side) if element in codes] for side in (old, new))
    pairs = _common([codes[old[at]] for at in lefts], [codes[new[at]] for at in rights])
    return ((lefts[left], rights[right]) for left, right in pairs)


def _common(old: list[int], new: list[int]) -> Iterator[tuple[int, int]]:
    left = right = 0
    while left < len(old) and right < len(new):
        if old[left] == new[right]:
            yield left, right
            left, right = left + 1, right + 1
            continue
        from rapidfuzz.distance import LCSseq

        blocks = LCSseq.editops(old[left : left + _WINDOW], new[right : right + _WINDOW]).as_matching_blocks()
        pairs = [(left + block.a + step, right + block.b + step) for block in blocks for step in range(block.size)]
        if len(old) - left <= _WINDOW and len(new) - right <= _WINDOW:
            yield from pairs
            return
        # Matches near the window's end were chosen blind to what follows it, so they are found again.
        half = _WINDOW // 2
        end = next((at for at, (was, now) in enumerate(pairs, 1) if max(was - left, now - right) >= half), len(pairs))
        yield from pairs[:end]
        left, right = (pairs[end - 1][0] + 1, pairs[end - 1][1] + 1) if pairs else _next_match(old, new, left, right)


def _next_match(old: list[int], new: list[int], left: int, right: int) -> tuple[int, int]:
    """Past a moved block that is longer than the window: the nearer place where one side's next element recurs."""
    places = []
    with suppress(ValueError):
        places.append((left, new.index(old[left], right)))
    with suppress(ValueError):
        places.append((old.index(new[right], left), right))
    return min(places, key=sum, default=(left + _WINDOW // 2, right + _WINDOW // 2))
