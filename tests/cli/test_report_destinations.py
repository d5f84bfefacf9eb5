"""Which files `--report` and `--attest` replace, and what they hold when a command ends without a verdict."""

import json
import os
import subprocess

import pytest
from harness import SCHEMAS
from junitparser import JUnitXml

from lanerunner.cli.destinations import place_of
from lanerunner.reports.kinds import MODULES

GREEN = "cases: [{id: a, check: text, run: {command: [echo, x]}, equals: x}]"
EVERY_KIND = [f"--report={kind}=out/{kind}" for kind in MODULES]


@pytest.mark.parametrize("spec", [GREEN, GREEN.replace("equals: x", "equals: y")])
def test_a_spec_error_replaces_every_earlier_report_and_is_annotated(project, spec):
    project.lane(spec)
    project.cli("run", *EVERY_KIND, code=None)
    project.lane("\ncases:\n  - {id: a, chek: text}")
    said = project.cli("run", *EVERY_KIND, "--annotate=github", code=2).out
    assert said.startswith("::error file=lanes/t/cases.yaml,line=2,")
    assert all("cases.yaml:2:" in project.read(f"out/{kind}") for kind in MODULES)
    assert JUnitXml.fromfile(str(project / "out/junit")).errors
    SCHEMAS["report"].validate(report := json.loads(project.read("out/json")))
    assert report["exit_code"] == 2
    project.lane(GREEN)
    project.cli("run", *EVERY_KIND)
    assert not any("cases.yaml:2:" in project.read(f"out/{kind}") for kind in MODULES)


@pytest.mark.parametrize(
    ("words", "cause"), [(["run", "--nope"], "--nope"), (["run", "u"], "no lane u"), (["rnu"], "no command rnu")]
)
def test_a_mistake_in_the_arguments_is_reported_too_but_not_into_a_users_file(project, words, cause):
    project.lane(GREEN)
    project.cli(*words, "--report", "junit=new.xml", code=2)
    assert cause in project.read("new.xml")
    project.write("notes.md", "mine")
    project.cli(*words, "--report", "markdown=notes.md", "--report", "json=results/t.json", code=2)
    assert (project.read("notes.md"), (project / "results").exists()) == ("mine", False)


@pytest.mark.parametrize("flag", ["--report=markdown=", "--attest="])
@pytest.mark.parametrize("name", ["notes.md", "link"])
def test_a_users_file_is_refused(project, flag, name):
    project.lane(GREEN)
    project.write("notes.md", "## lanerunner notes\n")
    os.symlink("notes.md", project / "link")
    assert f"{name} exists and is not" in project.cli("verify", flag + name, code=2).err
    assert project.read("notes.md") == "## lanerunner notes\n"


def test_an_empty_file_is_replaced(project):
    project.lane(GREEN)
    project.write("made-by-mktemp", "")
    project.cli("run", "--report=json=made-by-mktemp")
    assert json.loads(project.read("made-by-mktemp"))["exit_code"] == 0


def test_json_is_printed_for_a_spec_error_too(project):
    project.lane("cases: [{id: a, check: txet}]")
    report = project.cli("run", "--json", code=2).report
    [problem] = report["problems"]
    assert (report["exit_code"], problem["location"]) == (2, {"file": "lanes/t/cases.yaml", "line": 1})


def test_an_earlier_attestation_does_not_outlive_a_mistake(project):
    project.lane(GREEN)
    project.cli("pin", "t")
    project.commit()
    project.cli("verify", "--attest", "a.json")
    project.cli("verify", "--attest", "a.json", "--nope", code=2)
    assert not (project / "a.json").exists()


@pytest.mark.parametrize("mode", ["a", "w"])
def test_a_report_to_stdout_is_added_to_the_log_and_commands_no_ci_system(project, mode):
    project.lane("cases: [{id: a, check: text, run: {command: 'echo \"##[group]\"; exit 1'}, equals: x}]")
    with open(project / "log", mode) as log:
        print("earlier", file=log, flush=True)
        with project.start("run", "--report=markdown=/dev/stdout", stdout=log, stderr=subprocess.DEVNULL) as process:
            process.wait()
    text = project.read("log")
    assert text.startswith("earlier\nregression")
    assert text.index("## lanerunner: Red") < text.index("\nRed: the content")
    assert ("## [group]" in text, "##[" in text) == (True, False)


def test_the_step_summary_is_added_to(project):
    project.lane(GREEN)
    project.write("summary", "# Build\n")
    project.cli("run", "--report=markdown=summary", env={"GITHUB_STEP_SUMMARY": "summary"})
    assert project.read("summary").startswith("# Build\n## lanerunner: Green")


def test_names_that_differ_by_case_are_one_place_only_where_the_system_says_so(tmp_path):
    (tmp_path / "out").mkdir()
    assert place_of(tmp_path / "out/A.xml") != place_of(tmp_path / "out/a.xml")
    os.symlink("out", tmp_path / "OUT")  # stands in for a file system that ignores case
    assert place_of(tmp_path / "out/A.xml") == place_of(tmp_path / "out/a.xml")


def test_merge_is_not_green_on_shards_that_an_earlier_job_left(project):
    project.lane(GREEN)
    project.commit()
    project.cli("run", "--shard=1/1", "--report=json=s.json")
    project.cli("merge", "s.json")
    project.commit()
    assert "the shards were run at commit" in project.cli("merge", "s.json", code=1).out
    project.lane("cases: [{id: a, chek: text}]")
    project.cli("run", "--shard=1/1", "--report=json=s.json", code=2)
    shard = project.read("s.json")
    said = project.cli("merge", "s.json", "--report=json=s.json", code=2).err
    assert "the run that wrote s.json judged nothing: lanes/t/cases.yaml:1" in said
    assert project.read("s.json") == shard


def test_sarif_has_the_fingerprint_that_github_reads(project):
    project.lane("cases: [{id: a, check: text, for_each: [b, c], run: {command: [echo, x]}, equals: y}]")
    project.cli("run", "--report=sarif=s", code=1)
    results = json.loads(project.read("s"))["runs"][0]["results"]
    assert len({result["partialFingerprints"]["primaryLocationLineHash"] for result in results}) == 2


@pytest.mark.parametrize("flag", ["--report=json=", "--attest="])
def test_a_file_that_a_case_reads_is_refused_however_empty(project, flag):
    project.lane("cases: [{id: a, check: equals, file: d.json, value: {}}]")
    project.write("d.json", "{}")
    assert "d.json is read by a case of the lane t" in project.cli("verify", flag + "d.json", code=2).err
    assert project.read("d.json") == "{}"


def test_an_earlier_report_is_an_input_if_a_case_names_it_but_not_if_a_wildcard_finds_it(project):
    project.lane("cases: [{id: a, check: disjoint, files: '*.json', needles: [hunter22]}]")
    project.write("d.json", "1")
    for _ in range(2):
        project.cli("run", "--report=json=r.json")
    project.lane("cases: [{id: a, check: text, file: r.json, contains: version}]")
    assert "is read by a case" in project.cli("run", "--report=json=r.json", code=2).err


def test_a_run_that_is_killed_leaves_no_earlier_green(project):
    project.lane("cases: {id: a, check: text, run: {command: 'test -z \"$DIE\" || kill -KILL $PPID'}, equals: ''}")
    words = ("run", "--shard", "1/1", "--report", "json=r.json")
    project.cli(*words)
    project.cli(*words, env={"DIE": "1"}, code=-9)
    assert "was killed" in project.cli("merge", "r.json", code=2).err
