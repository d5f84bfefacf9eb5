"""A control whose edit only crashes a program proves nothing."""

import json

import pytest

EDITS = {
    "wrong": "replace: pears, with: plums",
    "exception": "replace: \"'pears'\", with: 1/0",
    "silent_exit": "replace: 'print(', with: 'exit(3); ('",
}


def caught(project, command, *controls, keys=""):
    project.write("gen.py", "print('pears')\n")
    written = [f"{{id: {name}, edit: {{file: gen.py, {EDITS[name]}}}, fails: a, {keys}}}" for name in controls or EDITS]
    case = f"{{id: a, check: text, run: {{command: {command}}}, contains: pears}}"
    project.lane(f"controls: [{', '.join(written)}]\ncases: [{case}]")
    [lane] = json.loads(project.cli("audit", "--json", code=None).out)["lanes"]
    assert all("only crashed" in fault for control in lane["controls"] for fault in control["faults"])
    return [control["id"] for control in lane["controls"] if control["caught"]]


@pytest.mark.parametrize("command", ["python3 gen.py | sort", "python3 gen.py; echo done"])
def test_a_crash_in_a_pipeline_or_a_script_is_not_caught(project, command):
    assert caught(project, command) == ["wrong"]


def test_with_a_message_a_crash_counts(project):
    assert caught(project, "python3 gen.py | sort", "exception", keys="message: ZeroDivision") == ["exception"]


def test_rows_that_only_raise_are_not_caught(project):
    project.write("gen.py", "def f(row): return row and 'pears' + ''[:int(row)]\n")
    project.write("rows.jsonl", '1\n"no number"\n')
    project.lane(f"""
        controls:
          - {{id: wrong, edit: {{file: gen.py, {EDITS["wrong"]}}}, fails: a}}
          - {{id: exception, edit: {{file: gen.py, {EDITS["exception"]}}}, fails: a}}
        cases:
          - id: a
            check: rows
            run: {{call: 'gen:f', each: rows.jsonl}}
            stages: {{name: right, expect: {{path: $.output, equals: pears}}}}
            counts: {{right: {{min_pass_rate: 0.5}}}}
    """)
    wrong, exception = json.loads(project.cli("audit", "--json", code=1).out)["lanes"][0]["controls"]
    assert wrong["caught"]
    assert "only crashed" in exception["faults"][0] and "ZeroDivisionError" in exception["faults"][0]
