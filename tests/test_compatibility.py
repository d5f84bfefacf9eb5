"""A pin that a release wrote opens, whole, in every later one. If this fails, mend the code and never the fixture."""

import re
import shutil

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
