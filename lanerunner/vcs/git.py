"""The few questions that lanerunner asks git."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from lanerunner.errors import LanerunnerError, explain
from lanerunner.model import REPOSITORY_VARIABLES


class GitError(LanerunnerError):
    pass


def call(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    env = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.hooksPath=/dev/null", *arguments]
    try:
        return subprocess.run(
            command, cwd=folder, env=env | {"LC_ALL": "C"}, stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError as error:
        raise GitError(f"can't run {explain(error)}") from None


def git(folder: Path, *arguments: str) -> str:
    done = call(folder, *arguments)
    if done.returncode:
        raise GitError(f"git {arguments[0]}: {os.fsdecode(done.stderr or done.stdout).strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def _paths(folder: Path, *arguments: str) -> list[str]:
    return [path for path in git(folder, arguments[0], "-z", *arguments[1:]).split("\0") if path]


def head(folder: Path) -> str | None:
    """None outside git, and before the first commit."""
    try:
        return git(folder, "rev-parse", "--verify", "HEAD")
    except GitError:
        return None


def commit_of(folder: Path, ref: str) -> str:
    git(folder, "rev-parse", "--git-dir")
    try:
        return git(folder, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except GitError:
        raise GitError(f"git knows no commit {ref or 'by an empty name'}; in a shallow clone, fetch it first") from None


def top_of(folder: Path) -> Path:
    """The top of the checkout that holds a folder, or else the folder itself. Needs no git."""
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)


def uncommitted(folder: Path, *, untracked: bool = True) -> list[Path]:
    """What differs from HEAD, in the whole checkout."""
    mode = f"--untracked-files={'all' if untracked else 'no'}"
    top = top_of(folder)
    lines = _paths(folder, "status", "--porcelain", "--no-renames", "--ignore-submodules=none", mode)
    return [top / name for name in dict.fromkeys([*(line[3:] for line in lines), *_changed_unseen(top)])]


def _changed_unseen(top: Path) -> Iterator[str]:
    """Edits that `git status` passes over: to files marked assume-unchanged or skip-worktree."""
    for line in _paths(top, "ls-files", "-v", "--stage"):
        about, _, name = line.partition("\t")
        tag, mode, digest, _ = about.split()
        marked = tag in "hsS" and mode.startswith("100") and (top / name).is_file()
        if marked and git(top, "hash-object", "--", name) != digest:
            yield name


def ignored(folder: Path, *paths: str) -> list[str]:
    """The files under these paths that git ignores, and so no commit holds."""
    return _paths(folder, "ls-files", "--others", "--ignored", "--exclude-standard", "--", *paths)


def tracked_files(folder: Path) -> list[str]:
    return _paths(folder, "ls-files", "--cached")


def visible_files(folder: Path) -> list[str]:
    """Tracked files, and those untracked ones that aren't ignored."""
    return _paths(folder, "ls-files", "--cached", "--others", "--exclude-standard")


def names_at(folder: Path, commit: str, directory: str) -> list[str]:
    return [os.path.basename(path) for path in _paths(folder, "ls-tree", "--name-only", commit, "--", f"{directory}/")]


def file_at(folder: Path, commit: str, path: str) -> bytes | None:
    done = call(folder, "cat-file", "blob", f"{commit}:./{path}")
    return None if done.returncode else done.stdout
