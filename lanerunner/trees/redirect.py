"""Makes a Python process import from one tree whatever it would import from another work tree, or from a copy of one.

A copy of this file runs under the project's interpreter, so it uses only the standard library of Python 3.8.
It starts after every editable install has set itself up: from a `.pth` file in a tree's own environment, and from a
`sitecustomize` in any other. It imports nothing at the start that Python hasn't: a race would not see that cost.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from importlib.machinery import ModuleSpec
    from typing import Any

PROBE = "LANERUNNER_PROBE"
"""The variable that names a profiler's script, and on further lines the arguments of its `start`."""
_SOURCE_FOLDERS = ("src", "lib", "python", "")
_STARTED: "set[tuple[str, str]]" = set()


class Distribution:
    """A package that was installed from a folder, as its `.dist-info` describes it (PEP 610)."""

    def __init__(self, record: str, origin: str, editable: bool) -> None:
        self.record, self.origin, self.editable = record, origin, editable
        self.files = [line.split(",")[0] for line in text_of(f"{record}/RECORD").splitlines()]
        copied = [file for file in self.files if not editable and not file.startswith("..")]
        self.modules = [file for file in copied if file.endswith((".py", ".so"))]
        self.compiled = any(file.endswith(".so") for file in self.modules)
        self.sources = next((folder for folder in _source_folders(origin) if self._comes_from(folder)), None)

    def _comes_from(self, folder: str) -> bool:
        return any(os.path.isfile(os.path.join(folder, file)) for file in self.modules)


def _source_folders(origin: str) -> "list[str]":
    return [os.path.join(origin, name) for name in _SOURCE_FOLDERS]


def distributions(site: str, top: str) -> "Iterator[Distribution]":
    """The packages in `site` that came from a folder. A wheel below `top` counts, if the modules in it lie there."""
    for record in _records(site):
        if not os.access(f"{record}/direct_url.json", os.F_OK):  # few have one, and every run asks
            continue
        described = text_of(f"{record}/direct_url.json")
        first, *escaped = described.partition('"file://')[2].partition('"')[0].split("%")
        path = os.fsencode(first) + b"".join(bytes.fromhex(part[:2]) + os.fsencode(part[2:]) for part in escaped)
        if not path:
            continue
        origin = os.path.realpath(os.fsdecode(path))
        if '"archive_info"' not in described:
            yield Distribution(record, origin, '"editable":true' in described.replace(" ", ""))
        elif origin.startswith(os.path.join(top, "")):
            packed = Distribution(record, os.path.normpath(top), False)
            if packed.sources:
                yield packed


def _records(site: str) -> "list[str]":
    try:
        return [os.path.join(site, name) for name in os.listdir(site) if name.endswith(".dist-info")]
    except OSError:
        return []


def text_of(file: str) -> str:
    try:
        with open(file, "rb") as stream:
            return os.fsdecode(stream.read())
    except OSError:
        return ""


class Redirect:
    """Leads from `source` to `target`. The folders in `kept` are no part of the source, even if they lie in it."""

    def __init__(self, source: str, target: str, kept: "list[str]") -> None:
        self._source, self._target = os.path.join(source, ""), os.path.join(target, "")
        self._sites = [entry for entry in sys.path if os.path.isabs(entry) and _records(entry)]
        folders = (os.path.join(folder, "") for folder in (target, *kept, sys.prefix, sys.base_prefix, *self._sites))
        self._left_alone = tuple(folder for folder in folders if not self._source.startswith(folder))
        self._hidden: set[str] = set()

    def install(self, *, keeps_compiled: bool) -> None:
        """Redirects `sys.path` and every finder.

        A folder that the target lacks stays on the path: it may hold links to the source's modules.
        """
        entries: list[str] = []
        for entry in sys.path:
            if entry in self._sites:
                entries += self._replace_copies(entry, keeps_compiled)
            moved = self._moved(entry)
            entries.append(moved if os.path.isdir(moved) else entry)
        sys.path[:] = dict.fromkeys(entries)
        for finder in sys.meta_path:
            if hasattr(finder, "find_spec"):
                self._wrap(finder)

    def _holds(self, real: str) -> bool:
        folder = real + "/"
        return folder.startswith(self._source) and not folder.startswith(self._left_alone)

    def _moved(self, path: str) -> str:
        """Its place in the target, if it is a part of the source and no installed dependency."""
        if not os.path.isabs(path) or (path + "/").startswith(self._left_alone):
            return path
        real = os.path.realpath(path)
        if not self._holds(real) or "/.lanerunner/" in real:
            return path
        return os.path.normpath(self._target + real[len(self._source) :])

    def _replace_copies(self, site: str, keeps_compiled: bool) -> "Iterator[str]":
        """Hides what `pip install ./folder` copied here, and gives the target's folders that stand for it.

        With `keeps_compiled`, a copy stays if sources can't replace it.
        """
        for package in distributions(site, self._source):
            if not self._holds(package.origin) or (keeps_compiled and (package.compiled or not package.sources)):
                continue
            self._hidden.update(os.path.join(site, file) for file in package.modules)
            if package.sources:
                yield self._moved(package.sources)

    def _wrap(self, finder: "Any") -> None:
        """Redirects a finder in place: programs look for theirs in `sys.meta_path`, and derive from Python's own."""
        find = finder.find_spec
        if isinstance(finder, type) and hasattr(find, "__func__"):
            method = find.__func__
            finder.find_spec = classmethod(lambda cls, *a, **k: self._find(method.__get__(cls), *a, **k))  # type: ignore[attr-defined]
        else:
            finder.find_spec = lambda *a, **k: self._find(find, *a, **k)

    def _find(self, find: "Any", fullname: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        """Calls a finder's own `find_spec`, and leads what it finds in the source to the target."""
        if path:
            path = [self._moved(str(entry)) for entry in path]
        spec: ModuleSpec | None = find(fullname, path, target)
        if spec is None or not spec.has_location or not spec.origin:
            return spec
        file = self._moved(spec.origin)
        if file == spec.origin:
            return None if file in self._hidden else spec
        from importlib.util import spec_from_file_location

        if not os.path.isfile(file):
            return None
        return spec_from_file_location(fullname, file)


def start(sources: "list[str]", target: str, kept: "list[str]", keeps_compiled: bool) -> None:
    """Redirects each source, once, and starts the profiler if a race asks for it."""
    if PROBE in os.environ and not _STARTED:
        script, *arguments = os.environ[PROBE].split("\n")
        probe: dict[str, Any] = {}
        with open(script, "rb") as file:
            exec(file.read(), probe)
        probe["start"](*arguments)
    for source in sources:
        if (source, target) not in _STARTED:
            _STARTED.add((source, target))
            Redirect(source, target, kept).install(keeps_compiled=keeps_compiled)


def lay_over(folders: "list[str]", sites: "list[str]") -> None:
    """Adds a tree's folders to the path, and after them another environment's packages."""
    import site

    sys.path += [folder for folder in folders if folder not in sys.path]
    for folder in sites:
        if folder not in sys.path:
            site.addsitedir(folder)


def run_hidden_sitecustomize(here: str) -> None:
    """Runs the `sitecustomize` that the one in the folder `here` hides."""
    sys.path[:] = [entry for entry in sys.path if entry != here]
    own = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # type: ignore[import-not-found]  # noqa: F401
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", own)
