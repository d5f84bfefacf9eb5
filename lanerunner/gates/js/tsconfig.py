"""Reads what `tsconfig.json` and `jsconfig.json` say about finding modules."""

import json
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from lanerunner.gates.imports import NEEDS_EXTRA, ScanError
from lanerunner.gates.js.js_files import star_matches, table, texts
from lanerunner.gates.naming import is_within
from lanerunner.gates.sources import read


class Tsconfig(NamedTuple):
    """The settings of one file, with all that it extends. Every path is absolute."""

    paths: dict[str, list[str]]
    base_url: str | None = None
    root_dirs: tuple[str, ...] = ()
    root_dir: str | None = None
    out_dirs: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ()
    included: tuple[str, ...] = ()  # `files`, and `include` up to the first wildcard
    references: tuple[str, ...] = ()
    module: str = ""  # the form to which imports are compiled, in lower case; "" if it isn't known
    compiles_js: bool = False

    def mapped(self, specifier: str) -> tuple[str, list[str]]:
        """The pattern of `paths` that applies, and the places to try. The longest text before the `*` wins."""
        if specifier in self.paths:
            return specifier, self.paths[specifier]
        stars = star_matches(self.paths, specifier)
        if not stars:
            return "", []
        pattern = max(stars, key=lambda pattern: pattern.index("*"))
        return pattern, [stars[pattern].join(target.rsplit("*", 1)) for target in self.paths[pattern]]


NO_TSCONFIG = Tsconfig({})
_Settings = dict[str, tuple[Any, str]]  # name -> its value, and the folder of the file that gives it


class Tsconfigs:
    """Finds and reads the settings that apply to a file."""

    def __init__(self, in_package: Callable[[str, str], list[str]]) -> None:
        """`in_package` gives the paths that a package specifier may mean, seen from a folder."""
        self._in_package = in_package
        self._nearest: dict[str, Tsconfig] = {}
        self.opened: list[str] = []
        self.loaded: dict[str, Tsconfig] = {}

    def of(self, file: str) -> Tsconfig:
        """The nearest settings. If they map nothing, as in Vite's templates, those they refer to that have the file."""
        config = self.nearest(os.path.dirname(file))
        if config.paths or config.base_url:
            return config
        for reference in filter(os.path.isfile, config.references):
            referred = self._load(reference)
            if any(is_within(file, path) for path in referred.included):
                return referred
        return config

    def nearest(self, folder: str) -> Tsconfig:
        if folder not in self._nearest:
            own = next(filter(os.path.isfile, (f"{folder}/tsconfig.json", f"{folder}/jsconfig.json")), None)
            parent = os.path.dirname(folder)
            if own:
                self._nearest[folder] = self._load(own)
            elif parent == folder:
                self._nearest[folder] = NO_TSCONFIG
            else:
                self._nearest[folder] = self.nearest(parent)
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
            paths = [os.path.join(folder, base)]
            if not base.startswith((".", "/")):
                paths = self._in_package(folder, base)
            candidates = (each for path in paths for each in (path, f"{path}.json", f"{path}/tsconfig.json"))
            extended = next(filter(os.path.isfile, candidates), None)
            if extended:
                settings |= self._settings(os.path.normpath(extended), (*extended_by, file))
            else:
                # It is generated or not installed. Its `module` is unknown, and its aliases stay unresolved.
                settings.setdefault("module", ("", folder))
        settings.pop("references", None)  # the one key that isn't inherited
        for key, value in table(written.get("compilerOptions")).items():
            settings[key] = value, folder
        for key in written.keys() & {"files", "include", "references"}:
            settings[key] = written[key], folder
        return settings


def _build(settings: _Settings, home: str) -> Tsconfig:
    """`home` is the folder of the file that extends all others."""
    values = {key: value for key, (value, _) in settings.items()}

    def absolute(path: str, folder: str) -> str:
        path = path.replace("\\", "/").replace("${configDir}", home)
        return os.path.normpath(os.path.join(folder, path))

    def places(*keys: str) -> tuple[str, ...]:
        return tuple(absolute(path, settings[key][1]) for key in keys for path in texts(values.get(key)))

    base_url = next(iter(places("baseUrl")), None)
    paths = {}
    for pattern, targets in table(values.get("paths")).items():
        paths[pattern] = [absolute(target, base_url or settings["paths"][1]) for target in texts(targets)]
    references = []
    if isinstance(values.get("references"), list):
        for path in texts([table(each).get("path") for each in values["references"]]):
            if not path.endswith(".json"):
                path = f"{path}/tsconfig.json"
            references.append(absolute(path, home))
    included: tuple[str, ...] = (home,)
    if settings.keys() & {"files", "include"}:
        included = places("files", "include")
    return Tsconfig(
        paths or _framework_paths(home),
        base_url,
        root_dirs=places("rootDirs"),
        root_dir=next(iter(places("rootDir")), None),
        out_dirs=places("outDir", "declarationDir"),
        conditions=tuple(texts(values.get("customConditions"))),
        suffixes=tuple(texts(values.get("moduleSuffixes"))),
        included=tuple(re.sub(r"/[^/]*[*?].*", "", path) for path in included),
        references=tuple(references),
        module=_module_kind(values),
        compiles_js=values.get("allowJs") is True and values.get("noEmit") is not True,
    )


def _module_kind(values: dict[str, Any]) -> str:
    """The setting `module`, or its default in TypeScript 5."""
    if "module" in values:
        return str(values["module"]).lower()
    is_bundled = str(values.get("moduleResolution")).lower() == "bundler"
    if str(values.get("target", "es5")).lower() in ("es3", "es5") and not is_bundled:
        return "commonjs"
    return "es2015"


def _framework_paths(home: str) -> dict[str, list[str]]:
    """The default aliases of SvelteKit and Nuxt. They write them into a file that a fresh checkout lacks."""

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
    """Reads a settings file, which may have comments and trailing commas, or be empty."""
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
        if place:
            raise ScanError(f"is not valid JSON: {place[2]}", int(place[1]), file) from None
        raise ScanError(f"is not valid JSON: {error}", file=file) from None
