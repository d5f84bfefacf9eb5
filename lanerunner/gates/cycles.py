"""Finds import cycles. Nothing here recurses, so a graph may be of any depth."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from lanerunner.gates.graph import Graph
from lanerunner.gates.imports import Link

_Links = dict[str, dict[str, Link]]  # file -> a file that it imports -> the first line that does
_Pair = tuple[str, str]  # a file, and one that it imports
_LONGEST_WEIGHED = 20  # each edge of a cycle costs a pass over its group


class Cycle(NamedTuple):
    """Stands for a group of files that all reach each other."""

    links: tuple[Link, ...]  # one shortest cycle in the group
    pairs: list[_Pair]  # all its edges


def find_cycles(
    graph: Graph, excepted: frozenset[str], parents: bool, is_new: Callable[[str, str], bool]
) -> Iterator[Cycle]:
    """One cycle for each group.

    It ends in an edge that is new, if there is one. Else it runs through the file nearest to an entry, and ends in the
    edge whose removal mends the most.
    """
    links = _links(graph, excepted, parents)
    groups = _groups(links)
    inner: dict[str, list[_Pair]] = {}
    for file, imported in links.items():
        pairs = inner.setdefault(groups[file], [])
        pairs += [(file, other) for other in imported if groups[other] == groups[file]]
    for pairs in filter(None, inner.values()):
        new = [pair for pair in pairs if is_new(*pair)]
        if new:
            file, other = new[0]
            way: tuple[Link, ...] = ()
            if other != file:
                way = _shortest_way(other, file, links, groups)
            yield Cycle((*way, links[file][other]), pairs)
        else:
            nearest = pairs[0][0]
            cycle = _shortest_way(nearest, nearest, links, groups)
            yield Cycle(_ending_in_best_cut(cycle, pairs), pairs)


def _ending_in_best_cut(cycle: tuple[Link, ...], pairs: list[_Pair]) -> tuple[Link, ...]:
    """Rotates a cycle so that its last edge is the one whose removal leaves the fewest edges in cycles."""

    def left_in_cycles(last: int) -> int:
        cut = cycle[last].file, cycle[(last + 1) % len(cycle)].file
        rest: dict[str, list[str]] = {file: [] for file, _ in pairs}
        for file, other in pairs:
            if (file, other) != cut:
                rest[file].append(other)
        groups = _groups(rest)
        return sum(groups[file] == groups[other] for file in rest for other in rest[file])

    if len(cycle) > _LONGEST_WEIGHED:
        return cycle
    start = min(reversed(range(len(cycle))), key=left_in_cycles) + 1
    return cycle[start:] + cycle[:start]


def _links(graph: Graph, excepted: frozenset[str], parents: bool) -> _Links:
    links: _Links = {file: {} for file in graph.imports}
    for edge in graph.edges():
        file, _, target = edge
        if file in excepted:
            continue
        loaded = []
        if parents:
            # The packages around a file are loaded before it, so passing through them again starts nothing.
            loaded += [parent for parent in target.parents if not file.startswith(parent.removesuffix("__init__.py"))]
        is_own_package = target.file == file and file.endswith("/__init__.py")
        if target.file and not is_own_package:
            loaded.append(target.file)
        for other in loaded:
            if other in links:
                links[file].setdefault(other, edge.link)
    return links


def _groups(edges: Mapping[str, Iterable[str]]) -> dict[str, str]:
    """Kosaraju's strongly connected components: for each file, one that stands for its group."""
    importers: dict[str, list[str]] = {file: [] for file in edges}
    for file, imported in edges.items():
        for other in imported:
            importers[other].append(file)
    groups: dict[str, str] = {}
    for leader in reversed(_finishing_order(edges)):
        pending = [leader]
        for file in pending:
            if file not in groups:
                groups[file] = leader
                pending += importers[file]
    return groups


def _finishing_order(edges: Mapping[str, Iterable[str]]) -> list[str]:
    """The files in the order in which a depth-first search leaves them."""
    seen = set()
    finished = []
    stack = [("", iter(edges))]  # the search starts at a node that leads to every file
    while stack:
        file, imported = stack[-1]
        unseen = next((other for other in imported if other not in seen), None)
        if unseen:
            seen.add(unseen)
            stack.append((unseen, iter(edges[unseen])))
        else:
            stack.pop()
            finished.append(file)
    return finished[:-1]


def _shortest_way(start: str, end: str, links: _Links, groups: dict[str, str]) -> tuple[Link, ...]:
    reached_by: dict[str, Link] = {}
    queue = [start]
    for file in queue:
        if end in links[file]:
            way = [links[file][end]]
            while way[-1].file != start:
                way.append(reached_by[way[-1].file])
            return tuple(reversed(way))
        for other, link in links[file].items():
            if groups[other] == groups[start] and other not in reached_by:
                reached_by[other] = link
                queue.append(other)
    return ()
