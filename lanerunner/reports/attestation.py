"""An in-toto test-result statement for a verified commit."""

from collections.abc import Mapping, Sequence
from urllib.parse import quote

from lanerunner.model import Report, Status
from lanerunner.reports.common import everything
from lanerunner.reports.json_report import dumps

TYPE = "https://in-toto.io/Statement/v1"


def render(
    report: Report,
    name: str,
    commit: str,
    pin_files: Mapping[str, str],
    borrowed: Mapping[str, str | None],
    without_lane: Sequence[str] = (),
) -> str:
    """`pin_files` gives each lane's pin, and `borrowed` the digest of each borrowed file, or None for a folder.

    A pass is `WARNED` by `allow_unchecked`, allowed infra, a waiver, lanes that were left out,
    or contracts and specs `without_lane`.
    """
    tests: dict[str, list[str]] = {"passedTests": [], "warnedTests": [], "failedTests": []}
    for finding in everything(report):
        status = finding.case.status
        if status is Status.PASS and finding.gaps:
            tests["warnedTests"].append(f"{finding.address} ({'; '.join(finding.gaps)})")
        elif status is Status.PASS:
            tests["passedTests"].append(finding.address)
        elif finding.waiver or (status is Status.INFRA and not report.exit_code):
            tests["warnedTests"].append(finding.address)
        else:
            tests["failedTests"].append(finding.address)
    tests["warnedTests"] += [f"{lane} (left out)" for lane in report.left_out]
    tests["warnedTests"] += without_lane
    pins = [
        {"name": pin_files[lane.lane], "digest": {"sha256": lane.pin_sha256}}
        for lane in report.lanes
        if lane.pin_sha256
    ]
    for path, digest in borrowed.items():
        if digest:
            pins.append({"name": path, "digest": {"sha256": digest}})
        else:
            pins.append({"name": path, "uri": quote(path)})
    result = "WARNED" if tests["warnedTests"] else "PASSED"
    if report.exit_code:
        result = "FAILED"
    scores = {
        f"{lane}:{case.case_id}": {score.name: score.as_data() for score in case.scores}
        for lane, case in report.results()
        if case.scores
    }
    predicate: dict[str, object] = {"result": result, "configuration": pins, **tests}
    if scores:
        predicate["scores"] = scores
    return dumps(
        {
            "_type": TYPE,
            "subject": [{"name": name, "digest": {"gitCommit": commit}}],
            "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
            "predicate": predicate,
        }
    )
