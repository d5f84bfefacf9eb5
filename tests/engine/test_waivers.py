"""A waived case is judged and shown, and for a stated time doesn't count."""

import json
import time

import pytest

WAIVE = "waive: {reason: upstream sorts wrongly, until: 2999-01-01}"
WAIVED = {"reason": "upstream sorts wrongly", "until": "2999-01-01"}
CASES = "lanes/t/cases.yaml"
NEVER_GREEN = f"""
cases:
  - {{id: fine, check: text, file: data, contains: i}}
  - {{id: known, check: text, file: data, contains: sorted, {WAIVE}}}
  - {{id: next, check: text, file: data, contains: i, after: known}}
  - {{id: last, check: sha_pin, file: data, after: next}}
"""
PINNED = """
cases:
  - {id: fine, check: text, run: {command: echo a}, equals: a}
  - {id: a, check: sha_pin, file: data, tags: [x]}
"""


@pytest.fixture(autouse=True)
def data(project):
    project.write("data", "right\n")


@pytest.fixture
def broken(project):
    """A pinned case that went red and was given a waiver, which isn't recorded yet."""
    project.lane(PINNED)
    project.cli("pin", "t")
    project.commit()
    project.write("data", "wrong\n")
    project.replace(CASES, "tags: [x]", f"tags: [x], {WAIVE}")
    return project


def test_it_keeps_its_status_and_neither_it_nor_what_it_holds_back_counts(project):
    project.lane(NEVER_GREEN)
    ran = project.cli("run", "--json", "-x")
    assert ran.statuses == {"fine": "pass", "known": "regression", "next": "skipped", "last": "skipped"}
    assert [case.get("waived") for case in ran.cases.values()] == [None, WAIVED, WAIVED, WAIVED]
    project.cli("run", "t:last")
    project.replace(CASES, "contains: i}", "contains: z}")
    project.cli("run", code=1)


def test_it_counts_through_its_day_and_then_is_red_and_says_why(project):
    day = time.time() + 600
    project.lane(NEVER_GREEN.replace("2999-01-01", time.strftime("%Y-%m-%d", time.gmtime(day))))
    project.cli("run", env={"TZ": "AAA-14"})
    project.cli("pin", "t")
    yesterday = time.strftime("%Y-%m-%d", time.gmtime(time.time() - 86400))
    project.lane(NEVER_GREEN.replace("2999-01-01", yesterday))
    ran = project.cli("run", "--json", code=1, env={"TZ": "AAA+12"})
    assert f"its waiver ran out on {yesterday}: upstream sorts wrongly" in ran.cases["known"]["divergence"]
    assert not any("waived" in case for case in ran.cases.values())
    assert "known is unpinned" in project.cli("verify", "--static", code=1).said
    project.cli("pin", "t", "--reason", "please", code=1)


@pytest.mark.parametrize(
    ("waive", "cause"),
    [
        ("{reason: x}", "until"),
        ("{until: 2999-01-01}", "reason"),
        ("{reason: ' ', until: 2999-01-01}", "blank"),
        ("{reason: x, until: 2999-02-30}", "there is no day"),
        ("{reason: x, until: 1.3.2999}", "not a day"),
    ],
)
def test_both_keys_are_required(project, waive, cause):
    project.lane(f"cases: [{{id: a, check: sha_pin, file: data, waive: {waive}}}]")
    assert cause in project.cli("lint", code=2).said


def test_a_case_that_was_never_green_is_unpinned_and_verify_accepts_and_lists_it(project):
    project.lane(NEVER_GREEN)
    assert "refuses unpinned" not in project.cli("pin", "t").out
    assert [entry["status"] for entry in project.pin()["cases"]] == ["pass", "unpinned", "unpinned", "unpinned"]
    project.commit()
    for flags in (["--static"], ["--attest", ".lanerunner/a.json"]):
        assert "upstream sorts wrongly" in project.cli("verify", *flags).said
    predicate = json.loads(project.read(".lanerunner/a.json"))["predicate"]
    assert (predicate["result"], predicate["failedTests"]) == ("WARNED", [])
    assert predicate["warnedTests"] == ["t:known", "t:next", "t:last"]


def test_a_wrong_output_is_never_pinned_under_a_waiver(project):
    project.lane(f"cases: [{{id: a, check: sha_pin, file: data, {WAIVE}}}]")
    project.cli("pin", "t")
    assert project.pin()["cases"][0]["status"] == "unpinned"
    assert not (project / "results/t/outputs").exists()


def test_on_a_pinned_case_it_counts_once_it_is_recorded_and_a_mend_turns_it_green(broken):
    assert 'lanerunner pin t:a --reason "why"' in broken.cli("run", code=1).out
    assert "doesn't record" in broken.cli("verify", "--static", code=1).said
    assert "a: waived until 2999-01-01" in broken.cli("pin", "t", code=2).out
    broken.cli("pin", "t:a", "--reason", "until the mend")
    assert broken.git("status", "--porcelain", "results") == "M results/t/lane.json"
    assert broken.cli("run", "--json").statuses["a"] == "regression"
    broken.cli("verify", "--allow-dirty")
    notes = broken.cli("diff", "--since", "HEAD").out
    assert "waived until 2999" in notes and "reason: until the mend" in notes
    broken.commit()
    assert "still waived" in broken.cli("diff", "--since", "HEAD").out
    broken.write("data", "right\n")
    mended = broken.run()["a"]
    assert mended.status == "pass" and "`waive` can go" in mended.warnings[0]
    broken.lane(PINNED)
    assert "a: no longer waived" in broken.cli("pin", "t").out
    broken.write("data", "wrong\n")
    broken.replace(CASES, "tags: [x]", f"tags: [x], {WAIVE}")
    broken.cli("run", code=1)


def test_a_later_day_needs_a_reason_and_an_earlier_one_does_not(broken):
    broken.cli("pin", "t", "--reason", "known")
    broken.replace(CASES, "2999-01-01", "2999-01-02")
    broken.cli("run", code=1)
    broken.cli("pin", "t", code=2)
    broken.replace(CASES, "2999-01-02", "2998-01-01")
    broken.cli("run")
    broken.cli("pin", "t")


def test_an_edited_case_needs_a_reason_and_still_waits_for_its_pinned_output(broken):
    broken.cli("pin", "t", "--reason", "known")
    digest = broken.pin()["cases"][0]["details"]
    broken.replace(CASES, "tags: [x]", "tags: [y]")
    broken.cli("verify", "--static", code=1)
    broken.cli("pin", "t", code=2)
    broken.cli("pin", "t", "--reason", "another tag")
    broken.cli("verify", "--static")
    assert broken.pin()["cases"][0]["details"] == digest
    assert [path.read_text() for path in broken.root.glob("results/t/outputs/*")] == ["right\n"]


def test_it_hides_no_damaged_pin(broken):
    broken.cli("pin", "t", "--reason", "known")
    broken.write("results/t.json", "{")
    broken.cli("run", code=1)


def test_a_frozen_lane_takes_none(project):
    project.lane("frozen: true" + PINNED)
    project.cli("pin", "t")
    project.replace(CASES, "tags: [x]", f"tags: [x], {WAIVE}")
    project.write("data", "wrong\n")
    assert "frozen" in project.cli("pin", "t", "--reason", "please", code=1).out
    project.cli("run", code=1)


def test_shards_and_their_merge_are_green(project):
    project.lane(NEVER_GREEN)
    for index in (1, 2):
        project.cli("run", "--shard", f"{index}/2", "--report", f"json=.lanerunner/{index}.json")
    merged = project.cli("merge", ".lanerunner/1.json", ".lanerunner/2.json", "--json")
    assert merged.cases["known"]["waived"] == WAIVED


def test_the_items_of_a_case_need_its_waiver_until_all_pass(project):
    waive = "waive: {reason: later, until: 2999-01-01}"
    project.lane(f"cases: {{id: a, for_each: [x, y], check: text, file: $LANE_ITEM, equals: ok, {waive}}}")
    project.write("x", "ok")
    assert project.run()["a[x]"].warnings == ()
    project.write("y", "ok")
    assert project.run()["a[x]"].warnings == ("it passes, so its `waive` can go",)


def test_rows_of_a_table_may_be_waived_until_different_days(project):
    table = "for_each: {x: {day: 2999-01-02}, y: {day: 2999-01-01}}"
    waive = "waive: {reason: later, until: '${LANE_ITEM.day}'}"
    project.lane(f"cases: {{id: a, {table}, check: text, file: f, equals: ok, {waive}}}")
    project.write("f", "ok")
    project.cli("pin", "t")
    project.cli("verify", "--static")


def test_a_new_waiver_on_an_entry_that_was_never_green_counts_at_once(project):
    project.lane(PINNED.replace("tags: [x]", "requires: {files: there}"))
    project.cli("pin", "t")
    project.write("there", "")
    project.replace(CASES, "requires:", f"{WAIVE}, requires:")
    assert project.run()["a"].waiver


def test_verify_accepts_a_waived_case_that_passes_before_it_is_pinned(project):
    project.lane(f"cases: [{{id: a, check: assert, file: n.json, expect: {{path: $, min: 2}}, {WAIVE}}}]")
    project.replace(CASES, "cases: [", "cases: [{id: fine, check: text, file: data, contains: i}, ")
    project.write("n.json", "1")
    project.cli("pin", "t")
    project.write("n.json", "2")
    project.commit()
    assert "its `waive` can go" in project.cli("verify").out
