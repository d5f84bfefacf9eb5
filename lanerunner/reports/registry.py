"""The kinds that `--report` takes. Each is the `render` of its module, imported when used."""

import posixpath
from importlib import import_module

from lanerunner.model import Location, Report

MODULES = {
    "json": "json_report",
    "junit": "junit",
    "sarif": "sarif",
    "gitlab": "gitlab",
    "markdown": "markdown",
    "html": "html",
}
FROM_REPOSITORY = ("sarif", "gitlab")
"""The kinds whose readers want paths from the top of the checkout, and not from the project's root."""


def render(kind: str, report: Report) -> str:
    return str(import_module(f"lanerunner.reports.{MODULES[kind]}").render(report))


def relocated(report: Report, prefix: str) -> Report:
    """The same report, for a project that lies in the folder `prefix` of its checkout."""
    if prefix == ".":
        return report

    def move(location: Location) -> Location:
        return Location(posixpath.normpath(posixpath.join(prefix, location.file)), location.line)

    lanes = (
        lane._replace(cases=tuple(case._replace(location=move(case.location)) for case in lane.cases))
        for lane in report.lanes
    )
    problems = (problem._replace(location=move(problem.location)) for problem in report.problems)
    return report._replace(lanes=tuple(lanes), problems=tuple(problems))
