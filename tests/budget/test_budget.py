"""Budgets on real processes. Each verdict here is far from its threshold, so load doesn't change it."""

import os
import signal
import subprocess

import pytest

SPIN = "import time\nwhile time.process_time() < 0.25: pass\n"
CORE = str(min(os.sched_getaffinity(0)))


def budget(project, keys, command="python3 -S work.py"):
    project.lane(f"cases: [{{id: a, check: budget, run: {{command: '{command}'}}, {keys}}}]")


@pytest.fixture
def crowded_core():
    """The prefix that puts a command on a core with four other busy processes."""
    spin = ["taskset", "-c", CORE, "timeout", "120", "sh", "-c", "while :; do :; done"]
    busy = [subprocess.Popen(spin, start_new_session=True) for _ in range(4)]
    yield ["taskset", "-c", CORE]
    for process in busy:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.mark.quiet
@pytest.mark.parametrize(
    ("sensitivity", "work", "status", "says"),
    [
        ("hardware", SPIN, "infra", "waiting for a core; about"),
        ("none", SPIN, "over_budget", "which only `sensitivity: cpu` or `hardware` excuses"),
        ("hardware", SPIN + "time.sleep(0.8)", "over_budget", "asleep, which is not the machine's doing"),
        ("cpu", "import os\nos.fork(); os.fork()\n" + SPIN + "time.sleep(0.1)", "over_budget", "> 600ms"),
    ],
    ids=["load", "untagged", "added sleep", "own processes fighting"],
)
def test_load_excuses_only_waiting_for_a_core(project, crowded_core, sensitivity, work, status, says):
    project.write("work.py", work)
    budget(project, f"wall: 600ms, sensitivity: {sensitivity}", "python3 -S work.py | cat")
    case = project.cli("run", "--json", under=crowded_core, code=75 if status == "infra" else 1).cases["a"]
    assert case["status"] == status
    assert says in case["divergence"]


@pytest.mark.parametrize(
    ("keys", "says"),
    [("memory: 50MiB", "memory is never excused"), ("cpu: 100ms", "> 100ms")],
)
def test_children_count_even_if_nobody_waits_for_them(project, keys, says):
    project.write("work.py", f"block = b'x' * (100 << 20)\n{SPIN}")
    budget(project, f"{keys}, sensitivity: hardware", "(python3 -S work.py &) | cat")
    case = project.cli("run", "--json", code=1).cases["a"]
    assert case["status"] == "over_budget"
    assert says in case["divergence"]


def test_memory_is_summed_over_the_tree_and_is_not_lanerunners_own(project):
    project.write("work.py", "import sys\nblock = b'x' * (60 << 20)\nopen(sys.argv[1], 'w')\nsys.stdin.read()\n")
    both = (
        "{ until [ -e a ] && [ -e b ]; do sleep 0.05; done; sleep 0.5; } | python3 -S work.py a | python3 -S work.py b"
    )
    project.lane(f"""
        cases:
          - {{id: both, check: budget, run: {{command: '{both}'}}, memory: 100MiB}}
          - {{id: small, check: budget, run: {{command: [sleep, 0.1]}}, memory: 8MiB}}
    """)
    assert project.cli("run", "--json", code=1).statuses == {"both": "over_budget", "small": "pass"}


@pytest.mark.parametrize(
    ("output", "status", "warned"),
    [
        ("1000", "pass", False),
        ("29000", "pass", True),
        ("47000", "over_budget", False),
        ('"soon"', "regression", False),
    ],
)
def test_a_reported_time_is_held_to_the_limit(project, output, status, warned):
    project.write("out.json", f'{{"ms": {output}}}')
    budget(project, "wall: 30s, reported: {path: $.ms, unit: ms}", "cat out.json")
    case = project.run()["a"]
    assert (case.status, bool(case.warnings)) == (status, warned)


@pytest.mark.parametrize(("most", "status"), [("1h", "infra"), ("100ms", "over_budget")])
def test_network_excuses_sleep_up_to_its_cap(project, most, status):
    budget(project, f"wall: 1s, sensitivity: network, excuse_up_to: {most}", "sleep 1.5")
    case = project.run()["a"]
    assert case.status == status
    assert "excused by the tag network, not by evidence" in case.divergence


def test_the_report_holds_the_verdicts_inputs_and_a_damaged_reference_is_named(project):
    budget(project, "wall: 1s, sensitivity: hardware", "sleep ${NAP:-0}")
    project.cli("pin", "t")
    details = project.cli("run", "--json", env={"NAP": "1.5"}, code=1).cases["a"]["details"]
    assert details["measurement"]["asleep"] > 1 > details["reference"]["measurement"]["wall"]
    assert details["calibration"]["interpreter"] == details["reference"]["calibration"]["interpreter"]
    project.replace("results/t/reference.json", '"cores"', '"kernels"')
    assert "results/t/reference.json is damaged" in project.cli("run").out


def test_work_in_children_that_nobody_counts_is_not_taken_for_waiting(project):
    project.write(
        "work.py",
        """
        import os, signal, time
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        for _ in range(150):
            done, held = os.pipe()
            if not os.fork():
                while time.process_time() < 0.006: pass
                os._exit(0)
            os.close(held), os.read(done, 1), os.close(done)
        """,
    )
    budget(project, "wall: 600ms, cpu: 600ms, sensitivity: hardware")
    case = project.cli("run", "--json", code=1).cases["a"]
    assert case["details"]["measurement"]["cpu"] > 0.7
    assert "ignores SIGCHLD" in case["divergence"]


def test_a_runs_traffic_is_counted_with_its_children(project):
    budget(project, "wall: 1h", "head -c 5000000 /dev/zero > big; true")
    assert 10**7 <= project.run()["a"].details["measurement"]["io_bytes"] < 2 * 10**7


def test_a_run_over_rows_can_have_a_budget(project):
    project.write("rows.jsonl", '"ink"\n')
    project.lane("cases: {id: a, check: budget, wall: 60s, run: {call: 'builtins:len', each: rows.jsonl}}")
    assert project.cli("run", "--json").statuses == {"a": "pass"}
    project.replace("lanes/t/cases.yaml", "wall:", "format: jsonl, wall:")
    assert "`format` means nothing" in project.cli("lint", code=2).err


def test_work_that_is_left_in_the_background_is_unchecked(project):
    project.write("app.sh", "sleep 99 & until grep -qx sleep /proc/$!/comm; do :; done")
    project.lane("cases: {id: a, check: budget, run: {command: [sh, app.sh]}, wall: 1m}")
    case = project.run()["a"]
    assert case.status == "error" and "left sleep running in the background" in case.divergence
