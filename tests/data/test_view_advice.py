"""`redact` in keys, and advice and warnings that fit the case."""

import pytest
from judging import HOLDS, expect, judge

from lanerunner.data.diff.advice import flake_advice
from lanerunner.lane import Subject
from lanerunner.spec.building import build_view

DATA = {"d.json": '{"run 17": {"at": "run 17"}}'}


def test_a_rule_reaches_keys_only_if_it_says_so(project):
    case = "check: equals, file: d.json, redact: {pattern: '\\d+', with: N%s}, value: {run %s: {at: run N}}"
    expect(judge(project, case % ("", "17"), DATA), HOLDS)
    expect(judge(project, case % (", keys: true", "N"), DATA), HOLDS)


def test_two_keys_never_become_one(project):
    case = "check: equals, file: d.json, redact: {pattern: '\\d', keys: true}, value: {a: 2}"
    expect(judge(project, case, {"d.json": '{"a1": 1, "a2": 2}'}), 'error: makes one key of "a1" and "a2"')


def test_a_rule_that_only_keys_would_match_says_so(project):
    result = judge(project, "check: text, file: d.json, format: json, redact: {pattern: at}, contains: run", DATA)
    assert "`keys: true`" in result.warnings[0]


@pytest.mark.parametrize(
    ("rules", "advice"),
    [
        ("[]", "add redact: [{pattern: $LANE_ROOT, keys: true}]"),
        ("[{pattern: $LANE_ROOT}]", "give the rule for $LANE_ROOT `keys: true`"),
        ("[{pattern: $LANE_ROOT, keys: true}]", None),
    ],
)
def test_pin_advises_what_the_case_lacks(project, rules, advice):
    project.write("d.json", f'{{"{project.root}/a.py": 1}}')
    project.lane(f"cases: {{id: a, check: sha_pin, file: d.json, format: json, redact: {rules}}}")
    said = project.cli("pin", "t").said
    assert advice in said if advice else "warning" not in said


@pytest.mark.parametrize(
    ("old", "new", "view", "advice"),
    [
        (b'{"/tmp/a1/x": 1}', b'{"/tmp/b2/x": 1}', {"format": "json"}, "with: '<temp>', keys: true}]"),
        (b'{"at": 1}', b'{"at": 2}', {"strip": ["n"]}, "strip: [n, $.at]"),
        (b"a\n", b"b\n", {}, "leave those parts out with `redact`"),
        (b"\x7fELF\0 12:00:01", b"\x7fELF\0 12:00:02", {}, "make the output deterministic"),
    ],
)
def test_advice_for_two_executions(old, new, view, advice):
    assert flake_advice(old, new, Subject(view=build_view(view))).endswith(advice)


def test_a_rule_is_idle_only_if_it_is_so_in_every_item(project):
    project.write("a.json", '{"v": 1, "took": 3}')
    project.write("b.json", '{"v": 1}')
    project.lane(
        "cases: {id: r, check: equals, for_each: [a.json, b.json], file: $LANE_ITEM, strip: [took, tok], value: {v: 1}}"
    )
    assert [result.warnings for result in project.run().values()] == [("the strip rule tok matches nothing",), ()]
    assert not project.run("t:r[b.json]")["r[b.json]"].warnings


def test_a_flake_gets_no_advice_to_pin_again(project):
    project.lane("""
        runs: {r: {command: 'echo x; test ! -e flaky || echo $$'}}
        cases: [{id: a, check: sha_pin, run: r}, {id: b, check: byte_equality, pin: true, run: r}]
        """)
    project.cli("pin", "t")
    project.write("flaky", "")
    results = project.run()
    assert results["a"].next_step.startswith("mend b first")
    assert "lanerunner pin" not in results["b"].next_step
