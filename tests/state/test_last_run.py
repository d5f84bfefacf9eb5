"""The record of the last run, and what `run --failed` makes of it."""

import json

import pytest
from harness import UNPRIVILEGED

TWO = """
    cases:
      - {id: a, tags: slow, check: text, file: v, equals: good}
      - {id: b, tags: quick, check: tree, required: lanes}
"""
RECORD = ".lanerunner/last/t/results.json"


def set_modes(project, mode):
    for path in (project / ".lanerunner", *(project / ".lanerunner").rglob("*")):
        path.chmod(mode)


@pytest.fixture
def green(project):
    project.write("v", "good")
    project.lane(TWO)
    project.run()
    return project


def test_failed_refuses_until_a_run_is_recorded_again(green):
    set_modes(green, 0o555)
    assert "couldn't be recorded" in green.cli("run", "--failed", code=2, under=UNPRIVILEGED).err
    green.write("v", "bad")
    green.cli("run", code=1, under=UNPRIVILEGED)
    set_modes(green, 0o755)
    assert "couldn't be recorded" in green.cli("run", "--failed", code=2).err
    green.run("t:b")
    assert green.cli("run", "--failed", "--json", code=1).statuses == {"a": "regression"}


def test_failed_names_the_reds_that_the_selection_leaves_out(green):
    assert "no case failed" in green.cli("run", "--failed", "--tag", "quick").out
    green.write("v", "bad")
    green.run()
    for selection in (["--tag", "quick"], ["t:b"]):
        said = green.cli("run", "--failed", *selection).out
        assert "Failed, but not selected: t:a" in said
        assert "no case failed" not in said


def test_a_case_that_differs_from_its_pin_is_still_to_do(green):
    green.cli("pin", "t")
    green.replace("lanes/t/cases.yaml", "equals: good", "contains: o")
    green.run()
    assert green.cli("run", "--failed", "--json", code=1).statuses == {"a": "pass"}


@pytest.mark.parametrize(
    "other",
    [
        lambda record: record | {"version": 2},
        lambda record: record | {"cases": [case | {"status": "fine"} for case in record["cases"]]},
        lambda record: [["a", "pass", None, None], ["b", "pass", None, None]],
    ],
    ids=["newer", "damaged", "of 0.2"],
)
def test_a_record_of_another_format_says_that_nothing_has_run(green, other):
    green.write(RECORD, json.dumps(other(json.loads(green.read(RECORD)))))
    assert green.cli("run", "--failed", "--json").statuses == {"a": "pass", "b": "pass"}
