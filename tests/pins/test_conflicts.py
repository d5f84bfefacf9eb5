"""After a merge conflict in a pin, `pin` shows what moves, whichever side was taken."""

import re
import subprocess

import pytest
from markdown_it import MarkdownIt


def stock(apple=1, fig=0, pear=2):
    return "".join(f"{line}\n" for line in (f"apple {apple}", *"abcdefgh", f"fig {fig}", *"ijklmnop", f"pear {pear}"))


@pytest.fixture
def conflict(project):
    """Our side changed the pears and theirs the apples; git merged the stored output, and the figs changed since."""
    project.lane("cases: [{id: stock, check: sha_pin, file: stock}]")
    project.write("stock", stock())
    project.cli("pin", "t")
    base = project.commit()
    for branch, text in (("theirs", stock(apple=311)), ("ours", stock(pear=477))):
        project.git("checkout", "-q", "-b", branch, base)
        project.write("stock", text)
        project.cli("pin", "t", "--reason", branch)
        project.commit()
    with pytest.raises(subprocess.CalledProcessError):
        project.git("merge", "theirs")
    project.write("stock", stock(311, 9099, 477))
    return project


def additions(project):
    out = project.cli("pin", "t", "--reason", "merged").out
    project.cli("verify", "--static")
    return {line.strip() for line in out.splitlines() if line.strip().startswith("+")}


def test_with_the_markers_in_place_it_shows_the_moves_from_both_sides(conflict):
    conflict.cli("pin", "t", code=2)
    assert additions(conflict) == {"+apple 311", "+fig 9099", "+pear 477"}


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize(("side", "gained"), [("--ours", "+apple 311"), ("--theirs", "+pear 477")])
def test_with_one_side_taken_it_shows_the_moves_from_that_side(conflict, side, gained, committed):
    conflict.git("checkout", side, "results/t.json")
    if committed:
        conflict.commit()
    assert additions(conflict) == {gained, "+fig 9099"}


def test_without_git_it_shows_the_moves_from_the_stored_output(conflict):
    conflict.git("checkout", "--ours", "results/t.json")
    (conflict / ".git").rename(conflict / "aside")
    assert additions(conflict) == {"+fig 9099"}


def test_a_pin_that_is_beyond_reading_is_taken_from_git(conflict):
    conflict.write("results/t.json", "<<<<<<< HEAD\n")
    assert additions(conflict) == {"+apple 311", "+fig 9099"}


def test_a_conflict_does_not_thaw_a_frozen_pin(project):
    project.lane("frozen: true\ncases: [{id: stock, check: sha_pin, file: stock}]")
    project.write("stock", stock())
    project.cli("pin", "t")
    project.replace(
        "results/t.json", '  "lane": "t",\n', '<<<<<<< a\n  "lane": "t",\n=======\n  "lane": "t",\n>>>>>>> b\n'
    )
    project.write("stock", stock(apple=2))
    assert "is frozen" in project.cli("pin", "t", "--reason", "merged", code=1).out
    project.write("stock", stock())
    project.cli("pin", "t", "--reason", "merged")


def test_the_next_steps_after_a_conflict_work_as_typed(conflict):
    case = conflict.run()["stock"]
    assert case.divergence == "results/t.json has a merge conflict"
    look, pin = re.findall(r'lanerunner (pin t:stock --dry-run|pin t:stock --reason "why")', case.next_step)
    assert "+apple 311" in conflict.cli(*look.split()).out
    conflict.cli(*pin.split())
    assert conflict.run()["stock"].status == "pass"


@pytest.fixture
def two_conflicts(project):
    """Both sides moved a and b; only theirs moved c, and neither d."""
    project.lane("cases: [{id: o, for_each: [a, b, c, d], check: sha_pin, file: $LANE_ITEM}]")
    for name in "abcd":
        project.write(name, "base\n")
    project.cli("pin", "t")
    base = project.commit()
    for branch, names in (("theirs", "abc"), ("ours", "ab")):
        project.git("checkout", "-q", "-b", branch, base)
        for name in names:
            project.write(name, f"{branch} {name}\n")
        project.cli("pin", "t", "--reason", branch)
        project.commit()
    with pytest.raises(subprocess.CalledProcessError):
        project.git("merge", "theirs")
    project.git("checkout", "--ours", "a", "b")
    return project


def test_the_entries_that_merged_cleanly_still_count(two_conflicts):
    project = two_conflicts
    assert [case.status for case in project.run().values()] == ["error", "error", "pass", "pass"]
    assert project.cli("run", code=1).out.count("has a merge conflict") == 1
    assert project.cli("run", "t:o[d]", code=1).out.count("has a merge conflict") == 1
    project.write("d", "typo\n")
    assert "+typo" in project.run()["o[d]"].divergence
    project.replace("lanes/t/cases.yaml", "file:", "format: text, file:")
    assert "changed since it was pinned" in project.cli("run", "t:o[c]", code=1).out


def test_pinning_a_case_settles_just_that_case(two_conflicts):
    project = two_conflicts
    project.write("d", "typo\n")
    project.cli("pin", "t:o[a]", code=2)
    said = project.cli("pin", "t:o[a]", "--reason", "merged").out
    assert "changed     t:o[a]" in said and "theirs b" not in said
    assert """lanerunner pin 't:o[b]' --reason "why\"""" in said
    assert [case.status for case in project.run().values()] == ["pass", "error", "pass", "regression"]
    project.write("b", "both\n")
    project.cli("pin", "t:o[b]", "--reason", "merged")
    assert [entry["reason"] for entry in project.pin()["cases"]] == ["ours", "merged", "theirs", None]
    assert [case.status for case in project.run().values()] == ["pass", "pass", "pass", "regression"]
    project.cli("verify", "--static")


def test_pinning_another_case_leaves_the_conflict(two_conflicts):
    project = two_conflicts
    project.write("d", "meant\n")
    project.cli("pin", "t:o[d]", "--reason", "meant")
    assert [case.status for case in project.run().values()] == ["error", "error", "pass", "pass"]


def test_pinning_a_case_leaves_the_conflict_in_anothers_scores(project):
    project.lane(
        "cases: [{id: o, for_each: [a, b], check: assert, file: $LANE_ITEM, format: json,"
        " expect: [{name: size, path: $.n, min: 0}]}]"
    )

    def pin_at(number):
        for name in "ab":
            project.write(name, f'{{"n": {number}}}')
        project.cli("pin", "t")
        return project.commit()

    base = pin_at(1)
    for branch, number in (("theirs", 2), ("ours", 3)):
        project.git("checkout", "-q", "-b", branch, base)
        pin_at(number)
    with pytest.raises(subprocess.CalledProcessError):
        project.git("merge", "theirs")
    project.git("checkout", "--ours", "a", "b")
    project.cli("pin", "t:o[a]", "--reason", "merged")
    assert project.read("results/t/scores.json").count("<<<<<<<") == 1
    project.cli("pin", "t:o[b]", "--reason", "merged")
    project.cli("verify", "--static")
    assert [case.scores[0].pinned.value for case in project.run().values()] == [3, 3]


def test_release_notes_put_a_diff_of_text_in_a_code_block(conflict):
    conflict.write("stock", stock(311, "```", 477))
    conflict.cli("pin", "t", "--reason", "merged")
    tokens = MarkdownIt().parse(conflict.cli("diff", "--since", "ours").out)
    [block] = [token.content.split("\n") for token in tokens if token.type == "fence"]
    assert {"-apple 1", "+apple 311", "+fig ```"} <= set(block)
    assert "reason: merged" in [token.content for token in tokens]
