"""An import gate: walk the graph from the entries, and report each import that breaks the rule."""

import os
from collections.abc import Iterator, MutableMapping
from typing import Any, NamedTuple

from lanerunner.imports.cycles import find_cycles
from lanerunner.imports.graph import Graph, Walker
from lanerunner.imports.model import Link, ScanError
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


class Violation(NamedTuple):
    reason: str  # one clause, whose subject is the last link
    chain: tuple[Link, ...]  # a shortest one from an entry; the last link is the offending line


class Findings(NamedTuple):
    violations: list[Violation]  # those nearest to an entry first, and cycles last
    files: int
    imports: int
    modules: frozenset[str]  # the names of all that is imported


def check_gate(gate: Gate, cache: MutableMapping[str, Any]) -> Findings:
    """Raises `ScanError` if a file's imports can't be known. `cache` gains only values that `marshal` can write."""
    gate = gate._replace(
        root=os.path.normpath(gate.root),
        entries=tuple(map(os.path.normpath, gate.entries)),
        roots=tuple(map(os.path.normpath, gate.roots)),
        excepted=frozenset(map(os.path.normpath, gate.excepted)),
    )
    walker = Walker(gate.root, gate.roots, cache)
    graph = walker.walk(gate.entries, transitive=gate.transitive, ignore_type_checking=gate.ignore_type_checking)
    violations = list(_refused_imports(gate, graph))
    if gate.acyclic:
        violations += _cycles(gate, graph)
    modules = frozenset(target.label for imports in graph.imports.values() for _, target in imports)
    return Findings(violations, len(graph.imports), sum(map(len, graph.imports.values())), modules)


def _refused_imports(gate: Gate, graph: Graph) -> Iterator[Violation]:
    rules = Rules(
        allow=None if gate.allow is None else Prefixes(gate.allow),
        forbid=Prefixes(gate.forbid),
        stdlib=gate.stdlib if isinstance(gate.stdlib, bool) else Prefixes(gate.stdlib),
        entries=frozenset(gate.entries),
        ignore_dynamic=gate.ignore_dynamic,
    )
    for file, imports in graph.imports.items():
        if file in gate.excepted:
            continue
        refused = {(line, target.label): reason for line, target in imports if (reason := rules.objection(target))}
        chain = graph.chain(file) if refused else ()
        for (line, label), reason in refused.items():
            yield Violation(reason, (*chain, Link(file, line, label)))


def _cycles(gate: Gate, graph: Graph) -> Iterator[Violation]:
    for cycle in find_cycles(graph, gate.excepted):
        files = [os.path.relpath(link.file, gate.root) for link in (*cycle, cycle[0])]
        if len(files) > 10:
            files[5:-4] = [f"({len(files) - 9} more)"]
        reason = f"imports {cycle[-1].imported}, which closes the cycle {' -> '.join(files)}"
        yield Violation(reason, graph.chain(cycle[0].file) + cycle)
