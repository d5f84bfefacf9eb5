"""`byte_equality` and `sha_pin`: digests, the factor at fault, and advice that mends the lane."""

import json

import pytest
from judging import HOLDS, digest, expect, judge

COUNT = 'echo >> calls; n=$(grep -c "" calls); '
"""Shell code that sets $n to the number of this execution."""


def equality(project, script, keys=""):
    (project / "calls").unlink(missing_ok=True)
    return judge(project, f"check: byte_equality, run: {{command: [sh, s.sh]}}, {keys}", {"s.sh": COUNT + script})


def first_then(first, then):
    return f"if [ $n = 1 ]; then printf '{first}'; else printf '{then}'; fi"


SWAPPED = first_then('{"a":1,"b":2}', '{"b":2,"a":1}')


@pytest.mark.parametrize(
    ("script", "keys", "message"),
    [
        ("echo same", "", HOLDS),
        (
            "echo a; echo b$n",
            "",
            "execution 2 differs from the first\n  @@ -1,2 +1,2 @@ -first +then\n   a\n  -b1\n  +b2",
        ),
        ('echo "[[0, $n]]"', "", "$[0][1]: first 1, then 2"),
        ("echo $((n / 4))", "repeat: 3", HOLDS),
        ("echo $((n / 4))", "repeat: 4", "execution 4 differs"),
        (first_then("[1]", "[1.0]"), "format: json", "$[0]: first 1, then 1.0"),
        (first_then("[1]", "[ 1 ]"), "", "the same data, in other white space"),
        (first_then("[1]", "[ 1 ]"), "format: json", HOLDS),
        (first_then("[1]", "[1"), "format: json", "execution 2 differs from the first: stdout is not valid JSON"),
        (first_then("a\\n", "a\\r\\n"), "", "only the line ends or the encoding differ: first LF, then CRLF"),
        (first_then("a\\n", "a"), "", "only the final newline differs: first has one"),
        (first_then("\\0ab", "\\0ac"), "", "the first difference is at byte 2"),
        (SWAPPED, "format: json", '$: keys in the order ["a","b"], then ["b","a"]'),
        (SWAPPED, "format: json, key_order: ignore", HOLDS),
        ("echo x; exit $((n - 1))", "", "execution 2 differs from the first: "),
        ("echo x > $LANE_OUT/a", "files: $LANE_OUT/*", HOLDS),
        ("echo x > $LANE_OUT/a$n", "files: $LANE_OUT/*", "$LANE_OUT/a2: written only by the later execution"),
        ("echo x$n > $LANE_OUT/a", "files: $LANE_OUT/*", "OUT/a:\n    @@ -1,1 +1,1 @@ -first +then\n    -x1"),
    ],
)
def test_byte_equality(project, script, keys, message):
    expect(equality(project, script, keys), message)


def test_raw_json_in_another_order_gets_the_keys_that_accept_it(project):
    assert "`format: json` and `key_order: ignore`" in equality(project, SWAPPED, "key_order: ignore").next_step


VARY = "vary: [hash_seed, timezone, locale]"


@pytest.mark.parametrize(
    ("script", "factors"),
    [
        ("python3 -S -c 'print(set(\"abcdefgh\"))'", ["hash_seed"]),
        ("date -d @0", ["timezone"]),
        ('echo "in $LC_ALL"', ["locale"]),
        ('echo "$TZ $LC_ALL"', ["timezone", "locale"]),
        ("od -N 16 /dev/urandom", []),
        (first_then("cold", "warm"), []),
    ],
)
def test_vary_names_the_factor_at_fault(project, script, factors):
    result = equality(project, script, VARY)
    expect(result, f"the output depends on {' and '.join(factors)}\n" if factors else "with nothing varied")
    assert result.details["varies_with"] == factors


def test_vary_holds_for_steady_output(project):
    expect(equality(project, "echo same", VARY), HOLDS)


@pytest.mark.parametrize(
    ("script", "view", "key"),
    [
        ('echo "{\\"a\\": 1, \\"took_ms\\": $n}"', "", "strip"),
        ('echo "[{\\"it\'s at\\": \\"2026-01-0${n}T10:00:00Z\\", \\"a\\": 1}]"', "", "strip"),
        ('echo "{\\"r\\": {\\"a\\": 1, \\"pid\\": $n}}"', "select: $.r", "strip"),
        ('echo "{\\"a\\": 1, \\"b\\": $n, \\"pid\\": $n}"', "strip: [b]", "strip"),
        ('echo "at 10:00:0$n"; echo "on 2026-01-0$n 10:00:0$n"', "", "redact"),
        ('echo "wrote /tmp/x$n/out in $n.5 ms"', "", "redact"),
        ('echo "try $n took ${n}s"', "redact: [{pattern: 'try \\d', with: try}]", "redact"),
        ('echo "{\\"at\\": \\"10:00:0$n\\"}"', "format: text", "redact"),
        ('echo "{\\"at\\": \\"10:00:0$n\\"}"', "select: $.at", "redact"),
        ('echo "{\\"at\\": \\"10:00:0$n\\"}" > o.jsonl', "file: o.jsonl", "redact"),
        ("echo 170000000$n", "", "redact"),
    ],
)
def test_the_advice_mends_the_lane_when_pasted(project, script, view, key):
    line = equality(project, script, view).next_step.partition("give the case: ")[2]
    assert line.startswith(f"{key}: [")
    expect(equality(project, script, f"{view}, {line}" if view and not view.startswith(key) else line), HOLDS)


def test_a_difference_in_content_gets_no_strip_line(project):
    assert "give the case" not in equality(project, 'echo "{\\"total\\": $n}"').next_step


def canonical(value):
    return json.dumps(value, indent=2, sort_keys=True) + "\n"


RAW = b'{"b": 1, "a": "\\u00e9"}\r\n'


@pytest.mark.parametrize(
    ("keys", "hashed"),
    [
        ("file: d.json", RAW),
        ("file: d.json, format: text", RAW.replace(b"\r", b"")),
        ("file: d.json, format: json", '{\n  "a": "é",\n  "b": 1\n}\n'),
        ("file: d.json, canonical: {ascii: true}", canonical({"a": "é", "b": 1})),
        ("file: d.json, canonical: {indent: null, final_newline: false, sort_keys: false}", '{"b":1,"a":"é"}'),
        ("files: '*.json'", canonical({"d.json": digest(RAW)})),
        ("run: {command: cat d.json > $LANE_OUT/d}, files: $LANE_OUT/*", canonical({"$LANE_OUT/d": digest(RAW)})),
    ],
)
def test_sha_pin_with_its_own_digest(project, keys, hashed):
    result = judge(project, f"check: sha_pin, {keys}, sha256: {digest(hashed).upper()}", {"d.json": RAW})
    expect(result, HOLDS)
    assert result.details["sha256"] == digest(hashed)
    other = "0" * 64
    expect(judge(project, f"check: sha_pin, {keys}, sha256: {other}"), f"expected sha256 {other}, got {digest(hashed)}")


def test_a_pin_shows_what_moved(project):
    for name, content in {"d/a": '{"n": 1}', "d/b": "{}\n{}\n", "d/c": "c"}.items():
        project.write(name, content)
    project.lane("""
        cases:
        - {id: run, check: byte_equality, run: {command: cat d/a}, pin: true}
        - {id: files, check: sha_pin, files: d/*}
        - {id: unstored, check: sha_pin, file: d/a, store: false}
        - {id: reshaped, check: sha_pin, file: d/b}
    """)
    for result in project.run().values():
        expect(result, "error: not pinned yet")
    project.cli("pin", "t")
    assert {result.status for result in project.run().values()} == {"pass"}
    project.write("d/a", '{"n": 2}')
    (project / "d/c").rename(project / "d/e")
    project.replace("lanes/t/cases.yaml", "file: d/b", "files: d/b")
    results = project.run()
    expect(results["run"], "$.n: pinned 1, now 2")
    expect(results["files"], "changed: d/a\n  removed: d/c\n  added: d/e")
    expect(results["unstored"], "not stored, so there is no diff")
    expect(results["reshaped"], "the output differs from the pin")
    assert "lanerunner pin t --reason" in results["run"].next_step
