"""`*` in `LANE:CASE`."""

import pytest

import lanerunner
from lanerunner.commands.selection import ids_named

CASE = "check: tree, required: lanes"


@pytest.fixture
def lanes(project):
    project.lane(f"cases: [{{id: o, for_each: [a1, a2, b1, 'a?', 'a*'], {CASE}}}, {{id: smoke, {CASE}}}]", "api")
    project.lane(f"cases: [{{id: smoke, {CASE}}}, {{id: full, after: smoke, {CASE}}}]", "app")
    project.lane(f"opt_in: true\ncases: [{{id: smoke, {CASE}}}, {{id: paid, {CASE}}}]", "live")
    return lanerunner.load_project(project.root)


@pytest.mark.parametrize(
    ("name", "ran"),
    [
        ("api:o[*1]", "api:o[a1] api:o[b1]"),
        ("api:*[b*", "api:o[b1]"),
        ("api:o[a?*", "api:o[a?]"),
        ("api:o[a*]", "api:o[a*]"),
        ("app:f*", "app:smoke app:full"),
        ("*:smoke", "api:smoke app:smoke"),
        ("*p", "app:smoke app:full"),
        ("*:paid", "live:paid"),
    ],
)
def test_a_star_matches_any_text_and_nothing_else_is_special(lanes, name, ran):
    report = lanerunner.run_lanes(lanes, [name])
    assert [f"{lane}:{case.case_id}" for lane, case in report.results()] == ran.split()


@pytest.mark.parametrize("name", ["api:o[[ab]*]", "api:z*", "z*", "*:z", "a*:paid"])
def test_a_pattern_that_matches_nothing_is_an_error(lanes, name):
    with pytest.raises(lanerunner.LanerunnerError, match=r"no case|no lane"):
        lanerunner.run_lanes(lanes, [name, "app"])


def test_a_star_for_every_case_also_finds_a_pinned_case_that_is_gone(project):
    project.lane(f"cases: [{{id: kept, {CASE}}}, {{id: gone, {CASE}}}]")
    project.cli("pin", "t")
    project.lane(f"cases: [{{id: kept, {CASE}}}]")
    assert project.run("t:*")["gone"].status == project.run("t")["gone"].status != "pass"


def test_plain_ids():
    assert ids_named("o", ["o[a]", "o[b]", "other"]) == ["o[a]", "o[b]"]
    assert ids_named("*[b]", ["o[a]", "o[b]", "other"]) == ["o[b]"]


def test_a_part_of_an_id_is_offered_as_a_glob(project):
    project.lane("cases: {id: says, for_each: [programs/uri.jq, b], check: text, run: {command: echo a}, equals: a}")
    assert "did you mean 't:*uri*'?" in project.cli("run", "t:uri", code=2).err
    assert list(project.cli("run", "t:*uri*", "--json").cases) == ["says[programs/uri.jq]"]
