"""A case that leaves something unchecked is an error under every command, unless it allows that."""

import json

import pytest
from judging import expect, judge

GAP = "$.results.error can't be found: there is no $.results"
KEYS = "check: assert, file: d.json, expect: [{path: $.results.error, absent: true}, {path: $.n, ratchet: up}]"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"


def test_run_and_pin_refuse_it_and_name_the_key(project):
    result = judge(project, KEYS, {"d.json": {"n": 1}})
    expect(result, f"error: unchecked: {GAP}")
    assert "`allow_unchecked: true`" in result.next_step
    project.commit()
    project.cli("run", code=1)
    project.cli("pin", "t", "--from-last", code=1)
    assert GAP in project.cli("pin", "t", code=1).said
    assert not (project / "results/t.json").exists()


def test_allowed_it_passes_and_is_attested_as_warned(project):
    judge(project, f"{KEYS}, allow_unchecked: true", {"d.json": {"n": 1}})
    project.cli("pin", "t")
    project.commit()
    said = project.cli("verify", "-q", "--attest", ".lanerunner/a.json").said
    assert f"unchecked: t:a: {GAP}" in said and "What was left unchecked is not proven." in said
    assert json.loads(project.read(".lanerunner/a.json"))["predicate"]["result"] == "WARNED"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("contains: needle", "expected to contain"),
        ("contains: needle, expect_fail: expected to contain", "error: d is a Git LFS pointer"),
    ],
)
def test_a_failure_stands_but_an_expected_one_is_no_pass(project, keys, message):
    expect(judge(project, f"check: text, file: d, {keys}", {"d": POINTER}), message)


def test_a_waiver_covers_the_error_and_is_not_called_needless(project):
    keys = "check: text, file: d, not_contains: needle, waive: {reason: later, until: 2999-01-01}"
    result = judge(project, keys, {"d": POINTER})
    assert (result.status, result.waiver.reason, result.warnings) == ("error", "later", ())
    assert "warning: t:a: error, waived until 2999-01-01: later; unchecked" in project.cli("run", "-q").said


def test_infra_does_not_hide_it(project):
    keys = "check: budget, run: {command: 'sleep 9 & sleep 0.3'}, wall: 100ms, sensitivity: gpu, excuse_up_to: 1h"
    expect(judge(project, keys), "error: unchecked: ")
    result = judge(project, f"{keys}, allow_unchecked: true")
    assert (result.status, len(result.unchecked)) == ("infra", 1)
