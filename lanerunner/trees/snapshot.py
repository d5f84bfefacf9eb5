"""The state of a tree, by content: every file that git doesn't ignore, as git would commit it.

A snapshot is a commit and what differs from it, so it is small, and quick to take in a large repository. Taking one
writes neither to the index nor to the object store. Every function here raises GitError.
"""

import json
import os
import stat
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from lanerunner.files.blob import sha256
from lanerunner.files.cache import Cache
from lanerunner.files.globs import NEVER_MATCHED
from lanerunner.files.places import is_environment
from lanerunner.model import STATE_FOLDER
from lanerunner.trees import git

GONE = ""
_PLAIN, _EXECUTABLE = "100644", "100755"
_LARGE = 16 << 20
_CLOCK_STEP_NS = 2 * 10**9
_PATHS_PER_CALL = 200
_MAX_OUTSIDE_GIT = 10_000

Without = Callable[[Path], bool]
"""Says of an absolute path whether it is left out."""


class Snapshot(NamedTuple):
    top: Path
    """The top of the checkout. Names are paths from there."""
    commit: str | None
    """None before the first commit."""
    uncommitted: Mapping[str, str]
    """The entry of each file that differs from the commit: git's mode and id, as in `100644 e69de29...`, or GONE."""

    @classmethod
    def take(cls, root: Path, *, untracked: bool = True) -> "Snapshot":
        """The working tree of the checkout that holds this folder, with its submodules."""
        top = git.top_of(root)
        return cls(top, git.head(top), _uncommitted(top, Cache(root / STATE_FOLDER), untracked))

    @classmethod
    def of_folder(cls, root: Path) -> "Snapshot":
        """A folder outside any repository, without what its `.gitignore` files name and without installed packages."""
        from tempfile import TemporaryDirectory

        environments = [f"/{folder.name}" for folder in root.iterdir() if is_environment(folder)]
        flags = [f"--exclude={name}" for name in (*NEVER_MATCHED, "node_modules", *environments)]
        with TemporaryDirectory() as empty:
            git.git(root, "init", "--quiet", "--bare", "--template=", empty)
            command = (f"--git-dir={empty}", "--work-tree=.", "ls-files", "--others", "--exclude-standard")
            names = [name.removesuffix("/") for name in git.records(root, *command, *flags)]
        if len(names) > _MAX_OUTSIDE_GIT:
            raise git.GitError(f"the project is in no git repository, and has more than {_MAX_OUTSIDE_GIT:,} files")
        return cls(root, None, _entries(root, names, {}, Cache(root / STATE_FOLDER), untracked=True))

    @classmethod
    def at(cls, root: Path, commit: str) -> "Snapshot":
        return cls(git.top_of(root), commit, {})

    @classmethod
    def from_json(cls, root: Path, text: str) -> "Snapshot":
        """Raises ValueError, TypeError or KeyError for a text that `to_json` didn't write."""
        stored = json.loads(text)
        return cls(git.top_of(root), stored["commit"], dict(stored["uncommitted"]))

    def to_json(self) -> str:
        return json.dumps({"commit": self.commit, "uncommitted": self.uncommitted})

    def files(self, without: Without | None = None) -> dict[str, str]:
        """The entry of every file, link and submodule, by its name."""
        entries = {}
        if self.commit:
            for line in git.records(self.top, "ls-tree", "-r", self.commit):
                about, _, name = line.partition("\t")
                mode, _, digest = about.split()
                entries[name] = f"{mode} {digest}"
        entries.update(self.uncommitted)
        if without:
            entries = {name: entry for name, entry in entries.items() if not without(self.top / name)}
        return {name: entry for name, entry in entries.items() if entry != GONE}

    def digest(self, without: Without | None = None) -> str:
        """One SHA-256 of all names, modes and contents. Committing the files leaves it as it is."""
        lines = sorted(os.fsencode(f"{entry} {name}") for name, entry in self.files(without).items())
        return sha256(b"\0".join(lines))

    def differences(self, other: "Snapshot") -> list[Path]:
        """The sorted absolute paths of what was added, removed or changed. A renamed file is there under both names."""
        if self == other:
            return []
        differing = self.files().items() ^ other.files().items()
        return sorted({self.top / name for name, _ in differing})


def _uncommitted(top: Path, cache: Cache, untracked: bool) -> dict[str, str]:
    index = {entry.name: entry for entry in git.index(top)}
    reported, removed = _status(top, untracked)
    # `git status` passes over the files that are marked assume-unchanged or skip-worktree, in submodules too.
    hidden = [
        entry.name
        for entry in index.values()
        if (entry.unwatched and os.path.lexists(top / entry.name))
        or (entry.mode == git.SUBMODULE and (top / entry.name / ".git").exists())
    ]
    entries = _entries(top, {*reported, *hidden}, index, cache, untracked)
    for name in set(hidden) - reported:
        if entries[name] == f"{index[name].mode} {index[name].digest}":
            del entries[name]
    return dict(sorted((dict.fromkeys(removed, GONE) | entries).items()))


def _status(top: Path, untracked: bool) -> tuple[set[str], set[str]]:
    """The names that may differ from HEAD, and those that were taken out of the index, perhaps to be ignored."""
    shown = "all" if untracked else "no"
    flags = ("--porcelain", "--no-renames", "--ignore-submodules=dirty", f"--untracked-files={shown}")
    reported, removed = set(), set()
    for line in git.records(top, "status", *flags):
        if line.startswith("D "):
            removed.add(line[3:])
        else:
            reported.add(line[3:].removesuffix("/"))
    return reported, removed


def _entries(
    top: Path, names: Iterable[str], index: Mapping[str, git.Entry], cache: Cache, untracked: bool
) -> dict[str, str]:
    """What git would commit for each name."""
    entries, files = {}, {}
    for name in names:
        path = top / name
        if os.path.realpath(path.parent) != os.path.normpath(Path(os.path.realpath(top), name).parent):
            entries[name] = GONE  # a link has taken the place of its folder
        elif path.is_symlink():
            target = os.fsencode(os.readlink(path))
            entries[name] = f"{git.LINK} {git.git(top, 'hash-object', '--stdin', stdin=target)}"
        elif path.is_file():
            files[name] = path.stat()
        elif (path / ".git").exists():
            entries[name] = _submodule_entry(path, cache, untracked)
        elif path.is_dir() and name in index and index[name].mode == git.SUBMODULE:
            entries[name] = f"{git.SUBMODULE} {index[name].digest}"
        else:
            entries[name] = GONE
    if not files:
        return entries
    has_modes = git.git(top, "config", "--type=bool", "--default=true", "core.fileMode") == "true"
    for name, digest in _blob_ids(top, files, cache).items():
        if has_modes:
            executable = bool(files[name].st_mode & stat.S_IXUSR)
        else:
            executable = name in index and index[name].mode == _EXECUTABLE
        mode = _EXECUTABLE if executable else _PLAIN
        entries[name] = f"{mode} {digest}"
    return entries


def _submodule_entry(folder: Path, cache: Cache, untracked: bool) -> str:
    """Its commit; if it has uncommitted files, a digest that no commit has."""
    inner = Snapshot(folder, git.head(folder), _uncommitted(folder, cache, untracked))
    if inner.commit and not inner.uncommitted:
        return f"{git.SUBMODULE} {inner.commit}"
    return f"{git.SUBMODULE} {inner.digest()}-dirty"


def _blob_ids(top: Path, files: Mapping[str, os.stat_result], cache: Cache) -> dict[str, str]:
    """Hashes the files. A large one is read again only if its status has changed, by the rule of git's own index."""
    stamps = {}
    for name, status in files.items():
        if status.st_size > _LARGE and time.time_ns() - status.st_ctime_ns > _CLOCK_STEP_NS:
            stamps[name] = f"{status.st_ino} {status.st_size} {status.st_ctime_ns}".encode()
    ids = {}
    for name, stamp in stamps.items():
        if known := cache.get(f"blob {top}/{name}", stamp):
            ids[name] = known.decode()
    unknown = [name for name in files if name not in ids]
    for start in range(0, len(unknown), _PATHS_PER_CALL):
        batch = unknown[start : start + _PATHS_PER_CALL]
        ids.update(zip(batch, git.git(top, "hash-object", "--", *batch).split(), strict=True))
    for name in stamps.keys() & unknown:
        cache.put(f"blob {top}/{name}", ids[name].encode(), stamps[name])
    return ids
