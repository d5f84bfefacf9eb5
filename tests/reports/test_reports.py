"""The terminal, annotations and report files."""

import json
import os
import pty
import re
import subprocess

import pytest
from junitparser import Error, Failure, JUnitXml, Skipped

from lanerunner import CaseResult, LaneResult, Location, Report, Status
from lanerunner.reports import json_report, markdown

HOSTILE = r"\x1b[31m\x00\ufffe </pre><script>go()</script> ]]> ```\n::stop-commands::x\r::error::y\n\u00a0::notice::z ##[group] ##VSO[task.complete] 100%"  # noqa: E501


@pytest.fixture
def mixed(project):
    """One case of each status, the infra one first."""
    project.write("say.py", f"print('{HOSTILE}')")
    project.write("app.py", "import os\nimport requests\n")
    project.lane("""
        review: [Read the prose.]
        cases:
          - {id: slow, check: budget, run: {command: [sleep, 1.2]}, wall: 1s, sensitivity: network, excuse_up_to: 1h}
          - {id: fine, check: text, run: {command: [echo, x]}, equals: x}
          - {id: "a,b;c]", check: text, run: {command: "python3 say.py >&2; exit 1"}, equals: x}
          - {id: gate, check: import_gate, entry: app.py, forbid: [requests]}
          - {id: lost, check: text, file: nowhere, equals: x}
          - {id: needy, check: text, file: app.py, equals: x, requires: {env: NOT_SET}}
    """)
    return project


def test_the_log_puts_content_first_and_infra_apart(mixed):
    said = mixed.cli("run", code=1).out
    assert re.findall(r"(?m)^== (\w+)", said) == ["Content", "Infra", "Skipped"]
    assert said.splitlines()[1].split()[:2] == ["pass", "t:fine"]
    assert "review: t: Read the prose." in said
    assert "next: provide or mend that input, then: lanerunner run t:lost" in said
    assert said.splitlines()[-1].startswith(
        "Red: the content diverges (2 regression, 1 error, 1 infra, 1 skipped, 1 pass;"
    )
    assert all(line.isprintable() for line in said.replace("\xa0", " ").split("\n"))


def test_github_gets_one_annotation_per_case_and_no_command_from_an_output(mixed):
    ran = mixed.cli("run", "--json", env={"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "summary"}, code=1)
    commands = [line.strip() for line in ran.said.splitlines() if line.strip().startswith("::")]
    assert [command.split("::")[1] for command in commands] == [
        "error file=lanes/t/cases.yaml,line=5,title=regression t%3Aa%2Cb;c]",
        "error file=app.py,line=2,title=regression t%3Agate",
        "error file=lanes/t/cases.yaml,line=7,title=error t%3Alost",
        "warning file=lanes/t/cases.yaml,line=3,title=infra t%3Aslow",
        "warning file=lanes/t/cases.yaml,line=8,title=skipped t%3Aneedy",
    ]
    assert "100%25" in commands[0]
    assert not re.search(r"(?i)##(vso)?\[", ran.said)
    assert "##[group]" in ran.cases["a,b;c]"]["divergence"]
    summary = mixed.read("summary")
    assert len(re.findall(r"(?m)^\| t \|", summary)) == 6
    assert "````text" in summary


def test_azure_gets_its_own_escapes_and_paths_from_the_top_of_the_checkout(mixed):
    subprocess.run(["git", "init", "-q", mixed.root.parent], check=True)
    said = mixed.cli("run", "t:a,b;c]", env={"TF_BUILD": "True"}, code=1).said
    [command] = [line for line in said.split("\n") if "##vso[" in line.lower()]
    assert command.startswith("##vso[task.logissue type=error;sourcepath=my projéct/lanes/t/cases.yaml;linenumber=5]")
    assert command.lower().count("##vso[") == 1
    assert "100%AZP25" in command
    assert "##vso[" not in mixed.cli("run", "t:lost", "--annotate=none", env={"TF_BUILD": "True"}, code=1).said


def test_each_report_file_is_what_its_reader_expects(mixed):
    mixed.cli("run", *(f"--report={kind}=new/{kind}" for kind in ("junit", "sarif", "gitlab", "json")), code=1)
    [suite] = JUnitXml.fromfile(str(mixed / "new/junit"))
    kinds = {case.name: [type(result) for result in case.result] for case in suite}
    assert kinds == {
        "slow": [Skipped],
        "fine": [],
        "a,b;c]": [Failure],
        "gate": [Failure],
        "lost": [Error],
        "needy": [Skipped],
    }
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (6, 2, 1, 2)
    [run] = json.loads(mixed.read("new/sarif"))["runs"]
    assert [result["level"] for result in run["results"]] == ["error"] * 3 + ["warning"] * 2
    assert {result["ruleId"] for result in run["results"]} <= {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    entries = json.loads(mixed.read("new/gitlab"))
    assert len({entry["fingerprint"] for entry in entries}) == 5
    assert entries[1]["location"] == {"path": "app.py", "lines": {"begin": 2}}
    assert json_report.render(json_report.parse(mixed.read("new/json"))) == mixed.read("new/json")


def test_a_stale_pin_is_red_in_junit_too(project):
    project.lane("cases: [{id: a, check: text, run: {command: [echo]}, equals: ''}]")
    project.cli("verify", "--static", "--report=junit=j.xml", code=1)
    assert JUnitXml.fromfile(str(project / "j.xml")).errors == 1


@pytest.mark.parametrize("report", ["junit=taken/j.xml", "junit=lanes", "junti=j.xml", "junit"])
def test_report_paths_are_checked_before_the_run(project, report):
    project.write("taken", "a file")
    project.lane("cases: [{id: a, check: text, run: {command: [touch, ran]}, equals: ''}]")
    assert "--report" in project.cli("run", "--report", report, code=2).err
    assert not (project / "ran").exists()


def test_the_step_summary_drops_messages_before_cases():
    cases = (CaseResult(f"case{n}", "text", Status.REGRESSION, Location("f"), "x" * 900) for n in range(10_000))
    report = Report(1, (LaneResult("t", tuple(cases)),))
    summary = markdown.summary(report)
    assert len(summary) <= markdown.SUMMARY_LIMIT
    assert len(set(re.findall(rb"case\d+", summary))) == 10_000
    assert len(markdown.summary(report, 5000)) <= 5000


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_shows_what_is_running_and_honours_no_color(project, no_color):
    project.lane(
        "cases: [{id: a, check: text, run: {command: 'until [ -e go ]; do sleep 0.05; done', timeout: 1m}, equals: ''}]"
    )
    ours, theirs = pty.openpty()
    shown = b""
    with project.start("run", stdout=theirs, env={"TERM": "xterm", "NO_COLOR": no_color}):
        while b"1 pass" not in shown and b"1 error" not in shown:
            shown += os.read(ours, 4096)
            if re.search(rb"running +\d+\.\ds t:a", shown):
                project.write("go", "")
    os.close(ours)
    os.close(theirs)
    assert b"Green" in shown
    assert (b"\x1b[32m" in shown) == (not no_color)


def test_a_reader_that_leaves_does_not_change_the_exit_code(project):
    project.lane("cases: [{id: a, check: text, run: {command: [echo]}, equals: ''}]")
    with project.start("run") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
