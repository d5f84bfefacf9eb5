"""What every report shares: the order of findings, their words, and text made safe to show."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from lanerunner.errors import headline
from lanerunner.files.blob import sha256
from lanerunner.model import CaseResult, Cause, Report, Status, Waiver
from lanerunner.next_steps import Invocation
from lanerunner.units import plural

if TYPE_CHECKING:
    from lanerunner.checks.common.base import Check, Figure

PROJECT = "(project)"
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
WAIVED = "waived"
_KEPT = {
    "output": "whole output",
    "rows": "all rows",
    "lane_out": "its $LANE_OUT",
    "other_lane_out": "the other execution's $LANE_OUT",
}
_FIRST: Mapping[tuple[Status, Cause | None], str] = {
    (Status.ERROR, Cause.INTERRUPT): "",
    (Status.ERROR, Cause.INPUT): "provide or mend that input, then: ",
}
"""What to do before a case is run again."""

SECTIONS = (
    ("Content and errors", (Status.REGRESSION, Status.ERROR)),
    ("Over budget: the machine doesn't explain it", (Status.OVER_BUDGET,)),
    ("Infra: over budget because of the machine", (Status.INFRA,)),
    ("Waived: these don't count for now", (WAIVED,)),
    ("Skipped", (Status.SKIPPED,)),
)
_STANDINGS = (*(standing for _, standings in SECTIONS for standing in standings), Status.PASS)


class Finding(NamedTuple):
    lane: str
    case: CaseResult
    invocation: Invocation = Invocation()

    @property
    def address(self) -> str:
        return f"{self.lane}:{self.case.case_id}"

    @property
    def is_problem(self) -> bool:
        """Whether it stands for a problem of the lane or project, and not for a case."""
        return self.case.check == "verify"

    @property
    def name(self) -> str:
        return self.lane if self.is_problem else self.address

    @property
    def waiver(self) -> Waiver | None:
        return self.case.waiver

    @property
    def standing(self) -> str:
        """The status as it counts: a waived case keeps its own, but stands apart."""
        return WAIVED if self.waiver else self.case.status

    @property
    def red(self) -> bool:
        return self.case.status.red and not self.waiver

    @property
    def score(self) -> str | None:
        """The case's scores and its check's remark, in one line."""
        return "; ".join(filter(None, self._score_parts)) or None

    @property
    def _score_parts(self) -> tuple[str, str | None]:
        if not self.case.scores:
            return "", self.case.remark
        from lanerunner.reports.scores import summary

        return summary(self.case.scores, red=self.case.status.red), self.case.remark

    @property
    def figures(self) -> "Iterable[Figure]":
        check = self._check
        if not check:
            return ()
        return check.figures(self.case.details)

    @property
    def _check(self) -> "Check[Any] | None":
        """The one that can read the case's `details`, if it has any."""
        if not self.case.details:
            return None
        from lanerunner.checks import registry

        if self.case.check not in registry.MODULES:
            return None
        return registry.check_named(self.case.check)

    @property
    def headline(self) -> str:
        return "; ".join([*self._excuse, headline(self.case.divergence or "")])

    @property
    def text(self) -> str:
        """The divergence, where the evidence lies, and the next step."""
        lines = [self.message, *self.evidence]
        if self.next_step:
            lines.append(f"next: {self.next_step}")
        return "\n".join(filter(None, lines))

    @property
    def message(self) -> str:
        return "\n".join([*self._excuse, self.case.divergence or ""])

    @property
    def _excuse(self) -> list[str]:
        if not self.waiver:
            return []
        return [f"{self.case.status}, waived until {self.waiver.until}: {self.waiver.reason}"]

    @property
    def gaps(self) -> list[str]:
        """A line for each thing that `allow_unchecked` let go unchecked."""
        if self.case.status.red:
            return []
        return [f"unchecked: {what}" for what in self.case.unchecked]

    @property
    def evidence(self) -> list[str]:
        """The lines below the message: the score, the gaps, what was kept, and the command to run by hand."""
        parts = [part for part in self._score_parts if part and part not in self.message]
        lines = []
        if parts:
            lines.append(f"score: {'; '.join(parts)}")
        lines += self.gaps
        lines += [f"{_KEPT.get(kind, kind)}: {place}" for kind, place in self.case.kept.items()]
        if self.case.command:
            lines.append(f"command: {self.case.command}")
        return lines

    @property
    def next_step(self) -> str | None:
        case = self.case
        if case.next_step or not case.status.red or self.is_problem:
            return case.next_step
        first = _FIRST.get((case.status, case.cause), "mend it, then: ")
        return f"{first}{self.invocation.advised('run', self.address)}"


def everything(report: Report) -> list[Finding]:
    """Every case, and each problem as a failed case, so that no format is green beside a red exit code."""
    all_findings = [Finding(lane, case, report.invocation) for lane, case in report.results()]
    for number, (lane, message, location, step) in enumerate(report.problems, 1):
        case = CaseResult(f"(problem {number})", "verify", Status.ERROR, location, message, cause=Cause.PIN)
        all_findings.append(Finding(lane or PROJECT, case._replace(next_step=step)))
    return all_findings


def findings(report: Report) -> list[Finding]:
    """All that isn't a pass, content first."""
    not_passed = [finding for finding in everything(report) if finding.case.status is not Status.PASS]
    return sorted(not_passed, key=lambda finding: _STANDINGS.index(finding.standing))


def scored(report: Report) -> list[Finding]:
    """The passes that have a score."""
    return [finding for finding in everything(report) if finding.case.status is Status.PASS and finding.score]


def partly_checked(report: Report) -> list[Finding]:
    """The passes that left something unchecked."""
    return [Finding(lane, case) for lane, case in report.results() if case.unchecked and case.status is Status.PASS]


def unchecked_of(report: Report) -> list[str]:
    return [f"{finding.address}: {what}" for finding in partly_checked(report) for what in finding.case.unchecked]


def standings(report: Report) -> Counter[str]:
    """How many cases stand how, content first."""
    counts = Counter(WAIVED if case.waiver else case.status for lane in report.lanes for case in lane.cases)
    return Counter({standing: counts[standing] for standing in _STANDINGS if counts[standing]})


def mood(report: Report) -> str:
    if report.exit_code not in (0, 75):
        return "red"
    if standings(report).keys() & {Status.INFRA, WAIVED} or partly_checked(report):
        return "yellow"
    return "green"


def warnings_of(report: Report) -> list[str]:
    return [
        *report.warnings,
        *(f"{lane.lane}: {warning}" for lane in report.lanes for warning in lane.warnings),
        *(f"{lane}:{case.case_id}: {warning}" for lane, case in report.results() for warning in case.warnings),
    ]


def tally(report: Report) -> str:
    parts = [f"{count:,} {standing}" for standing, count in standings(report).items()]
    if report.problems:
        parts.append(plural(len(report.problems), "problem"))
    return ", ".join(parts) or "no cases"


def verdict(report: Report) -> str:
    """The answer in a few words."""
    counts = standings(report)
    if report.interrupted:
        return "Interrupted"
    if counts[Status.REGRESSION]:
        return "Red: the content diverges"
    if counts[Status.ERROR] or report.problems:
        return "Red: something could not be proven"
    if counts[Status.OVER_BUDGET]:
        return "Red: over budget"
    if counts[Status.INFRA] and report.exit_code:
        return "Infra: the content holds, the machine was slow"
    if counts[Status.INFRA]:
        return "Infra, allowed: the content holds, the machine was slow"
    if report.exit_code and counts[WAIVED]:
        return "Red: every case was skipped or waived"
    if report.exit_code:
        return "Red: every case was skipped"
    if counts[WAIVED]:
        return "Green, with waivers"
    if partly_checked(report):
        return "Green, with parts unchecked"
    return "Green"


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
    if "##" in text:
        text = re.sub(r"(##[A-Za-z]{0,20})\[", r"\1 [", text)
    return text


def fingerprint(finding: Finding) -> str:
    """The same for the same case in every run, and different for every other."""
    name = finding.address
    if finding.is_problem:
        name = f"{finding.lane}\n{finding.case.divergence}"
    if finding.case.status is Status.PASS:
        name += " passes"
    return sha256(printable(name).encode())
