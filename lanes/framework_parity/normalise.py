"""Print a framework's results as one record per row: normalise.py promptfoo|deepeval RESULTS

It only renames the framework's own verdicts. Whatever it doesn't recognise ends it with no output,
so that a crashed metric or a changed format can't be read as an ordinary failed row.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

STAGES = ("transport", "schema", "task")
DEEPEVAL_STAGES = {"Delivered": "transport", "Json Correctness": "schema", "Exact Match": "task"}
PROMPTFOO_ERROR = 2  # the failureReason of a row that broke, as against one that failed an assertion

Verdicts = list[tuple[str, object]]


def promptfoo(report: Any) -> Iterator[tuple[str, Verdicts]]:
    for result in report["results"]["results"]:
        key = result["vars"]["id"]
        if result["failureReason"] != PROMPTFOO_ERROR:
            parts = result["gradingResult"]["componentResults"]
            yield key, [("transport", True), *((part["assertion"]["metric"], part["pass"]) for part in parts)]
        elif result["error"].startswith("transport: "):
            yield key, [("transport", False)]
        else:
            raise ValueError(f"{key}: not a saved transport error: {result['error']}")


def deepeval(report: Any) -> Iterator[tuple[str, Verdicts]]:
    for result in report:
        for metric in result["metrics"]:
            if metric["error"] is not None:
                raise ValueError(f"{result['name']}: {metric['name']} broke: {metric['error']}")
        yield result["name"], [(DEEPEVAL_STAGES[metric["name"]], metric["success"]) for metric in result["metrics"]]


def record(key: str, verdicts: Verdicts) -> dict[str, str]:
    """Both frameworks judge every metric; here the stages after a failed one become not_run."""
    by_stage = dict(verdicts)
    if len(by_stage) != len(verdicts) or not by_stage.keys() <= set(STAGES):
        raise ValueError(f"{key}: repeated or unknown metric in {[stage for stage, _ in verdicts]}")
    outcomes = dict.fromkeys(STAGES, "not_run")
    for stage in STAGES:
        passed = by_stage.get(stage)
        if not isinstance(passed, bool):
            raise ValueError(f"{key}: expected true or false for {stage}, got {passed!r}")
        outcomes[stage] = "pass" if passed else "fail"
        if not passed:
            break
    return {"id": key, **outcomes}


def normalise(framework: str, report: Any) -> list[dict[str, str]]:
    records: dict[str, dict[str, str]] = {}
    for key, verdicts in {"promptfoo": promptfoo, "deepeval": deepeval}[framework](report):
        if not isinstance(key, str) or key in records:
            raise ValueError(f"missing or repeated row id: {key!r}")
        records[key] = record(key, verdicts)
    if not records:
        raise ValueError("no rows")
    return [records[key] for key in sorted(records)]


def main(framework: str, path: str) -> None:
    try:
        records = normalise(framework, json.loads(Path(path).read_bytes()))
    except (AttributeError, KeyError, OSError, TypeError, ValueError) as error:
        sys.exit(f"can't normalise the {framework} results in {path}: {type(error).__name__}: {error}")
    print(json.dumps(records, indent=2))


if __name__ == "__main__":
    main(*sys.argv[1:])
