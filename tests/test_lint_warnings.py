"""Warnings about commands that can succeed without doing their work."""

import json

import pytest
from harness import REPOSITORY

import lanerunner
from lanerunner.workflows.lint import lint_warnings, warnings_for_pin, warnings_for_run
from lanerunner.workflows.selection import lanes_of

LOST, MISREAD = "lint pin", "lint pin run"


def warnings(project):
    [lane] = lanes_of(lanerunner.load_project(project.root), ["t"])
    return {"lint": lint_warnings(lane), "pin": warnings_for_pin(lane), "run": warnings_for_run(lane)}


@pytest.mark.parametrize(
    ("run", "commands", "says"),
    [
        ("command: gen | sort", LOST, "has a pipeline, of which only the last part can fail it; add `shell: bash`"),
        ("command: gen -a; cat out", LOST, "carries on if `gen -a` fails; add `shell: bash`"),
        ("command: [bash, -c, gen | sort]", LOST, "write the command as one string, with `shell: bash`"),
        ("command: gen &> log", MISREAD, "has &>, which is bash's syntax"),
        ("command: gen &> log, shell: sh", MISREAD, "has &>"),
        ("command: [sort, <, in.txt]", MISREAD, "no shell reads < and the program gets it as an argument; use `stdin`"),
        ("command: [sort, <in.txt]", MISREAD, "no shell reads <in.txt"),
        ("command: [sh, -c, gen <<< a]", MISREAD, "is bash's syntax and not sh's; write the command as one string"),
        ("command: [sh, -ec, gen | sort]", LOST, "has a pipeline"),
        ("command: [env, A=1, /bin/bash, -l, -c, gen; cat out]", LOST, "carries on if `gen` fails"),
        ("command: [sh, -ec, gen; cat out]", "", ""),
        ("command: [pip, install, '<2.0', '>=1.a']", "", ""),
        ("command: [make], workspace: ., cwd: app", MISREAD, "not in its workspace, since `cwd` starts at the root"),
        ("command: [make], workspace: ., cwd: $LANE_OUT/app", "", ""),
        ("command: [gen], once: true", "lint", "has `once`, which has no effect"),
        ("command: gen | sort, shell: sh", "", ""),
        ("command: gen |& sort; cat out, shell: bash", "", ""),
        ("command: [bash, -eo, pipefail, -c, gen | sort]", "", ""),
        ("command: [echo, a | b; c > d]", "", ""),
        ("call: 'a:b', args: ['|', c]", "", ""),
    ],
)
def test_which_command_warns_of_what(project, run, commands, says):
    project.lane(f"cases: {{id: a, for_each: [x, y], check: sha_pin, run: {{{run}}}}}")
    for command, found in warnings(project).items():
        assert [says in warning for warning in found] == ([True] if command in commands else [])
        assert all(warning.startswith("lanes/t/cases.yaml:1: the command of a ") for warning in found)


def test_a_needed_run_is_read_too_and_a_default_shell_counts(project):
    spec = "runs: {b: {command: a | b, once: true}}\ncases: {id: a, check: sha_pin, run: {command: c, needs: b}}\n"
    project.lane(spec)
    [warning] = warnings(project)["lint"]
    assert warning.startswith("lanes/t/cases.yaml: the run b has a pipeline")
    project.lane(spec + "defaults: {shell: bash}")
    assert warnings(project)["lint"] == []


def test_the_commands_print_them_and_stay_green(project):
    project.lane("""
        cases:
          - {id: a, check: text, run: {command: "false | echo a"}, equals: a}
          - {id: b, check: text, run: {command: [echo, a, '>', b]}, contains: a}
    """)
    assert len(json.loads(project.cli("lint", "--json").out)["warnings"]) == 2
    pinned, ran = project.cli("pin", "t").said, project.cli("run").said
    assert (pinned.count("has a pipeline"), pinned.count("no shell reads >")) == (1, 1)
    assert (ran.count("has a pipeline"), ran.count("no shell reads >")) == (0, 1)


def test_our_own_lanes_get_none():
    assert [one for lane in lanes_of(lanerunner.load_project(REPOSITORY), []) for one in lint_warnings(lane)] == []


def test_a_warning_about_one_items_data_stays(project):
    project.write("plain.csv", "a,b\n1,2\n")
    project.write("spaced.csv", "a, b\n1, 2\n")
    expect = "expect: {path: '$[*].a', min: 1}"
    project.lane(f"cases: {{id: a, for_each: [plain, spaced], check: assert, file: $LANE_ITEM.csv, {expect}}}")
    assert [bool(case.warnings) for case in project.run().values()] == [False, True]
