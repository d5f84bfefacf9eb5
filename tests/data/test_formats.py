"""Each format, in files as people save them, and the view keys in their order."""

import pytest
from judging import HOLDS, expect, judge

from lanerunner.data.formats.canonical import compact
from lanerunner.data.views.view import view_of
from lanerunner.errors import Mismatch
from lanerunner.files.blob import Blob, Document
from lanerunner.spec.building import build_view


def view(name, content, **spec):
    return view_of(
        Document(name, Blob(content if isinstance(content, bytes) else content.encode())), build_view(spec), data=True
    )


PEOPLE = [{"name": "Zoë", "note": "a, b"}, {"name": "René", "note": ""}]


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
@pytest.mark.parametrize(
    ("name", "content", "value"),
    [
        ("stdout", '\n{"name":\n "Zoë"}\n', {"name": "Zoë"}),
        ("d.JSONL", '{"name": "Zoë", "note": "a, b"}\n\n \n{"name": "René", "note": ""}', PEOPLE),
        ("d.yml", "- {name: Zoë, note: 'a, b'}\n\n- name: René\n  note: ''\n", PEOPLE),
        ("d.csv", 'name,note\nZoë,"a, b"\n\n,\nRené,\n', PEOPLE),
        ("d.csv", "\nname;note\nZoë;a, b\nRené;\n;\n", PEOPLE),
        ("d.csv", "name;note;;\nZoë;a, b;;\nRené;;;\n", PEOPLE),
        ("d.csv", "name\tnote\nZoë\ta, b\nRené\t", PEOPLE),
        ("d.csv", "sep=|\nname|note\nZoë|a, b\nRené|", PEOPLE),
        ("d.csv", ',a\n1,"x\n""y"""\n', [{"": "1", "a": 'x\n"y"'}]),
        (
            ".env",
            "# who\nexport A = Zoë # her\n\nB='x # y'\nC=\nD=a#b",
            {"A": "Zoë", "B": "x # y", "C": "", "D": "a#b"},
        ),
        ("d.env", 'A="one\\n\\"two\\"\nthree" # c\nB=$A', {"A": 'one\n"two"\nthree', "B": "$A"}),
    ],
)
def test_files_as_people_save_them(name, content, value, encoding, line_end):
    assert view(name, content.replace("\n", line_end).encode(encoding)).value == value


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.json", "", "it is empty"),
        ("d.json", '{"a": 1}\ndone', "extra data near `done` at line 2, column 1"),
        ("d.json", '{"a": {"a": 1},\n "a": 2}', 'duplicate key "a" at line 2, column 2'),
        ("d.json", '\n"é"'.encode("latin-1"), "byte 0xe9 is not UTF-8 at line 2"),
        ("d.jsonl", '1\n\n{"a": 1, "a": 1}', 'duplicate key "a" at line 3, column 10'),
        ("d.jsonl", '1\n"é"'.encode("latin-1"), "byte 0xe9 is not UTF-8 at line 2"),
        ("d.yaml", "a: 1\na: 2", 'duplicate key "a" (first on line 1) at line 2, column 1'),
        ("d.csv", "a,a\n1,2", 'duplicate column "a" at line 1'),
        ("d.csv", "a,b\n1,2\n3", "a row of 1 cells under a header of 2 at line 3"),
        ("d.csv", "A title,,\na,b,c", "a row of 3 cells under a header of 1 at line 2"),
        ("d.csv", 'a\n"open', "unexpected end of data at line 2"),
        ("d.env", "A=1\nA=2", 'duplicate key "A" at line 2'),
        ("d.env", "A=1\nhunter2", "expected NAME=value at line 2"),
        ("d.env", 'A= "open', "expected NAME=value at line 1"),
    ],
)
def test_what_does_not_parse_says_where(name, content, message):
    with pytest.raises(Mismatch) as caught:
        view(name, content)
    assert str(caught.value).startswith(f"{name} is not valid ")
    assert str(caught.value).endswith(f": {message}")


@pytest.mark.parametrize(
    ("name", "content", "written"),
    [
        ("d.json", "[1.0,1,1e5,1E+5,-0,-0.0,0.10,NaN,-Infinity,1e999,123456789012345678901234567890]", None),
        ("d.json", f"[{'9' * 5000}]", None),
        ("d.json", '["\\ud800","\\u00e9\\ud83d\\ude00\\/"]', '["\\ud800","é😀/"]'),
        ("d.yaml", "[no, on, 12:30, 2026-01-02, 1_000, '1']", '["no","on","12:30","2026-01-02","1_000","1"]'),
        (
            "d.yaml",
            "[0x1F, 0o17, 010, +1, .5, 1.50, 1e5, .inf, ~, True]",
            "[31,15,10,1,0.5,1.50,1e5,Infinity,null,true]",
        ),
    ],
    ids=["numbers", "long number", "strings", "yaml text", "yaml numbers"],
)
def test_spelling(name, content, written):
    assert compact(view(name, content).value).decode() == (written or content)


DATA = '{"t": 0, "$id": 1, "rows": [{"n": [2, 1], "t": "id 77"}, {"n": [1, 3], "t": "id 8"}]}'


@pytest.mark.parametrize(
    ("spec", "value"),
    [
        ({"select": "$.rows[0].n"}, [2, 1]),
        ({"select": "$.rows[-1].n[0]"}, 1),
        ({"select": "$.rows[?@.n[0] == 2].t"}, ["id 77"]),
        ({"fields": {"first": "$.rows[0].t", "all": "$..n[0]"}}, {"first": "id 77", "all": [2, 1]}),
        ({"select": "$.rows", "fields": {"k": "$.n[1]"}}, [{"k": 1}, {"k": 3}]),
        ({"strip": ["t", "$id"]}, {"rows": [{"n": [2, 1]}, {"n": [1, 3]}]}),
        ({"select": "$.rows[0].n", "strip": ["$[0]", "$[1]"]}, []),
        ({"fields": {"a": "$.rows[0].n", "b": "$.rows[0].n"}, "strip": ["$.a[0]"]}, {"a": [1], "b": [2, 1]}),
        ({"fields": {"a": "$.rows[0].n", "b": "$.rows[0].n"}, "unordered": ["$.a"]}, {"a": [1, 2], "b": [2, 1]}),
        ({"select": "$.rows[*].t", "redact": [{"pattern": r"(id) \d+", "with": r"\1"}]}, ["id", "id"]),
        ({"select": "$.rows[*].n", "unordered": ["$", "$[*]"]}, [[1, 2], [1, 3]]),
        ({"select": "$.rows[*].t", "redact": [{"pattern": "77", "with": "9"}], "unordered": ["$"]}, ["id 8", "id 9"]),
    ],
)
def test_view_keys(spec, value):
    seen = view("d.json", DATA, **spec)
    assert (seen.value, seen.idle) == (value, frozenset())


@pytest.mark.parametrize(
    ("keys", "message", "warning"),
    [
        ("select: '$.rows[5]'", "select: $.rows[5] matches nothing in d.json, which is an object with the keys", None),
        ("select: $.rows, fields: {a: $.gone}", "fields: a: $.gone matches nothing in $[0] of d.json", None),
        ("fields: {a: $..gone}", HOLDS, None),
        ("strip: [t, gone]", HOLDS, "the strip rule gone matches nothing"),
        ("strip: $.gone", HOLDS, "the strip rule $.gone matches nothing"),
        ("redact: {pattern: gone}", HOLDS, "the redact pattern gone matches nothing"),
        ("unordered: $.t", HOLDS, "the unordered path $.t matches nothing"),
    ],
)
def test_rules_that_match_nothing(project, keys, message, warning):
    result = judge(project, f"check: text, file: d.json, not_contains: z, {keys}", {"d.json": DATA})
    expect(result, message)
    assert result.warnings == ((warning,) if warning else ())


def test_the_deepest_document_can_be_reshaped():
    assert view("d.json", "[" * 200 + "]" * 200, select="$..*", strip=["$[1]"]).kind == "data"
    assert view("d.json", '{"a":' * 200 + "1" + "}" * 200, fields={"all": "$"}, strip=["b"]).kind == "data"


def test_a_guessed_format_is_named_as_a_possible_cause(project):
    assert "`format`" in judge(project, "check: equals, value: 1, file: rows.txt", {"rows.txt": "1\n2"}).next_step
