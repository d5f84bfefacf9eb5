"""`layers`, `independent` and `exhaustive`: which parts of a project may reach which. Only written imports count."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from lanerunner.gates.graph import Graph
from lanerunner.gates.imports import Edge, is_python
from lanerunner.gates.naming import Prefixes, plain_prefix, source_files, stem_of

_Chain = tuple[Edge, ...]


class Crossing(NamedTuple):
    """A chain of imports from one prefix to another, through files of none."""

    source: str
    reached: str
    edges: _Chain


class Parts:
    """Divides the files of a graph among some prefixes. Where one lies inside another, the inner one has the file."""

    def __init__(self, prefixes: Sequence[str], graph: Graph) -> None:
        self._graph = graph
        self._prefixes = Prefixes(sorted(prefixes, key=len, reverse=True))
        self._as_written = {plain_prefix(prefix): prefix for prefix in prefixes}
        self._owners: dict[str, str | None] = {}
        self.files: dict[str | None, list[str]] = {prefix: [] for prefix in (*prefixes, None)}
        for file in graph.imports:
            self.files[self.owner(file)].append(file)

    def owner(self, path: str | None) -> str | None:
        """The prefix that a path belongs to."""
        if path is None:
            return None
        if path not in self._owners:
            self._owners[path] = self._innermost(path)
        return self._owners[path]

    def _innermost(self, path: str) -> str | None:
        uncovered = {}  # for each prefix that covers a name of the path, how much of that name is left
        for name in self._graph.naming.names(path):
            prefix = self._prefixes.covering([name])
            if prefix:
                uncovered[prefix] = len(name.text) - len(prefix)
        if not uncovered:
            return None
        return self._as_written[min(uncovered, key=uncovered.__getitem__)]

    def crossings(
        self, is_refused: Callable[[str, str], bool], excepted: frozenset[str], *, chains: bool
    ) -> Iterator[Crossing]:
        """Finds the refused ways from one prefix to another.

        These are each direct import, and with `chains` a shortest chain for each first edge and each last edge.
        """
        last_edges: dict[str, list[Edge]] = {}  # the imports of each prefix by files of none
        importers: dict[str, list[Edge]] = {}  # the imports of each file of none by other such files
        if chains:
            for edge in self._edges(None):
                reached = self.owner(edge.target.place)
                if not reached:
                    importers.setdefault(edge.target.file or "", []).append(edge)
                elif edge.file not in excepted:
                    last_edges.setdefault(reached, []).append(edge)
        ways = {reached: _ways_to(edges, importers) for reached, edges in last_edges.items()}
        for source in filter(None, self.files):
            first_edges = []
            for edge in self._edges(source):
                if edge.file in excepted:
                    continue
                reached = self.owner(edge.target.place)
                if not reached:
                    first_edges.append(edge)
                elif reached != source and is_refused(source, reached):
                    yield Crossing(source, reached, (edge,))
            goals = [reached for reached in ways if reached != source and is_refused(source, reached)]
            if not goals:
                continue
            arrivals = self._arrivals(first_edges)
            for reached in goals:
                for chain in _chains(first_edges, last_edges[reached], ways[reached], arrivals):
                    yield Crossing(source, reached, chain)

    def _edges(self, prefix: str | None) -> Iterator[Edge]:
        """The imports of the project's own modules by the files of a prefix."""
        return (edge for edge in self._graph.edges(self.files[prefix]) if edge.target.place)

    def _arrivals(self, first_edges: list[Edge]) -> dict[str, Edge]:
        """For each file of no prefix that these edges lead to, the last edge of a shortest chain."""
        arrivals: dict[str, Edge] = {}
        queue = list(first_edges)
        for edge in queue:
            file = edge.target.file
            if file and file in self._graph.imports and file not in arrivals and not self.owner(file):
                arrivals[file] = edge
                queue += self._graph.edges([file])
        return arrivals

    def unlisted(self, root: str, excepted: frozenset[str]) -> dict[str, str]:
        """The packages and modules that lie beside the prefixes and are in none, each with one of its files.

        The project's root also holds tests, tools and settings, so there only a folder that the gate reads counts.
        """
        paths = [path for prefix in self._as_written for path in self._graph.naming.paths(prefix)]
        paths = [path for path in paths if any(source_files(path))]
        holders = {str(parent) for path in paths for parent in PurePath(path).parents}
        languages = {is_python(file) for path in paths for file in source_files(path)}
        unlisted: dict[str, str] = {}
        for container in sorted({os.path.dirname(path) for path in paths}):
            files: Iterable[str] = self._graph.imports
            if container != root:
                files = source_files(container)
            for file in files:
                if not file.startswith(f"{container}/") or is_python(file) not in languages:
                    continue
                if file in excepted or self.owner(file):
                    continue
                path = file
                while os.path.dirname(path) not in holders:
                    path = os.path.dirname(path)
                if path != file or (os.path.dirname(file) != root and self._is_module(file)):
                    unlisted.setdefault(stem_of(path), file)
        return unlisted

    def _is_module(self, file: str) -> bool:
        """Whether a file could be a layer: it is not its folder's own, a declaration, or a test that isn't read."""
        name = os.path.splitext(os.path.basename(file))[0]
        if name in ("__init__", "index") or name.endswith(".d"):
            return False
        return "." not in name or file in self._graph.imports


def _ways_to(last_edges: list[Edge], importers: dict[str, list[Edge]]) -> dict[str, Edge]:
    """For each file from which one of these edges can be reached, the first edge of a shortest way."""
    ways: dict[str, Edge] = {}
    queue = list(last_edges)
    for edge in queue:
        if edge.file not in ways:
            ways[edge.file] = edge
            queue += importers.get(edge.file, ())
    return ways


def _chains(
    first_edges: list[Edge], last_edges: list[Edge], ways: dict[str, Edge], arrivals: dict[str, Edge]
) -> Iterator[_Chain]:
    """A shortest chain onward from each first edge, and then one back from each last edge that none of those has."""
    ends = set()
    for first in first_edges:
        chain = [first]
        while edge := ways.get(chain[-1].target.file or ""):
            chain.append(edge)
        if len(chain) > 1:
            ends.add(chain[-1])
            yield tuple(chain)
    for last in last_edges:
        chain = [last]
        while edge := arrivals.get(chain[-1].file):
            chain.append(edge)
        if len(chain) > 1 and last not in ends:
            yield tuple(reversed(chain))
