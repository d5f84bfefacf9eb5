"""What every check shares: subjects, globs and `expect_fail`."""

import pytest
from judging import HOLDS, digest, expect, judge


@pytest.mark.parametrize(
    ("subject", "message"),
    [
        ("run: {command: echo yes}", HOLDS),
        ("run: {command: echo yes >&2}", 'expected to contain "yes", got ""'),
        ("run: {command: echo yes >&2}, stream: stderr", HOLDS),
        ("run: {command: echo yes > $LANE_OUT/o}, file: $LANE_OUT/o", HOLDS),
        ("run: {command: 'true'}, file: $LANE_OUT/o", "$LANE_OUT/o"),
        ("run: {command: 'true'}, file: d/yes.txt", "d/yes.txt"),
        ("file: d/yes.txt", HOLDS),
        ("file: d/gone.txt", "error: d/gone.txt"),
        ("files: d/*.txt", 'd/no.txt: expected to contain "yes", got "no"'),
        ("files: [d/*.txt, '!d/no.txt']", HOLDS),
        ("files: [d/yes.txt, d/*.md]", "error: no file matches d/*.md"),
        ("files: [d/no.txt, '!d']", "error: no file matches d/no.txt"),
    ],
)
def test_subjects(project, subject, message):
    expect(judge(project, f"check: text, contains: yes, {subject}", {"d/yes.txt": "yes", "d/no.txt": "no"}), message)


@pytest.mark.parametrize(
    ("globs", "names"),
    [
        ("d/*", ["d/.hidden", "d/a.py"]),
        ("d/**", ["d/.hidden", "d/a.py", "d/e/b.py"]),
        ("d/**/*.py", ["d/a.py", "d/e/b.py"]),
        ("d/**/**/**/b.py", ["d/e/b.py"]),
        ("[d/**, '!d/e']", ["d/.hidden", "d/a.py"]),
        ("'d/[ab].p?'", ["d/a.py"]),
        ("$LANE_ROOT/d/e/*", ["d/e/b.py"]),
        ("d/*/", ["d/e"]),
    ],
)
def test_globs(project, globs, names):
    for name in ("d/a.py", "d/.hidden", "d/e/b.py", "d/.git/c.py", "d/__pycache__/c.py", "d/.lanerunner/c.py"):
        project.write(name, "x")
    project.lane(f"cases: {{id: a, check: tree, required: $LANE_ITEM, for_each: {{glob: {globs}}}}}")
    found = [name[2:-1] for name in project.run()]
    assert [name for name in found if name != "d/e" or globs.endswith("/")] == names


@pytest.mark.parametrize("glob", [".git/*", "'**/.git/c'", "'**/c'"])
def test_tool_folders_are_no_subject(project, glob):
    expect(judge(project, f"check: text, contains: x, files: {glob}", {".git/c": "x"}), "error: no file matches")


def test_an_item_is_never_a_glob(project):
    project.write("d/[id].txt", "yes")
    project.write("d/i.txt", "no")
    project.lane("cases: {id: a, check: text, contains: yes, files: $LANE_ITEM, for_each: {glob: d/*}}")
    assert {name: case.status for name, case in project.run().items()} == {
        "a[d/[id].txt]": "pass",
        "a[d/i.txt]": "regression",
    }


def test_for_each_with_no_items_is_an_error(project):
    expect(judge(project, "check: tree, required: x, for_each: {glob: d/*}"), "error: for_each: nothing matches d/*")


@pytest.mark.parametrize("check", ["byte_equality", f"sha_pin, sha256: {digest('')}", "disjoint, needles: needle"])
def test_no_bytes_prove_nothing(project, check):
    keys = f"check: {check}, run: {{command: 'true'}}"
    expect(judge(project, keys), "error: stdout is empty")
    expect(judge(project, f"{keys}, allow_empty: true"), HOLDS)


@pytest.mark.parametrize(
    ("command", "pattern", "message"),
    [
        ("echo no", "expected to contain", HOLDS),
        ("echo no", "other", "it failed otherwise: expected to contain"),
        ("echo yes", ".", "but it held"),
        ("exit 3", ".", "3"),
    ],
)
def test_expect_fail(project, command, pattern, message):
    expect(judge(project, f"check: text, contains: yes, run: {{command: {command}}}, expect_fail: {pattern}"), message)
