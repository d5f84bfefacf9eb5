"""`run` holds a pinned lane to its pin: an edited case or a changed input is a problem."""

import json

import pytest
from harness import UNPRIVILEGED

import lanerunner

RATE = "{id: a, check: assert, file: score.json, expect: [{path: $.rate, min: 0.9}]}"
GRADED = "cases: {id: a, check: text, run: {command: [echo, right], inputs: [GLOBS]}, equals: right}"


def problems(project, *names):
    report = lanerunner.run_lanes(lanerunner.load_project(project.root), names)
    assert report.exit_code == 1 or not report.problems
    return [problem.message for problem in report.problems]


def test_an_edited_case_is_judged_and_a_problem_and_a_new_one_is_none(project):
    project.write("score.json", '{"rate": 0.95}')
    project.lane(f"cases: [{RATE}]")
    project.cli("pin", "t")
    project.lane(f"cases: [{RATE}, {{id: b, check: tree, required: lanes}}]")
    assert problems(project) == []
    project.replace("lanes/t/cases.yaml", "0.9", "0.1")
    assert problems(project, "t:b") == []
    ran = project.cli("run", "--json", code=1)
    assert ran.statuses == {"a": "pass", "b": "pass"}
    [problem] = ran.report["problems"]
    assert problem["message"] == "the case a or its run changed since it was pinned"
    assert problem["next_step"] == 'undo it; if it is meant, lanerunner pin t --reason "why"'
    project.cli("pin", "t", "--reason", "a lower bar")
    assert problems(project) == []


def test_the_items_of_an_edited_case_share_one_problem(project):
    project.lane("cases: {id: a, for_each: [x, y, z], check: text, run: {command: [echo, one]}, contains: one}")
    project.cli("pin", "t")
    project.replace("lanes/t/cases.yaml", "contains: one", "contains: o")
    assert problems(project) == ["the case a[x] or its run changed since it was pinned (likewise 2 more of its items)"]


def test_an_oracle_that_was_fitted_to_a_bug_is_a_problem(project):
    project.lane("cases: {id: a, check: equals, file: got.json, expected: {file: want.json}}")
    for value in ("46", "47"):
        project.write("got.json", value)
        project.write("want.json", value)
        if value == "46":
            project.cli("pin", "t")
    assert problems(project) == ["the case a reads want.json, which is not the pinned one"]


def test_the_pin_holds_the_inputs_of_a_run(project):
    for name in ("grade.py", "other.py", "scratch.py"):
        project.write(f"tools/{name}", "one\n")
    project.lane(GRADED.replace("GLOBS", "tools/*.py, '!tools/scratch.py'"))
    project.cli("pin", "t")
    assert list(project.pin()["cases"][0]["inputs"]) == ["tools/grade.py", "tools/other.py"]
    project.write("tools/scratch.py", "two\n")
    project.write("tools/grade.py", b"one\r\n")
    assert problems(project) == []
    project.write("tools/grade.py", "two\n")
    (project / "tools/other.py").rename(project / "tools/new.py")
    assert problems(project) == [
        "the case a reads tools/grade.py, which is not the pinned one",
        "the case a reads tools/new.py, which the pin lacks",
        "the case a was pinned with tools/other.py, and no longer has that input",
    ]
    assert "input tools/grade.py changed" in project.cli("pin", "t", code=2).said


def test_inputs_that_match_the_lane_itself_leave_out_its_spec_contract_and_pin(project):
    project.write("lanes/t/corpus.txt", "one\n")
    project.lane(GRADED.replace("GLOBS", "'**'"))
    project.cli("pin", "t")
    assert list(project.pin()["cases"][0]["inputs"]) == ["lanes/t/corpus.txt"]
    assert problems(project) == []


@pytest.mark.parametrize(
    ("glob", "says"),
    [("tool/*.py", "inputs: nothing matches tool/*.py"), ("$LANE_OUT/x", "inputs: $LANE_OUT is not set")],
)
def test_inputs_that_match_nothing_are_an_error(project, glob, says):
    project.lane(GRADED.replace("GLOBS", glob))
    case = project.run()["a"]
    assert case.status == "error"
    assert case.divergence.startswith(says)


def test_a_skipped_case_may_lack_its_inputs(project):
    project.write("want.json", "1")
    project.lane("""
        cases:
          - {id: a, requires: {files: want.json}, check: equals, run: {command: [echo, 1]}, expected: {file: want.json}}
          - {id: b, check: tree, required: lanes}
    """)
    project.cli("pin", "t")
    (project / "want.json").unlink()
    assert problems(project) == []


FROZEN = """
    frozen: true
    runs:
      build: {command: "true"}
      old: {command: echo 1, shell: sh, needs: build}
    cases:
      - {id: a, check: equals, run: old, expected: {run: {command: echo 1.0}}, tolerance: 0.1}
      - {id: b, check: sha_pin, run: {command: echo b}}
"""
GAINS = [
    ("id: a,", "id: a, allow_unchecked: true,"),
    ('"true"}', '"true", shell: sh}'),
    ("echo 1.0}", "echo 1.0, shell: sh}"),
    ("frozen: true", "frozen: true\ndefaults: {shell: sh}"),
]


def pin_as_an_earlier_release(project):
    project.cli("pin", "t")
    pin = project.pin()
    del pin["frozen_under"]
    project.write("results/t.json", json.dumps(pin, indent=2, sort_keys=True) + "\n")


def test_a_pin_frozen_before_0_3_gains_the_upgrade_keys_with_a_reason(project):
    project.lane(FROZEN)
    pin_as_an_earlier_release(project)
    project.replace("lanes/t/cases.yaml", *GAINS[0])
    assert 'may gain these keys: lanerunner pin t --reason "why"' in project.cli("run", code=1).out
    project.cli("pin", "t", code=2)
    for gain in GAINS[1:]:
        project.replace("lanes/t/cases.yaml", *gain)
        project.cli("pin", "t", "--reason", "upgrade")
    assert problems(project) == []
    assert project.pin()["frozen"]


@pytest.mark.parametrize("edit", [("0.1}", "0.2}"), ("echo b", "echo c"), ("echo 1, shell: sh", "echo 1")])
def test_it_gains_nothing_else_beside_them(project, edit):
    project.lane(FROZEN)
    pin_as_an_earlier_release(project)
    project.replace("lanes/t/cases.yaml", *GAINS[0])
    project.replace("lanes/t/cases.yaml", *edit)
    assert "is frozen" in project.cli("pin", "t", "--reason", "upgrade", code=1).out


def test_a_pin_frozen_since_gains_neither(project):
    project.lane(FROZEN)
    project.cli("pin", "t")
    project.replace("lanes/t/cases.yaml", *GAINS[0])
    assert "undo it: the lane is frozen" in project.cli("run", code=1).out
    assert "is frozen" in project.cli("pin", "t", "--reason", "upgrade", code=1).out


FROM_A_NEED = """
    runs:
      unseal: {command: 'sed "s|HERE|$LANE_OUT|" sealed > "ROWS"'}
    cases:
      - id: a
        check: rows
        run: {needs: unseal, command: [cat], each: "TAKEN"}
        stages: [{name: answered, expect: [{path: $.output, absent: false}]}]
"""


@pytest.mark.parametrize(
    ("written", "taken"), [("$LANE_OUT/rows.jsonl", "$LANE_OUT_unseal/rows.jsonl"), ("made.jsonl", "made.jsonl")]
)
def test_the_pin_holds_the_rows_that_a_needed_run_writes(project, written, taken):
    project.write("sealed", '{"n": 1}\n' + ('{"file": "HERE/x"}\n' if "$" in taken else '{"n": 2}\n'))
    project.write(".gitignore", "made.jsonl\n")
    project.lane(FROM_A_NEED.replace("ROWS", written).replace("TAKEN", taken))
    project.cli("pin", "t")
    assert list(project.pin()["cases"][0]["inputs"]) == [taken]
    (project / "made.jsonl").unlink(missing_ok=True)
    project.commit()
    project.cli("verify")
    project.replace("sealed", "1", "3")
    project.commit()
    [problem] = project.cli("verify", "--json", code=1).report["problems"]
    assert taken in problem["message"]
    assert problems(project) == [problem["message"]]
    project.cli("run", "--failed", code=1)
    project.cli("pin", "t", "--from-last", code=2)
    project.cli("pin", "t", "--from-last", "--reason", "another row")
    assert problems(project) == []


def test_shards_report_it_and_merge_keeps_it(project):
    project.write("score.json", '{"rate": 0.95}')
    project.lane(f"cases: [{RATE}]")
    project.cli("pin", "t")
    project.replace("lanes/t/cases.yaml", "0.9", "0.1")
    codes = [project.cli("run", "--shard", f"{n}/2", "--report", f"json={n}.json", code=None).code for n in (1, 2)]
    assert sorted(codes) == [0, 1]
    assert "changed since it was pinned" in project.cli("merge", "1.json", "2.json", code=1).out


def test_bisect_and_audit_judge_an_edited_case(project):
    control = "controls: [{id: low, edit: {file: score.json, write: '{\"rate\": 0}'}, fails: a}]"
    project.write("score.json", '{"rate": 0.95}')
    project.lane(f"cases: [{RATE}]\n{control}")
    project.cli("pin", "t")
    good = project.commit()
    project.replace("lanes/t/cases.yaml", "0.9", "0.8")
    project.commit()
    project.cli("audit")
    project.write("score.json", '{"rate": 0.5}')
    bad = project.commit()
    project.commit()
    assert bad[:7] in project.cli("bisect", "t:a", "--good", good).out


def test_a_frozen_lane_is_not_told_to_gain_a_key(project):
    project.lane("{frozen: true, cases: {id: a, check: assert, file: d.json, expect: {path: $.r.error, absent: true}}}")
    project.write("d.json", '{"r": {}}')
    project.cli("pin", "t")
    project.write("d.json", "{}")
    assert project.run()["a"].next_step == "mend the path, or the data"


def test_the_line_ends_of_rows_that_a_needed_run_writes_do_not_count(project):
    project.write("sealed", '{"n": 1}\n')
    project.lane(FROM_A_NEED.replace("ROWS", "$LANE_OUT/rows.jsonl").replace("TAKEN", "$LANE_OUT_unseal/rows.jsonl"))
    project.cli("pin", "t")
    project.write("sealed", b'{"n": 1}\r\n')
    assert problems(project) == []


def test_a_frozen_pin_takes_no_other_oracle(project):
    project.lane("frozen: true\ncases: {id: a, check: equals, file: value.json, expected: {file: want.json}}")
    for value, code in (("46", 0), ("47", 1)):
        project.write("value.json", value)
        project.write("want.json", value)
        said = project.cli("pin", "t", "--reason", "why", code=code).said
    assert "is frozen" in said


def test_an_input_that_can_not_be_read_is_a_problem(project):
    project.write("grade.py", "one\n")
    project.lane(GRADED.replace("GLOBS", "grade.py"))
    project.cli("pin", "t")
    (project / "grade.py").chmod(0)
    assert "can't be held to its pin: can't read grade.py" in project.cli("run", code=1, under=UNPRIVILEGED).said
