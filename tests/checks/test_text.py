"""`text`, `disjoint` and `spans`, and the masking of needles and secrets."""

import json

import pytest
from judging import HOLDS, expect, judge


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("one\n", "equals: one", HOLDS),
        ("010", "equals: 010", HOLDS),
        (b"\xef\xbb\xbfa\r\nb\r\n", 'equals: "a\\nb"', HOLDS),
        ("one\n\n", "equals: one", 'expected "one", got "one\\n"'),
        ("a\nx\nc\n", 'equals: "a\\nb\\nc"', 'line 2: expected "b", got "x"'),
        ("one two", "contains: [two, one]", HOLDS),
        ("one two", "contains: [one, Two]", 'expected to contain "Two", got "one two"'),
        ("a\nb", "not_contains: c", HOLDS),
        ("a\nb c", "not_contains: c", 'line 2: expected no "c", got "b c"'),
        ("a\nb1\nc", "matches: '^b\\d$'", HOLDS),
        ("a", "matches: b+", 'expected a match of /b+/, got "a"'),
        ("a b a", "in_order: [b, a]", HOLDS),
        ("a b", "in_order: [b, a]", 'expected "a" after "b", but it is only before it'),
        ("a", "in_order: [a, a]", 'expected "a" after "a"'),
        ("a", "in_order: z", 'expected "z", but it is nowhere'),
        ("Straße", "equals: STRASSE, contains: SS, matches: ^s, in_order: [s, T], ignore_case: true", HOLDS),
        ("Straße", "not_contains: SS, ignore_case: true", 'expected no "SS"'),
        ('{"a": "x\\"y"}', 'select: $.a, equals: x"y', HOLDS),
        ("red and blue", "contains: {file: wanted.json}", HOLDS),
        ("red", "contains: {file: wanted.json}", 'expected to contain "blue"'),
        ("red", "contains: {file: wanted.json, select: $.n}", "error: holds no strings"),
    ],
)
def test_text(project, text, keys, message):
    files = {"t.txt": text, "wanted.json": {"colours": ["red", "blue"], "n": 1}}
    expect(judge(project, f"check: text, file: t.txt, {keys}", files), message)


def test_text_looks_for_many_strings_in_one_pass(project):
    words = [f"word{number}." for number in range(600)]
    files = {"t.txt": " ".join(words[:-1]), "wanted.json": words}
    result = judge(project, "check: text, file: t.txt, contains: {file: wanted.json}", files)
    assert result.divergence.startswith('expected to contain "word599."')


NEEDLE = "café au lait, sans sucre"
FROM_ENV = "needles: {file: vars.env}"


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("black tea", f"needles: '{NEEDLE}'", HOLDS),
        (f"x\n\n{NEEDLE}", f"needles: [other, '{NEEDLE}']", "t.txt:3 holds the needle from needles[1]"),
        ("CAFE\u0301  au\r\n \uff4cait, sans sucre", FROM_ENV, "t.txt:1 holds the needle from vars.env $.DRINK"),
        (NEEDLE.encode("utf-16"), FROM_ENV, "t.txt:1 holds"),
        (json.dumps(json.dumps(NEEDLE)), FROM_ENV, "t.txt, once decoded, holds"),
        ("DRINK=tea", FROM_ENV, HOLDS),
        ("au lait, s", f"{FROM_ENV}, window: 11", HOLDS),
        ("au lait, s", f"{FROM_ENV}, window: 10", "holds part of the needle"),
        (NEEDLE, f"{FROM_ENV}, window: 99", "holds part of the needle"),
        ("xyz", "needles: [xyz, long enough]", "error: needles[0]: under 4 characters"),
        ("xyz", "needles: [xyz, long enough], min_length: 3", "needles[0]"),
        ("xyz", "needles: xyz", "error: no needle has at least 4 characters"),
        ("xyz", "needles: {file: gone.env}", "error: gone.env"),
    ],
)
def test_disjoint(project, text, keys, message):
    result = judge(project, f"check: disjoint, file: t.txt, {keys}", {"t.txt": text, "vars.env": f'DRINK="{NEEDLE}"'})
    expect(result, message)
    assert "lait" not in (result.divergence or "")


@pytest.mark.parametrize(
    ("content", "view", "message"),
    [
        ("KEY=hunter2", "", "needles: n.txt is not valid JSON at line 1, column 1"),
        ("key: *hunter2 x", "format: yaml", "n.txt is not valid YAML at line 1, column 6"),
        ("key: *hunter2", "format: yaml", "n.txt is not valid YAML at line 1, column 6"),
        ("hunter2,hunter2", "format: csv", "n.txt is not valid CSV at line 1"),
        ("key = hunter2", "format: toml", "n.txt is not valid TOML at line 1, column 7"),
        ("key\nhunter2\n", "format: csv, numbers: [key]", 'n.txt has no number in the column "key" at line 2'),
        ("hunter2\n1\n", "format: csv, numbers: [key]", 'n.txt has no column "key", which `numbers` lists'),
        ('"hunter2"', "select: $.key", "$.key matches nothing in n.txt"),
        ('["hunter2"]', "fields: {key: $.key}", "$.key matches nothing in $[0] of n.txt"),
    ],
)
def test_needles_that_cannot_be_read_are_not_quoted(project, content, view, message):
    result = judge(project, f"check: disjoint, file: n.txt, needles: {{file: n.txt, {view}}}", {"n.txt": content})
    expect(result, f"error: {message}")
    assert "hunter2" not in result.divergence


def test_the_rows_behind_needles_are_not_quoted_if_they_cannot_be_read(project):
    needles = "{run: {command: cat, each: {file: n.txt, format: yaml}}}"
    result = judge(project, f"check: disjoint, file: n.txt, needles: {needles}", {"n.txt": "key: *hunter2"})
    expect(result, "error: each: n.txt is not valid YAML at line 1, column 6")
    assert "hunter2" not in result.divergence


LONG = "zq-Xk29fj38dk20sl48vn57cb16mx0"
EQUALS, PARSES = "check: text, equals: other", "check: equals, value: 1"
LINES = 'check: text, equals: "a\\nb"'


@pytest.mark.parametrize("hidden_as", ["secret", "needle"])
@pytest.mark.parametrize(
    ("secret", "text", "keys", "pieces"),
    [
        (LONG, f"key {LONG}", EQUALS, ["zq-", "mx0"]),
        (LONG, "." * 93 + LONG, EQUALS, ["zq-"]),
        (LONG, "." * 22 + LONG, PARSES, ["zq-"]),
        ("1234-zqvk", "1234-zqvk", PARSES, ["zqvk"]),
        ('zq"vk\\jx', 'zq"vk\\jx', EQUALS, ["zq", "vk"]),
        ("zq/vk/jx", "zq\\/vk\\/jx", EQUALS, ["zq", "vk"]),
        ("zq'vk", json.dumps({"zq'vk": 1}), "check: equals, value: {}", ["zq", "vk"]),
        ("nzqvk", "C:\\nzqvk", EQUALS, ["zqvk"]),
        ("zqé😀vk", json.dumps(json.dumps("zqé😀vk")), EQUALS, ["zq", "vk"]),
        ("zqvk\njxwp", "ZQVK\n  JXWP", LINES, ["ZQVK", "JXWP"]),
        ("the zqvk is in jxwp hall", "so the zqvk is\n  in jxwp hall", LINES, ["zqvk", "jxwp"]),
    ],
)
def test_no_other_case_shows_a_hidden_text(project, monkeypatch, hidden_as, secret, text, keys, pieces):
    monkeypatch.setenv("TOKEN", secret)
    project.write("t.txt", text.encode())
    project.write("n.json", json.dumps([secret]).encode())
    hiding = "- {id: b, check: disjoint, file: t.txt, needles: {file: n.json}}"
    project.lane(f"cases:\n- {{id: a, file: t.txt, {keys}}}\n{'secrets: TOKEN' if hidden_as == 'secret' else hiding}")
    message = project.run("t:a")["a"].divergence
    assert "***" in message
    assert not [piece for piece in pieces if piece in message], message


def span(start, end, text, **more):
    return {"s": start, "e": end, "at": f"chars:{start}-{end}", "x": text, **more}


BOUNDS = "start: $.s, end: $.e"


@pytest.mark.parametrize(
    ("spans", "keys", "message"),
    [
        ([span(2, 5, "one")], BOUNDS, HOLDS),
        ([span(2, 5, "one")], "locator: $.at", HOLDS),
        ([span(3, 6, "one")], "locator: $.at", '$[0] (3-6): the source has "ne ", the excerpt is "one"'),
        ([span(3, 6, "one")], f"{BOUNDS}, unit: utf16", HOLDS),
        ([span(2, 5, "one")], f"{BOUNDS}, unit: utf16", 'the source has " on"'),
        ([span(5, 8, "one")], f"{BOUNDS}, unit: bytes", HOLDS),
        ([span(4, 7, "one")], f"{BOUNDS}, unit: bytes", 'the source has " on"'),
        ([span(6, 99, "two")], BOUNDS, "not a slice of the source, whose length is 9 (codepoints)"),
        ([span(-3, 9, "two")], BOUNDS, "not a slice of the source"),
        ([span(5, 2, "")], BOUNDS, "not a slice of the source"),
        ([span("2", 5, "one")], BOUNDS, 'expected whole numbers at $.s and $.e, got "2" and 5'),
        ([{"at": "2-5"}], "locator: $.at", 'expected a locator such as chars:3-17 at $.at, got "2-5"'),
        ([{"s": 0, "e": 0}], BOUNDS, "the excerpt is nothing"),
        ([], BOUNDS, "expected a list of spans, got a list of 0 elements"),
        ([span(2, 3, "o"), span(2, 5, "one")], f"{BOUNDS}, ordered: true", HOLDS),
        ([span(2, 5, "one"), span(2, 3, "o")], f"{BOUNDS}, ordered: true", "$[1] (2-3): out of order after $[0] (2-5)"),
        ([span(2, 3, "o", k="a"), span(2, 3, "o", k="b")], f"{BOUNDS}, ordered: [$.k]", HOLDS),
        ([span(2, 3, "o", k="b"), span(2, 3, "o", k="a")], f"{BOUNDS}, ordered: [$.k]", "out of order"),
        ([span(2, 3, "o", k="b"), span(2, 3, "o", k="a")], f"{BOUNDS}, ordered: [$.typo]", "$.typo matches nothing"),
        ([span(2, 3, "o"), span(3, 5, "ne")], f"{BOUNDS}, overlap: false", HOLDS),
        ([span(4, 5, "e"), span(2, 5, "one")], f"{BOUNDS}, overlap: false", "$[0] (4-5): overlaps $[1] (2-5)"),
    ],
)
def test_spans(project, spans, keys, message):
    files = {"d.json": spans, "s.txt": "😀 one two"}
    expect(judge(project, f"check: spans, file: d.json, source: s.txt, excerpt: $.x, {keys}", files), message)


def test_spans_count_each_cr_and_need_their_source(project):
    keys = f"check: spans, file: d.json, source: s.txt, excerpt: $.x, {BOUNDS}"
    expect(judge(project, keys, {"d.json": [span(2, 3, "b")]}), "error: can't read the source s.txt")
    assert "CRLF" in judge(project, keys, {"s.txt": "a\r\nb"}).next_step
