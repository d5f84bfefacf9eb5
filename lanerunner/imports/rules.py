"""Judges one import by `allow`, `forbid` and `stdlib`."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from lanerunner.imports.model import COMPUTED, Name, Target


class Prefixes:
    """Module prefixes, which match whole parts of a name: `core` covers `core.db` but not `core_extra`."""

    def __init__(self, prefixes: Iterable[str]) -> None:
        self.prefixes = tuple(prefix.removeprefix("./").rstrip("/") for prefix in prefixes)
        self._starts = {separator: tuple(prefix + separator for prefix in self.prefixes) for separator in "./"}

    def covering(self, names: Iterable[Name]) -> str | None:
        for text, separator in names:
            closed = text + separator
            if closed.startswith(self._starts[separator]):
                return next(prefix for prefix in self.prefixes if closed.startswith(prefix + separator))
        return None

    def under_star(self, names: Iterable[Name]) -> str | None:
        """A prefix that `from a import *` may bring in: any `a.b`."""
        packages = [text[:-2] for text, _ in names if text.endswith(".*")]
        return next((prefix for prefix in self.prefixes if prefix.rpartition(".")[0] in packages), None)


class Rules(NamedTuple):
    allow: Prefixes | None
    forbid: Prefixes
    stdlib: bool | Prefixes
    entries: frozenset[str]
    ignore_dynamic: bool
    aliased: Callable[[str], tuple[Name, ...]]  # the names that aliases give to a file

    def objection(self, importer: str, target: Target) -> str | None:
        """Why `target` may not be imported, or None if it may."""
        if target is COMPUTED:
            if self.allow is None or self.ignore_dynamic:
                return None
            return "imports a computed name, which can't be held against allow (`dynamic: ignore` accepts it)"
        label, spellings = target.label, target.names + target.aliases
        aliased = self.aliased(target.place) if target.place else ()
        prefix = self.forbid.covering(spellings)
        # A relative path gets round no forbidden alias, but the files below the alias may import each other.
        if not prefix and aliased and self.forbid.covering(aliased) != self.forbid.covering(self.aliased(importer)):
            prefix = self.forbid.covering(aliased)
        if prefix:
            return f"imports {label}, which is in forbid" + ("" if prefix == label else f" ({prefix})")
        if label.endswith("*") and (prefix := self.forbid.under_star(spellings)):
            return f"imports {label}, which may bring in the forbidden {prefix}"
        if self.allow is None or self.allow.covering(target.names + aliased):
            return None
        if target.file in self.entries and not target.guessed:
            return None
        if not target.stdlib:
            return f"imports {label}, which is not in allow"
        if isinstance(self.stdlib, bool):
            return None if self.stdlib else f"imports {label}, which is not in allow, and stdlib is false"
        return None if self.stdlib.covering(target.names) else f"imports {label}, which is in neither allow nor stdlib"
