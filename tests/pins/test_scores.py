"""Scores are recorded, shown beside today's, and never red by themselves."""

import json

import pytest

LANE = """
    cases:
      - id: a
        check: rows
        file: rows.jsonl
        stages: [{name: right, expect: [{path: $.ok, equals: true}]}]
        counts: {right: {min_pass_rate: 0.1}}
"""
MEAN = "{id: m, check: assert, file: rows.jsonl, expect: [{name: share, path: '$[*].ok', aggregate: mean}]}"
FILE = "results/t/scores.json"


def answer(project, right, group="x"):
    rows = ({"ok": number < right, "group": group if number % 2 else "y"} for number in range(10))
    project.write("rows.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))


def pinned(project, lane=LANE, right=8):
    project.lane(lane)
    answer(project, right)
    project.cli("pin", "t")


def recorded(project):
    return json.loads(project.read(FILE))["scored_cases"]


def test_a_fall_is_green_and_shown_and_is_recorded_only_with_a_reason(project):
    pinned(project)
    assert recorded(project)["a"]["scores"]["pass rate"] == {"value": 0.8, "rows": 10}
    pin, first = project.read("results/t.json"), project.commit()
    answer(project, 6)
    assert "6 of 10 rows pass (0.600), pinned 8 of 10 (0.800)" in project.cli("run").out
    assert "a: pass rate 8 of 10 (0.800) -> 6 of 10 (0.600)" in project.cli("pin", "t", code=2).said
    project.cli("pin", "t", "--from-last", "--reason", "a cheaper model")
    assert project.read("results/t.json") == pin
    project.commit()
    answer(project, 7)
    project.cli("pin", "t")
    notes = project.cli("diff", "--since", first).out
    assert ("8 of 10 (0.800)" in notes, "7 of 10 (0.700)" in notes, "a cheaper model" in notes) == (True, True, True)
    assert "nothing to change" in project.cli("pin", "t").out


def test_a_group_that_falls_needs_a_reason_although_the_whole_rises(project):
    project.lane(LANE + "        group_by: $.group\n")
    project.write("rows.jsonl", '{"ok": true, "group": "x"}\n' * 2 + '{"ok": true, "group": "y"}\n')
    project.cli("pin", "t")
    project.write("rows.jsonl", '{"ok": true, "group": "x"}\n{"ok": false, "group": "x"}\n{"ok": true, "group": "y"}\n')
    assert "group x 2 of 2 (1.000) -> 1 of 2 (0.500)" in project.cli("pin", "t", code=2).said


def test_the_attestation_has_todays_score_and_a_pin_without_scores_verifies(project):
    pinned(project)
    answer(project, 6)
    project.commit()
    project.cli("verify", "--attest", project.root.parent / "a.json")
    scores = json.loads((project.root.parent / "a.json").read_text())["predicate"]["scores"]
    assert scores["t:a"]["pass rate"] == {"value": 0.6, "rows": 10, "pinned": {"value": 0.8, "rows": 10}}
    (project / FILE).unlink()
    project.cli("verify", "--allow-dirty")
    assert "scores recorded" in project.cli("pin", "t").out


def test_a_frozen_lane_keeps_its_scores(project):
    pinned(project, "\n    frozen: true" + LANE)
    answer(project, 6)
    assert "nothing to change" in project.cli("pin", "t", "--reason", "why").out


def test_each_variant_has_its_scores(project):
    pinned(project, "\n    variants: [one, two]" + LANE)
    answer(project, 6)
    project.cli("pin", "t", "--variant", "two")
    assert project.run()["a"].scores[0].pinned.value == 0.8


def test_a_group_named_by_a_secret_is_masked(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2-hunter2")
    project.lane("\n    secrets: [TOKEN]" + LANE + "        group_by: $.group\n")
    answer(project, 8, "hunter2-hunter2")
    project.cli("pin", "t")
    ran = project.cli("run", "--json")
    assert "hunter2" not in ran.said + project.read(FILE) + project.read(".lanerunner/last/t/results.json")
    assert all("pinned" in score for score in ran.cases["a"]["scores"])


def test_scores_of_two_branches_merge_and_a_conflict_spares_the_other_cases(project):
    project.lane(f"cases: [{MEAN}, {MEAN.replace('id: m', 'id: n').replace('rows.jsonl', 'more.jsonl')}]")
    project.write("more.jsonl", '{"ok": true}\n')
    answer(project, 8)
    project.cli("pin", "t")
    ours = '"value": 0.8\n'
    project.replace(FILE, f"          {ours}", f'<<<<<<< a\n{ours}=======\n"value": 0.7\n>>>>>>> b\n')
    results = project.run()
    assert (results["m"].scores[0].pinned, results["n"].scores[0].pinned.value) == (None, 1)
    assert "has a merge conflict" in project.cli("verify", "--static", "--allow-dirty", code=1).said
    project.cli("pin", "t", code=2)
    project.cli("pin", "t", "--reason", "merged")
    assert recorded(project)["m"]["scores"] == {"share": {"value": 0.8}}


@pytest.mark.parametrize("content", ['{"mine": 1}', '{"version": 2, "scored_cases": {}}'])
def test_pin_replaces_neither_a_users_file_nor_a_later_releases(project, content):
    project.lane(LANE)
    answer(project, 8)
    project.write(FILE, content)
    assert FILE in project.cli("pin", "t", "--reason", "why", code=2).said
    assert project.read(FILE) == content


def test_a_ratchets_gain_is_mentioned(project):
    project.lane("cases: {id: a, check: assert, file: m.json, expect: {path: $.n, ratchet: down}}")
    project.write("m.json", '{"n": 40}')
    project.cli("pin", "t")
    project.write("m.json", '{"n": 2}')
    assert "$.n 2, pinned 40; to keep the gain: lanerunner pin t" in project.cli("run").out
