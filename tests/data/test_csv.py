"""CSV: separators, numbers, and the tables that must not be read in silence."""

import pytest
from judging import HOLDS, expect, judge

from lanerunner.data.formats.canonical import compact
from lanerunner.data.views.view import view_of
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.blob import Blob, Document
from lanerunner.spec.building import build_view


def view(content, **spec):
    return view_of(Document("d.csv", Blob(content.encode())), build_view(spec), data=True)


@pytest.mark.parametrize(
    ("content", "spec", "written"),
    [
        ("a;b, c\nx;2,5\n", {"delimiter": ";"}, '[{"a":"x","b, c":"2,5"}]'),
        ("a;b, c, d\nx;2\n", {}, '[{"a":"x","b, c, d":"2"}]'),
        ('"a;b",c\n1,2\n', {}, '[{"a;b":"1","c":"2"}]'),
        ("a,b;\n1,2\n", {}, '[{"a":"1","b;":"2"}]'),
        (";\na\n1\n", {}, '[{"a":"1"}]'),
        ("a|b\n1|2\n", {"delimiter": "|"}, '[{"a":"1","b":"2"}]'),
        ("sep=;\na;b\n1;2\n", {"delimiter": ";"}, '[{"a":"1","b":"2"}]'),
        ('a, b\n1, "x, y"\n', {"delimiter": ", "}, '[{"a":"1","b":"x, y"}]'),
        ('a,b\n1,"x, y"\n', {}, '[{"a":"1","b":"x, y"}]'),
        ('a\nyes\n""\n\n \nno\n', {}, '[{"a":"yes"},{"a":""},{"a":"no"}]'),
        ("a,b\n007,1.50\nx,\n", {"numbers": True}, '[{"a":7,"b":1.50},{"a":"x","b":""}]'),
        ("a;b\n007;-0,20\n", {"numbers": ["b"]}, '[{"a":"007","b":-0.20}]'),
        ('a,b\n1,"x"\n', {"numbers": False}, '[{"a":"1","b":"x"}]'),
    ],
)
def test_what_a_table_reads_as(content, spec, written):
    seen = view(content, **spec)
    assert compact(seen.value).decode() == written


@pytest.mark.parametrize(
    ("content", "spec", "failure", "message"),
    [
        ("a;b, c\nx;2,5\n", {}, NoVerdict, 'reads as 2 columns with "," and as 2 columns with ";", and no `delimiter`'),
        ("a,b\n1,2\n3,n/a\n", {"numbers": ["b"]}, Mismatch, 'no number in the column "b", but "n/a" at line 3'),
        ("a,b\n1,\n", {"numbers": ["b"]}, Mismatch, 'but "" at line 2'),
        ('a,b\n1,"2,5"\n', {"numbers": ["b"]}, Mismatch, 'but "2,5" at line 2'),
        ("a,b\n1,2\n", {"numbers": ["c"]}, Mismatch, 'no column "c", which `numbers` lists; its columns are "a", "b"'),
        ('a,b\n1,"2" \n', {}, Mismatch, "a space or other text follows the closing quote of a cell at line 2"),
        ('a,b\n""\n', {}, Mismatch, "a row of 1 cells under a header of 2 at line 2"),
    ],
)
def test_a_table_that_cannot_be_read_as_asked(content, spec, failure, message):
    with pytest.raises(failure) as caught:
        view(content, **spec)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id, n\na, 2\n", "error: there is no $[*].n, and $[*] is an object with the keys id,  n"),
        ("id|n\na|2\n", "error: there is no $[*].n"),
        ("id;n\na;1\nb;1.234,5\n", "error: compares a number with CSV cells"),
        ("id;n\na;1\nb;\nc;none\n", HOLDS),
    ],
)
def test_a_misread_table_passes_no_search_for_an_absence(project, content, message):
    keys = "check: assert, file: d.csv, numbers: true, expect: {path: '$[?@.n > 1]', count: 0}"
    expect(judge(project, keys, {"d.csv": content}), message)


SCORES = {"d.csv": "id,score,note\n007,0.2,low\n008,0.9,\n"}
LOW = "check: assert, file: d.csv, expect: {path: '$[?@.score < 0.5]', count: 0}"


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (LOW, "error: the filter @['score'] < 0.5 compares a number with CSV cells, which are text without `numbers`"),
        (f"{LOW}, numbers: [id]", "error: without `numbers`"),
        (f"{LOW}, strip: note, select: '$[*]', redact: {{pattern: '2', with: '3'}}", "error: without `numbers`"),
        (f"{LOW}, numbers: score", "expected 0 matches, got 1"),
        (f"{LOW}, numbers: true", "expected 0 matches, got 1"),
        ("check: text, file: d.csv, select: '$[?1 != @.score]', contains: low", "error: without `numbers`"),
        ("check: assert, file: d.csv, numbers: true, expect: {path: '$[*][?@ < 0]', count: 0}", HOLDS),
        ("""check: assert, file: d.csv, expect: {path: '$[?@.id == "007"]', count: 1}""", HOLDS),
        ("check: assert, file: d.csv, expect: {path: '$[*].score', min: 0.1, sorted: true}", HOLDS),
        ("check: assert, file: d.csv, expect: {path: '$[*].score', not_equals: 0.20}", "expected anything"),
        ("check: equals, file: d.csv, select: '$[*].score', value: [0.21, 0.9], tolerance: 0.02", HOLDS),
        ("check: schema, file: d.csv, schema: {items: {properties: {id: {const: '007'}}}}", "$[1].id"),
    ],
)
def test_cells_against_numbers(project, case, message):
    expect(judge(project, case, SCORES), message)


def test_a_stream_with_a_key_for_tables_is_read_as_one(project):
    case = "check: equals, run: {command: [printf, 'a;b\\n1;2,5']}, numbers: true, value: [{a: 1, b: 2.5}]"
    expect(judge(project, case, {}), HOLDS)


@pytest.mark.parametrize(
    ("keys", "mistake"),
    [("delimiter: tab", "not one character"), ("format: json, numbers: true", "`numbers` applies only to CSV")],
)
def test_spec_errors(project, keys, mistake):
    project.lane(f"cases: {{id: a, check: sha_pin, file: d.csv, {keys}}}")
    assert mistake in project.cli("lint", code=2).said
