"""An import gate: walk the graph from the entries, and report each import that breaks the rule."""

import os
from collections.abc import Iterator, MutableMapping, Sequence
from typing import Any, NamedTuple

from lanerunner.imports.graph import Graph, Walker
from lanerunner.imports.model import Link, ScanError, Target
from lanerunner.imports.rules import Prefixes, Rules

__all__ = ["Findings", "Gate", "Link", "ScanError", "Violation", "check_gate"]


class Gate(NamedTuple):
    """Every path is absolute."""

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
    independent: tuple[str, ...] = ()
    ignore_parents: bool = False
    ignore_imports: tuple[str, ...] = ()
    baseline: frozenset[str] = frozenset()  # the edges of the violations that are accepted

    def edge(self, file: str, imported: str | Target) -> str:
        """How a baseline calls an import. It has no line, and is the same on every machine."""
        if isinstance(imported, Target):
            if not imported.place:
                return f"{self.name(file)} -> {imported.module or imported.label}"
            imported = imported.place
        return f"{self.name(file)} -> {self.name(imported)}"

    def name(self, path: str) -> str:
        return path[len(self.root) + 1 :] if path.startswith(f"{self.root}/") else os.path.relpath(path, self.root)


class Violation(NamedTuple):
    reason: str  # one clause, whose subject is the last link
    chain: tuple[Link, ...]  # a shortest one from an entry, or from a layer; the last link is the offending line
    edges: tuple[str, ...] = ()  # a baseline must hold all of these to accept it
    between: tuple[str, str] | None = None  # the two layers, or independent prefixes
    is_cycle: bool = False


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

    def files_of(self, prefix: str) -> Iterator[str]:
        """Those that the entries don't reach too."""
        return self.graph.naming.files(Prefixes([prefix]).prefixes[0])

    def unresolved(self) -> list[Link]:
        """The imports that look like the project's own, and lead to no file."""
        found = (
            Link(file, line, target.module if file.endswith(".py") else target.label)
            for file, imports in self.graph.imports.items()
            for line, target in imports
            if target.unresolved
        )
        return list(dict.fromkeys(found))


def check_gate(gate: Gate, cache: MutableMapping[str, Any]) -> Findings:
    """Raises `ScanError` if a file's imports can't be known. `cache` gains only values that `marshal` can write."""
    gate = gate._replace(
        root=os.path.normpath(gate.root),
        entries=tuple(map(os.path.normpath, gate.entries)),
        roots=tuple(map(os.path.normpath, gate.roots)),
        excepted=frozenset(map(os.path.normpath, gate.excepted)),
    )
    walker = Walker(gate.root, gate.roots, gate.entries, cache, ignore_type_checking=gate.ignore_type_checking)
    graph = walker.walk(transitive=gate.transitive, parents=not gate.ignore_parents, ignored=gate.ignore_imports)
    found = list(_refused_imports(gate, graph)) if gate.forbid or gate.allow is not None else []
    sizes: dict[str, int] = {}
    for layers in (gate.layers, (gate.independent,)):
        if any(layers):
            found += _crossings(gate, graph, layers, sizes)
    if gate.acyclic:
        found += _cycles(gate, graph)
    findings = Findings([], [], graph, sizes)
    for violation in found:
        (findings.accepted if gate.baseline.issuperset(violation.edges) else findings.violations).append(violation)
    return findings


def _refused_imports(gate: Gate, graph: Graph) -> Iterator[Violation]:
    rules = Rules(
        allow=None if gate.allow is None else Prefixes(gate.allow),
        forbid=Prefixes(gate.forbid),
        stdlib=gate.stdlib if isinstance(gate.stdlib, bool) else Prefixes(gate.stdlib),
        entries=frozenset(gate.entries),
        ignore_dynamic=gate.ignore_dynamic,
        aliased=graph.naming.aliased,
    )
    for file, imports in graph.imports.items():
        if file in gate.excepted:
            continue
        refused = {(line, target): reason for line, target in imports if (reason := rules.objection(file, target))}
        chain = graph.chain(file) if refused else ()
        for (line, target), reason in refused.items():
            yield Violation(reason, (*chain, Link(file, line, target.label)), (gate.edge(file, target),))


def _crossings(gate: Gate, graph: Graph, layers: Sequence[Sequence[str]], sizes: dict[str, int]) -> list[Violation]:
    from lanerunner.imports.layers import Parts

    depth = {prefix: index for index, siblings in enumerate(layers) for prefix in siblings}
    parts = Parts(list(depth), graph)
    sizes |= {prefix: len(parts.files[prefix]) for prefix in depth}
    crossings = parts.crossings(lambda low, high: depth[high] <= depth[low], gate.excepted, chains=gate.transitive)
    violations = []
    for source, reached, steps in crossings:
        relation = "is a layer above" if depth[reached] < depth[source] else "must stay independent of"
        way = f" (on the way from {source} to {reached})" if len(steps) > 1 else ""
        edges = dict.fromkeys(gate.edge(step.file, step.target) + way for step in (steps[0], steps[-1]))
        label = steps[-1].target.label
        reason = f"imports {label}, {'which' if label == reached else f'and {reached}'} {relation} {source}"
        violations.append(Violation(reason, tuple(step.link for step in steps), tuple(edges), (source, reached)))
    return sorted(violations, key=lambda violation: len(violation.chain))


def _cycles(gate: Gate, graph: Graph) -> Iterator[Violation]:
    from lanerunner.imports.cycles import find_cycles

    def edge(file: str, other: str) -> str:
        return f"{gate.edge(file, other)} (in a cycle)"

    is_new = (lambda file, other: edge(file, other) not in gate.baseline) if gate.baseline else None
    for cycle, pairs in find_cycles(graph, gate.excepted, not gate.ignore_parents, is_new):
        files = [gate.name(link.file) for link in (*cycle, cycle[0])]
        if len(files) > 10:
            files[5:-4] = [f"({len(files) - 9} more)"]
        reason = f"imports {cycle[-1].imported}, which closes the cycle {' -> '.join(files)}"
        edges = tuple(edge(*pair) for pair in pairs)
        yield Violation(reason, graph.chain(cycle[0].file) + cycle, edges, is_cycle=True)
