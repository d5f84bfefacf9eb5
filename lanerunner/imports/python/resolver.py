"""Finds what a Python import leads to, the way Python would with the search path as `sys.path`."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from lanerunner.imports.folders import Folders
from lanerunner.imports.model import Import, Name, Target
from lanerunner.imports.python.search_path import SearchPath, SearchPaths
from lanerunner.imports.sources import Sources
from lanerunner.imports.stdlib import BUILT_IN, PYTHON


class _Module(NamedTuple):
    file: str | None  # None for a namespace package or a compiled module
    folders: tuple[str, ...]  # where its submodules are
    parents: tuple[str, ...] = ()
    found: bool = True
    place: str | None = None  # its path, or the one that it would have in a package of the project


class PythonResolver:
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
        module = written.module or ""
        start = ""  # the folder at which a relative import starts
        if module.startswith("."):
            if written.from_self and not importer.endswith("/__init__.py"):
                stem = os.path.splitext(os.path.basename(importer))[0]
                module = module[1:] if module.startswith("..") else f".{stem}{module}".rstrip(".")
            rest = module.lstrip(".")
            start, module = importer.rsplit("/", len(module) - len(rest))[0] or "/", rest
        targets = []
        for name in written.names or ("",):
            key = start, module, name
            if key not in self._targets:
                self._targets[key] = [self._target(start, module, each) for each in self._expand(*key)]
            targets += self._targets[key]
        if not (start or targets[0].place or targets[0].stdlib) and self._paths.lies_elsewhere(
            module.partition(".")[0], importer
        ):
            return [target._replace(unresolved=True) for target in targets]
        return targets

    def package_of(self, file: str) -> Target:
        """The package that Python loads before `file`, when that is imported as a module."""
        return self.resolve(file, Import(0, "."))[0]

    def _expand(self, start: str, module: str, name: str) -> Iterable[str]:
        """A star also loads the submodules that the package's `__all__` names."""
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
        found, whole, dotted = self._module(start, module), module, _join(module, name)
        if name and found.folders and (submodule := self._module(start, dotted)).found:
            found, whole = submodule, dotted
        file, _, parents, _, place = found
        missing = not found.found and not (place and any(os.path.isfile(place + each) for each in (".pyi", ".pyx")))
        if start:
            packages = [package.replace("/", ".") for package in self._folders.spellings(start)]
            names = tuple(Name(each) for package in packages if (each := _join(package, dotted)))
            label, whole = (names[0].text, _join(packages[0], whole)) if names else (f".{dotted}", f".{whole}")
            return Target(label, names, (), file, parents, module=whole, place=place or start, unresolved=missing)
        top = dotted.partition(".")[0]
        outermost = self._module("", top)
        if not (file or parents or (outermost.found and not outermost.folders)):
            # Any installed package of this name comes before a folder without `__init__.py`.
            if top in PYTHON or not outermost.found:
                return Target(dotted, (Name(dotted),), stdlib=top in PYTHON, module=whole)
            if not any(each.endswith(".py") for each in self._folders.listing(outermost.folders[0]).files):
                missing, place = False, place if found.found else None
        aliases = self._aliases(dotted, top)
        return Target(dotted, (Name(dotted),), aliases, file, parents, module=whole, place=place, unresolved=missing)

    def _aliases(self, dotted: str, top: str) -> tuple[Name, ...]:
        """With one root inside another, `src.app.db` and `app.db` are the same file."""
        if top not in self._other_tops:
            module = self._module("", top)
            paths = module.folders or ([module.file[:-3]] if module.file else [])
            names = (spelling.replace("/", ".") for path in paths for spelling in self._folders.spellings(path))
            self._other_tops[top] = [name for name in names if name != top]
        rest = dotted[len(top) + 1 :]
        return tuple(Name(_join(other, rest)) for other in self._other_tops[top])

    def _module(self, start: str, dotted: str) -> _Module:
        key = start, dotted
        if key not in self._modules:
            outer, _, name = dotted.rpartition(".")
            if not dotted:
                module = self._package_at(start) if start else _Module(None, self._path)
            elif not (start or outer) and name in PYTHON:
                module = self._child(_Module(None, () if name in BUILT_IN else self._shadowing), name)
            else:
                module = self._child(self._module(start, outer), name)
                if not (start or outer or module.found):
                    module = module._replace(place=None)
            self._modules[key] = module
        return self._modules[key]

    def _package_at(self, folder: str) -> _Module:
        for spelling in self._folders.spellings(folder):
            if spelling and folder in (package := self._module("", spelling.replace("/", "."))).folders:
                return package  # with its parents, and the parts of a namespace package under other roots
        has_init = "__init__.py" in self._folders.listing(folder).files
        file = os.path.join(folder, "__init__.py") if has_init else None
        return _Module(file, (folder,), place=file or folder)

    def _child(self, package: _Module, name: str) -> _Module:
        parents = (*package.parents, package.file) if package.file else package.parents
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
        return _Module(None, (), parents, False, outer and f"{outer.removesuffix('.py')}/{name}")

    def _package_folders(self, outer: _Module, name: str, own: str) -> tuple[str, ...]:
        """`pkgutil.extend_path` gives a package every folder of its name."""
        others = [each for folder in outer.folders if (each := self._folders.listing(folder).folders.get(name))]
        if len(others) > 1 and self._sources.scan(f"{own}/__init__.py")[1].extends_path:
            return tuple(dict.fromkeys([own, *others]))
        return (own,)


def _join(package: str, name: str) -> str:
    return f"{package}.{name}" if package and name else package or name
