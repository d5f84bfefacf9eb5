"""Nothing that a command started outlives it, and lanerunner stops nothing else."""

import gc
import json
import os
import signal
import subprocess

import pytest
from harness import LANERUNNER, alive, wait_until

from lanerunner.files.blob import BlobWriter
from lanerunner.process import system
from lanerunner.process.spawn import Command, observe

HIDING = {
    "child": "sh stray",
    "setsid": "setsid sh stray",
    "daemon": "(setsid sh stray >/dev/null 2>&1 &)",
    "daemon without environment": "(env -i setsid /bin/sh stray >/dev/null 2>&1 &)",
}


def lane_with_stray(project, hiding, then, run_keys=""):
    project.write("stray", "echo $$ > pid.new; mv pid.new pid; exec sleep 99\n")
    project.write("main", f"{hiding} &\nuntil [ -e pid ]; do sleep 0.01; done\n{then}\n")
    project.lane(f"""
        cases:
          - {{id: a, check: text, contains: done, run: {{command: [sh, main]{run_keys}}}}}
          - {{id: b, check: text, contains: done, run: {{command: [echo, done]}}}}
    """)


@pytest.mark.parametrize("jobs", ["-j1", "-j2"])
@pytest.mark.parametrize("hiding", HIDING.values(), ids=HIDING)
def test_what_a_run_leaves_is_stopped(project, hiding, jobs):
    lane_with_stray(project, hiding, "echo done")
    project.cli("run", jobs)
    assert not alive(project.read("pid"))


@pytest.mark.parametrize("hiding", HIDING.values(), ids=HIDING)
def test_a_timeout_leaves_nothing(project, hiding):
    lane_with_stray(project, hiding, "sleep 99", ", timeout: 2s")
    assert project.cli("run", "--json", code=1).cases["a"]["cause"] == "timeout"
    assert not alive(project.read("pid"))


def test_term_comes_first_and_kill_follows(project):
    project.write("main", "trap 'echo warned > heard' TERM; echo $$ > pid; while :; do sleep 0.05; done\n")
    project.lane("cases: [{id: a, check: text, contains: x, run: {command: [sh, main], timeout: 2s}}]")
    project.cli("run", code=1)
    assert project.read("heard") == "warned\n"
    assert not alive(project.read("pid"))


@pytest.mark.parametrize("jobs", ["-j1", "-j2"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT])
def test_an_interrupt_leaves_nothing_and_still_reports(project, number, jobs):
    lane_with_stray(project, HIDING["daemon without environment"], "sleep 99")
    project.replace(
        "lanes/t/cases.yaml", "cases:\n", "cases:\n  - {id: first, check: text, file: main, contains: pid}\n"
    )
    heeding = lambda: signal.signal(number, signal.SIG_DFL)  # noqa: E731 - a background job inherits SIG_IGN
    with project.start("run", jobs, "--report=json=report.json", preexec_fn=heeding) as process:
        assert b"t:" in process.stdout.readline()
        wait_until((project / "pid").exists)
        process.send_signal(number)
        said = process.communicate()[0].decode()
    assert process.returncode == 128 + number
    assert "Interrupted" in said
    assert not alive(project.read("pid"))
    cases = {case["case_id"]: case for case in json.loads(project.read("report.json"))["lanes"][0]["cases"]}
    assert (cases["a"]["status"], cases["a"]["cause"]) == ("error", "interrupt")
    assert "pass" in (cases["first"]["status"], cases["b"]["status"])
    assert project.scratch_left() == []


def test_the_api_finds_a_daemon_without_adopting_orphans(project):
    lane_with_stray(project, HIDING["daemon"], "sleep 0.1; echo done")
    with subprocess.Popen(["sleep", "99"], start_new_session=True) as bystander:
        assert project.run()["a"].status == "pass"
        assert bystander.poll() is None
        bystander.kill()
    assert not alive(project.read("pid"))


def test_a_child_that_lanerunner_was_started_with_is_left_alone(project):
    lane_with_stray(project, HIDING["daemon"], "echo done")
    script = 'setsid sleep 99 >/dev/null 2>&1 & echo $! > bystander; exec "$@" run'
    subprocess.run(["sh", "-c", script, "sh", *LANERUNNER], cwd=project.root, check=True, capture_output=True)
    assert alive(project.read("bystander"))
    os.kill(int(project.read("bystander")), signal.SIGKILL)


def test_a_command_that_waits_for_its_own_daemon_to_vanish_sees_it_go(project):
    then = 'kill "$(cat pid)"; while kill -0 "$(cat pid)" 2>/dev/null; do sleep 0.02; done; echo done'
    lane_with_stray(project, HIDING["daemon"], then, ", timeout: 1m")
    assert project.cli("run", "--json").statuses["a"] == "pass"


def test_the_scratch_of_a_killed_run_goes_with_the_next_and_a_live_ones_stays(project):
    project.lane("""
        cases:
          - {id: slow, check: text, equals: "", run: {command: 'echo $$ > pid.new; mv pid.new pid; exec sleep 99'}}
          - {id: quick, check: text, equals: "", run: {command: ["true"]}}
    """)
    with project.start("run", "t:slow") as process:
        wait_until((project / "pid").exists)
        project.cli("run", "t:quick")
        assert len(project.scratch_left()) == 1
        process.kill()
    os.kill(int(project.read("pid")), signal.SIGKILL)
    project.cli("run", "t:quick")
    assert project.scratch_left() == []


def test_a_large_output_is_digested_under_a_memory_cap(project):
    command = "head -c 400000000 /dev/zero"
    digest = subprocess.check_output(f"{command} | sha256sum", shell=True, text=True).split()[0]
    project.lane(f"cases: [{{id: a, check: sha_pin, sha256: {digest}, run: {{command: '{command}'}}}}]")
    assert project.cli("run", "--json", under=["prlimit", f"--as={300 << 20}"]).statuses == {"a": "pass"}


def test_without_linuxs_evidence_it_runs_and_says_what_is_missing(project, monkeypatch):
    monkeypatch.setattr(system, "_PROC", str(project / "no proc"))
    monkeypatch.setattr(system, "_has_pidfd", lambda: False)
    project.lane("""
        runs: {r: {command: "sleep 0.4; echo done"}}
        cases:
          - {id: content, check: text, run: r, equals: done}
          - {id: memory, check: budget, run: r, memory: 1KiB}
          - {id: hardware, check: budget, run: r, wall: 100ms, sensitivity: hardware}
          - {id: network, check: budget, run: r, wall: 100ms, sensitivity: network, excuse_up_to: 1h}
          - {id: hang, check: text, run: {command: [sleep, 99], timeout: 200ms}, equals: ""}
    """)
    cases = project.run()
    assert [case.status for case in cases.values()] == ["pass", "over_budget", "over_budget", "infra", "error"]
    assert "doesn't show thread states" in cases["hardware"].divergence


def test_an_ended_command_leaves_its_output_to_no_cycle(tmp_path):
    """The command line collects rarely, so a cycle would keep the output of thousands of cases."""
    gc.collect()
    gc.disable()
    try:
        observe(Command(["echo", "words"], str(tmp_path), dict(os.environ)), str(tmp_path))
        assert not [one for one in gc.get_objects() if type(one) is BlobWriter]
    finally:
        gc.enable()
