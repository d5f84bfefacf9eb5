"""`call`, `args` and `each`."""

import json
import os
import sys

import pytest

LOGIC = """
    import asyncio, dataclasses, datetime, enum, os, pathlib, sys, time, typing

    class Size(enum.Enum):
        BIG = "big"

    class Pair(typing.NamedTuple):
        left: int
        size: Size

    @dataclasses.dataclass
    class Answer:
        pair: Pair
        day: datetime.date
        file: pathlib.Path

    def rich():
        print("thinking")
        os.system("echo a child too")
        return Answer(Pair(1, Size.BIG), datetime.date(2026, 1, 2), pathlib.Path("a/b"))

    def echo(*args, **keywords):
        return [args, keywords]

    async def loop_id(_row):
        return id(asyncio.get_running_loop())

    def half(n):
        return n / 2

    def odd():
        return {"all tags": [Pair(1, {1})]}

    class Bunch(Pair):
        def _asdict(self):
            return {"left": self.left, "size": self.size, "_private": object()}

    def bunch():
        return Bunch(1, Size.BIG)

    def wide():
        return type("longdouble", (), {"__module__": "numpy", "tolist": lambda self: self})()

    def dies(row):
        if row == "exit":
            sys.exit(0)
        if row == "vanish":
            os._exit(0)
        if row == "abort":
            os.abort()
        if row == "hang":
            time.sleep(60)
        return row
"""


@pytest.fixture
def logic(project):
    project.write("logic.py", LOGIC)
    return project


def only(project, case):
    project.lane(f"cases: {{id: a, {case}}}")
    return project.run()["a"]


def test_the_result_is_json_and_what_is_printed_goes_to_stderr(logic):
    value = "{pair: {left: 1, size: big}, day: '2026-01-02', file: a/b}"
    assert only(logic, f"check: equals, run: {{call: 'logic:rich'}}, value: {value}").status == "pass"
    said = 'stream: stderr, equals: "thinking\\na child too"'
    assert only(logic, f"check: text, run: {{call: 'logic:rich'}}, {said}").status == "pass"


@pytest.mark.parametrize(
    ("args", "value"),
    [("[1, $.a, $LANE_ITEM]", "[[1, $.a, x], {}]"), ("{n: [2.5, null]}", "[[], {n: [2.5, null]}]"), ("7", "[[7], {}]")],
)
def test_arguments_keep_their_types(logic, args, value):
    logic.lane(
        f"cases: {{id: a, for_each: [x], check: equals, run: {{call: 'logic:echo', args: {args}}}, value: {value}}}"
    )
    assert logic.run()["a[x]"].status == "pass"


def test_a_named_tuple_gives_its_fields_and_no_more(logic):
    assert only(logic, "check: equals, run: {call: 'logic:bunch'}, value: {left: 1, size: big}").status == "pass"


def test_a_table_of_rows_that_reads_two_ways_gets_a_step_that_works(logic):
    logic.write("r.csv", "a;b, c\nx;2,5\n")
    case = "check: assert, run: {call: 'logic:echo', each: r.csv}, expect: {path: '$[0].input.a', equals: x}"
    assert "`sep=;`" in only(logic, case).next_step
    logic.write("r.csv", "sep=;\n" + logic.read("r.csv"))
    assert only(logic, case).status == "pass"


def test_modules_come_from_the_root_then_src_then_the_lane(project):
    for folder in ("lanes/t", "src", "."):
        project.write(f"{folder}/where.py", f"def place(): return {folder!r}")
        assert only(project, f"check: equals, run: {{call: 'where:place'}}, value: '{folder}'").status == "pass"


@pytest.mark.parametrize(
    ("run", "said"),
    [
        ("call: 'logic:half', args: [x]", 'logic.py", line'),
        ("call: 'logic:odd'", "the type set at $['all tags'][0].size, which JSON can't hold"),
        ("call: 'logic:wide'", "the type longdouble at $, which JSON can't hold"),
        ("call: 'logic:nothing'", "has no attribute 'nothing'"),
        ("call: 'logik:half'", "No module named 'logik'"),
        ("call: 'logic:dies', args: [vanish]", "ended its interpreter without a result"),
    ],
)
def test_a_call_that_fails_is_a_crash_without_our_frames(logic, run, said):
    case = only(logic, f"check: text, run: {{{run}}}, not_contains: x")
    assert (case.status, case.cause) == ("regression", "crash")
    assert said in case.divergence
    assert "script.py" not in case.divergence


def test_the_interpreter_needs_no_lanerunner(logic):
    logic.write("bare", f'#!/bin/sh\nexec "{os.path.realpath(sys.executable)}" -S "$@"\n')
    (logic / "bare").chmod(0o755)
    assert only(logic, "check: equals, run: {call: 'logic:half', args: 3, python: ./bare}, value: 1.5").status == "pass"
    case = only(logic, "check: equals, run: {call: 'logic:half', python: python2.1}, value: 1")
    assert (case.status, case.next_step) == ("error", "name the interpreter under the run's `python`")


@pytest.mark.parametrize(
    ("name", "content"),
    [("r.jsonl", '\ufeff{"n": "é"}\r\n\r\n'), ("r.json", '[{"n": "é"}]'), ("r.yaml", "- n: é"), ("r.csv", "n\né\n")],
)
def test_each_reads_every_format_of_rows(logic, name, content):
    logic.write(name, content.encode())
    value = "[{input: {n: é}, output: [[{n: é}], {}]}]"
    run = f"run: {{call: 'logic:echo', each: {name}}}"
    assert only(logic, f"check: equals, {run}, strip: elapsed_ms, value: {value}").status == "pass"


def test_paths_in_args_lead_into_the_row(logic):
    logic.write("r.json", '[{"a b": 1, "xs": [{"n": 2}, {"n": 3}]}]')
    args = """{first: "$.xs[0].n", all: "$.xs[*].n", none: "$.ys[*]", odd: ["$['a b']", $x]}"""
    value = "[[], {first: 2, all: [2, 3], none: [], odd: [1, $x]}]"
    run = f"run: {{call: 'logic:echo', each: r.json, args: {args}}}"
    assert only(logic, f"check: equals, {run}, select: '$[0].output', value: {value}").status == "pass"
    case = only(logic, "check: sha_pin, run: {call: 'logic:echo', each: r.json, args: $.typo}")
    assert "args: $.typo matches nothing in the row" in case.divergence


def test_all_rows_share_one_event_loop(logic):
    logic.write("r.json", "[1, 2]")
    expect = "{path: '$[*].output', unique: true}"
    case = only(logic, f"check: assert, run: {{call: 'logic:loop_id', each: r.json}}, expect: {expect}")
    assert "expected unique values" in case.divergence


def test_a_failed_row_is_a_crash_to_all_but_rows(logic):
    logic.write("r.json", '[2, "four", "six"]')
    run = "run: {call: 'logic:half', each: r.json}"
    case = only(logic, f"check: assert, {run}, expect: {{path: '$[*].output', min: 0}}")
    assert case.cause == "crash"
    assert 'failed at row 2, "four" (and at 1 other row): TypeError' in case.divergence
    stages = "stages: {name: ok, expect: {path: $.error, absent: true}}, counts: {ok: {pass: 1, fail: 2}}"
    assert only(logic, f"check: rows, {run}, key: $.input, {stages}").status == "pass"


@pytest.mark.parametrize("way", ["exit", "vanish", "abort", "hang"])
def test_a_function_that_ends_the_interpreter_names_the_row_and_keeps_the_answers(logic, way):
    logic.write("r.json", f'["paid", "{way}", "never"]')
    stages = "stages: {name: ok, expect: {path: $.output, absent: false}}, counts: {ok: {min_pass_rate: 0.1}}"
    case = only(logic, f"check: rows, run: {{call: 'logic:dies', each: r.json, timeout: 4s}}, key: $.input, {stages}")
    assert case.status == ("error" if way == "hang" else "regression")
    assert f'at row 2 of 3 in r.json, "{way}"' in case.divergence
    assert json.loads(logic.read(case.kept["output"]))["output"] == "paid"


def test_rows_that_a_scored_timeout_cut_off_count_as_failed(logic):
    logic.write("r.json", '["paid", "hang", "never"]')
    run = "run: {call: 'logic:dies', each: r.json, timeout: 4s, on_timeout: score}"
    case = only(
        logic, f"check: rows, {run}, key: $.input, stages: {{name: ok, expect: {{path: $.error, absent: true}}}}"
    )
    assert case.details["counts"]["ok"] == {"pass": 1, "fail": 2, "not_run": 0}


def test_a_command_is_started_for_each_row(project):
    project.write("r.json", '["a", "b", "c"]')
    command = """'read row; echo "$row$MARK"; [ "$row" != ''"b"'' ] || exit 3'"""
    stages = "stages: {name: ok, expect: {path: $.output, matches: '^\".\"!\\n'}}, counts: {ok: {pass: PASS}}"
    for accepted, passing in (("0", "2"), ("[0, 3]", "3"), ("any", "3")):
        run = f"run: {{command: {command}, each: r.json, env: {{MARK: '!'}}, exit: {accepted}}}"
        assert only(project, f"check: rows, {run}, key: $.input, {stages.replace('PASS', passing)}").status == "pass"
    assert only(project, "check: sha_pin, run: {command: [no-such-tool], each: r.json}").cause == "input"


def test_times_are_left_out_of_digests_and_the_rows_are_an_input(logic):
    logic.write("r.json", "[2, 4]")
    logic.lane("""
        runs: {r: {call: "logic:half", each: r.json}}
        cases:
          - {id: pinned, check: sha_pin, run: r}
          - {id: steady, check: byte_equality, run: r, repeat: 3}
          - {id: timed, check: assert, run: r, expect: {path: "$[*].elapsed_ms", min: 0, count: 2}}
    """)
    logic.cli("pin", "t")
    [stored] = (logic / "results/t/outputs").iterdir()
    assert json.loads(stored.read_text()) == [{"input": 2, "output": 1.0}, {"input": 4, "output": 2.0}]
    logic.write("r.json", "[2, 6]")
    assert "reads r.json, which is not the pinned one" in logic.cli("verify", "--static", code=1).out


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
    ("run", "said"),
    [
        ("{timeout: 1s}", "`command` is missing"),
        ("{command: a, call: 'm:f'}", "can't stand beside"),
        ("{call: m.f}", "is not a module and a function"),
        ("{command: a, args: [1]}", "`args` can't stand beside `command`"),
        ("{command: a, each: r.json, stdin: x}", "stdin is the row"),
        ("{call: 'm:f', each: r.json, args: ['$.a[']}", "is not a JSONPath"),
        ("{command: a, exit: all}", "`exit` must be a whole number"),
    ],
)
def test_mistakes_in_a_run(project, run, said):
    project.lane(f"cases: {{id: a, check: sha_pin, run: {run}}}")
    assert said in project.cli("lint", code=2).err


def test_a_row_that_lacks_a_quoted_path_is_named(project):
    project.write("rows.jsonl", '{"a b": "xy"}\n{"other": 1}\n')
    project.lane(
        """cases: {id: a, check: sha_pin, run: {call: "builtins:len", each: rows.jsonl, args: ["$['a b']"]}}"""
    )
    case = project.run()["a"]
    assert (case.status, "at row 2" in case.divergence, "$['a b']" in case.divergence) == ("regression", True, True)
