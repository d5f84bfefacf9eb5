"""`equals` with `pin: true`: the pinned output is the expected value."""

import pytest
from judging import expect, judge


def repin(project, keys, files):
    expect(judge(project, f"check: equals, pin: true, {keys}", files), "error: not pinned yet")
    project.cli("pin", "t")
    return project.read("results/t.json")


def test_small_steps_dont_add_up(project):
    before = repin(project, "file: d.json, tolerance: {rel: 0.01}", {"d.json": {"loss": 200.0}})
    project.write("d.json", '{"loss": 201.5}')
    project.cli("pin", "t")
    assert project.read("results/t.json") == before
    project.commit()
    project.cli("verify")
    project.write("d.json", '{"loss": 203.0}')
    expect(project.run()["a"], "$.loss: expected 200.0, got 203.0")
    project.cli("pin", "t", code=2)
    project.cli("pin", "t", "--reason", "a new optimiser")
    assert project.run()["a"].status == "pass"


@pytest.mark.parametrize(
    ("now", "said"),
    [
        ("[1002, 0.003, 0]", "abs 2.0 at $[0], rel 2 at $[1]"),
        ("[1000, 0.001, 0.5]", "abs 0.5 at $[2], rel Infinity at $[2]"),
        ("[NaN, 0.001, 1e9999999]", "abs 1.0e+9999999 at $[2]"),
    ],
)
def test_a_red_says_how_far_the_numbers_are_off(project, now, said):
    repin(project, "file: d.json, tolerance: 1e-9", {"d.json": "[1000.0, 0.001, 0]"})
    project.write("d.json", now)
    expect(project.run()["a"], f"the largest differences: {said}")


@pytest.mark.parametrize(("tolerance", "code"), [(0.5, 0), (0.001, 1)])
def test_two_executions_must_agree_within_the_tolerance(project, tolerance, code):
    run = "{command: 'echo >> n; echo 1.$(wc -l < n)'}"
    project.lane(f"cases: {{id: a, check: equals, pin: true, run: {run}, tolerance: {tolerance}}}")
    assert ("differs between two executions" in project.cli("pin", "t", code=code).said) == bool(code)


@pytest.mark.parametrize(
    ("keys", "name", "first", "holds", "fails", "message"),
    [
        ("file: d.json, mode: subset", "d.json", "[1]", "[2, 1]", "[2]", "expected an element 1"),
        ("file: d.csv, tolerance: 0.1", "d.csv", "x\n1.0\n", "x\n1.05\n", "x\n1.2\n", 'got "1.2"'),
        ("files: 'd*.json', tolerance: 1", "d.json", "[1]", "[2]", "[3]", "expected 1, got 3"),
        ("file: d, format: text", "d", "a\nb\n", "a\r\nb\r\n", "a\nc\n", "+c"),
        (
            "file: d.json, mode: records, key: $.k",
            "d.json",
            '[{"k": 1}, {"k": 2}]',
            '[{"k": 2}, {"k": 1}]',
            '[{"k": 1}]',
            "missing record 2",
        ),
    ],
)
def test_modes_and_formats(project, keys, name, first, holds, fails, message):
    repin(project, keys, {name: first})
    project.write(name, holds)
    assert project.run()["a"].status == "pass"
    project.write(name, fails)
    expect(project.run()["a"], message)
    project.cli("diff", "t", code=None)


@pytest.mark.parametrize(
    ("keys", "content", "message"),
    [
        ("mode: subset", "[]", "has nothing to look for"),
        ("mode: records, key: $.k", '[{"k": 1}, {"k": 1}]', "duplicate record 1"),
        ("format: text", "", "proves nothing"),
        ("format: jsonl", "", "proves nothing"),
    ],
)
def test_a_value_that_could_not_be_expected_is_not_pinned(project, keys, content, message):
    expect(judge(project, f"check: equals, pin: true, file: d.json, {keys}", {"d.json": content}), f"error: {message}")


def test_without_the_stored_output_only_the_same_value_holds(project):
    repin(project, "file: d.json, tolerance: 1", {"d.json": "[1]"})
    for file in (project / "results/t/outputs").iterdir():
        file.unlink()
    project.write("d.json", "[1.5]")
    expect(project.run()["a"], "are not stored")


def test_a_tolerance_without_the_pinned_copy_is_unchecked_until_pin_stores_it(project):
    repin(project, "file: d.json, tolerance: 0.1", {"d.json": "[0.5]"})
    [copy] = (project / "results/t/outputs").iterdir()
    copy.unlink()
    expect(project.run()["a"], "error: `tolerance` can't apply: the pin holds only the output's digest")
    project.cli("pin", "t")
    project.write("d.json", "[0.55]")
    assert project.run()["a"].status == "pass"


def test_a_tolerance_on_an_output_too_large_to_store_is_not_pinned(project):
    project.write("d.json", f'[0.5, "{"x" * 4_200_000}"]')
    project.lane("cases: {id: a, check: equals, pin: true, file: d.json, tolerance: 0.1}")
    assert "`tolerance` can't apply: the output is over 4" in project.cli("pin", "t", code=1).said


def test_a_tolerance_on_an_output_that_may_not_be_stored_is_not_pinned(project):
    project.write(".gitignore", "d.json")
    project.write("d.json", "[0.5]")
    project.lane("cases: {id: a, check: equals, pin: true, file: d.json, tolerance: 0.1}")
    project.commit()
    assert "the `tolerance` of a needs a copy of its output" in project.cli("pin", "t", code=1).said
    assert not (project / "results/t.json").exists()
    project.replace("lanes/t/cases.yaml", "pin: true", "pin: true, allow_unchecked: true")
    project.cli("pin", "t")
    assert project.run()["a"].unchecked
