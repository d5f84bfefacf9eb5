"""The JSON report, written and read back. `contracts/report.schema.json` describes it."""

import json
from types import UnionType
from typing import Any

from lanerunner.model import CaseResult, Cause, LaneResult, Location, Problem, Report, Score, Status, Waiver
from lanerunner.reports.common import Finding

VERSION = 1
_TYPES: dict[str, type | UnionType] = {
    **dict.fromkeys(("case_id", "check", "contract", "message", "reason", "until"), str),
    **dict.fromkeys(
        ("lane", "divergence", "next_step", "description", "invariant", "pin_sha256", "score", "remark"), str | None
    ),
    **dict.fromkeys(("change", "command"), str | None),
    **dict.fromkeys(("warnings", "unchecked", "review", "left_out"), list),
    **dict.fromkeys(("details", "kept"), dict),
}


def dumps(value: Any) -> str:
    """JSON for a log too: ASCII, and with `##`, which starts CI commands, escaped."""
    return json.dumps(value, indent=2, default=dict).replace("##", "#\\u0023") + "\n"


def render(report: Report) -> str:
    lanes = [
        {**lane._asdict(), "cases": [_case(Finding(lane.lane, case)) for case in lane.cases]} for lane in report.lanes
    ]
    problems = list(map(problem_data, report.problems))
    data = {"version": VERSION, **report._asdict(), "lanes": lanes, "problems": problems}
    del data["invocation"]
    return dumps(data | {"seconds": round(report.seconds, 3)})


def problem_data(problem: Problem) -> dict[str, Any]:
    return problem._asdict() | {"location": problem.location._asdict()}


def _case(finding: Finding) -> dict[str, Any]:
    """A case's fields. `waived`, `scores`, `remark` and `score` (those two in words) may be absent."""
    case = finding.case
    data = case._asdict() | {"location": case.location._asdict(), "seconds": round(case.seconds, 4)}
    del data["waiver"], data["scores"], data["remark"]
    if case.scores:
        data["scores"] = [{"name": score.name, **score.as_data()} for score in case.scores]
    if case.remark:
        data["remark"] = case.remark
    for key in ("change", "command"):
        if data[key] is None:
            del data[key]
    if case.waiver:
        data["waived"] = case.waiver.as_data()
    if finding.score:
        data["score"] = finding.score
    return data


def parse(text: str) -> Report:
    """Raises ValueError for anything but a report of this version."""
    try:
        data = json.loads(text)
        if data["version"] != VERSION:
            raise ValueError(f"its version is {data['version']}, not {VERSION}")
        lanes = tuple(_build(LaneResult, lane, cases=tuple(map(_read_case, lane["cases"]))) for lane in data["lanes"])
        problems = tuple(_build(Problem, found, location=Location(**found["location"])) for found in data["problems"])
        report: Report = _build(Report, data, lanes=lanes, problems=problems)
        render(report)  # reads each case's `details`
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"a field is missing or wrong: {error}") from None
    return report


def _read_case(data: dict[str, Any]) -> Any:
    """Reads a case's result. A report of 0.2 repeats the waiver in `details`, and has its scores only in words."""
    remark_key = "remark" if "scores" in data else "score"
    converted: dict[str, Any] = {
        "status": Status(data["status"]),
        "location": Location(**data["location"]),
        "cause": None,
        "details": {key: value for key, value in data["details"].items() if key != "waived"},
        "waiver": None,
        "scores": tuple(Score.from_data(score["name"], score) for score in data.get("scores", ())),
        "remark": data.get(remark_key),
    }
    if data["cause"]:
        converted["cause"] = Cause(data["cause"])
    if "waived" in data:
        converted["waiver"] = _build(Waiver, data["waived"])
    return _build(CaseResult, data, **converted)


def _build(kind: Any, data: dict[str, Any], **converted: Any) -> Any:
    """Makes a named tuple from its fields in JSON. Keys that a later release added are passed over."""
    for key, wanted in _TYPES.items():
        if key in data and not isinstance(data[key], wanted):
            raise TypeError(key)
    known = {key: value for key, value in data.items() if key in kind._fields}
    for key, value in known.items():
        if isinstance(value, list):
            known[key] = tuple(value)
    return kind(**known | converted)
