"""One self-contained page: no script, and nothing fetched."""

from markdown_it import MarkdownIt
from markupsafe import Markup

from lanerunner.checks.common.base import Figure
from lanerunner.model import Report
from lanerunner.reports.common import SECTIONS, Finding, findings, mood, standings, verdict, warnings_of
from lanerunner.reports.diffs import styled
from lanerunner.reports.templating import fill
from lanerunner.version import __version__


def render(report: Report) -> str:
    found = findings(report)
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["image", "link", "autolink"])
    return fill(
        "lanerunner.reports",
        "report.html.j2",
        report=report,
        verdict=verdict(report),
        mood=mood(report),
        counts=standings(report),
        sections=[(title, [one for one in found if one.standing in statuses]) for title, statuses in SECTIONS],
        anchors={finding.address: f"finding-{number}" for number, finding in enumerate(found)},
        warnings=warnings_of(report),
        prose=lambda text: Markup(markdown.render(text)),
        styled=styled,
        drawn=_drawn,
        finding_of=Finding,
        version=__version__,
    )


def _drawn(figure: Figure) -> Markup:
    return Markup(fill("lanerunner.reports", f"figures/{figure.template}.html.j2", values=figure.values))
