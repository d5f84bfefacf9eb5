"""`rows`: stages, counts, and outcomes pinned by key."""

import json

import pytest
from judging import HOLDS, expect, judge

WANTED = {"order": 1, "note": "a"}
ROWS = [
    {"id": "good", "output": '{"order": 1.0, "note": "b"}', "expected": WANTED},
    {"id": "lost", "error": "timeout"},
    {"id": "prose", "output": "Sure!", "expected": WANTED},
    {"id": "typed", "output": '{"order": "1"}', "expected": WANTED},
    {"id": "wrong", "output": '{"order": 2}', "expected": WANTED},
]
STAGES = """stages: [
    {name: transport, expect: {path: $.error, absent: true}},
    {name: schema, parse: $.output, schema: {properties: {order: {type: integer}}}},
    {name: task, parse: $.output, same_as: $.expected, compare: order}]"""
COUNTS = {"transport": {"fail": 1}, "schema": {"pass": 2, "fail": 2}, "task": {"pass": 1, "not_run": 3}}


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def replay(project, rows=ROWS, keys="", stages=STAGES, **counts):
    counts = json.dumps({name: wanted for name, wanted in (COUNTS | counts).items() if wanted and name in stages})
    keys = f"check: rows, file: r.jsonl, key: $.id, {stages}, counts: {counts}, {keys}"
    return judge(project, keys, {"r.jsonl": rows if isinstance(rows, str) else lines(rows)})


def test_a_row_that_fails_is_not_run_in_later_stages(project):
    result = replay(project)
    expect(result, HOLDS)
    assert result.details["counts"] == {
        "transport": {"pass": 4, "fail": 1, "not_run": 0},
        "schema": {"pass": 2, "fail": 2, "not_run": 1},
        "task": {"pass": 1, "fail": 1, "not_run": 3},
    }


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({"transport": None}, 'expected 0 fail, got 1\n  row lost: $.error: expected nothing, got "timeout"'),
        ({"schema": {"pass": 3}}, "stage schema: expected 3 pass, got 2\n  row prose: $.output is not valid JSON"),
        ({"schema": {"fail": 3}}, 'row typed: $.order: "1" is not of type "integer"'),
        ({"task": {"not_run": 0}}, "expected 0 not_run, got 3\n  row wrong: order: expected 1, got 2"),
        ({"task": {"min_pass_rate": 0.2}}, HOLDS),
        ({"task": {"min_pass_rate": 0.21}}, "a pass rate of at least 0.21, got 0.200 (1 of 5 rows)"),
    ],
)
def test_counts(project, counts, message):
    expect(replay(project, **counts), message)


@pytest.mark.parametrize(
    ("rows", "stage", "message"),
    [
        (ROWS[:1], "parse: $.output", HOLDS),
        (ROWS[1:2], "parse: $.output", "row lost: $.output: expected a string that holds JSON, got nothing"),
        (ROWS[:1], "parse: $.output, same_as: $.expected", 'row good: $.note: expected "a", got "b"'),
        (ROWS[:1], "parse: $.output, same_as: $.expected, compare: $.order", HOLDS),
        (ROWS[:1], "parse: $.output, same_as: $.expected, compare: ordr", "error: no row's expected value has ordr"),
        (ROWS[:1], "parse: $.output, same_as: $.gone", "the row has no $.gone"),
        (ROWS[:1] * 2, "parse: $.output", 'row 2 has the duplicate key "good"'),
        ([{"name": 1}], "parse: $.output", "row 1 has no key $.id: it is an object with the keys name"),
        ('{"id": 1}\n\n{"id" 2}\n', "parse: $.output", "at line 3, column 7"),
        ("\n", "parse: $.output", "error: there are no rows"),
    ],
)
def test_rows_and_stages(project, rows, stage, message):
    expect(replay(project, rows, stages=f"stages: {{name: only, {stage}}}"), message)


@pytest.mark.parametrize(
    ("name", "content", "keys", "message"),
    [
        ("r.csv", "id,n\na,1\n", "", HOLDS),
        ("r.json", {"rows": [{"id": 1, "n": "1"}]}, "select: $.rows", HOLDS),
        ("r.json", {"rows": []}, "", "r.json: expected a list of rows, got an object with the keys rows"),
    ],
)
def test_rows_come_from_any_view(project, name, content, keys, message):
    stages = "stages: {name: only, expect: {path: $.n, equals: '1'}}"
    expect(judge(project, f"check: rows, file: {name}, key: $.id, {stages}, {keys}", {name: content}), message)


def test_the_pin_sees_rows_that_trade_places_under_the_same_counts(project):
    expect(replay(project, keys="pin: true"), "error: not pinned yet")
    project.cli("pin", "t")
    expect(replay(project, ROWS[::-1], "pin: true"), HOLDS)
    traded = [{**ROWS[0], "id": "wrong"}, *ROWS[1:4], {**ROWS[4], "id": "good"}]
    result = replay(project, traded, "pin: true")
    expect(result, "row good: pinned pass, now failed task (order: expected 1, got 2)")
    expect(result, "row wrong: pinned failed task, now pass")


def with_a_row_that_raises(project, keys):
    project.write("rows.jsonl", '{"n": 1, "s": "1"}\n{"n": 0, "s": "1"}\n')
    project.write("bot.py", "def f(row): return {'n': 1 // row['n'], 'bad': []}\n")
    project.lane(f"cases: {{id: a, check: rows, run: {{call: 'bot:f', each: rows.jsonl}}, {keys}}}")
    return project.run()["a"]


@pytest.mark.parametrize(
    "stage",
    [
        "expect: {path: '$.output.bad[*]', count: 0}",
        """expect: {path: "$['output'].lie", absent: true}""",
        "expect: {path: $..lie, absent: true}",
        "expect: {path: $.*.lie, absent: true}",
        "expect: {path: $, not_equals: {}}",
        "expect: {path: '$.input[?@ == $.output.bad]', count: 0}",
        "expect: {path: $.input.n, equals_path: $.output.n}",
        "schema: {properties: {output: {type: object}}}",
        "parse: $.input.s, same_as: $.output.n",
    ],
)
def test_a_row_that_raised_fails_each_stage_that_reads_its_output(project, stage):
    case = with_a_row_that_raises(project, f"stages: {{name: s, {stage}}}")
    assert (case.status, case.details["counts"]["s"]["pass"]) == ("regression", 1)
    assert "the row failed with ZeroDivisionError" in case.divergence


@pytest.mark.parametrize(
    "keys",
    [
        "stages: {name: s, expect: {path: $.input.n, min: 0}}",
        "stages: {name: s, parse: $.input.s, schema: {type: integer}}",
        "stages: {name: s, expect: {path: $.error, matches: Zero}}, counts: {s: {pass: 1}}",
        "select: '$[?@.input.n > 0]', stages: {name: s, expect: {path: $.output.n, equals: 1}}",
    ],
)
def test_a_row_that_raised_does_not_fail_what_leaves_its_output_alone(project, keys):
    assert with_a_row_that_raises(project, keys).status == "pass"


@pytest.mark.parametrize(
    "view", ["select: '$[*].output'", "select: '$[?@.output.n]'", "fields: {bad: '$.output.bad[*]'}"]
)
def test_a_view_cannot_hide_a_row_that_raised(project, view):
    case = with_a_row_that_raises(project, f"{view}, stages: {{name: s, expect: {{path: $.lie, absent: true}}}}")
    assert (case.status, case.cause) == ("regression", "crash")
    assert "failed at row 2" in case.divergence
