"""What `lint` warns of, and the words that it refuses in a list command."""

import json

import pytest
from harness import REPOSITORY

import lanerunner
from lanerunner.commands.lint import lint_warnings
from lanerunner.commands.selection import lanes_of


def lane_with(project, run, top=""):
    project.lane(f"cases: {{id: a, for_each: [x, y], check: sha_pin, run: {{{run}}}}}\n{top}")
    [lane] = lanes_of(lanerunner.load_project(project.root), ["t"])
    return lane


@pytest.mark.parametrize(
    "word", ["|", "||", "&&", "&", ";", "<", ">", ">>", "2>", "2>&1", "&>", "2>/dev/null", "<in.txt", ">$LANE_OUT/x"]
)
def test_a_shell_word_in_a_list_is_a_spec_error_unless_the_run_sets_shell(project, word):
    command = f"command: {json.dumps(['echo', word, 'b'])}"
    with pytest.raises(lanerunner.SpecError) as refused:
        lane_with(project, command, "defaults: {shell: bash}")
    [problem] = refused.value.problems
    assert problem.startswith("lanes/t/cases.yaml:1:74: no shell reads a list")
    assert f"get `{word}` as an argument" in problem and "`shell: sh`" in problem
    assert lane_with(project, f"{command}, shell: sh").cases[0].subject.run.command == ("echo", word, "b")


@pytest.mark.parametrize("words", ["pip install a>=1 <2.0 >=1.a <b> a|b", "find . -exec cat {} ;"])
def test_other_words_are_arguments(project, words):
    assert lint_warnings(lane_with(project, f"command: {json.dumps(words.split())}")) == []


def test_once_on_a_run_that_nothing_needs_gets_one_warning(project):
    [warning] = lint_warnings(lane_with(project, "command: [gen], once: true"))
    assert warning.startswith("lanes/t/cases.yaml:1: the command has `once`, which has no effect")
    assert lint_warnings(lane_with(project, "command: [c], needs: b", "runs: {b: {command: [a], once: true}}")) == []


def test_our_own_lanes_get_none():
    assert [one for lane in lanes_of(lanerunner.load_project(REPOSITORY), []) for one in lint_warnings(lane)] == []
