"""What a command can be given, and what is observed of it."""

import os
import subprocess
import sys

import pytest

from lanerunner.budget.sampler import Sampler
from lanerunner.process import system
from lanerunner.process.spawn import Command, observe


@pytest.fixture
def run(tmp_path):
    def start(script, measure=False, **options):
        env = {**os.environ, "LANE_OUT": str(tmp_path)}
        command = Command(["/bin/sh", "-c", script], str(tmp_path), env, **options)
        return observe(command, str(tmp_path), sampler=Sampler(set()) if measure else None)

    return start


def test_umask(run):
    assert run("umask", umask=0o027).stdout.read() == b"0027\n"


def test_cores_confine_the_command_and_not_the_caller(run):
    cores = system.choosable_cores()
    script = f"{sys.executable} -S -c 'import os; print(*os.sched_getaffinity(0))'"
    assert int(run(script, cores=cores[-1:]).stdout.read()) == cores[-1]
    assert system.choosable_cores() == cores


def test_output_is_passed_on_while_the_command_runs(run, tmp_path):
    heard = []

    def listen(stream, chunk):
        heard.append((stream, chunk))
        (tmp_path / "heard").touch()

    seen = run("echo one; until [ -e heard ]; do sleep 0.01; done; echo two >&2", on_output=listen, timeout=60)
    assert heard == [("stdout", b"one\n"), ("stderr", b"two\n")]
    assert seen.stdout.read() == b"one\n"


def test_a_fifo_without_a_writer_meets_the_timeout(run, tmp_path):
    os.mkfifo(tmp_path / "f")
    assert run("cat", stdin=str(tmp_path / "f"), timeout=0.2).stopped_by == "timeout"


def test_a_fifo_gives_what_a_late_writer_sends(run, tmp_path):
    os.mkfifo(tmp_path / "f")
    with subprocess.Popen("sleep 0.2; echo late > f", shell=True, cwd=tmp_path):
        assert run("cat", stdin=str(tmp_path / "f")).stdout.read() == b"late\n"


def test_work_left_in_the_background_is_named(run):
    assert run("sleep 99 & until grep -qx sleep /proc/$!/comm; do :; done", measure=True).left_running == ["sleep"]
    assert not run("sleep 0.01 & wait", measure=True).left_running
