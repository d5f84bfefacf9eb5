"""A next step fits its fault, and can be pasted into a shell."""

import shlex

import pytest

import lanerunner
from lanerunner.reports.common import Finding


@pytest.mark.parametrize(
    ("run", "step"),
    [
        ("{command: no-such-program}", "install the program"),
        ("{command: [no-such-program]}", "install the program"),
        ("{command: ./in.json}", "make the program executable"),
        ("{command: [./in.json]}", "make the program executable"),
        ("{command: 'kill -SEGV $$'}", "find out why the program crashed"),
        ("{command: 'kill -KILL $$'}", "see what killed it"),
        ("{command: [python3, -m, json.tool], stdin: in.json}", "see whether its input in.json or the program"),
    ],
)
def test_the_step_after_a_failed_command_fits_how_it_failed(project, run, step):
    project.write("in.json", "{")
    project.lane(f"cases: {{id: a, check: text, run: {run}, equals: x}}")
    result = project.run()["a"]
    assert Finding("t", result).next_step.startswith(step)


def test_root_goes_into_an_advised_command_and_not_into_the_user_s_own_text(project):
    project.lane("""
        cases:
          - {id: a, check: text, run: {command: echo one}, equals: two}
          - {id: b, check: sha_pin, run: {command: echo one}}
        """)
    root = shlex.quote(str(project.root))
    out = project.cli("run", "--root", project.root, cwd=project.root.parent, code=1).out
    assert f"lanerunner run t:a --root {root}\n" in out
    assert f"lanerunner pin t --root {root}\n" in out
    refused = project.cli("run", "lanerunner list", "--root", project.root, cwd=project.root.parent, code=2).err
    assert "there is no lane lanerunner list in " in refused
    assert f"see: lanerunner list --root {root}\n" in refused


def test_each_project_in_one_process_advises_its_own_variant(project, monkeypatch):
    project.lane("variants: [a, b]\ncases: {id: p, check: sha_pin, run: {command: echo one}}")
    plain = lanerunner.load_project(project.root)
    monkeypatch.setenv("LANE_VARIANT", "b")
    other = lanerunner.load_project(project.root)
    steps = [lanerunner.run_lanes(one).lanes[0].cases[0].next_step for one in (other, plain)]
    assert steps == ["lanerunner pin t --variant b", "lanerunner pin t"]


def test_steps_from_a_fresh_tree_lead_to_the_checkout(project):
    project.lane("cases: {id: a, check: text, run: {command: cat x}, equals: one}")
    project.write("x", "one")
    project.cli("pin", "t")
    project.write("x", "two")
    project.commit()
    project.replace("lanes/t/cases.yaml", "equals: one", "equals: three")
    project.commit()
    root = shlex.quote(str(project.root))
    out = project.cli("verify", "--root", project.root, cwd=project.root.parent, code=1).out
    assert f"lanerunner verify --root {root} t\n" in out
    assert f"lanerunner pin t --root {root} --reason" in out
