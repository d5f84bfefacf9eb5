"""`golden`: judging against the project's own files, and how `pin` writes them."""

import json
import os
import subprocess
import sys

import pytest
from harness import UNPRIVILEGED

import lanerunner

SPEC = """
cases:
  - id: prints
    for_each: {glob: tests/*.src}
    check: sha_pin
    run: {command: [sh, compile.sh, $LANE_ITEM]}
    golden: $LANE_ITEM.out
"""
WITH_DEFAULT = SPEC.replace("$LANE_ITEM.out", r'{file: $LANE_ITEM.out, default: "OK\n"}')
A, B = "prints[tests/a.src]", "prints[tests/b.src]"


def compiler(project, edit=""):
    project.write("compile.sh", f'tr a-z A-Z < "$1" | sed "{edit}"\n')


def suite(project, spec=SPEC, pinned=True):
    project.lane(spec)
    compiler(project)
    for name, word in (("a", "one"), ("b", "two")):
        project.write(f"tests/{name}.src", f"{word}\n")
        project.write(f"tests/{name}.src.out", f"{word.upper()}\n")
    if pinned:
        project.cli("pin", "t")
        project.commit()


def statuses(project, *names):
    return {name: case.status for name, case in project.run(*names).items()}


def outputs(project):
    return [project.read(f"tests/{name}.src.out") for name in "ab"]


@pytest.mark.parametrize("check", ["sha_pin", "byte_equality", "equals\n    format: text"])
def test_goldens_work_without_a_pin_and_a_red_points_at_its_item(project, check):
    suite(project, SPEC.replace("sha_pin", check), pinned=False)
    assert statuses(project) == {A: "pass", B: "pass"}
    compiler(project, "s/ONE/1/")
    red = project.run()[A]
    assert (red.status, red.location.file) == ("regression", "tests/a.src")
    assert "tests/a.src.out" in red.divergence and "ONE" in red.divergence
    assert "goldens would change" in project.cli("pin", "t", code=2).said
    project.cli("pin", "t", "--reason", "digits")
    assert outputs(project) == ["1\n", "TWO\n"]


def test_the_pin_has_one_entry_and_a_new_input_changes_only_its_own_files(project):
    suite(project)
    assert [(entry["case_id"], entry["details"]) for entry in project.pin()["cases"]] == [
        ("prints", {"golden": "$LANE_ITEM.out"})
    ]
    project.write("tests/c.src", "new\n")
    missing = project.run()["prints[tests/c.src]"]
    assert missing.status == "error" and "tests/c.src.out is not there" in missing.divergence
    project.cli("pin", "tests/c.src")
    assert project.git("status", "--porcelain").split() == ["??", "tests/c.src", "??", "tests/c.src.out"]
    project.commit()
    assert "Ready to tag" in project.cli("verify").out
    project.replace("lanes/t/cases.yaml", "sha_pin", "sha_pin\n    format: text")
    assert "changed since it was pinned" in project.cli("run", code=1).out


def test_a_narrower_glob_is_an_edit(project):
    suite(project)
    project.replace("lanes/t/cases.yaml", "*.src", "a*.src")
    assert "changed since it was pinned" in project.cli("run", code=1).out


def test_listed_items_are_one_entry_and_none_goes_unnoticed(project):
    spec = "cases: {id: a, for_each: ITEMS, check: sha_pin, run: {command: echo $LANE_ITEM}, golden: g/$LANE_ITEM}"
    project.lane(spec.replace("ITEMS", "[x, y]"))
    project.cli("pin", "t")
    assert [(entry["case_id"], entry["items"]) for entry in project.pin()["cases"]] == [("a", {"x": {}, "y": {}})]
    project.cli("verify", "--static", "--allow-dirty")
    project.lane(spec.replace("ITEMS", "[x]"))
    assert statuses(project) == {"a[x]": "pass", "a[y]": "error"}


def test_with_a_default_a_golden_is_new_only_if_its_input_is(project):
    suite(project, WITH_DEFAULT)
    project.write("tests/c.src", "ok\n")
    project.commit()
    project.write("tests/d.src", "new\n")
    project.cli("pin", "t")
    assert not (project / "tests/c.src.out").exists() and project.read("tests/d.src.out") == "NEW\n"
    compiler(project, "s/OK/FINE/; s/ONE/OK/")
    project.cli("pin", "tests/c.src", code=2)
    project.cli("pin", "t", "--reason", "words")
    assert project.read("tests/c.src.out") == "FINE\n" and not (project / "tests/a.src.out").exists()


def test_deleting_a_golden_is_no_way_around_a_reason(project):
    suite(project)
    (project / "tests/a.src.out").unlink()
    project.cli("pin", "t")
    (project / "tests/a.src.out").unlink()
    compiler(project, "s/ONE/1/")
    assert "-ONE" in project.cli("pin", "t", code=2).out


def test_a_golden_may_take_the_place_of_its_items_ending(project):
    suite(project, SPEC.replace("$LANE_ITEM.out", "'${LANE_ITEM%.src}.txt'"))
    assert project.read("tests/a.txt") == "ONE\n"
    (project / "tests/a.src").unlink()
    assert "tests/a.txt is the golden of tests/a.src" in project.run()[A].divergence


def test_a_glob_takes_no_golden_for_an_item(project):
    suite(project, SPEC.replace("*.src", "*"), pinned=False)
    assert statuses(project) == {A: "pass", B: "pass"}


@pytest.mark.parametrize(
    ("keys", "got", "golden", "old", "other", "written"),
    [
        ("check: sha_pin, format: text", "got", "want", b"a\r\nb\r\n", "a\nc\n", "a\nc\n"),
        ("check: equals", "got.json", "want.json", b'{"b":1,"a":2}', '{"b":3}', '{\n  "b": 3\n}\n'),
        ("check: sha_pin, format: json", "got", "want", b'{"b":1, "a":2}', "[1]", "[\n  1\n]\n"),
        ("check: equals, tolerance: 0.1", "got.csv", "want.csv", b"x\r\n1.5\r\n", "x\n2.5\n", "x\n2.5\n"),
        ("check: equals", "got.yaml", "want.json", b'{"a": 1}', "a: 2\n", '{\n  "a": 2\n}\n'),
    ],
)
def test_each_form_of_golden_is_read_as_it_is_and_written_as_the_view(project, keys, got, golden, old, other, written):
    project.lane(f"cases: {{id: a, file: {got}, golden: {golden}, {keys}}}")
    project.write(golden, old)
    project.write(got, old.replace(b"\r", b"").replace(b"1.5", b"1.55").replace(b":", b":  "))
    project.cli("pin", "t")
    assert (project / golden).read_bytes() == old
    project.write(got, other)
    assert statuses(project) == {"a": "regression"}
    project.cli("pin", "t", "--reason", "why")
    assert project.read(golden) == written


def test_no_output_needs_an_empty_golden(project):
    project.lane("cases: {id: a, check: sha_pin, run: {command: 'true'}, golden: want}")
    project.cli("pin", "t", code=1)
    project.write("want", "")
    assert statuses(project) == {"a": "pass"}


def test_pin_overwrites_its_own_uncommitted_edits_and_no_others(project):
    suite(project)
    (project / "tests/a.src.out").chmod(0o751)
    project.commit()
    for word in ("1", "uno"):
        compiler(project, f"s/ONE/{word}/")
        project.cli("pin", "t", "--reason", word)
    assert (project / "tests/a.src.out").stat().st_mode & 0o777 == 0o751
    project.write("tests/b.src.out", "by hand\n")
    compiler(project, "s/ONE/1/")
    for _ in ("in the working tree", "staged"):
        assert "uncommitted edits" in project.cli("pin", "t", "--reason", "why", code=2).said
        project.git("add", "tests/b.src.out")
    assert outputs(project) == ["uno\n", "by hand\n"]


@pytest.mark.parametrize("writer", ['cp "$1.out" x; cat x > "$1.out"', "echo ONE > tests/a.src.out"])
def test_a_run_that_writes_a_golden_is_an_error_even_with_the_same_bytes_or_later(project, writer):
    suite(project, pinned=False)
    project.write("compile.sh", f'tr a-z A-Z < "$1"; [ "$1" = tests/a.src ] || {{ {writer}; }}\n')
    [red] = [case for case in project.run().values() if case.status != "pass"]
    assert red.status == "error" and "a run wrote the golden" in red.divergence
    project.cli("pin", "t", "--reason", "why", code=1)


def test_a_golden_whose_input_is_gone_is_an_error_until_pin_removes_it(project):
    suite(project, SPEC.replace("tests/*.src", "[tests/*.src, '!tests/x*']"))
    project.write("tests/x.src.out", "of an excluded input\n")
    (project / "tests/a.src").unlink()
    assert statuses(project) == {A: "error", B: "pass"}
    assert statuses(project, "tests/b.src") == {B: "pass"}
    project.commit()
    project.cli("verify", "--static", code=1)
    project.cli("pin", "t", code=2)
    project.cli("pin", "t", "--reason", "dropped")
    assert sorted(os.listdir(project / "tests")) == ["b.src", "b.src.out", "x.src.out"]
    said = project.cli("diff", "--since", "HEAD").out
    assert "was removed" in said and "dropped" in said


@pytest.mark.parametrize("committed", [False, True])
def test_release_notes_show_an_input_that_went_with_its_golden_or_had_none(project, committed):
    project.write("tests/c.src", "ok\n")
    suite(project, WITH_DEFAULT)
    project.git("tag", "v1")
    for name in ("a.src", "a.src.out", "c.src"):
        (project / "tests" / name).unlink()
    if committed:
        project.commit()
    [lane] = json.loads(project.cli("diff", "--since", "v1", "--json").out)["lanes"]
    assert [(change["case_id"], change["text"]) for change in lane["changes"]] == [
        (A, "tests/a.src.out was removed"),
        ("prints[tests/c.src]", "tests/c.src was removed"),
    ]


def test_the_golden_of_another_lane_is_not_taken_for_a_lost_one(project):
    suite(project, SPEC.replace("$LANE_ITEM.out", "'${LANE_ITEM%.src}.txt'"))
    project.lane("cases: {id: a, check: sha_pin, run: {command: echo hi}, golden: tests/hi.txt}", name="u")
    project.write("tests/hi.txt", "hi\n")
    assert set(statuses(project).values()) == {"pass"}


@pytest.mark.parametrize(
    ("golden", "fault"),
    [
        ("../outside", "outside the project"),
        ("out/x", "outside the project"),
        (".git/x", "among the files"),
        ("results/t.json", "among the files"),
        ("lanes", "not a regular file"),
        ("got", "the subject itself"),
        ("link", "through a link"),
        ("linked/new", "through a link"),
    ],
)
def test_a_golden_is_written_only_in_its_own_place(project, golden, fault):
    project.lane(f"cases: {{id: a, check: sha_pin, file: got, golden: {golden}}}")
    project.write("got", "new\n")
    project.write("real/file", "old\n")
    for name, target in (("out", ".."), ("link", "real/file"), ("linked", "real")):
        (project / name).symlink_to(target)
    ran = project.cli("pin", "t", "--reason", "why", code=None)
    assert ran.code and fault in ran.said
    assert os.listdir(project / "real") == ["file"] and project.read("real/file") == "old\n"
    assert not (project / "results").exists()


@pytest.mark.parametrize("keys", ["pin: true", "value: 1", "golden: $LANE_OUT/x"])
def test_a_golden_has_no_second_expected_value_and_no_path_of_a_run(project, keys):
    golden = "" if "golden" in keys else "golden: want, "
    project.lane(f"cases: {{id: a, check: equals, run: {{command: echo 1}}, {golden}{keys}}}")
    with pytest.raises(lanerunner.SpecError, match="golden"):
        project.run()


def test_a_secret_in_one_output_keeps_all_goldens_as_they_are(project):
    suite(project, f"secrets: [TOKEN]{SPEC}", pinned=False)
    compiler(project, "s/ONE/1/; s/TWO/$TOKEN/")
    said = project.cli("pin", "t", "--reason", "why", code=1, env={"TOKEN": "hunter2-hunter2"}).said
    assert "may hold a secret" in said and "hunter2" not in said
    assert outputs(project) == ["ONE\n", "TWO\n"]


@pytest.mark.parametrize("names", [["t"], ["t:a"], ["--all"]])
def test_two_cases_never_write_one_golden_differently(project, names):
    first, second = (f"{{id: {name}, check: sha_pin, file: {name}.txt, golden: want}}" for name in "ab")
    if names == ["--all"]:
        project.lane(f"cases: [{first}]")
        project.lane(f"cases: [{second}]", name="u")
    else:
        project.lane(f"cases: [{first}, {second}]")
    for name, text in (("want", "old"), ("a.txt", "new"), ("b.txt", "old")):
        project.write(name, text)
    assert "different outputs for one golden" in project.cli("pin", *names, "--reason", "why", code=1).said
    assert project.read("want") == "old"
    project.write("b.txt", "new")
    project.cli("pin", *names, "--reason", "why")
    assert project.read("want") == "new"


def test_a_folder_that_cannot_be_written_leaves_every_golden_as_it_was(project):
    suite(project, SPEC.replace("tests/*.src", "tests/**/*.src"))
    project.write("tests/z/c.src", "one\n")
    project.write("tests/z/c.src.out", "ONE\n")
    compiler(project, "s/O/0/")
    project.commit()
    (project / "tests/z").chmod(0o555)
    assert "can't write" in project.cli("pin", "t", "--reason", "why", code=1, under=UNPRIVILEGED).said
    assert project.git("status", "--porcelain") == ""


KILLED_AT_A_RENAME = """
import os, runpy, sys
def kill(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("b.src.out"):
        os.kill(os.getpid(), 9)
sys.addaudithook(kill)
sys.argv = sys.argv[3:]
runpy.run_module("lanerunner", run_name="__main__")
"""


@pytest.mark.parametrize("restored", [False, True])
def test_the_next_command_completes_a_killed_pin_unless_its_files_have_changed(project, restored):
    suite(project)
    compiler(project, "s/O/0/")
    project.cli("pin", "t", "--reason", "zeros", code=-9, under=[sys.executable, "-c", KILLED_AT_A_RENAME])
    assert outputs(project) == ["0NE\n", "TWO\n"]
    if restored:
        project.git("restore", "tests")
    project.run()
    assert outputs(project) == (["ONE\n", "TWO\n"] if restored else ["0NE\n", "TW0\n"])


@pytest.mark.parametrize("join", ["merge", "rebase"])
def test_branches_that_move_different_goldens_join_and_keep_their_reasons(project, join):
    suite(project)
    project.git("tag", "v1")
    for branch, name in (("first", "a"), ("second", "b")):
        project.git("checkout", "-q", "-b", branch, "v1")
        project.write(f"tests/{name}.src", f"{branch}\n")
        project.cli("pin", "t", "--reason", f"the {branch} reason")
        project.commit()
    project.git(join, "first")
    changes = json.loads(project.cli("diff", "--since", "v1", "--json").out)["lanes"][0]["changes"]
    assert [(change["case_id"], change["lines"][0]) for change in changes] == [
        (A, "reason: the first reason"),
        (B, "reason: the second reason"),
    ]
    assert "first reason" not in project.cli("diff", "--since", "first").out


def test_pin_settles_a_golden_in_conflict(project):
    suite(project)
    for branch in ("first", "second"):
        project.git("checkout", "-q", "-b", branch, "main")
        project.write("tests/a.src.out", f"{branch}\n")
        project.commit()
    assert os.system(f"git -C {project.root} merge -q first > /dev/null")
    project.cli("pin", "tests/a.src.out", "--reason", "merged")
    assert outputs(project) == ["ONE\n", "TWO\n"]


def test_a_frozen_pin_holds_its_goldens(project):
    suite(project)
    project.lane(f"frozen: true{SPEC}")
    project.cli("pin", "t")
    assert len(project.pin()["cases"]) == 1
    project.commit()
    project.cli("verify")
    compiler(project, "s/ONE/1/")
    assert "frozen" in project.cli("pin", "t", "--reason", "why", code=1).said
    project.write("tests/a.src.out", "1\n")
    assert "not the pinned one" in project.cli("run", code=1).out
    project.git("checkout", ".")
    project.git("rm", "-q", "tests/a.src", "tests/a.src.out")
    assert statuses(project) == {A: "error", B: "pass"}


def test_a_pinned_case_moves_its_outputs_into_goldens(project):
    suite(project, SPEC.replace("    golden: $LANE_ITEM.out\n", ""))
    project.lane(SPEC)
    project.cli("run", code=1)
    project.cli("pin", "t", "--reason", "goldens")
    assert len(project.pin()["cases"]) == 1 and not (project / "results/t/outputs").exists()
    project.cli("verify", "--allow-dirty")


def test_paths_select_cases_from_any_folder(project):
    suite(project, pinned=False)
    assert list(project.cli("run", "b.src.out", "--json", cwd=project / "tests").cases) == [B]
    assert list(project.run("tests/")) == [A, B]
    assert "no case has compile.sh" in project.cli("run", "compile.sh", code=2).said


def test_an_uncommitted_edit_in_an_inner_repository_is_kept(project):
    suite(project, pinned=False)
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "inputs"]):
        project.git("-C", "tests", *arguments)
    project.commit()
    project.write("tests/a.src.out", "by hand\n")
    assert "uncommitted edits" in project.cli("pin", "t", "--reason", "why", code=2).said


@pytest.mark.parametrize("place", ["outside git", "ignored"])
@pytest.mark.parametrize("written_by_pin", [False, True])
def test_an_edit_is_kept_where_git_has_no_copy(project, place, written_by_pin):
    suite(project, pinned=False)
    if place == "ignored":
        project.write(".gitignore", "*.out\n")
        project.commit()
    if written_by_pin:
        compiler(project, "s/ONE/1/")
    project.cli("pin", "t", "--reason", "why")
    project.write("tests/a.src.out", "by hand\n")
    assert "uncommitted edits" in project.cli("pin", "t", "--reason", "why", code=2).said
    assert outputs(project) == ["by hand\n", "TWO\n"]
    (project / "tests/a.src.out").rename(project / "mine")
    compiler(project, "s/O/0/")
    project.cli("pin", "t", "--reason", "why")
    assert outputs(project) == ["0NE\n", "TW0\n"]


def test_the_step_for_edited_goldens_works_from_any_folder_and_git_cannot_hide_an_edit(project):
    suite(project)
    for name in "ab":
        project.write(f"tests/{name}.src.out", "by hand\n")
    project.git("update-index", "--assume-unchanged", "tests/b.src.out")
    said = project.cli("pin", "t", "--reason", "why", code=2, cwd=project / "tests").said
    assert "git stash push -u -- a.src.out b.src.out\n" in said


@pytest.mark.parametrize("inputs", ["ignored", "in an inner repository", "pinned and not committed"])
def test_an_input_that_the_projects_commits_lack_is_not_new_for_that(project, inputs):
    project.lane(WITH_DEFAULT)
    compiler(project)
    project.write(".gitignore", "tests\n" if inputs == "ignored" else "")
    project.commit()
    project.write("tests/a.src", "ok\n")
    if inputs == "in an inner repository":
        for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "inputs"]):
            project.git("-C", "tests", *arguments)
    if inputs == "pinned and not committed":
        project.cli("pin", "t")
    compiler(project, "s/OK/broken/")
    assert "needs a reason" in project.cli("pin", "t", code=2).said
    assert not (project / "tests/a.src.out").exists()


def test_a_path_reaches_a_golden_whose_input_is_gone(project):
    suite(project)
    (project / "tests/a.src").unlink()
    for path in ("tests", "tests/a.src.out"):
        assert statuses(project, path)[A] == "error"
    compiler(project, "s/TWO/2/")
    project.cli("pin", "tests/a.src.out", "--reason", "gone")
    assert not (project / "tests/a.src.out").exists()
    assert project.read("tests/b.src.out") == "TWO\n"


def test_the_step_after_pinning_a_path_names_no_other_item(project):
    suite(project)
    compiler(project, "s/O/0/")
    assert f"next: lanerunner pin 't:{A}' --reason" in project.cli("pin", "tests/a.src", code=2).said


def test_variants_do_not_overwrite_a_shared_golden_in_turn(project):
    suite(project, "variants: [x, y]" + SPEC)
    compiler(project, "s/ONE/$LANE_VARIANT/")
    project.cli("pin", "t", "--reason", "names")
    said = project.cli("pin", "t", "--variant", "y", "--reason", "names", code=1).said
    assert "lanerunner pin t --variant x --reason" in said
    assert outputs(project) == ["x\n", "TWO\n"]


def test_release_notes_quote_no_golden_from_the_time_of_a_secret(project):
    suite(project, "secrets: KEY" + SPEC, pinned=False)
    project.write("tests/a.src.out", "made-up-key\n")
    commit = project.commit()
    project.lane(SPEC)
    project.cli("pin", "t", "--reason", "the key has gone")
    said = project.cli("diff", "--since", commit).said
    assert "the key has gone" in said
    assert "made-up-key" not in said


def test_a_build_that_writes_a_golden_is_red(project):
    suite(project)
    project.write("lanerunner.toml", 'build = "sh compile.sh tests/a.src > tests/a.src.out"\n')
    compiler(project, "s/ONE/wrong/")
    assert "tests/a.src.out" in project.cli("run", code=1).said


def kill_a_pin_between_its_goldens(project):
    suite(project)
    compiler(project, "s/O/0/")
    project.cli("pin", "t", "--reason", "zeros", code=-9, under=[sys.executable, "-c", KILLED_AT_A_RENAME])


def test_a_killed_pin_is_not_completed_over_an_edit(project):
    kill_a_pin_between_its_goldens(project)
    project.write("tests/b.src.out", "by hand\n")
    project.run()
    assert outputs(project) == ["0NE\n", "by hand\n"]


def test_a_killed_pin_is_not_completed_through_a_link(project):
    kill_a_pin_between_its_goldens(project)
    (project / "tests").rename(project / "archive")
    (project / "tests").symlink_to("archive")
    project.run()
    assert project.read("archive/b.src.out") == "TWO\n"


def test_a_conflict_in_a_golden_that_was_settled_by_hand_is_kept(project):
    suite(project)
    for branch in ("first", "second"):
        project.git("checkout", "-q", "-b", branch, "main")
        project.write("tests/a.src.out", f"{branch}\n")
        project.commit()
    with pytest.raises(subprocess.CalledProcessError):
        project.git("merge", "first")
    project.write("tests/a.src.out", "by hand\n")
    assert "uncommitted edits" in project.cli("pin", "t", "--reason", "merged", code=2).said
    assert outputs(project) == ["by hand\n", "TWO\n"]


@pytest.mark.parametrize("file", ["ignored.txt", "prod.env", "key"])
def test_no_private_file_is_copied_into_a_golden(project, file):
    project.write(".gitignore", "ignored.txt\n")
    project.write("ignored.txt", "zqvk-4711\n")
    project.write("prod.env", "KEY=zqvk-4711\n")
    project.write("key", "-----BEGIN EC PRIVATE KEY-----\nzqvk-4711\n-----END EC PRIVATE KEY-----\n")
    project.lane(f"cases: {{id: a, check: sha_pin, file: {file}, golden: want}}")
    project.commit()
    assert "can't be written to want" in project.cli("pin", "t", code=1).said
    assert not (project / "want").exists()


def test_freezing_a_lane_excuses_no_edit_that_comes_with_it(project):
    suite(project)
    project.lane("frozen: true" + SPEC.replace("*.src", "a*.src"))
    assert "needs a reason" in project.cli("pin", "t", code=2).said
    assert not project.pin()["frozen"]


def test_a_variant_without_a_pin_has_no_say_over_a_shared_golden(project):
    suite(project, "variants: [x, y]" + SPEC, pinned=False)
    project.cli("pin", "t", "--variant", "y")
    compiler(project, "s/ONE/1/")
    project.cli("pin", "t", "--variant", "y", "--reason", "digits")
    assert outputs(project) == ["1\n", "TWO\n"]
