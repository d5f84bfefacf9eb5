"""One self-contained page: no script, and nothing fetched."""

from markdown_it import MarkdownIt
from markupsafe import Markup

from lanerunner.checks.common.base import Figure
from lanerunner.model import Report
from lanerunner.pins.score_record import distinct
from lanerunner.reports.common import Finding, mood, standings, unchecked_of, verdict, warnings_of
from lanerunner.reports.diffs import styled
from lanerunner.reports.groups import groups_of, sections_of
from lanerunner.reports.templating import fill
from lanerunner.version import __version__


def render(report: Report) -> str:
    groups = groups_of(report)
    anchors = {one.address: f"finding-{number}" for number, group in enumerate(groups) for one in group.findings}
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["image", "link", "autolink"])
    return fill(
        "lanerunner.reports",
        "report.html.j2",
        report=report,
        verdict=verdict(report),
        mood=mood(report),
        counts=standings(report),
        sections=sections_of(groups),
        anchors=anchors,
        unchecked=unchecked_of(report),
        warnings=warnings_of(report),
        prose=lambda text: Markup(markdown.render(text)),
        styled=styled,
        distinct=distinct,
        drawn=_drawn,
        finding_of=Finding,
        version=__version__,
    )


def _drawn(figure: Figure) -> Markup:
    return Markup(fill("lanerunner.reports", f"figures/{figure.template}.html.j2", values=figure.values))
