"""The rows that `each` takes from a file."""

import gzip

import pytest
from called_code import only


def test_a_table_of_rows_that_reads_two_ways_gets_a_step_that_works(logic):
    logic.write("r.csv", "a;b, c\nx;2,5\n")
    case = "check: assert, run: {call: 'logic:echo', each: r.csv}, expect: {path: '$[0].input.a', equals: x}"
    assert "{file: r.csv, delimiter: ...}" in only(logic, case).next_step
    assert only(logic, case.replace("r.csv", "{file: r.csv, delimiter: ';'}")).status == "pass"


@pytest.mark.parametrize(
    ("name", "content"),
    [("r.jsonl", '\ufeff{"n": "é"}\r\n\r\n'), ("r.json", '[{"n": "é"}]'), ("r.yaml", "- n: é"), ("r.csv", "n\né\n")],
)
def test_each_reads_every_format_of_rows(logic, name, content):
    logic.write(name, content.encode())
    value = "[{input: {n: é}, output: [[{n: é}], {}]}]"
    run = f"run: {{call: 'logic:echo', each: {name}}}"
    assert only(logic, f"check: equals, {run}, strip: elapsed_ms, value: {value}").status == "pass"


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("r.jsonl", "\n", "r.jsonl has no rows"),
        ("r.jsonl", "1\n{oops\n", "at line 2"),
        ("r.json", '{"a": 1}', "expected a list of rows in r.json"),
        ("other.json", "[1]", "there is no file"),
    ],
)
def test_rows_that_cannot_be_had_are_an_error(logic, name, content, said):
    logic.write(name, content)
    case = only(logic, f"check: sha_pin, run: {{call: 'logic:half', each: {name.replace('other', 'r')}}}")
    assert case.status == "error"
    assert said in case.divergence


@pytest.mark.parametrize(
    ("name", "content", "view"),
    [
        ("r.jsonl", '{"about": 1}\n' * 600 + '{"n": 1.5}\n', "select: '$[?@.n]'"),
        ("r.jsonl", '{"n": 1.5}\n' * 600, "select: '$[:1]'"),
        ("r.json", '{"rows": [{"m": 1.5}]}', "select: $.rows, fields: {n: $.m}"),
        ("r.txt", "n|x\n1.5|y\n", "delimiter: '|', numbers: [n], strip: x"),
    ],
    ids=["filter", "slice", "fields", "table"],
)
def test_each_takes_view_keys(bot, name, content, view):
    bot.write(name, content)
    keys = f"call: 'bot:same', each: {{file: {name}, {view}}}"
    value = "[{input: {n: 1.5}, output: {n: 1.5}}]"
    assert only(bot, f"check: equals, run: {{{keys}}}, strip: elapsed_ms, value: {value}").divergence is None


def test_a_select_that_leaves_no_row_is_an_error(bot):
    bot.write("r.jsonl", '{"n": 1}\n')
    case = only(bot, "check: sha_pin, run: {call: 'bot:same', each: {file: r.jsonl, select: '$[?@.id]'}}")
    assert (case.status, "has no rows that $[?@.id] matches" in case.divergence) == ("error", True)


@pytest.mark.parametrize(("name", "rows"), [("rows.jsonl.gz", b'{"n": 7}\n'), ("rows.csv.gz", b"n,m\n7,8\n")])
def test_rows_may_be_gzipped(project, name, rows):
    project.write(name, gzip.compress(rows))
    run = f"{{call: 'builtins:int', each: {name}, args: [$.n]}}"
    expect = "[{path: '$[0].output', equals: 7}, {path: '$[0].input.n', equals: 7}]"
    project.lane(f"cases: {{id: a, check: assert, run: {run}, expect: {expect}}}")
    assert project.run()["a"].status == "pass"
    project.write(name, gzip.compress(rows)[:-9])
    assert project.run()["a"].divergence.startswith(f"each: {name} is no whole gzip file")


def test_a_filter_that_refers_to_the_root_sees_the_whole_of_a_long_file(bot):
    bot.write("r.jsonl", '{"n": 1}\n' + '{"n": 2}\n' * 600 + '{"n": 1}\n')
    run = "{call: 'bot:same', each: {file: r.jsonl, select: '$[?@.n == $[0].n]'}}"
    expect = "{path: '$[*].output.n', equals: 1, count: 2}"
    assert only(bot, f"check: assert, run: {run}, expect: {expect}").divergence is None
