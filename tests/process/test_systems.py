"""Systems that show less than an ordinary Linux, or allow less than they show."""

import os
import subprocess
import sys
import time

import psutil
import pytest
from harness import alive

from lanerunner.budget.sampler import Sampler
from lanerunner.process import system, table
from lanerunner.process.spawn import Command, observe


def run(folder, script, sampler=None, **options):
    command = Command(["/bin/sh", "-c", script], str(folder), {**os.environ, "LANE_OUT": str(folder)}, **options)
    return observe(command, str(folder), sampler=sampler)


def measured(folder, script):
    sampler = Sampler(set())
    run(folder, script, sampler)
    return sampler.measurement


def test_without_proc_a_slow_listing_does_not_lengthen_a_run(tmp_path, monkeypatch):
    def slow(pid):
        time.sleep(1)
        return 1

    monkeypatch.setattr(system, "_PROC", str(tmp_path / "no proc"))
    monkeypatch.setattr(table, "resident", slow)
    assert measured(tmp_path, "exec sleep 0.05").wall < 1


def test_without_proc_the_memory_of_the_whole_tree_is_summed(tmp_path, monkeypatch):
    monkeypatch.setattr(system, "_PROC", str(tmp_path / "no proc"))
    hold = f"{sys.executable} -S -c 'import time; kept = b\"x\" * 60_000_000; time.sleep(1)'"
    assert measured(tmp_path, f"{hold} & setsid {hold}; wait").memory > 120_000_000


@pytest.mark.parametrize("shown", ["nothing", "only itself"])
def test_term_comes_before_kill_where_processes_are_hidden(tmp_path, monkeypatch, shown):
    with monkeypatch.context() as patch:
        if shown == "nothing":
            patch.setattr(system, "_PROC", str(tmp_path / "no proc"))
            patch.setattr(psutil, "PROCFS_PATH", str(tmp_path / "no proc"))
        else:
            stat = system.stat
            patch.setattr(system, "stat", lambda pid: stat(pid) if str(os.getpid()) in str(pid) else ("", []))
        seen = run(tmp_path, "trap 'sleep 0.1; echo warned' TERM; echo $$; while :; do sleep 0.05; done", timeout=1)
    pid, said = seen.stdout.read().split()
    assert (said, seen.exit_status) == (b"warned", -9)
    assert not alive(pid)


def test_an_environment_that_psutil_cannot_read_is_passed_over(tmp_path, monkeypatch):
    def refuse(_):
        raise SystemError("proc_environ returned a result with an exception set")

    monkeypatch.setattr(system, "_PROC", str(tmp_path / "no proc"))
    monkeypatch.setattr(psutil.Process, "environ", refuse)
    assert not alive(run(tmp_path, "sleep 99 & echo $!").stdout.read())


def test_disk_traffic_is_counted_without_pidfd(tmp_path, monkeypatch):
    monkeypatch.setattr(system, "_has_pidfd", lambda: False)
    assert 2_000_000 <= measured(tmp_path, "head -c 1000000 /dev/zero > f").io_bytes < 4_000_000


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/\n", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "max 100000\n"}, 64),
        ("0::/pod/job\n", {"pod/cpu.max": "300000 100000\n", "pod/job/cpu.max": "max 100000\n"}, 3),
        ("0::/\n", {"cpu.max": "9900000 100000\n"}, 64),
        ("5:memory:/d/1\n4:cpu,cpuacct:/d/1\n", {"cpu,cpuacct/cpu.cfs_quota_us": "50000\n"}, 1),
        ("4:cpu,cpuacct:/\n", {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, 64),
        ("", {}, 64),
    ],
)
def test_a_cpu_quota_limits_the_usable_cores(project, monkeypatch, groups, files, expected):
    project.write("proc/self/cgroup", groups)
    for name, text in {"cpu,cpuacct/cpu.cfs_period_us": "100000\n", **files}.items():
        project.write(f"cgroup/{name}", text)
    monkeypatch.setattr(system, "_PROC", str(project / "proc"))
    monkeypatch.setattr(system, "_CGROUPS", str(project / "cgroup"))
    monkeypatch.setattr(system, "cores", lambda: 64)
    assert system.usable_cores() == expected


WINDOWS = """
import os, select, signal, sys
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "termios"]))
del signal.SIGHUP, signal.SIGQUIT, signal.SIGKILL, signal.SIGCHLD, select.poll, os.sysconf, os.getuid, os.wait4
from lanerunner.cli.main import main
sys.platform = "win32"
sys.exit(main())
"""


@pytest.mark.parametrize("word", ["--version", "run"])
def test_on_windows_one_line_says_to_use_wsl(word):
    ended = subprocess.run([sys.executable, "-c", WINDOWS, word], capture_output=True, text=True)
    [line] = ended.stderr.splitlines()
    assert (ended.returncode, ended.stdout) == (2, "")
    assert line.endswith("install and run it in WSL")
