"""Paths as a spec writes them: relative to the root, with `$LANE_...` and `${env:NAME}` in them."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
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

    @classmethod
    def of(cls, root: str, lane_folder: str, item: str | None = None, variant: str | None = None) -> "Places":
        variables = {"LANE_ROOT": root, "LANE_DIR": f"{root}/{lane_folder}"}
        if variant is not None:
            variables["LANE_VARIANT"] = variant
        if item is not None:
            variables["LANE_ITEM"] = item
        return cls(root, variables)

    def including(self, variables: Mapping[str, str]) -> "Places":
        return Places(self.root, {**self.variables, **variables})

    def expand(self, text: str, quote: Callable[[str], str] = str) -> str:
        """Replace the variables, in one pass so that a value is never expanded again."""
        if "$" not in text:
            return text

        def value(match: re.Match[str]) -> str:
            found = os.environ.get(match[3]) if match[3] else self.variables.get(match[1] or match[2])
            if found is None:
                step = f"set {match[3]}, or list it under `requires` to skip the case" if match[3] else None
                raise NoVerdict(f"{match[0]} is not set", step)
            return quote(found)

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
        """Sorted absolute paths. A pattern with a leading `!` excludes what it matches, and all below it.

        With `tools`, a pattern that spells out a folder such as `.git` matches it.
        """
        wanted: dict[str, set[str]] = {}
        excluded: set[str] = set()
        for text in patterns:
            if text.startswith("!"):
                excluded |= globs.matches(self.pattern(text[1:], base), folders=True)
            elif tools or globs.NEVER_MATCHED.isdisjoint(text.split("/")):
                wanted[text] = globs.matches(self.pattern(text, base), folders=folders)
            else:
                wanted[text] = set()
        if excluded:
            wanted = {text: {path for path in paths if not _under(path, excluded)} for text, paths in wanted.items()}
        return Matches(sorted(set().union(*wanted.values())), [text for text, paths in wanted.items() if not paths])

    def existing(self, patterns: Iterable[str], base: str | None = None, *, folders: bool = False) -> list[str]:
        """Like `glob`, where each positive pattern has to match."""
        paths, idle = self.glob(patterns, base, folders=folders)
        if idle or not paths:
            where = f"under {self.name(base)}" if base else "(paths start at the project's root)"
            folder = next((text for text in idle if os.path.isdir(self.path(text, base))), None)
            step = f"{folder} is a folder; name its files, as in {folder.rstrip('/')}/**/*.py" if folder else None
            raise NoVerdict(f"nothing matches {', '.join(idle or patterns)} {where}", step)
        return paths


def _under(path: str, folders: set[str]) -> bool:
    while path not in folders:
        path, name = os.path.split(path)
        if not name:
            return False
    return True
