"""Which files a lane's cases read, as far as its spec says. Nothing runs."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from lanerunner.checks.common.base import patterns_of, subjects_of
from lanerunner.checks.registry import check_named
from lanerunner.errors import CaseFailure
from lanerunner.files import globs
from lanerunner.files.blob import Blob, Document
from lanerunner.files.places import Places
from lanerunner.files.reach import Reach
from lanerunner.model import Case, Lane, Project, Spec
from lanerunner.pins.entries import written_form

_SOURCES = (
    *(f"**/*.{suffix}" for suffix in ("py", "pyi", "[jt]s", "[jt]sx", "[cm][jt]s", "vue", "svelte", "astro")),
    *("**/package.json", "**/[jt]sconfig*.json", "**/pnpm-workspace.yaml"),
)


class Use(Enum):
    """What a case does with a file."""

    ORACLE = auto()
    """It states the promise: an oracle, a schema or a manifest."""
    INPUT = auto()
    NEEDLES = auto()
    OUTPUT = auto()
    """A run writes it first."""
    ARGUMENT = auto()
    """A word of a command names it."""
    IMPORTABLE = auto()
    """It lies under an import gate's roots, and is read if an import leads to it."""
    PRESENCE = auto()
    """Only whether it is there counts."""


class Read(NamedTuple):
    use: Use
    reach: Reach


def reads(project: Project, lane: Lane) -> list[Read]:
    """Paths under `$LANE_OUT`, and those with a variable that is not set, are left out."""
    found: dict[Read, None] = {}
    for case in lane.cases:
        reader = _Reader(Places.of(str(project.root), lane.folder, case.item))
        reader.case(lane, case)
        found |= dict.fromkeys(reader.found)
    return list(found)


def lane_that_reads(
    project: Project, lanes: Iterable[Lane], file: str | os.PathLike[str], *, wildcards: bool = True
) -> str | None:
    """The first lane with a case that reads this existing file, by its own name or through a link."""
    real = os.path.realpath(file)
    for lane in lanes if os.path.isfile(real) else ():
        for use, reach in reads(project, lane):
            if use is Use.PRESENCE or not (wildcards or all(not globs.split_literal(one)[1] for one in reach.patterns)):
                continue
            if any(reach.among([real])):
                return lane.name
            with suppress(OSError):
                if use is not Use.IMPORTABLE and real in map(os.path.realpath, reach.existing()):
                    return lane.name
    return None


class _Reader:
    def __init__(self, places: Places) -> None:
        self._places = places
        self.found: list[Read] = []

    def _add(self, use: Use, reach: Callable[[], Reach]) -> None:
        with suppress(CaseFailure, OSError):
            self.found.append(Read(use, reach()))

    def _paths(self, use: Use, texts: Iterable[str], *, folders: bool = False) -> None:
        for text in texts:
            with suppress(CaseFailure):
                self.found.append(Read(use, Reach.at(self._places.path(text), folders=folders)))

    def _globs(self, use: Use, texts: list[str], base: str = ".", *, folders: bool = False) -> None:
        exclusions = [text for text in texts if text.startswith("!")]
        for text in (text for text in texts if not text.startswith("!")):
            with suppress(CaseFailure):
                reach = Reach.of(self._places, [text, *exclusions], self._places.path(base), folders=folders)
                self.found.append(Read(use, reach))

    def case(self, lane: Lane, case: Case) -> None:
        spec, check = case.spec, check_named(case.check)
        for role, subject in subjects_of(spec, check).items():
            use = Use.NEEDLES if role and check.hides else Use.OUTPUT if "run" in subject else Use.INPUT
            (self._paths if "file" in subject else self._globs)(use, patterns_of(subject))
            if isinstance(subject.get("run"), dict):
                self._run(subject["run"])
        for run in written_form(lane, case)["runs"].values():
            self._run(run)
        if not check.hides:
            self._add(Use.ORACLE, lambda: Reach.at(*check.inputs(case, self._places)))
        if isinstance(spec.get("for_each"), dict) and "glob" in spec["for_each"]:
            self._globs(Use.INPUT, spec["for_each"]["glob"], folders=True)
        for requires in (lane.spec.get("requires", {}), spec.get("requires", {})):
            self._paths(Use.PRESENCE, requires.get("files", ()), folders=True)
        self._own_keys(case.check, spec)

    def _own_keys(self, check: str, spec: Spec) -> None:
        use = Use.OUTPUT if "run" in spec else Use.INPUT
        if check == "spans":
            self._paths(Use.INPUT, [spec["source"]])
        elif check == "tree":
            self._globs(use, spec.get("required", []), spec.get("dir", "."), folders=True)
            self._globs(Use.PRESENCE, spec.get("forbidden", []), spec.get("dir", "."), folders=True)
            self._globs(Use.INPUT, spec.get("unchanged", []), spec.get("dir", "."))
        elif check == "manifest":
            self._globs(Use.PRESENCE, spec.get("covers", []))
            self._add(use, lambda: Reach.at(*self._listed(spec)))
        elif check == "import_gate":
            self._globs(use, spec.get("entry", []))
            self._globs(Use.PRESENCE, spec.get("except", []))
            self._paths(Use.PRESENCE, spec.get("roots", ()), folders=True)
            for root in spec.get("roots", ["."]):
                self._globs(Use.IMPORTABLE, list(_SOURCES), root)

    def _listed(self, spec: Spec) -> Iterator[str]:
        from lanerunner.checks.manifest import _read

        file = self._places.path(spec["file"])
        base = self._places.path(spec["base"]) if "base" in spec else os.path.dirname(file)
        for listing in _read(Document(file, Blob(file))) if os.path.isfile(file) else ():
            yield os.path.normpath(f"{base}/{listing.path}")

    def _run(self, run: Spec) -> None:
        self._paths(Use.INPUT, [run[key] for key in ("stdin", "each") if key in run])
        if "workspace" in run:
            self._add(Use.INPUT, lambda: Reach((globs.escape(self._places.path(run["workspace"])) + "/**",)))
        command = run.get("command", ())
        for word in re.split(r"[\s;|&<>()=]+", re.sub("[\"']", "", command)) if isinstance(command, str) else command:
            with suppress(CaseFailure):
                start = self._places.path(run.get("cwd", run.get("workspace", ".")))
                if (path := self._places.path(word, start)).startswith(self._places.root + "/"):
                    self.found.append(Read(Use.ARGUMENT, Reach.at(path)))
