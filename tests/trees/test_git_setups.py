"""Shallow clones, submodules and Git LFS; and what a command in a scratch tree can do to the user's repository."""

import json
import shutil

import pytest
from harness import Sandbox

SPEC = "cases: [{id: a, check: text, run: {command: [sh, app.sh]}, equals: right}]\n"
needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="Git LFS is not installed")


def history(project, *scripts, file="app.sh"):
    commits = []
    for number, script in enumerate(scripts):
        project.write(file, f"{script} # {number}\n")
        commits.append(project.commit())
    return commits


def blamed(project, good):
    return project.cli("bisect", "t", "--good", good).out.split()[-1]


def clone(project, *flags):
    copy = Sandbox(project.root.parent / "clone")
    copy.git("clone", "-q", *flags, project.root.as_uri(), ".")
    return copy


def with_submodule(project, library):
    project.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(library.root), "lib")


def test_a_crash_is_skipped_unless_the_bad_end_crashes_too(project):
    project.lane(SPEC)
    commits = history(project, *["echo right"] * 3, "exit 2", "echo right", "echo right", "echo wrong", "echo wrong")
    assert blamed(project, commits[0]) == commits[6]
    commits = history(project, "echo right", "echo right", "exit 2", "exit 2")
    assert blamed(project, commits[0]) == commits[2]


def test_a_shallow_clone_is_refused_only_if_it_lacks_what_lies_between(project):
    project.lane(SPEC)
    commits = history(project, "echo right", "echo right", "echo right", "echo wrong", "echo wrong")
    project.git("tag", "v1", commits[0])
    shallow = clone(project, "--depth=3")
    assert blamed(shallow, commits[2]) == commits[3]
    assert "shallow" not in shallow.cli("diff", "--since", commits[2]).out
    shallow.git("fetch", "-q", "--depth=1", "origin", "tag", "v1")
    assert "git fetch --unshallow" in shallow.cli("bisect", "t", "--good", "v1", code=2).err
    assert "shallow clone lacks commits" in shallow.cli("diff", "--since", "v1").out
    assert "shallow" in json.loads(shallow.cli("diff", "--since", "v1", "--json").out)["warnings"][0]


def test_a_side_branch_that_is_cut_off_is_not_blamed(project):
    project.lane(SPEC)
    [good] = history(project, "echo right")
    project.git("checkout", "-qb", "side")
    history(project, *["echo wrong"] * 5)
    project.git("checkout", "-q", "main")
    history(project, "other", file="other")
    project.git("merge", "-q", "--no-edit", "side")
    assert "shallow" in clone(project, "--depth=3").cli("bisect", "t", "--good", good, code=2).err


def test_a_partial_clone_fetches_what_an_older_commit_needs(project):
    project.lane(SPEC)
    commits = history(project, "echo right", "echo right", "echo wrong", "echo wrong")
    project.git("config", "uploadpack.allowFilter", "true")
    assert blamed(clone(project, "--filter=blob:none"), commits[0]) == commits[2]


@pytest.mark.parametrize("deinit", [False, True])
def test_each_commit_has_its_own_submodule(project, tmp_path, deinit):
    library = Sandbox(tmp_path / "library")
    versions = history(library, "echo right", "echo right", "echo wrong", "echo wrong")
    project.lane(SPEC.replace("app.sh", "lib/app.sh"))
    with_submodule(project, library)
    project.git("config", "submodule.recurse", "true")
    commits = []
    for version in versions:
        project.git("-C", "lib", "checkout", "-q", version)
        commits.append(project.commit())
    if deinit:
        project.git("submodule", "deinit", "lib")
    before = project.git("submodule", "status")
    assert blamed(project, commits[0]) == commits[2]
    assert project.git("submodule", "status") == before


TIDYING = """
git stash clear; git branch -D topic; git tag -d v1; git config user.name other; git commit --allow-empty -m more
git push origin HEAD:refs/heads/pushed; git reflog expire --expire=now --all; git gc --prune=now; rm -rf .git
"""


@pytest.mark.parametrize("command", [("audit",), ("bisect", "t", "--good", "v1")])
def test_a_command_in_a_scratch_tree_leaves_the_repository_alone(project, tmp_path, command):
    project.lane(SPEC.replace("[sh, app.sh]", "'sh tidy.sh >&2; sh app.sh'"))
    project.write("tidy.sh", TIDYING)
    history(project, "echo right", "echo right", "echo wrong", "echo wrong")
    project.git("tag", "v1", "HEAD~3")
    project.git("branch", "topic")
    project.git("init", "-q", "--bare", str(tmp_path / "remote"))
    project.git("remote", "add", "origin", str(tmp_path / "remote"))
    project.write("app.sh", "a day of work")
    project.git("stash")
    project.write("app.sh", "echo right\n")

    def state():
        return {
            path: path.read_bytes()
            for path in project.root.rglob("*")
            if path.is_file() and ".lanerunner" not in path.parts
        }

    before = state()
    project.cli(*command)
    assert state() == before
    assert not project.git("ls-remote", "origin")


def test_a_scratch_tree_knows_the_tags_the_branch_and_the_index(project):
    script = "git describe --tags; git branch --show-current; git status --porcelain -uno"
    project.lane(f'cases: [{{id: a, check: text, run: {{command: {script}}}, equals: "v1\\nmain"}}]')
    project.commit()
    project.git("tag", "v1")
    project.cli("audit")


def test_a_command_in_a_copy_does_not_write_back_through_an_absolute_link(project):
    project.write("data/notes", "mine")
    (project / "link").symlink_to(project / "data")
    project.lane(
        "cases: [{id: a, check: text, run: {command: echo right > link/notes; cat data/notes}, equals: right}]"
    )
    project.cli("audit")
    assert project.read("data/notes") == "mine"


def test_a_kit_leaves_out_what_is_ignored_behind_a_link_or_in_a_submodule(project, tmp_path):
    library = Sandbox(tmp_path / "library")
    history(library, ".env\n", file=".gitignore")
    project.lane(SPEC.replace("sh, app.sh", "echo, right"))
    project.write(".gitignore", "/private/\n")
    project.cli("pin", "t")
    project.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(library.root), "lanes/t/lib")
    for name in ("private/key", "lanes/t/lib/.env"):
        project.write(name, "swordfish")
    (project / "lanes/t/key").symlink_to("../../private/key")
    project.commit()
    said = project.cli("kit", "pack", "t", tmp_path / "kit").out
    assert "lanes/t/key" in said and "lanes/t/lib/.env" in said
    assert not any(b"swordfish" in path.read_bytes() for path in (tmp_path / "kit").rglob("*") if path.is_file())
    (project / "lanes/t/settings").symlink_to("../../.git/config")
    assert "lanes/t/settings" in project.cli("kit", "pack", "t", tmp_path / "other").out


@pytest.fixture
def in_lfs(project):
    project.commit()
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "results/t/outputs/*", "app.sh")
    return project


@needs_lfs
def test_release_notes_compare_contents_and_not_pointers(in_lfs):
    in_lfs.lane("cases: [{id: a, check: sha_pin, run: {command: [sh, app.sh]}}]")
    commits = []
    for word in ("apples", "pears"):
        in_lfs.write("app.sh", f"echo {word}")
        in_lfs.cli("pin", "t", "--reason", "fruit")
        commits.append(in_lfs.commit())
    said = in_lfs.cli("diff", "--since", commits[0]).out
    assert "apples" in said and "git-lfs" not in said
    shutil.rmtree(in_lfs / ".git/lfs/objects")
    assert "git lfs fetch" in in_lfs.cli("diff", "--since", commits[0]).out


@needs_lfs
def test_a_scratch_tree_holds_the_contents_of_lfs_files(in_lfs):
    in_lfs.lane(SPEC)
    commits = history(in_lfs, "echo right", "echo right", "echo wrong")
    assert blamed(in_lfs, commits[0]) == commits[2]
