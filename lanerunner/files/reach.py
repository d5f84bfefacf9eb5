"""Whether globs match a path that need not exist: a deleted file, or one that a sparse checkout hides."""

import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import product
from typing import NamedTuple

from lanerunner.files import globs
from lanerunner.files.places import Places

_LINKS_IN_A_ROW = 2


class Reach(NamedTuple):
    """An absolute glob, with its exclusions. They match as those of `Places.glob` do."""

    pattern: str
    excluded: tuple[str, ...] = ()
    folders: bool = False
    """Whether it may match a folder, and so all that is in it."""

    @classmethod
    def of(
        cls, places: Places, text: str, exclusions: Iterable[str], base: str | None = None, *, folders: bool = False
    ) -> "Reach":
        """Exclusions are as a spec writes them, with their `!`."""
        return cls(places.pattern(text, base), tuple(places.pattern(one[1:], base) for one in exclusions), folders)

    @classmethod
    def at(cls, path: str, *, folders: bool = False) -> "Reach":
        return cls(globs.escape(path), (), folders)

    def among(self, paths: Iterable[str]) -> Iterator[str]:
        """The paths that it matches. One that ends in `/` is a folder that may hold anything."""
        base, segments = globs.split_literal(self.pattern)
        for path in paths:
            near = path.startswith(base) or base.startswith(path)
            if near and _matches(base, segments, path, folders=self.folders) and not self._excludes(path):
                yield path

    def _excludes(self, path: str) -> bool:
        parts = [globs.split_literal(pattern) for pattern in self.excluded]
        if path.endswith("/"):  # `!vendor/**` leaves nothing of the folder
            parts = [(base, segments[:-1] if segments[-1:] == ["**"] else segments) for base, segments in parts]
        return any(_matches(base, segments, path.rstrip("/"), folders=True) for base, segments in parts)

    def exists(self) -> bool:
        return not all(map(self._excludes, globs.each_match(self.pattern, folders=self.folders)))

    def existing(self) -> list[str]:
        """What it matches on disk."""
        return sorted(path for path in globs.matches(self.pattern, folders=self.folders) if not self._excludes(path))


def through_links(paths: Iterable[str], links: Iterable[str]) -> dict[str, str]:
    """Each name by which one of these paths can be reached, its own too, with that path."""
    names = {path: path for path in paths}
    targets = {link: os.path.join(os.path.realpath(link), "") for link in links}
    newest = dict(names)
    for _ in range(_LINKS_IN_A_ROW):
        earlier, newest = newest, {}
        for (link, target), (name, path) in product(targets.items(), earlier.items()):
            if (name + "/").startswith(target):
                newest[link + name[len(target) - 1 :]] = path
            elif name.endswith("/") and target.startswith(name):
                newest[link + "/"] = path
        names |= newest
    return names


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
