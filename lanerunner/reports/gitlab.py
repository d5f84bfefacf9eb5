"""GitLab's code quality report."""

from lanerunner.model import Report, Status
from lanerunner.reports.common import WAIVED, findings, fingerprint, printable, scored
from lanerunner.reports.json_report import dumps

_SEVERITY = {
    Status.REGRESSION: "critical",
    Status.ERROR: "major",
    Status.OVER_BUDGET: "major",
    Status.INFRA: "minor",
    Status.SKIPPED: "info",
    Status.PASS: "info",
    WAIVED: "info",
}


def render(report: Report) -> str:
    entries = [
        {
            "description": printable(f"{finding.standing} {finding.address}: {finding.text}"),
            "check_name": f"lanerunner/{finding.case.check}",
            "fingerprint": fingerprint(finding),
            "severity": _SEVERITY[finding.standing],
            "location": {"path": finding.case.location.file, "lines": {"begin": finding.case.location.line}},
        }
        for finding in (*findings(report), *scored(report))
    ]
    return dumps(entries)
