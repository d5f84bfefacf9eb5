"""A set of files that a spec describes, which can be asked about paths that are not on disk, and through links."""

import os
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from lanerunner.files import globs
from lanerunner.files.globs import Glob
from lanerunner.files.places import Places

_NESTED_LINKS = 2
"""A link to a folder above itself gives a file endless names, so only those through this many links are known."""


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
        excluded = tuple(places.pattern(exclusion[1:], base) for exclusion in exclusions)
        return cls(places.pattern(text, base), excluded, folders)

    @classmethod
    def at(cls, path: str, *, folders: bool = False) -> "Reach":
        return cls(globs.escape(path), (), folders)

    def among(self, paths: Iterable[str]) -> Iterator[str]:
        """The absolute paths that it matches. One that ends in `/` is a folder that may hold anything."""
        glob = Glob.of(self.pattern)
        for path in paths:
            near = path.startswith(glob.base) or glob.base.startswith(path)
            if near and glob.matches(path, below=self.folders) and not self._excludes(path):
                yield path

    def existing(self) -> list[str]:
        """What it matches on disk, sorted."""
        return sorted(self.on_disk())

    def on_disk(self) -> Iterator[str]:
        """What it matches on disk, lazily and unsorted."""
        return (path for path in globs.matches(self.pattern, folders=self.folders) if not self._excludes(path))

    def _excludes(self, path: str) -> bool:
        for glob in map(Glob.of, self.excluded):
            if path.endswith("/") and glob.segments[-1:] == ["**"]:  # `!vendor/**` leaves nothing of the folder
                glob = Glob(glob.base, glob.segments[:-1])
            if glob.matches(path.rstrip("/"), below=True):
                return True
        return False


def through_links(paths: Iterable[str], links: Iterable[str]) -> dict[str, str]:
    """Maps each name by which one of these paths can be reached, its own too, to that path."""
    names = {path: path for path in paths}
    targets = {link: os.path.join(os.path.realpath(link), "") for link in links}
    newest = dict(names)
    for _ in range(_NESTED_LINKS):
        earlier, newest = newest, {}
        for link, target in targets.items():
            for name, path in earlier.items():
                if (name + "/").startswith(target):
                    newest[link + name[len(target) - 1 :]] = path
                elif name.endswith("/") and target.startswith(name):
                    newest[link] = newest[link + "/"] = path
        names |= newest
    return names


def leading_through(moved: Collection[str], links: Iterable[str]) -> set[str]:
    """The links that lead through one of the `moved` links or folders, by way of any number of others."""
    next_hop = {link: os.path.normpath(os.path.join(os.path.dirname(link), os.readlink(link))) for link in links}
    leading: set[str] = set()
    newest = set(moved)
    while newest:
        passed = tuple(f"{path}/" for path in newest)
        newest = {link for link, hop in next_hop.items() if f"{hop}/".startswith(passed)} - leading
        leading |= newest
    return leading
