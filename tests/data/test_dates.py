"""An output that holds today's date must not make a lane that is green only until midnight."""

import re
import time

import pytest

from lanerunner.data.diff.volatile import shapes_between, shapes_of_today

TIMED = [
    "%a, %d %b %Y %H:%M:%S GMT",
    "%a %b %d %Y %H:%M:%S GMT+0000",
    "%a %b %e %H:%M:%S UTC %Y",
    "%b %e %H:%M:%S",
    "%Y/%m/%d %H:%M:%S",
    "[%d/%b/%Y:%H:%M:%S +0000]",
    "%Y-%m-%dT%H:%M:%SZ",
]
DATES = ["%Y-%m-%d", "%Y/%m/%d", "%a, %d %b %Y", "%a %b %d %Y", "%d/%b/%Y"]


def written(spelling, seconds):
    return f"Date: {time.strftime(spelling, time.gmtime(seconds))} total 12"


def redacted(text, shapes):
    for shape in shapes:
        text = re.sub(shape.pattern, shape.placeholder, text)
    return text


def lasts(spelling, shapes, start):
    left = {redacted(written(spelling, start + days * 86_461), shapes) for days in range(400)}
    return len(left) == 1 and re.fullmatch(r"Date: .*<\w+>.* total 12", left.pop())


@pytest.mark.parametrize("spelling", TIMED)
def test_the_rule_for_two_times_a_second_apart_holds_on_every_other_day(spelling):
    start = 1_700_000_000
    assert lasts(spelling, shapes_between(written(spelling, start), written(spelling, start + 1)), start)


@pytest.mark.parametrize("spelling", [*(one for one in TIMED if "%e" not in one), *DATES])
def test_so_does_the_rule_for_todays_date(spelling):
    assert lasts(spelling, shapes_of_today(written(spelling, time.time())), time.time())
    assert shapes_of_today(written(spelling, 1_000_000_000)) == []


def test_init_leaves_out_a_date_with_its_weekday(project):
    project.write("page", written("%a, %d %b %Y", time.time()))
    project.cli("init", "t", "--", "cat", "page")
    assert "warning" not in project.cli("pin", "t").said
    project.write("page", written("%a, %d %b %Y", time.time() + 86_400 * 40))
    assert project.run()["output_is_pinned"].status == "pass"


def test_pin_warns_of_todays_date_with_a_rule_that_works_as_typed(project):
    project.write("page", written(TIMED[0], time.time()))
    spec = "cases:\n- id: page\n  check: sha_pin\n  run: {command: cat page}\n"
    project.lane(spec + "- {id: locked, check: sha_pin, file: page}\n")
    [rule] = re.findall(r"page: the pinned bytes hold today's date.* (redact: .*)", project.cli("pin", "t").said)
    project.lane(f"{spec}  {rule}\n")
    assert "today's date" not in project.cli("pin", "t", "--reason", "dates").said
    project.write("page", written(TIMED[0], time.time() + 86_461 * 40))
    assert project.run()["page"].status == "pass"
