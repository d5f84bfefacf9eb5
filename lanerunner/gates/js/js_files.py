"""From a path without its extension, or a folder, to the file that Node or TypeScript would take."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from lanerunner.gates.imports import ScanError
from lanerunner.gates.sources import read

JS = (".js", ".jsx", ".mjs", ".cjs")
TS = (".ts", ".tsx", ".mts", ".cts")
COMPONENTS = (".vue", ".svelte", ".astro")
DECLARATIONS = ("types", "typings")  # the keys of a package.json
_COMPILED_FROM = {".js": (".ts", ".tsx"), ".jsx": (".tsx",), ".mjs": (".mts",), ".cjs": (".cts",)}
_DECLARED_IN = {".mjs": ".d.mts", ".cjs": ".d.cts"}


class Files:
    """Finds files and reads each package.json. It remembers the answers for the length of one walk."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, bool, tuple[str, ...]], str | None] = {}
        self._manifests: dict[str, dict[str, Any] | None] = {}
        self.opened: list[str] = []  # each package.json
        self._above: dict[str, tuple[str, ...]] = {}

    def find(self, path: str, prefer_ts: bool = True, suffixes: tuple[str, ...] = ()) -> str | None:
        """The file that a path stands for. `suffixes` are tried before the extension, as in `menu.ios.ts`."""
        key = path, prefer_ts, suffixes
        if key not in self._found:
            candidates = self._candidates(path, prefer_ts)
            if suffixes:
                parts = map(os.path.splitext, candidates)
                candidates = (stem + suffix + extension for stem, extension in parts for suffix in (*suffixes, ""))
            self._found[key] = next(filter(os.path.isfile, candidates), None)
        return self._found[key]

    def manifest(self, folder: str) -> dict[str, Any] | None:
        """The folder's package.json."""
        if folder not in self._manifests:
            file = f"{folder}/package.json"
            self._manifests[folder] = None
            if os.path.isfile(file):
                self._manifests[folder] = _read_manifest(file)
                self.opened.append(file)
        return self._manifests[folder]

    def above(self, folder: str) -> tuple[str, ...]:
        """The folder and those around it, nearest first."""
        if folder not in self._above:
            parent = os.path.dirname(folder)
            if parent == folder:
                self._above[folder] = (folder,)
            else:
                self._above[folder] = (folder, *self.above(parent))
        return self._above[folder]

    def _candidates(self, path: str, prefer_ts: bool) -> Iterator[str]:
        names_folder = path.endswith(("/", "/.", "/.."))
        path = os.path.normpath(path)
        if not names_folder:
            yield from _spellings(path, prefer_ts)
        if os.path.isdir(path):
            manifest = self.manifest(path) or {}
            for main in texts(manifest.get("main")):
                main = os.path.normpath(os.path.join(path, main))
                yield from _spellings(main, prefer_ts)
                yield from _spellings(f"{main}/index", prefer_ts)
            yield from _spellings(f"{path}/index", prefer_ts)
            for declaration in texts([manifest.get(key) for key in DECLARATIONS]):
                yield os.path.normpath(f"{path}/{declaration}")
        yield from (f"{path}.vue", f"{path}/index.vue")  # Vue's bundler settings let the extension go


def _spellings(path: str, prefer_ts: bool) -> list[str]:
    """The files that a path may mean by its extension, in the order in which they are tried."""
    stem, extension = os.path.splitext(path)
    typescript = [stem + each for each in _COMPILED_FROM.get(extension, ())] + [path + each for each in TS]
    javascript = [path, *(path + each for each in JS)]
    declared = stem if extension in JS else path
    declaration = declared + _DECLARED_IN.get(extension, ".d.ts")
    if extension in TS + COMPONENTS:
        return [path, *typescript, *javascript, declaration]
    if prefer_ts:
        return [*typescript, *javascript, declaration, f"{path}.json"]
    return [*javascript, *typescript, declaration, f"{path}.json"]


def _read_manifest(file: str) -> dict[str, Any]:
    try:
        return table(json.loads(read(file)))
    except (ValueError, RecursionError) as error:
        raise ScanError(f"is not valid JSON: {error}", getattr(error, "lineno", 1), file) from None


def table(value: Any) -> dict[str, Any]:
    """A setting that should be an object. The tools pass over one of another type."""
    return value if isinstance(value, dict) else {}


def texts(value: Any) -> list[str]:
    """A setting that is a text or a list of texts."""
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, str)]


def star_matches(patterns: Iterable[str], text: str) -> dict[str, str]:
    """For each pattern with one `*` that matches `text`, what the star stands for."""
    matches = {}
    for pattern in patterns:
        head, star, tail = pattern.partition("*")
        if star and len(text) >= len(head) + len(tail) and text.startswith(head) and text.endswith(tail):
            matches[pattern] = text[len(head) : len(text) - len(tail)]
    return matches
