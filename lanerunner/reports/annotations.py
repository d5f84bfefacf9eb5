"""CI annotations: one line per case that isn't a pass, content first, since GitHub keeps only ten of a kind."""

from collections.abc import Iterator

from lanerunner.model import Cause, Report
from lanerunner.reports.common import Finding, findings, inert

_MAX_MESSAGE = 4000


def _parts(report: Report) -> Iterator[tuple[Finding, str, str]]:
    for finding in findings(report):
        if finding.case.cause is not Cause.INTERRUPT:
            yield finding, "error" if finding.red else "warning", f"{finding.standing} {finding.address}"


def _escape(text: str, percent: str, also: str = "") -> str:
    text = inert(text).replace("%", percent).replace("\n", "%0A")
    for character in also:
        text = text.replace(character, f"%{ord(character):02X}")
    return text


def github(report: Report) -> Iterator[str]:
    for finding, level, title in _parts(report):
        file, name = (_escape(text, "%25", ":,") for text in (finding.case.location.file, title))
        message = _escape(f"{title}: {finding.text}"[:_MAX_MESSAGE], "%25")
        yield f"::{level} file={file},line={finding.case.location.line},title={name}::{message}"


def azure(report: Report) -> Iterator[str]:
    for finding, level, title in _parts(report):
        file = _escape(finding.case.location.file, "%AZP25", ";]")
        message = _escape(f"{title}: {finding.text}"[:_MAX_MESSAGE], "%AZP25")
        yield f"##vso[task.logissue type={level};sourcepath={file};linenumber={finding.case.location.line}]{message}"
