"""`pytest --lanes`."""

import subprocess
import sys

LANE = """
    runs: {r: {command: "echo x >> count; echo hi"}}
    cases:
      - {id: fine, check: text, run: r, equals: hi}
      - {id: wrong, check: text, run: r, equals: ho}
      - {id: needy, check: text, run: r, equals: hi, requires: {env: NOT_SET}}
      - {id: slow, check: budget, run: {command: "touch slept; sleep 2"}, wall: 1s, sensitivity: gpu, excuse_up_to: 1h}
"""


def pytest_in(project, *arguments):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *arguments], cwd=project.root, capture_output=True, text=True
    )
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


def test_a_spec_error_stops_pytest(project):
    project.lane("cases: [{id: a, check: txet}]")
    code, said = pytest_in(project, "--lanes")
    assert (code, "lanes/t/cases.yaml:1:" in said) == (4, True)


def test_without_the_flag_nothing_is_loaded(project):
    project.lane(LANE)
    project.write("test_a.py", "import sys\ndef test(): assert {'yaml', 'lanerunner.model'}.isdisjoint(sys.modules)\n")
    assert pytest_in(project, "-p", "no:hypothesispytest")[0] == 0
    assert not (project / "count").exists()


def test_a_selection_of_skips_alone_fails(project):
    project.lane(LANE)
    code, said = pytest_in(project, "--lanes", "-k", "needy")
    assert (code, "every case was skipped" in said) == (1, True)
