"""lanerunner as others install it: a wheel, a git URL, the action and the hooks. These need a package index."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml
from harness import REPOSITORY, Sandbox

PARTS = (
    "lanerunner",
    "lanes/public_demo",
    "results",
    "pyproject.toml",
    "README.md",
    ".pre-commit-hooks.yaml",
    "Makefile",
)


@pytest.fixture
def source(project):
    """A git repository of this checkout as it is now."""
    clone = Sandbox(project.root.parent / "source")
    for part in PARTS:
        copy = shutil.copytree if (REPOSITORY / part).is_dir() else shutil.copy
        copy(REPOSITORY / part, clone / part)
    clone.write(".gitignore", "__pycache__/\n")
    clone.commit()
    return clone.root


def shell(script, folder, **env):
    command = ["bash", "-eo", "pipefail", "-c", script]
    env["PIP_COMPILE"] = "0"  # most of what pip would compile is never imported
    return subprocess.run(command, cwd=folder, env={**os.environ, **env}, capture_output=True, text=True)


def test_the_demo_runs_in_an_empty_folder(project, source):
    """pip builds the wheel from the git URL."""
    done = shell(
        f"""{sys.executable} -m venv --without-pip ../venv
        {sys.executable} -m pip --python ../venv install --quiet git+{source.as_uri()}
        rm -rf ../source; . ../venv/bin/activate
        lanerunner init --example public_demo && lanerunner run public_demo --report html=../report.html""",
        project.root,
    )
    assert "Green (4 pass" in done.stdout, done.stderr
    assert list(source.parent.glob("venv/lib/*/site-packages/lanerunner/py.typed"))


def test_make_demo_sets_itself_up(source):
    done = shell("make demo", source)
    assert "Green (4 pass" in done.stdout, done.stderr


def test_the_actions_steps_annotate_and_pass_on_the_exit_code(project, source):
    project.lane("cases: [{id: a b, check: text, run: {command: [echo, x]}, equals: y}]")
    install, run = yaml.safe_load((REPOSITORY / "action.yml").read_text())["runs"]["steps"]
    env = {"GITHUB_ACTIONS": "true", "GITHUB_ACTION_PATH": str(source), "RUNNER_TEMP": str(source.parent)}
    assert shell(install["run"], project.root, EXTRAS="js", **env).returncode == 0
    done = shell(
        run["run"], project.root, ARGS="run 't:a b' --report 'json=$(touch made)'", GITHUB_OUTPUT="said", **env
    )
    assert (done.returncode, project.read("said")) == (1, "exit-code=1\n")
    assert "::error file=lanes/t/cases.yaml,line=1" in done.stdout
    assert not (project / "made").exists()


def test_pre_commit_runs_both_hooks(project, source):
    project.lane("cases: [{id: a, check: text, run: {command: [echo, x]}, equals: x}]")
    project.commit()
    done = shell(
        f"{sys.executable} -m pre_commit try-repo ../source --all-files",
        project.root,
        PRE_COMMIT_HOME=str(source.parent / "home"),
    )
    results = [line.replace(".", "") for line in done.stdout.splitlines() if line.startswith("lanerunner ")]
    assert results == ["lanerunner lintPassed", "lanerunner verify --staticFailed"], done.stdout + done.stderr
    assert "has no pin" in done.stdout
