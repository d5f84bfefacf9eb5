"""Which entries `pin` moves: named cases, a dry run, and cases that gave no verdict."""

import shlex
import shutil

import pytest

SPEC = """
cases:
  - {id: gate, check: sha_pin, file: g}
  - {id: o, for_each: [a1, a2, b1], check: sha_pin, run: {command: 'echo $LANE_ITEM >> ran; cat $LANE_ITEM'}}
  - {id: late, check: sha_pin, file: a1, after: gate}
  - {id: plain, check: text, file: g, contains: old}
"""
GLOB = """
cases:
  - {id: big, check: sha_pin, for_each: {glob: data/*}, file: $LANE_ITEM, requires: {files: [data], env: LIVE}}
  - {id: small, check: sha_pin, file: g}
"""
CASES = "lanes/t/cases.yaml"


@pytest.fixture
def changed(project):
    """Every output differs from the pin, and `plain` is red."""
    project.write(".gitignore", "ran\n")
    project.lane(SPEC)
    for text in ("old\n", "new\n"):
        for name in ("g", "a1", "a2", "b1"):
            project.write(name, text)
        if text == "old\n":
            project.cli("pin", "t")
            project.commit()
    (project / "ran").unlink()
    return project


def reasons(project):
    return {entry["case_id"]: entry["reason"] for entry in project.pin()["cases"] if entry["reason"]}


def statuses(project):
    return {entry["case_id"]: entry["status"] for entry in project.pin()["cases"]}


def test_only_the_named_entries_run_and_move_and_the_advice_works_as_typed(changed):
    changed.write("lanes/t/contract.md", "# Another promise\n")
    advice = changed.cli("pin", "t:o[a*]", code=2).out.rpartition("next: lanerunner ")[2]
    changed.cli(*shlex.split(advice))
    assert set(changed.read("ran").split()) == {"a1", "a2"}
    assert reasons(changed) == {"o[a1]": "why", "o[a2]": "why"}
    assert (
        sorted(path.read_text() for path in changed.root.glob("results/t/outputs/*")) == ["new\n"] * 2 + ["old\n"] * 3
    )
    assert "contract.md is not the pinned one" in changed.cli("verify", "--static", code=1).said


def test_a_gate_runs_and_does_not_move(changed):
    changed.cli("pin", "t:late", "--reason", "meant")
    assert reasons(changed) == {"late": "meant"}
    changed.cli("verify", "--static")


def test_a_named_case_that_is_red_unknown_or_skipped_is_refused(changed):
    changed.cli("pin", "t:o", "t:plain", "--reason", "meant", code=1)
    assert "did you mean late" in changed.cli("pin", "t:lates", code=2).err
    changed.replace(CASES, "after: gate", "after: gate, requires: {env: LIVE}")
    assert "every case was skipped" in changed.cli("pin", "t:late", "--reason", "meant", code=1).out
    assert changed.git("status", "--porcelain", "results") == ""


def test_an_entry_whose_case_has_gone_goes_only_if_it_is_named(changed):
    changed.replace(CASES, "a2, b1", "a2")
    changed.cli("pin", "t:o[a1]", "--reason", "meant")
    assert "o[b1]" in statuses(changed)
    assert "o[b1]: removed" in changed.cli("pin", "t:o[b1]", code=2).out
    changed.cli("pin", "t:o[b1]", "--reason", "obsolete")
    changed.cli("verify", "--static")


def test_a_first_pin_of_one_case_is_not_frozen_until_it_is_whole(project):
    project.write("g", "old\n")
    project.lane("frozen: true\ncases: [{id: a, check: sha_pin, file: g}, {id: b, check: sha_pin, file: g}]")
    project.cli("pin", "t:a")
    assert "b is not in the pin" in project.cli("verify", "--static", code=1).said
    project.cli("pin", "t")
    assert project.pin()["frozen"]


def test_a_dry_run_shows_whole_diffs_and_writes_nothing(changed):
    changed.write("g", "old\n" + "".join(f"line {number}\n" for number in range(200)))
    out = changed.cli("pin", "t", "--dry-run").out
    assert "+line 199" in out and "5 changes to pin, and a reason would be needed" in out
    assert changed.git("status", "--porcelain", "results") == ""
    shutil.rmtree(changed / "results")
    assert "+new" in changed.cli("pin", "t", "--dry-run", "--reason", "given").out
    assert not (changed / "results").exists()


def test_a_dry_run_refuses_what_pin_would(changed):
    changed.cli("pin", "t", "--dry-run", code=1)


def test_an_output_that_was_not_stored_is_shown_whole(project):
    project.lane("cases: [{id: a, check: sha_pin, file: g, store: false}]")
    project.write("g", "old\n")
    project.cli("pin", "t")
    project.write("g", "new\n")
    assert "+new" in project.cli("pin", "t", code=2).out


@pytest.mark.parametrize("absent", ["data", "data/b"])
def test_a_skipped_glob_keeps_the_entries_of_files_that_are_absent_here(project, absent):
    project.lane(GLOB)
    for name in ("g", "data/a", "data/b"):
        project.write(name, "old\n")
    project.cli("pin", "t", env={"LIVE": "1"})
    project.commit()
    project.git("rm", "-rq", absent)
    assert project.run()["big[data/b]"].status == "skipped"
    project.write("g", "new\n")
    project.cli("pin", "t", "--reason", "small changed")
    assert statuses(project) == {"big[data/a]": "pass", "big[data/b]": "pass", "small": "pass"}
    assert len(list(project.root.glob("results/t/outputs/*"))) == 3
    project.replace(CASES, "id: big,", "id: big, format: text,")
    project.cli("pin", "t", "--reason", "as text")
    assert statuses(project) == {"big[data/a]": "unpinned", "big[data/b]": "unpinned", "small": "pass"}


def test_a_glob_that_ran_loses_the_entry_of_a_file_that_went(project):
    project.lane(GLOB)
    for name in ("g", "data/a", "data/b"):
        project.write(name, "old\n")
    project.cli("pin", "t", env={"LIVE": "1"})
    (project / "data/b").unlink()
    project.cli("run", code=1, env={"LIVE": "1"})
    assert "big[data/b]: removed" in project.cli("pin", "t", code=2, env={"LIVE": "1"}).out


def test_a_skipped_case_whose_input_changed_loses_its_verdict(project):
    project.lane("""
        cases:
          - {id: a, check: equals, format: text, file: g, expected: {file: oracle, format: text}, requires: {env: LIVE}}
          - {id: b, check: sha_pin, file: g}
    """)
    project.write("g", "old\n")
    project.write("oracle", "old\n")
    project.cli("pin", "t", env={"LIVE": "1"})
    project.write("oracle", "bent\n")
    project.cli("pin", "t", code=2)
    project.cli("pin", "t", "--reason", "another oracle")
    assert statuses(project) == {"a": "unpinned", "b": "pass"}
