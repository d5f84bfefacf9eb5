"""Finds what a JavaScript or TypeScript specifier leads to."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from lanerunner.gates.imports import Import, Name, Target
from lanerunner.gates.js.js_files import COMPONENTS, DECLARATIONS, JS, TS, Files, table, texts
from lanerunner.gates.js.packages import Packages, subpaths, targets
from lanerunner.gates.js.tsconfig import NO_TSCONFIG, Tsconfig, Tsconfigs
from lanerunner.gates.naming import Alias, path_names, split_specifier
from lanerunner.gates.sources import Folders
from lanerunner.gates.stdlib import NODE

_ALIAS_LIKE = re.compile(r"[@~]{1,2}(?:/|$)|#|\$(?!app/|env/|service-worker$)")  # no package has such a name
_CONDITIONS = ("node", "node-addons", "module-sync", "default")  # active in Node, beside `import` or `require`
_GENERATED_TYPES = re.compile(r"/\$types(?:\.js)?$|/\+types/")  # by SvelteKit and React Router
_SOURCES = (*JS, *TS, *COMPONENTS, "")


_OUTPUT_FOLDERS = frozenset({"dist", "build", "lib", "out", "esm", "cjs", "es", "mjs", "umd", "commonjs", "types"})
_OUTPUT_EXTENSION = re.compile(r"(?:\.(?:esm?|cjs|umd|module|modern|min))*(?:\.d\.[cm]?ts|\.[cm]?jsx?)$")


class JsResolver:
    """Resolves specifiers as Node and TypeScript do, but needs neither an install nor a build."""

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
        importer = self._follow_links(importer)
        label = written.module or ""
        specifier = label.partition("?")[0]  # bundlers take options there
        if importer not in self._configs:
            self._configs[importer] = self._tsconfigs.of(importer)
        if specifier in (".", "..") or specifier.startswith(("./", "../", "/")):
            return [self._relative(importer, specifier.partition("#")[0], label)]
        loader = "require" if self._is_required(importer, written) else "import"
        conditions = (loader, *_CONDITIONS, *self._configs[importer].conditions)
        return [self._bare(importer, specifier, label, conditions)]

    def _is_required(self, importer: str, written: Import) -> bool:
        """Whether an import is a call of `require` when it runs: as it is written, or as TypeScript compiles it."""
        if written.call == "require":
            return True
        config = self._configs[importer]
        is_compiled = importer.endswith(TS) or (config.compiles_js and importer.endswith(JS))
        if not is_compiled or config.module == "preserve" or importer.endswith((".mts", ".mjs")):
            return False
        by_package = config.module.startswith("node")
        if written.call == "import" and (by_package or not config.module):
            return False
        if importer.endswith((".cts", ".cjs")):
            return True
        if by_package:
            scope = self._packages.scope(os.path.dirname(importer))
            return bool(self._setting(scope, "type") != "module")
        return config.module == "commonjs"

    def settings_files(self) -> list[str]:
        return self._files.opened + self._tsconfigs.opened

    def aliases(self) -> Iterator[Alias]:
        """Every other name by which the files that were resolved so far could import a file of the project."""
        for config in self._tsconfigs.loaded.values():
            yield from (Alias.of(pattern, path) for pattern, paths in config.paths.items() for path in paths)
            if config.base_url:
                yield Alias("*", f"{config.base_url}/*")
        named = dict(self._linked)
        for scope in self._scopes():
            named |= self._packages.members(scope)
            yield from self._mapping_aliases(scope, "", table(self._setting(scope, "imports")))
        for name, folder in named.items():
            if f"{folder}/" != self._root:
                yield Alias(name, folder)
            yield from self._mapping_aliases(folder, name, subpaths(self._setting(folder, "exports")))

    def dependencies(self) -> set[str]:
        """The installed packages that the files resolved so far may import."""
        return self._packages.dependencies(self._scopes())

    def _scopes(self) -> list[str]:
        """The folders of the packages that hold the files resolved so far."""
        scopes = {self._packages.scope(os.path.dirname(file)) for file in self._configs}
        return sorted(filter(None, scopes))

    def _setting(self, folder: str | None, key: str) -> Any:
        """A value from a folder's package.json."""
        if not folder:
            return None
        manifest = self._files.manifest(folder) or {}
        return manifest.get(key)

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
        if _GENERATED_TYPES.search(specifier):
            # A verdict must not depend on whether they have been generated.
            return self._own(label, (), None, place)._replace(unresolved=False)
        if specifier.startswith("/"):  # to a bundler, that is from the application's folder
            home = self._packages.scope(folder) or self._root
            paths += [home + specifier, f"{home}/public{specifier}"]
        for merged in config.root_dirs:
            if place.startswith(f"{merged}/"):
                paths += [other + place.removeprefix(merged) for other in config.root_dirs]
        return self._own(label, (), self._first(paths, importer), place)

    def _bare(self, importer: str, specifier: str, label: str, conditions: tuple[str, ...]) -> Target:
        """Resolves a specifier that is no path: by tsconfig.json, as a built-in, as a package, and from the roots."""
        config = self._configs[importer]
        module = specifier.removeprefix("node:")
        is_builtin = module != specifier or module in NODE
        pattern, mapped = config.mapped(specifier)
        paths = list(mapped)
        if config.base_url and module == specifier and not pattern:
            # This makes `constants` or `util/text` the project's own to TypeScript, whatever Node has of that name.
            paths.append(f"{config.base_url}/{specifier}")
        specifier = os.path.normpath(specifier)
        names = (Name(specifier, "/"),)
        file = self._first(paths, importer)
        if file and file != importer and not (is_builtin and file.endswith(".d.ts")):
            return self._own(label, names, file, file)
        if is_builtin:
            return Target(label, (Name(f"node:{module}", "/"), Name(module, "/")), stdlib=True, module=module)
        if specifier.startswith("#"):
            return self._package_import(importer, specifier, label, conditions)
        name, subpath = split_specifier(specifier)
        package = self._packages.find(os.path.dirname(importer), name)
        if package and package.folder:
            home = self._follow_links(package.folder)
            self._linked[name] = home
            return self._own(label, names, self._entry(home, subpath, conditions), home + subpath[1:])
        if package:
            real_name = Name(package.name + subpath[1:], "/")
            return Target(label, names, (real_name,), module=specifier, unresolved=package.missing)
        for root in self._folders.roots:
            file = self._first([f"{root}/{specifier}"], importer)
            if file and file != importer:
                return self._own(label, names, file, file)._replace(may_be_installed=True)
        if mapped and pattern != "*":
            return self._own(label, names, None, mapped[0])
        return Target(label, names, module=specifier, unresolved=self._is_unknown_alias(importer, specifier))

    def _package_import(self, importer: str, specifier: str, label: str, conditions: tuple[str, ...]) -> Target:
        """Resolves `#name` by the `imports` of the nearest package.json."""
        names = (Name(specifier, "/"),)
        scope = self._packages.scope(os.path.dirname(importer))
        mapping = table(self._setting(scope, "imports"))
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
        if subpath == "." and any(_is_built(path, folder, config) for path in paths):
            # A bundle is often named after its package, and not after its source.
            paths += [f"{folder}/{path}" for path in (*texts(manifest.get("source")), "src/index", "src/main")]
        return next(filter(None, map(self._files.find, paths)), None)

    def _with_sources(self, package: str, target: str) -> list[str]:
        """The sources from which a target may be built, and then itself, so that no verdict depends on a build."""
        path = os.path.normpath(f"{package}/{target}")
        return [*_sources_of(path, package, self._build_settings(package)), path]

    def _build_settings(self, package: str) -> Tsconfig:
        if not os.path.isfile(f"{package}/tsconfig.json"):
            return NO_TSCONFIG
        return self._tsconfigs.nearest(package)

    def _is_unknown_alias(self, importer: str, specifier: str) -> bool:
        """Whether a name that no package.json declares is the project's own, by an alias that only a bundler knows.

        No package can have that name; or it is the importer's own package's, or that of one of its sources.
        """
        if _ALIAS_LIKE.match(specifier):
            return True
        home = self._packages.scope(os.path.dirname(importer))
        if not home:
            return False
        if self._setting(home, "name") == split_specifier(specifier)[0]:
            return True
        files = (self._files.find(f"{home}/{inner}/{specifier.lstrip('@~')}") for inner in ("src", "app", "lib"))
        return any(file and file != importer for file in files)

    def _first(self, paths: Iterable[str], importer: str) -> str | None:
        """The file behind the first of the paths that has one."""
        prefer_ts = not importer.endswith(JS)
        for path in paths:
            file = self._files.find(path, prefer_ts, self._configs[importer].suffixes)
            if file:
                return file
        return None

    def _own(self, label: str, names: tuple[Name, ...], file: str | None, expected: str) -> Target:
        """A file of the project, or the place where one was expected."""
        place = file or os.path.normpath(expected)
        real = place
        if file:
            real = self._follow_links(file)
        aliases: tuple[Name, ...] = ()
        if real != place:
            aliases = path_names(real, self._folders)
        if "/node_modules/" in place:
            aliases += (Name(place.rpartition("/node_modules/")[2], "/"),)
            if names:  # `paths` only picks a copy of an installed package
                return Target(label, names, aliases, module=names[0].text)
        # Data, styles and images are judged by name, and not read.
        source = None
        if file and os.path.splitext(file)[1] in _SOURCES:
            source = real
        module = ""
        if names:
            module = names[0].text
        names += path_names(place, self._folders)
        return Target(label, names, aliases, source, module=module, place=real, unresolved=not file)

    def _follow_links(self, file: str) -> str:
        """A file's real path, by which Node knows a module. A link above the project's root is left as it is."""
        if file not in self._real:
            real = os.path.realpath(file)
            if f"{real}/".startswith(self._real_root):
                real = os.path.normpath(self._root + real[len(self._real_root) :])
            self._real[file] = real
        return self._real[file]


def _is_built(path: str, package: str, config: Tsconfig) -> bool:
    first = path.removeprefix(f"{package}/").partition("/")[0]
    return first in _OUTPUT_FOLDERS or any(path.startswith(f"{folder}/") for folder in config.out_dirs)


def _sources_of(path: str, package: str, config: Tsconfig) -> Iterator[str]:
    """Where a built file's source may be, less its extension: by `outDir` and `rootDir`, then `dist/x` as `src/x`."""
    stem = _OUTPUT_EXTENSION.sub("", path)
    for out in config.out_dirs:
        if stem.startswith(f"{out}/") and out.startswith(f"{package}/"):
            folders = [f"{package}/src", *config.included, package]
            if config.root_dir:
                folders = [config.root_dir]
            for folder in folders:
                yield folder + stem.removeprefix(out)
    parts = stem.removeprefix(f"{package}/").split("/")
    while parts and parts[0] in _OUTPUT_FOLDERS:
        del parts[0]
        yield from (os.path.join(package, folder, *parts) for folder in ("src", "source"))
        if parts[:1] == ["src"] or not os.path.exists(path):
            yield os.path.join(package, *parts or ["index"])
