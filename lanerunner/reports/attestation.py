"""An in-toto test-result statement for a verified commit."""

from collections.abc import Mapping

from lanerunner.model import Report, Status
from lanerunner.reports.common import everything
from lanerunner.reports.json_report import dumps

TYPE = "https://in-toto.io/Statement/v1"


def render(report: Report, name: str, commit: str, pin_files: Mapping[str, str]) -> str:
    """`pin_files` gives each lane's pin. A pass is `WARNED` if infra was allowed or lanes were left out."""
    tests: dict[str, list[str]] = {"passedTests": [], "warnedTests": [], "failedTests": []}
    for finding in everything(report):
        status = finding.case.status
        allowed = status is Status.INFRA and not report.exit_code
        tests["passedTests" if status is Status.PASS else "warnedTests" if allowed else "failedTests"].append(
            finding.address
        )
    tests["warnedTests"] += [f"{lane} (left out)" for lane in report.left_out]
    pins = [
        {"name": pin_files[lane.lane], "digest": {"sha256": lane.pin_sha256}}
        for lane in report.lanes
        if lane.pin_sha256
    ]
    result = "FAILED" if report.exit_code else "WARNED" if tests["warnedTests"] else "PASSED"
    return dumps(
        {
            "_type": TYPE,
            "subject": [{"name": name, "digest": {"gitCommit": commit}}],
            "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
            "predicate": {"result": result, "configuration": pins, **tests},
        }
    )
