"""A check for an absence finds what is there, or says why it could not have; where it could, it says nothing."""

import gzip
import json
import lzma
import os
import zlib

import pytest
from judging import HOLDS, expect, judge

QUIET = None


def unchecked(result, gap):
    """The case passes in silence, or is an error for that gap."""
    if gap is QUIET:
        assert (result.status, result.divergence, result.warnings) == ("pass", None, ())
    else:
        assert result.status == "error" and result.unchecked
        assert gap in result.divergence


DATA = {
    "errors": [],
    "note": "fine",
    "empty": {},
    "none": None,
    "code": 200,
    "codes": ["404"],
    "runs": [{"ok": True, "code": "200", "n": 1}],
}


@pytest.mark.parametrize(
    ("path", "keys", "gap"),
    [
        ("$.failure", "absent: true", QUIET),
        ("$.Note", "absent: true", QUIET),
        ("$.errors[*]", "count: 0", QUIET),
        ("$.errors[?@.level == 'high']", "count: 0", QUIET),
        ("$.errors[0].level.name", "absent: true", QUIET),
        ("$.empty.*.level", "absent: true", QUIET),
        ("$.runs[*].failure", "absent: true", QUIET),
        ("$['runs'][0]['a.b']", "absent: true", QUIET),
        ("$.runs[1]", "absent: true", QUIET),
        ("$.runs[1:].failure", "absent: true", QUIET),
        ("$.runs[?@.failure]", "absent: true", QUIET),
        ("$.runs[?@.ok == false || 5 < @.n]", "absent: true", QUIET),
        ("$.runs[?@.ok == false].failure.text", "absent: true", QUIET),
        ("$.runs[?@.code == '@.x == 1']", "absent: true", QUIET),
        ("$.runs[?@.n == null]", "absent: true", QUIET),
        ("$.runs[?@.n > $.code]", "absent: true", QUIET),
        ("$.runs[?match(@.code, '5..') || length(@.code) > 3]", "count: 0", QUIET),
        ("$..password", "absent: true", QUIET),
        ("$..[?@.ok == false]", "absent: true", QUIET),
        ("$.erors[*]", "count: 0", "there is no $.erors, and $ is an object with the keys errors, note"),
        ("$.empty.a.b", "absent: true", "there is no $.empty.a, and $.empty is an empty object"),
        ("$.runs[*].failure.text", "absent: true", "there is no $.runs[*].failure"),
        ("$.runs[1].failure", "absent: true", "there is no $.runs[1], and $.runs is a list of 1 element"),
        ("$..results[*]", "absent: true", "there is no $..results"),
        ("$.runs.failure", "absent: true", "which has no .failure; for its elements write $.runs[*].failure"),
        ("$.errors.level", "absent: true", "$.errors is a list, which has no .level"),
        ("$.note.failure", "absent: true", "$.note is text, which has no .failure"),
        ("$.none.level", "absent: true", "$.none is null, which has no .level"),
        ("$[0]", "absent: true", "$ is an object, which has no [0]"),
        ("$.runs[?@.state == 'bad']", "count: 0", "there is no $.runs[*].state"),
        ("$.runs[?(@.n > 5 && !(@['state'] == 'ok'))]", "count: 0", "there is no $.runs[*].state"),
        ("$.runs[?@.result.failure]", "count: 0", "there is no $.runs[*].result"),
        ("$.runs[?@.steps[?@.ok == false]]", "count: 0", "there is no $.runs[*].steps"),
        ("$.runs[?length(@.steps) > 0]", "count: 0", "there is no $.runs[*].steps"),
        ("$.runs[?@.n > @.limit]", "count: 0", "there is no $.runs[*].limit"),
        ("$.runs[?@.n > $.limit]", "count: 0", "there is no $.limit"),
        ("$.runs[?@.n > @.code]", "count: 0", "$.runs[*].n is a number, and the filter compares it with text"),
        ("$.runs[?@.code == 500]", "count: 0", "$.runs[*].code is text, and the filter compares it with a number"),
        ("$.runs[?@.ok == 'false']", "count: 0", "is true or false, and the filter compares it with text"),
        ("$.runs[?match(@.n, '5.*')]", "count: 0", "compares it with text"),
        ("$.code", "not_equals: 500", QUIET),
        ("$.code", "not_equals: null", QUIET),
        ("$.none", "not_equals: bad", QUIET),
        ("$.code", "not_equals: '500'", "`not_equals` can't fail: it looks for text, and the data has a number"),
        ("$.code", "not_equals_path: $.note", "`not_equals_path` can't fail"),
        ("$.note", "not_equals: [bad, worse]", "it looks for a list"),
        ("$.note", "not_contains: 404", QUIET),
        ("$.errors", "not_contains: bad", QUIET),
        ("$.note", "not_contains_path: $.errors", QUIET),
        ("$.codes", "not_contains: 404", "it looks for a number, and the data has text"),
        ("$.code", "equals: 201, tolerance: 1", QUIET),
        ("$.note", "equals: fine, tolerance: 1", "$.note: `tolerance` has no number to apply to"),
    ],
)
def test_assert(project, path, keys, gap):
    keys = f"check: assert, file: d.json, expect: {{path: {json.dumps(path)}, {keys}}}"
    unchecked(judge(project, keys, {"d.json": DATA}), gap)


def test_a_filter_whose_pattern_could_never_match_is_an_error(project):
    keys = r"""check: assert, file: d.json, expect: {path: '$[?search(@, "\\d")]', absent: true}"""
    expect(judge(project, keys, {"d.json": ["a1"]}), "error: is not an I-Regexp")


@pytest.mark.parametrize(
    ("last", "gap"),
    [([], QUIET), ([{"level": "low"}], QUIET), ([{"severity": "high"}], "stage s: $.found[?@.level == 'high'] can't")],
)
def test_any_row_may_anchor_a_path_but_an_empty_list_hides_no_other(project, last, gap):
    rows = [*({"found": []} for _ in range(500)), {"found": last}]
    keys = """check: rows, file: d.json, stages: {name: s, expect: {path: "$.found[?@.level == 'high']", count: 0}}"""
    unchecked(judge(project, keys, {"d.json": rows}), gap)


@pytest.mark.parametrize(("path", "gap"), [("$.errors[*]", QUIET), ("$.erors[*]", "fields: bad is empty, since")])
def test_a_field_that_comes_out_empty_needs_an_anchor(project, path, gap):
    keys = f"check: equals, file: d.json, fields: {{bad: '{path}'}}, value: {{bad: []}}"
    unchecked(judge(project, keys, {"d.json": DATA}), gap)


POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"


@pytest.mark.parametrize(
    ("content", "keys", "gap"),
    [
        ("a WARN", "not_contains: [ERROR, 'ERROR|WARN', '${HOME}/x', $$LANE_DIR]", QUIET),
        ("", "not_contains: ERROR", "d is empty"),
        ("", "not_contains: ERROR, equals: ''", QUIET),
        ("", "not_contains: ERROR, allow_empty: true", QUIET),
        (gzip.compress(b"ERROR " * 50, mtime=0), "not_contains: ERROR ERROR", "d: it is compressed"),
        (lzma.compress(b"ERROR " * 50), "not_contains: ERROR ERROR", "d: it is compressed"),
        (zlib.compress(b"ERROR " * 99), "not_contains: ERROR", "it is compressed"),
        (POINTER, "not_contains: ERROR", "d is a Git LFS pointer"),
    ],
)
def test_text(project, content, keys, gap):
    unchecked(judge(project, f"check: text, file: d, {keys}", {"d": content}), gap)


@pytest.mark.parametrize(
    "keys",
    [
        "check: text, not_contains: secret, files: [GLOBS]",
        "check: disjoint, needles: secret, files: [GLOBS]",
        "check: assert, expect: {path: $.secret, absent: true}, files: [GLOBS]",
        "check: rows, stages: {name: s, expect: {path: $.secret, absent: true}}, files: [GLOBS], format: jsonl",
        "check: tree, forbidden: [GLOBS, '!logs/now']",
        "check: tree, run: {command: 'true'}, unchanged: [GLOBS]",
    ],
)
def test_a_linked_folder_that_a_search_skips(project, keys):
    files = {"logs/now/a.json": {"id": 1}, "old/b.json": {"id": 2}}
    project.write("logs/now/a.json", "{}")
    project.write("environment/pyvenv.cfg", "")
    (project / "logs/.venv").symlink_to("../environment")
    (project / "logs/latest").symlink_to("now")
    unchecked(judge(project, keys.replace("GLOBS", "'logs/**/*.json'"), files), QUIET)
    (project / "logs/old").symlink_to("../old")
    unchecked(judge(project, keys.replace("GLOBS", "'logs/**/*.json'")), "logs/old is a link to a folder")
    unchecked(judge(project, keys.replace("GLOBS", "'logs/**/*.json', '!logs/old'")), QUIET)
    if "files" in keys:
        unchecked(judge(project, keys.replace("GLOBS", "'logs/**/*.json', 'logs/old/**'")), QUIET)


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


def test_a_quiet_stderr_is_no_gap_but_an_empty_stdout_is(project):
    keys = "check: text, not_contains: Traceback, run: {command: "
    unchecked(judge(project, keys + "echo a}, stream: stderr"), QUIET)
    unchecked(judge(project, keys + "echo Traceback >&2}"), "stdout is empty, so `not_contains` had nothing to search")


@pytest.mark.parametrize(
    ("needles", "gap"),
    [
        ("[secret, n.json, data/holdout.jsonl]", QUIET),
        ("[secret, abc]", "needles[1]: under 4 characters, so not searched for"),
        ("{file: n.json}", "n.json has 1 number, as at $.pin"),
        ("{file: n.json, strip: pin}", QUIET),
    ],
)
def test_disjoint(project, needles, gap):
    files = {"d": "fine 4711", "n.json": {"id": 100, "name": "secret", "pin": 4711}}
    unchecked(judge(project, f"check: disjoint, file: d, needles: {needles}", files), gap)


@pytest.mark.parametrize(
    ("globs", "gap"),
    [
        ("build, build/, 'out/build/**', 'src/**/*.tmp', '*.log', src/key.pem", QUIET),
        ("'scr/**/*.log'", "scr/**/*.log can match nothing, since there is no folder scr"),
        ("dist/key.pem", "there is no folder dist"),
        ("'dist/*'", "there is no folder dist"),
    ],
)
def test_forbidden(project, globs, gap):
    unchecked(judge(project, f"check: tree, forbidden: [{globs}]", {"src/a.log": ""}), gap)


@pytest.mark.parametrize("required", ["site/index.html", "'site/*.html'", "site"])
def test_a_required_file_is_written_by_the_run_or_tracked(project, required):
    keys = f"check: tree, run: {{command: [sh, build.sh]}}, required: {required}"
    expect(judge(project, keys, {"build.sh": "mkdir -p site; echo hi > site/index.html"}), HOLDS)
    expect(judge(project, keys), HOLDS)
    expect(judge(project, keys, {"build.sh": "true"}), "site/index.html is left from before the run")
    project.commit()
    expect(judge(project, keys), HOLDS)


@pytest.mark.parametrize(
    ("keys", "mode"),
    [
        ("check: tree, forbidden: closed/key.pem", 0o600),
        ("check: text, not_contains: z, files: ['*/*']", 0o600),
        ("check: manifest, file: open/SUMS, base: closed", 0o600),
        ("check: assert, file: open/a.zip, expect: {path: $.a, absent: true}", 0o700),
    ],
)
def test_a_file_that_can_not_be_read_is_an_error(project, keys, mode):
    judge(project, keys, {"closed/key.pem": "z", "open/SUMS": f"{'0' * 64}  key.pem\n", "open/a.zip": "z"})
    (project / "closed").chmod(mode)
    (project / "open/a.zip").chmod(0o200 if "zip" in keys else 0o600)
    under = ["setpriv", "--bounding-set", "-dac_override,-dac_read_search"] if os.getuid() == 0 else []
    case = project.cli("run", "--json", under=under, code=1).cases["a"]
    (project / "closed").chmod(0o700)
    assert case["status"] == "error" and "Permission denied" in case["divergence"]


DRAFT_7 = "$schema: 'http://json-schema.org/draft-07/schema#'"


@pytest.mark.parametrize(
    ("schema", "gap"),
    [
        ("type: object, x-owner: me, title: t, properties: {requried: {const: {typo: 1}}}, default: {odd: 1}", QUIET),
        ("requried: [total]", "draft 2020-12 has no keyword `requried`, at $; did you mean required?"),
        ("properties: {tags: {items: {maxlength: 1}}}", "at $.properties.tags.items; did you mean maxLength?"),
        ("$ref: part.json", "the schema part.json: draft 2020-12 has no keyword `minProps`"),
        ("properties: {tags: {prefixItems: [{minLength: 1}]}, totl: {type: number}}", QUIET),
        (DRAFT_7 + ", properties: {tags: {prefixItems: [false]}}", "draft 7 has no keyword `prefixItems`"),
        (DRAFT_7 + ", $ref: '#/definitions/a', definitions: {a: true}, required: [b]", "ignores `required` beside"),
        ("title: t, $defs: {order: {type: array}}", "accepts any value"),
        ("properties: {total: {}}, required: [], additionalProperties: true", "accepts any value"),
        ("$ref: '#/$defs/a', $defs: {a: {anyOf: [{type: array}, {items: {$ref: '#'}}]}}", "accepts any value"),
        ("if: {required: [total]}", "`if` is ignored without `then` or `else`"),
        ("then: false", "ignored without `if`"),
        ("properties: {tags: {required: [a]}}", "`required` applies only to the type object, and $.tags is a list"),
        ("properties: {total: {minimum: 100}}", 'and $.total is "12"'),
        ("properties: {total: {type: string, minimum: 100}}", "`minimum` applies only to the type number"),
        ("properties: {total: {type: [string, number], minimum: 100}}", QUIET),
        ("properties: {tags: {items: {$ref: '#/$defs/n'}}}, $defs: {n: {maximum: 1}}", 'and $.tags[*] is "ab"'),
        ("allOf: [{$ref: 'part.json#/$defs/all'}]", "the schema part.json: `minimum` applies only"),
        ("properties: {total: {anyOf: [{minimum: 100}, {const: none}]}}", "`minimum` applies only to the type number"),
        ("properties: {tags: {anyOf: [{required: [a]}, {required: [b]}]}}", "`required` applies only"),
        ("properties: {total: {anyOf: [{type: number, minimum: 100}, {type: string}]}}", QUIET),
        ("properties: {total: {type: [string, object], anyOf: [{required: [a]}, {required: [b]}]}}", QUIET),
        ("oneOf: [{required: [total]}, {required: [n], properties: {total: {minimum: 1}}}]", QUIET),
        ("properties: {total: {if: {type: number}, then: {minimum: 100}}}", QUIET),
        ("anyOf: [{properties: {total: {minimum: 100}}}, {required: [excuse]}]", 'and $.total is "12"'),
        ("anyOf: [{properties: {total: {minimum: 100}}}, {required: [tags]}], required: [total]", QUIET),
        ("oneOf: [{$ref: '#/$defs/a~1b'}, false], $defs: {a/b: {properties: {tags: {minLength: 1}}}}", "is a list"),
        ("anyOf: [{$ref: 'part.json#/$defs/all'}, {type: array}]", "the schema part.json: `minimum` applies only"),
        ("if: {required: [total]}, then: {properties: {total: {minimum: 100}}}", 'and $.total is "12"'),
        ("if: {required: [total]}, then: true, else: {properties: {total: {minimum: 100}}}", QUIET),
        ("if: {required: [n]}, then: {properties: {total: {minimum: 100}}}", QUIET),
        (DRAFT_7 + ", if: {required: [n]}, else: {properties: {total: {minimum: 100}}}", 'and $.total is "12"'),
        ("$id: 'urn:example:a', if: {properties: {total: {minimum: 100}}}, else: false", 'and $.total is "12"'),
        ("patternProperties: {^to: {minimum: 100}}", 'and $.total is "12"'),
        ("patternProperties: {^to: {type: string}}, additionalProperties: {minLength: 1}", "$.tags is a list"),
        ("properties: {tags: {format: date}}", "`format` applies only to the type string"),
        ("minProperties: 0", "accepts any value"),
        ("properties: {total: {format: moment}}", "a `format` is ignored: Unknown format: 'moment'"),
    ],
)
def test_schema(project, schema, gap):
    part = {"minProps": 9, "$defs": {"all": {"additionalProperties": {"minimum": 1}}}}
    files = {"d.json": {"total": "12", "tags": ["ab"]}, "part.json": part}
    unchecked(judge(project, f"check: schema, file: d.json, schema: {{{schema}}}", files), gap)


def test_a_bound_on_csv_cells_needs_numbers(project):
    keys = "check: schema, file: d.csv, schema: {items: {properties: {n: {type: [string, number], minimum: 0}}}}"
    unchecked(judge(project, keys, {"d.csv": "n\n-1\n"}), "$[*].n is a CSV cell, which is text without `numbers`")
    expect(judge(project, f"{keys}, numbers: true"), "-1 is less than the minimum of 0")


@pytest.mark.parametrize(
    "schema",
    [
        "anyOf: [{properties: {n: {minimum: 0}}}, {required: [excuse]}]",
        "if: {required: [n]}, then: {properties: {n: {minimum: 0}}}",
        "if: {properties: {n: {minimum: 0}}}, else: false",
    ],
)
def test_a_bound_in_a_branch_needs_numbers_too(project, schema):
    keys = f"check: schema, file: d.csv, schema: {{items: {{{schema}}}}}"
    unchecked(judge(project, keys, {"d.csv": "n\n-1\n"}), "$[*].n is a CSV cell")
    assert judge(project, f"{keys}, numbers: true").status == "regression"


def test_a_keyword_may_meet_its_type_in_the_last_of_many_elements(project):
    keys = "check: schema, file: d.json, schema: {items: {minimum: 0}}"
    unchecked(judge(project, keys, {"d.json": ["none"] * 500 + [1]}), QUIET)


def test_a_schema_enforces_format(project):
    keys = "check: schema, file: d.json, schema: {type: string, format: date}"
    expect(judge(project, keys, {"d.json": '"2026-01-02"'}), HOLDS)
    expect(judge(project, keys, {"d.json": '"yesterday"'}), 'is not a "date"')


@pytest.mark.parametrize(
    ("keys", "gap"),
    [
        ("select: $.code, value: 201", QUIET),
        ("select: $.errors, value: []", QUIET),
        ("select: $.codes, value: ['404']", "`tolerance` has no number to apply to"),
        ("select: $.codes, pin: true", "`tolerance` has no number to apply to"),
    ],
)
def test_a_tolerance_needs_a_number(project, keys, gap):
    unchecked(judge(project, f"check: equals, file: d.json, tolerance: 1, {keys}", {"d.json": DATA}), gap)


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
    unchecked(judge(project, keys, {"d.json": DATA}), "`strip` drops it first")


def test_nothing_can_be_found_in_an_archive_without_members(project):
    keys = "check: assert, file: d.zip, expect: {path: \"$['.env']\", absent: true}"
    unchecked(judge(project, keys, {"d.zip": b"PK\5\6" + bytes(18)}), "the archive d.zip has no members")


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ("path: '$.a[*]', in_path: $.b", "pass"),
        ("path: '$.c[*]', in_path: $.b", "regression"),
        ("path: $.a, contains_path: $.b", "pass"),
        ("path: $.a, not_contains_path: $.c", "pass"),
        ("path: $.a, not_contains_path: $.c, tolerance: 0.5", "regression"),
        ("path: '$.a[*]', not_equals_path: '$.c[*]'", "error"),
    ],
)
def test_two_long_lists_are_not_compared_pair_by_pair(project, keys, status):
    numbers = range(8000)
    data = {"a": list(numbers), "b": [float(n) for n in numbers], "c": [n + 0.5 for n in numbers]}
    assert judge(project, f"check: assert, file: d.json, expect: {{{keys}}}", {"d.json": data}).status == status


@pytest.mark.parametrize(
    ("keys", "gap"),
    [
        ("run: {command: cat d}", "stdout is a Git LFS pointer"),
        ("run: {command: sort, stdin: d}", "d is a Git LFS pointer"),
        ("run: {command: cp d $LANE_OUT/copy}, file: $LANE_OUT/copy", "$LANE_OUT/copy is a Git LFS pointer"),
    ],
)
def test_a_pointer_that_passes_through_a_run(project, keys, gap):
    unchecked(judge(project, f"check: text, not_contains: ERROR, {keys}", {"d": POINTER}), gap)


@pytest.mark.parametrize(
    ("log", "keys", "gap"),
    [
        ("started", "", QUIET),
        ("pin 731", "", "a.env $.PIN: in the subject, but under 4 characters"),
        ("pin 731", "min_length: 4", QUIET),
    ],
)
def test_a_short_value_in_a_file_of_needles(project, log, keys, gap):
    files = {"log": log, "a.env": "KEY=example-key\nPIN=731\n"}
    unchecked(judge(project, f"check: disjoint, file: log, needles: {{file: a.env}}, {keys}", files), gap)
