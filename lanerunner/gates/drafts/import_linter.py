"""Reads import-linter's contracts, and turns each into cases that refuse all that it does."""

import configparser
import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from lanerunner.checks.import_gate.gate_options import edge_fault
from lanerunner.errors import LanerunnerError
from lanerunner.files import globs
from lanerunner.gates.drafts.draft import Code, Draft, layers_value
from lanerunner.gates.imports import Name
from lanerunner.gates.naming import ModulePattern, stem_of

FILES = ("setup.cfg", ".importlinter", "pyproject.toml", "importlinter.toml")  # in import-linter's order

_COMMON_OPTIONS = {
    *("id", "name", "type", "broken_contract_guidance"),
    *("ignored_imports", "unmatched_ignored_imports_alerting"),
    *("ignore_imports", "unmatched_ignore_imports_alerting"),  # their older names
}
_OPTIONS = {
    "layers": {"layers", "containers", "exhaustive", "exhaustive_ignores"},
    "independence": {"modules"},
    "forbidden": {"source_modules", "forbidden_modules", "allowed_imports", "allow_indirect_imports", "as_packages"},
    "protected": {"protected_modules", "allowed_importers", "as_packages"},
}

_Gates = Iterator[tuple[str, dict[str, Any]]]  # what tells each from the contract's others, and its keys


class Section(NamedTuple):
    """The top-level settings, or one contract."""

    values: dict[str, Any]

    def text(self, key: str, default: str = "") -> str:
        return " ".join(self.items(key)) or default

    def items(self, key: str) -> list[str]:
        """A list, or the lines of a text."""
        value = self.values.get(key, [])
        text = str(value)
        if isinstance(value, list):
            text = "\n".join(map(str, value))
        return [line.strip() for line in text.split("\n") if line.strip()]

    def flag(self, key: str, default: bool = False) -> bool:
        return self.text(key, str(default)).lower() == "true"


class LinterSettings(NamedTuple):
    file: str
    top: Section
    contracts: list[Section]

    @property
    def packages(self) -> list[str]:
        return self.top.items("root_packages") or self.top.items("root_package")


def find_settings(folders: Iterable[str]) -> LinterSettings | None:
    """The first settings of import-linter in these folders."""
    for file in filter(os.path.isfile, (f"{folder}/{name}" for folder in folders for name in FILES)):
        text = Path(file).read_text("utf-8-sig", errors="replace")
        if "root_package" not in text and "importlinter" not in text:
            continue
        parse = _from_toml if file.endswith(".toml") else _from_ini
        try:
            settings = parse(file, text)
        except (configparser.Error, tomllib.TOMLDecodeError, AttributeError, TypeError, ValueError) as error:
            name = os.path.relpath(file)
            raise LanerunnerError(f"{name} can't be read as import-linter's settings: {error}") from None
        if settings:
            return settings
    return None


def _from_toml(file: str, text: str) -> LinterSettings | None:
    whole = tomllib.loads(text)
    top = whole.get("tool", {}).get("importlinter")
    if top is None and file.endswith("/importlinter.toml"):
        top = whole
    if not top:
        return None
    return LinterSettings(file, Section(top), [Section(dict(each)) for each in top.get("contracts", ())])


def _from_ini(file: str, text: str) -> LinterSettings | None:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text, os.path.basename(file))
    if not parser.has_section("importlinter"):
        return None
    names = [name for name in parser.sections() if name.startswith("importlinter:")]
    contracts = [Section({"id": name.rpartition(":")[2], **parser[name]}) for name in names]
    return LinterSettings(file, Section(dict(parser["importlinter"])), contracts)


class NotCarried(Exception):
    """Why no gate can stand for a contract."""


class Translator:
    """Drafts the cases for the contracts of one settings file."""

    def __init__(self, code: Code, settings: LinterSettings, folders: dict[str, str], roots: list[str] | None) -> None:
        """`folders` has the folder of each root package."""
        self.code = code
        self.folders = folders
        self.notes: list[str] = []
        self.modules: dict[str, str] = {}  # name -> its file, or its folder if it is a package
        for package, top in folders.items():
            self._add_modules(package, top)
        self.shared: dict[str, Any] = {"entry": code.globs(folders.values()), "parents": "ignore"}
        if roots:
            self.shared["roots"] = roots
        if settings.top.flag("exclude_type_checking_imports"):
            self.shared["type_checking"] = "ignore"

    def _add_modules(self, package: str, top: str) -> None:
        for file in self.code.files(top):
            if not file.endswith(".py"):
                continue
            name, path = package, top
            self.modules[name] = path
            for part in filter(None, stem_of(file).removeprefix(top).split("/")):
                name, path = f"{name}.{part}", f"{path}/{part}"
                self.modules[name] = path
            if not file.endswith("/__init__.py"):
                self.modules[name] = file

    def drafts(self, contract: Section) -> list[Draft]:
        """The cases for a contract. If it has none, a note says why."""
        translation = _Translation(self, contract)
        try:
            drafts = translation.drafts()
        except NotCarried as why:
            self.notes.append(f'"{translation.title}" is not carried over: {why}')
            return []
        self.notes += [f'"{translation.title}": {note}' for note in dict.fromkeys(translation.notes)]
        return drafts


class _Translation:
    """Drafts the cases for one contract.

    A gate names modules that exist, but a wildcard or an optional layer also covers those that are added later. So such
    a contract gets a `tree` case too, which is red when one appears.
    """

    def __init__(self, translator: Translator, contract: Section) -> None:
        self._translator = translator
        self._code = translator.code
        self._modules = translator.modules
        self._contract = contract
        self._as_packages = contract.flag("as_packages", True)
        self._new_modules: list[str] = []  # the globs of the `tree` case
        self._known_modules: list[str] = []  # and those that it excludes
        self.title = contract.text("name", contract.text("id", "unnamed"))
        self.notes: list[str] = []

    def drafts(self) -> list[Draft]:
        gates = list(self._gates())
        given = self._contract.text("id")
        source = given if given and not given.isdigit() else self.title
        name = "_".join(re.findall(r"[^\W_]+", source.lower())[:6]) or "contract"
        drafts = []
        for part, own in gates:
            keys = self._with_ignores(self._translator.shared | own)
            if len(gates) == 1:
                drafts.append(Draft(name, self.title, keys))
            else:
                drafts.append(Draft("_".join([name, *re.findall(r"\w+", part)]), f"{self.title} ({part})", keys))
        if self._new_modules:
            forbidden = [*self._new_modules, *(f"!{glob}" for glob in self._known_modules)]
            keys = {"check": "tree", "forbidden": list(dict.fromkeys(forbidden))}
            comment = "When a new module turns this red, add it to the contract's gates, and exclude it here."
            drafts.append(Draft(f"{name}_modules", f"{self.title} (its gates name every module)", keys, (comment,)))
        if not drafts:
            raise NotCarried("no import could break it")
        return drafts

    def _gates(self) -> _Gates:
        kind = self._contract.text("type")
        if kind not in _OPTIONS:
            hint = "; `acyclic: true` refuses cycles between files" if kind == "acyclic_siblings" else ""
            raise NotCarried(f"no gate is of the type {kind or '(none given)'}{hint}")
        unknown = self._contract.values.keys() - _COMMON_OPTIONS - _OPTIONS[kind]
        if unknown:
            raise NotCarried(f"no gate has its option {min(unknown)}")
        translations = {
            "layers": self._layers,
            "independence": self._independence,
            "forbidden": self._forbidden,
            "protected": self._protected,
        }
        return translations[kind]()

    def _layers(self) -> _Gates:
        for container in self._existing("containers") or [""]:
            layers = []
            open_layers = []  # those whose siblings may import each other
            for line in self._contract.items("layers"):
                layer = self._members(line, container)
                if layer:
                    layers.append(layer)
                if len(layer) > 1 and ":" in line:
                    open_layers.append(layer)
            keys: dict[str, Any] = {"layers": layers_value(layers)}
            is_one_gate = not open_layers and sum(map(len, layers)) > 1
            if self._contract.flag("exhaustive"):
                if not container:
                    raise NotCarried("`exhaustive` needs `containers`")
                ignored = [f"{container}.{name}" for name in self._contract.items("exhaustive_ignores")]
                if is_one_gate and not ignored:
                    keys["exhaustive"] = True
                else:
                    self._refuse_new(f"{container}.*", [*ignored, *(member for layer in layers for member in layer)])
            if is_one_gate:
                yield container, keys
            elif open_layers:
                yield from self._layer_by_layer(layers, open_layers)

    def _layer_by_layer(self, layers: list[list[str]], open_layers: list[list[str]]) -> _Gates:
        """A gate for each layer against those above, since siblings under `layers` may never import each other."""
        above: list[str] = []
        for layer in layers:
            if above:
                yield layer[0], {"entry": self._entry(layer), "forbid": list(above)}
            if len(layer) > 1 and layer not in open_layers:
                yield f"{layer[0]} and its siblings", {"independent": layer}
            above += layer

    def _members(self, line: str, container: str) -> list[str]:
        """The modules of one layer."""
        members = []
        for written in map(str.strip, re.split("[|:]", line)):
            module = ".".join(filter(None, [container, written.strip("() ")]))
            if module in self._modules:
                members.append(module)
            elif written.startswith("("):
                self.notes.append(f"the optional layer {written} is left out where it doesn't exist")
                path = self._glob_for(module)
                self._new_modules += [f"{path}.py", f"{path}/**"]
            else:
                raise NotCarried(f"its layer {module} is no module of the root packages")
        return members

    def _independence(self) -> _Gates:
        modules = self._existing("modules")
        if len(modules) > 1:
            yield "", {"independent": modules}

    def _forbidden(self) -> _Gates:
        forbidden = self._prefixes("forbidden_modules")
        direct = {}
        if self._contract.flag("allow_indirect_imports"):
            direct["transitive"] = False
        groups: dict[tuple[str, ...], list[str]] = {}  # the sources that have the same modules forbidden
        for source in self._existing("source_modules"):
            apart = []
            for module in forbidden:
                if module == source:
                    continue
                if self._as_packages and _overlap(module, source):
                    # Imports inside the overlap are allowed, and a file belongs to the inner of two layers.
                    yield f"{source} and {module}", {"layers": [module, source], **direct}
                else:
                    apart.append(module)
            groups.setdefault(tuple(apart), []).append(source)
        for prefixes, sources in groups.items():
            if prefixes:
                yield sources[0], {"entry": self._entry(sources), "forbid": list(prefixes), **direct}

    def _protected(self) -> _Gates:
        allowed = self._existing("allowed_importers")
        for module in self._prefixes("protected_modules"):
            excused = list(allowed)
            if module in self._modules:
                excused.append(module)
            excepted = [glob for glob in self._entry(excused) if not glob.startswith("!")]
            keys: dict[str, Any] = {"forbid": [module]}
            if excepted:
                keys["except"] = excepted
            yield module, keys | {"transitive": False}

    def _prefixes(self, key: str) -> list[str]:
        """The modules under a key, to be used as prefixes."""
        modules = self._expanded(key)
        if self._as_packages:
            return modules
        for module in modules:
            if any(name.startswith(f"{module}.") and name not in modules for name in self._modules):
                raise NotCarried(f"with `as_packages` off it names {module} alone, but a prefix covers all below it")
        return modules

    def _existing(self, key: str) -> list[str]:
        """The modules under a key, which must all be the project's."""
        modules = self._expanded(key)
        for module in modules:
            if module not in self._modules:
                raise NotCarried(f"{module} is no module of the root packages")
        return modules

    def _expanded(self, key: str) -> list[str]:
        """The modules under a key, with wildcards written out."""
        expressions = self._contract.items(key)
        modules = []
        for expression in expressions:
            if "*" not in expression:
                modules.append(expression)
                continue
            self.notes.append(f"{expression} is written out as the modules that it matches today")
            pattern = ModulePattern(expression)
            matching = sorted(name for name in self._modules if pattern.matches([Name(name)]))
            modules += matching
            if key != "allowed_importers":  # a gate that lacks a later one of these is only stricter
                self._refuse_new(expression, matching)
        if expressions and not modules:
            raise NotCarried(f"no module matches {', '.join(expressions)}")
        return list(dict.fromkeys(modules))

    def _refuse_new(self, expression: str, known: list[str]) -> None:
        """Has the `tree` case refuse each module that matches a wildcard expression, but for the known ones."""
        glob = self._glob_for(expression)
        self._new_modules += [f"{glob}.py", f"{glob}/__init__.py"]
        if expression.endswith("*"):  # `*.py` would match the file of the package around them
            self._known_modules.append(f"{glob.removesuffix('/*').removesuffix('/**')}/__init__.py")
        for module in known:
            path = self._glob_for(module)
            place = self._modules.get(module, "")
            if not place or place.endswith(".py"):
                self._known_modules.append(f"{path}.py")
            if not place.endswith(".py"):
                self._known_modules.append(f"{path}/__init__.py")

    def _glob_for(self, expression: str) -> str:
        """The path of a module, or a glob for those that an expression matches, without an extension."""
        for package, folder in self._translator.folders.items():
            if expression.startswith(f"{package}."):
                rest = expression.removeprefix(package).replace(".", "/").replace("**", "**/*")
                return globs.escape(self._code.name(folder)) + rest
        raise NotCarried(f"{expression} doesn't start with a root package")

    def _entry(self, modules: Iterable[str]) -> list[str]:
        """The globs for some modules' files."""
        paths = [self._modules[module] for module in modules]
        if not self._as_packages:
            paths = list(filter(os.path.isfile, map(_own_file, paths)))
            if not paths:
                raise NotCarried("with `as_packages` off it names no file")
        return self._code.globs(paths)

    def _with_ignores(self, keys: dict[str, Any]) -> dict[str, Any]:
        """Adds `ignore_imports`. An entry that matches nothing is kept only if it breaks the contract too."""
        contract = self._contract
        alerting = contract.text("unmatched_ignored_imports_alerting")
        must_match = (alerting or contract.text("unmatched_ignore_imports_alerting", "error")) == "error"
        required = dict.fromkeys(contract.items("ignored_imports") + contract.items("ignore_imports"), must_match)
        required = dict.fromkeys(contract.items("allowed_imports"), False) | required
        spellings = {written: self._spellings(written) for written in required}
        tried = [edge for edges in spellings.values() for edge in edges]
        if not tried:
            return keys
        unmatched = self._code.check(keys | {"ignore_imports": tried}).graph.unmatched_ignores
        kept = []
        for written, edges in spellings.items():
            matching = [edge for edge in edges if edge not in unmatched]
            if matching:
                kept += matching
            elif required[written]:
                kept += edges[:1]
            elif edges:
                self.notes.append(f"{edges[0]} matches no import, and is not carried over")
        if not kept:
            return keys
        return keys | {"ignore_imports": list(dict.fromkeys(kept))}

    def _spellings(self, written: str) -> list[str]:
        """The entries of `ignore_imports` for one of import-linter's, to which an outside package is one module."""
        fault = edge_fault(written)
        if fault:
            self.notes.append(f"an ignored import is not carried over: {fault}")
            return []
        importer, imported = map(str.strip, written.split("->"))
        edge = f"{importer} -> {imported}"
        if "*" in imported or imported in self._modules:
            return [edge]
        return [edge, f"{edge}.**"]


def _own_file(path: str) -> str:
    """A module's file, or a package's `__init__.py`."""
    if os.path.isdir(path):
        return f"{path}/__init__.py"
    return path


def _overlap(one: str, other: str) -> bool:
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")
