"""`rows`: groups, the score, and what a red one keeps."""

import json

from judging import expect, judge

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


def test_rows_without_a_key_are_numbered_and_a_long_key_is_cut(project):
    rows = [{"id": "a long\nprompt" * 50, "ok": ok} for ok in (False, True, True)]
    result = judge(project, KEYS.replace("key: $.id", "file: d.json"), {"d.json": rows})
    assert result.divergence == "stage right: expected 0 fail, got 1\n  row 1: $.ok: expected true, got false"
    result = judge(project, f"{KEYS}, file: d.json", {"d.json": rows[:1]})
    assert [len(line) < 150 for line in result.divergence.split("\n")] == [True, True]


def test_a_rate_under_its_bound_is_not_rounded_up_to_it(project):
    rows = [{"id": number, "ok": number < 2} for number in range(3)]
    keys = f"{KEYS}, file: d.json, counts: {{right: {{min_pass_rate: 0.667}}}}"
    expect(judge(project, keys, {"d.json": rows}), "at least 0.667, got 0.6667 (2 of 3 rows)")


def test_red_rows_whose_inputs_are_needles_are_kept_masked(project):
    project.write("h.jsonl", json.dumps({"id": "h1", "text": 'The "parcel" came late, and wet too'}) + "\n")
    project.write("prompt", "Be brief.")
    project.lane("""
        cases:
          - {id: unseen, check: disjoint, files: prompt, needles: {file: h.jsonl, select: "$[*].text"}}
          - id: a
            check: rows
            run: {call: "builtins:len", each: h.jsonl, args: $.text}
            stages: {name: right, expect: {path: $.output, equals: 1}}
    """)
    kept = project.run()["a"].kept
    row = json.loads(project.read(kept["rows"]))
    assert (list(kept), row["input"], row["output"]) == (["rows"], {"id": "h1", "text": "***"}, 35)
    project.write("h.jsonl", json.dumps({"text": "The parcel came late", "padding": "x" * (2 << 20)}) + "\n")
    assert "the rows of a were not kept" in project.cli("run", code=1).out
