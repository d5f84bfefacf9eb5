"""Reads what `tsconfig.json` and `jsconfig.json` say about finding modules."""

import json
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from lanerunner.imports.js.files import read, star_match, table, texts
from lanerunner.imports.model import NEEDS_EXTRA, ScanError


class Tsconfig(NamedTuple):
    """With all that it extends. Every path is absolute."""

    paths: dict[str, list[str]]
    base_url: str | None = None
    root_dirs: tuple[str, ...] = ()
    root_dir: str | None = None
    out_dirs: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ()
    included: tuple[str, ...] = ()  # `files`, and `include` up to the first wildcard
    references: tuple[str, ...] = ()

    def mapped(self, specifier: str) -> tuple[str, list[str]]:
        """The pattern of `paths` that applies, and the places to try. The longest text before the `*` wins."""
        if specifier in self.paths:
            return specifier, self.paths[specifier]
        stars = {pattern: star for pattern in self.paths if (star := star_match(pattern, specifier)) is not None}
        if not stars:
            return "", []
        pattern = max(stars, key=lambda pattern: pattern.index("*"))
        return pattern, [stars[pattern].join(target.rsplit("*", 1)) for target in self.paths[pattern]]


NO_TSCONFIG = Tsconfig({})
_Settings = dict[str, tuple[Any, str]]  # name -> its value, and the folder of the file that gives it


class Tsconfigs:
    def __init__(self, in_package: Callable[[str, str], list[str]]) -> None:
        """`in_package` gives the paths that a package specifier may mean, seen from a folder."""
        self._in_package = in_package
        self._nearest: dict[str, Tsconfig] = {}
        self.opened: list[str] = []
        self.loaded: dict[str, Tsconfig] = {}

    def of(self, file: str) -> Tsconfig:
        """The nearest one. If that maps nothing, as in Vite's templates, the one it refers to that has the file."""
        config = self.nearest(os.path.dirname(file))
        if config.paths or config.base_url:
            return config
        referred = (self._load(reference) for reference in config.references if os.path.isfile(reference))
        holders = (each for each in referred if any(f"{file}/".startswith(f"{path}/") for path in each.included))
        return next(holders, config)

    def nearest(self, folder: str) -> Tsconfig:
        if folder not in self._nearest:
            own = next(filter(os.path.isfile, (f"{folder}/tsconfig.json", f"{folder}/jsconfig.json")), None)
            parent = os.path.dirname(folder)
            self._nearest[folder] = (
                self._load(own) if own else NO_TSCONFIG if parent == folder else self.nearest(parent)
            )
        return self._nearest[folder]

    def _load(self, file: str) -> Tsconfig:
        if file not in self.loaded:
            self.loaded[file] = _build(self._settings(file, ()), os.path.dirname(file))
        return self.loaded[file]

    def _settings(self, file: str, extended_by: tuple[str, ...]) -> _Settings:
        if file in extended_by:
            raise ScanError("extends itself, directly or through another file", file=file)
        written, folder = _parse(file), os.path.dirname(file)
        self.opened.append(file)
        settings: _Settings = {}
        for base in texts(written.get("extends")):
            paths = [os.path.join(folder, base)] if base.startswith((".", "/")) else self._in_package(folder, base)
            candidates = (each for path in paths for each in (path, f"{path}.json", f"{path}/tsconfig.json"))
            # One that is missing is generated or not installed. The imports that need it are reported as unresolved.
            if found := next(filter(os.path.isfile, candidates), None):
                settings |= self._settings(os.path.normpath(found), (*extended_by, file))
        settings.pop("references", None)  # the one key that isn't inherited
        own = {key: written[key] for key in ("files", "include", "references") if key in written}
        return settings | {key: (value, folder) for key, value in (table(written.get("compilerOptions")) | own).items()}


def _build(settings: _Settings, home: str) -> Tsconfig:
    def absolute(path: str, folder: str) -> str:
        return os.path.normpath(os.path.join(folder, path.replace("\\", "/").replace("${configDir}", home)))

    def places(*keys: str) -> tuple[str, ...]:
        given = (settings[key] for key in keys if key in settings)
        return tuple(absolute(path, folder) for value, folder in given for path in texts(value))

    base_url = next(iter(places("baseUrl")), None)
    written, folder = settings.get("paths", (None, home))
    paths = {
        pattern: [absolute(target, base_url or folder) for target in texts(targets)]
        for pattern, targets in table(written).items()
    }
    listed = settings.get("references", (None, home))[0]
    references = [table(each).get("path") for each in listed] if isinstance(listed, list) else []
    included = places("files", "include") if settings.keys() & {"files", "include"} else (home,)
    return Tsconfig(
        paths or _framework_paths(home),
        base_url,
        root_dirs=places("rootDirs"),
        root_dir=next(iter(places("rootDir")), None),
        out_dirs=places("outDir", "declarationDir"),
        conditions=tuple(texts(settings.get("customConditions", (None, home))[0])),
        suffixes=tuple(texts(settings.get("moduleSuffixes", (None, home))[0])),
        included=tuple(re.sub(r"/[^/]*[*?].*", "", path) for path in included),
        references=tuple(
            absolute(path if path.endswith(".json") else f"{path}/tsconfig.json", home) for path in texts(references)
        ),
    )


def _framework_paths(home: str) -> dict[str, list[str]]:
    """SvelteKit and Nuxt write their aliases into a file that is generated, and so missing from a fresh checkout."""

    def uses(framework: str) -> bool:
        return any(os.path.isfile(f"{home}/{framework}.config.{extension}") for extension in ("js", "ts"))

    aliases = {}
    if uses("svelte"):
        aliases = {"$lib": f"{home}/src/lib"}
    elif uses("nuxt") and not os.path.isdir(f"{home}/.nuxt"):
        sources = f"{home}/app" if os.path.isdir(f"{home}/app") else home
        aliases = {"~": sources, "@": sources, "~~": home, "@@": home, "#shared": f"{home}/shared"}
    return {name + rest: [folder + rest] for name, folder in aliases.items() for rest in ("", "/*")}


def _parse(file: str) -> dict[str, Any]:
    """These files may have comments and trailing commas, or be empty."""
    import webencodings

    text = webencodings.decode(read(file), "utf-8")[0]
    try:
        return table(json.loads(text))  # hundreds of times faster than json5
    except (ValueError, RecursionError):
        pass
    try:
        import json5
    except ImportError:
        raise ScanError(NEEDS_EXTRA, file=file) from None
    try:
        return table(next(iter(json5.loads(f"[{text}\n]")), None))
    except (ValueError, RecursionError) as error:
        place = re.match(r"<string>:(\d+) (.*)", str(error))
        raise ScanError(f"is not valid JSON: {place[2] if place else error}", place and int(place[1]), file) from None
