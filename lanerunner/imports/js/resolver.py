"""Finds what a JavaScript or TypeScript specifier leads to."""

import json
import os
from collections.abc import Iterator
from itertools import takewhile

from lanerunner.imports.folders import Folders
from lanerunner.imports.model import Import, Name, Target
from lanerunner.imports.stdlib import NODE

_JS = (".js", ".jsx", ".mjs", ".cjs")
_TS = (".ts", ".tsx", ".mts", ".cts")
_COMPILED_FROM = {".js": (".ts", ".tsx"), ".jsx": (".tsx",), ".mjs": (".mts",), ".cjs": (".cts",)}


class JsResolver:
    def __init__(self, root: str, folders: Folders) -> None:
        self._root = root.rstrip("/") + "/"
        self._real_root = os.path.realpath(root).rstrip("/") + "/"
        self._folders = folders
        self._real: dict[str, str] = {}

    def resolve(self, importer: str, written: Import) -> list[Target]:
        label = written.module or ""
        specifier = label.partition("?")[0]  # bundlers take options there
        prefer_ts = importer.endswith(_TS)
        if specifier in (".", "..") or specifier.startswith(("./", "../", "/")):
            path = os.path.join(os.path.dirname(self._follow_links(importer)), specifier.partition("#")[0])
            file = _find(path, prefer_ts)
            place = file or os.path.normpath(path)
            aliases = self._names(self._follow_links(file)) if file else ()
            if "/node_modules/" in place:
                aliases += (Name(place.rpartition("/node_modules/")[2], "/"),)
            return [Target(label, self._names(place), aliases, self._source(file))]

        bare = specifier.removeprefix("node:")
        if bare != specifier or bare in NODE:
            names = (Name(f"node:{bare}", "/"), Name(bare, "/"))
            return [Target(label, names, stdlib=True)]
        specifier = os.path.normpath(specifier)
        files = (_find(os.path.join(root, specifier), prefer_ts) for root in self._folders.roots)
        file = next((file for file in files if file and file != importer), None)
        names_of_file = self._names(file) if file else ()
        return [Target(label, (Name(specifier, "/"), *names_of_file), (), self._source(file), guessed=True)]

    def _names(self, path: str) -> tuple[Name, ...]:
        """For `core/db.js`: that, `core/db` and `core.db`."""
        names = []
        for spelling in self._folders.spellings(path):
            stem = os.path.splitext(spelling)[0] if spelling.endswith(_JS + _TS) else spelling
            dotted = ".".join(takewhile(lambda part: "." not in part, stem.split("/")))
            names += [Name(spelling, "/"), Name(stem, "/"), Name(dotted)]
        return tuple(names)

    def _source(self, file: str | None) -> str | None:
        """Data, styles and images are judged by name, and not read."""
        return self._follow_links(file) if file and os.path.splitext(file)[1] in (*_JS, *_TS, "") else None

    def _follow_links(self, file: str) -> str:
        """Node knows a module by its real path. A link above the project's root is left as it is."""
        if file not in self._real:
            real = os.path.realpath(file)
            inside = real.startswith(self._real_root)
            self._real[file] = self._root + real.removeprefix(self._real_root) if inside else real
        return self._real[file]


def _find(path: str, prefer_ts: bool) -> str | None:
    return next(filter(os.path.isfile, _candidates(path, prefer_ts)), None)


def _candidates(path: str, prefer_ts: bool) -> Iterator[str]:
    names_folder = path.endswith(("/", "/.", "/.."))
    path = os.path.normpath(path)
    if not names_folder:
        yield from _files(path, prefer_ts)
    if main := _main(path):
        main = os.path.normpath(os.path.join(path, main))
        yield from _files(main, prefer_ts)
        yield from _files(f"{main}/index", prefer_ts)
    yield from _files(f"{path}/index", prefer_ts)


def _files(path: str, prefer_ts: bool) -> list[str]:
    stem, extension = os.path.splitext(path)
    typescript = [stem + each for each in _COMPILED_FROM.get(extension, ())] + [path + each for each in _TS]
    javascript = [path, *(path + each for each in _JS)]
    declarations = [f"{stem if extension in _JS else path}.d.ts"]
    return (typescript + javascript if prefer_ts else javascript + typescript) + declarations + [f"{path}.json"]


def _main(folder: str) -> str | None:
    """The `main` of the folder's package.json. Node refuses a damaged one, so nothing can hide behind it."""
    file = f"{folder}/package.json"
    if not os.path.isfile(file):
        return None
    try:
        with open(file, "rb") as stream:
            manifest = json.load(stream)
    except (OSError, ValueError, RecursionError):
        return None
    main = manifest.get("main") if isinstance(manifest, dict) else None
    return main if isinstance(main, str) else None
