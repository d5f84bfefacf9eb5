"""Finds import cycles. Nothing here recurses, so a graph may be of any depth."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from lanerunner.imports.graph import Graph
from lanerunner.imports.model import Link

_Edges = dict[str, dict[str, Link]]  # file -> the file that it imports -> the first line that does
_LONGEST_WEIGHED = 20  # each edge costs a pass over its group


def find_cycles(
    graph: Graph, excepted: frozenset[str], parents: bool, is_new: Callable[[str, str], bool] | None
) -> Iterator[tuple[tuple[Link, ...], list[tuple[str, str]]]]:
    """For each group of files that all reach each other: one shortest cycle, and all the edges in the group.

    The cycle ends in an edge that is new, if there is one. Else it runs through the file nearest to an entry, and ends
    in the edge whose removal mends the most.
    """
    edges = _edges(graph, excepted, parents)
    groups = _groups(edges)
    inner: dict[str, list[tuple[str, str]]] = {}
    for file, imported in edges.items():
        inner.setdefault(groups[file], []).extend((file, other) for other in imported if groups[other] == groups[file])
    for pairs in filter(None, inner.values()):
        if new := next((pair for pair in pairs if is_new and is_new(*pair)), None):
            file, other = new
            way = _shortest_way(other, file, edges, groups) if other != file else ()
            yield (*way, edges[file][other]), pairs
        else:
            yield _ending_in_culprit(_shortest_way(pairs[0][0], pairs[0][0], edges, groups), pairs), pairs


def _ending_in_culprit(cycle: tuple[Link, ...], pairs: list[tuple[str, str]]) -> tuple[Link, ...]:
    def left_in_cycles(last: int) -> int:
        cut = cycle[last].file, cycle[(last + 1) % len(cycle)].file
        rest: dict[str, list[str]] = {file: [] for file, _ in pairs}
        for file, other in pairs:
            rest[file] += [other] if (file, other) != cut else []
        groups = _groups(rest)
        return sum(groups[file] == groups[other] for file in rest for other in rest[file])

    if len(cycle) > _LONGEST_WEIGHED:
        return cycle
    start = min(reversed(range(len(cycle))), key=left_in_cycles) + 1
    return cycle[start:] + cycle[:start]


def _edges(graph: Graph, excepted: frozenset[str], parents: bool) -> _Edges:
    edges: _Edges = {file: {} for file in graph.imports}
    for file, imports in graph.imports.items():
        if file in excepted:
            continue
        for line, target in imports:
            # The packages around a file are loaded before it, so passing through them again starts nothing.
            passed = target.parents if parents else ()
            loaded = [parent for parent in passed if not file.startswith(parent.removesuffix("__init__.py"))]
            if target.file and not (target.file == file and file.endswith("/__init__.py")):
                loaded.append(target.file)
            for other in loaded:
                if other in edges and other not in edges[file]:
                    edges[file][other] = Link(file, line, target.label)
    return edges


def _groups(edges: Mapping[str, Iterable[str]]) -> dict[str, str]:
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


def _finishing_order(edges: Mapping[str, Iterable[str]]) -> Iterator[str]:
    seen = set()
    stack = [("", iter(edges))]
    while stack:
        file = next((other for other in stack[-1][1] if other not in seen), None)
        if file:
            seen.add(file)
            stack.append((file, iter(edges[file])))
        elif finished := stack.pop()[0]:
            yield finished


def _shortest_way(start: str, end: str, edges: _Edges, groups: dict[str, str]) -> tuple[Link, ...]:
    reached_by: dict[str, Link] = {}
    queue = [start]
    for file in queue:
        if end in edges[file]:
            links = [edges[file][end]]
            while links[-1].file != start:
                links.append(reached_by[links[-1].file])
            return tuple(reversed(links))
        for other, link in edges[file].items():
            if groups[other] == groups[start] and other not in reached_by:
                reached_by[other] = link
                queue.append(other)
    return ()
