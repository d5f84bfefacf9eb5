"""The names by which a rule may call a file of the project, and the files that a name stands for."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lanerunner.imports.folders import Folders
from lanerunner.imports.model import Name
from lanerunner.imports.sources import LANGUAGES


class Alias(NamedTuple):
    """`name` stands for `path` and all below it. Each may have one `*`, for the same text."""

    name: str
    path: str

    @classmethod
    def of(cls, name: str, target: str) -> "Alias":
        """An index file stands for its folder."""
        return cls(name, stem_of(target).removesuffix("/index"))

    def name_for(self, stem: str) -> str | None:
        head, star, tail = self.path.rpartition("*")
        if not star:
            return self.name + stem[len(tail) :] if f"{stem}/".startswith(f"{tail}/") else None
        found = stem.startswith(head) and re.fullmatch(f"(.+?){re.escape(tail)}(/.*)?", stem[len(head) :])
        return self.name.replace("*", found[1]) + (found[2] or "") if found else None

    def path_for(self, prefix: str) -> str | None:
        head, star, _ = self.name.partition("*")
        if head.startswith(f"{prefix}/"):
            return self.path.partition("*")[0].rstrip("/")
        if star:
            return self.path.replace("*", prefix[len(head) :]) if prefix.startswith(head) else None
        return self.path + prefix[len(head) :] if f"{prefix}/".startswith(f"{head}/") else None


def stem_of(path: str) -> str:
    stem, extension = os.path.splitext(path)
    return stem.removesuffix("/__init__").removesuffix(".d") if extension in LANGUAGES else path


def path_names(path: str, folders: Folders) -> tuple[Name, ...]:
    """For `core/db.js`: that, `core/db` and `core.db`."""
    names = []
    for spelling in folders.spellings(path):
        stem = stem_of(spelling)
        # A dot inside a file's name separates nothing: `core.extra.js` is no part of `core`.
        names += [Name(spelling, "/"), Name(stem, "/"), Name(stem.replace(".", "·").replace("/", "."))]
    return tuple(names)


def source_files(path: str) -> Iterator[str]:
    """The sources at `path`, which may lack its extension, and below it."""
    yield from filter(os.path.isfile, (path + extension for extension in ("", *LANGUAGES, ".d.ts")))
    for folder, inner, files in os.walk(path):
        inner[:] = sorted(name for name in inner if name != "node_modules" and not name.startswith("."))
        yield from (f"{folder}/{file}" for file in sorted(files) if os.path.splitext(file)[1] in LANGUAGES)


class Naming:
    def __init__(self, folders: Folders, aliases: Iterable[Alias]) -> None:
        self._folders = folders
        self._unread = aliases
        self._aliases: list[Alias] | None = None
        self._aliased: dict[str, tuple[Name, ...]] = {}

    @property
    def aliases(self) -> list[Alias]:
        if self._aliases is None:
            self._aliases = list(dict.fromkeys(self._unread))
        return self._aliases

    def aliased(self, path: str) -> tuple[Name, ...]:
        """The names that the project's aliases and packages give to a file."""
        if path not in self._aliased:
            stem = stem_of(path)
            names = () if path.endswith(".py") else (alias.name_for(stem) for alias in self.aliases)
            self._aliased[path] = tuple(Name(name, "/") for name in names if name)
        return self._aliased[path]

    def names(self, path: str) -> tuple[Name, ...]:
        return path_names(path, self._folders) + self.aliased(path)

    def paths(self, prefix: str) -> list[str]:
        """Where a prefix may lead, on the disk or not."""
        spellings = dict.fromkeys([prefix, prefix.replace(".", "/")])
        aliased = (alias.path_for(prefix) for alias in self.aliases)
        return [*(base + spelling for base in self._folders.bases for spelling in spellings), *filter(None, aliased)]

    def files(self, prefix: str) -> Iterator[str]:
        return (file for path in self.paths(prefix) for file in source_files(path))
