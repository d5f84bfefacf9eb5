"""Which files a lane's cases read, as far as its spec says. Nothing runs."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from lanerunner.checks.common.reads import Read, Use
from lanerunner.checks.registry import check_named
from lanerunner.errors import CaseFailure
from lanerunner.files import globs
from lanerunner.files.places import Places
from lanerunner.files.reach import Reach
from lanerunner.lane import Role, RunSpec
from lanerunner.model import CONTRACTS_FOLDER, Case, Lane, Project
from lanerunner.views.variables import strings_in

BY_NAME = frozenset(Use) - {Use.IMPORTED}
"""The uses that take no scan of source code to know."""


def reads(project: Project, lane: Lane, uses: Collection[Use] = BY_NAME) -> list[tuple[Use, Reach]]:
    """Paths under `$LANE_OUT`, and those with a variable that is not set, are left out."""
    found: dict[tuple[Use, Reach], None] = {}
    for case in lane.cases:
        places = Places.of(str(project.root), lane.folder, case.item, lane.variant)
        with suppress(CaseFailure, OSError):  # the case will be red, and say why
            for read in _written(lane, case, places):
                if (read.paths or read.globs) and read.use in uses:
                    found |= {(read.use, reach): None for reach in _resolved(read, places)}
    return list(found)


def lane_that_reads(
    project: Project, lanes: Iterable[Lane], file: str | os.PathLike[str], *, wildcards: bool = True
) -> str | None:
    """The first lane with a case that reads this existing file, by its own name or through a link."""
    real = os.path.realpath(file)
    for lane in lanes if os.path.isfile(real) else ():
        for use, reach in reads(project, lane, BY_NAME - {Use.PRESENCE}):
            if not wildcards and globs.split_literal(reach.pattern)[1]:
                continue
            with suppress(OSError):
                linked = use is not Use.IMPORTABLE and real in map(os.path.realpath, reach.existing())
                if linked or any(reach.among([real])):
                    return lane.name
    return None


def _written(lane: Lane, case: Case, places: Places) -> Iterator[Read]:
    check = check_named(case.check)
    for role, subject in case.subjects.items():
        if subject.patterns:
            use = Use.NEEDLES if role is Role.SECOND and check.hides else Use.INPUT if subject.at_rest else Use.OUTPUT
            yield Read(use, [subject.file] if subject.file else (), subject.files or ())
    for run in case.runs():
        yield from _of_run(run, places, lane)
    if case.item_globs:
        yield Read(Use.INPUT, globs=case.item_globs, folders=True)
    yield from (Read(Use.PRESENCE, one.files, folders=True) for one in (lane.requires, case.requires) if one)
    yield from check.reads(case, places)
    if not check.hides:
        yield Read(Use.ORACLE, check.inputs(case, places))


def _of_run(run: RunSpec, places: Places, lane: Lane) -> Iterator[Read]:
    if run.stdin or run.each:
        yield Read(Use.INPUT, [file for file in (run.stdin, run.each) if file])
    if run.workspace:
        yield Read(Use.INPUT, globs=["**"], base=run.workspace, folders=True)
    if run.call:
        module = run.call.partition(":")[0].replace(".", "/")
        files = [f"{module}.py", f"{module}/__init__.py"]
        yield from (Read(Use.ARGUMENT, files, base=folder) for folder in (".", "src", "$LANE_DIR"))
    words = list(dict.fromkeys(_words(run)))
    patterns = [word for word in words if re.fullmatch(r"[\w$][^\s*]*/[^\s*]*\*[^\s*]*", word)]
    base = run.cwd or run.workspace or "."
    yield Read(Use.ARGUMENT, words, patterns, base)
    for word in filter(None, words):
        with suppress(CaseFailure):
            folder = os.path.normpath(places.path(word, places.path(base)))
            if _holds_fixtures(folder, places.root, lane):
                yield Read(Use.ARGUMENT, globs=["**"], base=folder)


def _holds_fixtures(folder: str, root: str, lane: Lane) -> bool:
    """A command may read all of a folder that it names. Only among a lane's own files is that worth assuming."""
    own = folder.startswith(f"{root}/{lane.folder}/") or f"{folder}/".startswith(f"{root}/{CONTRACTS_FOLDER}/")
    return own and os.path.isdir(folder)


def _words(run: RunSpec) -> Iterator[str]:
    """Those of its command, `env` and `args` that may be paths, also inside shell code and after a `=`."""
    yield from (value for value in run.env.values() if value)
    yield from strings_in(run.args)
    for text in (run.command,) if isinstance(run.command, str) else run.command:
        yield from (text, text.rpartition("=")[2])
        yield from (quoted[1:-1] for quoted in re.findall(r"""'[^']*'|"[^"]*\"""", text))
        yield from re.findall(r"[^\s;|&<>()=]+", re.sub("[\"']", "", text))


def _resolved(read: Read, places: Places) -> Iterator[Reach]:
    exclusions = [text for text in read.globs if text.startswith("!")]
    for text in read.paths:
        with suppress(CaseFailure):
            yield Reach.at(places.path(text, places.path(read.base)), folders=read.folders)
    for text in (text for text in read.globs if text not in exclusions):
        with suppress(CaseFailure):
            yield Reach.of(places, text, exclusions, places.path(read.base), folders=read.folders)
