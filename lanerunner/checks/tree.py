"""`tree`: files are present, absent, or untouched by a run."""

import os
import re
from functools import partial

from lanerunner.checks.common.base import Check, Complaints, Demands, Evidence, Snapshot, Verdict
from lanerunner.checks.common.pinned import changed_files
from lanerunner.checks.common.reads import Read, Use, input_or_output
from lanerunner.checks.common.rules import RUN_KEY, globs, path
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.blob import Blob
from lanerunner.files.places import Places, in_lane_out
from lanerunner.model import Case, Spec
from lanerunner.views.show import joined


def judge(case: Case, evidence: Evidence) -> Verdict:
    before, after = evidence.snapshots() if "run" in case.spec else ({}, _look(case.spec, evidence.places))
    findings = [*after[0], *(f"the run {change}" for change in changed_files(before, after[1]))]
    if findings:
        raise Mismatch(joined(findings, "fault"))
    return Verdict()


def _look(spec: Spec, places: Places) -> tuple[list[str], dict[str, str]]:
    """What is missing or forbidden, and the digests of what is to be unchanged."""
    folder = places.path(spec.get("dir", "."))
    if not os.path.isdir(folder):
        raise (Mismatch if "run" in spec else NoVerdict)(f"there is no folder {places.name(folder)}")
    where = f" in {places.name(folder)}" if "dir" in spec else ""
    absent = places.glob(spec.get("required", ()), folder, folders=True, tools=True).idle
    present = places.glob(spec.get("forbidden", ()), folder, folders=True, tools=True).paths
    findings = [f"required, but missing{where}: {pattern}" for pattern in absent]
    findings += [f"forbidden, but present: {places.name(found)}" for found in present]
    return findings, _digests(places.glob(spec.get("unchanged", ()), folder).paths, places)


def _originals(spec: Spec, places: Places) -> dict[str, str]:
    paths = places.existing(spec["unchanged"], places.path(spec.get("dir", "."))) if "unchanged" in spec else []
    return _digests(paths, places)


def _digests(paths: list[str], places: Places) -> dict[str, str]:
    return {places.name(file): Blob(file).sha256() for file in paths}


def demands(case: Case) -> Demands:
    spec = case.spec
    if "run" not in spec:
        return Demands()
    return Demands(
        snapshot=Snapshot(partial(_originals, spec), partial(_look, spec), not in_lane_out(spec.get("dir", "")))
    )


def complaints(case: Case) -> Complaints:
    spec = case.spec
    keys = [key for key in ("required", "forbidden", "unchanged") if key in spec]
    if not keys:
        yield (), "this case has nothing to check; add `required`, `forbidden` or `unchanged`"
    for key in keys:
        if all(pattern.startswith("!") for pattern in spec[key]):
            yield (key,), "these globs only exclude, so they match nothing"
    for index, pattern in enumerate(spec.get("forbidden", ())):
        if re.search(r"(?<!\$)\{[^{},]*,[^{}]*\}", pattern):
            yield ("forbidden", index), "braces aren't expanded, so this would forbid nothing; list each glob"
    if "unchanged" in spec and "run" not in spec:
        yield ("unchanged",), "`unchanged` compares before and after a `run`, which is missing"


def reads(case: Case, places: Places) -> list[Read]:
    spec, folder = case.spec, case.spec.get("dir", ".")
    return [
        Read(input_or_output(case), globs=spec.get("required", ()), base=folder, folders=True),
        Read(Use.PRESENCE, globs=spec.get("forbidden", ()), base=folder, folders=True),
        Read(Use.INPUT, globs=spec.get("unchanged", ()), base=folder),
    ]


CHECK: Check[Spec] = Check(
    summary="Files are present, absent, or untouched by a run.",
    schema={
        **RUN_KEY,
        "dir": path("Where the globs start; default: the root."),
        "required": globs("Each must match a file or folder."),
        "forbidden": globs("None may match."),
        "unchanged": globs("Files that are the same before and after the run."),
    },
    parse=dict,
    judge=judge,
    reads=reads,
    complaints=complaints,
    demands=demands,
)
