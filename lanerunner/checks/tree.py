"""`tree`: files are present, absent, or untouched by a run."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from lanerunner.checks.common.base import (
    Check,
    Complaints,
    Demands,
    Evidence,
    Snapshot,
    Verdict,
    options_from,
    unsearched_links,
)
from lanerunner.checks.common.reads import Read, Use, input_or_output
from lanerunner.checks.common.rules import RUN_KEY, globs, path
from lanerunner.data.diff.differences import changed_files
from lanerunner.data.views.show import joined
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.blob import Blob
from lanerunner.files.globs import Glob
from lanerunner.files.places import Places
from lanerunner.files.stamps import Stamps, stamp, stamps_of
from lanerunner.lane import in_lane_out
from lanerunner.model import Case, Unchecked


class Options(NamedTuple):
    dir: str = "."
    required: Sequence[str] = ()
    forbidden: Sequence[str] = ()
    unchanged: Sequence[str] = ()


class Before(NamedTuple):
    digests: dict[str, str]
    """Of what is to be unchanged."""
    stamps: Stamps
    """Of the required files that are there already."""


class After(NamedTuple):
    faults: list[str]
    """What is missing or forbidden."""
    digests: dict[str, str]
    stamps: dict[str, Stamps]
    """Of the files that each required glob matches."""
    unchecked: tuple[Unchecked, ...]


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    before: Before
    after: After
    before, after = evidence.snapshots()
    findings = [*after.faults, *(f"the run {change}" for change in changed_files(before.digests, after.digests))]
    if findings:
        raise Mismatch(joined(findings, "fault"), _workspace_step(case))
    stale = list(_not_written(before, after, evidence))
    if stale:
        step = "see why the run skipped it; for a file that the run isn't meant to write, use a case without `run`"
        raise Mismatch(joined(stale, "fault"), step)
    evidence.add_unchecked(*after.unchecked)
    return Verdict()


def _not_written(before: Before, after: After, evidence: Evidence) -> Iterator[str]:
    """The required globs that match only files which the run didn't write, and which git doesn't track."""
    untouched = {pattern: files for pattern, files in after.stamps.items() if files.items() <= before.stamps.items()}
    if not untouched:
        return
    tracked = evidence.tracked()
    for pattern, files in untouched.items():
        if tracked.isdisjoint(files):
            name = evidence.places.name(min(files))
            yield f"required, but not written: {pattern}; {name} is left from before the run"


def _before(case: Case[Options], places: Places) -> Before:
    required = (file for files in _required_files(case, places).values() for file in files)
    return Before(_originals(case, places), stamps_of(required))


def _after(case: Case[Options], places: Places) -> After:
    spec, folder = case.options, _folder(case, places)
    if not os.path.isdir(folder):
        failure = Mismatch if case.subject.run else NoVerdict
        raise failure(f"there is no folder {places.name(folder)}", _workspace_step(case))
    where = ""
    if folder != places.root:
        where = f" in {places.name(folder)}"
    absent = places.glob(spec.required, folder, folders=True, tools=True).idle
    present = places.glob(_with_bytecode(spec.forbidden), folder, folders=True, tools=True).paths
    faults = [f"required, but missing{where}: {pattern}" for pattern in absent]
    faults += [f"forbidden, but present: {places.name(found)}" for found in present]
    stamps = {
        pattern: {file: stamp(file) for file in files} for pattern, files in _required_files(case, places).items()
    }
    gaps = (
        *_missing_folders(spec.forbidden, folder, places),
        *unsearched_links(spec.forbidden, places, folder),
        *unsearched_links(spec.unchanged, places, folder),
    )
    return After(faults, _digests(places.glob(spec.unchanged, folder).paths, places), stamps, gaps)


def _with_bytecode(forbidden: Sequence[str]) -> Iterator[str]:
    """Extends a glob such as `**/*.pyc` into `__pycache__`, where such files lie and wildcards don't go."""
    for pattern in forbidden:
        yield pattern
        folder, _, name = pattern.rpartition("/")
        if folder.endswith("**") and fnmatchcase("a.pyc", name) and not fnmatchcase("a.py", name):
            yield f"{folder}/__pycache__/{name}"
        elif pattern.startswith("!") and name in ("*", "**"):
            yield f"{folder}/__pycache__"


def _required_files(case: Case[Options], places: Places) -> dict[str, list[str]]:
    """The files at or below the matches of each required glob, where an earlier run may have left them."""
    if not case.subject.run:
        return {}
    folder = _folder(case, places)
    files_by_glob = {}
    exclusions = [pattern for pattern in case.options.required if pattern.startswith("!")]
    for pattern in case.options.required:
        if pattern in exclusions:
            continue
        patterns = [pattern, f"{pattern.rstrip('/')}/**", *exclusions]
        files = places.glob(patterns, folder, tools=True).paths
        if files and not places.name(files[0]).startswith("$LANE_OUT"):
            files_by_glob[pattern] = files
    return files_by_glob


def _missing_folders(forbidden: Sequence[str], folder: str, places: Places) -> Iterator[Unchecked]:
    """Gives a gap for each forbidden glob whose folder is missing. `build` and `build/**` forbid the folder itself."""
    for pattern in forbidden:
        if pattern.startswith("!"):
            continue
        glob = Glob.of(places.pattern(pattern, folder))
        needed = glob.base
        if not glob.segments:
            needed = os.path.dirname(glob.base)
        if glob.segments != ["**"] and not os.path.isdir(needed):
            what = f"forbidden: {pattern} can match nothing, since there is no folder {places.name(needed)}"
            yield Unchecked(what, "mend the glob; if the whole folder must not exist, forbid just the folder")


def _workspace(case: Case[Options]) -> str | None:
    if not case.subject.run:
        return None
    return case.subject.run.workspace


def _folder(case: Case[Options], places: Places) -> str:
    """Where the globs start."""
    if _workspace(case):
        return places.path(case.options.dir, places.variables["LANE_OUT"])
    return places.path(case.options.dir, places.root)


def _workspace_step(case: Case[Options]) -> str | None:
    """The next step for a case that may have meant the project's own files."""
    if not _workspace(case) or case.options.dir.startswith(("$", "/")):
        return None
    folder = os.path.normpath(f"$LANE_ROOT/{case.options.dir}")
    return f"mend the run; or, if the project's files are meant and not the workspace's, write `dir: {folder}`"


def _originals(case: Case[Options], places: Places) -> dict[str, str]:
    if not case.options.unchanged:
        return {}
    try:
        paths = places.existing(case.options.unchanged, _folder(case, places))
    except NoVerdict as failure:
        raise NoVerdict(str(failure), failure.next_step or _workspace_step(case)) from None
    return _digests(paths, places)


def _digests(paths: list[str], places: Places) -> dict[str, str]:
    return {places.name(file): Blob(file).sha256() for file in paths}


def demands(case: Case[Options]) -> Demands:
    spec = case.options
    texts = (spec.dir, *spec.required, *spec.forbidden, *spec.unchanged)
    in_workspace = _workspace(case) and not any(text.startswith(("$", "/", "..")) for text in texts)
    snapshot = Snapshot(partial(_before, case), partial(_after, case), not (in_workspace or in_lane_out(spec.dir)))
    return Demands(snapshot=snapshot)


def complaints(case: Case[Options]) -> Complaints:
    spec = case.options
    lists = {"required": spec.required, "forbidden": spec.forbidden, "unchanged": spec.unchanged}
    if not any(lists.values()):
        yield (), "this case has nothing to check; add `required`, `forbidden` or `unchanged`"
    for key, patterns in lists.items():
        if patterns and all(pattern.startswith("!") for pattern in patterns):
            yield (key,), "these globs only exclude, so they match nothing"
    for index, pattern in enumerate(spec.forbidden):
        if re.search(r"(?<!\$)\{[^{},]*,[^{}]*\}", pattern):
            yield ("forbidden", index), "braces aren't expanded, so this would forbid nothing; list each glob"
        if f"!{pattern}" in spec.forbidden:
            yield ("forbidden", index), f"!{pattern} excludes all that this would forbid"
    if spec.unchanged and not case.subject.run:
        yield ("unchanged",), "`unchanged` compares before and after a `run`, which is missing"


def reads(case: Case[Options], places: Places) -> list[Read]:
    spec = case.options
    folder = spec.dir
    start = _workspace(case) or "."
    return [
        Read(input_or_output(case), globs=spec.required, base=folder, start=start, folders=True),
        Read(Use.PRESENCE, globs=spec.forbidden, base=folder, start=start, folders=True),
        Read(Use.INPUT, globs=spec.unchanged, base=folder, start=start),
    ]


CHECK: Check[Options] = Check(
    summary="Files are present, absent, or untouched by a run.",
    schema={
        **RUN_KEY,
        "dir": path("Where the globs start; default: the run's workspace, or else the root."),
        "required": globs("Each must match a file or folder."),
        "forbidden": globs("None may match."),
        "unchanged": globs("Files that are the same before and after the run."),
    },
    parse=lambda spec: options_from(Options, spec),
    judge=judge,
    reads=reads,
    complaints=complaints,
    demands=demands,
)
