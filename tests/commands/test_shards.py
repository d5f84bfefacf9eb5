"""`--shard` splits a selection, and `merge` accepts only the exact set."""

import json

import pytest

SPEC = """
runs:
  build: {command: 'echo built >> builds.log'}
  left: {command: [echo, left], needs: build}
  right: {command: [echo, right], needs: build}
cases:
  - {id: left, check: text, run: left, equals: left}
  - {id: right, check: text, run: right, equals: right}
  - {id: gate, check: text, run: {command: [echo, open]}, equals: open}
  - {id: gated, check: text, run: {command: [echo, x]}, equals: x, after: gate}
  - {id: each, check: text, run: {command: [echo, $LANE_ITEM]}, matches: '[a-g]', for_each: [a, b, c, d, e, f, g, h]}
"""


def shard(project, index, count, *names, file=None):
    """Runs it, and gives the ids of its cases."""
    report = f"json={file or index}.json"
    return set(project.cli("run", *names, "--shard", f"{index}/{count}", "--json", "--report", report, code=None).cases)


def test_the_split_is_whole_stable_and_never_parts_cases_that_belong_together(project):
    project.lane(SPEC)
    parts = [shard(project, index, 3) for index in (1, 2, 3)]
    assert sum(map(len, parts)) == 12 and max(map(len, parts)) < 12
    assert all(any(pair <= part for part in parts) for pair in ({"left", "right"}, {"gate", "gated"}))
    assert project.read("builds.log") == "built\n"
    merged = project.cli("merge", "3.json", "1.json", "2.json", "--json", code=1)
    assert list(merged.statuses.items()) == [(name, case.status) for name, case in project.run().items()]
    project.replace(
        "lanes/t/cases.yaml", "cases:\n", "cases:\n  - {id: new, check: text, file: builds.log, contains: b}\n"
    )
    assert [shard(project, index, 3) - {"new"} for index in (1, 2, 3)] == parts


def test_an_empty_or_skipped_shard_is_fine_but_a_merge_of_only_skips_is_not(project):
    project.lane("cases: [{id: a, check: sha_pin, file: data, requires: {files: data}}]")
    for index in (1, 2):
        project.cli("run", "--shard", f"{index}/2", "--report", f"json={index}.json")
    assert "every case was skipped" in project.cli("merge", "1.json", "2.json", code=1).out


def test_a_case_that_is_gone_from_the_spec_is_an_error_in_one_shard(project):
    project.lane("cases: [{id: a, check: text, run: {command: [echo, x]}, equals: x, for_each: [x, y]}]")
    project.cli("pin", "t")
    project.replace("lanes/t/cases.yaml", "[x, y]", "[x]")
    assert sum(len(shard(project, index, 2)) for index in (1, 2)) == 2
    assert project.cli("merge", "1.json", "2.json", "--json", code=1).statuses == {"a[x]": "pass", "a[y]": "error"}


def test_merge_refuses_every_other_set(project):
    project.lane(SPEC)
    project.commit()
    shard(project, 1, 2)
    shard(project, 2, 2)
    shard(project, 2, 3, file="of-three")
    shard(project, 2, 2, "t:each", file="fewer")
    project.cli("run", "--report", "json=whole.json", code=1)
    project.commit()
    shard(project, 2, 2, file="later")
    project.write("cut.json", project.read("2.json")[:200])
    for name, tamper in {
        "thinned": lambda report: report["lanes"][0]["cases"].pop(),
        "widened": lambda report: report["lanes"].append({**report["lanes"][0], "lane": "u"}),
        "garbled": lambda report: report["shard"].update(cases={"t": 5}),
    }.items():
        tamper(report := json.loads(project.read("2.json")))
        project.write(f"{name}.json", json.dumps(report))
    assert "shard 2/2 is missing" in project.cli("merge", "1.json", code=2).err
    for name, cause in {
        "1": "is repeated",
        "of-three": "number of shards",
        "fewer": "selection",
        "later": "its commit",
        "whole": "not the report of a shard",
        "garbled": "not the report of a shard",
        "cut": "not a JSON report",
        "absent": "can't read",
        "thinned": "is in none of them",
        "widened": "is foreign",
    }.items():
        assert cause in project.cli("merge", f"{name}.json", "1.json", code=2).err


@pytest.mark.parametrize("text", ["0/2", "3/2", "half"])
def test_a_shard_that_does_not_exist(project, text):
    assert "is not I/N" in project.cli("run", "--shard", text, code=2).err


@pytest.mark.parametrize("damage", [{"kept": None}, {"seconds": "1"}, {"waived": 1}, {"case_id": {}}])
def test_merge_names_a_report_whose_case_is_damaged(project, damage):
    project.lane("cases: {id: a, check: text, file: f, equals: a}")
    report = project.cli("run", "--shard", "1/1", "--json", code=1).report
    report["lanes"][0]["cases"][0] |= damage
    project.write("r.json", json.dumps(report))
    assert "r.json is not a JSON report" in project.cli("merge", "r.json", code=2).err
