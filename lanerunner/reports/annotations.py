"""CI annotations. GitHub keeps only ten of a kind, so a group has one, and failures come before gaps and warnings."""

from collections.abc import Iterator
from typing import NamedTuple

from lanerunner.model import Cause, Location, Report
from lanerunner.reports.common import inert, partly_checked
from lanerunner.reports.groups import groups_of

_MAX_MESSAGE = 4000


class Annotation(NamedTuple):
    level: str
    title: str
    text: str
    location: Location | None = None

    @property
    def message(self) -> str:
        return f"{self.title}: {self.text}"[:_MAX_MESSAGE]


def _annotations(report: Report) -> Iterator[Annotation]:
    for group in groups_of(report):
        finding = group.first
        if finding.case.cause is not Cause.INTERRUPT:
            level = "error" if finding.red else "warning"
            yield Annotation(level, f"{finding.standing} {finding.address}", group.text(), finding.case.location)
    for finding in partly_checked(report):
        text = "\n".join(finding.case.unchecked)
        yield Annotation("warning", f"unchecked {finding.address}", text, finding.case.location)
    for warning in report.warnings:
        yield Annotation("warning", "lanerunner", warning)
    for lane in report.lanes:
        for warning in lane.warnings:
            yield Annotation("warning", lane.lane, warning)
        for case in lane.cases:
            if case.warnings:
                yield Annotation("warning", f"{lane.lane}:{case.case_id}", "\n".join(case.warnings), case.location)


def _escape(text: str, percent: str, also: str = "") -> str:
    text = inert(text).replace("%", percent).replace("\n", "%0A")
    for character in also:
        text = text.replace(character, f"%{ord(character):02X}")
    return text


def github(report: Report) -> Iterator[str]:
    for annotation in _annotations(report):
        properties = f"title={_escape(annotation.title, '%25', ':,')}"
        if annotation.location:
            properties = (
                f"file={_escape(annotation.location.file, '%25', ':,')},line={annotation.location.line},{properties}"
            )
        yield f"::{annotation.level} {properties}::{_escape(annotation.message, '%25')}"


def azure(report: Report) -> Iterator[str]:
    for annotation in _annotations(report):
        properties = f"type={annotation.level}"
        if annotation.location:
            properties += (
                f";sourcepath={_escape(annotation.location.file, '%AZP25', ';]')};linenumber={annotation.location.line}"
            )
        yield f"##vso[task.logissue {properties}]{_escape(annotation.message, '%AZP25')}"
