"""How a function is found and called, and what it may raise."""

import os
import sys

import pytest
from called_code import only


@pytest.mark.parametrize(
    ("args", "value"),
    [("[1, $.a, $LANE_ITEM]", "[[1, $.a, x], {}]"), ("{n: [2.5, null]}", "[[], {n: [2.5, null]}]"), ("7", "[[7], {}]")],
)
def test_arguments_keep_their_types(logic, args, value):
    logic.lane(
        f"cases: {{id: a, for_each: [x], check: equals, run: {{call: 'logic:echo', args: {args}}}, value: {value}}}"
    )
    assert logic.run()["a[x]"].status == "pass"


def test_modules_come_from_the_root_then_src_then_the_lane(project):
    for folder in ("lanes/t", "src", "."):
        project.write(f"{folder}/where.py", f"def place(): return {folder!r}")
        assert only(project, f"check: equals, run: {{call: 'where:place'}}, value: '{folder}'").status == "pass"


@pytest.mark.parametrize(
    ("run", "said"),
    [
        ("call: 'logic:half', args: [x]", 'logic.py", line'),
        ("call: 'logic:odd'", "the type set at $['all tags'][0].size, which JSON can't hold"),
        ("call: 'logic:wide'", "the type longdouble at $, which JSON can't hold"),
        ("call: 'logic:nothing'", "has no attribute 'nothing'"),
        ("call: 'logik:half'", "No module named 'logik'"),
        ("call: 'logic:dies', args: [vanish]", "ended its interpreter without a result"),
    ],
)
def test_a_call_that_fails_is_a_crash_without_our_frames(logic, run, said):
    case = only(logic, f"check: text, run: {{{run}}}, not_contains: x")
    assert (case.status, case.cause) == ("regression", "crash")
    assert said in case.divergence
    assert "/caller/" not in case.divergence


def test_the_interpreter_needs_no_lanerunner(logic):
    logic.write("bare", f'#!/bin/sh\nexec "{os.path.realpath(sys.executable)}" -S "$@"\n')
    (logic / "bare").chmod(0o755)
    assert only(logic, "check: equals, run: {call: 'logic:half', args: 3, python: ./bare}, value: 1.5").status == "pass"
    case = only(logic, "check: equals, run: {call: 'logic:half', python: python2.1}, value: 1")
    assert (case.status, case.next_step) == ("error", "name the interpreter under the run's `python`")


def test_paths_in_args_lead_into_the_row(logic):
    logic.write("r.json", '[{"a b": 1, "xs": [{"n": 2}, {"n": 3}]}]')
    args = """{first: "$.xs[0].n", all: "$.xs[*].n", none: "$.ys[*]", odd: ["$['a b']", $x]}"""
    value = "[[], {first: 2, all: [2, 3], none: [], odd: [1, $x]}]"
    run = f"run: {{call: 'logic:echo', each: r.json, args: {args}}}"
    assert only(logic, f"check: equals, {run}, select: '$[0].output', value: {value}").status == "pass"
    case = only(logic, "check: sha_pin, run: {call: 'logic:echo', each: r.json, args: $.typo}")
    assert "args: $.typo matches nothing in the row" in case.divergence


def test_a_row_that_lacks_a_quoted_path_is_named(project):
    project.write("rows.jsonl", '{"a b": "xy"}\n{"other": 1}\n')
    project.lane(
        """cases: {id: a, check: sha_pin, run: {call: "builtins:len", each: rows.jsonl, args: ["$['a b']"]}}"""
    )
    case = project.run()["a"]
    assert (case.status, "at row 2" in case.divergence, "$['a b']" in case.divergence) == ("regression", True, True)


@pytest.mark.parametrize(
    ("argument", "pattern", "status", "said"),
    [
        ("x", "^ValueError: .*x", "pass", ""),
        ("'1'", "ValueError", "regression", "expected an exception that matches /ValueError/, but it returned 1"),
        ("x", "KeyError", "regression", "ValueError: invalid literal"),
    ],
)
@pytest.mark.parametrize("each", ["", ", each: r.json, retry: ValueError$"])
def test_raises(bot, each, argument, pattern, status, said):
    keys = f"call: 'builtins:int', args: [{argument}], raises: '{pattern}'{each}"
    case = only(bot, f"check: text, run: {{{keys}}}, contains: 'ValueError: invalid literal'")
    assert case.status == status
    assert said in (case.divergence or "")


def test_a_module_that_is_missing_is_not_what_raises_expects(bot):
    assert only(bot, "check: text, run: {call: 'gone:f', raises: Error}, contains: Error").cause == "crash"
