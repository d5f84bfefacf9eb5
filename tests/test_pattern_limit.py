"""A regular expression that backtracks without end is an error, and all others match as `re` does."""

import re
import signal
import subprocess

import psutil
import pytest
from harness import wait_until
from test_check_common import HOLDS, expect, judge

from lanerunner.views import patterns
from lanerunner.views.patterns import Pattern

STUCK = r"^(\w+\s?)+$"
TEXT = "a" * 60 + "!"


@pytest.mark.parametrize(
    "keys",
    [
        f"check: text, matches: '{STUCK}', select: '$[0]'",
        f"check: sha_pin, format: json, redact: {{pattern: '{STUCK}'}}",
        f"check: assert, expect: {{path: '$[0]', matches: '{STUCK}'}}",
        f"check: rows, key: $, stages: {{name: s, expect: {{path: $, matches: '{STUCK}'}}}}",
        "check: assert, expect: {path: '$[0]', matches: '" + "a*" * 20 + "b'}",
        "check: assert, expect: {path: '$[0]', matches: '" + "a?" * 60 + "a" * 60 + "b'}",
        "check: assert, expect: {path: \"$[?match(@, '(a|aa|a)+')]\", absent: true}",
        "check: equals, value: [1], expect_fail: '(a+)+b'",
    ],
)
def test_a_pattern_that_takes_too_long_is_an_error(project, monkeypatch, keys):
    monkeypatch.setattr(patterns, "SECONDS", 0.2)
    expect(judge(project, f"file: d.json, {keys}", {"d.json": [TEXT]}), "error: took over 0.2 s on one text")
    expect(judge(project, f"file: d, check: text, matches: '{STUCK}'", {"d": "two words"}), HOLDS)


def test_a_schemas_pattern_that_backtracks_is_an_error(project):
    keys = r"check: schema, file: d.json, schema: {not: {pattern: '^(?=a)(a|aa)+\1$'}}"
    expect(judge(project, keys, {"d.json": f'"{TEXT}"'}), "error: backtracks too long on $")


@pytest.mark.parametrize(
    "pattern", [r"(\w)+", r"(?:\b\s)*\S", r"(?i)(ß|\u017f)+", r"(a{e<=1})+", r"(x?)+?$", "(\udcff)+"]
)
def test_the_worker_matches_as_re_does(pattern):
    texts = ["", "e\u0301\u00b2", "\x1c a", "SS s", "a{e<=1}b", "b", "\udcff"]
    timed = Pattern(pattern, [pattern])
    assert [timed.found_in(text) for text in texts] == [bool(re.search(pattern, text)) for text in texts]
    changed = {text: re.sub(pattern, r"<\g<0>>", text) for text in texts if re.search(pattern, text)}
    assert timed.replacements(r"<\g<0>>", texts) == changed


@pytest.mark.parametrize("jobs", [1, 3])
def test_term_ends_a_run_that_is_stuck_in_patterns(project, jobs):
    project.write("d", TEXT)
    project.lane(f"cases: {{id: a, for_each: [x, y, z], check: text, file: d, matches: '{STUCK}'}}")
    with project.start("run", "-j", jobs, stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: len(psutil.Process(process.pid).children()) == jobs)
        workers = psutil.Process(process.pid).children()
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert not psutil.wait_procs(workers, timeout=60)[1]
