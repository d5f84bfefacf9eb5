"""What a person reads in a terminal or a log. Colour adds nothing that the words don't say."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from lanerunner.model import NEW, Cause, Report, Status
from lanerunner.reports.common import (
    WAIVED,
    Finding,
    inert,
    mood,
    tally,
    unchecked_of,
    verdict,
    warnings_of,
)
from lanerunner.units import plural, show_duration

if TYPE_CHECKING:
    from lanerunner.reports.groups import Section

Paint = Callable[[str, str], str]
"""Takes a text and the name of a style."""

STYLE = {
    Status.PASS: "green",
    Status.SKIPPED: "yellow",
    WAIVED: "yellow",
    Status.INFRA: "yellow",
    Status.OVER_BUDGET: "red",
    Status.REGRESSION: "red",
    Status.ERROR: "red",
}


def painted(text: str, paint: Paint) -> str:
    """Any text made safe to show, with its diffs in colour."""
    from lanerunner.reports.diffs import styled

    shown = []
    for piece, style in styled(inert(text)):
        if style:
            shown.append(paint(piece, style))
        else:
            shown.append(piece)
    return "".join(shown)


def case_line(finding: Finding, paint: Paint) -> str:
    """The line for a case that has just ended."""
    seconds = finding.case.seconds  # next to none for a case whose shared run had already executed
    notes = [inert(finding.score or "")]
    if seconds >= 0.001:
        notes.insert(0, paint(show_duration(seconds), "dim"))
    word, style = finding.standing, STYLE[finding.standing]
    if word is Status.PASS and finding.case.change:  # only `pin` passes an output that isn't the pinned one
        word = "new" if finding.case.change == NEW else "changed"
        style = "cyan"
    status = paint(f"{word:<11}", style)
    return "  ".join(filter(None, [f"{status} {inert(finding.address)}", *notes]))


def details(report: Report, paint: Paint, *, quiet: bool = False) -> Iterator[str]:
    """The notes and the failures, as lines. `quiet` leaves out skips, review points, and a waived case's message."""
    sections = _sections(report)
    notes = [f"{paint('unchecked:', 'yellow')} {inert(gap)}" for gap in unchecked_of(report)]
    warnings = warnings_of(report)
    if quiet:
        found = [finding for section in sections for group in section.groups for finding in group.findings]
        warnings += [f"{finding.address}: {finding.headline}" for finding in found if finding.waiver]
        sections = [one for one in sections if one.groups[0].first.standing not in (WAIVED, Status.SKIPPED)]
    notes += [f"{paint('warning:', 'yellow')} {inert(warning)}" for warning in warnings]
    if not quiet:
        points = (f"{lane.lane}: {point}" for lane in report.lanes for point in lane.review)
        notes += [f"{paint('review:', 'bold')} {inert(point)}" for point in points]
    if notes and not quiet:
        yield ""
    yield from notes
    for section in sections:
        yield from _section(section, paint)


def _sections(report: Report) -> "list[Section]":
    """All that isn't a pass, but for the cases that were interrupted. A green run doesn't load what finds groups."""
    if not report.problems and report.counts().keys() <= {Status.PASS}:
        return []
    from lanerunner.reports.groups import groups_of, sections_of

    return sections_of([group for group in groups_of(report) if group.first.case.cause is not Cause.INTERRUPT])


def _section(section: "Section", paint: Paint) -> Iterator[str]:
    from textwrap import indent

    yield from ("", paint(f"== {section.title} ({section.size})", "bold"))
    shared = section.shared_steps()
    for group in section.groups:
        finding = group.first
        head = f"{paint(finding.standing, STYLE[finding.standing])} {paint(inert(finding.name), 'bold')}"
        if finding.standing is Status.SKIPPED:
            yield f"{head}: {inert(finding.headline)}"
            if group.members:
                yield inert(f"  {group.members}")
            continue
        yield from ("", f"{head}  {paint(inert(str(finding.case.location)), 'dim')}")
        yield painted(indent(group.text(without_steps=shared), "  "), paint)
    for step, names in shared.items():
        yield from ("", inert(f"for {names}"), inert(indent(f"next: {step}", "  ")))


def closing_line(report: Report, paint: Paint) -> str:
    figures = tally(report)
    if report.interrupted:
        unfinished = sum(case.cause is Cause.INTERRUPT for _, case in report.results())
        figures += f"; {plural(unfinished, 'case')} had no verdict yet"
    figures += f"; {show_duration(report.seconds)}"
    if report.shard:
        figures += f", shard {report.shard['index']}/{report.shard['count']}"
    return f"{paint(verdict(report), mood(report))} ({figures})"
