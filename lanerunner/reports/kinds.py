"""The kinds that `--report` takes. Each is the `render` of its module, imported when used."""

import posixpath
import re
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
_STARTS = (
    rb'\{\s*"version":\s*\d+,\s*"exit_code":',
    rb'<\?xml[^>]*>\s*<testsuites name="lanerunner"',
    rb'(?s)\{.*"driver":\s*\{\s*"name":\s*"lanerunner"',
    rb'\[\s*\{\s*"description":\s*"(regression|error|over_budget|infra|skipped|waived|pass) [^:]+:',
    rb"## lanerunner: ",
    rb"(?s)<!doctype html>.* - lanerunner</title>",
    rb'(?s)\{\s*"_type":\s*"https://in-toto.io/Statement/v1"(?!.*"predicateType":\s*"(?![^"]*/test-result/))',
)
"""How each kind begins, in this release and the earlier ones; the last is an attestation."""


def is_report(head: bytes) -> bool:
    """Whether a file that begins so was written by lanerunner."""
    return any(re.match(start, head.lstrip()) for start in _STARTS)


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
