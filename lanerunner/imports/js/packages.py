"""Which package a name means: the importer's own, one of its workspace, a linked one, or an installed one."""

import glob
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from lanerunner.imports.js.exports import subpaths, targets
from lanerunner.imports.js.files import Files, read, table, texts
from lanerunner.imports.model import ScanError

_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_LINK = re.compile(r"(?:file:|link:|portal:|(?:workspace:)?(?=\.\.?/))(.+)")
_RENAMED = re.compile(r"(npm|workspace):(@?[a-zA-Z][^@]*)(?:@.*)?")


class Package(NamedTuple):
    name: str
    folder: str | None = None  # None unless its sources are the project's own
    missing: bool = False  # it is declared as the project's own, and isn't there


def split(specifier: str) -> tuple[str, str]:
    """The package's name, and the subpath as `exports` spells it."""
    parts = specifier.split("/")
    length = 2 if specifier.startswith("@") else 1
    return "/".join(parts[:length]), "/".join([".", *parts[length:]])


class Packages:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._found: dict[tuple[str, str], Package | None] = {}
        self._scopes: dict[str, str | None] = {}
        self._members: dict[str, dict[str, str]] = {}

    def scope(self, folder: str) -> str | None:
        """The nearest folder with a package.json."""
        if folder not in self._scopes:
            holders = (each for each in self._files.above(folder) if self._files.manifest(each) is not None)
            self._scopes[folder] = next(holders, None)
        return self._scopes[folder]

    def find(self, folder: str, name: str) -> Package | None:
        """None if no package of this name is declared, installed or part of the workspace."""
        key = self.scope(folder) or folder, name
        if key not in self._found:
            self._found[key] = self._find(*key)
        return self._found[key]

    def members(self, folder: str) -> dict[str, str]:
        """The folders of the packages, by name, in the workspaces around `folder`."""
        if folder not in self._members:
            parent = os.path.dirname(folder)
            outer = {} if parent == folder else self.members(parent)
            own = dict(self._workspace(folder))
            self._members[folder] = outer | own if own else outer
        return self._members[folder]

    def settings_files(self, folder: str, specifier: str) -> list[str]:
        """Where the file that a tsconfig.json extends may be. This alone is also read from an installed package."""
        name, subpath = split(specifier)
        package = self.find(folder, name)
        if not (home := (package and package.folder) or self._installed(folder, name)):
            return []
        manifest = self._files.manifest(home) or {}
        exported = targets(subpaths(manifest.get("exports")), subpath, ("require", "node", "types", "default"))
        named = texts(manifest.get("tsconfig")) if subpath == "." else []
        settings = [path for path in (*exported, *named) if path.endswith(".json")]
        return [f"{home}/{path}" for path in (*settings, subpath)]

    def _find(self, folder: str, name: str) -> Package | None:
        own = self._files.manifest(folder) or {}
        if own.get("name") == name and own.get("exports") is not None:
            return Package(name, folder)
        declarer, version = self._declared(folder, name)
        renamed = _RENAMED.fullmatch(version)
        if renamed and renamed[1] == "npm":
            return Package(renamed[2])
        if (link := _LINK.fullmatch(version)) and not version.endswith((".tgz", ".tar.gz", ".tar")):
            linked = os.path.normpath(os.path.join(declarer, link[1]))
            return Package(name, linked) if os.path.isdir(linked) else Package(name, missing=True)
        member = self.members(folder).get(renamed[2] if renamed else name)
        if version.startswith("workspace:"):
            return Package(name, member, missing=not member)
        if installed := self._installed(folder, name):
            # A package manager links a package of the workspace, and copies all others into some node_modules.
            real = os.path.realpath(installed)
            return Package(name, None if "/node_modules/" in real else real)
        return Package(name, member) if member or declarer else None

    def _declared(self, folder: str, name: str) -> tuple[str, str]:
        """The folder of the nearest package.json that depends on `name`, and the version that it asks for."""
        for each in self._files.above(folder):
            manifest = self._files.manifest(each) or {}
            for key in _DEPENDENCIES:
                if name in table(manifest.get(key)):
                    return each, str(manifest[key][name])
        return "", ""

    def _installed(self, folder: str, name: str) -> str | None:
        return next(filter(os.path.isdir, (f"{each}/node_modules/{name}" for each in self._files.above(folder))), None)

    def _workspace(self, folder: str) -> Iterator[tuple[str, str]]:
        manifest = self._files.manifest(folder) or {}
        listed = manifest.get("workspaces")
        patterns = texts(table(listed).get("packages", listed)) + _pnpm_patterns(f"{folder}/pnpm-workspace.yaml")
        found: set[str] = set()
        for pattern in sorted(patterns, key=lambda pattern: pattern.startswith("!")):
            matched = {path for each in _unbraced(pattern.lstrip("!")) for path in _folders(folder, each.split("/"))}
            found = found - matched if pattern.startswith("!") else found | matched
        for member in sorted(found):
            if isinstance(name := (self._files.manifest(member) or {}).get("name"), str):
                yield name, member


def _pnpm_patterns(file: str) -> list[str]:
    if not os.path.isfile(file):
        return []
    import yaml

    try:
        return texts(table(yaml.load(read(file), yaml.BaseLoader)).get("packages"))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or error
        raise ScanError(f"is not valid YAML: {cause}", mark and mark.line + 1, file) from None


def _unbraced(pattern: str) -> list[str]:
    if not (braces := re.search(r"\{([^{}]*)\}", pattern)):
        return [pattern]
    return [each for word in braces[1].split(",") for each in _unbraced(pattern.replace(braces[0], word, 1))]


def _folders(folder: str, parts: list[str]) -> Iterator[str]:
    """Like `glob`, but `**` enters neither a node_modules nor a link."""
    if not parts:
        yield os.path.normpath(folder)
        return
    first, *rest = parts
    if first == "**":
        yield from _folders(folder, rest)
    for name in glob.glob(first or ".", root_dir=folder):
        path = f"{folder}/{name}"
        if name != "node_modules" and os.path.isdir(path) and not (first == "**" and os.path.islink(path)):
            yield from _folders(path, parts if first == "**" else rest)
