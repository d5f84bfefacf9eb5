"""Walks from the entries to every file that they load."""

from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from lanerunner.imports.folders import Folders
from lanerunner.imports.model import COMPUTED, Link, ScanError, Target
from lanerunner.imports.naming import Alias, Naming
from lanerunner.imports.python.resolver import PythonResolver
from lanerunner.imports.python.search_path import SearchPath, SearchPaths
from lanerunner.imports.sources import Sources

if TYPE_CHECKING:
    from lanerunner.imports.js.resolver import JsResolver


class Graph(NamedTuple):
    imports: dict[str, list[tuple[int, Target]]]  # file -> (line, target); the files nearest to an entry come first
    reached_by: dict[str, Link | None]  # the last link of a shortest chain to each file; None for an entry
    naming: Naming
    unmatched_ignores: list[str]
    settings_files: list[str]  # each package.json and tsconfig.json that was read

    def chain(self, file: str) -> tuple[Link, ...]:
        links = []
        while link := self.reached_by[file]:
            links.append(link)
            file = link.file
        return tuple(reversed(links))


class Walker:
    def __init__(
        self,
        root: str,
        roots: tuple[str, ...],
        entries: Sequence[str],
        cache: MutableMapping[str, Any],
        *,
        ignore_type_checking: bool = False,
    ) -> None:
        self._root = root
        self._folders = Folders(root, roots)
        for each in roots:
            self._folders.listing(each)  # a root that isn't there must not look like one with nothing to follow
        self._sources = Sources(cache)
        self._ignore_type_checking = ignore_type_checking
        self._entries = {file: self._sources.scan(file) for file in sorted(entries)}
        python = {file: scan for file, (language, scan) in self._entries.items() if language == "python"}
        self._search_paths = SearchPaths(root, self._folders, python)
        self._resolvers: dict[SearchPath, PythonResolver] = {}
        self._has_js = len(python) < len(self._entries)

    @cached_property
    def _js(self) -> "JsResolver":
        from lanerunner.imports.js.resolver import JsResolver

        return JsResolver(self._root, self._folders)

    def walk(self, *, transitive: bool = True, parents: bool = True, ignored: Sequence[str] = ()) -> Graph:
        """Breadth first, so that the first chain to reach a file is a shortest one."""
        # A file finds its modules where the entry that reached it first does.
        paths = {file: self._search_paths.of(file) for file in self._entries}
        implied = {folder for path in set(paths.values()) for folders in path for folder in folders}
        folders = self._folders.with_bases(implied)
        graph = Graph({}, dict.fromkeys(self._entries), Naming(folders, self._aliases()), [], [])
        if ignored:
            from lanerunner.imports.ignores import Ignores

            if self._has_js:
                self.walk(transitive=transitive)  # an edge may be written with any alias that a file on the way has
            ignores = Ignores(ignored, graph.naming.names)
        queue = list(graph.reached_by)
        packaged: set[tuple[str, SearchPath]] = set()  # the folders whose package an entry has loaded
        for file in queue:
            loads = self._imports(file, paths[file])
            loads = graph.imports[file] = ignores.without(file, loads) if ignored else loads
            if not transitive:
                continue
            folder = file.rpartition("/")[0], paths[file]
            if parents and file in self._entries and file.endswith(".py") and folder not in packaged:
                packaged.add(folder)
                package = self._python(paths[file]).package_of(file)
                loads = [*loads, (1, package)] if package.names else loads
            for line, target in loads:
                for loaded in (*target.parents, target.file) if parents else (target.file,):
                    if loaded and loaded not in graph.reached_by:
                        graph.reached_by[loaded] = Link(file, line, target.label)
                        paths[loaded] = paths[file]
                        queue.append(loaded)
        if ignored:
            # An import that the entries don't reach is still there to be ignored.
            for importer, _ in list(ignores.unmatched.values()):
                for file in graph.naming.files(importer.prefix) if importer.prefix else ():
                    if file not in graph.imports and importer.matches(graph.naming.names(file)):
                        with suppress(ScanError):
                            ignores.without(file, self._imports(file, self._search_paths.of(file)))
            graph.unmatched_ignores.extend(ignores.unmatched)
        graph.settings_files.extend(self._js.settings_files() if self._has_js else ())
        return graph

    def _imports(self, file: str, path: SearchPath) -> list[tuple[int, Target]]:
        # Of the files that an import reaches, only JavaScript ones can lack an extension.
        language, scan = self._entries.get(file) or self._sources.scan(file, "javascript")
        resolve = self._python(path).resolve if language == "python" else self._js.resolve
        return [
            (written.line, target)
            for written in scan.imports
            if not (self._ignore_type_checking and written.typing_only)
            for target in ([COMPUTED] if written.module is None else resolve(file, written))
        ]

    def _python(self, path: SearchPath) -> PythonResolver:
        if path not in self._resolvers:
            self._resolvers[path] = PythonResolver(self._folders, self._sources, path, self._search_paths)
        return self._resolvers[path]

    def _aliases(self) -> Iterator[Alias]:
        if self._has_js:
            yield from self._js.aliases()
