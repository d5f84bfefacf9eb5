"""The JSON report, written and read back. `contracts/report.schema.json` describes it."""

import json
from types import UnionType
from typing import Any

from lanerunner.model import CaseResult, Cause, LaneResult, Location, Problem, Report, Status
from lanerunner.reports.common import Finding

VERSION = 1
_TYPES: dict[str, type | UnionType] = {
    **dict.fromkeys(("case_id", "check", "contract", "message"), str),
    **dict.fromkeys(("lane", "divergence", "next_step", "description", "invariant", "pin_sha256"), str | None),
    **dict.fromkeys(("warnings", "review", "left_out"), list),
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
    return dumps(data | {"seconds": round(report.seconds, 3)})


def problem_data(problem: Problem) -> dict[str, Any]:
    return problem._asdict() | {"location": problem.location._asdict()}


def _case(finding: Finding) -> dict[str, Any]:
    """`waived` and `score` follow from `details`, so `parse` can pass them over."""
    case, derived = finding.case, {"waived": finding.waiver and finding.waiver._asdict(), "score": finding.score}
    written = {"location": case.location._asdict(), "seconds": round(case.seconds, 4)}
    return case._asdict() | written | {key: value for key, value in derived.items() if value}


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
    cause = Cause(data["cause"]) if data["cause"] else None
    return _build(CaseResult, data, status=Status(data["status"]), location=Location(**data["location"]), cause=cause)


def _build(kind: Any, data: dict[str, Any], **converted: Any) -> Any:
    """Keys that a later release added are passed over."""
    for key, wanted in _TYPES.items():
        if key in data and not isinstance(data[key], wanted):
            raise TypeError(key)
    known = {
        key: tuple(value) if isinstance(value, list) else value for key, value in data.items() if key in kind._fields
    }
    return kind(**known | converted)
