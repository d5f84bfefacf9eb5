"""The few questions that lanerunner asks git. If git can't answer one, that is a GitError which quotes git."""

import os
import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from lanerunner.data.formats.signatures import LFS_POINTER
from lanerunner.errors import LanerunnerError, explain
from lanerunner.model import REPOSITORY_VARIABLES
from lanerunner.trees.top import top_of as top_of

SUBMODULE, LINK = "160000", "120000"
_GIT = ("git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.hooksPath=/dev/null")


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


class GitObject(NamedTuple):
    digest: str
    content: bytes


ObjectReader = Callable[[str], GitObject | None]
"""From an object's name to the object; None if this clone lacks it."""


def call(folder: Path, *arguments: str, stdin: bytes = b"", keep: str = "") -> subprocess.CompletedProcess[bytes]:
    """Runs git, whatever its exit status. `keep` is a variable of a hook that git may see."""
    try:
        return subprocess.run([*_GIT, *arguments], cwd=folder, env=_environment(keep), input=stdin, capture_output=True)
    except OSError as error:
        raise GitError(f"can't run {explain(error)}") from None


def _environment(keep: str = "") -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES or name == keep}
    return inherited | {"LC_ALL": "C"}


@contextmanager
def object_reader(folder: Path) -> Iterator[ObjectReader]:
    """A function that reads any number of objects through one git process."""
    command, pipe = [*_GIT, "cat-file", "--batch"], subprocess.PIPE
    try:
        batch = subprocess.Popen(
            command, cwd=folder, env=_environment(), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
    except OSError as error:
        raise GitError(f"can't run {explain(error)}") from None

    def read(name: str) -> GitObject | None:
        assert batch.stdin and batch.stdout
        with suppress(BrokenPipeError):
            os.write(batch.stdin.fileno(), os.fsencode(f"{name}\n"))
        header = batch.stdout.readline().split()
        if not header:
            raise _failure(call(folder, "cat-file", "-t", name), ["cat-file"])  # asked alone, git says why it ended
        if header[-1] == b"missing":
            return None
        content = batch.stdout.read(int(header[2]))
        batch.stdout.readline()
        return GitObject(header[0].decode(), content)

    with batch:
        yield read


def git(folder: Path, *arguments: str, stdin: bytes = b"", keep: str = "") -> str:
    """Runs git, and returns what it printed."""
    return _output(call(folder, *arguments, stdin=stdin, keep=keep), arguments)


def ask(folder: Path, *arguments: str, stdin: bytes = b"") -> str | None:
    """Like `git`, for a command that says "no" by exit status 1 and no message. That gives None."""
    done = call(folder, *arguments, stdin=stdin)
    if done.returncode == 1 and not re.search(rb"(?m)^(error|fatal):", done.stderr):
        return None
    return _output(done, arguments)


def _output(done: subprocess.CompletedProcess[bytes], arguments: Sequence[str]) -> str:
    if done.returncode:
        raise _failure(done, arguments)
    return os.fsdecode(done.stdout).removesuffix("\n")


def _failure(done: subprocess.CompletedProcess[bytes], arguments: Sequence[str]) -> GitError:
    said = os.fsdecode(done.stderr or done.stdout).strip()
    return GitError(f"git {_command_in(arguments)}: {said or f'exit status {done.returncode}'}")


def _command_in(arguments: Sequence[str]) -> str:
    return next(word for word in arguments if not word.startswith("-"))


def records(folder: Path, *arguments: str, keep: str = "") -> list[str]:
    """Runs a git command that lists paths, with `-z`, and returns each record that it printed."""
    end = arguments.index(_command_in(arguments)) + 1
    return git(folder, *arguments[:end], "-z", *arguments[end:], keep=keep).split("\0")[:-1]


def in_repository(folder: Path) -> bool:
    """Whether a checkout holds the folder. Needs no git, so a git that fails can't make it false."""
    return (top_of(folder) / ".git").exists()


def head(folder: Path) -> str | None:
    """The commit that is checked out. None outside git, and before the first commit."""
    if not in_repository(folder):
        return None
    return ask(folder, "rev-parse", "--verify", "--quiet", "HEAD")


def find_commit(folder: Path, ref: str) -> str | None:
    """The commit that a name stands for, if this clone has it."""
    return ask(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")


def commit_of(folder: Path, ref: str) -> str:
    """The commit that a name stands for."""
    if commit := find_commit(folder, ref):
        return commit
    message = f"git knows no commit {ref or 'by an empty name'}"
    if ref and shallow(folder):
        message += f"; this clone is shallow, so fetch it: git fetch {_fetching(ref)}"
    raise GitError(message)


def _fetching(ref: str) -> str:
    """The arguments of `git fetch` that bring a ref. A shallow clone follows one branch, so another is named."""
    if branch := re.match(r"origin/([\w./-]+)", ref):
        return f"--unshallow origin {branch[1]}:refs/remotes/{branch[0]}"
    if re.fullmatch(r"[0-9a-f]{40,64}", ref):
        return f"--unshallow origin {ref}"
    return "--unshallow --tags"


def is_ancestor(folder: Path, earlier: str, later: str) -> bool:
    return ask(folder, "merge-base", "--is-ancestor", earlier, later) is not None


def merge_base(folder: Path, commit: str) -> str | None:
    """The newest commit that is in the histories of this one and of HEAD. None if they share no commit here."""
    return ask(folder, "merge-base", commit, "HEAD")


def shallow(folder: Path) -> bool:
    return git(folder, "rev-parse", "--is-shallow-repository") == "true"


def history_is_cut(folder: Path, earlier: str, later: str) -> bool:
    """Whether a shallow clone lacks commits between these two."""
    if not shallow(folder):
        return False
    for commit in git(folder, "rev-list", "--max-parents=0", later, f"^{earlier}").split():
        parents = recorded_parents(folder, commit)
        if not parents:
            return True
        if not all(find_commit(folder, parent) and is_ancestor(folder, parent, earlier) for parent in parents):
            return True
    return False


def recorded_parents(folder: Path, commit: str) -> list[str]:
    """The parents that a commit names, even where a shallow clone lacks them."""
    header = git(folder, "cat-file", "commit", commit).partition("\n\n")[0]
    return [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]


def index(folder: Path) -> list[Entry]:
    lines = (line.partition("\t") for line in records(folder, "ls-files", "-v", "--stage"))
    return [Entry(name, about[2:8], about[9:-2], about[0] in "hsS") for about, _, name in lines]


def visible_files(folder: Path) -> list[str]:
    """Tracked files, and those untracked ones that aren't ignored; in submodules and nested repositories too."""
    files = []
    for name in records(folder, "ls-files", "--cached", "--others", "--exclude-standard"):
        nested = os.path.exists(f"{folder}/{name}/.git") and not os.path.islink(f"{folder}/{name}")
        if nested:
            files += [os.path.join(name, inner) for inner in visible_files(folder / name)]
        else:
            files.append(name)
    return files


def ignored_paths(folder: Path) -> list[str]:
    """What git ignores below a folder. A folder of which it ignores all ends in `/`."""
    return records(folder, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")


def file_at(folder: Path, commit: str, path: str) -> bytes | None:
    """A file's content at a commit. None if the commit has no such file."""
    try:
        return _content(folder, commit, path)
    except GitError:
        if git(folder, "ls-tree", commit, "--", path).split()[1:2] == ["blob"]:
            raise
        return None


def versions_in_merge(folder: Path, path: str) -> Iterator[bytes]:
    """A file as our side and theirs have it in the index, and as HEAD and the commit being merged have it."""
    for place in (":2", ":3", "HEAD", "MERGE_HEAD"):
        if ask(folder, "rev-parse", "--verify", "--quiet", f"{place}:./{path}"):
            yield _content(folder, place, path)


def _content(folder: Path, place: str, path: str) -> bytes:
    """Reads a file from git. Of a file in Git LFS, the content and not the pointer."""
    arguments = ("cat-file", "blob", f"{place}:./{path}")
    done = call(folder, *arguments)
    if done.returncode:
        raise _failure(done, arguments)
    if not done.stdout.startswith(LFS_POINTER):
        return done.stdout
    done = call(folder, "lfs", "smudge", "--", path, stdin=done.stdout)
    if done.returncode or done.stdout.startswith(LFS_POINTER):
        raise NotFetched(f"{path} at {place[:12]} is in Git LFS and not here; fetch it: git lfs fetch origin {place}")
    return done.stdout


def not_checked_out(top: Path) -> Iterator[str]:
    """The absolute paths of the files that a sparse checkout leaves out and, ending in `/`, of absent submodules."""
    for entry in index(top):
        path = top / entry.name
        if entry.mode == SUBMODULE and (path / ".git").exists():
            yield from not_checked_out(path)
        elif entry.mode == SUBMODULE:
            yield f"{path}/"
        elif entry.unwatched and not os.path.lexists(path):
            yield str(path)


def ignores(folder: Path, path: str) -> bool:
    """Whether git would ignore a path, which need not exist. One that ends in `/` is a folder."""
    return ask(folder, "--no-literal-pathspecs", "check-ignore", "--no-index", "--quiet", "--", path) is not None
