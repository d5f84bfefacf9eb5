"""`shell`, `cwd`, `exit: any` and `stream: all`."""

import pytest


@pytest.mark.parametrize("command", ["false | cat", "false; true"])
def test_bash_stops_at_a_failure_that_sh_loses(project, command):
    project.lane(f"""
        cases:
          - {{id: sh, check: text, equals: "", run: {{command: "{command}", shell: sh}}}}
          - {{id: default, check: text, equals: "", run: {{command: "{command}"}}}}
          - {{id: bash, check: text, equals: "", run: {{command: "{command}", shell: bash}}}}
    """)
    cases = project.run()
    assert [case.status for case in cases.values()] == ["pass", "regression", "regression"]
    assert "`shell: sh`" in cases["default"].next_step


def test_a_pipeline_whose_reader_stops_early_names_the_old_shell(project):
    project.lane("cases: {id: a, check: text, equals: y, run: {command: yes | head -1}}")
    case = project.run()["a"]
    assert "exited with 141" in case.divergence
    assert "`head`" in case.next_step and "`shell: sh`" in case.next_step


def test_bash_is_the_one_on_our_path_and_its_absence_names_the_old_shell(project, monkeypatch):
    project.lane("cases: {id: a, check: text, equals: a, run: {command: echo a, env: {PATH: /nowhere}}}")
    assert project.run()["a"].status == "pass"
    monkeypatch.setenv("PATH", "/nowhere")
    case = project.run()["a"]
    assert (case.status, case.next_step) == ("error", "install bash, or add `shell: sh` to the run")


def test_what_bash_prints_does_not_depend_on_where_it_is_installed(project):
    project.lane("cases: {id: a, check: text, equals: bash, run: {command: echo $0}}")
    assert project.run()["a"].status == "pass"


def test_a_relative_cwd_and_the_globs_of_tree_start_in_the_workspace(project):
    project.write("task/src/old.py", "")
    project.write("src/work.py", "")
    project.write("docs/index.md", "")
    project.lane("""
        runs:
          tidy: {workspace: task, cwd: src, command: "rm *.py; touch x.tmp"}
        cases:
          - {id: required, check: tree, run: tidy, required: src/x.tmp}
          - {id: dir, check: tree, run: tidy, dir: src, required: x.tmp}
          - {id: root, check: tree, run: tidy, dir: $LANE_ROOT, unchanged: src/*}
          - {id: forbidden, check: tree, run: tidy, forbidden: "**/*.tmp"}
          - {id: unchanged, check: tree, run: tidy, unchanged: src/*}
          - {id: outside, check: tree, run: tidy, unchanged: docs/*}
          - {id: cwd, check: text, equals: "", run: {workspace: task, cwd: docs, command: "true"}}
    """)
    cases = project.run()
    assert [case.status for case in cases.values()] == ["pass"] * 3 + ["regression"] * 2 + ["error"] * 2
    assert "`dir: $LANE_ROOT`" in cases["outside"].next_step
    assert "`cwd: $LANE_ROOT/docs`" in cases["cwd"].next_step
    assert (project / "src/work.py").exists()


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("exit 255", "pass"),
        ("exit 138", "pass"),
        ("no-such-tool", "regression"),
        ("/dev/null", "regression"),
        ("kill -USR1 $$", "regression"),
        ("sh -c 'kill -KILL $$'; exit $?", "regression"),
    ],
)
def test_any_exit_is_no_excuse_for_a_command_that_did_not_run_or_was_killed(project, command, status):
    project.lane(f'cases: {{id: a, check: text, equals: "", run: {{command: "{command}", exit: any}}}}')
    assert project.run()["a"].status == status


def test_the_bytes_of_a_transcript(project):
    project.lane(
        "cases: {id: a, check: sha_pin, stream: all, run: {command: echo out; printf err >&2; exit 3, exit: any}}"
    )
    project.cli("pin", "t")
    [stored] = (project / "results/t/outputs").iterdir()
    assert stored.read_bytes() == b"=== exit status\n3\n=== stdout\nout\n=== stderr (no final newline)\nerr\n"


def test_any_exit_refuses_a_signal_that_a_script_passes_on(project):
    project.write("run.sh", "sh -c 'kill -SEGV $$'\nexit $?\n")
    project.lane("cases: {id: a, check: text, run: {command: [sh, run.sh], exit: any}, not_contains: x}")
    assert "exited with 139" in project.run()["a"].divergence
