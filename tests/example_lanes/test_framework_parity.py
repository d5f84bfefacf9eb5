"""`framework_parity`, and the script that reads the reports of Promptfoo and DeepEval."""

import json
import sys

import pytest
from lane_copies import ROOT, call, run


def promptfoo_row(*verdicts, key="r1", **more):
    parts = [{"assertion": {"metric": metric}, "pass": passed} for metric, passed in verdicts]
    return {"vars": {"id": key}, "failureReason": 0, "gradingResult": {"componentResults": parts}, **more}


def promptfoo_report(*results):
    return {"results": {"results": results}}


def deepeval_row(*verdicts, key="r1", error=None):
    names = ("Delivered", "Json Correctness", "Exact Match", "Answer Relevancy")
    metrics = [{"name": name, "success": passed, "error": error} for name, passed in zip(names, verdicts, strict=False)]
    return {"name": key, "metrics": metrics}


def normalise(tmp_path, framework, report):
    (tmp_path / "results.json").write_text(json.dumps(report))
    return call(sys.executable, ROOT / "lanes/framework_parity/normalise.py", framework, tmp_path / "results.json")


def test_normalisers_agree_on_the_same_verdicts(tmp_path):
    reports = {
        "promptfoo": promptfoo_report(
            promptfoo_row(("task", False), ("schema", True), key="c"),
            promptfoo_row(("schema", False), ("task", True), key="b"),
            promptfoo_row(key="a", failureReason=2, error="transport: timeout"),
        ),
        "deepeval": [
            deepeval_row(False, False, False, key="a"),
            deepeval_row(True, True, False, key="c"),
            deepeval_row(True, False, True, key="b"),
        ],
    }
    for framework, report in reports.items():
        assert json.loads(normalise(tmp_path, framework, report).stdout) == [
            {"id": "a", "transport": "fail", "schema": "not_run", "task": "not_run"},
            {"id": "b", "transport": "pass", "schema": "fail", "task": "not_run"},
            {"id": "c", "transport": "pass", "schema": "pass", "task": "fail"},
        ]


@pytest.mark.parametrize(
    ("framework", "report", "says"),
    [
        ("promptfoo", promptfoo_report(), "no rows"),
        ("promptfoo", {"outputs": []}, "results"),
        ("promptfoo", promptfoo_report(promptfoo_row(("schema", True))), "for task"),
        ("promptfoo", promptfoo_report(promptfoo_row(("schema", "true"), ("task", True))), "for schema"),
        ("promptfoo", promptfoo_report(promptfoo_row(("schema", False), ("schema", True))), "repeated or unknown"),
        ("promptfoo", promptfoo_report(promptfoo_row(("schema", False), ("tone", True))), "repeated or unknown"),
        ("promptfoo", promptfoo_report(promptfoo_row(failureReason=2, error="bad template")), "bad template"),
        ("deepeval", [], "no rows"),
        ("deepeval", [deepeval_row(True, True)], "for task"),
        ("deepeval", [deepeval_row(True, None, True)], "for schema"),
        ("deepeval", [deepeval_row(True, True, True, True)], "Answer Relevancy"),
        ("deepeval", [deepeval_row(True, False, False, error="model called")], "model called"),
        ("deepeval", [deepeval_row(True, True, True)] * 2, "repeated row id"),
        ("deepeval", [deepeval_row(True, True, True, key=None)], "missing or repeated"),
    ],
)
def test_normalisers_fail_closed(tmp_path, framework, report, says):
    done = normalise(tmp_path, framework, report)
    assert (done.returncode, done.stdout) == (1, "")
    assert says in done.stderr
    assert "Traceback" not in done.stderr


def test_parity_without_the_frameworks_is_not_green(project):
    done, cases = run(project, "framework_parity")
    assert done.code == 1
    assert {case["status"] for case in cases.values()} == {"skipped"}
