"""A next step fits its fault, and can be pasted into a shell."""

import argparse

import pytest

from lanerunner.cli.next_steps import NextSteps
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


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("lanerunner list shows them", "lanerunner list --root 'ROOT' shows them"),
        ("lanerunner diff t:a; then", "lanerunner diff t:a --root 'ROOT'; then"),
        ("lanerunner list --root there", "lanerunner list --root there"),
        ("this lanerunner reads; a lanerunner run-time", "this lanerunner reads; a lanerunner run-time"),
    ],
)
def test_root_goes_into_each_advised_command_and_into_no_prose(project, text, typed):
    project.lane("cases: []")
    steps = NextSteps(argparse.Namespace(root=str(project.root)))
    assert steps.as_typed(text) == typed.replace("ROOT", str(project.root))
