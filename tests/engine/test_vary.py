"""`vary` finds what an output takes from its surroundings, names that factor alone, and says what it couldn't vary."""

import itertools
import os
import shutil
import subprocess
import sys

import pytest

from lanerunner.engine import variation
from lanerunner.process import factors
from lanerunner.trees import mirror

needs_faketime = pytest.mark.skipif(bool(factors.obstacle("faketime")), reason="libfaketime is not installed")
needs_cores = pytest.mark.skipif(bool(factors.obstacle("cores")), reason="there is one core")
ALL = ["hash_seed", "timezone", "locale", "clock", "path", "umask", "home", "cores"]
STEP = variation.APART


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(variation, "APART", 0)


def judged(project, script, vary="all", keys="", program="sh"):
    project.write("app", script)
    project.lane(f"cases: [{{id: a, check: byte_equality, vary: {vary}, run: {{command: [{program}, app]}}, {keys}}}]")
    return project.run()["a"]


@pytest.mark.parametrize(
    ("script", "factor"),
    [
        pytest.param("date -u +%Y", "clock", marks=needs_faketime),
        pytest.param("date +%s", "clock", marks=needs_faketime),
        ("pwd -P", "path"),
        ('basename "$LANE_ROOT"', "path"),
        ('touch "$LANE_OUT/f"; ls -l "$LANE_OUT/f" | cut -c1-10', "umask"),
        ("echo ~", "home"),
        ("cat ~/.settings || echo default", "home"),
        pytest.param("nproc", "cores", marks=needs_cores),
    ],
)
def test_of_all_factors_only_the_one_at_fault_is_named(project, tmp_path, monkeypatch, script, factor):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".settings").write_text("mine")
    case = judged(project, script)
    assert (case.status, case.details["varies_with"]) == ("regression", [factor])
    assert case.divergence.startswith(f"the output depends on {factor}\n")


def test_a_steady_command_finds_all_of_the_checkout_in_the_other_folder(project, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    project.write(".gitignore", "link\nbuilt\n.venv/\nlanes/\napp\n")
    project.write("built", "a product")
    project.write("../beside", "a neighbour")
    (project / "link").symlink_to("../beside")
    project.commit()
    project.git("tag", "v1")
    script = "set -e; cat built link; date -ur built; .venv/bin/python -V; git describe --tags; git status -sb"
    case = judged(project, script)
    assert case.status == "pass", case.divergence
    assert case.details["varied"] == [name for name in ALL if not factors.obstacle(name)]
    assert not project.scratch_left()


def test_a_redacted_root_and_a_file_in_the_checkout_do_not_depend_on_the_path(project):
    keys = "file: out, redact: [{pattern: $LANE_ROOT}]"
    assert judged(project, "pwd -P > out", "path", keys).status == "pass"
    assert judged(project, "pwd -P > out", "path", "files: [out]").details["varies_with"] == ["path"]


def test_the_other_folder_has_what_a_later_build_made_and_a_build_runs_once(project, tmp_path):
    project.lane(f"""
        runs: {{build: {{command: 'echo x >> "{tmp_path}/builds"; echo new > built', once: true}}}}
        cases:
          - {{id: a, check: byte_equality, vary: path, run: {{command: echo a}}}}
          - {{id: b, check: byte_equality, vary: path, run: {{command: cat built, needs: build}}}}
    """)
    assert [case.status for case in project.run().values()] == ["pass", "pass"]
    assert (tmp_path / "builds").read_text() == "x\n"


def test_a_factor_that_can_not_be_applied_is_unchecked_only_if_it_is_named(project, monkeypatch):
    monkeypatch.setattr(factors, "choosable_cores", lambda: [0])
    monkeypatch.setattr(mirror, "MAX_FILES", 1)
    case = judged(project, "echo a", "[cores, path, umask]")
    assert (case.status, case.details["varied"]) == ("error", ["umask"])
    assert [gap.partition(":")[0] for gap in case.unchecked] == ["cores was not varied", "path was not varied"]
    case = judged(project, "echo a")
    assert not {"cores", "path"} & set(case.details["varied"])
    assert (case.status, case.unchecked) == ("pass", ())


@pytest.mark.parametrize(("installed", "varied"), [("C POSIX", []), ("C C.UTF-8", ["locale"])])
def test_c_utf_8_counts_as_another_locale(project, installed, varied):
    project.write("bin/locale", f"#!/bin/sh\necho {installed}\n")
    (project / "bin/locale").chmod(0o755)
    judged(project, "echo a", "locale")
    case = project.cli("run", "--json", env={"PATH": f"{project / 'bin'}:{os.environ['PATH']}"}, code=None).cases["a"]
    assert case["details"]["varied"] == varied
    assert case["status"] == ("pass" if varied else "error")


def test_without_libfaketime_executions_lie_two_seconds_apart(project, monkeypatch):
    monkeypatch.setattr(factors, "_faketime", lambda: None)
    monkeypatch.setattr(variation, "APART", STEP)
    case = judged(project, "date +%s >> times; date +%Y", "clock")
    assert case.status == "error" and "clock was not varied: libfaketime is not installed" in case.divergence
    times = list(map(int, project.read("times").split()))
    assert len(times) == 3 and all(later - earlier >= 2 for earlier, later in itertools.pairwise(times))
    case = judged(project, "date +%s", "[clock, umask]")
    assert case.details["varies_with"] == [] and "but the clock" in case.divergence


@needs_faketime
def test_the_date_moves_by_over_a_year(project):
    judged(project, "date +%s >> times; echo a", "clock")
    first, *later = map(int, project.read("times").split())
    assert len(later) == 2 and all(time - first > 366 * 86400 for time in later)


@needs_faketime
@pytest.mark.parametrize("wait", ["time.sleep(0.01)", "threading.Event().wait(0.01)"])
def test_a_program_that_waits_works_with_another_date(project, wait):
    script = f"import threading, time\n{wait}\n"
    steady = judged(project, f"{script}print('a')", "clock", program="python3")
    assert (steady.status, steady.warnings) == ("pass", ())
    dated = judged(project, f"{script}print(time.gmtime().tm_year)", "clock", program="python3")
    assert dated.details["varies_with"] == ["clock"]


@needs_faketime
def test_a_crash_is_the_clock_s_fault_only_if_libfaketime_alone_does_not_cause_it(project):
    allergic = judged(project, 'test -z "$LD_PRELOAD" && echo a', "clock")
    assert allergic.status == "error" and "fails under libfaketime" in allergic.divergence
    year = subprocess.check_output([shutil.which("date"), "+%Y"], text=True).strip()
    expired = judged(project, f'test "$(date +%Y)" = {year} && echo a', "clock")
    assert expired.status == "regression" and "depends on clock: the command exited with 1" in expired.divergence


COUNTING = """
echo >> "{count}"
case " {odd} " in *" $(wc -l < "{count}" | tr -d ' ') "*) echo other;; *) echo usual;; esac
"""


@pytest.mark.parametrize("odd", ["2", "2 3", "2 3 5 6 7 8 9", "1 4 5 6 7 8 9", "1"])
def test_output_that_changes_by_itself_is_not_blamed_on_a_factor(project, tmp_path, odd):
    """The script prints another word in the executions that are listed, whatever the umask."""
    case = judged(project, COUNTING.format(count=tmp_path / "count", odd=odd), "umask")
    assert (case.status, case.details["varies_with"]) == ("regression", [])


def test_only_the_factor_path_moves_a_run_to_another_folder(project):
    assert judged(project, "pwd -P", "umask").divergence is None
