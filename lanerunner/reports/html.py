"""One self-contained page: no script, and nothing fetched."""

from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markupsafe import Markup

from lanerunner.model import CaseResult, Report, Status
from lanerunner.reports.common import SECTIONS, Finding, findings, verdict, warnings_of
from lanerunner.reports.templating import fill
from lanerunner.timing.records import Measurement
from lanerunner.units import show_duration, show_size
from lanerunner.version import __version__


class Bar(NamedTuple):
    label: str
    total: str
    parts: list[tuple[str, str, float]]
    """Each part's kind, its figure, and its share of the chart in percent."""
    limit: float | None
    """Where the limit stands, in percent."""


def render(report: Report) -> str:
    found = findings(report)
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["image", "link", "autolink"])
    counts = report.counts()
    return fill(
        "lanerunner.reports",
        "report.html.j2",
        report=report,
        verdict=verdict(report),
        mood="red" if report.exit_code not in (0, 75) else "amber" if counts[Status.INFRA] else "green",
        counts=[(status, counts[status]) for status in Status if counts[status]],
        sections=[(title, [one for one in found if one.case.status in statuses]) for title, statuses in SECTIONS],
        anchors={finding.address: f"finding-{number}" for number, finding in enumerate(found)},
        warnings=warnings_of(report),
        prose=lambda text: Markup(markdown.render(text)),
        bars=bars,
        finding_of=Finding,
        version=__version__,
    )


def bars(case: CaseResult) -> list[Bar]:
    """A budget's chart: where the wall time went, here and on the reference machine, and each other limit."""
    details = case.details
    if "measurement" not in details:
        return []
    run = Measurement(**details["measurement"])
    runs = {"this run": run}
    if details.get("reference"):
        runs["reference"] = Measurement(**details["reference"]["measurement"])
    wall, reported = details.get("wall_ms", 0) / 1000, details.get("reported")
    limit = wall if wall and reported is None else None
    scale = 100 / (max(limit or 0, *(one.wall for one in runs.values())) * 1.02)
    chart = [
        Bar(label, _of(show_duration, one.wall, limit), _split(one, scale), limit and limit * scale)
        for label, one in runs.items()
    ]
    others = (
        ("reported", reported, wall, show_duration),
        ("CPU", run.cpu, details.get("cpu_ms", 0) / 1000, show_duration),
        ("memory", run.memory, details.get("memory_bytes"), show_size),
    )
    for label, used, most, show in others:
        if used is not None and most:
            share = 100 / (max(used, most) * 1.02)
            chart.append(Bar(label, _of(show, used, most), [("used", show(used), used * share)], most * share))
    return chart


def _of(show: Any, used: float, limit: float | None) -> str:
    return f"{show(used)} of {show(limit)}" if limit else str(show(used))


def _split(run: Measurement, scale: float) -> list[tuple[str, str, float]]:
    parts = {"running": run.active - run.waiting, "waiting": run.waiting, "disk": run.disk, "asleep": run.asleep or 0.0}
    return [(kind, show_duration(seconds), seconds * scale) for kind, seconds in parts.items() if seconds > 0.0005]
