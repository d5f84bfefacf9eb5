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
    assert "lanerunner pin t " in conflict.cli("pin", "t:stock", "--reason", "merged", code=2).out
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
    look, pin = re.findall(r'lanerunner (pin t --dry-run|pin t --reason "why")', case.next_step)
    assert "+apple 311" in conflict.cli(*look.split()).out
    conflict.cli(*pin.split())
    assert conflict.run()["stock"].status == "pass"


def test_release_notes_put_a_diff_of_text_in_a_code_block(conflict):
    conflict.write("stock", stock(311, "```", 477))
    conflict.cli("pin", "t", "--reason", "merged")
    tokens = MarkdownIt().parse(conflict.cli("diff", "--since", "ours").out)
    [block] = [token.content.split("\n") for token in tokens if token.type == "fence"]
    assert {"-apple 1", "+apple 311", "+fig ```"} <= set(block)
    assert "reason: merged" in [token.content for token in tokens]
