"""The globs of the setting `lanes`: which folders one matches, and the name that it gives each."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from lanerunner.files.globs import NEVER_MATCHED, WILDCARDS, Glob, escape, segment_regex
from lanerunner.files.places import is_environment


def has_wildcard(text: str) -> bool:
    return bool(re.search(WILDCARDS, text))


def fixed_part(pattern: str) -> str:
    """The folder below which all its matches lie."""
    return "/".join(takewhile(lambda segment: not has_wildcard(segment), pattern.split("/"))) or "."


def is_foreign(folder: str) -> bool:
    """Whether tools or installed packages fill this folder, so that no search goes into it."""
    name = os.path.basename(folder)
    return name in NEVER_MATCHED or name == "node_modules" or is_environment(folder)


def matched(root: str, pattern: str) -> Iterator[tuple[str, str]]:
    """Each folder, from the root, with the lane's name: what the wildcards matched, or else the folder's own."""
    glob = Glob.of(f"{escape(root)}/{pattern}")
    for folder in folders(root, pattern):
        words = [captured.strip(".") for captured in glob.captures(os.path.join(root, folder))]
        yield folder, ".".join(filter(None, words)) or os.path.basename(folder)


def folders(root: str, pattern: str) -> list[str]:
    """The folders that match, from the root."""
    glob = Glob.of(f"{escape(root)}/{pattern}")
    base = os.path.relpath(glob.base, root)
    paths = filter(os.path.isdir, glob.walk(_skips, into_links=True))
    return [os.path.normpath(f"{base}/{path.removeprefix(glob.base)}") for path in paths]


def _skips(entry: os.DirEntry[str], segment: str) -> bool:
    """No wildcard matches a hidden folder, and `**` doesn't go into what tools fill."""
    if not os.path.isdir(entry) or (entry.name.startswith(".") and has_wildcard(segment)):
        return True
    return segment == "**" and is_foreign(entry.path)


def containers(root: str, pattern: str) -> list[str]:
    """The folders that hold a glob's lanes: for `packages/*/lanes/*`, each `packages/*/lanes`."""
    segments = pattern.split("/")
    while segments and has_wildcard(re.sub(r"\[[*?[]\]", "", segments[-1])):
        segments.pop()
    return folders(root, "/".join(segments))


def folders_for(pattern: str, name: str) -> Iterator[str]:
    """The folders to which this glob would give the name. They need not exist."""
    if has_wildcard(pattern):
        yield from ("/".join(parts) for parts in _filled(pattern.split("/"), name.split(".")))
    elif os.path.basename(pattern) == name:
        yield pattern


def _filled(segments: Sequence[str], words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Each way to put all the words of a lane's name, in order, into the wildcards of a glob's segments."""
    if not segments:
        if not words:
            yield ()
        return
    for first, used in _first_filled(segments, words):
        for rest in _filled(segments[1:], words[used:]):
            yield (*first, *rest)


def _first_filled(segments: Sequence[str], words: Sequence[str]) -> Iterator[tuple[Sequence[str], int]]:
    """The folders that the first segment may stand for, and how many words they use."""
    segment = segments[0]
    if segment == "**":
        fewest = 1 if len(segments) == 1 else 0
        for used in range(fewest, len(words) + 1):
            yield words[:used], used
        return
    pieces = re.split(WILDCARDS, segment)
    wildcards = len(pieces) // 2
    if not wildcards:
        yield [segment], 0
        return
    for used in range(wildcards, len(words) + 1):
        pieces[1::2] = [*words[: wildcards - 1], ".".join(words[wildcards - 1 : used])]
        folder = "".join(pieces)
        if segment_regex(segment).fullmatch(folder):
            yield [folder], used
