"""`--failed`, `-x`, `-v`, `-q`, what a long run tells a log, and next steps that work as typed."""

import os
import re
import signal
import subprocess

import pytest
from harness import wait_until

from lanerunner.cli import progress
from lanerunner.cli.console import Console
from lanerunner.commands.run import run
from lanerunner.commands.selection import select
from lanerunner.engine.engine import Options
from lanerunner.spec.project import load_project

THREE = """
    review: [Read it.]
    cases:
      - {id: a, check: text, run: {command: 'echo a >> log; echo ok'}, equals: ok}
      - {id: b, check: text, run: {command: 'echo b >> log; cat d'}, equals: ok}
      - {id: c, check: text, run: {command: 'echo c >> log; echo ok'}, equals: ok}
"""
WAITS = "until [ -e go ]; do sleep 0.05; done"


def test_failed_runs_what_was_red_cut_short_or_never_run(project):
    project.lane(THREE)
    project.write("d", "bad")
    assert project.cli("run", "-x", "--json", code=1).statuses == {"a": "pass", "b": "regression", "c": "skipped"}
    project.write("d", "ok")
    project.lane(THREE + "      - {id: new, check: text, file: d, equals: ok}\n")
    assert list(project.cli("run", "--failed", "--json").cases) == ["b", "c", "new"]
    assert project.cli("run", "--failed", "--report=json=r.json").out.startswith("Nothing to run")
    assert '"lanes": []' in project.read("r.json")
    project.write("results/t.json", "<<<<<<<")
    assert "results/t.json" in project.cli("run", "--failed", code=1).out


def test_quiet_shows_only_failures_and_the_last_line(project):
    project.lane(THREE)
    project.write("d", "ok")
    assert re.fullmatch(r"Green \(3 pass; .*\)\n", project.cli("run", "-q").said)
    project.write("d", "bad")
    said = project.cli("run", "-q", code=1).said
    assert ('got "bad"' in said, "t:a" in said, "review" in said) == (True, False, False)


def test_verbose_shows_output_before_the_command_ends_masked_and_inert(project):
    project.write("say.sh", f"printf 'key QZXJ-01'; sleep 0.1; printf '23456\\n\\033[31m##[group] up\\n'; {WAITS}")
    project.lane("secrets: KEY\ncases: {id: a, check: text, run: {command: sh say.sh, timeout: 1m}, contains: up}")
    with project.start("run", "-v", env={"KEY": "QZXJ-0123456"}) as process:
        lines = [process.stdout.readline() for _ in range(2)]
        project.write("go", "")
        assert (process.wait(), lines) == (0, [b"t:a | key ***\n", b"t:a | ## [group] up\n"])


def test_verbose_withholds_output_until_the_needles_are_known(project):
    project.write("s", "zqvk-4711\n")
    project.lane("""
        cases:
          - {id: n, check: disjoint, run: {command: echo clean}, needles: {run: {command: cat s}, format: text}}
          - {id: later, check: text, run: {command: 'echo pin; cat s'}, contains: pin}
    """)
    said = project.cli("run", "-v").said
    assert "zqvk" not in said
    assert "t:n needles | no output is shown" in said
    assert "t:later | pin\nt:later | ***\n" in said


def test_a_log_is_told_what_is_still_running_and_how_many_rows_are_done(project, monkeypatch):
    monkeypatch.setattr(progress, "HEARTBEAT", 0.05)
    project.write("rows.jsonl", "1\n2\n3\n")
    project.write("row.sh", "read row; [ $row = 3 ] && until grep -q '2 of 3 rows' told; do sleep 0.05; done; echo")
    project.lane("cases: {id: a, check: text, run: {command: sh row.sh, each: rows.jsonl, timeout: 1m}, contains: put}")
    loaded = load_project(project.root)
    with open(project / "told", "w") as log, progress.Progress(Console(log)) as listener:
        assert run(loaded, select(loaded), Options(), listener).exit_code == 0
    assert re.search(r"(?m)^still running t:a \([\d.]+m?s, 2 of 3 rows, \S+ left\); 0 done$", project.read("told"))


@pytest.mark.parametrize(("words", "named"), [(["run"], ["a"]), (["run", "-j2"], ["a", "b"]), (["pin", "t"], ["a"])])
def test_an_interrupt_names_what_was_running(project, words, named):
    project.lane(
        "cases: {id: w, check: text, for_each: [a, b, c], run: {command: 'touch $LANE_ITEM; sleep 99'}, equals: x}"
    )
    with project.start(*words) as process:
        wait_until(lambda: all((project / name).exists() for name in named))
        process.send_signal(signal.SIGINT)
        [line] = re.findall("interrupted while running .*", process.communicate()[0].decode())
    assert sorted(re.findall(r"t:w\[(.)\]", line)) == named


def test_next_steps_work_as_typed_under_root(project):
    project.lane("""
        cases:
          - {id: pinned, check: sha_pin, file: x}
          - {id: "it's", check: text, for_each: [a b], file: x, equals: one}
    """)
    project.write("x", "one")
    project.cli("pin", "t")
    project.write("x", "two")
    above = {"cwd": project.root.parent}
    said = project.cli("run", "--root", project.root.name, code=1, **above).out
    assert all((project.root.parent / kept).is_file() for kept in re.findall("whole output: (.*)", said))
    diff, pin, again = re.findall(r"(?m)lanerunner (?:diff.*?(?= shows)|pin .*|run .*)", said)

    def typed(command):
        return subprocess.run(command, shell=True, capture_output=True, text=True, env=os.environ, **above)

    assert "two" in typed(diff).stdout
    assert "1 regression" in typed(again).stdout
    project.replace("lanes/t/cases.yaml", "equals: one", "equals: two")
    assert typed(pin).returncode == 0
    assert (
        f"lanerunner list t --root '{project.root.name}'"
        in project.cli("run", "t:zzz", "--root", project.root.name, code=2, **above).err
    )


def test_failed_still_runs_a_case_whose_change_was_not_pinned_and_keeps_variants_apart(project):
    project.lane("variants: [a, b]\ncases: {id: p, check: sha_pin, file: x}")
    project.write("x", "one")
    project.cli("pin", "t")
    assert project.cli("run", "--failed").out.startswith("Nothing to run")
    assert "next: lanerunner pin t --variant b" in project.cli("run", "--failed", "--variant=b", code=1).out
    project.write("x", "two")
    project.cli("pin", "t", "--dry-run")
    assert project.cli("run", "--failed", "--json", code=1).statuses == {"p": "regression"}


def test_failed_runs_a_skipped_case_once_it_has_what_it_requires(project):
    project.lane("""
        cases:
          - {id: a, check: text, run: {command: echo a}, equals: a}
          - {id: b, check: text, run: {command: echo a}, equals: b, requires: {env: KEY}}
    """)
    project.cli("run")
    assert "Nothing to run" in project.cli("run", "--failed").out
    assert project.cli("run", "--failed", "--json", env={"KEY": "1"}, code=1).statuses == {"b": "regression"}


def test_failed_runs_what_a_killed_run_cut_short(project):
    project.lane("""
        cases:
          - {id: a, check: text, run: {command: 'test -z "$DIE" || kill -KILL $PPID'}, equals: ""}
          - {id: b, check: text, run: {command: echo}, equals: ""}
    """)
    project.cli("run")
    project.cli("run", "t:a", env={"DIE": "1"}, code=-9)
    assert project.cli("run", "--failed", "--json").statuses == {"a": "pass"}
