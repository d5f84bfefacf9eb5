"""The jobs that docs/ci.md shows."""

import re
import shlex
import subprocess

import yaml
from harness import REPOSITORY

from lanerunner.cli.arguments import parse, parser_for

BLOCKS = re.findall(r"(?s)```yaml\n(.*?)```", (REPOSITORY / "docs/ci.md").read_text())
GITHUB, GITLAB, AZURE = map(yaml.safe_load, BLOCKS[:3])
SCRIPTS = {name: "; ".join(job["script"]) for name, job in GITLAB.items() if "script" in job}


def test_each_recipe_has_the_three_jobs_and_their_flags_exist():
    steps = (step.get("with", {}) for job in GITHUB["jobs"].values() for step in job["steps"])
    github = [re.sub(r"\$\{\{.*?\}\}", "x", step["args"]) for step in steps if "args" in step]
    gitlab = re.findall(r"lanerunner ([^;|]*)", "; ".join(SCRIPTS.values()))
    for commands in (github, gitlab):
        parsed = [parse(parser_for(name), words) for name, *words in map(shlex.split, commands)]
        pins, request, matrix, release = parsed
        assert all([pins.static, request.changed, request.against, matrix.variant, release.attest])


def test_the_gitlab_job_hands_on_exit_75_from_under_errexit_in_a_pipeline(project, tmp_path):
    """Only the job's first run is slow, so the race that follows is short."""
    project.write("app.sh", f"if rm {tmp_path}/slow; then sleep 1.2; else sleep 0.02; fi")
    project.lane("""
        cases: {id: a, check: budget, run: {command: sh app.sh}, wall: 1s, sensitivity: network, excuse_up_to: 1h}
    """)
    project.cli("pin", "t")
    (tmp_path / "slow").touch()
    env = f"CI_MERGE_REQUEST_DIFF_BASE_SHA={project.commit()}"
    script = f"{env}; set -eo pipefail; : | eval {shlex.quote(SCRIPTS['merge-request'])}; exit 0"
    done = subprocess.run(["bash", "-c", script], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 75, done.stdout + done.stderr


def test_every_job_has_the_history():
    own = yaml.safe_load((REPOSITORY / ".github/workflows/ci.yml").read_text())
    assert {job["steps"][0]["with"]["fetch-depth"] for one in (GITHUB, own) for job in one["jobs"].values()} == {0}
    assert GITLAB["variables"]["GIT_DEPTH"] == "0"
    assert AZURE["steps"][0]["fetchDepth"] == 0


def test_the_base_branch_leaves_out_what_others_merged_meanwhile(project):
    for name in ("ours", "theirs"):
        project.lane(f"paths: [{name}]\ncases: {{id: {name}, check: text, file: {name}, contains: x}}", name)
        project.write(name, "x")
    project.commit()
    for name, start in (("ours", ("-b", "topic")), ("theirs", ("main",))):
        project.git("checkout", "-q", *start)
        project.write(name, "xx")
        project.commit()
    project.git("update-ref", "refs/remotes/origin/main", "main")
    project.git("checkout", "-q", "--detach")
    project.git("merge", "-q", "--no-edit", "topic")
    job = GITHUB["jobs"]["pull-request"]
    base = re.sub(r"\$\{\{.*?\}\}", "main", job["env"]["BASE"])
    arguments = shlex.split(job["steps"][2]["with"]["args"].replace("${{ env.BASE }}", base))
    assert project.cli(*arguments, "--json").statuses == {"ours": "pass"}
