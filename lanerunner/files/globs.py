"""Glob matching: `**` spans folders, dotfiles match, and no wildcard matches a tool's folder.

One matcher serves both the files on disk and the names of files that need not exist, such as deleted ones.
"""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from fnmatch import translate
from functools import cache, lru_cache
from typing import NamedTuple

from lanerunner.model import STATE_FOLDER

NEVER_MATCHED = frozenset({".git", STATE_FOLDER, "__pycache__"})
WILDCARDS = r"((?:[*?]|\[!?+\]?+[^\]]*\])+)"
"""A run of wildcards, as a group."""
_MAGIC = re.compile(r"[*?[]")
_ESCAPED = r"\[([*?[])\]"
_LITERAL = r"(?:(?>[^*?[/]++|\[[*?[]\])*+(?:/|\Z))*"

Skips = Callable[[os.DirEntry[str], str], bool]
"""Says whether a segment of a glob passes over an entry that it would match."""


def escape(text: str) -> str:
    """A pattern that matches just this text."""
    return _MAGIC.sub(r"[\g<0>]", text)


def split_literal(pattern: str) -> tuple[str, list[str]]:
    """An absolute pattern's leading part without wildcards, as a path, and the segments after it."""
    if not _MAGIC.search(pattern):
        return os.path.normpath("/" + pattern.lstrip("/")), []
    fixed = re.match(_LITERAL, pattern)
    assert fixed
    base = re.sub(_ESCAPED, r"\1", fixed[0])
    segments = [segment for segment in pattern[fixed.end() :].split("/") if segment]
    return os.path.normpath("/" + base.lstrip("/")), segments


def matches(pattern: str, *, folders: bool = False) -> Iterator[str]:
    """The files, and folders if asked, that an absolute pattern matches. A final `/` matches only folders."""
    for path in Glob.of(pattern).walk():
        if pattern.endswith("/"):
            wanted = folders and os.path.isdir(path)
        elif folders:
            wanted = bool(_mode(path, follow_links=False))
        else:
            wanted = is_file(path)
        if wanted:
            yield path


def is_file(path: str) -> bool:
    """Unlike `os.path.isfile`, it raises PermissionError where it isn't allowed to look."""
    return stat.S_ISREG(_mode(path, follow_links=True))


def _mode(path: str, *, follow_links: bool) -> int:
    """A path's `st_mode`; 0 if nothing is there."""
    try:
        return os.stat(path, follow_symlinks=follow_links).st_mode
    except PermissionError:
        raise
    except (OSError, ValueError):
        return 0


class Glob(NamedTuple):
    """An absolute pattern. It is matched name by name; a *position* is the index of a segment that may come next."""

    base: str
    segments: list[str]

    @classmethod
    def of(cls, pattern: str) -> "Glob":
        return cls(*split_literal(pattern))

    def walk(self, skips: Skips | None = None, *, into_links: bool = False) -> Iterator[str]:
        """The paths on disk that match; without wildcards, the base, even if it isn't there.

        `**` ends at a link to a folder. With `into_links`, the segments after it go on in that folder.
        """
        if not self.segments:
            yield self.base
            return
        last = len(self.segments) - 1
        candidates_inside = cache(self._candidates_inside)
        folders = [(self.base, self._candidates({0}))]
        while folders:
            folder, candidates = folders.pop()
            for entry in _listing(folder):
                taken = self._taking(candidates, entry.name)
                if skips:
                    taken = [at for at in taken if not skips(entry, self.segments[at])]
                if last in taken:
                    yield entry.path
                if taken and _is_folder(entry):
                    inside = candidates_inside(tuple(taken), entry.is_symlink(), into_links)
                    if inside:
                        folders.append((entry.path, inside))

    def links(self) -> list[str]:
        """The links to folders at which a `**` ends."""
        links = []

        def note(entry: os.DirEntry[str], segment: str) -> bool:
            if segment == "**" and entry.is_symlink() and os.path.isdir(entry):
                links.append(entry.path)
            return False

        list(self.walk(note))
        return links

    def matches(self, path: str, *, below: bool = False) -> bool:
        """Whether an absolute path matches; with `below`, also if a folder above it does.

        A path that ends in `/` is a folder that may hold anything.
        """
        unknown = path.endswith("/")
        base = os.path.join(self.base, "")
        if not (path + "/").startswith(base):
            return unknown and base.startswith(path)
        end = len(self.segments)
        positions = {0}
        for name in self._names(path):
            if below and end in positions:
                return True
            positions = self._after(self._taking(self._candidates(positions), name))
        if unknown:
            return bool(positions)
        return end in positions

    def captures(self, path: str) -> list[str]:
        """What each run of wildcards stands for in a path that matches; for `**`, each name."""
        trails: dict[int, list[str]] = {0: []}
        for name in self._names(path):
            earlier, trails = trails, {}
            for position, trail in earlier.items():
                for at in reversed(self._taking(self._candidates({position}), name)):
                    match = segment_regex(self.segments[at]).fullmatch(name)
                    assert match
                    for later in self._after([at]):
                        trails.setdefault(later, [*trail, *match.groups()])
        return trails[len(self.segments)]

    def _names(self, path: str) -> list[str]:
        return [name for name in path[len(self.base) :].split("/") if name]

    def _candidates(self, positions: set[int]) -> list[int]:
        """The segments that may take the next name: those at these positions, and those behind a `**`."""
        candidates: list[int] = []
        for at in range(len(self.segments)):
            if at in positions or (at - 1 in candidates and self.segments[at - 1] == "**"):
                candidates.append(at)
        return candidates

    def _taking(self, candidates: list[int], name: str) -> list[int]:
        """Those of the candidates that match a name."""
        if name in NEVER_MATCHED:
            return [at for at in candidates if self.segments[at] == name]
        return [at for at in candidates if _name_matcher(self.segments[at])(name)]

    def _after(self, taken: Iterable[int]) -> set[int]:
        """The positions once these segments have taken a name. `**` may take more."""
        return {at + 1 for at in taken} | {at for at in taken if self.segments[at] == "**"}

    def _candidates_inside(self, taken: tuple[int, ...], is_link: bool, into_links: bool) -> list[int]:
        """The segments with which a walk goes on in a folder that these segments have taken."""
        if is_link:
            positions = {at + 1 for at in taken if into_links or self.segments[at] != "**"}
        else:
            positions = self._after(taken)
        return self._candidates(positions)


def _listing(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            return list(listing)
    except (FileNotFoundError, NotADirectoryError):
        return []


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """Unlike `entry.is_dir()`, it is false for a link in a circle, and doesn't raise."""
    if entry.is_symlink():
        return os.path.isdir(entry)
    return entry.is_dir()


@lru_cache(maxsize=256)
def _name_matcher(segment: str) -> Callable[[str], object]:
    if segment in ("*", "**"):
        return bool  # no name is empty
    return re.compile(translate(segment)).match


@lru_cache(maxsize=256)
def segment_regex(segment: str) -> re.Pattern[str]:
    """A regular expression for one name, with a group for each run of wildcards."""
    pieces = re.split(WILDCARDS, segment)
    pieces[0::2] = map(re.escape, pieces[0::2])
    pieces[1::2] = [f"({translate(piece)[:-2]})" for piece in pieces[1::2]]
    return re.compile("".join(pieces))
