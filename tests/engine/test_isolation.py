"""One case's verdict doesn't depend on what others do, and what surrounds a run can't cost a verdict."""

import json
import os
import signal
import subprocess
import sys

import pytest
from harness import LANERUNNER, alive, wait_until


@pytest.mark.parametrize(
    "case",
    [
        "check: tree, required: [report.txt]",
        "check: tree, forbidden: [debug.log]",
        "check: text, file: $LANE_OUT/f, equals: good",
    ],
)
def test_a_case_sees_what_its_run_left_and_not_what_a_later_one_made_of_it(project, case):
    project.lane(f"""
        runs:
          app: {{command: 'touch debug.log; echo bad > "$LANE_OUT/f"'}}
          tidy: {{command: 'rm debug.log; touch report.txt; echo good > "$LANE_OUT_app/f"', needs: app}}
        cases:
          - {{id: between, check: text, run: tidy, equals: ""}}
          - {{id: late, run: app, {case}}}
    """)
    assert [result.status for result in project.run().values()] == ["pass", "regression"]


def test_a_file_that_was_never_written_is_not_the_expected_failure(project):
    project.lane(
        "cases: {id: a, check: text, run: {command: ':'}, file: $LANE_OUT/ticket, equals: x, expect_fail: ticket}"
    )
    assert project.run()["a"].status == "regression"


def test_a_scored_timeout_of_a_needed_run_is_noted(project):
    project.lane("""
        runs: {agent: {command: [sleep, 99], timeout: 100ms, on_timeout: score}}
        cases: {id: a, check: text, run: {command: [echo], needs: agent}, equals: ""}
    """)
    assert project.run()["a"].warnings == ("the run agent was stopped at its timeout, and judged on what it left",)


def test_a_workspace_is_writable_and_leads_nowhere(project):
    project.write("outside", "kept")
    project.write("work/fixed", "")
    (project / "work/fixed").chmod(0o444)
    for name, target in (("absolute", project / "outside"), ("relative", "../outside"), ("inner", "fixed")):
        (project / "work" / name).symlink_to(target)
    script = "cat relative; echo x | tee absolute relative > /dev/null; readlink inner; stat -c %a fixed"
    project.lane(
        f'cases: {{id: a, check: text, run: {{command: "{script}", workspace: work}}, equals: "keptfixed\\n644"}}'
    )
    assert project.run()["a"].divergence is None
    assert project.read("outside") == "kept"


def test_a_secret_made_in_a_runs_env_is_neither_shown_nor_stored(project):
    project.lane("""
        secrets: KEY
        x-run: &run {command: 'echo "$KEY"', env: {KEY: "made-up-$LANE_ITEM"}}
        cases:
          - {id: pinned, check: sha_pin, for_each: one, run: *run}
          - {id: shown, check: text, run: {command: 'echo "$KEY"', env: {KEY: made-up$LANE_OUT}}, equals: x,
             requires: {env: SHOW}}
    """)
    project.cli("pin", "t")
    assert not (project / "results/t/outputs").exists()
    assert "made-up" not in project.cli("run", env={"SHOW": "1"}, code=1).said


def test_a_lock_is_held_until_a_brief_commands_daemon_is_gone(project):
    project.write("first", "mkfifo up; setsid -f sh -c 'echo $$ > up; exec sleep 99' >/dev/null 2>&1; cat up > pid")
    project.lane("""
        cases:
          - {id: busy, check: text, run: {command: 'until [ -e over ]; do sleep 0.02; done', timeout: 1m}, equals: ""}
          - {id: first, check: text, equals: "", run: {command: [sh, first], lock: db}}
          - {id: second, check: text, run: {command: "kill -0 $(cat pid) || echo gone; touch over", lock: db},
             equals: gone}
    """)
    project.cli("run", "-j2")


def test_repeats_of_different_runs_share_a_build_side_by_side(project):
    meet = 'touch "$LANE_ITEM"; until [ -e a ] && [ -e b ]; do sleep 0.02; done; echo met'
    project.lane(f"""
        runs: {{build: {{command: ":", once: true}}}}
        cases:
          - {{id: built, check: text, run: build, equals: ""}}
          - {{id: same, check: byte_equality, for_each: [a, b], run: {{command: '{meet}', needs: build, timeout: 1m}}}}
    """)
    project.cli("run", "-j2")


def test_a_copy_that_fails_costs_no_verdict(project):
    project.lane(
        """cases: {id: a, check: text, for_each: [1, 2], run: {command: 'mkfifo "$LANE_OUT/p"'}, equals: ""}"""
    )
    ran = project.cli("run", "--keep", "kept", "--json")
    assert list(ran.statuses.values()) == ["pass", "pass"]
    assert "is not complete" in ran.err


@pytest.mark.parametrize(("redirect", "code"), [(">&-", 0), ("> /dev/full", 1)])
def test_reports_are_written_even_if_stdout_is_not(project, redirect, code):
    project.lane("cases: {id: a, check: text, run: {command: [echo]}, equals: ''}")
    command = ["sh", "-c", f'"$@" run --report json=r.json {redirect}', "sh", *LANERUNNER]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (code, False)
    assert json.loads(project.read("r.json"))["exit_code"] == 0


def test_a_signal_that_lands_in_a_finalizer_is_not_lost():
    script = """if True:
        import os, signal, sys, time
        from lanerunner.cli import main
        class Doomed:
            def __del__(self):
                os.kill(os.getpid(), signal.SIGTERM)
                time.sleep(1)
        main._dispatch = lambda *_: [Doomed() and None, time.sleep(30)] and 0
        sys.exit(main.main())
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (143, "lanerunner: interrupted\n")


def test_only_lanerunners_own_variables_are_withheld(project, monkeypatch):
    monkeypatch.setenv("LANE_OUTPUT_FORMAT", "wide")
    monkeypatch.setenv("LANE_OUT_build", os.sep)
    project.lane("cases: {id: a, check: text, run: {command: 'echo $LANE_OUTPUT_FORMAT$LANE_OUT_build'}, equals: wide}")
    assert project.run()["a"].status == "pass"


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGXCPU])
def test_a_batch_system_s_signal_leaves_no_command_running(project, number):
    project.lane("cases: {id: a, check: text, run: {command: 'echo $$ > p; mv p pid; exec sleep 99'}, equals: a}")
    with project.start("run") as process:
        wait_until((project / "pid").exists)
        process.send_signal(number)
        process.communicate()
    assert (process.returncode, alive(project.read("pid"))) == (128 + number, False)


@pytest.mark.parametrize("link", ["ln", "ln -s"])
def test_a_later_run_can_not_mend_an_output_that_is_a_link(project, link):
    project.lane(f"""
        runs: {{app: {{command: 'echo bad > f; {link} "$PWD/f" "$LANE_OUT/f"'}}}}
        cases:
          - {{id: early, check: text, run: app, equals: ""}}
          - {{id: between, check: text, run: {{command: echo good > f}}, equals: ""}}
          - {{id: late, check: text, run: app, file: $LANE_OUT/f, equals: good}}
    """)
    assert [result.status for result in project.run(jobs=1).values()] == ["pass", "pass", "regression"]
