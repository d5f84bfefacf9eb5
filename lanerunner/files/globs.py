"""Glob matching: `**` spans folders, dotfiles match, and no wildcard matches a tool's folder."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import translate
from functools import lru_cache

from lanerunner.model import STATE_FOLDER

NEVER_MATCHED = frozenset({".git", STATE_FOLDER, "__pycache__"})
_MAGIC = re.compile(r"[*?[]")
_ESCAPED = r"\[([*?[])\]"
_LITERAL = r"(?:(?:[^*?[/]++|\[[*?[]\])*+(?:/|\Z))*"


def escape(text: str) -> str:
    """A pattern that matches just this text."""
    return _MAGIC.sub(r"[\g<0>]", text) if _MAGIC.search(text) else text


def split_literal(pattern: str) -> tuple[str, list[str]]:
    """An absolute pattern's leading part without wildcards, as a path, and the segments after it."""
    fixed = re.match(_LITERAL, pattern)
    assert fixed
    base = re.sub(_ESCAPED, r"\1", fixed[0]) if "[" in fixed[0] else fixed[0]
    return os.path.normpath("/" + base.lstrip("/")), [
        segment for segment in pattern[fixed.end() :].split("/") if segment
    ]


def matches(pattern: str, *, folders: bool = False) -> set[str]:
    """The files, and folders if asked, that an absolute pattern matches. A final `/` matches only folders."""
    return set(each_match(pattern, folders=folders))


def each_match(pattern: str, *, folders: bool = False) -> Iterator[str]:
    """The same as they are found, some perhaps twice."""
    found = _walk(*split_literal(re.sub(r"(?:/\*\*)+(?=/|$)", "/**", pattern)))
    if pattern.endswith("/"):
        return (path for path in found if folders and os.path.isdir(path))
    return (path for path in found if os.path.isfile(path) or (folders and os.path.lexists(path)))


def _walk(folder: str, segments: list[str], entries: list[os.DirEntry[str]] | None = None) -> Iterator[str]:
    """`entries` is the folder's listing, if that has been read."""
    if not segments:
        yield folder
        return
    segment, rest = segments[0], segments[1:]
    if entries is None:
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except (FileNotFoundError, NotADirectoryError):
            return
    if segment == "**" and rest:
        yield from _walk(folder, rest, entries)
    fits = _matcher(segment)
    for entry in entries:
        if entry.name in NEVER_MATCHED and entry.name != segment:
            continue
        if segment != "**":
            if fits(entry.name):
                yield from _walk(entry.path, rest)
            continue
        if not rest:
            yield entry.path
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, segments)


@lru_cache(maxsize=256)
def _matcher(segment: str) -> Callable[[str], object]:
    return re.compile(translate(segment)).match
