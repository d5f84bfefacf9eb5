"""A regular expression that backtracks without end is an error, and all others match as `re` does."""

import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from harness import wait_until
from judging import HOLDS, expect, judge

from lanerunner.data.views import patterns
from lanerunner.data.views.patterns import Pattern
from lanerunner.errors import NoVerdict

STUCK = r"^(\w|\w\w|a|\s)+$"
TEXT = "a" * 60 + "!"


@pytest.mark.parametrize(
    "keys",
    [
        f"check: text, matches: '{STUCK}', select: '$[0]'",
        f"check: sha_pin, format: json, redact: {{pattern: '{STUCK}'}}",
        f"check: assert, expect: {{path: '$[0]', matches: '{STUCK}'}}",
        f"check: rows, key: $, stages: {{name: s, expect: {{path: $, matches: '{STUCK}'}}}}",
        "check: assert, expect: {path: \"$[?match(@, '(a|aa|a)+')]\", absent: true}",
        "check: equals, value: [1], expect_fail: '(a|aa|a)+[bc]'",
    ],
)
def test_a_pattern_that_takes_too_long_is_an_error(project, monkeypatch, keys):
    monkeypatch.setattr(patterns, "SECONDS", 0.05)
    expect(judge(project, f"file: d.json, {keys}", {"d.json": [TEXT]}), "error: took over 0.05 s on one text")
    expect(judge(project, f"file: d, check: text, matches: '{STUCK}'", {"d": "two words"}), HOLDS)


def test_a_schemas_pattern_that_backtracks_is_an_error(project):
    keys = r"check: schema, file: d.json, schema: {not: {pattern: '^(?=a)(a|aa)+\1$'}}"
    expect(judge(project, keys, {"d.json": f'"{TEXT}"'}), "error: backtracks too long on $")


def test_the_work_of_other_threads_does_not_count(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.1)

    def time_until_stopped(_):
        with pytest.raises(NoVerdict, match="took over"):
            Pattern(STUCK, STUCK).found_in(TEXT)
        return time.thread_time()

    with ThreadPoolExecutor(4) as pool:
        assert min(pool.map(time_until_stopped, range(4))) >= 0.1


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "pattern",
    [
        *(r"(\w)+", r"(?:\b\s)*\S", r"[^\W\d]+", r"(?a)\w+", r"\w\B", r"(?i)(ß|\u017f)+", r"(x?)+?$", "(\udcff)+"),
        *(r"(a{e<=1})+", "x{e}", "S{2}", "S{,}s{}", "[[:alpha:]]", "[a&&b]", "[]|~~]", "(?x) a  # [\n [{]"),
    ],
)
def test_a_pattern_means_what_it_does_to_re(pattern):
    texts = ["", "a] |", "e\u0301\u00b2", "\x1c a", "SS s", "a{e<=1}b", "b", "\udcff"]
    timed = Pattern(pattern, pattern)
    assert [timed.found_in(text) for text in texts] == [bool(re.search(pattern, text)) for text in texts]
    changed = {text: re.sub(pattern, r"<\g<0>>", text) for text in texts if re.search(pattern, text)}
    assert timed.replacements(r"<\g<0>>", texts) == changed


@pytest.mark.parametrize("jobs", [1, 3])
def test_term_ends_a_run_that_is_stuck_in_patterns(project, jobs):
    project.write("d", TEXT)
    project.lane(f"cases: {{id: a, for_each: [x, y, z], check: text, file: d, matches: '{STUCK}'}}")
    with project.start("run", "-j", jobs, stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: psutil.Process(process.pid).cpu_times().user > 1)
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
