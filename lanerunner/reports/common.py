"""What every report shares: the order of findings, their words, and text made safe to show."""

import re
from typing import NamedTuple

from lanerunner.errors import headline
from lanerunner.model import CaseResult, Cause, Report, Status
from lanerunner.units import plural

PROJECT = "(project)"
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
_RANK = {status: rank for rank, status in enumerate(Status)}

SECTIONS = (
    ("Content and errors", (Status.REGRESSION, Status.ERROR)),
    ("Over budget: the machine doesn't explain it", (Status.OVER_BUDGET,)),
    ("Infra: over budget because of the machine", (Status.INFRA,)),
    ("Skipped", (Status.SKIPPED,)),
)


class Finding(NamedTuple):
    lane: str
    case: CaseResult

    @property
    def address(self) -> str:
        return f"{self.lane}:{self.case.case_id}"

    @property
    def headline(self) -> str:
        return headline(self.case.divergence or "")

    @property
    def text(self) -> str:
        """The divergence, where the evidence lies, and the next step."""
        lines = [self.case.divergence, *self.leads]
        return "\n".join(filter(None, lines))

    @property
    def leads(self) -> list[str]:
        labels = {"output": "whole output", "lane_out": "its $LANE_OUT"}
        step = self.case.next_step
        if not step and self.case.status.red and self.case.check != "verify":
            import shlex

            step = f"mend it, then: lanerunner run {shlex.quote(self.address)}"
        kept = [f"{labels.get(kind, kind)}: {place}" for kind, place in self.case.kept.items()]
        return [*kept, *([f"next: {step}"] if step else [])]


def everything(report: Report) -> list[Finding]:
    """Every case, and each problem as a failed case, so that no format is green beside a red exit code."""
    problems = [
        Finding(
            lane or PROJECT,
            CaseResult(
                f"(problem {number})", "verify", Status.ERROR, location, message, cause=Cause.PIN, next_step=step
            ),
        )
        for number, (lane, message, location, step) in enumerate(report.problems, 1)
    ]
    return [*map(Finding._make, report.results()), *problems]


def findings(report: Report) -> list[Finding]:
    """All that isn't a pass, content first."""
    found = [finding for finding in everything(report) if finding.case.status is not Status.PASS]
    return sorted(found, key=lambda finding: _RANK[finding.case.status])


def warnings_of(report: Report) -> list[str]:
    return [
        *report.warnings,
        *(f"{lane.lane}: {warning}" for lane in report.lanes for warning in lane.warnings),
        *(f"{lane}:{case.case_id}: {warning}" for lane, case in report.results() for warning in case.warnings),
    ]


def tally(report: Report) -> str:
    counts = report.counts()
    parts = [f"{counts[status]:,} {status}" for status in Status if counts[status]]
    if report.problems:
        parts.append(plural(len(report.problems), "problem"))
    return ", ".join(parts) or "no cases"


def verdict(report: Report) -> str:
    """The answer in a few words."""
    counts = report.counts()
    if report.interrupted:
        return "Interrupted"
    if counts[Status.REGRESSION]:
        return "Red: the content diverges"
    if counts[Status.ERROR] or report.problems:
        return "Red: something could not be proven"
    if counts[Status.OVER_BUDGET]:
        return "Red: over budget"
    if counts[Status.INFRA]:
        return f"Infra{'' if report.exit_code else ', allowed'}: the content holds, the machine was slow"
    return "Red: every case was skipped" if report.exit_code else "Green"


def printable(text: str) -> str:
    """Control characters, and others that XML forbids or that reorder text, spelled out."""
    if text.replace("\n", "").isprintable():
        return text
    return re.sub(_UNPRINTABLE, lambda match: ascii(match[0])[1:-1], text)


def inert(text: str) -> str:
    """Printable text that no CI system can take for a command: not `::` at a line's start, nor `##[` anywhere."""
    text = printable(text)
    if "::" in text:
        text = re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", text)
    return re.sub(r"(##[A-Za-z]{0,20})\[", r"\1 [", text) if "##" in text else text


def fingerprint(finding: Finding) -> str:
    """The same for the same case in every run, and different for every other."""
    from lanerunner.files.blob import sha256

    name = f"{finding.lane}\n{finding.case.divergence}" if finding.case.check == "verify" else finding.address
    return sha256(printable(name).encode())
