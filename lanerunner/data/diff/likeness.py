"""Which changes are alike: those that replace the same words or values, wherever these stand."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from lanerunner.data.diff.alignment import Change, changes
from lanerunner.data.diff.differences import Difference, differences
from lanerunner.data.diff.outputs import as_json, is_listing
from lanerunner.data.views.paths import MISSING, Steps
from lanerunner.data.views.show import as_written, common_length
from lanerunner.files.blob import sha256
from lanerunner.lane import EMPTY

Member = TypeVar("Member")
Replacement = tuple[str, ...]
"""What went, and what came in its place."""

_WORD = re.compile(r"\d+(?:\.\d+)+|\w+|[^\S\n]+|.|\n")
_MAX_COMPARED = 200_000
"""So many changed characters of a text are compared by word. The rest are compared as whole lines."""
_MAX_SKIPPED = 20
"""A line's counterpart is looked for among so many further lines."""
_LINE_START = 500
"""Two lines are compared by their first so many characters."""


def grouped(members: Iterable[Member], likeness: Callable[[Member], Hashable | None]) -> list[list[Member]]:
    """Groups the members that are alike, with the smallest groups first. A likeness of None is like no other."""
    groups: dict[Hashable, list[Member]] = {}
    for member in members:
        key = likeness(member)
        if key is None:
            key = object()
        groups.setdefault(key, []).append(member)
    return sorted(groups.values(), key=len)


def change_key(old: bytes, new: bytes, contents: Mapping[str, bytes] = EMPTY) -> str:
    """A digest that like changes share. `contents` has the files behind the digests that the outputs hold."""
    return _digest(_in_bytes(old, new, contents))


def value_change_key(old: Any, new: Any) -> str:
    """Like `change_key`, for two values."""
    return _digest(_in_values(old, new, EMPTY))


def joint_key(*parts: object) -> str:
    """One key for several things that must all be the same."""
    return sha256(ascii(parts).encode())


def words_of(text: str) -> list[str]:
    """Splits a text into words, numbers, runs of spaces and single signs."""
    return _WORD.findall(text)


def changed_words(old: list[str], new: list[str]) -> Iterator[Change]:
    """The runs of words that were replaced. Words with only spaces between them are one run."""
    start = common_length(old, new)
    end = common_length(old[start:][::-1], new[start:][::-1])
    runs: list[Change] = []
    for removed, added in changes(old[start : len(old) - end], new[start : len(new) - end]):
        removed = range(start + removed.start, start + removed.stop)
        added = range(start + added.start, start + added.stop)
        if runs and old[runs[-1].removed.stop : removed.start] == [" "]:
            earlier = runs.pop()
            removed, added = range(earlier.removed.start, removed.stop), range(earlier.added.start, added.stop)
        runs.append(Change(removed, added))
    for removed, added in runs:
        while removed and added and old[removed[0]] == new[added[0]]:
            removed, added = removed[1:], added[1:]
        while removed and added and old[removed[-1]] == new[added[-1]]:
            removed, added = removed[:-1], added[:-1]
        yield Change(removed, added)


def _digest(replacements: Iterable[Replacement]) -> str:
    return joint_key(*sorted(set(replacements)))


def _in_bytes(old: bytes, new: bytes, contents: Mapping[str, bytes]) -> Iterable[Replacement]:
    if b"\0" in old or b"\0" in new:
        return [("bytes", sha256(old), sha256(new))]
    values = as_json(old, new)
    if values:
        in_values = list(_in_values(*values, contents))
        if in_values:
            return in_values
    return _in_texts(old.decode(errors="surrogateescape"), new.decode(errors="surrogateescape"))


def _in_texts(old: str, new: str) -> Iterator[Replacement]:
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    room = _MAX_COMPARED
    for removed, added in changes(before, after):
        old_lines, new_lines = before[removed.start : removed.stop], after[added.start : added.stop]
        for was, now in _paired(old_lines, new_lines):
            room -= len(was) + len(now)
            if room < 0 or not was or not now:
                yield was, now
            else:
                yield from _in_words(words_of(was), words_of(now))


def _paired(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """Pairs each line of the shorter run, in order, with the most similar of the longer. The rest get an empty text."""
    if len(old) == len(new):
        yield from zip(old, new, strict=True)
        return
    from rapidfuzz.fuzz import ratio

    if len(old) > len(new):
        yield from ((was, now) for now, was in _paired(new, old))
        return
    start = 0
    for number, line in enumerate(old):
        last = min(len(new) - len(old) + number, start + _MAX_SKIPPED)
        scores = [ratio(line[:_LINE_START], other[:_LINE_START]) for other in new[start : last + 1]]
        best = start + scores.index(max(scores))
        yield from (("", added) for added in new[start:best])
        yield line, new[best]
        start = best + 1
    yield from (("", added) for added in new[start:])


def _in_words(old: list[str], new: list[str]) -> Iterator[Replacement]:
    for removed, added in changed_words(old, new):
        was, now = "".join(old[removed.start : removed.stop]), "".join(new[added.start : added.stop])
        if was and now:
            yield was, now
        else:
            yield _space_last(was), _space_last(now)


def _space_last(words: str) -> str:
    """Moves a leading space to the end, so that words added at a line's end are like those added elsewhere."""
    if words.startswith(" "):
        return words[1:] + " "
    return words


def _in_values(old: Any, new: Any, contents: Mapping[str, bytes]) -> Iterator[Replacement]:
    changed = list(differences(old, new))
    if is_listing(old) and is_listing(new):  # a member's size follows from its content
        changed = [change for change in changed if change.place[1:] != ("bytes",)]
    keys = []
    for change in changed:
        if isinstance(change.old, str) and isinstance(change.new, str):
            yield from _in_strings(change.old, change.new, contents)
        elif (change.old is MISSING or change.new is MISSING) and change.place and isinstance(change.place[-1], str):
            keys.append(change)
        else:
            yield "value", as_written(change.old), as_written(change.new)
    yield from _in_keys(keys)


def _in_strings(old: str, new: str, contents: Mapping[str, bytes]) -> Iterable[Replacement]:
    if old in contents and new in contents:
        return _in_bytes(contents[old], contents[new], EMPTY)
    return _in_texts(old, new)


def _in_keys(keys: list[Difference]) -> Iterator[Replacement]:
    """The keys that came or went, each with its value. A key that was renamed is alike whatever its value."""
    names: dict[tuple[Steps, str], tuple[list[str], list[str]]] = {}
    for place, old, new, _ in keys:
        value = as_written(new if old is MISSING else old)
        removed, added = names.setdefault((place[:-1], value), ([], []))
        if old is MISSING:
            added.append(str(place[-1]))
        else:
            removed.append(str(place[-1]))
    for (_, value), (removed, added) in names.items():
        if len(removed) == len(added) == 1:
            yield "renamed", removed[0], added[0]
        else:
            yield from (("removed", name, value) for name in removed)
            yield from (("added", name, value) for name in added)
