"""`tree`: files are present, absent, or untouched by a run."""

import os
import re

from lanerunner.checks.common.base import Check, Complaints, Evidence, Plan, Verdict
from lanerunner.checks.common.pinned import changed_files
from lanerunner.checks.common.rules import RUN_KEY, globs, path
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.model import Case, Spec
from lanerunner.views.show import joined


def judge(case: Case, evidence: Evidence) -> Verdict:
    spec, places = case.spec, evidence.places
    folder = places.path(spec.get("dir", "."))
    if not os.path.isdir(folder):
        raise (Mismatch if "run" in spec else NoVerdict)(f"there is no folder {places.name(folder)}")
    where = f" in {places.name(folder)}" if "dir" in spec else ""
    absent = places.glob(spec.get("required", ()), folder, folders=True, tools=True).idle
    present = places.glob(spec.get("forbidden", ()), folder, folders=True, tools=True).paths
    findings = [f"required, but missing{where}: {pattern}" for pattern in absent]
    findings += [f"forbidden, but present: {places.name(found)}" for found in present]
    if "unchanged" in spec:
        findings += [f"the run {change}" for change in changed_files(*evidence.snapshots())]
    if findings:
        raise Mismatch(joined(findings, "fault"))
    return Verdict()


def plan(spec: Spec) -> Plan:
    return Plan(snapshot=(spec.get("dir", "."), tuple(spec["unchanged"])) if "unchanged" in spec else None)


def complaints(spec: Spec) -> Complaints:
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


CHECK = Check(
    summary="Files are present, absent, or untouched by a run.",
    schema={
        **RUN_KEY,
        "dir": path("Where the globs start; default: the root."),
        "required": globs("Each must match a file or folder."),
        "forbidden": globs("None may match."),
        "unchanged": globs("Files that are the same before and after the run."),
    },
    judge=judge,
    complaints=complaints,
    plan=plan,
)
