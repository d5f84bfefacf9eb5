"""The import graph: a walk from the entries to every file that they load, less the edges in `ignore_imports`."""

from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from lanerunner.gates.imports import COMPUTED, Edge, Link, Name, ScanError, Target, is_python
from lanerunner.gates.naming import Alias, ModulePattern, Naming
from lanerunner.gates.python.py_resolver import PythonResolver, SearchPath, SearchPaths
from lanerunner.gates.sources import Folders, Sources

if TYPE_CHECKING:
    from lanerunner.gates.js.js_resolver import JsResolver

Imports = list[tuple[int, Target]]
"""Those of one file, each with its line."""


class Graph(NamedTuple):
    imports: dict[str, Imports]  # by file; those nearest to an entry come first
    reached_by: dict[str, Link | None]  # the last link of a shortest chain to each file; None for an entry
    naming: Naming
    unmatched_ignores: list[str]
    settings_files: list[str]  # each package.json and tsconfig.json that was read
    dependencies: set[str]  # the packages that those files declare

    def edges(self, files: Iterable[str] | None = None) -> Iterator[Edge]:
        """The imports of these files, or of all."""
        if files is None:
            files = self.imports
        for file in files:
            for line, target in self.imports[file]:
                yield Edge(file, line, target)

    def chain(self, file: str) -> tuple[Link, ...]:
        """A shortest chain of imports from an entry to the file."""
        links = []
        while link := self.reached_by[file]:
            links.append(link)
            file = link.file
        return tuple(reversed(links))


class Ignores:
    """Leaves out the edges that `ignore_imports` lists, and remembers which entries have matched none."""

    def __init__(self, entries: Iterable[str], naming: Naming) -> None:
        self._patterns = {entry: tuple(map(ModulePattern, entry.split("->"))) for entry in entries}
        self.unmatched = dict(self._patterns)
        self._naming = naming

    def kept(self, file: str, imports: Imports) -> Imports:
        """The imports of `file` that no entry matches."""
        if not self._patterns:
            return imports
        names = self._naming.names(file)
        applying = {
            entry: imported for entry, (importer, imported) in self._patterns.items() if importer.matches(names)
        }
        if not applying:
            return imports
        separator = "." if is_python(file) else "/"
        kept = []
        for line, target in imports:
            modules = self._names_of(target, separator)
            matching = [entry for entry, imported in applying.items() if imported.matches(modules)]
            for entry in matching:
                self.unmatched.pop(entry, None)
            if not matching:
                kept.append((line, target))
        return kept

    def _names_of(self, target: Target, separator: str) -> tuple[Name, ...]:
        """The names by which an entry of `ignore_imports` may call a target."""
        written: tuple[Name, ...] = ()
        if target.module:
            written = (Name(target.module, separator),)
        if target.place:
            return written + self._naming.names(target.place)
        # In `from a import b`, with `a` installed, there is no telling whether `b` is a module.
        return written + target.names


class Walker:
    """Builds the graph for some entries. Every path is absolute."""

    def __init__(
        self,
        root: str,
        roots: tuple[str, ...],
        entries: Sequence[str],
        cache: MutableMapping[str, Any],
        *,
        ignore_type_checking: bool = False,
        cores: int = 1,
    ) -> None:
        self._root = root
        self._folders = Folders(root, roots)
        for each in roots:
            self._folders.listing(each)  # a root that isn't there must not look like one with nothing to follow
        self._sources = Sources(cache)
        self._ignore_type_checking = ignore_type_checking
        self._entries = self._sources.scan_all(sorted(entries), cores)
        python = {file: scan for file, (language, scan) in self._entries.items() if language == "python"}
        self._search_paths = SearchPaths(root, self._folders, python)
        self._resolvers: dict[SearchPath, PythonResolver] = {}
        self._has_js = len(python) < len(self._entries)

    def walk(self, *, transitive: bool = True, parents: bool = True, ignored: Sequence[str] = ()) -> Graph:
        """Walks breadth first, so that the first chain to reach a file is a shortest one."""
        if ignored and self._has_js:
            self.walk(transitive=transitive)  # an edge may be written with any alias that a file on the way has
        # A file finds its modules where the entry that reached it first does.
        paths = {file: self._search_paths.of(file) for file in self._entries}
        implied = {folder for path in set(paths.values()) for folders in path for folder in folders}
        naming = Naming(self._folders.with_bases(implied), self._aliases)
        graph = Graph({}, dict.fromkeys(self._entries), naming, [], [], set())
        ignores = Ignores(ignored, naming)
        queue = list(self._entries)
        for file in queue:
            imports = ignores.kept(file, self._imports(file, paths[file]))
            graph.imports[file] = imports
            if not transitive:
                continue
            if parents and file in self._entries and file.endswith(".py"):
                imports = [*imports, *self._own_package(file, paths[file])]
            for line, target in imports:
                files: tuple[str | None, ...] = (target.file,)
                if parents:
                    files = target.parents + files
                for loaded in files:
                    if loaded and loaded not in graph.reached_by:
                        graph.reached_by[loaded] = Link(file, line, target.label)
                        paths[loaded] = paths[file]
                        queue.append(loaded)
        self._match_unreached(ignores, graph)
        graph.unmatched_ignores.extend(ignores.unmatched)
        if self._has_js:
            graph.settings_files.extend(self._js.settings_files())
            graph.dependencies.update(self._js.dependencies())
        return graph

    def _imports(self, file: str, path: SearchPath) -> Imports:
        # Of the files that an import reaches, only JavaScript ones can lack an extension.
        language, scan = self._entries.get(file) or self._sources.scan(file, "javascript")
        resolver = self._resolver_for(language, path)
        imports = []
        for written in scan.imports:
            if self._ignore_type_checking and written.typing_only:
                continue
            if written.module is None:
                imports.append((written.line, COMPUTED))
                continue
            for target in resolver.resolve(file, written):
                imports.append((written.line, target))
        return imports

    def _resolver_for(self, language: str, path: SearchPath) -> "PythonResolver | JsResolver":
        if language == "python":
            return self._python(path)
        return self._js

    def _own_package(self, entry: str, path: SearchPath) -> Imports:
        """The package that Python loads before an entry, as if its first line imported it."""
        package = self._python(path).package_of(entry)
        if not package.names:
            return []
        return [(1, package)]

    def _match_unreached(self, ignores: Ignores, graph: Graph) -> None:
        """Tries the unmatched ignores on files that no entry reaches: an import there doesn't make them stale."""
        for importer, _ in list(ignores.unmatched.values()):
            if not importer.prefix:
                continue
            for file in graph.naming.files(importer.prefix):
                if file not in graph.imports and importer.matches(graph.naming.names(file)):
                    with suppress(ScanError):
                        ignores.kept(file, self._imports(file, self._search_paths.of(file)))

    def _python(self, path: SearchPath) -> PythonResolver:
        if path not in self._resolvers:
            self._resolvers[path] = PythonResolver(self._folders, self._sources, path, self._search_paths)
        return self._resolvers[path]

    @cached_property
    def _js(self) -> "JsResolver":
        from lanerunner.gates.js.js_resolver import JsResolver

        return JsResolver(self._root, self._folders)

    def _aliases(self) -> Iterable[Alias]:
        if not self._has_js:
            return ()
        return self._js.aliases()
