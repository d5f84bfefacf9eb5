"""What a person reads in a terminal or a log. Colour adds nothing that the words don't say."""

from collections.abc import Callable, Iterator

from lanerunner.model import Cause, Report, Status
from lanerunner.reports.common import SECTIONS, WAIVED, Finding, findings, inert, mood, tally, verdict, warnings_of
from lanerunner.units import plural, show_duration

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

    return "".join(paint(piece, style) if style else piece for piece, style in styled(inert(text)))


def case_line(finding: Finding, paint: Paint) -> str:
    seconds = finding.case.seconds  # next to none for a case whose shared run had already executed
    notes = [paint(show_duration(seconds), "dim") if seconds >= 0.001 else "", inert(finding.score or "")]
    status = paint(f"{finding.standing:<11}", STYLE[finding.standing])
    return "  ".join(filter(None, [f"{status} {inert(finding.address)}", *notes]))


def details(report: Report, paint: Paint, *, quiet: bool = False) -> Iterator[str]:
    """The warnings, what is left to a person, and the failures, as lines. `quiet` leaves only the failures."""
    notes = [f"{paint('warning:', 'yellow')} {inert(warning)}" for warning in warnings_of(report)]
    notes += [
        f"{paint('review:', 'bold')} {inert(f'{lane.lane}: {point}')}" for lane in report.lanes for point in lane.review
    ]
    if notes and not quiet:
        yield from ("", *notes)
    found = [finding for finding in findings(report) if finding.case.cause is not Cause.INTERRUPT]
    if quiet:
        found = [finding for finding in found if finding.standing not in (WAIVED, Status.SKIPPED)]
    for title, statuses in SECTIONS:
        section = [finding for finding in found if finding.standing in statuses]
        if section:
            yield from ("", paint(f"== {title} ({len(section)})", "bold"))
        told: dict[tuple[str, str | None], str] = {}
        for finding in section:
            earlier = told.setdefault((finding.lane, finding.message), finding.address)
            shared = earlier != finding.address and finding.case.cause in (Cause.CRASH, Cause.TIMEOUT)
            yield from _finding(finding, paint, earlier if shared else None)


def _finding(finding: Finding, paint: Paint, same_as: str | None) -> Iterator[str]:
    from textwrap import indent

    case = finding.case
    name = finding.lane if case.check == "verify" else finding.address
    head = f"{paint(finding.standing, STYLE[finding.standing])} {paint(inert(name), 'bold')}"
    if finding.standing is Status.SKIPPED:
        yield f"{head}: {inert(finding.headline)}"
        return
    yield from ("", f"{head}  {paint(inert(str(case.location)), 'dim')}")
    yield painted(indent(f"the same failure as {same_as}" if same_as else finding.text, "  "), paint)


def closing_line(report: Report, paint: Paint) -> str:
    figures = tally(report)
    if report.interrupted:
        unfinished = sum(case.cause is Cause.INTERRUPT for _, case in report.results())
        figures += f"; {plural(unfinished, 'case')} had no verdict yet"
    shard = f", shard {report.shard['index']}/{report.shard['count']}" if report.shard else ""
    return f"{paint(verdict(report), mood(report))} ({figures}; {show_duration(report.seconds)}{shard})"
