"""Variables in needles, expected values, patterns and JSONPaths: a value stays a value, and stands alone."""

import json

import pytest
from judging import HOLDS, expect, judge

AWKWARD = """it's "a.b" \\ (c)* [d] $LANE_DIR ^e|f"""


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    for name, value in {"V": "a.b", "N": "2", "ODD": AWKWARD, "EMPTY": ""}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("UNSET", raising=False)


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("is a.b", "equals: 'is ${env:V}'", HOLDS),
        ("is ${env:V}", "equals: 'is ${env:V}'", 'expected "is a.b"'),
        ("is c", "equals: 'is ${env:V}'", 'expected "is a.b", got "is c"'),
        ("a.b", "equals: '$${env:V}'", 'expected "${env:V}"'),
        ("${env:V}", "equals: '$${env:V}'", HOLDS),
        ("$$ and $HOME", "equals: '$$ and $HOME'", HOLDS),
        ("${env:UNSET}", "contains: '${env:UNSET}', allow_unchecked: true", HOLDS),
        ("any", "contains: '${env:EMPTY}'", "expected to contain"),
        ("any", "matches: '${env:EMPTY}'", "expected a match"),
        ("x a.b", "not_contains: '${env:V}'", 'expected no "a.b"'),
        ("x ${env:V}", "not_contains: '${env:V}'", HOLDS),
        ("x a.b", "not_contains: '$${env:V}'", HOLDS),
        ("2 a.b", "in_order: ['${env:N}', '${env:V}']", HOLDS),
        ("a.b 2", "in_order: ['${env:N}', '${env:V}']", 'expected "a.b" after "2", but it is only before it'),
        ("a.ba.b", "matches: '^${env:V}{2}$'", HOLDS),
        ("axb", "matches: '^${env:V}'", "expected a match"),
        ("${env:V}", "matches: '^${env:V}$'", "expected a match"),
        ("b.a", "matches: '^[${env:V}]+$'", HOLDS),
        ("(?:", "matches: '[${env:N}]x|^[${env:V}]\\?'", "expected a match"),
        ("$LANE_DIR", "matches: '^\\$LANE_DIR$'", HOLDS),
        (AWKWARD, "matches: '^${env:ODD}$'", HOLDS),
        ("a.b axb", "redact: {pattern: '${env:V}', with: X}, equals: X axb", HOLDS),
        ("a.b", "equals: c, expect_fail: 'got \"${env:V}\"'", HOLDS),
        ("axb", "equals: c, expect_fail: 'got \"${env:V}\"'", "it failed otherwise"),
    ],
)
def test_in_text(project, text, keys, message):
    expect(judge(project, f"check: text, file: d, {keys}", {"d": text}), message)


DATA = {
    "a.b": 1,
    "a": {"b": 5},
    "x_2": 3,
    AWKWARD: 4,
    "list": [{"n": 1, "s": "a.b"}, {"n": 2, "s": AWKWARD}, {"n": 3, "s": "axb"}],
}


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("$.${env:V}", [1]),
        ("$..${env:V}", [1]),
        ("$.x_${env:N}", [3]),
        ("$.${env:ODD}", [4]),
        ("$['${env:ODD}']", [4]),
        ('$["${env:ODD}"]', [4]),
        ("$[${env:V}]", [1]),
        ("$.list[${env:N}].n", [3]),
        ("$.list[?@.n == ${env:N}].n", [2]),
        ("$.list[?@.s == ${env:ODD}].n", [2]),
        ("$.list[?@.s != '${env:V}'].n", [2, 3]),
        ("$.list[?match(@.s, '${env:V}')].n", [1]),
        ("$.list[?search(@.s, '${env:ODD}')].n", [2]),
    ],
)
def test_in_a_path(project, path, found):
    value = found if "?" in path or ".." in path else found[0]
    expect(
        judge(project, f"check: equals, file: d.json, select: {json.dumps(path)}, value: {value}", {"d.json": DATA}),
        HOLDS,
    )


@pytest.mark.parametrize(
    ("data", "keys", "message"),
    [
        ({"a.b": ["2"]}, "check: equals, value: {'${env:V}': ['${env:N}']}", HOLDS),
        (["${env:N}"], "check: equals, value: ['$${env:N}']", HOLDS),
        (["${env:N}"], "check: equals, value: ['${env:N}']", 'expected "2"'),
        (["3"], "check: equals, value: ['${env:N}']", 'expected "2", got "3"'),
        ({"a.b": 1, "c": 2}, "check: equals, strip: '${env:V}', value: {c: 2}", HOLDS),
        ({"a.b": [2, 1]}, "check: equals, fields: {f: '$.${env:V}'}, unordered: $.f, value: {f: [1, 2]}", HOLDS),
        (["a.b"], "check: assert, expect: {path: '$[0]', not_equals: '${env:V}'}", "expected anything else"),
        (["${env:V}"], "check: assert, expect: {path: '$[0]', not_equals: '${env:V}'}", HOLDS),
        (["a.b", "c"], "check: assert, expect: {path: '$[*]', in: ['${env:V}', c]}", HOLDS),
        (["a.b"], "check: assert, expect: {path: $, not_contains: '${env:V}'}", 'without "a.b"'),
        (["a.b"], "check: assert, expect: {path: \"$[?@ == '${env:V}']\", absent: true}", "expected nothing"),
        (["${env:V}"], "check: assert, expect: {path: \"$[?@ == '$${env:V}']\", absent: true}", "expected nothing"),
        ([{"a.b": 1}], "check: rows, key: '$.${env:V}', stages: {name: s, same_as: $}", HOLDS),
    ],
)
def test_in_data(project, data, keys, message):
    expect(judge(project, f"file: d.json, {keys}", {"d.json": data}), message)


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ("check: text, not_contains: '${env:UNSET}'", "${env:UNSET} is not set"),
        ("check: text, not_contains: '${env:EMPTY}'", "${env:EMPTY} is empty"),
        ("check: text, contains: 'a${env:EMPTY}'", "${env:EMPTY} is empty"),
        ("check: text, not_contains: $LANE_ITME", "$LANE_ITME is not set"),
        ("check: text, matches: 'a|$LANE_ITEM'", "$LANE_ITEM is not set"),
        ("check: text, contains: a, redact: {pattern: $LANE_OUT}", "$LANE_OUT is not set"),
        ("check: text, contains: $LANE_ITEM, expect_fail: expected", "$LANE_ITEM is not set"),
        ("check: disjoint, needles: ['${env:UNSET}']", "${env:UNSET} is not set"),
        ("check: assert, expect: {path: $.a, not_equals: $LANE_ITEM}", "$LANE_ITEM is not set"),
        ("check: assert, expect: {path: '$.${LANE_ITEM}', absent: true}", "${LANE_ITEM} is not set"),
    ],
)
def test_a_variable_with_no_value_is_unchecked(project, keys, says):
    case = judge(project, f"file: d.json, {keys}", {"d.json": {"a": "b"}})
    assert (case.status, case.divergence) == ("error", f"unchecked: {says}")


@pytest.mark.parametrize(("needle", "status"), [("$LANE_DIR", "regression"), ("$$LANE_DIR", "pass")])
def test_only_the_escape_finds_a_variable_s_name_in_an_output(project, needle, status):
    assert judge(project, f"check: text, file: d, contains: {needle}", {"d": "in $LANE_DIR"}).status == status


def test_each_executions_own_folder_is_redacted(project):
    keys = "check: byte_equality, run: {command: echo $LANE_OUT/a}, redact: {pattern: $LANE_OUT}"
    expect(judge(project, keys), HOLDS)


def test_a_needle_from_the_environment_is_found_and_masked(project):
    project.lane("""
        cases:
          - {id: a, check: disjoint, run: {command: 'echo "key=$KEY"'}, needles: ["${env:KEY}"]}
          - {id: b, check: text, run: {command: 'echo "key=$KEY"'}, equals: other}
    """)
    ran = project.cli("run", "--json", code=1, env={"KEY": "example-key-12345"})
    assert ran.statuses == {"a": "regression", "b": "regression"}
    assert "example-key" not in ran.said


@pytest.mark.parametrize("written", ["holdout.txt", "$LANE_DIR/holdout.txt", "lanes/t/holdout.txt"])
def test_a_bare_path_is_no_needle(project, written):
    project.write("lanes/t/holdout.txt", "what is the answer\n")
    project.write("prompt", "what is the answer\n")
    project.lane(f"cases:\n- {{id: a, check: disjoint, file: prompt, needles: {written}}}\n")
    assert (
        f"cases.yaml:2:42: `needles` is the path of a file; for the texts in it write {{file: {written}}}"
        in project.cli("run", code=2).said
    )


def test_a_column_in_a_path_stays_a_name(project):
    project.write("d.json", '{"a.b": {"bad": true}, "a": {"b": {}}}')
    keys = "check: assert, file: d.json, expect: {path: '$.${LANE_ITEM.key}.bad', absent: true}"
    project.lane(f"cases: {{id: a, for_each: {{one: {{key: a.b}}}}, {keys}}}")
    expect(project.run()["a[one]"], "$['a.b'].bad: expected nothing")
