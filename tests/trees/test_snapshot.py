"""A snapshot of a working tree is that of the commit which git makes of it."""

import os
import shutil
import time

import pytest
from harness import Sandbox

from lanerunner.trees import snapshot
from lanerunner.trees.git import GitError
from lanerunner.trees.snapshot import Snapshot


@pytest.fixture
def committed(project):
    for name in ("a.txt", "src/b.txt", "results/pin.json"):
        project.write(name, name)
    project.write(".gitignore", "*.log\n")
    project.commit()
    return project


def folder_becomes_link(project):
    (project / "src").rename(project / "lib")
    (project / "src").symlink_to("lib")


def file_becomes_folder(project):
    (project / "a.txt").unlink()
    project.write("a.txt/inner", "x")


def becomes_ignored(project):
    project.git("rm", "--cached", "a.txt")
    project.write(".gitignore", "a.txt\n")


def gets_line_endings(project):
    project.write(".gitattributes", "*.bat text eol=crlf\n")
    project.write("run.bat", b"one\r\ntwo\r\n")


def gets_repository(project):
    inner = Sandbox(project / "inner")
    inner.write("c.txt", "c")
    inner.commit()


EDITS = {
    "edited": (lambda project: project.write("a.txt", "other"), ["a.txt"]),
    "added": (lambda project: project.write('new/ü "\n.txt', ""), ['new/ü "\n.txt']),
    "removed": (lambda project: shutil.rmtree(project / "src"), ["src/b.txt"]),
    "renamed": (lambda project: project.git("mv", "a.txt", "c.txt"), ["a.txt", "c.txt"]),
    "executable": (lambda project: (project / "a.txt").chmod(0o755), ["a.txt"]),
    "link": (lambda project: (project / "link").symlink_to("nowhere"), ["link"]),
    "folder to link": (folder_becomes_link, ["lib/b.txt", "src", "src/b.txt"]),
    "file to folder": (file_becomes_folder, ["a.txt", "a.txt/inner"]),
    "now ignored": (becomes_ignored, [".gitignore", "a.txt"]),
    "line endings": (gets_line_endings, [".gitattributes", "run.bat"]),
    "repository": (gets_repository, ["inner"]),
    "ignored": (lambda project: project.write("x.log", "x"), []),
    "written again": (lambda project: project.write("a.txt", "a.txt"), []),
    "unstaged": (lambda project: project.git("rm", "--cached", "a.txt"), []),
}


@pytest.mark.parametrize("name", EDITS)
def test_a_working_tree_equals_the_commit_made_of_it(committed, name):
    edit, expected = EDITS[name]
    before = Snapshot.take(committed.root)
    edit(committed)
    edited = Snapshot.from_json(committed.root, Snapshot.take(committed.root).to_json())
    assert edited.differences(before) == [committed / path for path in expected]
    assert (edited.digest() == before.digest()) == (not expected)
    after = Snapshot.at(committed.root, committed.commit())
    assert after.files() == edited.files()
    assert after.digest() == edited.digest()
    assert Snapshot.take(committed.root) == after


def test_paths_can_be_left_out(committed):
    def is_pin(path):
        return path.is_relative_to(committed / "results")

    before = Snapshot.take(committed / "src")
    committed.write("results/pin.json", "moved")
    assert Snapshot.take(committed.root).digest(is_pin) == before.digest(is_pin)
    assert Snapshot.take(committed.root).digest() != before.digest()


def test_nothing_is_written_to_the_repository(committed):
    def repository():
        return {path: path.read_bytes() for path in (committed / ".git").rglob("*") if path.is_file()}

    os.utime(committed / "a.txt", (1, 1))
    committed.write("new.txt", "new")
    before = repository()
    assert list(Snapshot.take(committed.root).uncommitted) == ["new.txt"]
    assert repository() == before


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_status_passes_over_counts(committed, flag):
    committed.git("update-index", flag, "a.txt")
    assert not Snapshot.take(committed.root).uncommitted
    committed.write("a.txt", "other")
    assert list(Snapshot.take(committed.root).uncommitted) == ["a.txt"]


def test_each_edit_in_a_submodule_counts(committed):
    gets_repository(committed)
    committed.commit()
    digests = {Snapshot.take(committed.root).digest()}
    for text in ("one", "two", "c"):
        committed.write("inner/c.txt", text)
        digests.add(Snapshot.take(committed.root).digest())
    assert len(digests) == 3


def test_modes_are_the_index_s_where_the_file_system_has_none(committed):
    committed.git("config", "core.fileMode", "false")
    committed.write("a.txt", "other")
    (committed / "a.txt").chmod(0o755)
    assert Snapshot.take(committed.root).digest() == Snapshot.at(committed.root, committed.commit()).digest()


def test_a_large_file_is_read_again_once_it_changes(committed, monkeypatch):
    monkeypatch.setattr(snapshot, "_LARGE", 1)
    monkeypatch.setattr(snapshot, "_CLOCK_STEP_NS", 0)
    committed.write("data", "one")
    before = Snapshot.take(committed.root)
    assert Snapshot.take(committed.root) == before
    time.sleep(0.02)
    committed.write("data", "two")
    assert Snapshot.take(committed.root).differences(before) == [committed / "data"]


def test_before_the_first_commit_and_outside_git(project):
    project.write("a.txt", "a")
    with pytest.raises(GitError):
        Snapshot.take(project.root)
    project.git("init", "-q")
    assert Snapshot.take(project.root).digest() == Snapshot.at(project.root, project.commit()).digest()
