"""`not_matches`, `any_of`, `weight`, `name` and booleans in `expect`; and a waiver's `items`."""

import pytest

from lanerunner import LanerunnerError

DATA = '[{"text": "Words", "ok": true, "w": 3, "z": 0}, {"text": "more", "ok": false, "w": 1, "z": 0}]'
UNANCHORED = "{path: $.gone.x, absent: true}"


def judged(project, entry):
    project.write("d.json", DATA)
    project.lane(f"cases: {{id: a, check: assert, file: d.json, expect: [{entry}]}}")
    result = project.run()["a"]
    return f"{result.status}: {result.divergence}"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{path: '$[*].text', not_matches: '[0-9]'}", "pass"),
        ("{path: '$[*].text', not_matches: words, ignore_case: true}", "doesn't match /words/"),
        ("{path: '$[*].w', not_matches: x}", "expected a string"),
        ("{path: '$[*].txt', not_matches: x}", "expected a match"),
        ("{any_of: [{path: '$[0].w', min: 9}, {path: '$[0].w', max: 3}]}", "pass"),
        ("{name: n, any_of: [{path: '$[0].w', min: 9}, {path: '$[0].w', max: 2}]}", "n: no entry of `any_of` holds"),
        (f"{{any_of: [{{path: '$[0].w', min: 9}}, {UNANCHORED}]}}", "error: unchecked"),
        ("{path: '$[*].ok', aggregate: mean, min: 0.51, tolerance: 0.02}", "pass"),
        ("{path: '$[*].ok', aggregate: sum, equals: 1}", "pass"),
        ("{path: '$[*].ok', aggregate: mean, weight: $.w, min: 0.8}", "got 0.75"),
        ("{path: '$[*].ok', aggregate: mean, weight: $.gone, min: 0}", "$[0].ok: expected a weight"),
        ("{path: '$[*].ok', aggregate: mean, weight: $.z, min: 0}", "every weight is 0"),
        ("{name: n, path: '$[0].text'}", "expected a number"),
    ],
)
def test_entries(project, entry, message):
    assert message in judged(project, entry)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{path: $.a, aggregate: sum, weight: $.w, min: 1}", "needs `aggregate: mean`"),
        ("{any_of: [{path: $.a, min: 1}], max: 2}", "only `name` goes beside"),
        ("{any_of: [{path: $.a}]}", "nothing to check"),
        ("{name: n, path: $.a}, {name: n, path: $.b}", "duplicate name"),
    ],
)
def test_mistakes(project, entry, message):
    with pytest.raises(LanerunnerError, match=message):
        judged(project, entry)


def test_a_row_that_raised_fails_an_absence_in_any_of(project):
    project.write("bot.py", "def ask(row):\n    return {'n': 1 / row['n']}\n")
    project.write("rows.jsonl", '{"n": 1}\n{"n": 0}\n')
    stage = "{name: s, expect: {any_of: [{path: $.input.n, min: 5}, {path: $.output.lie, absent: true}]}}"
    project.lane(f"cases: {{id: a, check: rows, run: {{call: 'bot:ask', each: rows.jsonl}}, stages: [{stage}]}}")
    assert "row 2: expected an output, but the row failed with ZeroDivisionError" in project.run()["a"].divergence


def test_a_waiver_covers_only_its_items_and_widens_with_a_reason(project):
    case = "cases: {id: a, for_each: [x, y], check: text, file: $LANE_ITEM, contains: ok, waive: {reason: known bug, until: 2999-01-01, items: [%s]}}"  # noqa: E501
    project.lane(case % "x")
    project.write("x", "no")
    project.write("y", "ok")
    project.cli("pin", "t")
    project.write("y", "no")
    assert {name: bool(result.waiver) for name, result in project.run().items()} == {"a[x]": True, "a[y]": False}
    project.lane(case % "x, y")
    assert not project.run()["a[y]"].waiver
    project.cli("pin", "t", code=2)
    project.cli("pin", "t", "--reason", "the same bug")
    assert project.run()["a[y]"].waiver
    project.lane(case % "z")
    assert "no item z" in project.cli("lint", code=2).said
