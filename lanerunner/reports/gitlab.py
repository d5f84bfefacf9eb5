"""GitLab's code quality report."""

from lanerunner.model import Report, Status
from lanerunner.reports.common import findings, fingerprint, printable
from lanerunner.reports.json_report import dumps

_SEVERITY = {
    Status.REGRESSION: "critical",
    Status.ERROR: "major",
    Status.OVER_BUDGET: "major",
    Status.INFRA: "minor",
    Status.SKIPPED: "info",
}


def render(report: Report) -> str:
    entries = [
        {
            "description": printable(f"{finding.case.status} {finding.address}: {finding.text}"),
            "check_name": f"lanerunner/{finding.case.check}",
            "fingerprint": fingerprint(finding),
            "severity": _SEVERITY[finding.case.status],
            "location": {"path": finding.case.location.file, "lines": {"begin": finding.case.location.line}},
        }
        for finding in findings(report)
    ]
    return dumps(entries)
