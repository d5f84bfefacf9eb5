"""The jobs that docs/ci.md shows."""

import re
import shlex
import subprocess

import yaml
from harness import REPOSITORY

from lanerunner.cli.arguments import parse, parser_for

GITHUB, GITLAB = map(yaml.safe_load, re.findall(r"(?s)```yaml\n(.*?)```", (REPOSITORY / "docs/ci.md").read_text())[:2])
SCRIPTS = {name: job["script"][0] for name, job in GITLAB.items() if "script" in job}


def test_each_recipe_has_the_three_jobs_and_their_flags_exist():
    steps = (step.get("with", {}) for job in GITHUB["jobs"].values() for step in job["steps"])
    github = [re.sub(r"\$\{\{.*?\}\}", "x", step["args"]) for step in steps if "args" in step]
    gitlab = [script.removeprefix("lanerunner ").partition("||")[0] for script in SCRIPTS.values()]
    for commands in (github, gitlab):
        request, matrix, release = (parse(parser_for(name), words) for name, *words in map(shlex.split, commands))
        assert all([request.changed, request.against, matrix.variant, release.fresh, release.attest])


def test_the_gitlab_job_hands_on_exit_75_from_under_errexit_in_a_pipeline(project):
    project.lane("""
        cases: {id: a, check: budget, run: {command: sleep 1.2}, wall: 1s, sensitivity: network, excuse_up_to: 1h}
    """)
    env = f"CI_MERGE_REQUEST_DIFF_BASE_SHA={project.commit()}"
    script = f"{env}; set -eo pipefail; : | eval {shlex.quote(SCRIPTS['merge-request'])}; exit 0"
    done = subprocess.run(["bash", "-c", script], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 75, done.stdout + done.stderr
