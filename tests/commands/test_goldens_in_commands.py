"""Goldens under the other commands and flags: none gives a false green, and none loses a file."""

import pytest

SPEC = """
paths: [compile.sh]
controls: {id: lower, edit: {file: compile.sh, write: 'cat "$1"'}, fails: prints}
cases:
  - id: prints
    for_each: {glob: tests/*.src}
    check: sha_pin
    run: {command: [sh, compile.sh, $LANE_ITEM]}
    golden: ${LANE_ITEM}.out
"""


@pytest.fixture
def suite(project):
    project.lane(SPEC)
    project.write("compile.sh", 'tr a-z A-Z < "$1"\n')
    project.write("tests/a.src", "one\n")
    project.write("tests/b.src", "two\n")
    project.cli("pin", "t")
    project.commit()
    return project


def test_each_variant_has_its_own_goldens(suite):
    suite.lane("variants: [x, y]" + SPEC.replace("}.out", "}.$LANE_VARIANT"))
    suite.write("compile.sh", 'cat "$1"; echo $LANE_VARIANT\n')
    for variant in "xy":
        suite.cli("pin", "t", "--variant", variant, "--reason", "variants")
    assert [suite.read(f"tests/a.src.{variant}") for variant in "xy"] == ["one\nx\n", "one\ny\n"]
    suite.commit()
    suite.cli("verify", "--static")
    suite.write("tests/a.src.y", "other\n")
    suite.cli("run")
    suite.cli("run", "--variant", "y", code=1)


def test_merged_shards_report_a_golden_without_input_once(suite):
    (suite / "tests/a.src").unlink()
    for index in (1, 2):
        suite.cli("run", "--shard", f"{index}/2", "--report", f"json=../{index}.json", code=None)
    merged = suite.cli("merge", "../1.json", "../2.json", "--json", code=1)
    assert merged.statuses == {"prints[tests/a.src]": "error", "prints[tests/b.src]": "pass"}


def test_audit_turns_goldens_red_and_leaves_them(suite):
    suite.cli("audit", "t")
    assert suite.git("status", "--porcelain") == ""


def test_bisect_holds_each_commit_to_todays_goldens(suite):
    good = suite.git("rev-parse", "HEAD")
    suite.write("compile.sh", 'cat "$1"\n')
    suite.write("tests/a.src.out", "one\n")
    culprit = suite.commit("the culprit, which fits a golden to itself")
    suite.write("tests/a.src.out", "ONE\n")
    suite.commit()
    said = suite.cli("bisect", "tests/a.src", "--good", good).out
    assert culprit in said


def test_verify_misses_a_golden_that_git_ignores(suite):
    suite.write(".gitignore", "c.src.out\n")
    suite.write("tests/c.src", "three\n")
    assert "git ignores tests/c.src.out" in suite.cli("pin", "t").out
    suite.commit()
    suite.cli("run")
    assert "tests/c.src.out is not there" in suite.cli("verify", code=1).out


@pytest.mark.parametrize("file", ["tests/a.src.out", "tests/gone.src.out"])
def test_a_change_to_a_golden_reaches_its_lane(suite, file):
    suite.write("notes.txt", "unrelated\n")
    assert "Nothing to run" in suite.cli("run", "--changed", "HEAD").out
    suite.write(file, "other\n")
    suite.cli("run", "--changed", "HEAD", code=1)


def test_from_last_and_failed_follow_goldens_one_at_a_time(suite):
    suite.write("compile.sh", 'cat "$1"\n')
    suite.cli("run", code=1)
    assert "-ONE" in suite.cli("diff").out
    suite.cli("pin", "tests/a.src", "--from-last", "--reason", "lower")
    assert list(suite.cli("run", "--failed", "--json", code=1).cases) == ["prints[tests/b.src]"]
    suite.cli("pin", "t", "--from-last", code=2)
    suite.cli("run", "--failed", code=1)
    suite.cli("pin", "t", "--from-last", "--reason", "lower")
    assert [suite.read(f"tests/{name}.src.out") for name in "ab"] == ["one\n", "two\n"]
    assert "Nothing to run" in suite.cli("run", "--failed").out


def test_a_waived_or_skipped_case_keeps_its_goldens(suite):
    suite.write("compile.sh", 'cat "$1"\n')
    (suite / "tests/b.src").unlink()
    other = "  - {id: other, check: sha_pin, file: compile.sh}\n"
    suite.lane(f"{SPEC}    requires: {{env: [NOT_SET]}}\n{other}")
    suite.cli("pin", "t", "--reason", "skipped")
    suite.git("restore", "tests/b.src")
    suite.lane(f"{SPEC}    waive: {{reason: later, until: 2999-01-01}}\n{other}")
    suite.cli("pin", "t", "--reason", "waived")
    assert suite.git("status", "--porcelain", "tests") == ""


def test_a_kit_holds_the_goldens(suite):
    suite.cli("kit", "pack", "t", "../kit")
    assert suite.read("../kit/tests/a.src.out") == "ONE\n"


def test_a_report_never_replaces_a_golden(suite):
    suite.cli("run", "--report", "json=tests/a.src.out", code=2)
    assert suite.read("tests/a.src.out") == "ONE\n"
