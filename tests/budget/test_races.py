"""Races between real commits, through the command line. Each change is several times its limit."""

import compileall
import os
import re
import signal
import sys
from pathlib import Path

import pytest
from harness import alive, wait_until

WORK = "import time\nwhile time.process_time() < 0.02: pass\n"
MORE_WORK = WORK.replace("0.02", "0.12")
PYTHON = "python3 -S work.py"
SERVER = """
    import os, socket, time
    server = socket.create_server(("127.0.0.1", int(os.environ["LANE_PORT"])))
    print("up", flush=True)
    while True:
        client, end = server.accept()[0], time.process_time() + 0.01
        while time.process_time() < end: pass
        client.close()
"""
CLIENT = (
    "import _socket, sys\nclient = _socket.socket()\nclient.connect(('127.0.0.1', int(sys.argv[1])))\nclient.recv(1)\n"
)


def pinned(project, run="command: sh app.sh", keys="slower_by: 50%", before=""):
    """Pins and commits a case that runs app.sh. Returns the reference's base."""
    for name, text in (("app.sh", PYTHON), ("work.py", WORK)):
        if not (project / name).exists():
            project.write(name, text)
    project.lane(f"{before}\ncases: [{{id: a, check: budget, run: {{{run}}}, {keys}}}]")
    base = project.commit()
    project.cli("pin", "t")
    project.commit()
    return base


def judged(project, *flags, status, **options):
    case = project.cli("run", "--json", *flags, code=None, **options).cases["a"]
    assert case["status"] == status, case["divergence"]
    return case


def trees_left():
    return list(Path(os.environ["TMPDIR"]).glob("lanerunner-*/trees/*"))


def test_unchanged_code_passes_against_the_commit_of_the_reference(project):
    reference = pinned(project, keys="slower_by: 100%")
    project.write("notes", "later")
    project.commit()
    race = judged(project, status="pass")["details"]["race"]
    assert race["commit"] == reference
    assert race["low"] <= race["ratio"] <= race["high"] <= 2
    assert 4 <= race["rounds"] == len(race["ratios"])
    assert not trees_left() and not project.git("status", "--porcelain")


@pytest.mark.parametrize(
    ("file", "text", "says"),
    [
        ("work.py", MORE_WORK, "more CPU work in python3 work.py"),
        ("app.sh", f"{PYTHON}; sleep 0.3", "more sleep in sleep"),
        ("app.sh", f"sleep 0.5 & {PYTHON}; wait", "in sleep"),
    ],
    ids=["work", "sleep", "sleep beside the work"],
)
def test_a_slowdown_fails_with_its_cause(project, file, text, says):
    reference = pinned(project)
    project.write(file, text)
    message = judged(project, status="over_budget")["divergence"]
    assert f"slower than {reference[:7]} (" in message and says in message, message


@pytest.mark.quiet
def test_a_sleep_beside_the_work_fails_on_a_machine_whose_work_outlasts_it(project, tmp_path_factory):
    machine = tmp_path_factory.mktemp("machine") / "seconds"
    machine.write_text("0.02")
    project.write("work.py", WORK.replace("0.02", f"float(open({str(machine)!r}).read())"))
    pinned(project)
    machine.write_text("0.25")
    project.write("app.sh", f"sleep 0.18 & {PYTHON}; wait")
    assert "beside the work, in sleep" in judged(project, status="over_budget")["divergence"]


@pytest.mark.quiet
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_lost_parallelism_fails(project):
    project.write("work.py", WORK.replace("0.02", "0.1"))
    project.write("app.sh", f"{PYTHON} & {PYTHON}; wait")
    pinned(project, keys="slower_by: 20%")
    project.replace("app.sh", "&", ";")
    assert "lost parallelism in python3 work.py" in judged(project, status="over_budget")["divergence"]


@pytest.mark.parametrize("once", ["false", "true"])
def test_a_slowdown_inside_a_service_fails(project, once):
    project.write("server.py", SERVER)
    project.write("client.py", CLIENT)
    service = f"runs: {{api: {{command: [python3, -S, server.py], ready: {{log: up}}, once: {once}}}}}"
    pinned(project, "command: [python3, -S, client.py, $LANE_PORT_api], needs: api", before=service)
    project.replace("server.py", "0.01", "0.1")
    assert "more CPU work in python3 server.py" in judged(project, status="over_budget")["divergence"]


def test_a_function_is_raced_without_naming_the_script_that_calls_it(project):
    project.write("work.py", "import time\ndef nap(): time.sleep(0)\n")
    pinned(project, "call: work:nap")
    project.replace("work.py", "(0)", "(0.3)")
    message = judged(project, status="over_budget")["divergence"]
    assert re.search(r"more sleep in python3(;.*)?\nfiles that differ: work.py$", message)


def test_a_reported_time_is_raced_in_turns(project):
    project.write("app.sh", "echo 10")
    pinned(project, keys="slower_by: 5%, reported: {path: $, unit: ms}")
    project.write("app.sh", "echo 11")
    message = judged(project, status="over_budget")["divergence"]
    assert "(10% to 10%, 4 rounds), where 5% is allowed; it reports 11ms against 10ms; the runs took turns" in message


def test_a_race_that_stays_open_shows_its_progress_and_is_infra(project, tmp_path):
    project.write("app.sh", f"echo >> {tmp_path}/count; echo $((1 << $(wc -l < {tmp_path}/count) % 3 * 3))")
    pinned(project, keys="slower_by: 5%, rounds: 5, reported: {path: $, unit: ms}")
    ran = project.cli("run", "--json", code=75)
    assert "too noisy to tell" in ran.cases["a"]["divergence"]
    assert ran.cases["a"]["details"]["race"]["rounds"] == 5
    notes = re.findall(r"(?m)^racing +t:a: (.*)", project.cli("run", code=75).said)
    assert re.fullmatch(
        r"setting up \w+ for a race\n2 rounds against \w+\nso far .*% to .*%, 4 rounds\)", "\n".join(notes)
    )


def test_a_shallow_clone_is_told_what_to_fetch(project, tmp_path):
    pinned(project)
    project.commit()
    project.git("clone", "-q", "--depth", "1", f"file://{project.root}", str(tmp_path / "clone"))
    assert "git fetch --unshallow" in judged(project, status="error", cwd=tmp_path / "clone")["next_step"]


@pytest.mark.parametrize("ref", ["origin/other", "HEAD~2", "v1", None], ids=str)
def test_the_command_that_against_suggests_fetches_the_commit(reporting, tmp_path, ref):
    reporting.git("branch", "other")
    reporting.git("tag", "v1")
    reporting.commit()
    reporting.commit()
    reporting.git("clone", "-q", "--depth", "1", f"file://{reporting.root}", str(clone := tmp_path / "clone"))
    step = reporting.cli("run", "--against", ref or reporting.first, cwd=clone, code=2).err.partition("it: git ")[2]
    reporting.git("-C", str(clone), *step.split())
    base = ref or reporting.first
    judged(reporting, "--against", base, "--changed", base, status="pass", cwd=clone)


def test_bytecode_that_only_the_checkout_has_hides_no_slowdown(project):
    project.write(".gitignore", "__pycache__")
    project.write("app.sh", "python3 -S -B work.py")
    project.write("module.py", "")
    project.write("work.py", "import module, os\nprint(10 if os.path.exists(module.__cached__) else 30)")
    compileall.compile_file(project / "module.py", quiet=1)
    pinned(project, keys="slower_by: 50%, rounds: 2, reported: {path: $, unit: ms}")
    project.replace("work.py", "30", "60")
    assert "reports 60ms against 30ms" in judged(project, status="over_budget")["divergence"]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_work_that_is_done_only_on_several_cores_fails(project):
    pinned(project)
    project.replace("work.py", "0.02", "(0.12 if len(__import__('os').sched_getaffinity(0)) > 1 else 0.02)")
    assert "since sharing one core changes their work" in judged(project, status="over_budget")["divergence"]


def test_a_run_that_fails_in_a_scratch_tree_is_an_error(project):
    project.write(".gitignore", "work.py")
    pinned(project)
    case = judged(project, status="error")
    assert "can't open file" in case["divergence"] and "`borrow`" in case["next_step"]


@pytest.mark.parametrize(
    ("settings", "command", "says"),
    [
        ("", "[tool]", "an empty tree"),
        ("""setup = 'ln -s "$LANE_CHECKOUT/build" .'""", "[build/tool]", "an empty tree"),
        ("borrow = ['build']", "[build/tool]", "an empty tree"),
        ("", "[sh, app.sh]", "start build/tool from your checkout"),
    ],
    ids=["installed", "linked", "borrowed", "by its absolute path"],
)
def test_todays_program_is_not_raced_against_itself(project, tmp_path, monkeypatch, settings, command, says):
    for tool in (tmp_path / "tool", project / "build/tool"):
        project.write(tool, "#!/bin/sh\nsleep 0.05\necho 10\n")
        tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    project.write(".gitignore", "build")
    project.write("lanerunner.toml", settings)
    project.write("app.sh", f"'{project / 'build/tool'}'")
    pinned(project, f"command: {command}", "slower_by: 5%, rounds: 2, reported: {path: $, unit: ms}")
    project.write("tool.c", "changed")
    case = judged(project, status="error")
    assert says in case["divergence"] and "`build`" in case["next_step"]


def test_one_tree_for_each_side_serves_the_cases_of_all_lanes(project, tmp_path):
    project.write("lanerunner.toml", f"setup = 'echo $LANE_ROOT >> {tmp_path}/setups'")
    project.write("app.sh", "echo 10")
    case = "check: budget, run: {command: [sh, app.sh]}, slower_by: 5%, reported: {path: $, unit: ms}"
    for lane in "tu":
        project.lane(f"cases: [{{id: {lane}1, {case}}}, {{id: {lane}2, {case}}}]", lane)
    project.commit()
    project.cli("pin", "--all")
    project.commit()
    assert list(project.cli("run", "--json", "-j", "2").statuses.values()) == ["pass"] * 4
    assert len((tmp_path / "setups").read_text().splitlines()) == 2


@pytest.mark.parametrize("start", [4, 7], ids=["alone", "together"])
def test_an_interrupt_leaves_nothing(project, tmp_path, start):
    pids = tmp_path / "pids"
    project.write("app.sh", f"echo $$ >> {pids}; [ $(wc -l < {pids}) -lt ${{HANG:-99}} ] || exec sleep 300")
    pinned(project)
    pids.write_text("")
    with project.start("run", env={"HANG": str(start)}) as process:
        wait_until(lambda: len(pids.read_text().split()) >= start)
        assert trees_left()
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode in (130, -signal.SIGINT)
    assert not any(map(alive, pids.read_text().split()))
    assert not trees_left() and not project.scratch_left()


NO_AFFINITY = (
    "import os, runpy, sys; del os.sched_setaffinity, sys.argv[:3]; runpy.run_module('lanerunner', None, '__main__')"
)


@pytest.mark.parametrize(
    ("run", "under", "says"),
    [(", lock: db", (), "they have a `lock`"), ("", (sys.executable, "-c", NO_AFFINITY), "this system doesn't let")],
    ids=["a lock", "no choice of cores"],
)
def test_sides_that_cannot_share_a_core_take_turns(project, tmp_path, run, under, says):
    project.write("app.sh", f"set -e; test -f work.py; mkdir {tmp_path}/held; {PYTHON}; rmdir {tmp_path}/held")
    pinned(project, f"command: sh app.sh{run}")
    project.write("work.py", MORE_WORK)
    assert f"the runs took turns, since {says}" in judged(project, status="over_budget", under=under)["divergence"]


@pytest.fixture
def reporting(project):
    """A case whose time is what app.sh prints, so that its races are quick and certain."""
    project.write("app.sh", "echo 10")
    project.first = pinned(project, keys="slower_by: 50%, rounds: 2, reported: {path: $, unit: ms}")
    return project


def test_bisect_finds_the_commit_that_slowed_it(reporting):
    commits = []
    for time in (11, 20, 21):
        reporting.write("app.sh", f"echo {time}")
        commits.append(reporting.commit())
    assert reporting.cli("bisect", "t:a", "--good", reporting.first).out.split()[-1] == commits[1]


def test_only_a_new_reference_with_a_reason_accepts_a_slowdown(reporting):
    reporting.write("app.sh", "echo 20")
    reporting.cli("pin", "t", "--reason", "slower", code=1)
    assert "--reason" in reporting.cli("pin", "t", "--reference", code=1).said
    assert "100% slower" in reporting.cli("pin", "t", "--reference", "--reason", "more digits").said
    reporting.commit()
    assert judged(reporting, status="pass")["details"]["race"]["factor"] == 2
    notes = reporting.cli("diff", "--since", "HEAD~", code=None).out
    assert "more digits" in notes and "reference" in notes


def test_run_races_the_named_commit_instead_and_verify_both(reporting):
    reporting.write("app.sh", "echo 20")
    slower = reporting.commit()
    assert judged(reporting, "--against", "HEAD", status="pass")["details"]["race"]["commit"] == slower
    assert f"slower than {reporting.first[:7]}" in reporting.cli("verify", "--against", "HEAD", code=1).said
    reporting.write("app.sh", "echo 5")
    faster = reporting.commit()
    reporting.write("app.sh", "echo 10")
    reporting.commit()
    reporting.cli("verify")
    assert f"slower than {faster[:7]}" in reporting.cli("verify", "--against", faster, code=1).said


def test_what_the_base_has_accepted_excuses_no_pull_request(reporting):
    reporting.write("app.sh", "echo 20")
    reporting.cli("pin", "t", "--reference", "--reason", "more digits")
    reporting.commit()
    reporting.write("app.sh", "echo 10")
    base = reporting.commit()
    reporting.write("app.sh", "echo 20")
    judged(reporting, "--changed", base, "--against", base, status="over_budget")


def test_a_race_that_cannot_start_does_not_offer_todays_good_output(reporting):
    reporting.write("lanerunner.toml", "setup = 'exit 1'")
    assert "output" not in judged(reporting, status="error")["kept"]


@pytest.fixture
def on_a_slow_machine(project):
    """SLOW makes both commits do more work, as a processor would that the calibration can't tell from this one."""
    project.write("work.py", "import os, time\nwhile time.process_time() < 0.02 * int(os.getenv('SLOW', 1)): pass\n")
    pinned(project, keys="cpu: 70ms, sensitivity: hardware")
    return {"SLOW": "6"}


def test_settle_excuses_what_slows_both_commits_and_nothing_else(project, on_a_slow_machine):
    assert "raced: " in judged(project, "--settle", status="infra", env=on_a_slow_machine)["divergence"]
    project.replace("work.py", "0.02", "0.2")
    project.git("commit", "-qa", "--amend", "--no-edit")  # the race counts from the code that was measured
    assert "more CPU work" in judged(project, "--settle", status="over_budget")["divergence"]


def test_settle_does_not_trust_a_reference_of_another_workload(project):
    project.write("seconds", "0.02")
    project.write("work.py", WORK.replace("0.02", "limit").replace("while", "limit = float(input())\nwhile"))
    pinned(project, "command: sh app.sh, stdin: seconds", "cpu: 70ms, sensitivity: hardware")
    project.write("seconds", "0.2")
    message = judged(project, "--settle", status="over_budget")["divergence"]
    assert "--settle settles nothing: the reference was measured on another command or other inputs" in message


def test_a_search_path_into_the_checkout_leads_each_side_to_its_own_code(project, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(project / "lib"))
    project.write("work.py", "import nap")
    project.write("lib/nap.py", "print(10)")
    pinned(project, keys="slower_by: 50%, rounds: 2, reported: {path: $, unit: ms}")
    project.replace("lib/nap.py", "10", "900")
    judged(project, status="over_budget")
