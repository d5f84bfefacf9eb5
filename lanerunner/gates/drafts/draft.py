"""A gate before it is written, and the project's sources to try it on."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from lanerunner.checks.import_gate.gate_options import gate_of, parse
from lanerunner.errors import LanerunnerError
from lanerunner.files import globs
from lanerunner.files.places import Places, is_environment
from lanerunner.gates.gaps import Gaps
from lanerunner.gates.gate import Findings, Gate, check_gate
from lanerunner.gates.imports import NEEDS_EXTRA, ScanError
from lanerunner.gates.sources import LANGUAGES, Sources
from lanerunner.trees import git

_BUILT = ("dist", "build", "lib", "out", "coverage")
"""Where the tools of a JavaScript package usually write."""
_PLACEHOLDER = re.compile(r"\{\{|\{%|<%")


class Draft(NamedTuple):
    """A case: an import gate, unless its keys name another `check`."""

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
            if os.path.isfile(path):
                self._files[path] = [path]
            else:
                self._files[path] = list(self._walk(path))
        return self._files[path]

    def globs(self, paths: Iterable[str], extensions: Iterable[str] = (".py",)) -> list[str]:
        """A value for `entry`: the sources at these paths, less what is left out."""
        wanted: list[str] = []
        unwanted: set[str] = set()
        for path in paths:
            name = globs.escape(self.name(path))
            if os.path.isfile(path):
                wanted.append(name)
                continue
            present = {os.path.splitext(file)[1] for file in self.files(path)}
            used = [extension for extension in extensions if extension in present]
            wanted += [f"{name}/**/*{extension}".removeprefix("./") for extension in used]
            made = []
            if set(used) - {".py"}:
                made = self._made_by_tools(path)
            unwanted.update(f"{name}/**/{folder}".removeprefix("./") for folder in made)
            for omitted in self.left_out:
                if omitted.startswith(f"{path}/") and os.path.basename(omitted) not in made:
                    unwanted.add(self._glob_for(omitted, path, globs.escape))
        return wanted + [f"!{glob}" for glob in sorted(unwanted)]

    def _made_by_tools(self, top: str) -> list[str]:
        """The folders that an install or a build will add to the packages below `top`, if none has yet."""
        inner = {folder for file in self.files(top) for folder in Path(file).relative_to(top).parents}
        packages = [folder for folder in inner if os.path.isfile(f"{top}/{folder}/package.json")]
        if not packages:
            return []
        names = set(_BUILT).difference(folder.name for folder in inner)
        asked = "".join(f"./{package}/{name}/\0" for package in packages for name in names)
        answer = ""
        if git.in_repository(Path(top)):
            arguments = ("--no-literal-pathspecs", "check-ignore", "-z", "--stdin")
            answer = git.ask(Path(top), *arguments, stdin=os.fsencode(asked)) or ""
        return ["node_modules", *{Path(path).name for path in answer.split("\0") if path}]

    def omissions(self, top: str) -> list[str]:
        """What was left out and why, with one line for all that one glob covers."""
        lines = (f"left out {self._glob_for(path, top, str)}: {why}" for path, why in sorted(self.left_out.items()))
        return list(dict.fromkeys(lines))

    def _glob_for(self, path: str, top: str, escape: Callable[[str], str]) -> str:
        """A glob for a path that is left out. Like-named folders share one, which holds for the next package too."""
        name = os.path.basename(path)
        alike = [each for each in self.left_out if each.startswith(f"{top}/") and each.endswith(f"/{name}")]
        kept = (file.removeprefix(top).split("/") for file in self.files(top))
        if path in alike and len(alike) > 1 and os.path.isdir(path) and not any(name in parts for parts in kept):
            return f"{escape(self.name(top))}/**/{escape(name)}".removeprefix("./")
        return escape(self.name(path))

    def gate(self, keys: dict[str, Any]) -> Gate:
        return gate_of(parse(keys), self._places)

    def check(self, keys: dict[str, Any]) -> Findings:
        """Tries a gate on the sources."""
        try:
            return check_gate(self.gate(keys), self._scans)
        except ScanError as error:
            raise LanerunnerError(f"{self.name(error.file)}:{error.line or 1} {error}") from None

    def count_faults(self, keys: dict[str, Any]) -> int:
        """How many things keep a draft from passing today."""
        if keys.get("check") == "tree":
            return len(self._places.glob(keys["forbidden"]).paths)
        findings = self.check(keys)
        faults = len([*findings.graph.unmatched_ignores, *Gaps(self.gate(keys), findings)])
        if not keys.get("baseline"):
            faults += len(findings.violations)
        return faults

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
        """Whether a folder holds the project's own sources. One that holds others goes into `left_out`."""
        name = os.path.basename(folder)
        if name in globs.NEVER_MATCHED:
            return False
        if name == "node_modules" or is_environment(folder):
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
        """Why a file with a source's extension can't be an entry."""
        try:
            written = [each.module or "" for each in Sources(self._scans).scan(file)[1].imports]
        except ScanError as error:
            if str(error) == NEEDS_EXTRA:
                return "JavaScript needs the js extra"
            if error.line:
                return f"line {error.line} {error}"
            return f"it {error}"
        if any(map(_PLACEHOLDER.search, (os.path.basename(file), *written))):
            return "it is a template"
        return None


def _ignored(folder: str) -> set[str]:
    """The files and folders below `folder` that git ignores."""
    if not git.in_repository(Path(folder)):
        return set()
    return {f"{folder}/{name.rstrip('/')}" for name in git.ignored_paths(Path(folder))}


def layers_value(layers: list[list[str]]) -> list[str | list[str]]:
    """`layers` as a spec has it, where a layer without siblings is no list."""
    return [layer[0] if len(layer) == 1 else layer for layer in layers]
