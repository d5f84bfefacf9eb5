"""Finds what a JavaScript or TypeScript specifier leads to."""

import os
import re
from collections.abc import Iterable, Iterator

from lanerunner.imports.folders import Folders
from lanerunner.imports.js.built import is_built, sources_of
from lanerunner.imports.js.exports import subpaths, targets
from lanerunner.imports.js.files import COMPONENTS, DECLARATIONS, JS, TS, Files, table, texts
from lanerunner.imports.js.packages import Packages, split
from lanerunner.imports.js.tsconfig import NO_TSCONFIG, Tsconfig, Tsconfigs
from lanerunner.imports.model import Import, Name, Target
from lanerunner.imports.naming import Alias, path_names
from lanerunner.imports.stdlib import NODE

_ALIAS_LIKE = re.compile(r"[@~]{1,2}(?:/|$)|#|\$(?!app/|env/|service-worker$)")  # no package has such a name
_SOURCES = (*JS, *TS, *COMPONENTS, "")


class JsResolver:
    def __init__(self, root: str, folders: Folders) -> None:
        self._root = root.rstrip("/") + "/"
        self._real_root = os.path.realpath(root).rstrip("/") + "/"
        self._folders = folders
        self._files = Files()
        self._packages = Packages(self._files)
        self._tsconfigs = Tsconfigs(self._packages.settings_files)
        self._real: dict[str, str] = {}
        self._configs: dict[str, Tsconfig] = {}
        self._linked: dict[str, str] = {}  # the project's packages that were imported, by name

    def resolve(self, importer: str, written: Import) -> list[Target]:
        importer, label = self._follow_links(importer), written.module or ""
        specifier = label.partition("?")[0]  # bundlers take options there
        if importer not in self._configs:
            self._configs[importer] = self._tsconfigs.of(importer)
        if specifier in (".", "..") or specifier.startswith(("./", "../", "/")):
            return [self._relative(importer, specifier.partition("#")[0], label)]
        by_require = written.by_call or importer.endswith((".cjs", ".cts"))
        conditions = ("require" if by_require else "import", "node", "default", *self._configs[importer].conditions)
        return [self._bare(importer, specifier, label, conditions)]

    def settings_files(self) -> list[str]:
        return self._files.opened + self._tsconfigs.opened

    def aliases(self) -> Iterator[Alias]:
        """Every other name by which the files that were resolved so far could import a file of the project."""
        for config in self._tsconfigs.loaded.values():
            yield from (Alias.of(pattern, path) for pattern, paths in config.paths.items() for path in paths)
            if config.base_url:
                yield Alias("*", f"{config.base_url}/*")
        scopes = sorted({scope for file in self._configs if (scope := self._packages.scope(os.path.dirname(file)))})
        named = dict(self._linked)
        for scope in scopes:
            named |= self._packages.members(scope)
            yield from self._mapping_aliases(scope, "", table((self._files.manifest(scope) or {}).get("imports")))
        for name, folder in named.items():
            if f"{folder}/" != self._root:
                yield Alias(name, folder)
            yield from self._mapping_aliases(
                folder, name, subpaths((self._files.manifest(folder) or {}).get("exports"))
            )

    def _mapping_aliases(self, folder: str, name: str, mapping: dict[str, object]) -> Iterator[Alias]:
        for key in mapping:
            for target in targets(mapping, key, ()):
                if target.startswith("./"):
                    for path in self._with_sources(folder, target):
                        yield Alias.of(name + key.removeprefix("."), path)

    def _relative(self, importer: str, specifier: str, label: str) -> Target:
        folder, config = os.path.dirname(importer), self._configs[importer]
        paths = [os.path.join(folder, specifier)]
        place = os.path.normpath(paths[0])
        if specifier.endswith(("/$types", "/$types.js")):
            # SvelteKit generates these. A verdict must not depend on whether it has.
            return self._own(label, (), None, place)._replace(unresolved=False)
        if specifier.startswith("/"):  # to a bundler, that is from the application's folder
            home = self._packages.scope(folder) or self._root
            paths += [home + specifier, f"{home}/public{specifier}"]
        for merged in config.root_dirs:
            if place.startswith(f"{merged}/"):
                paths += [other + place.removeprefix(merged) for other in config.root_dirs]
        return self._own(label, (), self._first(paths, importer), place)

    def _bare(self, importer: str, specifier: str, label: str, conditions: tuple[str, ...]) -> Target:
        bare, config = specifier.removeprefix("node:"), self._configs[importer]
        pattern, mapped = config.mapped(specifier)
        builtin = bare != specifier or bare in NODE
        # `baseUrl` makes `constants` or `util/text` the project's own to TypeScript, whatever Node has of that name.
        based = [f"{config.base_url}/{specifier}"] if config.base_url and bare == specifier and not pattern else []
        file = self._first(mapped + based, importer)
        if file and file != importer and not file.endswith(".d.ts" if builtin else ()):
            return self._own(label, (Name(os.path.normpath(specifier), "/"),), file, file)
        if builtin:
            return Target(label, (Name(f"node:{bare}", "/"), Name(bare, "/")), stdlib=True, module=bare)
        specifier = os.path.normpath(specifier)
        names, folder = (Name(specifier, "/"),), os.path.dirname(importer)
        if specifier.startswith("#"):
            return self._package_import(importer, specifier, label, conditions)
        name, subpath = split(specifier)
        if package := self._packages.find(folder, name):
            if package.folder:
                home = self._linked[name] = self._follow_links(package.folder)
                return self._own(label, names, self._entry(home, subpath, conditions), home + subpath[1:])
            real_name = Name(package.name + subpath[1:], "/")
            return Target(label, names, (real_name,), module=specifier, unresolved=package.missing)
        files = (self._first([f"{root}/{specifier}"], importer) for root in self._folders.roots)
        if file := next((file for file in files if file and file != importer), None):
            return self._own(label, names, file, file)._replace(guessed=True)
        if mapped and pattern != "*":
            return self._own(label, names, None, mapped[0])
        return Target(label, names, module=specifier, unresolved=self._looks_own(folder, specifier))

    def _package_import(self, importer: str, specifier: str, label: str, conditions: tuple[str, ...]) -> Target:
        names, scope = (Name(specifier, "/"),), self._packages.scope(os.path.dirname(importer))
        mapping = table((self._files.manifest(scope) or {}).get("imports")) if scope else {}
        for target in targets(mapping, specifier, conditions):
            if scope and target.startswith("./"):
                if file := self._first(self._with_sources(scope, target), importer):
                    return self._own(label, names, file, file)
            elif not target.startswith(("#", ".", "/")):
                other = self._bare(importer, target, label, conditions)
                return other._replace(names=names + other.names)
        return Target(label, names, module=specifier, unresolved=True)

    def _entry(self, folder: str, subpath: str, conditions: tuple[str, ...]) -> str | None:
        """The file behind a subpath of one of the project's packages."""
        manifest = self._files.manifest(folder) or {}
        if manifest.get("exports") is not None:
            listed = targets(subpaths(manifest["exports"]), subpath, conditions)
        elif subpath == ".":
            listed = [*texts([manifest.get(key) for key in ("main", "module", "svelte", *DECLARATIONS)]), "index"]
        else:
            listed = [subpath, f"dist/{subpath}"]
            for mapping in table(manifest.get("typesVersions")).values():
                listed += Tsconfig({key: texts(to) for key, to in table(mapping).items()}).mapped(subpath[2:])[1]
        paths = [path for target in listed for path in self._with_sources(folder, target)]
        config = self._build_settings(folder)
        if subpath == "." and any(is_built(path, folder, config) for path in paths):
            # A bundle is often named after its package, and not after its source.
            paths += [f"{folder}/{path}" for path in (*texts(manifest.get("source")), "src/index", "src/main")]
        return next(filter(None, map(self._files.find, paths)), None)

    def _with_sources(self, package: str, target: str) -> list[str]:
        path = os.path.normpath(f"{package}/{target}")
        return [*sources_of(path, package, self._build_settings(package)), path]

    def _build_settings(self, package: str) -> Tsconfig:
        return self._tsconfigs.nearest(package) if os.path.isfile(f"{package}/tsconfig.json") else NO_TSCONFIG

    def _looks_own(self, folder: str, specifier: str) -> bool:
        """For a name that nothing declares: whether it is likely an alias that only a bundler's settings know."""
        if _ALIAS_LIKE.match(specifier):
            return True
        first = specifier.partition("/")[0]
        if first.startswith("@") and any(name.startswith(f"{first}/") for name in self._packages.members(folder)):
            return True
        home = self._packages.scope(folder) or self._root
        if (self._files.manifest(home) or {}).get("name") == split(specifier)[0]:
            return True
        return any(self._files.find(f"{home}/{inner}/{specifier.lstrip('@~')}") for inner in ("src", "app", "lib")) or (
            "/" in specifier and any(os.path.isdir(f"{home}/{inner}/{first.lstrip('@~')}") for inner in (".", "src"))
        )

    def _first(self, paths: Iterable[str], importer: str) -> str | None:
        prefer_ts, suffixes = not importer.endswith(JS), self._configs[importer].suffixes
        return next((file for path in paths if (file := self._files.find(path, prefer_ts, suffixes))), None)

    def _own(self, label: str, names: tuple[Name, ...], file: str | None, expected: str) -> Target:
        """A file of the project, or the place where one was expected."""
        place = file or os.path.normpath(expected)
        real = self._follow_links(file) if file else place
        aliases = path_names(real, self._folders) if real != place else ()
        if "/node_modules/" in place:
            aliases += (Name(place.rpartition("/node_modules/")[2], "/"),)
            if names:  # `paths` only picks a copy of an installed package
                return Target(label, names, aliases, module=names[0].text)
        # Data, styles and images are judged by name, and not read.
        source = real if file and os.path.splitext(file)[1] in _SOURCES else None
        module = names[0].text if names else ""
        names += path_names(place, self._folders)
        return Target(label, names, aliases, source, module=module, place=real, unresolved=not file)

    def _follow_links(self, file: str) -> str:
        """Node knows a module by its real path. A link above the project's root is left as it is."""
        if file not in self._real:
            real = os.path.realpath(file)
            inside = f"{real}/".startswith(self._real_root)
            self._real[file] = os.path.normpath(self._root + real[len(self._real_root) :]) if inside else real
        return self._real[file]
