"""`rows`: groups, the score, and what a red one keeps."""

import json

from test_check_common import expect, judge

ROWS = [{"id": number, "topic": "maths" if number < 30 else "botany", "ok": number < 32} for number in range(40)]
KEYS = "check: rows, key: $.id, stages: {name: right, expect: {path: $.ok, equals: true}}"


def test_a_weak_group_is_named_and_counted(project):
    keys = f"{KEYS}, file: d.json, counts: {{right: {{min_pass_rate: 0.8}}}}"
    assert judge(project, keys, {"d.json": ROWS}).status == "pass"
    assert "32 of 40 rows pass (0.800)" in project.cli("run").out
    result = judge(project, keys + ", group_by: $.topic")
    expect(result, "group botany, stage right: expected a pass rate of at least 0.8, got 0.200 (2 of 10 rows)")
    assert result.divergence.endswith("and 3 failures not quoted here")
    assert "maths" not in result.divergence
    assert result.details["counts"] == {"right": {"pass": 32, "fail": 8, "not_run": 0}}
    assert result.details["groups"]["botany"] == {"right": {"pass": 2, "fail": 8, "not_run": 0}}


def test_a_row_without_a_group_is_red(project):
    expect(judge(project, f"{KEYS}, file: d.json, group_by: $.tpoic", {"d.json": ROWS}), "row 0 has no $.tpoic")


def test_many_red_groups_give_a_short_message(project):
    rows = [{"id": number, "ok": False} for number in range(100)]
    lines = judge(project, f"{KEYS}, file: d.json, group_by: $.id", {"d.json": rows}).divergence.split("\n")
    assert (len(lines), lines[-1]) == (27, "and 77 more")


def test_a_red_case_keeps_all_rows_also_beside_its_outcomes(project):
    keys = f"{KEYS}, run: {{command: cat d.json}}"
    kept = judge(project, keys, {"d.json": ROWS}).kept
    assert json.loads(project.read(kept["output"])) == ROWS
    kept = judge(project, keys + ", pin: true").kept
    assert json.loads(project.read(kept["rows"])) == ROWS
    assert json.loads(project.read(kept["output"]))["39"] == "failed right"
    assert f"all rows: {kept['rows']}" in project.cli("run", code=1).out
