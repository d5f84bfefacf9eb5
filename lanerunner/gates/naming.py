"""The names by which a rule may call a file of the project, and the prefixes and patterns that match them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from lanerunner.gates.imports import Name
from lanerunner.gates.sources import LANGUAGES, Folders


def plain_prefix(prefix: str) -> str:
    """`./core/` is `core`."""
    return prefix.removeprefix("./").rstrip("/")


class Prefixes:
    """Module prefixes, which match whole parts of a name: `core` covers `core.db` but not `core_extra`."""

    def __init__(self, prefixes: Iterable[str]) -> None:
        self.prefixes = tuple(map(plain_prefix, prefixes))
        self._starts = {separator: tuple(prefix + separator for prefix in self.prefixes) for separator in "./"}

    def covering(self, names: Iterable[Name]) -> str | None:
        """The first prefix that covers one of the names."""
        for text, separator in names:
            closed = text + separator
            if closed.startswith(self._starts[separator]):
                return next(prefix for prefix in self.prefixes if closed.startswith(prefix + separator))
        return None

    def under_star(self, names: Iterable[Name]) -> str | None:
        """A prefix that `from a import *` may bring in: any `a.b`."""
        packages = [text.removesuffix(".*") for text, _ in names if text.endswith(".*")]
        return next((prefix for prefix in self.prefixes if prefix.rpartition(".")[0] in packages), None)


class ModulePattern:
    """Matches the whole name of a module, with `*` for one part and `**` for one or more."""

    def __init__(self, text: str) -> None:
        self.text = text.strip().removeprefix("./")
        self._patterns = {separator: _compile(self.text, separator) for separator in "./"}

    def matches(self, names: Iterable[Name]) -> bool:
        for text, separator in names:
            pattern = self._patterns[separator]
            if pattern.fullmatch(text) or pattern.fullmatch(text.removesuffix(f"{separator}index")):
                return True
        return False

    @property
    def prefix(self) -> str:
        """What comes before the first wildcard."""
        separator = "/" if "/" in self.text else "."
        return separator.join(takewhile(lambda part: "*" not in part, self.text.split(separator)))


def _compile(text: str, separator: str) -> re.Pattern[str]:
    # A lone `*` is one part, whichever way a name is spelled.
    one_part = "[^./]+" if text == "*" else f"[^{separator}]+"
    wildcards = {"*": one_part, "**": ".+"}
    parts = [wildcards.get(part, re.escape(part)) for part in text.split(separator)]
    return re.compile(re.escape(separator).join(parts))


class Alias(NamedTuple):
    """`name` stands for `path` and all below it. Each may have one `*`, for the same text."""

    name: str
    path: str

    @classmethod
    def of(cls, name: str, target: str) -> "Alias":
        """The alias for a file. An index file stands for its folder."""
        return cls(name, stem_of(target).removesuffix("/index"))

    def name_for(self, stem: str) -> str | None:
        """The name that this alias gives to a path without its extension."""
        head, star, tail = self.path.rpartition("*")
        if not star:
            if not is_within(stem, self.path):
                return None
            return self.name + stem.removeprefix(self.path)
        if not stem.startswith(head):
            return None
        match = re.fullmatch(f"(.+?){re.escape(tail)}(/.*)?", stem.removeprefix(head))
        if not match:
            return None
        return self.name.replace("*", match[1]) + (match[2] or "")

    def path_for(self, prefix: str) -> str | None:
        """Where a prefix leads by this alias."""
        head, star, _ = self.name.partition("*")
        if head.startswith(f"{prefix}/"):
            return self.path.partition("*")[0].rstrip("/")
        if star and prefix.startswith(head):
            return self.path.replace("*", prefix.removeprefix(head))
        if not star and is_within(prefix, head):
            return self.path + prefix.removeprefix(head)
        return None


def split_specifier(specifier: str) -> tuple[str, str]:
    """The name of a JavaScript package, and the subpath as `exports` spells it."""
    parts = specifier.split("/")
    length = 2 if specifier.startswith("@") else 1
    return "/".join(parts[:length]), "/".join([".", *parts[length:]])


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is the folder, or lies below it."""
    return f"{path}/".startswith(f"{folder}/")


def stem_of(path: str) -> str:
    """A source file's path as a module has it: without the extension, or `/__init__.py`."""
    stem, extension = os.path.splitext(path)
    if extension not in LANGUAGES:
        return path
    return stem.removesuffix("/__init__").removesuffix(".d")


def path_names(path: str, folders: Folders) -> tuple[Name, ...]:
    """The names that a path has from the bases. For `core/db.js`: that, `core/db` and `core.db`."""
    names = []
    for spelling in folders.spellings(path):
        stem = stem_of(spelling)
        # A dot inside a file's name separates nothing: `core.extra.js` is no part of `core`.
        dotted = stem.replace(".", "·").replace("/", ".")
        names += [Name(spelling, "/"), Name(stem, "/"), Name(dotted)]
    return tuple(names)


def source_files(path: str) -> Iterator[str]:
    """The sources at `path`, which may lack its extension, and below it."""
    yield from filter(os.path.isfile, (path + extension for extension in ("", *LANGUAGES, ".d.ts")))
    for folder, inner, files in os.walk(path):
        inner[:] = sorted(name for name in inner if name != "node_modules" and not name.startswith("."))
        yield from (f"{folder}/{file}" for file in sorted(files) if os.path.splitext(file)[1] in LANGUAGES)


class Naming:
    """Goes from a file to its names, and from a prefix to its files."""

    def __init__(self, folders: Folders, find_aliases: Callable[[], Iterable[Alias]]) -> None:
        """`find_aliases` is called when they are first needed, since a walk finds more as it goes."""
        self._folders = folders
        self._find_aliases = find_aliases
        self._aliased: dict[str, tuple[Name, ...]] = {}

    @cached_property
    def _aliases(self) -> list[Alias]:
        return list(dict.fromkeys(self._find_aliases()))

    def aliased(self, path: str) -> tuple[Name, ...]:
        """The names that the project's aliases and packages give to a file."""
        if path.endswith(".py"):
            return ()
        if path not in self._aliased:
            stem = stem_of(path)
            names = [alias.name_for(stem) for alias in self._aliases]
            self._aliased[path] = tuple(Name(name, "/") for name in names if name)
        return self._aliased[path]

    def names(self, path: str) -> tuple[Name, ...]:
        return path_names(path, self._folders) + self.aliased(path)

    def paths(self, prefix: str) -> list[str]:
        """Where a prefix may lead, on the disk or not."""
        prefix = plain_prefix(prefix)
        spellings = dict.fromkeys([prefix, prefix.replace(".", "/")])
        paths = [base + spelling for base in self._folders.bases for spelling in spellings]
        aliased = [alias.path_for(prefix) for alias in self._aliases]
        return [*paths, *filter(None, aliased)]

    def files(self, prefix: str) -> Iterator[str]:
        """The sources that a prefix covers, whether or not an entry reaches them."""
        for path in self.paths(prefix):
            yield from source_files(path)
