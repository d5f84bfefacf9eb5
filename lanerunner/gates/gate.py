"""An import gate: walks the graph from the entries, and reports each import that breaks a rule."""

import os
from collections.abc import Iterator, MutableMapping, Sequence
from typing import Any, NamedTuple

from lanerunner.gates.cycles import find_cycles
from lanerunner.gates.graph import Graph, Walker
from lanerunner.gates.imports import COMPUTED, Link, Target
from lanerunner.gates.layers import Parts
from lanerunner.gates.naming import Naming, Prefixes


class Gate(NamedTuple):
    """The rules, and where to start. Every path is absolute."""

    root: str
    entries: tuple[str, ...]
    roots: tuple[str, ...]
    allow: tuple[str, ...] | None = None
    forbid: tuple[str, ...] = ()
    stdlib: bool | tuple[str, ...] = True
    transitive: bool = True
    excepted: frozenset[str] = frozenset()  # files that may break the rule; what they import is still followed
    ignore_type_checking: bool = False
    ignore_dynamic: bool = False
    acyclic: bool = False
    layers: tuple[tuple[str, ...], ...] = ()  # highest first, each with its siblings
    exhaustive: bool = False
    independent: tuple[str, ...] = ()
    ignore_parents: bool = False
    ignore_imports: tuple[str, ...] = ()
    baseline: frozenset[str] = frozenset()  # the edges of the violations that are accepted

    def name(self, path: str) -> str:
        """A path from the project's root."""
        if path.startswith(f"{self.root}/"):
            return path[len(self.root) + 1 :]
        return os.path.relpath(path, self.root)

    def edge(self, file: str, target: Target) -> str:
        """An import as a baseline holds it. It has no line, and is the same on every machine."""
        if target.place:
            return f"{self.name(file)} -> {self.name(target.place)}"
        return f"{self.name(file)} -> {target.module or target.label}"


class Violation(NamedTuple):
    reason: str  # one clause, whose subject is the last link
    chain: tuple[Link, ...]  # a shortest one from an entry, or from a layer; the last link is the offending line
    edges: tuple[str, ...] = ()  # a baseline must hold all of these to accept it
    between: tuple[str, str] | None = None  # the two layers, or independent prefixes
    remedy: str = "remove the import"


class Findings(NamedTuple):
    violations: list[Violation]  # those nearest to an entry first, and cycles last
    accepted: list[Violation]  # by the baseline
    graph: Graph
    sizes: dict[str, int]  # how many files of the graph each layer and each independent prefix has

    @property
    def files(self) -> int:
        return len(self.graph.imports)

    @property
    def imports(self) -> int:
        return sum(map(len, self.graph.imports.values()))

    @property
    def edges(self) -> set[str]:
        """What a baseline would have to hold."""
        return {edge for violation in (*self.violations, *self.accepted) for edge in violation.edges}


def check_gate(gate: Gate, cache: MutableMapping[str, Any], *, cores: int = 1) -> Findings:
    """Holds the graph to the gate's rules. Raises `ScanError` if a file's imports can't be known."""
    gate = _with_normal_paths(gate)
    walker = Walker(
        gate.root, gate.roots, gate.entries, cache, ignore_type_checking=gate.ignore_type_checking, cores=cores
    )
    graph = walker.walk(transitive=gate.transitive, parents=not gate.ignore_parents, ignored=gate.ignore_imports)
    findings = Findings([], [], graph, {})
    violations: list[Violation] = []
    if gate.forbid or gate.allow is not None:
        violations += _refused_imports(gate, graph)
    for layers, exhaustive in ((gate.layers, gate.exhaustive), ((gate.independent,), False)):
        prefixes = [prefix for siblings in layers for prefix in siblings]
        if prefixes:
            parts = Parts(prefixes, graph)
            findings.sizes.update({prefix: len(parts.files[prefix]) for prefix in prefixes})
            violations += _crossings(gate, parts, layers)
            if exhaustive:
                violations += _outside_layers(gate, parts)
    if gate.acyclic:
        violations += _cycles(gate, graph)
    for violation in violations:
        if gate.baseline.issuperset(violation.edges):
            findings.accepted.append(violation)
        else:
            findings.violations.append(violation)
    return findings


def _with_normal_paths(gate: Gate) -> Gate:
    return gate._replace(
        root=os.path.normpath(gate.root),
        entries=tuple(map(os.path.normpath, gate.entries)),
        roots=tuple(map(os.path.normpath, gate.roots)),
        excepted=frozenset(map(os.path.normpath, gate.excepted)),
    )


class _ImportRules:
    """Judges one import by `forbid`, `allow` and `stdlib`."""

    def __init__(self, gate: Gate, naming: Naming) -> None:
        self._gate = gate
        self._naming = naming
        self._entries = frozenset(gate.entries)
        self._forbid = Prefixes(gate.forbid)
        self._allow = Prefixes(gate.allow or ())
        self._stdlib = Prefixes(())
        if not isinstance(gate.stdlib, bool):
            self._stdlib = Prefixes(gate.stdlib)

    def objection(self, importer: str, target: Target) -> str | None:
        """Why `target` may not be imported, or None if it may."""
        objection = self._by_forbid(importer, target)
        if objection or self._gate.allow is None:
            return objection
        return self._by_allow(target)

    def _by_forbid(self, importer: str, target: Target) -> str | None:
        label, spellings = target.label, target.names + target.aliases
        prefix = self._forbid.covering(spellings)
        if not prefix and target.place:
            # A relative path gets round no forbidden alias, but the files below the alias may import each other.
            prefix = self._forbid.covering(self._naming.aliased(target.place))
            if prefix and prefix == self._forbid.covering(self._naming.aliased(importer)):
                prefix = None
        if prefix == label:
            return f"imports {label}, which is in forbid"
        if prefix:
            return f"imports {label}, which is in forbid ({prefix})"
        if label.endswith("*") and (prefix := self._forbid.under_star(spellings)):
            return f"imports {label}, which may bring in the forbidden {prefix}"
        return None

    def _by_allow(self, target: Target) -> str | None:
        if target is COMPUTED:
            if self._gate.ignore_dynamic:
                return None
            return "imports a computed name, which can't be held against allow (`dynamic: ignore` accepts it)"
        names = target.names
        if target.place:
            names += self._naming.aliased(target.place)
        if self._allow.covering(names):
            return None
        if target.file in self._entries and not target.may_be_installed:
            return None
        if not target.stdlib:
            return f"imports {target.label}, which is not in allow"
        if self._gate.stdlib is True or self._stdlib.covering(target.names):
            return None
        if self._gate.stdlib is False:
            return f"imports {target.label}, which is not in allow, and stdlib is false"
        return f"imports {target.label}, which is in neither allow nor stdlib"


def _refused_imports(gate: Gate, graph: Graph) -> Iterator[Violation]:
    rules = _ImportRules(gate, graph.naming)
    for file, imports in graph.imports.items():
        if file in gate.excepted:
            continue
        refused = {}
        for line, target in imports:
            reason = rules.objection(file, target)
            if reason:
                refused[line, target] = reason
        for (line, target), reason in refused.items():
            chain = (*graph.chain(file), Link(file, line, target.label))
            yield Violation(reason, chain, (gate.edge(file, target),))


def _crossings(gate: Gate, parts: Parts, layers: Sequence[Sequence[str]]) -> list[Violation]:
    """The imports of a higher layer or of a sibling, shortest chains first."""
    depth = {prefix: index for index, siblings in enumerate(layers) for prefix in siblings}

    def is_refused(source: str, reached: str) -> bool:
        return depth[reached] <= depth[source]

    violations = []
    for source, reached, edges in parts.crossings(is_refused, gate.excepted, chains=gate.transitive):
        label = edges[-1].target.label
        subject = "which" if label == reached else f"and {reached}"
        relation = "is a layer above" if depth[reached] < depth[source] else "must stay independent of"
        way = ""
        if len(edges) > 1:
            way = f" (on the way from {source} to {reached})"
        ends = dict.fromkeys(gate.edge(edge.file, edge.target) + way for edge in (edges[0], edges[-1]))
        chain = tuple(edge.link for edge in edges)
        reason = f"imports {label}, {subject} {relation} {source}"
        violations.append(Violation(reason, chain, tuple(ends), (source, reached)))
    return sorted(violations, key=lambda violation: len(violation.chain))


def _outside_layers(gate: Gate, parts: Parts) -> Iterator[Violation]:
    for path, file in parts.unlisted(gate.root, gate.excepted).items():
        name = gate.name(path)
        reason = f"is in no layer, and `exhaustive` wants one for {name}"
        yield Violation(reason, (Link(file, 1, name),), (f"{name} (in no layer)",), remedy="move it into a layer")


def _cycles(gate: Gate, graph: Graph) -> Iterator[Violation]:
    def edge(file: str, other: str) -> str:
        return f"{gate.name(file)} -> {gate.name(other)} (in a cycle)"

    def is_new(file: str, other: str) -> bool:
        return bool(gate.baseline) and edge(file, other) not in gate.baseline

    for links, pairs in find_cycles(graph, gate.excepted, not gate.ignore_parents, is_new):
        files = [gate.name(link.file) for link in (*links, links[0])]
        if len(files) > 10:
            files[5:-4] = [f"({len(files) - 9} more)"]
        reason = f"imports {links[-1].imported}, which closes the cycle {' -> '.join(files)}"
        edges = tuple(edge(*pair) for pair in pairs)
        yield Violation(reason, graph.chain(links[0].file) + links, edges, remedy="remove an import of the cycle")
