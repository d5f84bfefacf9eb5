"""JUnit XML. `infra` is a skip that says why: it must not look like a failure of content."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from lanerunner.model import Problem, Report, Status
from lanerunner.reports.common import WAIVED, Finding, everything, printable, standings

_ELEMENT = {
    Status.REGRESSION: "failure",
    Status.OVER_BUDGET: "failure",
    Status.ERROR: "error",
    Status.INFRA: "skipped",
    Status.SKIPPED: "skipped",
    WAIVED: "skipped",
}


def render(report: Report) -> str:
    if _is_red_for_skips(report):
        _, first = next(report.results())
        report = report._replace(problems=(Problem(None, "every case was skipped", first.location),))
    all_cases = everything(report)
    lanes: dict[str, list[Finding]] = {}
    for finding in all_cases:
        lanes.setdefault(finding.lane, []).append(finding)
    root = Element("testsuites", _totals("lanerunner", all_cases))
    for lane, cases in lanes.items():
        suite = SubElement(root, "testsuite", _totals(lane, cases))
        for finding in cases:
            _add_case(suite, finding)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _is_red_for_skips(report: Report) -> bool:
    """Whether the run failed only because no case was judged, which no element would show."""
    if not report.exit_code or report.problems:
        return False
    return standings(report).keys() - {WAIVED} == {Status.SKIPPED}


def _totals(name: str, cases: list[Finding]) -> dict[str, str]:
    kinds = [_ELEMENT.get(finding.standing) for finding in cases]
    return {
        "name": printable(name),
        "tests": str(len(cases)),
        "failures": str(kinds.count("failure")),
        "errors": str(kinds.count("error")),
        "skipped": str(kinds.count("skipped")),
        "time": f"{sum(finding.case.seconds for finding in cases):.3f}",
    }


def _add_case(suite: Element, finding: Finding) -> None:
    case = finding.case
    names = {
        "classname": finding.lane,
        "name": case.case_id,
        "file": case.location.file,
        "line": str(case.location.line),
    }
    element = SubElement(
        suite, "testcase", {key: printable(name) for key, name in names.items()}, time=f"{case.seconds:.3f}"
    )
    kind = _ELEMENT.get(finding.standing)
    if kind:
        outcome = SubElement(
            element, kind, type=str(finding.standing), message=printable(f"{finding.standing}: {finding.headline}")
        )
        outcome.text = printable(f"{finding.standing}: {finding.text}")
    if finding.score:
        SubElement(element, "system-out").text = printable(f"score: {finding.score}")
    notes = [*finding.gaps, *(f"warning: {warning}" for warning in case.warnings)]
    if notes:
        SubElement(element, "system-err").text = printable("\n".join(notes))
