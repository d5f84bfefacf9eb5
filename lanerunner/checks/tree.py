"""`tree`: files are present, absent, or untouched by a run."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from lanerunner.checks.common.base import Check, Complaints, Demands, Evidence, Snapshot, Verdict, options_from
from lanerunner.checks.common.forbidden_globs import glob_warnings
from lanerunner.checks.common.reads import Read, Use, input_or_output
from lanerunner.checks.common.rules import RUN_KEY, globs, path
from lanerunner.diff.values import changed_files
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.blob import Blob
from lanerunner.files.places import Places
from lanerunner.lane import in_lane_out
from lanerunner.model import Case
from lanerunner.views.show import joined


class Options(NamedTuple):
    dir: str = "."
    required: Sequence[str] = ()
    forbidden: Sequence[str] = ()
    unchanged: Sequence[str] = ()


class Seen(NamedTuple):
    faults: list[str]
    """What is missing or forbidden."""
    digests: dict[str, str]
    """Of what is to be unchanged."""
    warnings: tuple[str, ...]


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    before: dict[str, str]
    after: Seen
    before, after = evidence.snapshots()
    findings = [*after.faults, *(f"the run {change}" for change in changed_files(before, after.digests))]
    if findings:
        raise Mismatch(joined(findings, "fault"))
    return Verdict(warnings=after.warnings)


def _look(case: Case[Options], places: Places) -> Seen:
    spec, folder = case.options, places.path(case.options.dir)
    if not os.path.isdir(folder):
        raise (Mismatch if case.subject.run else NoVerdict)(f"there is no folder {places.name(folder)}")
    where = f" in {places.name(folder)}" if spec.dir != "." else ""
    absent = places.glob(spec.required, folder, folders=True, tools=True).idle
    present = places.glob(spec.forbidden, folder, folders=True, tools=True).paths
    faults = [f"required, but missing{where}: {pattern}" for pattern in absent]
    faults += [f"forbidden, but present: {places.name(found)}" for found in present]
    warnings = () if faults else tuple(glob_warnings(spec.forbidden, folder, places))
    if case.subject.run and case.subject.run.workspace and spec.dir == "." and not faults:
        warnings += tuple(_in_the_workspace(spec, places))
    return Seen(faults, _digests(places.glob(spec.unchanged, folder).paths, places), warnings)


def _in_the_workspace(spec: Options, places: Places) -> Iterator[str]:
    for found in places.glob(spec.forbidden, places.variables["LANE_OUT"], folders=True, tools=True).paths[:1]:
        yield f"forbidden: its globs start at the root, and so miss {places.name(found)}; add `dir: $LANE_OUT`"


def _originals(spec: Options, places: Places) -> dict[str, str]:
    paths = places.existing(spec.unchanged, places.path(spec.dir)) if spec.unchanged else []
    return _digests(paths, places)


def _digests(paths: list[str], places: Places) -> dict[str, str]:
    return {places.name(file): Blob(file).sha256() for file in paths}


def demands(case: Case[Options]) -> Demands:
    snapshot = Snapshot(partial(_originals, case.options), partial(_look, case), not in_lane_out(case.options.dir))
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
    spec, folder = case.options, case.options.dir
    return [
        Read(input_or_output(case), globs=spec.required, base=folder, folders=True),
        Read(Use.PRESENCE, globs=spec.forbidden, base=folder, folders=True),
        Read(Use.INPUT, globs=spec.unchanged, base=folder),
    ]


CHECK: Check[Options] = Check(
    summary="Files are present, absent, or untouched by a run.",
    schema={
        **RUN_KEY,
        "dir": path("Where the globs start; default: the root."),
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
