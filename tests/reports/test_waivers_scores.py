"""How every report shows a waived case, a score, and a diff."""

import json

import pytest
from harness import SCHEMAS
from junitparser import JUnitXml, Skipped

from lanerunner import CaseResult, Cause, LaneResult, Location, Report, Status, render_report
from lanerunner.model import Score, Waiver
from lanerunner.reports import annotations, common, json_report, terminal
from lanerunner.reports.kinds import MODULES, is_report

WAIVER = {"reason": "upstream sorts wrongly", "until": "2999-01-01"}
KNOWN = CaseResult(
    "known", "text", Status.REGRESSION, Location("f"), "expected b", {}, Cause.CHECK, waiver=Waiver(**WAIVER)
)
FINE = CaseResult(
    "fine", "text", Status.PASS, Location("f"), scores=(Score("right", 0.9, 20, Score("right", 0.95, 20)),)
)
WAIVED = Report(0, (LaneResult("t", (KNOWN, FINE)),))


def tagged(text, style):
    return f"<{style}>{text}</>"


@pytest.mark.parametrize("kind", MODULES)
def test_every_report_gives_a_waivers_reason(kind):
    assert "upstream sorts wrongly" in render_report(WAIVED, kind)


def test_a_waived_case_is_red_nowhere():
    [annotation] = annotations.github(WAIVED)
    assert annotation.startswith("::warning file=f,line=1,title=waived t%3Aknown::waived t:known: regression, waived")
    [suite] = JUnitXml.fromstring(render_report(WAIVED, "junit").encode())
    assert (suite.failures, suite.skipped, type(next(iter(suite)).result[0])) == (0, 1, Skipped)
    assert json.loads(render_report(WAIVED, "sarif"))["runs"][0]["results"][0]["level"] == "warning"
    assert json.loads(render_report(WAIVED, "gitlab"))[0]["severity"] == "info"
    assert "<red>" not in "".join(terminal.details(WAIVED, tagged))
    assert terminal.closing_line(WAIVED, tagged).startswith("<yellow>Green, with waivers</> (1 waived, 1 pass;")


def test_the_json_report_keeps_the_status_and_the_waiver_when_read_back():
    text = render_report(json_report.parse(render_report(WAIVED, "json")), "json")
    SCHEMAS["report"].validate(report := json.loads(text))
    known, fine = report["lanes"][0]["cases"]
    assert (known["status"], known["waived"], "waived" in fine) == ("regression", WAIVER, False)


@pytest.mark.parametrize("kind", MODULES)
def test_every_report_gives_the_score_of_a_green_case(kind):
    text = render_report(Report(0, (LaneResult("t", (FINE,)),)), kind)
    assert ("18 of 20" in text, "19 of 20" in text, is_report(text.encode()[:4096])) == (True, True, True)
    assert terminal.case_line(common.Finding("t", FINE), tagged).endswith(
        "t:fine  right 18 of 20 (0.900), pinned 19 of 20 (0.950)"
    )


def test_only_the_lines_of_a_diff_are_coloured():
    text = "it differs\n  @@ -1,2 +1,2 @@\n   same\n  -old\n  +new\n  $.a: pinned 1, now 2\n  - a list\n\x1b"
    assert terminal.painted(text, tagged).split("\n") == [
        "it differs",
        "<cyan>  @@ -1,2 +1,2 @@</>",
        "   same",
        "<red>  -old</>",
        "<green>  +new</>",
        "  $.a: pinned <red>1</>, now <green>2</>",
        "  - a list",
        "\\x1b",
    ]
