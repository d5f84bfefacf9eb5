"""Which package a name means, and where its `exports` and `imports` lead by Node's algorithm."""

import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from lanerunner.gates.imports import ScanError
from lanerunner.gates.js.js_files import Files, star_matches, table, texts
from lanerunner.gates.naming import split_specifier
from lanerunner.gates.sources import read

_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_LINK = re.compile(r"(?:file:|link:|portal:|(?:workspace:)?(?=\.\.?/))(.+)")
_RENAMED = re.compile(r"(npm|workspace):(@?[a-zA-Z][^@]*)(?:@.*)?")


class Package(NamedTuple):
    name: str
    folder: str | None = None  # None unless its sources are the project's own
    missing: bool = False  # it is declared as the project's own, and isn't there


class Packages:
    """Finds a package: the importer's own, one of its workspace, a linked one, or an installed one."""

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
        """The package that a name means in `folder`; None if none is declared, installed or in the workspace."""
        key = self.scope(folder) or folder, name
        if key not in self._found:
            self._found[key] = self._find(*key)
        return self._found[key]

    def members(self, folder: str) -> dict[str, str]:
        """The folders of the packages, by name, in the workspaces around `folder`."""
        if folder not in self._members:
            parent = os.path.dirname(folder)
            members: dict[str, str] = {}
            if parent != folder:
                members = self.members(parent)
            own = dict(self._workspace(folder))
            if own:
                members = members | own  # a copy, since the parent's is kept too
            self._members[folder] = members
        return self._members[folder]

    def dependencies(self, scopes: Iterable[str]) -> set[str]:
        """The packages that these folders and those around them depend on, but for members of their workspaces."""
        names: set[str] = set()
        for scope in scopes:
            manifests = filter(None, map(self._files.manifest, self._files.above(scope)))
            declared = {name for manifest in manifests for key in _DEPENDENCIES for name in table(manifest.get(key))}
            names |= declared - self.members(scope).keys()
        return names

    def settings_files(self, folder: str, specifier: str) -> list[str]:
        """Where the file that a tsconfig.json extends may be. This alone is also read from an installed package."""
        name, subpath = split_specifier(specifier)
        package = self.find(folder, name)
        home = None
        if package:
            home = package.folder
        home = home or self._installed(folder, name)
        if not home:
            return []
        manifest = self._files.manifest(home) or {}
        listed = targets(subpaths(manifest.get("exports")), subpath, ("require", "node", "types", "default"))
        if subpath == ".":
            listed += texts(manifest.get("tsconfig"))
        settings = [path for path in listed if path.endswith(".json")]
        return [f"{home}/{path}" for path in (*settings, subpath)]

    def _find(self, folder: str, name: str) -> Package | None:
        own = self._files.manifest(folder) or {}
        if own.get("name") == name and own.get("exports") is not None:
            return Package(name, folder)
        declarer, version = self._declared(folder, name)
        renamed = _RENAMED.fullmatch(version)
        if renamed and renamed[1] == "npm":
            return Package(renamed[2])
        link = _LINK.fullmatch(version)
        if link and not version.endswith((".tgz", ".tar.gz", ".tar")):
            linked = os.path.normpath(os.path.join(declarer, link[1]))
            if not os.path.isdir(linked):
                return Package(name, missing=True)
            return Package(name, linked)
        real_name = renamed[2] if renamed else name
        member = self.members(folder).get(real_name)
        if version.startswith("workspace:"):
            return Package(name, member, missing=not member)
        if installed := self._installed(folder, name):
            # A package manager links a package of the workspace, and copies all others into some node_modules.
            real = os.path.realpath(installed)
            if "/node_modules/" in real:
                return Package(name)
            return Package(name, real)
        if member or declarer:
            return Package(name, member)
        return None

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
        """The name and folder of each package in the workspace whose root is `folder`."""
        manifest = self._files.manifest(folder) or {}
        listed = manifest.get("workspaces")
        patterns = texts(table(listed).get("packages", listed)) + _pnpm_patterns(f"{folder}/pnpm-workspace.yaml")
        members: set[str] = set()
        for pattern in sorted(patterns, key=lambda pattern: pattern.startswith("!")):
            matched = {path for each in _unbraced(pattern.lstrip("!")) for path in _folders(folder, each.split("/"))}
            if pattern.startswith("!"):
                members -= matched
            else:
                members |= matched
        for member in sorted(members):
            name = (self._files.manifest(member) or {}).get("name")
            if isinstance(name, str):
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
    """`{a,b}/*` is `a/*` and `b/*`."""
    braces = re.search(r"\{([^{}]*)\}", pattern)
    if not braces:
        return [pattern]
    return [each for word in braces[1].split(",") for each in _unbraced(pattern.replace(braces[0], word, 1))]


def _folders(folder: str, parts: list[str]) -> Iterator[str]:
    """Like `glob`, but `**` enters neither a node_modules nor a link."""
    if not parts:
        yield os.path.normpath(folder)
        return
    first, *rest = parts
    below = rest
    if first == "**":
        below = parts
        yield from _folders(folder, rest)
    for name in glob.glob(first or ".", root_dir=folder):
        path = f"{folder}/{name}"
        if name != "node_modules" and os.path.isdir(path) and not (first == "**" and os.path.islink(path)):
            yield from _folders(path, below)


def subpaths(exports: Any) -> dict[str, Any]:
    """`exports` in its long form: a text, a list or conditions alone stand for the subpath `.`."""
    if any(key.startswith(".") for key in table(exports)):
        return table(exports)
    return {".": exports}


def targets(mapping: dict[str, Any], key: str, conditions: Collection[str]) -> list[str]:
    """What `key` leads to: first under these conditions, then under the others, and declarations last.

    Node takes only the first. The rest serve where that one isn't built, or only a bundler's condition is given.
    """
    star = None
    if key not in mapping:
        stars = {pattern: text for pattern, text in star_matches(mapping, key).items() if text}
        if not stars:
            return []
        key = max(stars, key=lambda pattern: (pattern.index("*"), len(pattern)))
        star = stars[key]
    active = list(_leaves(mapping[key], conditions))
    if active[:1] == [None]:
        return []
    others = sorted(filter(None, _leaves(mapping[key], None)), key=lambda target: ".d." in target)
    return [target.replace("*", star or "*") for target in dict.fromkeys([*filter(None, active), *others])]


def _leaves(value: Any, conditions: Collection[str] | None) -> Iterator[str | None]:
    """The targets under these conditions, or under any, in order. None is a target that blocks."""
    if isinstance(value, dict):
        for condition, inner in value.items():
            if conditions is None or condition in conditions:
                yield from _leaves(inner, conditions)
    elif isinstance(value, list):
        for inner in filter(None, value):
            yield from _leaves(inner, conditions)
    else:
        yield value if isinstance(value, str) else None
