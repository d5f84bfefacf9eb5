"""Which lanes there are: the setting `lanes` as globs, specs that are no lane's, and pins whose lane is gone."""

import json
import subprocess
import sys

import pytest
from harness import UNPRIVILEGED

import lanerunner
from lanerunner.spec.non_lanes import non_lanes
from lanerunner.spec.project import folder_for_new_lane, lane_folders

SPEC = "cases: [{id: a, check: text, file: $LANE_DIR/contract.md, contains: lane}]\n"
GLOBS = 'lanes = ["evals/**", "packages/*/lanes/*"]\n'


def lanes_in(project, *folders, spec=SPEC):
    for folder in folders:
        project.write(f"{folder}/cases.yaml", spec)
        project.write(f"{folder}/contract.md", "# A lane\n")


def loaded(project):
    return lanerunner.load_project(project.root)


@pytest.mark.parametrize(
    ("setting", "folder", "name"),
    [
        ('["evals/**"]', "evals/math/v1", "math.v1"),
        ('"evals/**"', "evals/math", "math"),
        ('["./packages/*/lanes/*/"]', "packages/api/lanes/smoke", "api.smoke"),
        ('["**/lanes/*"]', "a/b/lanes/c", "a.b.c"),
        ('["**/lanes/*"]', "lanes/c", "c"),
        ('["packages/*/evals"]', "packages/api/evals", "api"),
        ('["evals/lane-*-v[0-9]"]', "evals/lane-math-v2", "math.2"),
        ('["evals/*"]', "evals/v1.2", "v1.2"),
        ('["checks/smoke"]', "checks/smoke", "smoke"),
        ('"[old] lanes"', "[old] lanes/a", "a"),
    ],
)
def test_a_name_is_what_the_wildcards_matched(project, setting, folder, name):
    project.write("lanerunner.toml", f"lanes = {setting}")
    (project / folder).mkdir(parents=True)
    assert folder_for_new_lane(loaded(project), name) == folder
    lanes_in(project, folder)
    assert lane_folders(loaded(project)) == {folder: name}
    assert project.run(name)["a"].status == "pass"
    assert non_lanes(loaded(project)).warnings() == []


def test_what_is_no_lane(project):
    project.write("lanerunner.toml", 'lanes = ["evals/**", "evals/a/*", "!evals/drafts"]')
    lanes_in(project, "evals/a", "evals/a/b", "evals/drafts/c", "evals/node_modules/d", "evals/env/e")
    project.write("evals/env/pyvenv.cfg", "")
    project.write("evals/a/fixtures/cases.yaml", "not: a spec")
    (project / "evals/loop").symlink_to(".")
    assert lane_folders(loaded(project)) == {"evals/a": "a", "evals/a/b": "a.b"}
    assert non_lanes(loaded(project)).warnings() == []


def test_two_lanes_of_one_name_are_a_spec_error(project):
    project.write("lanerunner.toml", GLOBS)
    lanes_in(project, "evals/api/smoke", "packages/api/lanes/smoke")
    with pytest.raises(lanerunner.SpecError, match=r"two lanes have the name api\.smoke, this one and evals/api/smoke"):
        project.run()


@pytest.mark.parametrize("setting", ["[]", "[1]", '["!a/*"]', '["../*"]', '["/abs/*"]', '["results/*"]'])
def test_bad_globs(project, setting):
    project.write("lanerunner.toml", f"lanes = {setting}")
    with pytest.raises(lanerunner.LanerunnerError, match=r"lanerunner\.toml: lanes "):
        loaded(project)


@pytest.mark.parametrize(
    ("files", "warned"),
    [
        (["lanes/evals/billing/cases.yaml"], "lanes/evals/billing/cases.yaml is no lane's spec"),
        (["lanes/cases.yml"], "lanes/cases.yml is no lane's spec"),
        (["lanes/.old/cases.yaml"], "lanes/.old/cases.yaml is no lane's spec"),
        (["lanes/t/v2/cases.yaml", "lanes/t/v2/contract.md"], "lanes/t/v2/cases.yaml is no lane's spec"),
        (["lanes/u/case.yaml", "lanes/u/contract.md"], "1 contract with no cases.yaml yet, so not checked: lanes/u"),
        (["lanes/t/fixtures/cases.yaml", "lanes/t/docs/contract.md", "other/cases.yaml"], None),
    ],
)
def test_a_stray_spec_gets_a_warning_when_no_lane_is_named(project, files, warned):
    lanes_in(project, "lanes/t")
    for file in files:
        project.write(file, SPEC)
    warnings = lanerunner.run_lanes(loaded(project)).warnings
    assert [warning.startswith(warned) for warning in warnings] == ([True] if warned else [])
    assert lanerunner.run_lanes(loaded(project), ["t"]).warnings == ()


def test_commands_tell_of_a_stray_in_another_package(project):
    project.write("lanerunner.toml", GLOBS)
    lanes_in(project, "evals/a", "packages/api/lanes/too/deep", "packages/api/fixtures/elsewhere")
    project.cli("pin", "a")
    for words in (["lint"], ["run"], ["verify", "--static"]):
        said = project.cli(*words, code=int("verify" in words)).said
        assert "packages/api/lanes/too/deep/cases.yaml" in said
        assert "elsewhere" not in said
    assert "deep" not in project.cli("lint", "a").said


def test_a_pin_whose_lane_is_gone_is_red_unless_lanes_are_named(project):
    lanes_in(project, "lanes/t", "lanes/billing")
    project.cli("pin", "--all")
    project.write("results/metrics.json", '{"loss": 0.1}')
    assert lanerunner.run_lanes(loaded(project)).exit_code == 0
    (project / "lanes/billing/cases.yaml").unlink()
    report = lanerunner.run_lanes(loaded(project))
    assert report.exit_code == 1
    assert [problem.message for problem in report.problems] == ["results/billing.json is the pin of no lane"]
    assert lanerunner.run_lanes(loaded(project), ["t"]).exit_code == 0
    assert project.cli("verify", "t", "--static", "--json").report["left_out"] == ["billing"]
    project.cli("run", "--shard", "1/1", "--report", "json=shard.json", code=1)
    assert "the pin of no lane" in project.cli("merge", "shard.json", code=1).said
    words = [sys.executable, "-m", "pytest", "--lanes", "-p", "no:cacheprovider"]
    assert "1 failed, 1 passed" in subprocess.run(words, cwd=project.root, capture_output=True, text=True).stdout


def test_init_audit_kits_and_reports_follow_the_globs(project, tmp_path):
    project.write("lanerunner.toml", GLOBS + "[defaults.env]\n'A \"B' = 'é'\n")
    project.write("packages/api/README", "")
    assert "packages/api/lanes/smoke/cases.yaml" in project.cli("init", "api.smoke", "--", "echo", "hi").out
    control = "controls: [{id: emptied, edit: {file: $LANE_DIR/contract.md, write: x}, fails: a}]"
    lanes_in(project, "evals/math/v1", spec=SPEC + control)
    project.cli("pin", "--all")
    project.write(".gitignore", "evals/\n")
    project.commit()
    project.cli("audit", "math.v1")
    assert "inside the lane math.v1" in project.cli("run", "--report", "json=evals/math/v1/r.json", code=2).err
    project.cli("kit", "pack", "api.smoke", tmp_path / "kit")
    project.cli("verify", "--static", cwd=tmp_path / "kit")


def test_init_refuses_a_name_that_no_glob_gives(project):
    project.write("lanerunner.toml", 'lanes = ["packages/*/lanes/*"]')
    assert "a part for each wildcard" in project.cli("init", "smoke", "--", "echo", "hi", code=2).err


def test_bisect_takes_todays_spec_from_its_folder(project):
    project.write("lanerunner.toml", GLOBS)
    project.write("answer", "yes")
    good = project.commit()
    project.write("answer", "no")
    bad = project.commit()
    lanes_in(project, "evals/math/v1", spec="cases: [{id: a, check: text, file: answer, equals: 'yes'}]")
    assert f"first red commit: {bad}" in project.cli("bisect", "math.v1", "--good", good).out


def test_a_package_whose_lanes_the_globs_take_in_is_not_a_root(project, monkeypatch):
    project.write("lanerunner.toml", GLOBS)
    lanes_in(project, "packages/api/lanes/smoke", "examples/demo/lanes/own")
    for start, root in (("packages/api/lanes/smoke", "."), ("examples/demo", "examples/demo")):
        monkeypatch.chdir(project / start)
        assert lanerunner.load_project().root == project / root


def test_a_folder_that_is_excluded_as_the_problem_says_is_no_stray(project):
    lanes_in(project, "lanes/t", "lanes/.old")
    project.cli("pin", "t")
    assert "add !lanes/.old to that setting" in project.cli("verify", "--static", code=1).out
    project.write("lanerunner.toml", 'lanes = ["lanes/*", "!lanes/.old"]')
    project.cli("verify", "--static")


@pytest.mark.parametrize("mode", [0o000, 0o600, 0o300])
def test_verify_refuses_a_folder_among_the_lanes_that_it_cannot_read(project, mode):
    lanes_in(project, "lanes/t", "lanes/evals/billing")
    project.cli("pin", "t")
    (project / "lanes/evals").chmod(mode)
    try:
        assert "lanes/evals can't be read" in project.cli("verify", "--static", code=1, under=UNPRIVILEGED).out
    finally:
        (project / "lanes/evals").chmod(0o755)


def test_contracts_without_a_spec_are_counted_and_the_attestation_is_warned(project):
    lanes_in(project, "lanes/t")
    for name in "abcde":
        project.write(f"lanes/{name}/contract.md", "# To do\n")
    project.cli("pin", "t")
    project.commit()
    for names in ([], ["t"]):
        ran = project.cli("verify", *names, "--attest", ".lanerunner/a.json")
        line = "5 contracts with no cases.yaml yet, so not checked: lanes/a, lanes/b, lanes/c, and 2 more"
        assert (line in ran.said) == (not names)
        predicate = json.loads(project.read(".lanerunner/a.json"))["predicate"]
        assert (predicate["result"], predicate["warnedTests"][0]) == ("WARNED", "lanes/a/contract.md (no spec yet)")
