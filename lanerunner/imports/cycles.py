"""Finds import cycles. Nothing here recurses, so a graph may be of any depth."""

from collections.abc import Iterator

from lanerunner.imports.graph import Graph
from lanerunner.imports.model import Link

_Edges = dict[str, dict[str, Link]]  # file -> the file that it imports -> the first line that does


def find_cycles(graph: Graph, excepted: frozenset[str]) -> list[tuple[Link, ...]]:
    """For each group of files that all reach each other, a shortest cycle through the one nearest to an entry."""
    edges = _edges(graph, excepted)
    groups = _groups(edges)
    nearest: dict[str, str] = {}
    for file in edges:
        nearest.setdefault(groups[file], file)
    return [cycle for file in nearest.values() if (cycle := _shortest_cycle(file, edges, groups))]


def _edges(graph: Graph, excepted: frozenset[str]) -> _Edges:
    edges: _Edges = {file: {} for file in graph.imports}
    for file, imports in graph.imports.items():
        if file in excepted:
            continue
        for line, target in imports:
            # The packages around a file are loaded before it, so passing through them again starts nothing.
            loaded = [parent for parent in target.parents if not file.startswith(parent.removesuffix("__init__.py"))]
            if target.file and not (target.file == file and file.endswith("/__init__.py")):
                loaded.append(target.file)
            for other in loaded:
                if other in edges and other not in edges[file]:
                    edges[file][other] = Link(file, line, target.label)
    return edges


def _groups(edges: _Edges) -> dict[str, str]:
    """Kosaraju's strongly connected components: for each file, one that stands for its group."""
    importers: dict[str, list[str]] = {file: [] for file in edges}
    for file, imported in edges.items():
        for other in imported:
            importers[other].append(file)
    groups: dict[str, str] = {}
    for leader in reversed(list(_finishing_order(edges))):
        pending = [leader]
        for file in pending:
            if file not in groups:
                groups[file] = leader
                pending += importers[file]
    return groups


def _finishing_order(edges: _Edges) -> Iterator[str]:
    seen = set()
    stack = [("", iter(edges))]
    while stack:
        file = next((other for other in stack[-1][1] if other not in seen), None)
        if file:
            seen.add(file)
            stack.append((file, iter(edges[file])))
        elif finished := stack.pop()[0]:
            yield finished


def _shortest_cycle(start: str, edges: _Edges, groups: dict[str, str]) -> tuple[Link, ...]:
    reached_by: dict[str, Link] = {}
    queue = [start]
    for file in queue:
        if start in edges[file]:
            links = [edges[file][start]]
            while links[-1].file != start:
                links.append(reached_by[links[-1].file])
            return tuple(reversed(links))
        for other, link in edges[file].items():
            if groups[other] == groups[start] and other not in reached_by:
                reached_by[other] = link
                queue.append(other)
    return ()
