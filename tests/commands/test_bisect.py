"""`bisect` and `--against` run other commits in a scratch work tree, and leave the checkout as it is."""

import os
import signal
import subprocess
import sys

import pytest
from harness import Sandbox, wait_until

SPEC = "cases: [{id: a, check: text, run: {command: [./produce]}, equals: right}]\n"


def script(project, text, message="work"):
    project.write("produce", f"#!/bin/sh\n{text}\n")
    (project / "produce").chmod(0o755)
    return project.commit(message)


def history(project, *texts):
    return [script(project, f"{text} # {number}") for number, text in enumerate(texts)]


def found(project, good, **options):
    return project.cli("bisect", "t", "--good", good, **options).out.splitlines()[-1].split()[-1]


def assert_nothing_left(project, tmp_path):
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert not list(tmp_path.glob("tmp/*/trees/*"))


def test_it_finds_the_commit_with_today_s_spec_and_touches_nothing(project, tmp_path):
    commits = history(project, *["echo right"] * 3, *["echo wrong"] * 3)
    project.lane(SPEC)
    project.write("produce", "uncommitted work")
    before = project.git("status", "--porcelain"), project.git("reflog"), project.git("for-each-ref")
    assert found(project, commits[0]) == commits[3]
    assert (project.git("status", "--porcelain"), project.git("reflog"), project.git("for-each-ref")) == before
    assert project.read("produce") == "uncommitted work"
    assert_nothing_left(project, tmp_path)


def test_the_pin_is_today_s_and_a_fixture_is_the_commit_s_own(project):
    project.lane("cases: [{id: a, check: sha_pin, file: $LANE_DIR/data}]")
    commits = []
    for text in ("one", "two"):
        project.write("lanes/t/data", text)
        project.cli("pin", "t", "--reason", text)
        commits.append(project.commit())
    project.git("checkout", commits[0], "--", "results")
    assert found(project, commits[0]) == commits[1]


def test_commits_without_a_verdict_are_skipped_or_named_as_suspects(project):
    project.write("lanerunner.toml", 'setup = "! grep -q unbuildable produce"\n')
    unbuildable = "echo unbuildable"
    commits = history(project, "echo right", unbuildable, unbuildable, "echo right", "echo wrong")
    project.lane(SPEC)
    assert found(project, commits[0]) == commits[4]
    good, *suspects = history(project, "echo right", unbuildable, "echo wrong")
    err = project.cli("bisect", "t", "--good", good, code=1).err
    assert all(commit in err for commit in suspects) and good not in err


@pytest.mark.parametrize(
    ("complaint", "note"),
    [
        ("echo no such name >&2", "its stderr ends: no such name"),
        ("echo no such name", "its stdout ends: no such name"),
        ("printf 'Error: x\\n  at a\\n  at b\\nNode.js\\n' >&2", "its stderr ends: Error: x"),
    ],
)
def test_the_line_of_a_commit_that_does_not_build_names_the_stream_that_it_quotes(project, complaint, note):
    project.write("lanerunner.toml", 'build = "sh build"\n')
    project.write("build", f"echo compiling; if grep -q unbuildable produce; then {complaint}; exit 2; fi")
    good, broken, _ = history(project, "echo right", "echo unbuildable", "echo wrong")
    project.lane(SPEC)
    out = project.cli("bisect", "t", "--good", good, code=1).out
    assert f"skip {broken[:12]} work (the build command exited with 2; {note})\n" in out


def test_both_ends_are_proven_first(project, tmp_path):
    wrong, right, still_right = history(project, "echo wrong", "echo right", "echo right")
    project.lane(SPEC)
    assert "is green at HEAD" in project.cli("bisect", "t", "--good", right, code=2).err
    assert "not an ancestor" in project.cli("bisect", "t", "--good", still_right, "--bad", wrong, code=2).err
    assert "knows no commit v9" in project.cli("bisect", "t", "--good", "v9", code=2).err
    script(project, "echo wrong")
    assert "is not green at" in project.cli("bisect", "t", "--good", wrong, code=2).err
    assert_nothing_left(project, tmp_path)


def test_a_project_in_a_subfolder(project):
    project.commit()
    app = Sandbox(project / "services/app")
    app.lane("cases: [{id: a, check: text, file: ../data, equals: right}]")
    commits = []
    for text in ("right", "right", "wrong", "wrong"):
        project.write("services/data", text)
        commits.append(project.commit())
    assert found(app, commits[0]) == commits[2]


def test_an_editable_install_does_not_lead_back_to_the_checkout(project, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "app.pth").write_bytes(os.fsencode(project / "src") + b"\n")
    python = tmp_path / "venv/bin/python"
    project.write(".gitignore", "__pycache__\n")
    commits = []
    for word in ("right", "right", "wrong", "wrong"):
        project.write("src/app/__main__.py", f"print('{word}')\n")
        project.write("src/app/__init__.py", "")
        commits.append(project.commit())
    project.lane(SPEC.replace("./produce", f"'{python}', -m, app"))
    assert "wrong" in project.run()["a"].divergence
    assert found(project, commits[0]) == commits[2]


def test_a_committed_link_does_not_lead_to_the_user_s_pin(project, tmp_path):
    (tmp_path / "pins").mkdir()
    (project / "results").symlink_to(tmp_path / "pins")
    project.lane("cases: [{id: a, check: sha_pin, run: {command: [./produce]}}]")
    good = script(project, "echo right")
    project.cli("pin", "t")
    bad = script(project, "echo wrong")
    assert found(project, good) == bad
    project.cli("verify", "--static")


def test_secrets_are_masked_whoever_prints_them(project):
    project.write("lanerunner.toml", 'setup = "! grep -q unbuildable produce || { echo denied $TOKEN; exit 1; }"\n')
    good, leaking, _ = history(project, "echo right", "echo $TOKEN", "echo unbuildable")
    project.lane("secrets: TOKEN\n" + SPEC)
    for bad, code in ((leaking, 0), ("HEAD", 2)):
        said = project.cli("bisect", "t", "--good", good, "--bad", bad, code=code, env={"TOKEN": "swordfish-123"}).said
        assert "***" in said and "swordfish" not in said


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_signal_leaves_a_work_tree_for_good(project, tmp_path, number):
    hold = tmp_path / "hold"
    wait = '[ -z "$HOLD" ] || { touch "$HOLD"; while [ -e "$HOLD" ]; do sleep 0.05; done; }'
    good, bad = history(project, "echo right", f"{wait}; echo wrong")
    project.lane(SPEC)
    with project.start(
        "bisect", "t", "--good", good, env={"HOLD": str(hold)}, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    ) as process:
        wait_until(hold.exists)
        process.send_signal(number)
        assert process.wait() == (-number if number == signal.SIGKILL else 128 + number)
    hold.unlink()
    if number == signal.SIGKILL:
        assert found(project, good) == bad
    assert_nothing_left(project, tmp_path)


BUDGET = """
cases:
  - id: quick
    check: budget
    run: {command: [./produce]}
    wall: 250ms
    reported: {path: $.took, unit: ms}
    sensitivity: network
    excuse_up_to: 1m
"""


@pytest.mark.parametrize(("then", "status", "code"), [(200, "over_budget", 1), (290, "infra", 75)])
def test_against_convicts_slower_code_and_excuses_nothing(project, tmp_path, then, status, code):
    before, _ = history(project, *(f"""sleep 0.5; echo '{{"took": {took}}}'""" for took in (then, 300)))
    project.lane(BUDGET)
    case = project.cli("run", "--against", before, "--json", code=code).cases["quick"]
    assert (case["status"], case["details"]["against"]["commit"]) == (status, before)
    assert_nothing_left(project, tmp_path)


def test_against_says_when_it_settles_nothing(project):
    before, _ = history(project, "exit 1", """sleep 0.5; echo '{"took": 300}'""")
    project.lane(BUDGET)
    assert "settles nothing" in project.cli("run", "--against", before, code=75).out
    for ref in ("v9", ""):
        assert "git knows no commit" in project.cli("run", "--against", ref, code=2).err


@pytest.mark.parametrize(
    "case",
    [
        "check: rows, run: {call: 'm:f', each: rows.jsonl}, stages: {name: s, expect: {path: $.output, equals: 1}}",
        """check: text, run: {command: "python3 -c 'import m; print(m.f(0))' | cat"}, equals: '1'""",
    ],
)
def test_a_crash_that_no_exit_status_shows_is_skipped_unless_the_bad_end_has_one(project, case):
    project.write("rows.jsonl", "0\n")
    project.lane(f"cases: {{id: a, {case}}}")
    commits = []
    for result in ("1", "1", "nope", "nope", "1", "2"):
        project.write("m.py", f"def f(row): return {result}\n")
        commits.append(project.commit())
    assert project.cli("bisect", "t", "--good", commits[0]).out.split()[-1] == commits[5]
    assert project.cli("bisect", "t", "--good", commits[0], "--bad", commits[3]).out.split()[-1] == commits[2]
