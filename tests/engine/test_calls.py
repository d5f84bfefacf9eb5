"""What the engine makes of a run with `call` or `each`: failed rows, keys, the pin and progress."""

import json

import pytest
from called_code import ANSWERED, only

from lanerunner.commands.run import run
from lanerunner.commands.selection import select
from lanerunner.engine.engine import Listener, Options
from lanerunner.spec.project import load_project


def test_a_failed_row_is_a_crash_to_all_but_rows(logic):
    logic.write("r.json", '[2, "four", "six"]')
    run = "run: {call: 'logic:half', each: r.json}"
    case = only(logic, f"check: assert, {run}, expect: {{path: '$[*].output', min: 0}}")
    assert case.cause == "crash"
    assert 'failed at row 2, "four" (and at 1 other row): TypeError' in case.divergence
    stages = "stages: {name: ok, expect: {path: $.error, absent: true}}, counts: {ok: {pass: 1, fail: 2}}"
    assert only(logic, f"check: rows, {run}, key: $.input, {stages}").status == "pass"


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


@pytest.mark.parametrize(
    "run", ["command: [python3, look.py, '${env:KEY}']", "call: 'look:files_with', args: ['${env:KEY}']"]
)
def test_the_environment_is_not_written_to_disk(project, monkeypatch, run):
    monkeypatch.setenv("KEY", "example-key-12345")
    project.write("rows.jsonl", "1\n")
    project.write(
        "look.py",
        """
        import os, pathlib, sys

        def files_with(key):
            assert key == os.environ["KEY"]
            files = [path for path in pathlib.Path(os.environ["LANE_OUT"]).parent.rglob("*") if path.is_file()]
            assert files
            return f"found {[path.name for path in files if key.encode() in path.read_bytes()]}"

        if __name__ == "__main__":
            print(files_with(sys.argv[1]))
        """,
    )
    project.lane(f"cases: {{id: a, check: text, contains: 'found []', run: {{{run}, each: rows.jsonl}}}}")
    assert project.run()["a"].divergence is None


def test_the_pin_holds_the_scorer_and_not_parallel(bot):
    keys = "call: 'bot:same', each: r.json, scorer: 'grading:close', parallel: 2"
    bot.lane(f"""
        runs: {{r: {{{keys}}}}}
        cases:
          - {{id: named, check: sha_pin, run: r}}
          - {{id: in_place, check: equals, run: {{{keys}}}, strip: elapsed_ms,
             expected: {{run: {{{keys}}}, strip: elapsed_ms}}}}
    """)
    bot.cli("pin", "t")
    bot.replace("lanes/t/cases.yaml", ", parallel: 2", "")
    bot.cli("run")
    bot.replace("grading.py", "==", ">=")
    assert "reads grading.py, which is not the pinned one" in bot.cli("run", code=1).out


@pytest.mark.parametrize(("last", "said"), [({"id": 1}, "duplicate key"), ({}, "has no key $.input.id")])
def test_a_bad_key_costs_no_call(bot, last, said):
    bot.write("r.json", json.dumps([{"id": 1}, last]))
    case = only(bot, f"check: rows, run: {{call: 'bot:refused_once', each: r.json}}, key: $.input.id, {ANSWERED}")
    assert (case.status, said in case.divergence) == ("regression", True)
    assert not (bot / "calls").exists()


def test_only_the_keys_of_the_rows_that_a_case_selects_are_checked_first(bot):
    case = f"check: rows, run: {{call: 'bot:same', each: r.json}}, select: '$[?@.input.n]', key: $.input.id, {ANSWERED}"
    bot.write("r.json", '[{"n": 1, "id": 1}, {"about": 1}]')
    assert only(bot, case).divergence is None
    bot.write("r.json", '[{"n": 1}]')
    assert only(bot, case).divergence.endswith("no row was run")


def test_a_bad_key_fails_no_other_case_of_the_run(bot):
    bot.lane(f"""
        runs: {{r: {{call: 'bot:same', each: r.json}}}}
        cases:
          - {{id: keyed, check: rows, run: r, key: $.input.id, {ANSWERED}}}
          - {{id: other, check: assert, run: r, expect: {{path: '$[*].output', count: 4}}}}
    """)
    cases = bot.run()
    assert ("has no key $.input.id" in cases["keyed"].divergence, cases["other"].status) == (True, "pass")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("command: a, parallel: 2", "`parallel` applies to rows, and needs `each`"),
        ("command: a, each: r.json, parallel: 0", "`parallel` must be at least 1"),
        ("command: a, each: r.json, retry: '('", "is not a regular expression"),
        ("command: a, each: r.json, scorer: grade", "is not a module and a function"),
        ("command: a, raises: Error", "`raises` can't stand beside `command`"),
        ("command: a, each: {select: $.a}", "`file` is missing"),
        ("command: a, each: {file: r.json, format: json, delimiter: ';'}", "`delimiter` applies only to CSV"),
    ],
)
def test_mistakes_in_these_keys(project, keys, said):
    project.lane(f"cases: {{id: a, check: sha_pin, run: {{{keys}}}}}")
    assert said in project.cli("lint", code=2).err


@pytest.mark.parametrize(
    "check",
    [
        "check: rows, stages: {name: big, expect: {path: $.output, min: 4}}",
        "check: assert, expect: {path: '$[0].input', equals: 1}",
    ],
)
def test_progress_has_the_rows_done_the_score_and_the_time_left(bot, check):
    class Watcher(Listener):
        def progress(self, source, rows):
            seen.append(rows)

    seen = []
    bot.write("grading.py", "def big(row): return row['output'] >= 4")
    bot.lane(f"cases: {{id: a, run: {{call: 'bot:same', each: r.json, scorer: 'grading:big'}}, {check}}}")
    project = load_project(bot.root)
    run(project, select(project, [], []), Options(), Watcher())
    assert seen[-1] == (4, 4, 0.25, 0)


def test_a_needed_run_whose_rows_fail_has_not_succeeded(project):
    project.write("rows.jsonl", "1\n2\n")
    project.lane("""
        runs: {load: {command: grep 1, each: rows.jsonl}}
        cases: {id: a, check: text, run: {needs: load, command: echo a}, equals: a}
    """)
    assert "the run load failed at row 2" in project.run()["a"].divergence


def test_rows_that_reads_a_file_does_not_lose_the_rows_that_failed(project):
    project.write("rows.jsonl", "1\n2\n")
    project.lane("""
        cases:
          - id: a
            check: rows
            run: {command: grep 1 >> $LANE_OUT/o.jsonl, each: rows.jsonl}
            file: $LANE_OUT/o.jsonl
            stages: {name: s, expect: {path: $, equals: 1}}
    """)
    assert "failed at row 2" in project.run()["a"].divergence
