"""Whether globs match a path that need not exist: a deleted file, or one that a sparse checkout hides."""

import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from lanerunner.files import globs
from lanerunner.files.places import Places


class Reach(NamedTuple):
    """Absolute globs. They match as those of `Places.glob` do."""

    patterns: tuple[str, ...]
    excluded: tuple[str, ...] = ()
    folders: bool = False
    """Whether a pattern may match a folder, and so all that is in it."""

    @classmethod
    def of(cls, places: Places, texts: Iterable[str], base: str | None = None, *, folders: bool = False) -> "Reach":
        texts = list(texts)
        wanted = tuple(places.pattern(text, base) for text in texts if not text.startswith("!"))
        return cls(wanted, tuple(places.pattern(text[1:], base) for text in texts if text.startswith("!")), folders)

    @classmethod
    def at(cls, *paths: str, folders: bool = False) -> "Reach":
        return cls(tuple(map(globs.escape, paths)), (), folders)

    def among(self, paths: Iterable[str]) -> Iterator[str]:
        """The paths that it matches, some perhaps twice. One that ends in `/` is a folder that may hold anything."""
        paths = list(paths)
        for pattern in self.patterns:
            base, segments = globs.split_literal(pattern)
            for path in paths:
                if (
                    (path.startswith(base) or base.startswith(path))
                    and _matches(base, segments, path, folders=self.folders)
                    and not self._excludes(path)
                ):
                    yield path

    def _excludes(self, path: str) -> bool:
        parts = [globs.split_literal(pattern) for pattern in self.excluded]
        if path.endswith("/"):  # `!vendor/**` leaves nothing of the folder
            parts = [(base, segments[:-1] if segments[-1:] == ["**"] else segments) for base, segments in parts]
        return any(_matches(base, segments, path.rstrip("/"), folders=True) for base, segments in parts)

    def existing(self) -> list[str]:
        """What it matches on disk."""
        found = (path for pattern in self.patterns for path in globs.matches(pattern, folders=self.folders))
        return sorted({path for path in found if not self._excludes(path)})


def _matches(base: str, segments: list[str], path: str, *, folders: bool) -> bool:
    unknown, base = path.endswith("/"), os.path.join(base, "")
    if not (path + "/").startswith(base):
        return unknown and base.startswith(path)
    end, positions = len(segments), {0}
    for name in filter(None, path[len(base) :].split("/")):
        if folders and end in positions:
            return True
        positions = {later for position in positions for later in _after(segments, position, name)}
    return bool(positions) if unknown else end in positions


def _after(segments: list[str], position: int, name: str) -> Iterator[int]:
    """Where in a pattern matching may go on, once the segment at `position` has met this name."""
    if position == len(segments):
        return
    segment, plain = segments[position], name not in globs.NEVER_MATCHED
    if segment == "**":
        yield from (position, position + 1) if plain else ()
        yield from _after(segments, position + 1, name)
    elif segment == name or (plain and fnmatchcase(name, segment)):
        yield position + 1
