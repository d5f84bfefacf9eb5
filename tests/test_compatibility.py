"""A pin that a release wrote opens, whole, in every later one. If this fails, mend the code and never the fixture."""

import re
import shutil
import tarfile

import pytest
from harness import REPOSITORY


def test_a_version_1_pin_verifies_and_would_be_written_the_same(project):
    shutil.copytree(REPOSITORY / "tests/fixtures/pin_v1", project.root, dirs_exist_ok=True)
    project.commit()
    ran = project.cli("verify", "--json")
    assert list(ran.statuses.values()) == ["pass"] * 20
    assert "warning" not in ran.err
    shutil.rmtree(project / "results/v1/outputs")
    (project / "results/v1.json").unlink()
    project.cli("pin", "v1")
    changes = project.git("status", "--porcelain").split("\n")
    assert [line for line in changes if not re.fullmatch(r"\?\? .*\.contents", line)] == ["?? results/v1/lane.json"]


def test_a_version_1_pin_still_catches_a_change(project):
    shutil.copytree(REPOSITORY / "tests/fixtures/pin_v1", project.root, dirs_exist_ok=True)
    project.replace("lanes/v1/data/values.json", "0.10]", "0.1]")
    assert "$.numbers[4]: pinned 0.10, now 0.1" in project.cli("run", "v1:canonical", code=1).out


@pytest.mark.quiet
def test_the_lanes_of_release_0_1_verify_unchanged(project, tmp_path):
    """The archive has that release's lanes/, results/ and contracts/, and the source that its import gates read."""
    with tarfile.open(REPOSITORY / "tests/fixtures/release_0.1.tar.xz") as archive:
        archive.extractall(project.root, filter="data")
    project.commit()
    elsewhere = {"cwd": tmp_path}  # in the project's root, `python -m lanerunner` would start the old source
    ran = project.cli("verify", "--root", project.root, "--json", "--allow-infra", **elsewhere)
    assert len(ran.report["lanes"]) == 6
    assert {case["status"] for lane in ran.report["lanes"] for case in lane["cases"]} <= {"pass", "infra"}
    assert all("stopped at its timeout" in line for line in ran.err.splitlines() if line.startswith("warning"))
    project.cli("verify", "--root", project.root, "--static", "framework_parity", **elsewhere)


@pytest.fixture
def additions(project):
    """What release 0.2 added under results/: lane.json, variants, waivers, ratchets, baselines and stored contents."""
    shutil.copytree(REPOSITORY / "tests/fixtures/pin_v1_additions", project.root, dirs_exist_ok=True)
    project.commit()
    return project


def test_the_additions_verify_and_would_be_written_the_same(additions):
    ran = additions.cli("verify", "guarded", "parts", "matrix", "--json")
    assert {name for name, status in ran.statuses.items() if status != "pass"} == {
        "was_green",
        "never_green",
        "held_back",
    }
    assert len(ran.statuses) == 15
    additions.cli("verify", "matrix", "--variant", "new")
    for folder in ("parts/outputs", "matrix", "matrix@new"):
        shutil.rmtree(additions / "results" / folder)
    for file in ("parts.json", "matrix@new.json"):
        (additions / "results" / file).unlink()
    additions.cli("pin", "guarded", "parts", "matrix", "--variant", "new")
    assert additions.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("file", "old", "new", "command", "says"),
    [
        ("score.json", "70.5", "70.4", "run guarded:ratchets", "70.5"),
        ("lanes/parts/a.txt", "two", "2", "run parts:files", "-two"),
        ("lanes/guarded/cases.yaml", "secrets: [TOKEN]\n", "", "verify --static", "secret removed: TOKEN"),
        ("lanes/guarded/cases.yaml", "paths: [app, ", "paths: [", "verify --static", "paths changed"),
    ],
)
def test_the_additions_still_catch_a_change(additions, file, old, new, command, says):
    additions.replace(file, old, new)
    additions.commit()
    assert says in additions.cli(*command.split(), code=1).said


def test_a_waived_case_is_not_told_to_pin_what_pin_leaves_alone(additions):
    assert "remove `waive` and pin" in additions.run("guarded:was_green")["was_green"].next_step
