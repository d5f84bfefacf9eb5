"""A lane's commands can't reach the user's repository by accident."""

import subprocess

import pytest

from lanerunner.model import REPOSITORY_VARIABLES


def test_git_in_a_workspace_finds_no_repository(project):
    project.lane("cases: {id: a, check: text, run: {workspace: task, command: git reset --hard}, contains: HEAD}")
    project.write("task/a.py", "x = 1\n")
    project.write("notes.txt", "one\n")
    project.commit()
    project.write("notes.txt", "a day of work\n")
    assert "not a git repository" in project.run()["a"].divergence
    assert project.read("notes.txt") == "a day of work\n"


def test_the_variables_of_a_hook_reach_a_command_only_if_it_names_them(project, monkeypatch):
    project.lane("""
        cases:
          - {id: plain, check: text, run: {command: 'echo "[$GIT_DIR]" $GIT_CONFIG_COUNT'}, equals: "[] 0"}
          - {id: inherited, check: text, run: {command: echo $GIT_DIR, inherit_env: GIT_DIR}, equals: hook}
          - {id: set, check: text, run: {command: echo $GIT_DIR, env: {GIT_DIR: "${env:GIT_DIR}"}}, equals: hook}
    """)
    monkeypatch.setenv("GIT_DIR", "hook")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "0")
    assert [case.status for case in project.run().values()] == ["pass"] * 3


def test_every_variable_that_git_calls_local_is_known():
    local = subprocess.check_output(["git", "rev-parse", "--local-env-vars"], text=True).split()
    assert {name for name in local if not name.startswith("GIT_CONFIG")} <= REPOSITORY_VARIABLES


def test_a_workspace_that_is_a_linked_work_tree_is_cut_off_from_its_repository(project):
    project.write("a.txt", "one\n")
    project.commit("one")
    project.git("worktree", "add", "-q", "-b", "topic", "task")
    project.lane(
        "cases: {id: a, check: text, run: {workspace: task, command: git commit --allow-empty -m two}, equals: x}"
    )
    assert "not a git repository" in project.run()["a"].divergence
    assert project.git("log", "--format=%s", "topic") == "one"


def test_scratch_puts_lane_out_in_the_project_where_git_still_finds_nothing(project):
    project.write("lanerunner.toml", 'scratch = "build"')
    project.write("build/runs/mine.txt", "mine")
    project.lane("""
        cases:
          - {id: place, check: text, run: {command: echo "$LANE_OUT"}, matches: projéct/build/}
          - {id: git, check: text, run: {command: 'cd "$LANE_OUT"; git status || echo none'}, equals: none}
    """)
    project.commit()
    assert [case.status for case in project.run().values()] == ["pass", "pass"]
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("workspace", ["task", "tmp"])
def test_a_temporary_folder_inside_the_checkout_leads_git_nowhere(project, workspace):
    run = f"{{workspace: {workspace}, command: git reset --hard}}"
    project.lane(f"cases: {{id: a, check: text, run: {run}, contains: HEAD}}")
    for name in ("task/a", "tmp/a", "notes.txt"):
        project.write(name, "one\n")
    project.commit()
    project.write("notes.txt", "a day of work\n")
    assert "not a git repository" in project.cli("run", env={"TMPDIR": str(project / "tmp")}, code=1).out
    assert project.read("notes.txt") == "a day of work\n"


def test_the_copy_of_a_repository_forgets_where_its_work_tree_was(project):
    project.lane("cases: {id: a, check: text, run: {workspace: ., command: git reset -q --hard; cat f}, equals: one}")
    project.write("f", "one\n")
    project.commit()
    project.git("config", "core.worktree", str(project.root))
    project.write("f", "a day of work\n")
    assert project.run()["a"].status == "pass"
    assert project.read("f") == "a day of work\n"


def test_links_in_a_workspace_lead_to_the_copy_whichever_way_they_go(project):
    project.write("task/a", "one\n")
    (project / "task/here").symlink_to(".")
    (project / "task/round").symlink_to("../task/a")
    project.lane('cases: {id: a, check: text, run: {workspace: task, command: cat round here/a}, equals: "one\\none"}')
    assert project.run()["a"].divergence is None
