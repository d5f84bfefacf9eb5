"""Runs: what a command is given, when it executes, and what its end means."""

import sys

import pytest

import lanerunner
from lanerunner.commands.selection import select
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.plan import make_plan
from lanerunner.errors import Mismatch


def lines(project, name):
    return project.read(name).split()


def test_a_named_run_serves_all_its_cases_and_repeats_are_shared(project):
    project.lane("""
        runs: {r: {command: "echo x >> count; echo hi"}}
        cases:
          - {id: a, check: text, run: r, equals: hi}
          - {id: b, check: byte_equality, run: r}
          - {id: c, check: byte_equality, run: r, repeat: 3}
          - {id: d, check: budget, run: r, wall: 10m}
    """)
    assert set(project.cli("run", "-j4", "--json").statuses.values()) == {"pass"}
    assert len(lines(project, "count")) == 3


def test_a_repeat_runs_its_needs_again_but_not_a_build_step(project):
    project.lane("""
        runs:
          build: {command: 'echo build >> log; echo made > "$LANE_OUT/a"', once: true}
          prepare: {command: 'echo prepare >> log; cp "$LANE_OUT_build/a" "$LANE_OUT"', needs: build}
          use: {command: [cat, $LANE_OUT_prepare/a, "${LANE_OUT_build}/a"], needs: prepare}
        cases:
          - {id: same, check: byte_equality, run: use}
          - {id: says, check: text, run: use, equals: "made\\nmade"}
    """)
    assert {case.status for case in project.run().values()} == {"pass"}
    assert lines(project, "log") == ["build", "prepare", "prepare"]


def test_a_failed_need_is_named_and_the_run_never_starts(project):
    project.lane("""
        runs:
          build: {command: "echo no compiler >&2; exit 4"}
          use: {command: [touch, ran], needs: [build]}
        cases: [{id: a, check: text, run: use, equals: ""}]
    """)
    case = project.run()["a"]
    assert (case.status, case.cause) == ("regression", "crash")
    assert case.divergence == "the run build exited with 4, expected 0; its stderr ends:\n  no compiler"
    assert not (project / "ran").exists()


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        ("{command: 'pwd -P', cwd: sub}", "{root}/sub"),
        ("{command: [cat], stdin: sub/in}", "fed"),
        ("{command: [cat]}", ""),
        ("{command: 'echo $A-${OUTER-unset}', env: {A: 010, OUTER: null}}", "010-unset"),
        ("{command: 'echo ${OUTER-unset} ${OTHER-unset}', inherit_env: [OTHER]}", "unset other"),
        ("{command: [python3, -c, 'print(1)'], inherit_env: []}", "1"),
        ("{command: [echo, '${env:OUTER}', $HOME, $LANE_DIR]}", "$$LANE_ROOT $HOME {root}/lanes/t"),
        ("{command: 'echo \"$B\"', env: {B: '$LANE_ROOT/x'}}", "{root}/x"),
        ("{command: 'ls -A \"$LANE_OUT\"; echo ${LANE_ITEM-none}'}", "none"),
        ("{command: 'cat in; rm in', workspace: sub}", "fed"),
        ("{command: 'echo fine; exit 3', exit: [0, 3]}", "fine"),
    ],
)
def test_what_a_command_is_given(project, monkeypatch, run, expected):
    monkeypatch.setenv("OUTER", "$LANE_ROOT")
    monkeypatch.setenv("OTHER", "other")
    monkeypatch.setenv("LANE_ITEM", "of an outer lanerunner")
    project.write("sub/in", "fed")
    project.lane(f"cases: [{{id: a, check: text, run: {run}, equals: '{expected.format(root=project.root)}'}}]")
    assert project.run()["a"].divergence is None
    assert project.read("sub/in") == "fed"


@pytest.mark.parametrize(
    ("run", "status", "message"),
    [
        ("{command: [no-such-program]}", "error", "can't start: no-such-program: No such file"),
        ("{command: [echo, '${env:NOT_SET}']}", "error", "${env:NOT_SET} is not set"),
        ("{command: [echo], cwd: nowhere}", "error", "no folder nowhere"),
        ("{command: [echo], workspace: nowhere}", "error", "no folder nowhere"),
        ("{command: [cat], stdin: nowhere}", "error", "nowhere: No such file"),
        ('{command: [echo, "a\\0b"]}', "error", "null byte"),
        ("{command: 'echo x; kill -SEGV $$'}", "regression", "killed by signal 11"),
        ("{command: 'echo x', exit: 1}", "regression", "exited with 0, expected 1"),
        ("{command: 'echo x; sleep 99', timeout: 300ms}", "error", "timed out after 300ms"),
        ("{command: [yes, x], max_output: 3MiB}", "error", "more than its max_output of 3MiB"),
    ],
)
def test_a_run_that_ends_badly_names_the_cause(project, run, status, message):
    project.lane(f"cases: [{{id: a, check: text, run: {run}, contains: x}}]")
    case = project.run()["a"]
    assert case.status == status
    assert message in case.divergence


def test_a_scored_timeout_is_judged_and_fails_its_budget(project):
    project.lane("""
        runs: {r: {command: "echo partial; sleep 99", timeout: 1s, on_timeout: score}}
        cases:
          - {id: content, check: text, run: r, equals: partial}
          - {id: time, check: budget, run: r, wall: 1h}
    """)
    cases = project.run()
    assert (cases["content"].status, cases["time"].status) == ("pass", "over_budget")
    assert "timeout" in cases["content"].warnings[0]


def test_a_stale_file_is_red_and_one_written_again_is_not(project):
    project.write("out", "x")
    project.lane("""
        cases:
          - {id: stale, check: text, run: {command: ["true"]}, file: out, equals: x}
          - {id: missing, check: text, run: {command: ["true"]}, file: $LANE_OUT/out, equals: x}
          - {id: fresh, check: byte_equality, repeat: 5, run: {command: "printf x > out"}, file: out}
          - {id: differs, check: byte_equality, run: {command: "echo x >> out"}, file: out}
    """)
    cases = project.run()
    assert "out is left from before the run" in cases["stale"].divergence
    assert cases["missing"].divergence == "the run wrote no file $LANE_OUT/out"
    assert (cases["fresh"].status, cases["differs"].status) == ("pass", "regression")


def test_the_folder_and_output_of_a_red_case_are_kept_until_its_next_run(project):
    project.lane("""
        cases:
          - {id: red, check: text, run: {command: 'echo left > "$LANE_OUT/f"; echo said'}, equals: other}
          - {id: green, check: text, run: {command: 'echo too > "$LANE_OUT/f"'}, equals: ""}
    """)
    kept = project.cli("run", "--json", "--keep", "all", code=1).cases["red"]["kept"]
    assert (project.read(f"{kept['lane_out']}/f"), project.read(kept["output"])) == ("left\n", "said\n")
    assert sorted(file.read_text() for file in (project / "all/t").glob("*/f")) == ["left\n", "too\n"]
    project.cli("run", "t:green")
    assert project.read(f"{kept['lane_out']}/f") == "left\n"
    project.replace("lanes/t/cases.yaml", "equals: other", "equals: said")
    project.cli("run", "t:red")
    assert not (project / kept["output"]).exists()
    assert not (project / kept["lane_out"]).exists()
    assert project.scratch_left() == []


def test_run_writes_only_a_folder_that_git_ignores(project):
    project.lane("cases: [{id: a, check: text, run: {command: [echo, x]}, equals: y}]")
    project.commit()
    project.cli("run", code=1)
    assert project.git("status", "--porcelain", "--ignored") == "!! .lanerunner/"


def test_requirements_skip_loudly_and_gates_hold_commands_back(project):
    project.lane("""
        cases:
          - {id: needy, check: text, run: {command: [echo]}, equals: "",
             requires: {env: NOT_SET, commands: no-such-program, files: "${env:NOT_SET}/x"}}
          - {id: behind, check: text, run: {command: [touch, ran]}, equals: "", after: needy}
          - {id: free, check: text, run: {command: [echo]}, equals: ""}
    """)
    said = project.cli("run").out
    assert "requires the variable NOT_SET, the command no-such-program, the file ${env:NOT_SET}/x" in said
    assert "comes after needy, which is skipped" in said
    assert project.cli("run", "t:behind", "--json", code=1).statuses == {"needy": "skipped", "behind": "skipped"}
    assert project.cli("run", "--strict", "--json", code=1).statuses["needy"] == "error"
    assert not (project / "ran").exists()


def test_expect_fail_is_met_only_by_the_checks_own_failure(project):
    project.lane("""
        x-case: &case {check: text, equals: right, expect_fail: wrong}
        cases:
          - {<<: *case, id: met, run: {command: [echo, wrong]}}
          - {<<: *case, id: held, run: {command: [echo, right]}}
          - {<<: *case, id: otherwise, run: {command: [echo, other]}}
          - {<<: *case, id: crash, run: {command: "echo wrong; exit 1"}}
          - {<<: *case, id: error, file: wrong}
    """)
    statuses = [case.status for case in project.run().values()]
    assert statuses == ["pass", "regression", "regression", "regression", "error"]


def test_a_secret_is_in_no_report_and_no_kept_output(project):
    project.lane("""
        secrets: [TOKEN]
        cases:
          - {id: said, check: text, run: {command: 'printf "%090d%s" 0 "$TOKEN"'}, equals: x}
          - {id: crash, check: text, run: {command: 'echo "$TOKEN" >&2; exit 1'}, equals: x}
    """)
    kinds = ("json", "junit", "sarif", "gitlab", "markdown", "html")
    env = {"TOKEN": "made-up-token-0123456789", "GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "out/summary"}
    said = project.cli("run", *(f"--report={kind}=out/{kind}" for kind in kinds), env=env, code=1).said
    files = [file for folder in ("out", ".lanerunner") for file in (project / folder).rglob("*") if file.is_file()]
    assert "***" in said
    assert len(files) > len(kinds)
    assert all(b"made-up" not in data for data in (said.encode(), *(file.read_bytes() for file in files)))


@pytest.mark.parametrize("damage", [b"", b"\0" * 200, "flip"])
def test_a_damaged_cache_is_ignored(project, damage):
    project.write("app.py", "import requests\n")
    project.lane("cases: [{id: a, check: import_gate, entry: app.py, forbid: [requests]}]")
    assert project.run()["a"].status == "regression"
    files = list((project / ".lanerunner/cache").iterdir())
    assert len(files) == 2
    for file in files:
        file.write_bytes(file.read_bytes().replace(b"requests", b"requestz", 1) if damage == "flip" else damage)
    assert project.run()["a"].status == "regression"


def test_a_c_locale_reads_the_same(project):
    project.write("größe.txt", "ö")
    project.lane("cases: [{id: größe, check: text, run: {command: [cat, größe.txt]}, equals: ö}]")
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "t:größe" in project.cli("run", "t:größe", env=env).out


def test_both_folders_of_executions_that_differ_are_named(project):
    project.lane(
        """cases: {id: a, check: byte_equality, file: $LANE_OUT/f, run: {command: 'echo $$ > "$LANE_OUT/f"'}}"""
    )
    kept = project.run()["a"].kept
    assert project.read(f"{kept['lane_out']}/f") != project.read(f"{kept['other_lane_out']}/f")


def test_a_new_kind_of_failure_means_what_its_base_class_does(project, monkeypatch):
    class Unheard(Mismatch):
        pass

    def unreadable(*_arguments, **_options):
        raise Unheard("something new")

    monkeypatch.setattr(CaseEvidence, "documents", unreadable)
    project.lane("cases: {id: a, check: sha_pin, file: x}")
    case = project.run()["a"]
    assert (case.status, case.cause, case.divergence) == ("regression", "check", "something new")


def test_runs_that_write_a_folder_and_a_file_inside_it_share_a_lock(project):
    project.lane("""
        cases:
          - {id: folder, check: sha_pin, files: out/**, run: {command: "true"}}
          - {id: inside, check: sha_pin, file: out/deep/f, run: {command: "true"}}
          - {id: apart, check: sha_pin, file: outer/f, run: {command: "true"}}
    """)
    folder, inside, apart = make_plan(str(project.root), select(lanerunner.load_project(project.root))).runs
    assert folder.locks == inside.locks != apart.locks


@pytest.mark.parametrize(("status", "step"), [(126, "make the program executable"), (127, "install the program")])
def test_a_shell_that_could_not_start_its_program_gets_that_advice(project, status, step):
    project.lane(f"cases: {{id: a, check: text, run: {{command: exit {status}}}, equals: x}}")
    assert project.run()["a"].next_step.startswith(step)


def test_a_slow_machine_is_not_the_failure_that_a_case_expects(project):
    budget = "check: budget, run: {command: [sleep, 0.3]}, wall: 100ms, sensitivity: network, excuse_up_to: 1h"
    project.lane(f"cases: {{id: a, {budget}, expect_fail: 100ms}}")
    assert project.run()["a"].status == "infra"


@pytest.mark.parametrize("stale", ["a", "ab"])
def test_a_fresh_file_does_not_cover_for_the_stale_ones_of_its_glob(project, stale):
    for name in stale:
        project.write(f"out/{name}", "x")
    project.lane("cases: {id: a, check: text, run: {command: printf x > out/c}, files: out/*, equals: x}")
    case = project.run()["a"]
    assert case.status == "regression"
    assert "left from before the run" in case.divergence
    assert [name for name in "abc" if f"out/{name}" in case.divergence] == list(stale)


def test_keep_replaces_no_folder_that_is_there(project):
    project.write("all/t/r/f", "mine\n")
    project.lane("""
        runs: {r: {command: 'echo new > "$LANE_OUT/f"'}}
        cases: {id: a, check: text, run: r, equals: ""}
    """)
    project.cli("run", "--keep", "all")
    assert (project.read("all/t/r/f"), project.read("all/t/r~1/f")) == ("mine\n", "new\n")


def test_a_variable_that_is_empty_meets_no_requirement(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "")
    project.lane("cases: {id: a, check: tree, required: lanes, requires: {env: TOKEN}}")
    assert project.run()["a"].status == "skipped"


def test_a_program_is_found_on_the_path_of_its_run(project):
    project.write("bin/cat", "#!/bin/sh\necho ours\n")
    (project / "bin/cat").chmod(0o755)
    project.lane("cases: {id: a, check: text, run: {command: [cat], env: {PATH: $LANE_ROOT/bin}}, equals: ours}")
    assert project.run()["a"].divergence is None


def test_the_path_of_an_interpreter_starts_at_the_root_whatever_the_cwd(project):
    project.write("sub/python", "#!/bin/sh\nexit 3\n")
    (project / "sub/python").chmod(0o755)
    (project / "python").symlink_to(sys.executable)
    run = "{call: 'builtins:len', args: [ab], python: ./python, cwd: sub}"
    project.lane(f"cases: {{id: a, check: equals, run: {run}, value: 2}}")
    assert project.run()["a"].divergence is None
