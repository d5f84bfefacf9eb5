"""Where an entry finds modules: the roots, a script's own folder, the folder above its package, and its siblings."""

import os
from functools import cached_property
from typing import NamedTuple

from lanerunner.imports.folders import Folders
from lanerunner.imports.model import Scan, ScanError

_NOT_THE_PRODUCT = frozenset(
    {"node_modules", "site-packages", "__pycache__", "build", "dist", "docs", "examples", "test", "tests", "typings"}
)
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_DEPTH = 4


class SearchPath(NamedTuple):
    """The folders around the roots. Only `script` and the roots can shadow the standard library."""

    script: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


class SearchPaths:
    def __init__(self, root: str, folders: Folders, entries: dict[str, Scan]) -> None:
        self._root = root
        self._folders = folders
        self._entries = entries
        self._homes: dict[str, str] = {}
        homes = {file: self.home(os.path.dirname(file)) for file in entries}
        self._implied = {file: home for file, home in homes.items() if home not in folders.roots}
        self._namespaces = {home for file, home in self._implied.items() if self._shows_namespace(file, home)}
        above = (home for file, home in self._implied.items() if home != os.path.dirname(file))
        self._above_packages = tuple(home for home in dict.fromkeys(above) if home not in self._namespaces)
        if any(map(self._is_distribution, self._above_packages)):
            # The distributions of a monorepo are installed side by side.
            siblings = sorted(filter(self._is_distribution, set().union(*self._elsewhere.values())))
            self._above_packages = tuple(dict.fromkeys([*self._above_packages, *siblings]))

    def of(self, entry: str) -> SearchPath:
        folder, home, scan = os.path.dirname(entry), self._implied.get(entry), self._entries.get(entry)
        is_script = bool(scan and scan.is_script)
        if home == folder and (is_script or home not in self._namespaces):
            return SearchPath(script=(folder,), after=self._above_packages)
        # A module of a package can be started by its path too, and then finds the files beside it.
        own = (folder,) if is_script and folder not in self._folders.roots else ()
        return SearchPath((), (home,) if home and home in self._above_packages else (), self._above_packages + own)

    def home(self, folder: str) -> str:
        """The folder itself, or if it is a package, the one above its outermost package."""
        if folder not in self._homes:
            parent = os.path.dirname(folder)
            is_package = folder not in (self._root, parent) and os.path.isfile(f"{folder}/__init__.py")
            self._homes[folder] = self.home(parent) if is_package else folder
        return self._homes[folder]

    def lies_elsewhere(self, top: str, importer: str) -> bool:
        """Whether the project has a module of this name in a place that wasn't searched."""
        beside = f"{self.home(os.path.dirname(importer))}/{top}"
        if f"{beside}.py" == importer:
            return False
        return top in self._elsewhere or any(map(os.path.isfile, (f"{beside}.py", f"{beside}/__init__.py")))

    def _is_distribution(self, home: str) -> bool:
        """Whether the packages in this folder are those of a subproject."""
        folder = home.removesuffix("/src")
        return folder != self._root and any(os.path.isfile(f"{folder}/{name}") for name in _BUILD_FILES)

    def _shows_namespace(self, entry: str, home: str) -> bool:
        """Whether a folder without `__init__.py` is used as a package all the same, and so is not on the path."""
        outer = home
        while outer.startswith(f"{self._root}/"):
            if os.path.isfile(f"{outer}/__init__.py") and home == os.path.dirname(entry):
                return True
            outer = os.path.dirname(outer)
        dotted = tuple(f"{spelling.replace('/', '.')}." for spelling in self._folders.spellings(home) if spelling)
        if not self._imported.isdisjoint(dotted):
            return True
        own_name = os.path.splitext(os.path.basename(entry))[0]
        tops = {written.module.partition(".")[0] for written in self._entries[entry].imports if written.module}
        return home == os.path.dirname(entry) and not tops.isdisjoint(("", own_name))

    @cached_property
    def _imported(self) -> set[str]:
        """Every package that an entry imports or imports from, with a dot at the end."""
        names = {written.module for scan in self._entries.values() for written in scan.imports if written.module}
        return {f"{name}."[: end + 1] for name in names for end, mark in enumerate(f"{name}.") if mark == "."}

    @cached_property
    def _elsewhere(self) -> dict[str, set[str]]:
        """The outermost packages near the top of the project and the modules in the usual places, with their homes."""
        found: dict[str, set[str]] = {}
        pending = [(self._root, 0)]
        for folder, depth in pending:
            try:
                listing = self._folders.listing(folder)
            except ScanError:
                continue
            if depth and "__init__.py" in listing.files:
                found.setdefault(os.path.basename(folder), set()).add(os.path.dirname(folder))
            elif depth < _DEPTH and "pyvenv.cfg" not in listing.files and "conda-meta" not in listing.folders:
                if folder in (self._root, f"{self._root}/src", f"{self._root}/lib"):
                    for module in (file[:-3] for file in listing.files if file.endswith(".py")):
                        found.setdefault(module, set()).add(folder)
                inner = (name for name in listing.folders if name[0] != "." and name not in _NOT_THE_PRODUCT)
                pending += [(f"{folder}/{name}", depth + 1) for name in inner]
        return found
