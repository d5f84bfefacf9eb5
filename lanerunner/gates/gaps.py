"""What a gate claims and could not check."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from lanerunner.gates.gate import Findings, Gate
from lanerunner.gates.imports import Edge, ScanError, is_python
from lanerunner.gates.naming import Prefixes, plain_prefix, split_specifier, stem_of
from lanerunner.gates.sources import read
from lanerunner.gates.stdlib import NODE

_DATA = re.compile(r"\.(?:s?css|sass|less|json|ya?ml|md|html|txt|svg|png|jpe?g|gif|webp|avif|ico|woff2?|wasm|node)$")
"""A gate judges these by name, so nothing is lost if one is missing."""


class Gap(NamedTuple):
    what: str
    next_step: str


class Gaps:
    """Finds the gaps in one gate's verdict."""

    def __init__(self, gate: Gate, findings: Findings) -> None:
        self._gate = gate
        self._findings = findings
        self._graph = findings.graph

    def __iter__(self) -> Iterator[Gap]:
        gate = self._gate
        yield from map(self._unfollowed, self.unresolved)
        if gate.excepted.issuperset(self._graph.imports) and not gate.exhaustive:
            yield Gap("`except` matches every file that the gate reads, so nothing can break the rule", "narrow it")
        for prefix in self._unread_layers():
            yield Gap(f"no entry reaches a file of {prefix}, so its imports were not read", "add its files to `entry`")
        for prefix in map(plain_prefix, gate.forbid):
            if not re.search(r"\$(?:\{|LANE_)", prefix):  # a variable without a value is a gap of its own
                yield from self._unmatchable(prefix)
                yield from self._used_without_import(prefix)

    @cached_property
    def unresolved(self) -> list[Edge]:
        """The imports of the project's own that lead to no file, one for each line and module."""
        edges = {}
        for file, imports in self._graph.imports.items():
            for line, target in imports:
                if target.unresolved and self._hides_code(Edge(file, line, target)):
                    label = target.module if is_python(file) else target.label
                    edges[file, line, label] = Edge(file, line, target._replace(label=label))
        return list(edges.values())

    def _hides_code(self, edge: Edge) -> bool:
        """Whether an unresolved import is the project's own, and the gate needs the file."""
        target = edge.target
        if not is_python(edge.file) and not target.place:
            return True  # an alias, which may lead into any prefix
        if not self._gate.transitive:
            return False
        if not is_python(edge.file):
            return not _DATA.search(target.place or "")
        if target.missing_root:
            # A folder that the project imports as a package is not on Python's path.
            return self._own_tops.isdisjoint(self._gate.name(target.missing_root).split("/"))
        return bool(target.parents) or not target.may_be_installed or _top(target.module) in self._own_tops

    @cached_property
    def _own_tops(self) -> set[str]:
        """The first parts of the Python names that lead to a file of the project."""
        return {_top(edge.target.module) for edge in self._graph.edges() if edge.target.file}

    def _unfollowed(self, edge: Edge) -> Gap:
        gate, target = self._gate, edge.target
        what = f"{gate.name(edge.file)}:{edge.line} imports {target.label}, which leads to no file"
        ignore = f'add "{ignore_entry(edge, gate, self._findings)}" to `ignore_imports`'
        if target.missing_root:
            roots = ", ".join(map(gate.name, (*gate.roots, target.missing_root)))
            step = f"write `roots: [{roots}]`; if an installed package is meant, {ignore}"
            return Gap(f"{what} under `roots`, though {gate.name(target.missing_root)} has that name", step)
        if target.place:
            return Gap(what, f"mend the import; if the file is generated, give the case a `run`, or {ignore}")
        return Gap(what, f"state the alias under `paths` in tsconfig.json; if a tool makes this module, {ignore}")

    def _unread_layers(self) -> list[str]:
        gate = self._gate
        layers = list(gate.layers)
        if layers and len(layers[0]) == 1:
            del layers[0]  # the highest layer may import anything, unless it has siblings
        prefixes = dict.fromkeys(prefix for siblings in (*layers, gate.independent) for prefix in siblings)
        return [prefix for prefix in prefixes if not self._findings.sizes[prefix]]

    def _unmatchable(self, prefix: str) -> Iterator[Gap]:
        """The gap if a prefix of `forbid` can name no module, or names one that the project lacks."""
        only_python = all(map(is_python, self._graph.imports))
        if only_python and "/" in prefix:
            yield Gap(f"forbid: {prefix} can match no Python module", f"write {prefix.replace('/', '.')}")
        elif prefix.isidentifier() or self._exists(prefix) or self._is_imported(prefix):
            return
        elif only_python and not all(map(str.isidentifier, prefix.split("."))):
            yield Gap(f"forbid: {prefix} can match no Python module", "write the name by which it is imported")
        elif self._starts_in_project(prefix) and (path := self._lacking(prefix)):
            what = f"forbid: {prefix} can match nothing: {self._gate.name(path)} has no such module"
            yield Gap(what, "mend its name under `forbid`, or take it out")

    def _lacking(self, prefix: str) -> str | None:
        """The innermost package or module that a prefix leads into, if that lacks the prefix's next part."""
        separator = "/" if "/" in prefix else "."
        parts = prefix.split(separator)
        for length in range(len(parts) - 1, 0, -1):
            for path in self._graph.naming.paths(separator.join(parts[:length])):
                if os.path.isdir(path):
                    if _package_may_have(path, parts[length]):
                        return None
                    return path
                module = f"{path}.py"
                if os.path.isfile(module):
                    if _may_define(module, parts[length]):
                        return None
                    return module
        return None

    def _starts_in_project(self, prefix: str) -> bool:
        """Whether a prefix is the project's own, and not of an installed package that shares a folder's name."""
        if "/" not in prefix and any(map(is_python, self._graph.imports)):
            top = _top(prefix)
            is_package = any(os.path.isfile(f"{root}/{top}/__init__.py") for root in self._gate.roots)
            return is_package or top in self._own_tops
        imported = {edge.target.module for edge in self._graph.edges() if not edge.target.place}
        installed = {split_specifier(module)[0] for module in imported} | self._graph.dependencies | NODE
        return split_specifier(prefix)[0] not in installed

    def _exists(self, prefix: str) -> bool:
        naming = self._graph.naming
        return any(naming.files(prefix)) or any(map(_holds_data, naming.paths(prefix)))

    def _is_imported(self, prefix: str) -> bool:
        names = (name for imports in self._graph.imports.values() for _, target in imports for name in target.names)
        return bool(Prefixes([prefix]).covering(names))

    def _used_without_import(self, prefix: str) -> Iterator[Gap]:
        """A gap for each file that says `os.system` after `import os`, which no rule on imports refuses."""
        outer = prefix.rpartition(".")[0]
        if not outer or self._is_imported(prefix):
            return
        use = re.compile(rf"(?<![\w.]){re.escape(prefix)}\b")
        for file in dict.fromkeys(edge.file for edge in self._graph.edges() if edge.target.label == outer):
            if is_python(file) and file not in self._gate.excepted and use.search(_code_of(file)):
                what = f"{self._gate.name(file)} imports {outer} whole, and uses the forbidden {prefix} through it"
                yield Gap(what, "take that use out, or add the file to `except`")


def ignore_entry(edge: Edge, gate: Gate, findings: Findings) -> str:
    """The entry of `ignore_imports` that leaves out an edge."""
    file, _, target = edge
    if not is_python(file):
        imported = target.module
        if target.place:
            imported = stem_of(gate.name(target.place))
        return f"{stem_of(gate.name(file))} -> {imported}"
    # A script's folder gives the files beside it a shorter name too, which lacks their package.
    outermost = stem_of(file)
    while os.path.isfile(f"{os.path.dirname(outermost)}/__init__.py") and outermost.startswith(f"{gate.root}/"):
        outermost = os.path.dirname(outermost)
    dots = stem_of(file).removeprefix(outermost).count("/")
    names = [name.text for name in findings.graph.naming.names(file) if name.separator == "."]
    longest = names[-1] if names else "**"
    importer = next((name for name in names if name.count(".") >= dots and name != "__init__"), longest)
    return f"{importer} -> {target.module}"


def _top(module: str) -> str:
    return module.partition(".")[0]


def _code_of(file: str) -> str:
    """A Python file without its strings and comments."""
    from lanerunner.gates.python.py_lexer import decode, mask

    try:
        return mask(decode(read(file)))
    except ScanError as error:
        error.file = file
        raise


def _may_define(module: str, name: str) -> bool:
    """Whether a Python module may have a name: its code holds that word, or takes in names that it doesn't spell."""
    return bool(re.search(rf"\b{re.escape(name)}\b|import\s*\*|def __getattr__", _code_of(module)))


def _package_may_have(folder: str, name: str) -> bool:
    """Whether a folder has a compiled module of this name, or an `__init__.py` that may define it."""
    if any(file.startswith(f"{name}.") and file.endswith((".so", ".pyd", ".pyx")) for file in os.listdir(folder)):
        return True
    init = f"{folder}/__init__.py"
    return os.path.isfile(init) and _may_define(init, name)


def _holds_data(folder: str) -> bool:
    """Whether a folder has more in it than the byte code that a removed package leaves behind."""
    return any(files and "__pycache__" not in inner for inner, _, files in os.walk(folder))
