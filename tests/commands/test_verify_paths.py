"""`verify` watches which tracked files a lane with `paths` opens."""

import contextlib
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from harness import Sandbox

from lanerunner.commands.release.watching import PathsWatch
from lanerunner.process import inotify
from lanerunner.spec.lanes import load_lanes
from lanerunner.spec.project import load_project

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


def lane(project, command, paths="api", name="t", more=""):
    project.lane(
        f"paths: [{paths}]\ncases: [{{id: {name}, check: text, run: {{command: '{command}'}}, contains: x}}{more}]",
        name,
    )
    project.write("api/a", "x")


def problems(project, *flags):
    project.cli("pin", "--all", "--reason", "why")
    project.commit()
    ran = project.cli("verify", "--json", *flags, code=None)
    assert set(ran.statuses.values()) == {"pass"}
    assert ran.code == bool(ran.report["problems"])
    return {problem["lane"]: problem for problem in ran.report["problems"]}


def test_the_line_that_it_gives_mends_the_lane(project):
    odd = ["true", "1.5", "!x", "a b, [c]*", "$LANE_DIR"]
    for name in ("api/docs/d", "unread", "other/only", *(f"lib/{n}/f" for n in range(9)), *odd):
        project.write(name, "x")
    project.write("lanes/t/list", "\n".join([*odd, "api/docs/d", "other/only"]))
    lane(project, 'cat lib/*/f; xargs -d "\\n" cat < lanes/t/list', "api, '!api/docs', '!api/tmp'")
    problem = problems(project)["t"]
    line = problem["message"].split("\n")[-1].strip()
    assert "unread" not in problem["message"]
    assert line.startswith('paths: [api, "!api/tmp", ') and " lib, other/only" in line
    project.replace("lanes/t/cases.yaml", project.read("lanes/t/cases.yaml").split("\n")[0], line)
    assert not problems(project)


def test_each_lane_answers_for_its_own_imports_though_bytecode_is_cached(project, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    project.write("words.py", "print('x')")
    project.write(".gitignore", "__pycache__\n")
    lane(project, 'python3 -c "import words"', "words.py", "a")
    lane(project, 'python3 -c "import words"', name="b")
    lane(project, "echo x", name="c")
    project.lane("cases: [{id: d, check: text, run: {command: cat words.py}, contains: x}]", "d")
    found = problems(project, "-j", "4")
    assert list(found) == ["b"] and found["b"]["message"].endswith("paths: [api, words.py]")


def test_what_lanerunner_git_setup_and_build_open_is_not_the_lane_s(project):
    for name in ("lock", "source", "other"):
        project.write(name, "x")
    project.write(".gitignore", "built\n")
    project.write("lanerunner.toml", 'setup = "cat lock"\nbuild = "cp source built"\n')
    moved = ", {id: m, check: byte_equality, vary: [path], run: {command: cat api/a}}"
    project.commit()
    lane(project, "git status --short; git describe --always --dirty; ls -R; cat built", more=moved)
    assert not problems(project)


def test_files_behind_links_and_in_submodules_count(project, tmp_path):
    library = Sandbox(tmp_path / "library")
    library.write("f", "x")
    library.commit()
    project.write("shared/f", "x")
    lane(project, "cat api/link/f vendor/f")
    (project / "api/link").symlink_to("../shared")
    project.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(library.root), "vendor")
    assert problems(project)["t"]["message"].endswith("paths: [api, vendor/f]")


def test_only_other_processes_count(tmp_path):
    for name in ("ours", "both"):
        (tmp_path / name).write_text("")
    with inotify.watching([str(tmp_path)]) as watch:
        for name in ("ours", "ours", "both", "both"):
            (tmp_path / name).read_text()
        subprocess.run(["cat", tmp_path / "both"], check=True)
    assert (watch.opened(), watch.gap) == ({os.path.realpath(tmp_path / "both")}, None)


def test_an_overflow_is_a_gap(tmp_path, monkeypatch):
    room = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if room > 100_000:
        pytest.skip("the queue is too long to fill")
    filled, read = threading.Event(), inotify.Watch._read
    monkeypatch.setattr(inotify.Watch, "_read", lambda *arguments: filled.wait() and read(*arguments))
    with inotify.watching([str(tmp_path)]) as watch:
        for _ in range(room):
            os.close(os.open(tmp_path / "f", os.O_CREAT))
        filled.set()
    assert watch.gap == "inotify's queue overflowed"


def test_bytecode_under_a_cache_prefix_counts_as_its_source(project, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path / "cache"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    project.write("words.py", "print('x')")
    lane(project, 'python3 -S -c "import words"')
    project.commit()
    command = [sys.executable, "-S", "-c", "import words"]
    subprocess.run(command, cwd=project.root, check=True, capture_output=True)
    loaded, found = load_project(project.root), []
    with PathsWatch(loaded, found.append).over(load_lanes(loaded, ["t"])[0]):
        subprocess.run(command, cwd=project.root, check=True, capture_output=True)
    assert [problem.message.split("\n")[-1].strip() for problem in found] == ["paths: [api, words.py]"]


def test_a_watch_with_a_gap_proves_nothing(project, monkeypatch):
    lane(project, "echo x")
    project.commit()
    overflowed = inotify.Watch()
    overflowed.gap = "inotify's queue overflowed"
    monkeypatch.setattr(inotify, "watching", lambda _folders: contextlib.nullcontext(overflowed))
    loaded, found = load_project(project.root), []
    with PathsWatch(loaded, found.append).over(load_lanes(loaded, ["t"])[0]):
        pass
    assert [problem.message for problem in found] == ["its `paths` is unproven, since inotify's queue overflowed"]
