"""Markdown, for a pull request's comment or a job's summary."""

from lanerunner.model import Report, Status
from lanerunner.reports.common import everything, findings, scored, tally, unchecked_of, verdict, warnings_of
from lanerunner.reports.groups import groups_of, sections_of
from lanerunner.reports.templating import fill

SUMMARY_LIMIT = 1 << 20
"""GitHub drops a larger step summary whole."""


def render(report: Report, *, detailed: int | None = None, table: bool = True) -> str:
    """Renders the report with at most `detailed` messages. Without `table`, the cases are listed by status."""
    groups = groups_of(report)
    shown = groups[:detailed]
    passes = [finding for finding in everything(report) if finding.case.status is Status.PASS]
    by_status: dict[tuple[str, str], list[str]] = {}
    for finding in [*findings(report), *passes]:
        by_status.setdefault((finding.standing, finding.lane), []).append(finding.case.case_id)
    return fill(
        "lanerunner.reports",
        "report.md.j2",
        report=report,
        verdict=verdict(report),
        tally=tally(report),
        sections=sections_of(shown),
        scored=scored(report)[:detailed],
        left_off=sum(len(group.findings) for group in groups[len(shown) :]),
        unchecked=unchecked_of(report)[:detailed],
        warnings=warnings_of(report)[:detailed],
        cases=everything(report) if table else None,
        by_status=by_status,
    )


def summary(report: Report, room: int = SUMMARY_LIMIT) -> bytes:
    """The fullest form that fits. Messages go before any case does."""
    for detailed, table in ((None, True), (50, True), (10, False), (0, False)):
        text = render(report, detailed=detailed, table=table).encode()
        if len(text) <= room:
            return text
    note = b"\n\nThe rest is left off: GitHub drops a summary over 1 MiB.\n"
    if room <= 2 * len(note):
        return b""
    return text[: room - len(note)].rpartition(b", ")[0] + note
