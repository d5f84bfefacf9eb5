"""`ignore_imports`: edges that are left out of the graph."""

import re
from collections.abc import Callable, Iterable
from itertools import takewhile

from lanerunner.imports.model import Name, Target


class ModulePattern:
    """Matches the whole name of a module, with `*` for one part and `**` for one or more."""

    def __init__(self, text: str) -> None:
        self.text = text.strip().removeprefix("./")
        self._matchers = {separator: _compile(self.text, separator).fullmatch for separator in "./"}

    def matches(self, names: Iterable[Name]) -> bool:
        return any(
            self._matchers[separator](text) or self._matchers[separator](text.removesuffix(f"{separator}index"))
            for text, separator in names
        )

    @property
    def prefix(self) -> str:
        """What comes before the first wildcard."""
        separator = "/" if "/" in self.text else "."
        return separator.join(takewhile(lambda part: "*" not in part, self.text.split(separator)))


def _compile(text: str, separator: str) -> re.Pattern[str]:
    # A lone `*` is one part, whichever way a name is spelled.
    wildcards = {"*": "[^./]+" if text == "*" else f"[^{separator}]+", "**": ".+"}
    return re.compile(re.escape(separator).join(wildcards.get(part, re.escape(part)) for part in text.split(separator)))


class Ignores:
    def __init__(self, edges: Iterable[str], names_of: Callable[[str], tuple[Name, ...]]) -> None:
        self.patterns = {edge: tuple(map(ModulePattern, edge.split("->"))) for edge in edges}
        self.unmatched = dict(self.patterns)
        self._names_of = names_of

    def without(self, file: str, imports: list[tuple[int, Target]]) -> list[tuple[int, Target]]:
        """The imports of `file` that are kept."""
        if not self.patterns:
            return imports
        names = self._names_of(file)
        applying = {edge: imported for edge, (importer, imported) in self.patterns.items() if importer.matches(names)}
        if not applying:
            return imports
        kept = []
        for line, target in imports:
            modules = self._modules(target, "." if file.endswith((".py", ".pyi")) else "/")
            matching = [edge for edge, imported in applying.items() if imported.matches(modules)]
            for edge in matching:
                self.unmatched.pop(edge, None)
            if not matching:
                kept.append((line, target))
        return kept

    def _modules(self, target: Target, separator: str) -> tuple[Name, ...]:
        written = (Name(target.module, separator),) if target.module else ()
        # In `from a import b`, with `a` installed, there is no telling whether `b` is a module.
        return written + (self._names_of(target.place) if target.place else target.names)
