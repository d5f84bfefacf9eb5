"""SARIF 2.1.0, with what GitHub code scanning requires. A rule is a status, or `unchecked`."""

import os
from typing import Any
from urllib.parse import quote

from lanerunner.model import Report, Status
from lanerunner.reports.common import Finding, findings, fingerprint, partly_checked, printable, scored
from lanerunner.reports.json_report import dumps
from lanerunner.version import __version__

_UNCHECKED = "unchecked"
_RULES = {
    Status.REGRESSION: ("The content diverges from its contract.", "Mend the code, or re-pin with a reason."),
    Status.ERROR: ("The case has no verdict.", "Provide what is missing, as the message says."),
    Status.OVER_BUDGET: ("Over budget, and the machine doesn't explain it.", "Find the commit with lanerunner bisect."),
    Status.INFRA: ("Over budget, and the machine explains it.", "Run it on a quieter machine; leave the budget."),
    Status.SKIPPED: ("A requirement is missing, or an earlier case failed.", "Provide it to have the case judged."),
    _UNCHECKED: ("The case passes with a part unchecked.", "Close the gap, and remove allow_unchecked."),
}
_FINGERPRINTS = ("primaryLocationLineHash", "lanerunnerCase/v1")
"""GitHub reads only the first."""


def render(report: Report) -> str:
    rules = [
        {
            "id": f"lanerunner/{status}",
            "shortDescription": {"text": meaning},
            "fullDescription": {"text": f"{meaning} {advice}"},
            "help": {"text": advice},
        }
        for status, (meaning, advice) in _RULES.items()
    ]
    run = {
        "tool": {"driver": {"name": "lanerunner", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": report.exit_code in (0, 1, 75), "exitCode": report.exit_code}],
        "results": [_result(finding) for finding in (*findings(report), *partly_checked(report))],
        "properties": {"scores": {finding.address: finding.score for finding in scored(report)}},
    }
    return dumps({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _result(finding: Finding) -> dict[str, Any]:
    case = finding.case
    place = {
        "artifactLocation": {"uri": quote(os.fsencode(case.location.file))},
        "region": {"startLine": case.location.line},
    }
    text = printable(f"{finding.address}: {finding.text}")
    rule = _UNCHECKED if case.status is Status.PASS else case.status
    result: dict[str, Any] = {
        "ruleId": f"lanerunner/{rule}",
        "level": "error" if finding.red else "warning",
        "message": {"text": text.replace("{", "{{").replace("}", "}}")},  # single braces mark placeholders
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": dict.fromkeys(_FINGERPRINTS, fingerprint(finding)),
    }
    if finding.waiver:
        result["suppressions"] = [{"kind": "external", "justification": printable(finding.waiver.reason)}]
    return result
