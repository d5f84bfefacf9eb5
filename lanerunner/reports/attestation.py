"""An in-toto test-result statement for a verified commit."""

from collections.abc import Mapping, Sequence

from lanerunner.model import Report, Status
from lanerunner.reports.common import everything
from lanerunner.reports.json_report import dumps

TYPE = "https://in-toto.io/Statement/v1"


def render(
    report: Report,
    name: str,
    commit: str,
    pin_files: Mapping[str, str],
    products: Mapping[str, str],
    unseen: Sequence[str],
) -> str:
    """`pin_files` gives each lane's pin, and `products` the digests of what cases read beside the commit.

    A pass is `WARNED` by allowed infra, a waiver, lanes that were left out, or `unseen` parts of the commit.
    """
    tests: dict[str, list[str]] = {"passedTests": [], "warnedTests": [], "failedTests": []}
    for finding in everything(report):
        status = finding.case.status
        allowed = finding.waiver or (status is Status.INFRA and not report.exit_code)
        tests["passedTests" if status is Status.PASS else "warnedTests" if allowed else "failedTests"].append(
            finding.address
        )
    tests["warnedTests"] += [f"{lane} (left out)" for lane in report.left_out]
    if unseen:
        more = f" and {len(unseen) - 1:,} more" if unseen[1:] else ""
        tests["warnedTests"].append(f"{unseen[0]}{more} (not checked out)")
    pins = [
        {"name": pin_files[lane.lane], "digest": {"sha256": lane.pin_sha256}}
        for lane in report.lanes
        if lane.pin_sha256
    ]
    built = [{"name": file, "digest": {"sha256": digest}} for file, digest in products.items()]
    result = "FAILED" if report.exit_code else "WARNED" if tests["warnedTests"] else "PASSED"
    return dumps(
        {
            "_type": TYPE,
            "subject": [{"name": name, "digest": {"gitCommit": commit}}],
            "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
            "predicate": {"result": result, "configuration": pins + built, **tests},
        }
    )
