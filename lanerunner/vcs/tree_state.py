"""What the files that git doesn't ignore were at one moment, so that a later change to them can be named."""

import os
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from lanerunner.files.blob import Blob
from lanerunner.vcs import git

_MAX_HASHED = 1 << 20


class TreeState(NamedTuple):
    commit: str | None
    uncommitted: Mapping[str, str]
    """A signature of each file that differed from the commit, by its path from the top of the checkout."""


def tree_state(root: Path) -> TreeState:
    """Raises GitError."""
    top = git.top_of(root)
    return TreeState(git.head(top), {str(path.relative_to(top)): _signature(path) for path in git.uncommitted(top)})


def changed_since(root: Path, then: TreeState) -> Iterator[Path]:
    """Committing a file, or writing it again as it was, is no change."""
    top = git.top_of(root)
    committed = git.changed_since(top, then.commit) if then.commit else [top / name for name in git.visible_files(top)]
    yield from (top / name for name, was in then.uncommitted.items() if _signature(top / name) != was)
    yield from (
        path for path in (*committed, *git.uncommitted(top)) if str(path.relative_to(top)) not in then.uncommitted
    )


def touched_since(root: Path, time_ns: int) -> Iterator[Path]:
    """By their times alone. A tracked file that is missing has the time of its folder."""
    top = git.top_of(root)
    for path in (top / name for name in git.visible_files(top)):
        if next(one for one in (path, *path.parents) if os.path.lexists(one)).lstat().st_ctime_ns > time_ns:
            yield path


def _signature(path: Path) -> str:
    """Of a large file its size and time, since hashing it would slow every red run."""
    try:
        found = path.lstat()
        if stat.S_ISLNK(found.st_mode):
            return f"link {os.readlink(path)}"
        if stat.S_ISDIR(found.st_mode):
            return f"submodule {tree_state(path)}" if (path / ".git").exists() else "folder"
        small = stat.S_ISREG(found.st_mode) and found.st_size <= _MAX_HASHED
        return f"{found.st_mode & 0o100} {Blob(str(path)).sha256() if small else (found.st_size, found.st_mtime_ns)}"
    except OSError:
        return "none"
