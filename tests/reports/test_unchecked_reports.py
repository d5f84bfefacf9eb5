"""Every report lists what a passing case left unchecked, and warnings reach a quiet log and the annotations."""

import json

import pytest

from lanerunner import CaseResult, LaneResult, Location, Report, Status, render_report
from lanerunner.reports import annotations, attestation, json_report, terminal

PLACE = Location("lanes/t/cases.yaml", 3)
PARTLY = CaseResult("partly", "text", Status.PASS, PLACE, unchecked=("the gap",), warnings=("of the case",))
WHOLE = CaseResult("whole", "text", Status.PASS, PLACE)
REPORT = Report(0, (LaneResult("t", (PARTLY, WHOLE), warnings=("of the lane",)),), warnings=("of the run",))


@pytest.mark.parametrize("kind", ["json", "junit", "sarif", "gitlab", "markdown", "html"])
def test_each_kind_lists_the_gap(kind):
    assert "the gap" in render_report(REPORT, kind)


def test_the_json_report_reads_back_with_or_without_the_field():
    assert json_report.parse(json_report.render(REPORT)) == REPORT
    older = json.loads(json_report.render(REPORT))
    del older["lanes"][0]["cases"][0]["unchecked"]
    assert json_report.parse(json.dumps(older)).lanes[0].cases[0].unchecked == ()


def test_a_quiet_log_has_gaps_and_warnings():
    assert list(terminal.details(REPORT, lambda text, style: text, quiet=True)) == [
        "unchecked: t:partly: the gap",
        "warning: of the run",
        "warning: t: of the lane",
        "warning: t:partly: of the case",
    ]
    assert terminal.closing_line(REPORT, lambda text, style: text).startswith("Green, with parts unchecked (2 pass")


def test_annotations_have_gaps_before_warnings():
    assert list(annotations.github(REPORT)) == [
        "::warning file=lanes/t/cases.yaml,line=3,title=unchecked t%3Apartly::unchecked t:partly: the gap",
        "::warning title=lanerunner::lanerunner: of the run",
        "::warning title=t::t: of the lane",
        "::warning file=lanes/t/cases.yaml,line=3,title=t%3Apartly::t:partly: of the case",
    ]
    assert list(annotations.azure(REPORT))[1] == "##vso[task.logissue type=warning]lanerunner: of the run"


def test_an_attestation_is_warned():
    predicate = json.loads(attestation.render(REPORT, "p", "0" * 40, {}, {}, ()))["predicate"]
    assert predicate["result"] == "WARNED"
    assert (predicate["passedTests"], predicate["warnedTests"]) == (["t:whole"], ["t:partly (unchecked: the gap)"])


def test_sarif_doubles_braces_and_has_a_rule_for_a_gap():
    report = Report(0, (LaneResult("t", (PARTLY._replace(unchecked=("{0} of {",)),)),))
    [run] = json.loads(render_report(report, "sarif"))["runs"]
    [result] = run["results"]
    assert (result["level"], result["message"]["text"]) == ("warning", "t:partly: unchecked: {{0}} of {{")
    assert result["ruleId"] == run["tool"]["driver"]["rules"][-1]["id"] == "lanerunner/unchecked"
