"""`assert`, `equals` and `schema`: each key holds once, and goes red once with its cause."""

import pytest
from judging import HOLDS, expect, judge

DATA = """{"n": 1.0, "big": 12345678901234567890.1, "yes": true, "s": "abc", "none": null, "nan": NaN,
           "up": [1, 2, 10], "twice": [2, 1, 2.0], "odd key": [], "mixed": [1, "a"]}"""


@pytest.mark.parametrize(
    ("path", "matchers", "message"),
    [
        ("$.n", "equals: 1", HOLDS),
        ("$.n", "equals: true", "$.n: expected true, got 1.0"),
        ("$.n", "equals: '1.0'", '$.n: expected "1.0", got 1.0'),
        ("$.yes", "equals: 1", "$.yes: expected 1, got true"),
        ("$.none", "equals: null", HOLDS),
        ("$.big", "equals: 12345678901234567890.10", HOLDS),
        ("$.big", "equals: 12345678901234567890.2", "got 12345678901234567890.1"),
        ("$.gone", "equals: null", "$.gone: expected a match, got none in an object with the keys n, big"),
        ("$.s", "not_equals: x", HOLDS),
        ("$.n", "not_equals: 1", "$.n: expected anything else, got 1.0"),
        ("$.gone", "not_equals: 1", "$.gone: expected a match"),
        ("$.up[*]", "in: [1.0, 2, 1e1]", HOLDS),
        ("$.yes", "in: [1, 2]", "$.yes: expected one of [1,2], got true"),
        ("$.up[*]", "min: 1, max: 10", HOLDS),
        ("$.up[*]", "min: 2", "$.up[0]: expected a number of at least 2, got 1"),
        ("$.up[*]", "max: 9.5", "$.up[2]: expected a number of at most 9.5, got 10"),
        ("$.yes", "min: 0", "got true"),
        ("$.nan", "max: 1", "got NaN"),
        ("$.s", "matches: b.$", HOLDS),
        ("$.s", "matches: ^b", '$.s: expected a string that matches /^b/, got "abc"'),
        ("$.n", "matches: '1'", "got 1.0"),
        ("$.up[?@ > 1]", "count: 2", HOLDS),
        ("$.up", "count: 3", "expected 3 matches, got 1 (a list; $.up[*] counts its elements)"),
        ("$.gone", "count: 0", HOLDS),
        ("$.up[*]", "count: 0", "expected 0 matches, got 3"),
        ("$.up[*]", "unique: true, sorted: true", HOLDS),
        ("$.twice[*]", "unique: true", "$.twice[2]: expected unique values, but 2.0 is also at $.twice[0]"),
        ("$.twice[*]", "sorted: true", "$.twice[1]: expected ascending order, got 1 after 2"),
        ("$.mixed[*]", "sorted: true", 'got "a" after 1'),
        ("$.gone[*]", "sorted: true", "expected a match"),
        ("$.gone", "absent: true", HOLDS),
        ("$.none", "absent: true", "$.none: expected nothing, got null"),
        ("$['odd key']", "absent: true", "$['odd key']: expected nothing, got []"),
        ("$.none", "absent: false", HOLDS),
        ("$.gone", "absent: false", "expected a match"),
    ],
)
def test_assert(project, path, matchers, message):
    keys = f'check: assert, file: d.json, expect: {{path: "{path}", {matchers}}}'
    expect(judge(project, keys, {"d.json": DATA}), message)


def test_many_findings_are_counted_and_bounded(project):
    result = judge(project, "check: assert, files: '*.json', expect: {path: '$[*]', equals: 1}", {"d.json": [0] * 50})
    assert result.divergence.startswith("50 unmet expectations\n  d.json: $[0]: expected 1, got 0\n")
    assert result.divergence.endswith("and 38 more")


ROWS = [{"id": 1, "v": "a"}, {"id": 2, "v": "b"}]
RECORDS = "mode: records, key: $.id"


@pytest.mark.parametrize(
    ("actual", "keys", "message"),
    [
        ({"a": 1, "b": [2]}, "value: {b: [2.0], a: 1}", HOLDS),
        ({"a": 1, "b": 2}, "value: {a: 1}", "$.b: expected nothing, got 2"),
        ([2, 1], "value: [1, 2], mode: exact", "$[0]: expected 1, got 2"),
        ([0, 1, 2, 3], "value: [1, 2, 3]", "$[0]: expected nothing, got 0"),
        (None, "value: null", HOLDS),
        ([], "value: {}", "$: expected {}, got []"),
        (["x" * 300 + "new"], f"value: [{'x' * 300}old]", f'xold", got …{"x" * 30}new"'),
        ('"a\\nb\\n"', 'value: "a\\nc\\n"', 'line 2: expected "c", got "b"'),
        (ROWS, "expected: {file: oracle.yaml}", HOLDS),
        (ROWS[:1], "expected: {file: oracle.yaml}", '$[1]: expected {"id":2,"v":"b"}, got nothing'),
        (["a", "b"], "expected: {file: oracle.yaml, select: '$[*].v'}", HOLDS),
        ([1], "expected: {run: {command: 'echo [2]'}}", "$[0]: expected 2, got 1"),
        (ROWS, "expected: {file: gone.json}", "error: gone.json"),
        (ROWS, "expected: {file: oracle.yaml, format: json}", "error: expected: oracle.yaml is not valid JSON"),
        ([0.3], "value: [0.2], tolerance: 0.1", HOLDS),
        ([0.31], "value: [0.2], tolerance: 0.1", "$[0]: expected 0.2, got 0.31"),
        ([True], "value: [1], tolerance: 5", "expected 1, got true"),
        ({"a": ROWS, "b": 1}, "value: {a: [{v: b}]}, mode: subset", HOLDS),
        ([{"a": [{"b": 1.01}, 3]}], "value: [{a: [{b: 1}]}], mode: subset, tolerance: 0.1", HOLDS),
        ([[1, 2], [3, 4]], "value: [[4], []], mode: subset", HOLDS),
        ([[1, 2], [3, 4]], "value: [[1, 4]], mode: subset", "$: expected an element [1,4], got none"),
        (ROWS, "value: [{id: 1, v: b}], mode: subset", 'expected an element {"id":1,"v":"b"}, got none in a list of 2'),
        ([1], "value: [1, 1], mode: subset", "$: expected one more element 1"),
        ([{"a": 1, "b": 2}, {"a": 1}], "value: [{a: 1}, {b: 2}], mode: subset", HOLDS),
        ([{"a": 1, "b": 2}, {"c": 1}], "value: [{a: 1}, {b: 2}], mode: subset", "expected one more element"),
        ({"a": 1}, "value: {b: null}, mode: subset", "$.b: expected null, got nothing"),
        (ROWS, "value: [], mode: subset", "error: nothing to look for"),
        (ROWS[::-1], f"expected: {{file: oracle.yaml}}, {RECORDS}", HOLDS),
        (ROWS[:1], f"expected: {{file: oracle.yaml}}, {RECORDS}", "missing record 2"),
        (ROWS, f"value: [{{id: 1, v: a}}], {RECORDS}", "extra record 2"),
        (ROWS[:1] * 2, f"value: [{{id: 1, v: a}}], {RECORDS}", "duplicate record 1 at $[1]"),
        (ROWS[:1], f"value: [{{id: 1, v: z}}], {RECORDS}", 'changed record 1: $.v: expected "z", got "a"'),
        ([{}], f"value: [{{id: 1}}], {RECORDS}", "$[0] has no key $.id"),
        ({}, f"value: [{{id: 1}}], {RECORDS}", "expected a list of records, got an empty object"),
        (ROWS, f"value: [{{id: 1}}, {{id: 1}}], {RECORDS}", "error: the expected records are not usable"),
    ],
)
def test_equals(project, actual, keys, message):
    files = {"d.json": actual, "oracle.yaml": "- {id: 1, v: a}\n- {id: 2, v: b}\n"}
    expect(judge(project, f"check: equals, file: d.json, {keys}", files), message)


SCHEMAS = {
    "contracts/list.json": {"type": "array", "items": {"$ref": "parts/one.yaml"}},
    "contracts/parts/one.yaml": "type: integer\nmaximum: 1e2\n",
    "contracts/old.json": {"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "string"}]},
    "contracts/broken.json": "{",
}


@pytest.mark.parametrize(
    ("actual", "schema", "message"),
    [
        ("[1, 1.0, 1e2]", "contracts/list.json", HOLDS),
        ('[1, "2"]', "contracts/list.json", '$[1]: "2" is not of type "integer"'),
        ("[101]", "contracts/list.json", "$[0]: 101 is greater than the maximum"),
        ("[1.50]", "contracts/list.json", 'is not of type "integer"'),
        ("[101]", "{$ref: contracts/list.json}", "greater than the maximum"),
        ("[1]", "contracts/old.json", '$[0]: 1 is not of type "string"'),
        ("[1]", "{prefixItems: [{type: string}]}", '$[0]: 1 is not of type "string"'),
        ('{"a": 1}', "{required: [a]}", HOLDS),
        ("{}", "{required: [a]}", '$: "a" is a required property'),
        ("[0.10]", "{items: {const: 0.1}}", HOLDS),
        ("[NaN]", "{items: {type: number}}", "$[0]: NaN is not a JSON number"),
        ('["\\ud800"]', "{items: {pattern: a}}", "holds a lone surrogate"),
        ("1", "{$ref: 'https://example.invalid/s.json'}", "error: a remote $ref is never fetched"),
        ("1", "{$ref: contracts/gone.json}", "error: can't read the schema contracts/gone.json"),
        ("1", "contracts/broken.json", "error: the schema contracts/broken.json doesn't parse"),
        ("1", "{type: numbr}", "error: the schema is not usable"),
    ],
)
def test_schema(project, actual, schema, message):
    expect(judge(project, f"check: schema, file: d.json, schema: {schema}", {"d.json": actual, **SCHEMAS}), message)
