"""A check for an absence finds what is there, or says why it could not have; where it could, it says nothing."""

import gzip
import json

import pytest
from test_check_common import expect, judge

QUIET = None


def warns(result, warning):
    assert result.status == "pass", result.divergence
    if warning is QUIET:
        assert result.warnings == ()
    else:
        assert warning in "\n".join(result.warnings)


DATA = {
    "errors": [],
    "note": "fine",
    "none": None,
    "code": 200,
    "codes": ["404"],
    "runs": [{"ok": True, "code": "200", "n": 1}],
}


@pytest.mark.parametrize(
    ("path", "keys", "warning"),
    [
        ("$.failure", "absent: true", QUIET),
        ("$.errors[*]", "count: 0", QUIET),
        ("$.errors[?@.level == 'high']", "count: 0", QUIET),
        ("$.errors[0].level", "absent: true", QUIET),
        ("$.none.level", "absent: true", QUIET),
        ("$.runs[*].failure", "absent: true", QUIET),
        ("$.runs[?@.failure]", "absent: true", QUIET),
        ("$.runs[?@.ok == false || 5 < @.n]", "absent: true", QUIET),
        ("$.runs[?@.code == '@.x == 1']", "absent: true", QUIET),
        ("$..password", "absent: true", QUIET),
        ("$..[?@.ok == false]", "absent: true", QUIET),
        ("$.erors[*]", "count: 0", "nothing at $ has the key erors; did you mean errors?"),
        ("$.results[*].failure", "absent: true", "nothing at $ has the key results"),
        ("$.Note", "absent: true", "did you mean note?"),
        ("$..Code", "absent: true", "did you mean code?"),
        (
            "$.runs.failure",
            "absent: true",
            "$.runs is a list, which has no .failure; for its elements write $.runs[*].failure",
        ),
        ("$.note.failure", "absent: true", "$.note is text"),
        ("$[0]", "absent: true", "$ is an object, which has no [0]"),
        ("$.runs[?@.state == 'bad']", "count: 0", "nothing at $.runs[*] has the key state"),
        ("$.runs[?@.code == 500]", "count: 0", "compares with a number, and $.runs[*].code is text"),
        ("$.runs[?@.ok == 'false']", "count: 0", "compares with text, and $.runs[*].ok is true or false"),
        ("$.runs[?match(@.n, '5.*')]", "count: 0", "compares with text"),
        ("$.runs[?@.code == '$LANE_ITEM']", "count: 0", "$LANE_ITEM is not set"),
        ("$.runs[?@.n > @.limit]", "count: 0", "nothing at $.runs[*] has the key limit"),
        ("$[?@ == 'FINE']", "count: 0", 'compares with "FINE", and $[*] has "fine"'),
        ("$.runs[?match(@.code, '2')]", "count: 0", "search() would find a part"),
        ("$.runs[?match(@.code, '5..')]", "count: 0", QUIET),
        ("$.code", "not_equals: 500", QUIET),
        ("$.code", "not_equals: null", QUIET),
        ("$.none", "not_equals: bad", QUIET),
        ("$.code", "not_equals: '500'", "`not_equals` can't fail: it looks for text, and the data has a number"),
        ("$.note", "not_equals: [bad, worse]", "it looks for a list"),
        ("$.note", "not_equals: $LANE_ITME", "$LANE_ITME is none of lanerunner's variables"),
        ("$.note", "not_contains: 404", QUIET),
        ("$.errors", "not_contains: bad", QUIET),
        ("$.codes", "not_contains: 404", "it looks for a number, and the data has text"),
        ("$.note", "not_contains_path: $.errors", "only an empty list"),
    ],
)
def test_assert(project, path, keys, warning):
    keys = f"check: assert, file: d.json, expect: {{path: {json.dumps(path)}, {keys}}}"
    warns(judge(project, keys, {"d.json": DATA}), warning)


def test_a_filter_whose_pattern_could_never_match_is_an_error(project):
    keys = r"""check: assert, file: d.json, expect: {path: '$[?search(@, "\\d")]', absent: true}"""
    expect(judge(project, keys, {"d.json": ["a1"]}), "error: is not an I-Regexp")


@pytest.mark.parametrize(
    ("key", "warning"), [("eror", "stage s: $.eror could not have been found"), ("failure", QUIET)]
)
def test_all_rows_count_for_a_misspelt_key(project, key, warning):
    rows = [*({"id": number} for number in range(500)), {"id": "last", "error": "timeout"}]
    keys = f"check: rows, file: d.json, key: $.id, stages: {{name: s, expect: {{path: $.{key}, absent: true}}}}"
    warns(judge(project, keys, {"d.json": rows}), warning)


@pytest.mark.parametrize(
    ("content", "keys", "warning"),
    [
        ("fine", "not_contains: [ERROR, 'a|b', '${HOME}/x', $$LANE_DIR]", QUIET),
        ("", "not_contains: ERROR", "d is empty"),
        ("", "not_contains: ERROR, equals: ''", QUIET),
        ("a WARN", "not_contains: 'ERROR|WARN'", "as a regular expression it would be found"),
        ("fine", "not_contains: '${env:NOT_SET_HERE}'", "${env:NOT_SET_HERE} is not set"),
        ("fine", "not_contains: $PATH", "for the variable's value, write ${env:PATH}"),
        (gzip.compress(b"ERROR " * 50, mtime=0), "not_contains: ERROR ERROR", "d: it is compressed"),
    ],
)
def test_text(project, content, keys, warning):
    warns(judge(project, f"check: text, file: d, {keys}", {"d": content}), warning)


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("a\r\nb", 'not_contains: "\\r"', "before line ends are made LF"),
        ("\x1b[31mERROR\x1b[0m: disk", "not_contains: 'ERROR: disk'", "once its colours are taken out"),
        ("\ufeffa", 'not_contains: "\\ufeff"', "the BOM is dropped"),
        ("cafe\u0301", "not_contains: caf\u00e9", "with its accents composed otherwise"),
        ("caf\u00e9", "not_contains: cafe\u0301", "with its accents composed otherwise"),
        ('["C:\\\\Users"]', "format: json, not_contains: 'C:\\Users'", "once its escapes are read"),
    ],
)
def test_text_finds_what_its_view_spells_otherwise(project, content, keys, message):
    expect(judge(project, f"check: text, file: d, {keys}", {"d": content}), message)


def test_a_quiet_stderr_is_no_slip_but_an_empty_stdout_is(project):
    keys = "check: text, not_contains: Traceback, run: {command: "
    warns(judge(project, keys + "echo a}, stream: stderr"), QUIET)
    warns(judge(project, keys + "echo Traceback >&2}"), "stdout is empty, so it could find nothing; for messages see")


@pytest.mark.parametrize(
    ("needles", "warning"),
    [
        ("[secret]", QUIET),
        ("['${env:NOT_SET_HERE}']", "needles[0]: ${env:NOT_SET_HERE} is not set"),
        ("[secret, n.json]", "needles[1] names a file"),
        ("data/holdout.jsonl", "needles[0] looks like a path"),
        ("'*.csv'", "needles[0] looks like a path"),
        ("{file: no_header.csv}", "only values are needles"),
        ("{file: n.json}", "1 number not looked for, as at $.account"),
        ("{file: n.json, strip: account}", QUIET),
    ],
)
def test_disjoint(project, needles, warning):
    files = {"d": "fine 12345678", "n.json": {"id": 1000, "name": "secret", "account": 12345678}}
    files["no_header.csv"] = "fine 12345678\nanother\n"
    warns(judge(project, f"check: disjoint, file: d, needles: {needles}", files), warning)


@pytest.mark.parametrize(
    ("globs", "warning"),
    [
        ("build, 'build/**', 'src/**/*.tmp', '*.tmp', src/key.pem", QUIET),
        ("'scr/**/*.log'", "there is no folder scr; did you mean src?"),
        ("dist/key.pem", "there is no folder dist"),
        ("/src-of-nothing", "leave out the first /"),
        ("'src\\*.log'", "has a backslash"),
        ("'*.log'", "doesn't match src/a.log; **/*.log would"),
        ("'*.log', '!src'", QUIET),
        ("'**/*.pyc'", "doesn't match src/__pycache__/a.pyc"),
    ],
)
def test_forbidden(project, globs, warning):
    warns(judge(project, f"check: tree, forbidden: [{globs}]", {"src/a.log": "", "src/__pycache__/a.pyc": ""}), warning)


DRAFT_7 = "$schema: 'http://json-schema.org/draft-07/schema#'"


@pytest.mark.parametrize(
    ("schema", "warning"),
    [
        ("type: object, x-owner: me, title: t, properties: {requried: {const: {typo: 1}}}, default: {odd: 1}", QUIET),
        ("requried: [total]", "draft 2020-12 has no keyword `requried`, so it is ignored at $; did you mean required?"),
        ("properties: {tags: {items: {maxlength: 1}}}", "at $.properties.tags.items; did you mean maxLength?"),
        ("$ref: part.json", "the schema part.json: draft 2020-12 has no keyword `minProps`"),
        ("properties: {tags: {prefixItems: [true]}}", QUIET),
        (DRAFT_7 + ", properties: {tags: {prefixItems: [false]}}", "draft 7 has no keyword `prefixItems`"),
        (DRAFT_7 + ", $ref: '#/definitions/a', definitions: {a: true}, required: [b]", "ignores `required` beside"),
        ("title: t, $defs: {order: {type: array}}", "accepts any value"),
        ("then: false", "ignored without `if`"),
        ("properties: {tags: {required: [a]}}", "`required` applies only to the type object, and $.tags is a list"),
        ("properties: {total: {minimum: 100}}", '$.total is "12"; add `type: number`'),
        ("properties: {totl: {type: number}}", "nothing at $ has the property totl; did you mean total?"),
        ("properties: {total: {format: date}}", "doesn't check `format`, and at $.total"),
        ("not: {const: $LANE_DIR}", "variables are not replaced in a schema"),
    ],
)
def test_schema(project, schema, warning):
    files = {"d.json": {"total": "12", "tags": ["ab"]}, "part.json": {"minProps": 9}}
    warns(judge(project, f"check: schema, file: d.json, schema: {{{schema}}}", files), warning)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("check: equals, file: d.json, expected: {file: ./d.json}", "error: `expected` is the subject itself"),
        ("check: equals, file: d.json, expected: {file: $LANE_ROOT/link.json, format: json}", "error: itself"),
        ("check: equals, files: d.js*, expected: {files: d.json}", "error: itself"),
        ("check: text, file: d.json, contains: {file: link.json}", "error: `contains` is the subject itself"),
        ("check: equals, file: d.json, select: $.a, expected: {file: d.json, select: $.b}", "expected"),
        ("check: equals, run: {command: echo 1 >o}, file: o, expected: {run: {command: echo 2 >o}, file: o}", "got 1"),
    ],
)
def test_an_oracle_is_not_the_subject(project, keys, message):
    (project / "link.json").symlink_to("d.json")
    expect(judge(project, keys, {"d.json": {"a": "one", "b": "two"}}), message)


def test_a_key_that_the_view_strips_could_not_have_been_found(project):
    keys = "check: assert, file: d.json, strip: note, expect: {path: $..note, absent: true}"
    warns(judge(project, keys, {"d.json": DATA}), "`strip` drops it first")


def test_forbidden_says_that_it_missed_what_the_run_left_in_its_workspace(project):
    keys = "check: tree, run: {workspace: task, command: touch x.tmp}, forbidden: '**/*.tmp'"
    warns(judge(project, keys, {"task/a": ""}), "miss $LANE_OUT/x.tmp; add `dir: $LANE_OUT`")


def test_nothing_can_be_found_in_an_archive_without_members(project):
    keys = "check: assert, file: d.zip, expect: {path: \"$['.env']\", absent: true}"
    warns(judge(project, keys, {"d.zip": b"PK\5\6" + bytes(18)}), "the archive has no members")


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ("path: '$.a[*]', in_path: $.b", "pass"),
        ("path: '$.c[*]', in_path: $.b", "regression"),
        ("path: $.a, contains_path: $.b", "pass"),
        ("path: $.a, not_contains_path: $.c", "pass"),
        ("path: $.a, not_contains_path: $.c, tolerance: 0.5", "regression"),
        ("path: '$.a[*]', not_equals_path: '$.c[*]'", "pass"),
    ],
)
def test_two_long_lists_are_not_compared_pair_by_pair(project, keys, status):
    numbers = range(8000)
    data = {"a": list(numbers), "b": [float(n) for n in numbers], "c": [n + 0.5 for n in numbers]}
    assert judge(project, f"check: assert, file: d.json, expect: {{{keys}}}", {"d.json": data}).status == status
