"""What every command shares, and the Python API."""

import subprocess
import sys

import pytest

import lanerunner
from lanerunner.cli.main import COMMANDS

ECHO = "cases: [{id: a, check: text, run: {command: [echo, x]}, equals: x}]"


def test_help_and_version(project):
    assert project.cli("--version").out == f"lanerunner {lanerunner.__version__}\n"
    assert all(name in project.cli("--help").out for name in ("verify", "examples:"))
    assert "usage:" in project.cli(code=2).err
    assert "did you mean verify?" in project.cli("verfy", code=2).err


@pytest.mark.parametrize("command", COMMANDS)
def test_each_commands_help_has_examples(project, command):
    assert f"  lanerunner {command}" in project.cli(command, "--help").out.partition("examples:")[2]


def test_root_and_options_may_stand_anywhere(project):
    project.lane(ECHO)
    project.lane(ECHO.replace("id: a", "id: b"), "u")
    for words in (("--root", project.root, "run", "t", "--json", "u"), ("run", "--json", f"--root={project.root}")):
        assert project.cli(*words, cwd=project.root.parent).statuses == {"a": "pass", "b": "pass"}


def modules_of_a_run(project):
    lines = project.cli("run", env={"PYTHONPROFILEIMPORTTIME": "1"}).err.splitlines()
    return {line.split("|")[-1].strip() for line in lines}


def test_a_warm_run_loads_no_library_and_no_unused_feature(project):
    project.lane(ECHO)
    project.cli("run")
    loaded = modules_of_a_run(project)
    assert "lanerunner.engine.engine" in loaded
    assert not loaded & {"yaml", "cerberus", "jinja2", "tabulate", "jsonpath_rfc9535"}
    assert "dataclasses" not in loaded or sys.version_info >= (3, 14)  # whose argparse loads it
    assert not loaded & {"hashlib", "tempfile"} or sys.version_info >= (3, 15)
    assert sum(name.startswith("lanerunner") for name in loaded) <= 115


def test_the_api_gives_a_typed_report_and_raises_for_mistakes(project, capfd):
    project.lane(ECHO.replace("equals: x", "equals: y"))
    loaded = lanerunner.load_project(project.root)
    report = lanerunner.run_lanes(loaded, ["t:a"])
    [(lane, case)] = report.results()
    assert (report.exit_code, lane, case.status) == (1, "t", lanerunner.Status.REGRESSION)
    assert case.location == lanerunner.Location("lanes/t/cases.yaml", 1)
    assert capfd.readouterr() == ("", "")
    with pytest.raises(lanerunner.LanerunnerError, match="no lane u"):
        lanerunner.run_lanes(loaded, ["u"])
    project.lane("cases: []")
    with pytest.raises(lanerunner.SpecError, match=r"cases\.yaml:1:"):
        lanerunner.run_lanes(loaded)


def test_every_public_name_loads():
    subprocess.run([sys.executable, "-c", "from lanerunner import *"], check=True)
    assert all(hasattr(lanerunner, name) for name in lanerunner.__all__)
