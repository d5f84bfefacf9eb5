"""`verify` says "ready to tag" only of a commit whose pins it has reproduced."""

import json
import shutil

import pytest

from lanerunner.files.cache import Cache
from lanerunner.files.disk import slug

SPEC = """
cases:
  - {id: a, check: sha_pin, run: {command: [sh, produce.sh], timeout: 1m}}
  - {id: b, check: equals, file: data, format: json, expected: {file: oracle.json}}
"""
SLOW = """
cases:
  - {id: quick, check: budget, run: {command: 'sleep ${NAP:-0}'}, wall: 2s, sensitivity: network, excuse_up_to: 1m}
"""
CASES = "lanes/t/cases.yaml"


@pytest.fixture
def released(project):
    project.write("produce.sh", "echo one\n")
    project.write("data", "[1]\n")
    project.write("oracle.json", "[1]\n")
    project.lane(SPEC)
    project.cli("pin", "t")
    project.commit()
    return project


def output(project):
    return next(project.root.glob("results/t/outputs/*"))


def attested(project, *arguments, **options):
    project.cli("verify", "--attest", "statement.json", *arguments, **options)
    return json.loads(project.read("statement.json"))


STALE = {
    "has no pin": lambda p: (p / "results/t.json").unlink(),
    "does not parse": lambda p: p.write("results/t.json", "{"),
    "pin of no lane": lambda p: p.write("results/old.json", p.read("results/t.json")),
    "contract.md is not the pinned one": lambda p: p.write("lanes/t/contract.md", "# Less\n"),
    "its run changed": lambda p: p.replace(CASES, "1m", "2m"),
    "c is not in the pin": lambda p: p.write(CASES, SPEC + "  - {id: c, check: sha_pin, file: data}\n"),
    "gone from the spec": lambda p: p.replace(CASES, "  - {id: b", "#"),
    "oracle.json, which is not the pinned one": lambda p: p.write("oracle.json", "[1.0]\n"),
    "meta changed": lambda p: p.write(CASES, "meta: {adr: 1}" + SPEC),
    "is unpinned": lambda p: p.replace("results/t.json", '"pass"', '"unpinned"'),
    "another check or invariant": lambda p: p.replace("results/t.json", '"invariant": null', '"invariant": "safe"'),
    "has no digest": lambda p: p.replace("results/t.json", '"sha256"', '"other"'),
    "doesn't match the pinned digest": lambda p: output(p).write_text("two\n"),
    "is missing": lambda p: output(p).unlink(),
    "belongs to no pinned digest": lambda p: p.write(f"results/t/outputs/{slug('stray')}", "x"),
    "reference.json is damaged": lambda p: p.write("results/t/reference.json", '{"measurement": "calibration"'),
}


@pytest.mark.parametrize("cause", STALE)
def test_each_kind_of_staleness_is_red(released, cause):
    STALE[cause](released)
    said = released.cli("verify", "--static", code=1).said
    assert cause in said and "Not ready to tag" in said


def test_static_runs_nothing_and_ignores_comments_and_line_ends(released):
    released.write("produce.sh", "touch ran\n")
    for file in (CASES, "lanes/t/contract.md", "oracle.json"):
        released.replace(file, "\n", "\r\n")
    released.replace(CASES, "cases:", "cases:  # all of them")
    assert "Nothing was run" in released.cli("verify", "--static").out
    assert not (released / "ran").exists()
    released.cli("verify", "--static", "--attest", "statement.json", code=2)


def test_a_clean_commit_is_ready_and_its_own_reports_do_not_soil_it(released):
    commit = released.git("rev-parse", "HEAD")
    statement = attested(released, "--report", "junit=out/lanes.xml")
    assert statement["subject"][0]["digest"] == {"gitCommit": commit}
    assert statement["predicate"]["result"] == "PASSED"
    assert statement["predicate"]["passedTests"] == ["t:a", "t:b"]
    with open(released / "verify.log", "wb") as log:
        flags = ("--attest", "statement.json", "--report", "junit=out/lanes.xml")
        assert released.start("verify", *flags, stdout=log, stderr=log).wait() == 0
    assert f"Ready to tag {commit[:12]}" in released.read("verify.log")


def test_a_regression_is_attested_as_failed(released):
    released.write("produce.sh", "echo two\n")
    released.commit()
    predicate = attested(released, code=1)["predicate"]
    assert (predicate["result"], predicate["failedTests"]) == ("FAILED", ["t:a"])


def test_a_dirty_tree_is_red_unless_allowed_and_is_never_attested(released):
    released.write("notes.txt", "x")
    assert "notes.txt" in released.cli("verify", code=1).out
    said = released.cli("verify", "--allow-dirty").out
    assert "No commit was judged" in said and "Ready to tag" not in said
    released.write("statement.json", '{"_type": "https://in-toto.io/Statement/v1"}')
    released.cli("verify", "--allow-dirty", "--attest", "statement.json", code=1)
    assert not (released / "statement.json").exists()


@pytest.mark.parametrize(
    "flag",
    [
        "--report=json=results/t.json",
        "--report=json=results/t/reference.json",
        "--report=markdown=lanes/../lanes/t/contract.md",
        "--report=html=pyproject.toml",
        "--attest=results/t.json",
        "--attest=produce.sh",
    ],
)
def test_no_report_or_attestation_replaces_the_projects_files(released, flag):
    assert flag.rpartition("=")[2] in released.cli("verify", flag, code=2).err
    assert not released.git("status", "--porcelain")


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_status_hides_is_dirty_too(released, mark):
    released.git("update-index", mark, "produce.sh")
    released.cli("verify")
    released.write("produce.sh", "echo one # only here\n")
    assert "produce.sh" in released.cli("verify", code=1).out


@pytest.mark.parametrize("folder", ["results", "results/t/outputs"])
def test_a_pin_or_output_that_git_ignores_is_not_in_the_tag(released, folder):
    released.git("rm", "-rq", "--cached", folder)
    released.write(".gitignore", f"/{folder}/\n")
    released.commit()
    assert f"which git ignores:\n  {folder}/" in released.cli("verify", code=1).out


@pytest.mark.parametrize(
    ("deed", "code", "cause"),
    [
        ("echo >> data", 1, "dirty during the run"),
        ("echo >> data; git commit -qam more", 1, "dirty during the run"),
        ("touch litter", 0, "Ready to tag"),
    ],
)
def test_a_tree_that_changes_during_the_run(released, deed, code, cause):
    released.write("produce.sh", f"echo one; {deed}\n")
    released.commit()
    assert cause in released.cli("verify", "--attest", "statement.json", code=code).out
    assert (released / "statement.json").exists() == (code == 0)


def test_outside_git_it_needs_allow_dirty(project):
    project.lane("cases: [{id: a, check: sha_pin, file: lanes/t/contract.md}]")
    project.cli("pin", "t")
    assert "--allow-dirty" in project.cli("verify", code=1).out
    project.cli("verify", "--allow-dirty")


def test_opt_in_lanes_are_left_out_aloud_and_need_a_pin_only_when_named(released):
    released.lane("opt_in: true" + SPEC, "live")
    released.write("lanes/draft/contract.md", "# Some day\n")
    released.commit()
    out = released.cli("verify").out
    assert "left out (opt-in, not named, or another variant): live" in out
    assert "no cases.yaml yet, so not checked: lanes/draft" in out
    assert attested(released)["predicate"]["result"] == "WARNED"
    assert "has no pin" in released.cli("verify", "live", "--static", code=1).out


def test_the_run_is_strict(project):
    project.lane("cases: [{id: a, check: sha_pin, file: lanes/t/contract.md, requires: {env: LIVE}}]")
    project.cli("pin", "t", env={"LIVE": "1"})
    assert project.cli("verify", "--allow-dirty", "--json", code=1).statuses == {"a": "error"}


def test_an_entry_that_was_edited_by_hand_is_not_reproduced(released):
    released.replace("results/t.json", '"bytes": 4', '"bytes": 5')
    assert "is not what its run gives" in released.cli("verify", "--allow-dirty", code=1).out


def test_the_machine_is_never_a_reason_to_pin_again(project):
    project.lane(SLOW)
    project.cli("pin", "t")
    project.commit()
    said = project.cli("verify", env={"NAP": "2.1"}, code=75).said
    assert "Not ready to tag" in said and "lanerunner pin" not in said
    predicate = attested(project, "--allow-infra", env={"NAP": "2.1"})["predicate"]
    assert (predicate["result"], predicate["warnedTests"]) == ("WARNED", ["t:quick"])


def test_a_timeout_is_never_a_reason_to_pin_again(project):
    project.lane("cases: [{id: a, check: sha_pin, run: {command: 'echo one; sleep ${NAP:-0}', timeout: 2s}}]")
    project.cli("pin", "t")
    said = project.cli("verify", "--allow-dirty", env={"NAP": "60"}, code=1).said
    assert "timed out" in said and "lanerunner pin" not in said


def test_a_tree_that_an_earlier_report_made_dirty_is_told_to_ignore_it(project):
    project.lane("cases: {id: a, check: text, run: {command: echo hi}, equals: hi}")
    project.cli("pin", "t")
    project.commit()
    project.cli("run", "--report", "junit=reports/lanes.xml")
    assert "list them in .gitignore" in project.cli("verify", code=1).out
    project.write(".git/info/exclude", "reports\n")
    project.cli("verify")


def test_a_digest_that_is_expected_to_be_wrong_verifies(project):
    project.lane(
        f"cases: {{id: a, check: sha_pin, run: {{command: echo a}}, sha256: '{'a' * 64}', expect_fail: sha256}}"
    )
    project.cli("pin", "t")
    project.cli("verify", "--static")


def test_a_lane_without_a_pin_is_named_and_no_other(project):
    for name in "tu":
        project.lane("cases: {id: a, check: sha_pin, run: {command: echo a}}", name)
    said = project.cli("verify", "--static", "t", code=1).out
    assert "results/t.json is not there" in said and "results/u.json" not in said
    assert "left out (opt-in, not named, or another variant): u" in said


def test_a_cache_entry_serves_only_the_version_that_made_it(project, monkeypatch):
    cache = Cache(project / ".lanerunner")
    cache.put("name", b"payload", b"source")
    assert cache.get("name", b"source") == b"payload"
    monkeypatch.setattr("lanerunner.files.cache.__version__", "99.0")
    assert cache.get("name", b"source") is None


def test_verify_takes_no_spec_from_the_cache(project):
    green = "cases: {id: a, check: text, file: data, contains: right}"
    project.write("data", "right")
    project.lane(green)
    project.cli("pin", "t")
    cache = Cache(project / ".lanerunner")
    parsed = cache.get(CASES, (project / CASES).read_bytes())
    project.lane(green.replace("right", "wrong"))
    cache.put(CASES, parsed, (project / CASES).read_bytes())
    assert project.run()["a"].status == "pass"
    assert project.cli("verify", "--allow-dirty", "--json", code=1).statuses == {"a": "regression"}


def test_verify_keeps_no_scan_of_imports_in_the_cache(project):
    project.write("app.py", "import json\n")
    project.lane("cases: {id: a, check: import_gate, entry: app.py, forbid: [requests]}")
    project.cli("pin", "t")
    shutil.rmtree(project / ".lanerunner/cache")
    project.cli("verify", "--allow-dirty")
    assert not list(project.root.glob(".lanerunner/cache/*"))


@pytest.mark.parametrize(
    ("deed", "cause"),
    [("rm -f notes.txt", "dirty during the run"), ("echo >> notes.txt; rm -rf .git", "git can't tell")],
)
def test_a_run_that_removes_part_of_the_tree_is_not_attested(released, deed, cause):
    released.write("notes.txt", "x")
    released.write("produce.sh", f"echo one; {deed}\n")
    released.commit()
    assert cause in released.cli("verify", "--attest", "statement.json", code=1).out
    assert not (released / "statement.json").exists()


def test_an_opt_in_lane_that_has_a_pin_is_held_to_it_though_it_is_left_out(released):
    released.lane("opt_in: true" + SPEC, "live")
    released.cli("pin", "live")
    released.replace("lanes/live/cases.yaml", "1m", "2m")
    assert "its run changed" in released.cli("verify", "--static", code=1).said
