"""Markdown, for a pull request's comment or a job's summary."""

from lanerunner.model import Report
from lanerunner.reports.common import SECTIONS, everything, findings, scored, tally, verdict, warnings_of
from lanerunner.reports.templating import fill

SUMMARY_LIMIT = 1 << 20
"""GitHub drops a larger step summary whole."""


def render(report: Report, *, detailed: int | None = None, table: bool = True) -> str:
    """`detailed` bounds how many findings get their whole message; without `table`, cases are listed by status."""
    found = findings(report)
    shown = found[:detailed]
    groups: dict[tuple[str, str], list[str]] = {}
    for finding in [*found, *(finding for finding in everything(report) if finding.case.status == "pass")]:
        groups.setdefault((finding.standing, finding.lane), []).append(finding.case.case_id)
    return fill(
        "lanerunner.reports",
        "report.md.j2",
        report=report,
        verdict=verdict(report),
        tally=tally(report),
        sections=[(title, [one for one in shown if one.standing in statuses]) for title, statuses in SECTIONS],
        scored=scored(report)[:detailed],
        left_off=len(found) - len(shown),
        warnings=warnings_of(report)[:detailed],
        cases=everything(report) if table else None,
        groups=groups,
    )


def summary(report: Report, room: int = SUMMARY_LIMIT) -> bytes:
    """The fullest form that fits. Messages go before any case does."""
    for detailed, table in ((None, True), (50, True), (10, False), (0, False)):
        text = render(report, detailed=detailed, table=table).encode()
        if len(text) <= room:
            return text
    note = b"\n\nThe rest is left off: GitHub drops a summary over 1 MiB.\n"
    return text[: room - len(note)].rpartition(b", ")[0] + note if room > 2 * len(note) else b""
