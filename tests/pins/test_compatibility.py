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
    assert [line for line in changes if not re.fullmatch(r"\?\? .*\.contents", line)] == [
        "?? results/v1/lane.json",
        "?? results/v1/scores.json",
    ]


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
    assert additions.git("status", "--porcelain") == "?? results/guarded/scores.json"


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


@pytest.fixture
def release_0_2(project, tmp_path):
    """Unpacks one folder of what release 0.2 wrote into the project.

    `own` has that release's lanes/, results/ and contracts/, without the source that two of them read.
    `small` has two synthetic lanes. Of its lane `known` there are a `kit`, and the `reports` of two shards.
    """
    with tarfile.open(REPOSITORY / "tests/fixtures/release_0.2.tar.xz") as archive:
        archive.extractall(tmp_path / "release", filter="data")
    return lambda folder: shutil.copytree(tmp_path / "release" / folder, project.root, dirs_exist_ok=True)


@pytest.mark.quiet
def test_the_lanes_of_release_0_2_verify_unchanged(project, release_0_2):
    release_0_2("own")
    project.commit()
    project.cli("verify", "--static")
    lanes = ["eval_gates", "fixture_oracles", "golden_evals", "http_service", "offline_replay", "public_demo"]
    ran = project.cli("verify", *lanes, "--json", "--allow-infra")
    statuses = [case["status"] for lane in ran.report["lanes"] for case in lane["cases"]]
    assert len(statuses) == 75
    assert set(statuses) <= {"pass", "infra"}


def test_a_lane_frozen_by_0_2_is_red_only_for_listed_breaks_and_follows_their_steps(project, release_0_2):
    release_0_2("small")
    project.cli("verify", "--static")
    results = project.run("sealed")
    assert results["holdout"].status == "pass"
    assert "`shell: sh`" in results["counts"].next_step
    project.replace("lanes/sealed/cases.yaml", 'wc -l"}', 'wc -l", shell: sh}')
    project.replace("lanes/sealed/cases.yaml", "id: quiet,", "id: quiet, allow_unchecked: true,")
    project.cli("pin", "sealed", code=2)
    project.cli("pin", "sealed", "--reason", "as it was under 0.2")
    project.commit()
    project.cli("verify", "sealed")


def test_a_kit_of_0_2_verifies(project, release_0_2):
    release_0_2("kit")
    assert "known" in project.cli("verify", "--allow-dirty", "--allow-infra").out


def test_the_reports_of_0_2_merge_with_their_waivers(project, release_0_2):
    release_0_2("reports")
    project.write("lanerunner.toml", "")
    cases = project.cli("merge", "shard-1.json", "shard-2.json", "--json").cases
    waiver = {"reason": "known", "until": "2999-01-01"}
    assert [case.get("waived") for case in cases.values()] == [None, waiver, waiver, None]
    assert cases["quick"]["details"]["measurement"]["wall"] > 0


def test_a_lane_frozen_by_0_2_gains_the_digest_of_its_rows_without_a_reason(project, release_0_2):
    release_0_2("small")
    assert "gains the digest of $LANE_OUT_unseal/rows.jsonl" in project.cli("pin", "sealed:holdout").out
    project.replace("lanes/sealed/holdout.sealed", "2", "3")
    assert "got other rows" in project.cli("run", "sealed:holdout", code=1).out
    assert "is frozen" in project.cli("pin", "sealed:holdout", "--reason", "easier", code=1).out


@pytest.fixture
def release_0_3(project):
    """What release 0.3 added: goldens with reasons, inputs, scores, noisy rows, and a reference with a factor."""
    shutil.copytree(REPOSITORY / "tests/fixtures/release_0.3", project.root, dirs_exist_ok=True)
    project.commit()
    return project


def test_the_pins_of_0_3_verify_and_would_be_written_the_same(release_0_3):
    lanes = "answers", "prints", "sealed"
    release_0_3.cli("verify", "--static")
    assert list(release_0_3.cli("verify", *lanes, "--json").statuses.values()) == ["pass"] * 5
    release_0_3.cli("pin", *lanes)
    assert release_0_3.git("status", "--porcelain") == ""


def test_the_scores_inputs_and_factor_of_0_3_are_read(release_0_3):
    shown = release_0_3.cli("history").out
    assert "0.667" in shown and "50% slower" in shown and "reason: checks more" in shown
    release_0_3.replace("shout.sh", "a-z A-Z", "a-y A-Y")
    assert "shout.sh" in release_0_3.cli("run", "prints", code=1).out
