"""`pytest --lanes`."""

import signal
import subprocess
import sys

import pytest
from harness import alive, wait_until

LANE = """
    runs: {r: {command: "echo x >> count; echo hi"}}
    cases:
      - {id: fine, check: text, run: r, equals: hi}
      - {id: wrong, check: text, run: r, equals: ho}
      - {id: needy, check: text, run: r, equals: hi, requires: {env: NOT_SET}}
      - {id: slow, check: budget, run: {command: "touch slept; sleep 2"}, wall: 1s, sensitivity: gpu, excuse_up_to: 1h}
"""


def pytest_in(project, *arguments):
    """Runs pytest without the other plugins that it doesn't need, since they are slow to load."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", *arguments]
    if "-n" not in arguments:
        command += ["-p", "no:xdist", "-p", "no:xdist.looponfail"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_each_case_is_an_item_and_a_shared_run_executes_once(project):
    project.lane(LANE)
    code, said = pytest_in(project, "--lanes", "--lanes-allow-infra")
    assert code == 1
    assert "1 failed, 1 passed, 1 skipped, 1 xfailed" in said
    assert "lanes/t/cases.yaml::wrong" in said
    assert 'expected "ho", got "hi"' in said
    assert project.read("count") == "x\n"


def test_deselected_cases_do_not_run_and_infra_is_no_pass(project):
    project.lane(LANE)
    assert pytest_in(project, "--lanes", "-k", "fine")[0] == 0
    assert not (project / "slept").exists()
    code, said = pytest_in(project, "--lanes", "-k", "slow")
    assert (code, "infra: " in said) == (1, True)


@pytest.mark.parametrize(
    ("case", "code", "says"),
    [("::wrong", 1, "1 failed, 1 passed"), ("::fine", 0, "2 passed"), ("::no", 4, "not found")],
)
def test_a_named_case_runs_beside_the_folder_that_holds_it(project, case, code, says):
    project.lane(LANE)
    project.write("test_own.py", "def test_own(): pass")
    exit_code, said = pytest_in(project, f"lanes/t/cases.yaml{case}", ".")
    assert (exit_code, says in said) == (code, True), said


def test_a_spec_error_stops_pytest(project):
    project.lane("cases: [{id: a, check: txet}]")
    code, said = pytest_in(project, "--lanes")
    assert (code, "lanes/t/cases.yaml:1:" in said) == (4, True)


def test_without_the_flag_nothing_is_loaded(project):
    project.lane(LANE)
    project.write("test_a.py", "import sys\ndef test(): assert {'yaml', 'lanerunner.model'}.isdisjoint(sys.modules)\n")
    assert pytest_in(project)[0] == 0
    assert not (project / "count").exists()


def test_a_selection_of_skips_alone_fails(project):
    project.lane(LANE)
    code, said = pytest_in(project, "--lanes", "-k", "needy")
    assert (code, "every case was skipped" in said) == (1, True)


def test_workers_that_skip_every_case_fail_and_a_spec_error_is_named(project):
    project.lane("cases: {id: a, check: text, for_each: [x, y, z], file: f, equals: hi, requires: {env: NOT_SET}}")
    code, said = pytest_in(project, "--lanes", "-n", "2")
    assert (code, "every case was skipped" in said) == (1, True)
    project.lane("cases: [{id: a, check: txet}]")
    code, said = pytest_in(project, "--lanes", "-n", "2")
    assert (code in (1, 2), "lanes/t/cases.yaml:1:" in said) == (True, True), said


@pytest.mark.parametrize(("status", "says"), [(0, "4 passed"), (3, "the build command exited with 3")])
def test_workers_share_one_build(project, status, says):
    project.write("lanerunner.toml", f'build = "echo x >> builds; sleep 0.2; echo hi > f; exit {status}"')
    project.lane("cases: {id: a, check: text, for_each: [w, x, y, z], file: f, equals: hi}")
    _, said = pytest_in(project, "--lanes", "-n", "2")
    assert (project.read("builds"), says in said) == ("x\n", True), said
    assert not project.scratch_left()


def test_a_damaged_pin_fails_although_its_cases_are_skipped(project):
    project.lane(LANE)
    project.lane("cases: {id: b, check: text, file: f, equals: a, requires: {env: NOT_SET}}", "u")
    project.write("results/u.json", "<<<<<<< HEAD\n")
    code, said = pytest_in(project, "--lanes", "-k", "fine or u/")
    assert (code, "results/u.json" in said) == (1, True)


def test_a_red_case_that_was_run_only_because_of_after_fails(project):
    project.lane(LANE + "      - {id: later, check: text, run: r, equals: hi, after: wrong}\n")
    code, said = pytest_in(project, "--lanes", "-k", "fine or later")
    assert (code, "regression t:wrong" in said) == (1, True)


def test_node_ids_run_again_with_the_flag_or_without(project):
    project.lane(LANE)
    project.lane("cases: {id: e, check: text, for_each: [a.b, c d], run: {command: echo $LANE_ITEM}, equals: a.b}", "u")
    ids = ["lanes/t/cases.yaml::fine", "lanes/u/cases.yaml::e[a.b]", "lanes/u/cases.yaml::e[c d]"]
    assert set(ids) < set(pytest_in(project, "--lanes", "--co")[1].splitlines())
    for flag in (["--lanes"], []):
        code, said = pytest_in(project, *flag, *ids)
        assert (code, "1 failed, 2 passed in" in said) == (1, True), said
    assert not (project / "slept").exists()


@pytest.mark.parametrize(
    "host", [("-m", "pytest", "--lanes"), ("-c", "import lanerunner as l; l.run_lanes(l.load_project())")]
)
def test_term_to_the_program_that_runs_lanes_leaves_no_command_and_no_service(project, host):
    project.lane("""
        runs: {api: {command: "echo $$ > api.pid; echo up; exec sleep 99", ready: {log: up}}}
        cases: {id: a, check: text, run: {needs: api, command: "echo $$ > p; mv p run.pid; exec sleep 99"}, equals: a}
    """)
    with subprocess.Popen([sys.executable, *host], cwd=project.root, stdout=subprocess.DEVNULL) as process:
        wait_until((project / "run.pid").exists)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert not any(alive(project.read(name)) for name in ("api.pid", "run.pid"))


def test_a_waived_case_beside_skipped_ones_proves_nothing(project):
    project.lane("""
        cases:
          - {id: a, check: text, file: f, equals: a, requires: {env: NOT_SET}}
          - {id: b, check: text, file: f, equals: a, waive: {reason: later, until: 2999-01-01}}
    """)
    project.cli("run", code=1)
    assert pytest_in(project, "--lanes")[0] == 1
    assert pytest_in(project, "lanes/t/cases.yaml::b")[0] == 0


def test_a_blind_check_says_so(project):
    keys = "check: text, run: {command: echo a}, not_contains: '${env:NOT_SET}', allow_unchecked: true"
    project.lane(f"cases: {{id: a, {keys}}}")
    code, said = pytest_in(project, "--lanes", "-W", "error")
    assert (code, "${env:NOT_SET} is not set" in said) == (0, True), said


def test_an_edited_case_fails_and_no_other(project):
    project.lane("""
        cases:
          - {id: a, check: text, run: {command: [echo, one]}, contains: one}
          - {id: b, check: tree, required: lanes}
    """)
    project.cli("pin", "t")
    project.replace("lanes/t/cases.yaml", "contains: one", "contains: o")
    _, said = pytest_in(project, "--lanes")
    assert "1 failed, 1 passed" in said
    assert "the case a or its run changed since it was pinned" in said


def test_an_earlier_lane_may_not_write_an_oracle(project):
    project.write("want.json", "1")
    project.lane("cases: {id: a, check: text, run: {command: echo 2 | tee want.json}, equals: 2}", name="early")
    project.lane("cases: {id: b, check: equals, run: {command: [echo, 2]}, expected: {file: want.json}}")
    assert "proves nothing: want.json" in pytest_in(project, "--lanes")[1]


def test_secrets_are_masked_in_failures_and_in_the_list_of_what_is_unchecked(project, monkeypatch):
    monkeypatch.setenv("KEY", "zqvk-4711-zqvk")
    project.write("d.json", '{"zqvk-4711-zqvk": 1}')
    project.lane("secrets: KEY\ncases: {id: a, check: tree, required: lanes}", name="u")
    project.lane("""
        cases:
          - {id: a, check: text, run: {command: echo key $KEY}, equals: x}
          - {id: b, check: assert, file: d.json, expect: {path: $.x.y, absent: true}, allow_unchecked: true}
    """)
    code, said = pytest_in(project, "--lanes", "--junitxml", "junit.xml")
    assert (code, "key ***" in said) == (1, True), said
    assert "--lanes: unchecked: t:b: $.x.y can't be found" in said
    assert "zqvk" not in said + project.read("junit.xml")
