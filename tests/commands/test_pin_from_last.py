"""`pin --from-last` pins what was reviewed, if the tree is still the one that gave it."""

import shutil

import pytest

RUN = "run: {command: 'echo x >> count; cat data ignored'}"
ONCE = f"cases: [{{id: a, check: sha_pin, {RUN}}}]"
TWICE = f"cases: [{{id: a, check: byte_equality, pin: true, {RUN}}}]"
FROM_LAST = ("pin", "t", "--from-last", "--reason", "meant")


def red(project, spec, *flags):
    """The lane is pinned and committed, and its last run found another output."""
    for name, text in {".gitignore": "count\nignored\n", "ignored": "", "data": "one\n", "other": "x"}.items():
        project.write(name, text)
    project.lane(spec)
    project.cli("pin", "t")
    project.commit()
    project.write("data", "two\n")
    project.write("untracked", "x")
    project.cli("run", *flags, code=1)
    project.write("count", "")


def stored(project):
    return [path.read_text() for path in sorted(project.root.glob("results/t/outputs/*"))]


def test_what_was_executed_twice_is_pinned_as_it_was_without_running(project):
    red(project, TWICE)
    project.write("ignored", "later\n")
    said = project.cli("pin", "t", "--from-last", code=2).out
    assert "+two" in said and "--from-last --reason" in said
    project.cli(*FROM_LAST)
    assert (project.read("count"), stored(project)) == ("", ["two\n"])


def test_what_was_executed_once_is_executed_once_more_and_only_if_it_moves(project):
    red(project, ONCE.replace("]", ", {id: b, check: sha_pin, run: {command: 'echo y >> count; echo same'}}]"))
    project.cli(*FROM_LAST, "--dry-run")
    project.cli(*FROM_LAST)
    assert (project.read("count"), stored(project)) == ("x\n", ["two\n", "same\n"])
    project.cli("verify", "--allow-dirty")


def test_that_execution_must_agree(project):
    red(project, ONCE)
    project.write("ignored", "flake\n")
    assert "differs between two executions" in project.cli(*FROM_LAST, code=1).out
    project.cli(*FROM_LAST, code=1)
    assert stored(project) == ["one\n"]


def test_a_pin_that_was_refused_for_its_reason_need_not_run_again(project):
    red(project, ONCE)
    project.cli("pin", "t", code=2)
    project.cli(*FROM_LAST)
    assert (project.read("count"), stored(project)) == ("x\nx\n", ["two\n"])


CHANGES = {
    "data": lambda p: p.write("data", "owt\n"),
    "other": lambda p: (p.write("other", "y"), p.commit()),
    "new": lambda p: p.write("new", ""),
    "untracked": lambda p: (p / "untracked").unlink(),
    ".gitignore": lambda p: (p / ".gitignore").chmod(0o755),
    "results/scores.json": lambda p: p.write("results/scores.json", '{"mine": 1}'),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_file_that_changed_since_is_named(project, name):
    red(project, TWICE)
    CHANGES[name](project)
    assert f"  {name}\n" in project.cli(*FROM_LAST, code=2).out
    assert stored(project) == ["one\n"]


def test_committing_or_saving_again_is_no_change(project):
    red(project, TWICE)
    project.write("data", "two\n")
    project.commit()
    project.cli(*FROM_LAST)


def test_after_a_green_run_a_change_is_refused_too(project):
    red(project, ONCE)
    project.write("data", "one\n")
    project.cli("run")
    assert "nothing to change" in project.cli(*FROM_LAST).out
    (project / "other").unlink()
    assert "other" in project.cli(*FROM_LAST, code=2).out


def test_a_tracked_file_that_changed_during_the_run_costs_another_execution(project):
    red(project, TWICE.replace("cat data", "echo y > other; cat data"))
    project.write("other", "x")
    project.commit()
    project.cli("run", code=1)
    project.write("count", "")
    project.cli(*FROM_LAST)
    assert project.read("count")


def test_each_case_counts_with_its_own_last_run_and_one_pin_does_not_block_the_next(project):
    red(project, TWICE.replace("id: a,", "id: a, for_each: [x, y],"))
    project.cli("run", "t:a[y]", code=1)
    for name in ("t:a[x]", "t:a[y]"):
        project.cli("pin", name, *FROM_LAST[2:])
    project.write("data", "three\n")
    project.cli("run", "t:a[y]", code=1)
    project.cli(*FROM_LAST, code=2)
    project.cli("pin", "t:a[y]", *FROM_LAST[2:])
    assert stored(project) == ["two\n", "three\n"]


def test_it_needs_git_a_run_of_every_case_and_the_bytes(project):
    red(project, TWICE.replace("id: a,", "id: a, for_each: [x, y],"), "-x")
    assert "no last run here:\n  a[y]" in project.cli(*FROM_LAST, code=2).out
    project.cli("run", code=1)
    next(project.root.glob(".lanerunner/last/t/outputs/*")).write_text("tampered")
    assert "was not kept" in project.cli(*FROM_LAST, code=2).out
    project.cli("run", code=1)
    shutil.rmtree(project / ".git")
    assert "needs git" in project.cli(*FROM_LAST, code=2).out


def test_it_refuses_another_variant(project):
    red(project, "variants: [old, new]\n" + TWICE, "--variant", "new")
    assert "of the variant new" in project.cli(*FROM_LAST, code=2).out
    project.cli(*FROM_LAST, "--variant", "new")


def test_a_case_that_was_red_for_more_than_its_pin_is_refused(project):
    red(project, TWICE.replace("]", ", {id: b, check: text, file: data, contains: one}]"))
    assert "  b" in project.cli(*FROM_LAST, code=1).out
    project.cli("pin", "t:a", *FROM_LAST[2:])


def test_a_first_pin_measures_its_budgets(project):
    project.write("data", "one\n")
    project.lane("cases: [{id: a, check: sha_pin, file: data}, {id: q, check: budget, run: {command: ls}, wall: 1m}]")
    project.git("init", "-q")
    project.cli("run", code=1)
    project.cli("pin", "t", "--from-last")
    project.cli("verify", "--static")
    assert (project / "results/t/reference.json").exists()


@pytest.mark.parametrize("pack", ["tar cf packed f", "gzip -c f > packed"])
def test_two_quick_executions_do_not_confirm_an_archive(project, pack):
    project.write("pack.sh", f'cd "$LANE_OUT"; echo a > f; touch -d "@$(cat "$LANE_ROOT/ignored")" f; {pack}')
    project.write(".gitignore", "ignored\n")
    project.write("ignored", "1000")
    project.lane("cases: {id: a, check: byte_equality, pin: true, run: {command: sh pack.sh}, file: $LANE_OUT/packed}")
    project.commit()
    project.cli("run", code=1)
    project.write("ignored", "1002")
    project.cli(*FROM_LAST, code=1)


def test_a_secret_that_the_last_run_did_not_know_is_not_stored(project):
    project.write("f", "key zqvk-4711")
    project.lane("secrets: TOKEN\ncases: {id: a, check: sha_pin, file: f}")
    project.commit()
    project.cli("run", code=1)
    project.cli("pin", "t", "--from-last", env={"TOKEN": "zqvk-4711"})
    assert not (project / "results/t/outputs").exists()


def test_a_case_that_fail_fast_never_started_has_no_last_run(project):
    red(project, ONCE.replace("]", ", {id: b, check: sha_pin, file: data}]"), "-x")
    assert "have no last run here:\n  b" in project.cli(*FROM_LAST, code=2).said


def test_a_waived_red_does_not_stand_in_the_way(project):
    known = "{id: b, check: text, file: data, equals: x, waive: {reason: known, until: 2999-01-01}}"
    red(project, ONCE.replace("]", f", {known}]"))
    project.cli(*FROM_LAST)
    assert stored(project) == ["two\n"]


def test_an_entry_whose_output_stays_can_move_without_kept_bytes(project):
    red(project, TWICE)
    project.write("data", "one\n")
    project.replace("lanes/t/cases.yaml", "pin: true", "pin: true, tags: [new]")
    project.cli("pin", "t", "--dry-run")
    assert "the case or its run changed" in project.cli(*FROM_LAST).out
    assert stored(project) == ["one\n"]


def test_a_ratchet_is_pinned_only_if_the_new_execution_agrees(project):
    project.write(".gitignore", "ignored\n")
    project.write("ignored", "1")
    project.lane("cases: {id: a, check: assert, run: {command: cat ignored}, expect: {path: $, ratchet: up}}")
    project.commit()
    project.cli("run", code=1)
    project.write("ignored", "2")
    assert "make it repeat itself" in project.cli(*FROM_LAST, code=1).said
    assert not (project / "results").exists()
