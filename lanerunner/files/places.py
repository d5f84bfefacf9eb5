"""Paths as a spec writes them: relative to the root, with `$LANE_...` and `${env:NAME}` in them."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lanerunner.errors import NoVerdict
from lanerunner.files import globs

_NAME = r"LANE_(?:ROOT|DIR|ITEM|VARIANT|(?:OUT|PORT)(?:_\w+)?)"
VARIABLE = re.compile(rf"\$(?:({_NAME})\b|\{{({_NAME})\}}|\{{env:([^}}]+)\}})")


class Matches(NamedTuple):
    paths: list[str]
    idle: list[str]
    """The positive patterns that matched nothing."""


class Places(NamedTuple):
    """Resolves the paths of one case or execution."""

    root: str
    variables: Mapping[str, str]
    moved: Callable[[str], str] = str
    """In a scratch tree, makes the value of `${env:NAME}` point into the tree in place of the checkout."""

    @classmethod
    def of(cls, root: str, lane_folder: str, item: str | None = None, variant: str | None = None) -> "Places":
        variables = {"LANE_ROOT": root, "LANE_DIR": f"{root}/{lane_folder}"}
        if variant is not None:
            variables["LANE_VARIANT"] = variant
        if item is not None:
            variables["LANE_ITEM"] = item
        return cls(root, variables)

    def including(self, variables: Mapping[str, str]) -> "Places":
        return Places(self.root, {**self.variables, **variables}, self.moved)

    def expand(self, text: str, quote: Callable[[str], str] = str) -> str:
        """Replaces the variables, in one pass so that a value is never expanded again."""
        if "$" not in text:
            return text

        def value(match: re.Match[str]) -> str:
            plain, braced, of_environment = match.groups()
            if not of_environment:
                if (plain or braced) not in self.variables:
                    raise NoVerdict(f"{match[0]} is not set")
                return quote(self.variables[plain or braced])
            if of_environment not in os.environ:
                step = f"set {of_environment}, or list it under `requires` to skip the case"
                raise NoVerdict(f"{match[0]} is not set", step)
            return quote(self.moved(os.environ[of_environment]))

        return VARIABLE.sub(value, text)

    def path(self, text: str, base: str | None = None) -> str:
        return os.path.normpath(os.path.join(base or self.root, self.expand(text)))

    def pattern(self, text: str, base: str | None = None) -> str:
        return os.path.join(globs.escape(base or self.root), self.expand(text, globs.escape))

    def name(self, path: str) -> str:
        """How reports and pins call a path: the same on every machine, if it lies in the project."""
        for variable, folder in self.variables.items():
            if variable.startswith("LANE_OUT") and (path + "/").startswith(folder + "/"):
                return f"${variable}{path[len(folder) :]}"
        if path.startswith(self.root + "/"):
            return path[len(self.root) + 1 :]
        return os.path.relpath(path, self.root)

    def glob(
        self, patterns: Iterable[str], base: str | None = None, *, folders: bool = False, tools: bool = False
    ) -> Matches:
        """Finds the sorted absolute paths that match.

        A pattern with a leading `!` excludes what it matches, and all below it. With `tools`, a pattern that spells out
        a folder such as `.git` matches it.
        """
        patterns = list(patterns)
        excluded = self._excluded(patterns, base)
        paths: set[str] = set()
        idle = []
        for text in dict.fromkeys(patterns):
            if text.startswith("!"):
                continue
            matched = []
            if tools or globs.NEVER_MATCHED.isdisjoint(text.split("/")):
                matched = list(globs.matches(self.pattern(text, base), folders=folders))
            if excluded:
                matched = [path for path in matched if not _under(path, excluded)]
            if not matched:
                idle.append(text)
            paths.update(matched)
        return Matches(sorted(paths), idle)

    def _excluded(self, patterns: Sequence[str], base: str | None) -> set[str]:
        """The files and folders that the patterns with a leading `!` match."""
        exclusions = [self.pattern(text[1:], base) for text in patterns if text.startswith("!")]
        return {path for pattern in exclusions for path in globs.matches(pattern, folders=True)}

    def skipped_links(self, patterns: Sequence[str], base: str | None = None) -> list[str]:
        """The links to folders at which `**` stops.

        Left out are those that are excluded, that lead to where it goes anyway, or that lead to an installed
        environment, which is how a scratch tree has the checkout's.
        """
        wanted = [globs.Glob.of(self.pattern(text, base)) for text in patterns if not text.startswith("!")]
        deep = [glob for glob in wanted if "**" in glob.segments]
        searched = {os.path.realpath(glob.base) for glob in deep}
        links = {link for glob in deep for link in glob.links() if not _under(os.path.realpath(link), searched)}
        if not links:
            return []
        excluded = self._excluded(patterns, base)
        return sorted(link for link in links if not _under(link, excluded) and not is_environment(link))

    def existing(self, patterns: Iterable[str], base: str | None = None, *, folders: bool = False) -> list[str]:
        """Like `glob`, where each positive pattern has to match."""
        paths, idle = self.glob(patterns, base, folders=folders)
        if paths and not idle:
            return paths
        where = "(paths start at the project's root)"
        if base:
            where = f"under {self.name(base)}"
        message = f"nothing matches {', '.join(idle or patterns)} {where}"
        for text in idle:
            if os.path.isdir(self.path(text, base)):
                raise NoVerdict(message, f"{text} is a folder; name its files, as in {text.rstrip('/')}/**/*.py")
        raise NoVerdict(message)


def is_environment(folder: str | Path) -> bool:
    """Whether programs are installed in this folder: a virtual environment, or one of conda or pixi."""
    return os.path.exists(f"{folder}/pyvenv.cfg") or os.path.exists(f"{folder}/conda-meta")


def _under(path: str, folders: set[str]) -> bool:
    while path not in folders:
        path, name = os.path.split(path)
        if not name:
            return False
    return True
