"""A gate before it is written, and the project's sources to try it on."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from lanerunner.checks.common.gate_options import gate_of, parse
from lanerunner.errors import LanerunnerError
from lanerunner.files import globs
from lanerunner.files.places import Places
from lanerunner.imports.gate import Findings, Link, ScanError, check_gate
from lanerunner.imports.model import NEEDS_EXTRA, Scan, Target
from lanerunner.imports.naming import stem_of
from lanerunner.imports.sources import LANGUAGES, Sources
from lanerunner.vcs import git

_BUILT = ("dist", "build", "lib", "out", "coverage")
"""Where the tools of a JavaScript package usually write."""
_PLACEHOLDER = re.compile(r"\{\{|\{%|<%")


class Draft(NamedTuple):
    id: str
    promise: str  # for contract.md
    keys: dict[str, Any]  # as a spec has them
    comments: tuple[str, ...] = ()


class Code:
    """The source files of a project. All paths are absolute, but for those in globs."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.left_out: dict[str, str] = {}  # a file or folder, and why
        self._places = Places(root, {})
        self._scans: dict[str, Any] = {}
        self._files: dict[str, list[str]] = {}

    def name(self, path: str) -> str:
        return os.path.relpath(path, self.root)

    def files(self, path: str) -> list[str]:
        """The sources at or below a path. What only looks like one goes into `left_out`."""
        if path not in self._files:
            self._files[path] = [path] if os.path.isfile(path) else list(self._walk(path))
        return self._files[path]

    def globs(self, paths: Iterable[str], extensions: Iterable[str] = (".py",)) -> list[str]:
        """A value for `entry`."""
        wanted, unwanted = [], []
        for path in paths:
            name, found = globs.escape(self.name(path)), {os.path.splitext(file)[1] for file in self.files(path)}
            inside = [f"{name}/**/*{each}".removeprefix("./") for each in extensions if each in found]
            wanted += [name] if os.path.isfile(path) else inside
            below = (each for each in self.left_out if each.startswith(f"{path}/"))
            made = self._made_by_tools(path) if any(not glob.endswith(".py") for glob in inside) else []
            unwanted += [f"{name}/**/{each}".removeprefix("./") for each in made]
            unwanted += [self._glob_for(one, path, globs.escape) for one in below if os.path.basename(one) not in made]
        return [*wanted, *(f"!{glob}" for glob in sorted(set(unwanted)))]

    def _made_by_tools(self, top: str) -> list[str]:
        """The folders that an install or a build will add to the packages below `top`, if none has yet."""
        inner = {folder for file in self.files(top) for folder in Path(file).relative_to(top).parents}
        if not (packages := [folder for folder in inner if os.path.isfile(f"{top}/{folder}/package.json")]):
            return []
        names = set(_BUILT).difference(folder.name for folder in inner)
        asked = "".join(f"./{package}/{name}/\0" for package in packages for name in names)
        answer = b""
        with suppress(git.GitError):
            arguments = ("--no-literal-pathspecs", "check-ignore", "-z", "--stdin")
            answer = git.call(Path(top), *arguments, stdin=os.fsencode(asked)).stdout
        return ["node_modules", *{Path(path).name for path in os.fsdecode(answer).split("\0") if path}]

    def omissions(self, top: str) -> list[str]:
        """What was left out and why, with one line for all that one glob covers."""
        lines = (f"left out {self._glob_for(path, top, str)}: {why}" for path, why in sorted(self.left_out.items()))
        return list(dict.fromkeys(lines))

    def _glob_for(self, path: str, top: str, escape: Callable[[str], str]) -> str:
        """Folders such as each package's `dist` get one glob, which holds for the next package too."""
        name = os.path.basename(path)
        alike = [each for each in self.left_out if each.startswith(f"{top}/") and each.endswith(f"/{name}")]
        kept = (file.removeprefix(top).split("/") for file in self.files(top))
        if path in alike and len(alike) > 1 and os.path.isdir(path) and not any(name in parts for parts in kept):
            return f"{escape(self.name(top))}/**/{escape(name)}".removeprefix("./")
        return escape(self.name(path))

    def scan(self, file: str) -> Scan:
        return Sources(self._scans).scan(file)[1]

    def check(self, keys: dict[str, Any]) -> Findings:
        try:
            return check_gate(gate_of(parse(keys), self._places), self._scans)
        except ScanError as error:
            raise LanerunnerError(f"{self.name(error.file)}:{error.line or 1} {error}") from None

    def _walk(self, top: str) -> Iterator[str]:
        ignored = _ignored(top)
        for folder, inner, names in os.walk(top):
            inner[:] = [name for name in sorted(inner) if self._enters(f"{folder}/{name}", ignored)]
            for file in (f"{folder}/{name}" for name in sorted(names) if os.path.splitext(name)[1] in LANGUAGES):
                if why := self._no_source(file):
                    self.left_out[file] = why
                elif not file.endswith(".pyi"):
                    yield file

    def _enters(self, folder: str, ignored: set[str]) -> bool:
        name = os.path.basename(folder)
        if name in globs.NEVER_MATCHED:
            return False
        if name == "node_modules" or os.path.exists(f"{folder}/pyvenv.cfg"):
            why = "it holds installed packages"
        elif _PLACEHOLDER.search(name):
            why = "it is a template"
        elif folder in ignored:
            why = "git ignores it"
        else:
            return True
        if any(os.path.splitext(file)[1] in LANGUAGES for _, _, files in os.walk(folder) for file in files):
            self.left_out[folder] = why
        return False

    def _no_source(self, file: str) -> str | None:
        try:
            written = [each.module or "" for each in self.scan(file).imports]
        except ScanError as error:
            if str(error) == NEEDS_EXTRA:
                return "JavaScript needs the js extra"
            return f"line {error.line} {error}" if error.line else f"it {error}"
        return "it is a template" if any(map(_PLACEHOLDER.search, (os.path.basename(file), *written))) else None


def _ignored(folder: str) -> set[str]:
    try:
        names = git.git(Path(folder), "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    except git.GitError:
        return set()
    return {f"{folder}/{name.rstrip('/')}" for name in names.split("\0")}


def target_of(link: Link, findings: Findings) -> Target:
    return next(each for line, each in findings.graph.imports[link.file] if (line, each.label) == link[1:])


def edge_of(link: Link, findings: Findings, code: Code) -> str:
    """The import as `ignore_imports` has it."""
    target = target_of(link, findings)
    if link.file.endswith(".py"):
        # A script's folder gives the files beside it a shorter name too, which lacks their package.
        packages = takewhile(lambda folder: (folder / "__init__.py").is_file(), Path(link.file).parents)
        dots = len(list(packages)) - link.file.endswith("/__init__.py")
        names = [name.text for name in findings.graph.naming.names(link.file) if name.separator == "."]
        importer = next((name for name in names if name.count(".") >= dots), names[-1])
        return f"{importer} -> {target.module}"
    imported = stem_of(code.name(target.place)) if target.place else target.module
    return f"{stem_of(code.name(link.file))} -> {imported}"
