"""results/<lane>/lane.json: a lane is weakened only with a reason."""

import json

import pytest

SPEC = """
requires: {commands: [sh]}
paths: [data]
secrets: [TOKEN]
controls: [{id: emptied, edit: {file: data, write: other}, fails: [a]}]
cases: [{id: a, check: text, file: data, contains: one}]
"""
CASES = "lanes/t/cases.yaml"
WEAKER = {
    "opt_in added": ("paths:", "opt_in: true\npaths:"),
    "requires added: files data": ("[sh]", "[sh], files: [data]"),
    "paths changed: data -> lanes": ("paths: [data]", "paths: [lanes]"),
    "variants changed: none -> x": ("paths:", "variants: [x]\npaths:"),
    "secret removed: TOKEN": ("[TOKEN]", "[OTHER]"),
    "control removed: emptied": ("emptied", "renamed"),
}


@pytest.fixture(autouse=True)
def lane(project):
    project.write("data", "one\n")
    project.lane(SPEC)


@pytest.mark.parametrize("what", WEAKER)
def test_a_weakening_is_refused_by_verify_needs_a_reason_and_is_in_the_release_notes(project, what):
    project.cli("pin", "t")
    project.commit()
    project.replace(CASES, *WEAKER[what])
    assert what in project.cli("verify", "t", "--static", code=1).said
    assert what in project.cli("pin", "t", code=2).out
    project.cli("pin", "t", "--reason", "too costly")
    project.cli("verify", "t", "--static")
    [item, *_] = json.loads(project.cli("diff", "--since", "HEAD", "--json").out)["lanes"][0]["changes"]
    assert what in item["text"] and item["lines"] == ["reason: too costly"]


def test_other_changes_are_recorded_freely_and_then_guarded(project):
    project.lane("opt_in: true" + SPEC)
    project.cli("pin", "t")
    project.lane(SPEC.replace("[TOKEN]", "[KEY, TOKEN]").replace("requires: {commands: [sh]}", ""))
    project.cli("verify", "--static")
    assert "opt_in removed; requires removed: commands sh; secret added: KEY" in project.cli("pin", "t").out
    project.replace(CASES, "KEY, ", "")
    project.cli("verify", "--static", code=1)


def test_a_frozen_pin_from_before_verifies_gains_the_file_and_then_refuses(project):
    project.lane("frozen: true" + SPEC)
    project.cli("pin", "t")
    tag = project.commit()
    (project / "results/t/lane.json").unlink()
    project.cli("verify", "--static")
    assert "lane.json was removed" in project.cli("diff", "--since", tag).out
    project.cli("pin", "t")
    assert project.git("status", "--porcelain") == ""
    project.replace(CASES, "[TOKEN]", "[KEY, TOKEN]")
    project.cli("pin", "t")
    project.replace(CASES, *WEAKER["opt_in added"])
    assert "is frozen" in project.cli("pin", "t", "--reason", "please", code=1).out


def test_naming_a_case_does_not_record_a_weakening(project):
    project.cli("pin", "t")
    project.replace(CASES, *WEAKER["secret removed: TOKEN"])
    project.cli("pin", "t:a", "--reason", "something else")
    project.cli("verify", "--static", code=1)


@pytest.mark.parametrize(
    ("old", "new"), [('"opt_in": false', '"opt_in": "no"'), ("{", "<<<<<<< HEAD\n{"), ('"TOKEN"', "1")]
)
def test_a_damaged_record_is_red_and_is_replaced_with_a_reason(project, old, new):
    project.cli("pin", "t")
    project.replace("results/t/lane.json", old, new)
    assert "results/t/lane.json" in project.cli("verify", "--static", code=1).said
    project.cli("pin", "t", code=2)
    project.cli("pin", "t", "--reason", "mended")
    project.cli("verify", "--static")


def test_a_later_releases_record_is_never_replaced(project):
    project.cli("pin", "t")
    project.replace("results/t/lane.json", '"version": 1', '"version": 2')
    assert "upgrade" in project.cli("pin", "t", "--reason", "please", code=2).out


def test_the_release_notes_hold_a_case_against_its_own_earlier_run(project):
    project.lane("""
        runs: {first: {command: echo one}, second: {command: echo two, timeout: 1m}}
        cases: [{id: a, check: sha_pin, run: first}, {id: b, check: sha_pin, run: second}]
    """)
    project.cli("pin", "t")
    project.commit()
    project.replace(CASES, "1m", "2m")
    project.cli("pin", "t", "--reason", "slower")
    item, files = json.loads(project.cli("diff", "--since", "HEAD", "--json").out)["lanes"][0]["changes"]
    assert files["text"] == "1 file changed in lanes/t"
    assert item["lines"] == ["reason: slower", 'runs.second.timeout: was "1m", now "2m"']
