"""Walks from the entries to every file that they load."""

from collections.abc import MutableMapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from lanerunner.imports.folders import Folders
from lanerunner.imports.model import COMPUTED, Link, Target
from lanerunner.imports.python.resolver import PythonResolver
from lanerunner.imports.sources import Sources

if TYPE_CHECKING:
    from lanerunner.imports.js.resolver import JsResolver


class Graph(NamedTuple):
    imports: dict[str, list[tuple[int, Target]]]  # file -> (line, target); the files nearest to an entry come first
    reached_by: dict[str, Link | None]  # the last link of a shortest chain to each file; None for an entry

    def chain(self, file: str) -> tuple[Link, ...]:
        links = []
        while link := self.reached_by[file]:
            links.append(link)
            file = link.file
        return tuple(reversed(links))


class Walker:
    def __init__(self, root: str, roots: tuple[str, ...], cache: MutableMapping[str, Any]) -> None:
        self._root = root
        self._folders = Folders(root, roots)
        self._sources = Sources(cache)
        self._python = PythonResolver(self._folders, self._sources)

    @cached_property
    def _js(self) -> "JsResolver":
        from lanerunner.imports.js.resolver import JsResolver

        return JsResolver(self._root, self._folders)

    def walk(self, entries: tuple[str, ...], *, transitive: bool, ignore_type_checking: bool) -> Graph:
        """Breadth first, so that the first chain to reach a file is a shortest one."""
        for root in self._folders.roots:
            self._folders.listing(root)  # a root that isn't there must not look like one with nothing to follow
        graph = Graph({}, dict.fromkeys(sorted(entries)))
        queue = list(graph.reached_by)
        for file in queue:
            is_entry = graph.reached_by[file] is None
            # Of the files that an import reaches, only JavaScript ones can lack an extension.
            language, scan = self._sources.scan(file, None if is_entry else "javascript")
            resolve = self._python.resolve if language == "python" else self._js.resolve
            loads = graph.imports[file] = [
                (written.line, target)
                for written in scan.imports
                if not (ignore_type_checking and written.typing_only)
                for target in ([COMPUTED] if written.module is None else resolve(file, written))
            ]
            if not transitive:
                continue
            if is_entry and file.endswith(".py") and (package := self._python.package_of(file)).names:
                loads = [*loads, (1, package)]
            for line, target in loads:
                for loaded in (*target.parents, target.file):
                    if loaded and loaded not in graph.reached_by:
                        graph.reached_by[loaded] = Link(file, line, target.label)
                        queue.append(loaded)
        return graph
