"""The globs of the setting `lanes`: which folders one matches, and the name that it gives each."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import translate
from functools import cache
from itertools import takewhile

from lanerunner.files.globs import NEVER_MATCHED

_WILDCARDS = r"((?:[*?]|\[!?+\]?+[^\]]*\])+)"


def has_wildcard(text: str) -> bool:
    return bool(re.search(_WILDCARDS, text))


def fixed_part(pattern: str) -> str:
    """The folder below which all its matches lie."""
    return "/".join(takewhile(lambda segment: not has_wildcard(segment), pattern.split("/"))) or "."


def is_foreign(folder: str) -> bool:
    """Whether tools or installed packages fill this folder, so that no search goes into it."""
    name = os.path.basename(folder)
    return name in NEVER_MATCHED or name == "node_modules" or os.path.exists(f"{folder}/pyvenv.cfg")


def matched(root: str, pattern: str) -> Iterator[tuple[str, str]]:
    """Each folder, from the root, with the lane's name: what the wildcards matched, or else the folder's own."""
    for parts, captured in _walk(root, pattern.split("/"), (), ()):
        if parts:
            yield "/".join(parts), ".".join(filter(None, (one.strip(".") for one in captured))) or parts[-1]


def _walk(
    root: str, segments: Sequence[str], parts: tuple[str, ...], captured: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    folder = "/".join((root, *parts))
    if not segments:
        yield parts, captured
        return
    segment, rest = segments[0], segments[1:]
    if not has_wildcard(segment):
        if os.path.isdir(f"{folder}/{segment}"):
            yield from _walk(root, rest, (*parts, segment), captured)
        return
    if segment == "**" and rest:
        yield from _walk(root, rest, parts, captured)
    for entry in _subfolders(folder):
        if segment != "**":
            if match := re.fullmatch(_capturing(segment), entry.name):
                yield from _walk(root, rest, (*parts, entry.name), (*captured, *match.groups()))
        elif not is_foreign(entry.path):
            if entry.is_symlink() or not rest:
                yield from _walk(root, rest, (*parts, entry.name), (*captured, entry.name))
            if not entry.is_symlink():
                yield from _walk(root, segments, (*parts, entry.name), (*captured, entry.name))


def _subfolders(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if entry.is_dir() and not entry.name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return []


@cache
def _capturing(segment: str) -> str:
    """A regular expression with a group for each run of wildcards."""
    pieces = re.split(_WILDCARDS, segment)
    return "".join(f"({translate(piece)[:-2]})" if at % 2 else re.escape(piece) for at, piece in enumerate(pieces))


def containers(root: str, pattern: str) -> list[str]:
    """The folders that hold a glob's lanes: for `packages/*/lanes/*`, each `packages/*/lanes`."""
    segments = pattern.split("/")
    while segments and has_wildcard(re.sub(r"\[[*?[]\]", "", segments[-1])):
        segments.pop()
    return ["/".join(parts) or "." for parts, _ in _walk(root, segments, (), ())]


def folders_for(pattern: str, name: str) -> Iterator[str]:
    """The folders to which this glob would give the name. They need not exist."""
    if has_wildcard(pattern):
        yield from ("/".join(parts) for parts in _filled(pattern.split("/"), name.split(".")))
    elif os.path.basename(pattern) == name:
        yield pattern


def _filled(segments: Sequence[str], words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    if not segments:
        yield from [] if words else [()]
        return
    segment, rest = segments[0], segments[1:]
    pieces = re.split(_WILDCARDS, segment)
    count = len(pieces) // 2
    if segment == "**":
        for taken in range(0 if rest else 1, len(words) + 1):
            yield from ((*words[:taken], *after) for after in _filled(rest, words[taken:]))
        return
    for taken in range(count, len(words) + 1) if count else [0]:
        if count:
            pieces[1::2] = [*words[: count - 1], ".".join(words[count - 1 : taken])]
        if re.fullmatch(_capturing(segment), folder := "".join(pieces)):
            yield from ((folder, *after) for after in _filled(rest, words[taken:]))
