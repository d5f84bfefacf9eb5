"""GitLab's code quality report."""

from typing import Any

from lanerunner.model import Report, Status
from lanerunner.reports.common import WAIVED, Finding, everything, findings, fingerprint, printable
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
    passes = [finding for finding in everything(report) if finding.case.status is Status.PASS and finding.text]
    return dumps([_entry(finding) for finding in (*findings(report), *passes)])


def _entry(finding: Finding) -> dict[str, Any]:
    severity = _SEVERITY[finding.standing]
    if finding.gaps:
        severity = "minor"
    location = finding.case.location
    return {
        "description": printable(f"{finding.standing} {finding.address}: {finding.text}"),
        "check_name": f"lanerunner/{finding.case.check}",
        "fingerprint": fingerprint(finding),
        "severity": severity,
        "location": {"path": location.file, "lines": {"begin": location.line}},
    }
