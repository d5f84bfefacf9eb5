"""Finds what a Python import leads to, the way Python would with the search path as `sys.path`."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from lanerunner.gates.imports import Import, Name, Scan, ScanError, Target
from lanerunner.gates.sources import Folders, Sources
from lanerunner.gates.stdlib import BUILT_IN, PYTHON

_NOT_THE_PRODUCT = frozenset(
    {"node_modules", "site-packages", "__pycache__", "build", "dist", "docs", "examples", "test", "tests", "typings"}
)
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_COMPILED_FROM = (".pyi", ".pyx", ".c", ".cpp")
_DEPTH = 4


class SearchPath(NamedTuple):
    """The folders around the roots. Only `script` and the roots can shadow the standard library."""

    script: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


class SearchPaths:
    """Works out each entry's search path: a script's own folder, the folder above its package, and its siblings."""

    def __init__(self, root: str, folders: Folders, entries: dict[str, Scan]) -> None:
        self._root = root
        self._folders = folders
        self._entries = entries
        self._homes: dict[str, str] = {}
        homes = {file: self.home(os.path.dirname(file)) for file in entries}
        # The homes that are no roots go on the path, unless the code uses them as namespace packages.
        self._implied = {file: home for file, home in homes.items() if home not in folders.roots}
        self._namespaces = {home for file, home in self._implied.items() if self._shows_namespace(file, home)}
        above = (home for file, home in self._implied.items() if home != os.path.dirname(file))
        self._above_packages = tuple(home for home in dict.fromkeys(above) if home not in self._namespaces)
        if any(map(self._is_distribution, self._above_packages)):
            # The distributions of a monorepo are installed side by side.
            siblings = sorted(filter(self._is_distribution, set().union(*self._top_level.values())))
            self._above_packages = tuple(dict.fromkeys([*self._above_packages, *siblings]))

    def of(self, entry: str) -> SearchPath:
        folder = os.path.dirname(entry)
        home = self._implied.get(entry)
        is_script = entry in self._entries and self._entries[entry].is_script
        if home == folder and (is_script or home not in self._namespaces):
            return SearchPath(script=(folder,), after=self._above_packages)
        before: tuple[str, ...] = ()
        if home and home in self._above_packages:
            before = (home,)
        after = self._above_packages
        if is_script and folder not in self._folders.roots:
            # A module of a package can be started by its path too, and then finds the files beside it.
            after += (folder,)
        return SearchPath((), before, after)

    def home(self, folder: str) -> str:
        """The folder itself, or if it is a package, the one above its outermost package."""
        if folder not in self._homes:
            parent = os.path.dirname(folder)
            is_package = folder not in (self._root, parent) and os.path.isfile(f"{folder}/__init__.py")
            if is_package:
                self._homes[folder] = self.home(parent)
            else:
                self._homes[folder] = folder
        return self._homes[folder]

    def missing_root(self, top: str, importer: str) -> str | None:
        """For a name that wasn't found: a folder of the project that has such a module, and wasn't searched."""
        home = self.home(os.path.dirname(importer))
        if f"{home}/{top}.py" == importer:
            return None
        listing = self._folders.listing(home)
        if f"{top}.py" in listing.files or (top in listing.folders and os.path.isfile(f"{home}/{top}/__init__.py")):
            return home
        return min(self._top_level.get(top, ()), default=None)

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
        dotted = [spelling.replace("/", ".") for spelling in self._folders.spellings(home)]
        if not self._imported.isdisjoint(dotted):
            return True
        own_name = os.path.splitext(os.path.basename(entry))[0]
        tops = {written.module.partition(".")[0] for written in self._entries[entry].imports if written.module}
        return home == os.path.dirname(entry) and not tops.isdisjoint(("", own_name))

    @cached_property
    def _imported(self) -> set[str]:
        """Every package that an entry imports or imports from."""
        packages = set()
        for scan in self._entries.values():
            for written in scan.imports:
                name = written.module
                while name and name not in packages:
                    packages.add(name)
                    name = name.rpartition(".")[0]
        return packages

    @cached_property
    def _top_level(self) -> dict[str, set[str]]:
        """The outermost packages near the top of the project and the modules in the usual places, with their homes."""
        homes: dict[str, set[str]] = {}
        pending = [(self._root, 0)]
        for folder, depth in pending:
            try:
                listing = self._folders.listing(folder)
            except ScanError:
                continue
            if depth and "__init__.py" in listing.files:
                homes.setdefault(os.path.basename(folder), set()).add(os.path.dirname(folder))
            elif depth < _DEPTH and "pyvenv.cfg" not in listing.files and "conda-meta" not in listing.folders:
                if folder in (self._root, f"{self._root}/src", f"{self._root}/lib"):
                    for module in (file[:-3] for file in listing.files if file.endswith(".py")):
                        homes.setdefault(module, set()).add(folder)
                inner = (name for name in listing.folders if name[0] != "." and name not in _NOT_THE_PRODUCT)
                pending += [(f"{folder}/{name}", depth + 1) for name in inner]
        return homes


class _Module(NamedTuple):
    file: str | None  # None for a namespace package or a compiled module
    folders: tuple[str, ...]  # where its submodules are
    parents: tuple[str, ...] = ()
    found: bool = True
    place: str | None = None  # its path, or the one that it would have in a package of the project
    in_module: bool = False  # its name goes on below a module that is no package, as in `six.moves`

    @property
    def missing(self) -> bool:
        """Whether it should have a source. A stub, or a source in another language, shows that it is compiled."""
        if self.found or self.in_module:
            return False
        return not (self.place and any(os.path.isfile(self.place + extension) for extension in _COMPILED_FROM))


class PythonResolver:
    """Resolves imports for one search path."""

    def __init__(self, folders: Folders, sources: Sources, path: SearchPath, paths: SearchPaths) -> None:
        self._shadowing = (*path.script, *folders.roots)
        self._path = tuple(dict.fromkeys((*path.script, *path.before, *folders.roots, *path.after)))
        self._folders = folders.with_bases(self._path)
        self._paths = paths
        self._sources = sources
        self._modules: dict[tuple[str, str], _Module] = {}
        self._other_tops: dict[str, list[str]] = {}
        self._targets: dict[tuple[str, str, str], list[Target]] = {}

    def resolve(self, importer: str, written: Import) -> list[Target]:
        """A target for each name that is imported."""
        start, module = _anchored(importer, written)
        targets = []
        for name in written.names or ("",):
            key = start, module, name
            if key not in self._targets:
                self._targets[key] = [self._target(start, module, each) for each in self._expand(*key)]
            targets += self._targets[key]
        if start or targets[0].place or targets[0].stdlib:
            return targets
        missing_root = self._paths.missing_root(module.partition(".")[0], importer)
        if missing_root:
            return [target._replace(unresolved=True, missing_root=missing_root) for target in targets]
        return targets

    def package_of(self, file: str) -> Target:
        """The package that Python loads before `file`, when that is imported as a module."""
        return self.resolve(file, Import(0, "."))[0]

    def _expand(self, start: str, module: str, name: str) -> Iterable[str]:
        """The names that an import loads. A star also loads the submodules that the package's `__all__` names."""
        if name != "*":
            return [name]
        package = self._module(start, module)
        if not package.file or not package.folders:
            return [name]
        exports = self._sources.scan(package.file)[1].exports
        if exports is None:
            listing = self._folders.listing(package.folders[0])
            stems = {file[:-3] for file in listing.files if file.endswith(".py")}
            public = (stems | listing.folders.keys()) - {"__init__", "__main__", "__pycache__"}
            exports = tuple(sorted(filter(str.isidentifier, public)))
        return [name, *(export for export in exports if self._child(package, export).found)]

    def _target(self, start: str, module: str, name: str) -> Target:
        """What `from module import name` leads to, or without a name, `import module`."""
        dotted = _join(module, name)
        resolved = self._module(start, module)
        if name and resolved.folders and (submodule := self._module(start, dotted)).found:
            resolved, module = submodule, dotted
        if start:
            return self._relative_target(start, module, dotted, resolved)
        return self._absolute_target(module, dotted, resolved)

    def _relative_target(self, start: str, module: str, dotted: str, resolved: _Module) -> Target:
        packages = [package.replace("/", ".") for package in self._folders.spellings(start)]
        spellings = [_join(package, dotted) for package in packages]
        names = tuple(map(Name, filter(None, spellings)))
        if names:
            label, module = names[0].text, _join(packages[0], module)
        else:
            label, module = f".{dotted}", f".{module}"
        place = resolved.place or start
        return Target(
            label, names, (), resolved.file, resolved.parents, module=module, place=place, unresolved=resolved.missing
        )

    def _absolute_target(self, module: str, dotted: str, resolved: _Module) -> Target:
        top = dotted.partition(".")[0]
        outermost = self._module("", top)
        names = (Name(dotted),)
        place, missing = resolved.place, resolved.missing
        is_compiled = outermost.found and not outermost.folders
        # Any installed package of this name comes before a folder without `__init__.py`.
        may_be_installed = not (resolved.file or resolved.parents or is_compiled)
        if may_be_installed:
            if top in PYTHON or not outermost.found:
                return Target(dotted, names, stdlib=top in PYTHON, module=module)
            files = self._folders.listing(outermost.folders[0]).files
            if not resolved.found and not any(file.endswith(".py") for file in files):
                place, missing = None, False
        aliases = self._aliases(dotted, top)
        return Target(
            dotted, names, aliases, resolved.file, resolved.parents, False, may_be_installed, module, place, missing
        )

    def _aliases(self, dotted: str, top: str) -> tuple[Name, ...]:
        """A module's other names. With one root inside another, `src.app.db` and `app.db` are the same file."""
        if top not in self._other_tops:
            module = self._module("", top)
            paths = list(module.folders)
            if module.file and not paths:
                paths.append(module.file.removesuffix(".py"))
            names = (spelling.replace("/", ".") for path in paths for spelling in self._folders.spellings(path))
            self._other_tops[top] = [name for name in names if name != top]
        if not self._other_tops[top]:
            return ()
        rest = dotted[len(top) + 1 :]
        return tuple(Name(_join(other, rest)) for other in self._other_tops[top])

    def _module(self, start: str, dotted: str) -> _Module:
        key = start, dotted
        if key not in self._modules:
            self._modules[key] = self._find(start, dotted)
        return self._modules[key]

    def _find(self, start: str, dotted: str) -> _Module:
        outer, _, name = dotted.rpartition(".")
        if start and not dotted:
            return self._package_at(start)
        if start or outer:
            return self._child(self._module(start, outer), name)
        if not dotted:
            return _Module(None, self._path)
        if name in PYTHON:
            folders = () if name in BUILT_IN else self._shadowing
            return self._child(_Module(None, folders), name)
        module = self._child(_Module(None, self._path), name)
        if not module.found:
            return module._replace(place=None)
        return module

    def _package_at(self, folder: str) -> _Module:
        for spelling in self._folders.spellings(folder):
            package = self._module("", spelling.replace("/", "."))
            if spelling and folder in package.folders:
                return package  # with its parents, and the parts of a namespace package under other roots
        if "__init__.py" not in self._folders.listing(folder).files:
            return _Module(None, (folder,), place=folder)
        file = os.path.join(folder, "__init__.py")
        return _Module(file, (folder,), place=file)

    def _child(self, package: _Module, name: str) -> _Module:
        """Looks for a package, a module, a compiled module and a namespace package, in Python's order."""
        parents = package.parents
        if package.file:
            parents = (*parents, package.file)
        portions = []
        for folder in package.folders:
            listing = self._folders.listing(folder)
            inner = listing.folders.get(name)
            if inner and "__init__.py" in self._folders.listing(inner).files:
                file = f"{inner}/__init__.py"
                return _Module(file, self._package_folders(package, name, inner), parents, place=file)
            if f"{name}.py" in listing.files:
                file = f"{folder.rstrip('/')}/{name}.py"
                return _Module(file, (), parents, place=file)
            if name in listing.compiled:
                return _Module(None, (), parents, place=f"{folder}/{name}")
            if inner:
                portions.append(inner)
        if portions:
            return _Module(None, tuple(portions), parents, place=portions[0])
        outer = package.folders[0] if package.folders else package.place
        place = None
        if outer:
            place = f"{outer.removesuffix('.py')}/{name}"
        in_module = not package.folders and not package.missing
        return _Module(None, (), parents, found=False, place=place, in_module=in_module)

    def _package_folders(self, outer: _Module, name: str, own: str) -> tuple[str, ...]:
        """Where a package's submodules are. `pkgutil.extend_path` gives it every folder of its name."""
        listings = map(self._folders.listing, outer.folders)
        others = [listing.folders[name] for listing in listings if name in listing.folders]
        if len(others) > 1 and self._sources.scan(f"{own}/__init__.py")[1].extends_path:
            return tuple(dict.fromkeys([own, *others]))
        return (own,)


def _anchored(importer: str, written: Import) -> tuple[str, str]:
    """The folder at which a relative import starts, or "" for an absolute one, and the module's name from there."""
    module = written.module or ""
    if not module.startswith("."):
        return "", module
    if written.from_self and not importer.endswith("/__init__.py"):
        if module.startswith(".."):
            module = module[1:]
        else:
            stem = os.path.splitext(os.path.basename(importer))[0]
            module = f".{stem}{module}".rstrip(".")
    rest = module.lstrip(".")
    levels = len(module) - len(rest)
    return importer.rsplit("/", levels)[0] or "/", rest


def _join(package: str, name: str) -> str:
    if package and name:
        return f"{package}.{name}"
    return package or name
