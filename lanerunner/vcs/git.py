"""The few questions that lanerunner asks git."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lanerunner.errors import LanerunnerError, explain
from lanerunner.formats.signatures import LFS_POINTER
from lanerunner.model import REPOSITORY_VARIABLES
from lanerunner.vcs.top import top_of as top_of

SUBMODULE, LINK = "160000", "120000"


class GitError(LanerunnerError):
    pass


class NotFetched(GitError):
    pass


class Entry(NamedTuple):
    """A path in the index."""

    name: str
    mode: str
    digest: str
    unwatched: bool
    """Marked assume-unchanged or skip-worktree, as in a sparse checkout: `git status` passes over it."""


def call(folder: Path, *arguments: str, stdin: bytes = b"", keep: str = "") -> subprocess.CompletedProcess[bytes]:
    """`keep` is a variable of a hook that git may see."""
    env = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES or name == keep}
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.hooksPath=/dev/null", *arguments]
    try:
        return subprocess.run(command, cwd=folder, env=env | {"LC_ALL": "C"}, input=stdin, capture_output=True)
    except OSError as error:
        raise GitError(f"can't run {explain(error)}") from None


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> str:
    done = call(folder, *arguments, stdin=stdin)
    if done.returncode:
        command = next(word for word in arguments if not word.startswith("-"))
        raise GitError(f"git {command}: {os.fsdecode(done.stderr or done.stdout).strip()}")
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
    try:
        return git(folder, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except GitError:
        git(folder, "rev-parse", "--git-dir")  # says so if this is no repository
        step = f"; this clone is shallow, so fetch it: git fetch {_fetching(ref)}" if ref and shallow(folder) else ""
        raise GitError(f"git knows no commit {ref or 'by an empty name'}{step}") from None


def _fetching(ref: str) -> str:
    """A shallow clone follows one branch, so another must be named."""
    if branch := re.match(r"origin/([\w./-]+)", ref):
        return f"--unshallow origin {branch[1]}:refs/remotes/{branch[0]}"
    return f"--unshallow origin {ref}" if re.fullmatch(r"[0-9a-f]{40,64}", ref) else "--unshallow --tags"


def is_ancestor(folder: Path, earlier: str, later: str) -> bool:
    return not call(folder, "merge-base", "--is-ancestor", earlier, later).returncode


def merge_base(folder: Path, commit: str) -> str | None:
    """With HEAD. None if they share no commit here."""
    return call(folder, "merge-base", commit, "HEAD").stdout.decode().strip() or None


def changed_since(top: Path, commit: str) -> list[Path]:
    """What differs between a commit and HEAD. A renamed file is there under both names."""
    flags = ("-r", "--name-only", "--no-renames", "--ignore-submodules=none")
    return [top / name for name in _paths(top, "diff-tree", *flags, commit, "HEAD")]


def shallow(folder: Path) -> bool:
    return git(folder, "rev-parse", "--is-shallow-repository") == "true"


def history_is_cut(folder: Path, earlier: str, later: str) -> bool:
    """Whether a shallow clone lacks commits between these two."""
    for commit in git(folder, "rev-list", "--max-parents=0", later, f"^{earlier}").split() if shallow(folder) else ():
        header = git(folder, "cat-file", "commit", commit).partition("\n\n")[0].split("\n")
        parents = [line.removeprefix("parent ") for line in header if line.startswith("parent ")]
        if not parents or not all(is_ancestor(folder, parent, earlier) for parent in parents):
            return True
    return False


def uncommitted(folder: Path, *, untracked: bool = True, entries: list[Entry] | None = None) -> list[Path]:
    """What differs from HEAD, in the whole checkout. `entries` is its index, if that has been read."""
    mode = f"--untracked-files={'all' if untracked else 'no'}"
    top = top_of(folder)
    lines = _paths(folder, "status", "--porcelain", "--no-renames", "--ignore-submodules=none", mode)
    unseen = _changed_unseen(top, entries or index(top))
    return [top / name for name in dict.fromkeys([*(line[3:] for line in lines), *unseen])]


def left_out_of_commit(top: Path) -> list[str]:
    """In a hook of `git commit`: the tracked files that differ from what is being committed."""
    if "GIT_INDEX_FILE" not in os.environ:
        return []
    return os.fsdecode(call(top, "diff", "-z", "--name-only", keep="GIT_INDEX_FILE").stdout).split("\0")[:-1]


def index(folder: Path) -> list[Entry]:
    lines = (line.partition("\t") for line in _paths(folder, "ls-files", "-v", "--stage"))
    return [Entry(name, about[2:8], about[9:-2], about[0] in "hsS") for about, _, name in lines]


def _changed_unseen(top: Path, entries: list[Entry]) -> Iterator[str]:
    """Edits that `git status` passes over, in submodules too."""
    for name, mode, digest, unwatched in entries:
        if mode == SUBMODULE and (top / name / ".git").exists():
            yield from (str(path.relative_to(top)) for path in uncommitted(top / name, untracked=False))
        elif unwatched and mode == LINK and (top / name).is_symlink():
            yield from [name] if os.readlink(top / name) != git(top, "cat-file", "blob", digest) else ()
        elif unwatched and (top / name).is_file() and git(top, "hash-object", "--", name) != digest:
            yield name


def visible_files(folder: Path) -> list[str]:
    """Tracked files, and those untracked ones that aren't ignored; in submodules and nested repositories too."""
    files = []
    for name in _paths(folder, "ls-files", "--cached", "--others", "--exclude-standard"):
        nested = os.path.exists(f"{folder}/{name}/.git") and not os.path.islink(f"{folder}/{name}")
        files += [os.path.join(name, inner) for inner in visible_files(folder / name)] if nested else [name]
    return files


def names_at(folder: Path, commit: str, directory: str) -> list[str]:
    return [os.path.basename(path) for path in _paths(folder, "ls-tree", "--name-only", commit, "--", f"{directory}/")]


def file_at(folder: Path, commit: str, path: str) -> bytes | None:
    """None if the commit lacks it. Of a file in Git LFS, the content and not the pointer."""
    done = call(folder, "cat-file", "blob", f"{commit}:./{path}")
    if done.returncode or not done.stdout.startswith(LFS_POINTER):
        return None if done.returncode else done.stdout
    done = call(folder, "lfs", "smudge", "--", path, stdin=done.stdout)
    if done.returncode or done.stdout.startswith(LFS_POINTER):
        raise NotFetched(f"{path} at {commit[:12]} is in Git LFS and not here; fetch it: git lfs fetch origin {commit}")
    return done.stdout
