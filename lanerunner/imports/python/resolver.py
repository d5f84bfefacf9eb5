"""Finds what a Python import leads to, the way Python would with the roots as `sys.path`."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from lanerunner.imports.folders import Folders
from lanerunner.imports.model import Import, Name, Target
from lanerunner.imports.sources import Sources
from lanerunner.imports.stdlib import PYTHON


class _Module(NamedTuple):
    file: str | None  # None for a namespace package or a compiled module
    folders: tuple[str, ...]  # where its submodules are
    parents: tuple[str, ...] = ()
    found: bool = True


class PythonResolver:
    def __init__(self, folders: Folders, sources: Sources) -> None:
        self._folders = folders
        self._sources = sources
        self._modules: dict[tuple[str, str], _Module] = {}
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
        found = self._module(start, module)
        if name and found.folders and (submodule := self._child(found, name)).found:
            found = submodule
        dotted = _join(module, name)
        if start:
            names = [_join(package.replace("/", "."), dotted) for package in self._folders.spellings(start)]
            names = [each for each in names if each]
            label = names[0] if names else f".{dotted}"
            return Target(label, tuple(map(Name, names)), (), found.file, found.parents)
        top = dotted.partition(".")[0]
        stdlib = top in PYTHON and not (found.file or found.parents or self._is_compiled(top))
        return Target(dotted, (Name(dotted),), self._aliases(dotted, top), found.file, found.parents, stdlib)

    def _is_compiled(self, top: str) -> bool:
        module = self._module("", top)
        return module.found and not module.file and not module.folders

    def _aliases(self, dotted: str, top: str) -> tuple[Name, ...]:
        """With one root inside another, `src.app.db` and `app.db` are the same file."""
        module = self._module("", top)
        rest = dotted[len(top) + 1 :]
        paths = module.folders or ([module.file[:-3]] if module.file else [])
        places = (os.path.join(path, rest.replace(".", "/")).rstrip("/") for path in paths)
        names = (spelling.replace("/", ".") for place in places for spelling in self._folders.spellings(place))
        return tuple(Name(name) for name in names if name != dotted)

    def _module(self, start: str, dotted: str) -> _Module:
        key = start, dotted
        if key not in self._modules:
            if dotted:
                module = self._module(start, "")
                for part in dotted.split("."):
                    module = self._child(module, part)
            else:
                module = self._package_at(start) if start else _Module(None, self._folders.roots)
            self._modules[key] = module
        return self._modules[key]

    def _package_at(self, folder: str) -> _Module:
        for spelling in self._folders.spellings(folder):
            if spelling and folder in (package := self._module("", spelling.replace("/", "."))).folders:
                return package  # with its parents, and the parts of a namespace package under other roots
        has_init = "__init__.py" in self._folders.listing(folder).files
        return _Module(os.path.join(folder, "__init__.py") if has_init else None, (folder,))

    def _child(self, package: _Module, name: str) -> _Module:
        parents = (*package.parents, package.file) if package.file else package.parents
        portions = []
        for folder in package.folders:
            listing = self._folders.listing(folder)
            inner = listing.folders.get(name)
            if inner and "__init__.py" in self._folders.listing(inner).files:
                return _Module(f"{inner}/__init__.py", (inner,), parents)
            if f"{name}.py" in listing.files:
                return _Module(f"{folder.rstrip('/')}/{name}.py", (), parents)
            if name in listing.compiled:
                return _Module(None, (), parents)
            if inner:
                portions.append(inner)
        return _Module(None, tuple(portions), parents, found=bool(portions))


def _join(package: str, name: str) -> str:
    return f"{package}.{name}" if package and name else package or name
