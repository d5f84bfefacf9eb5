"""Like changes, and one error in many cases, are shown once."""

import json
import os

import pytest

GITHUB = {"GITHUB_ACTIONS": "true"}


@pytest.fixture
def changed(project):
    """Twelve outputs have one word replaced, and the last has a typo too."""
    project.lane("cases: [{id: a, for_each: {glob: in/*}, check: sha_pin, file: $LANE_ITEM}]")
    for number in range(10, 22):
        project.write(f"in/{number}", f"STATIC ERROR {number}\nexpected token\n")
    project.cli("pin", "t")
    project.commit()
    for number in range(10, 22):
        project.replace(f"in/{number}", "STATIC", "SYNTAX")
    project.replace("in/21", "expected", "expcted")
    return project


def assert_shown_once(text):
    assert text.count("+SYNTAX") == 2
    assert text.index("expcted") < text.index("11 cases have this change")


def test_in_a_red_and_in_each_report(changed):
    kinds = [f"--report={kind}=.git/{kind}" for kind in ("markdown", "html", "junit")]
    ran = changed.cli("run", "--json", *kinds, env=GITHUB, code=1)
    annotations = [line for line in ran.err.splitlines() if line.startswith("::error")]
    terminal = "\n".join(line for line in ran.err.splitlines() if line not in annotations)
    for text in (terminal, "\n".join(annotations), changed.read(".git/markdown"), changed.read(".git/html")):
        assert_shown_once(text)
    assert len(annotations) == 2
    assert terminal.count("next:") == changed.read(".git/markdown").count("next:") == 1
    assert changed.read(".git/junit").count("+SYNTAX") == ran.out.count("+SYNTAX") == 12


def test_in_diff_pin_and_release_notes(changed):
    changed.run()
    assert_shown_once(changed.cli("diff").out)
    assert len(json.loads(changed.cli("diff", "--json").out)["lanes"][0]["changes"]) == 12
    assert_shown_once(changed.cli("pin", "t", "--dry-run").out)
    assert_shown_once(changed.cli("pin", "t", "--reason", "renamed").out)
    assert_shown_once(changed.cli("diff", "--since", "HEAD").out)


def test_shards_are_grouped_once_they_are_merged(changed):
    for shard in (1, 2):
        changed.cli("run", f"--shard={shard}/2", f"--report=json=.git/{shard}.json", code=1)
    assert_shown_once(changed.cli("merge", ".git/1.json", ".git/2.json", code=1).out)


def test_one_error_in_many_cases_whatever_file_it_names(project):
    project.lane("cases: [{id: a, for_each: {glob: in/*}, check: sha_pin, run: {command: [sh, x.sh, $LANE_ITEM]}}]")
    project.write("x.sh", 'echo "$1: $(cat "$1")" >&2; exit 3')
    for name in "abcd":
        project.write(f"in/{name}", "no disk" if name == "d" else "no library")
    for said in (project.cli("run", code=1).out, project.cli("diff").out):
        assert said.count("no library") == 1
        assert said.index("no disk") < said.index("3 cases have this error")


def test_errors_that_differ_in_a_number_that_is_their_item_stay_apart(project):
    project.lane("cases: [{id: a, for_each: ['3', '4'], check: sha_pin, run: {command: exit $LANE_ITEM}}]")
    assert "cases have" not in project.cli("run", code=1).out


def test_equals_groups_by_the_values_that_differ(project):
    project.lane(
        "cases: [{id: a, for_each: [x, y], check: equals, file: $LANE_ITEM.json,"
        " expected: {file: $LANE_ITEM-want.json}}]"
    )
    for name in "xy":
        project.write(f"{name}.json", json.dumps({name: 2}))
        project.write(f"{name}-want.json", json.dumps({name: 1}))
    assert "2 cases have this change" in project.cli("run", code=1).out


def test_pin_says_which_cases_are_changed_or_new(changed):
    changed.write("in/10", "STATIC ERROR 10\nexpected token\n")
    changed.write("in/30", "more\n")
    words = [line.split()[:2] for line in changed.cli("pin", "t", "--dry-run").out.splitlines()]
    assert all(line in words for line in (["pass", "t:a[in/10]"], ["changed", "t:a[in/11]"], ["new", "t:a[in/30]"]))


@pytest.mark.parametrize("source", ["the lane's pin", "the case's pin", "git", "an old commit"])
def test_pin_gives_both_values_of_an_edited_limit(project, source):
    spec = "cases: [{id: a, check: assert, file: n.json, expect: [{path: $.n, min: 0.9}]}]"
    project.lane(spec)
    project.write("n.json", '{"n": 1}')
    project.cli("pin", "t:a" if source == "the case's pin" else "t")
    if "pin" not in source:
        project.commit()
        project.git("clean", "-fdxq")
    for number in range(11) if source == "an old commit" else ():
        project.lane(spec.replace("0.9", "0.4") + f" # {number}")
        project.commit()
    project.lane(spec.replace("0.9", "0.4"))
    assert "min: pinned 0.9, now 0.4" in project.cli("pin", "t", code=2).out


@pytest.mark.parametrize("red", [True, False])
def test_diff_says_if_the_last_run_was_of_other_code(changed, red):
    if not red:
        changed.git("checkout", ".")
    changed.run()
    changed.commit()
    assert "other code" not in changed.cli("diff").out
    changed.write("in/10", "other\n")
    assert "the last run of t was of other code: in/10 changed" in changed.cli("diff").out


def test_diff_goes_by_content_after_any_red(project):
    project.lane("cases: [{id: a, check: text, file: in, contains: right}]")
    project.write("in", "wrong")
    project.commit()
    project.run()
    project.write("in", "wrong")
    assert "other code" not in project.cli("diff").out


def test_release_notes_list_the_files_that_changed_in_a_lanes_folder(changed):
    changed.write("lanes/t/old.py", "1")
    changed.write("lanes/t/adapter.py", "1")
    changed.commit()
    changed.write("lanes/t/adapter.py", "2")
    changed.write("lanes/t/data/new.txt", "1")
    os.remove(changed / "lanes/t/old.py")
    notes = changed.cli("diff", "--since", "HEAD").out
    assert (
        "- 3 files changed in lanes/t\n  - changed: adapter.py\n  - added: data/new.txt\n  - removed: old.py" in notes
    )
