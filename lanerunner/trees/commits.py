"""Reads the files of many commits without a checkout. One git process serves all, and no object is read twice."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from lanerunner.data.formats.signatures import LFS_POINTER
from lanerunner.trees import git

_FOLDER = b"40000"
_SUBMODULE = git.SUBMODULE.encode()


class TreeEntry(NamedTuple):
    mode: bytes
    digest: str


class Repository:
    """The commits of the checkout that holds a project. Paths are from the project's root."""

    def __init__(self, root: Path, read: git.ObjectReader) -> None:
        self.root, self._read = root, read
        self.prefix = "".join(f"{part}/" for part in root.relative_to(git.top_of(root)).parts)
        self.content = cache(self._content)
        self.listing = cache(self._listing)
        self.commit = cache(lambda digest: Commit(self, digest))

    @classmethod
    @contextmanager
    def at(cls, root: Path) -> Iterator["Repository"]:
        with git.object_reader(root) as read:
            yield cls(root, read)

    def find(self, ref: str) -> "Commit | None":
        """The commit that a ref leads to, through any annotated tags."""
        stored = self._read(f"{ref}^{{commit}}")
        if not stored:
            return None
        return self.commit(stored.digest)

    def _content(self, digest: str) -> bytes:
        stored = self._read(digest)
        if stored is None:
            raise git.NotFetched(f"this clone lacks the object {digest[:12]}; fetch it: git fetch origin {digest}")
        return stored.content

    def _listing(self, tree: str) -> Mapping[str, TreeEntry]:
        """Parses a git tree object, which holds for each name `MODE NAME`, a NUL, and the digest as bytes."""
        entries = re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2), self._content(tree))
        return {os.fsdecode(name): TreeEntry(mode.lstrip(b"0"), digest.hex()) for mode, name, digest in entries}


class Commit:
    def __init__(self, repository: Repository, digest: str) -> None:
        self.repository, self.digest = repository, digest
        self.entry = cache(self._entry)

    @cached_property
    def _top(self) -> TreeEntry:
        return TreeEntry(_FOLDER, self.repository.content(self.digest).split(maxsplit=2)[1].decode())

    def _entry(self, path: str) -> TreeEntry | None:
        """What is at a path, if anything is. Equal entries have equal content."""
        entry = self._top
        for name in os.path.normpath(self.repository.prefix + path).split("/"):
            if entry.mode != _FOLDER:
                return None
            listing = self.repository.listing(entry.digest)
            if name not in listing:
                return None
            entry = listing[name]
        return entry

    def names(self, folder: str) -> list[str]:
        entry = self.entry(folder)
        if not entry or entry.mode != _FOLDER:
            return []
        return list(self.repository.listing(entry.digest))

    def read(self, file: str) -> bytes | None:
        """A file's content; None if there is no such file. Of a file in Git LFS, the content and not the pointer."""
        entry = self.entry(file)
        if entry is None or entry.mode in (_FOLDER, _SUBMODULE):
            return None
        content = self.repository.content(entry.digest)
        if content.startswith(LFS_POINTER):
            return git.file_at(self.repository.root, self.digest, file)
        return content


class CommitRange:
    """The commits that one has in its history and an earlier one lacks. Git is asked only what is needed."""

    def __init__(self, earlier: Commit, later: Commit, folder: str) -> None:
        """`folder` holds the files whose versions are wanted."""
        self.earlier, self.later, self._folder = earlier, later, folder
        self._repository = earlier.repository

    def commits_changing(self, file: str) -> list[Commit]:
        """The commits that changed this file, oldest first."""
        return self._commits_by_file.get(self._repository.prefix + file, [])

    @cached_property
    def _commits_by_file(self) -> dict[str, list[Commit]]:
        root, span = self._repository.root, f"{self.earlier.digest}..{self.later.digest}"
        listed = git.git(root, "rev-list", "--reverse", "--topo-order", span, "--", self._folder)
        digests = set(listed.split())
        if not digests:
            return {}
        arguments = ("diff-tree", "--stdin", "-r", "-c", "-z", "--name-only", "--", self._folder)
        by_file: dict[str, list[Commit]] = {}
        commit = self.later
        for word in git.git(root, *arguments, stdin=f"{listed}\n".encode()).split("\0"):
            if word in digests:
                commit = self._repository.commit(word)
            else:
                by_file.setdefault(word, []).append(commit)
        return by_file

    def changed_files(self, start: str) -> list[str]:
        """The files that differ between the two ends, and whose paths begin with this text."""
        files = self._changed_files
        first = bisect_left(files, start)
        end = bisect_left(files, True, first, key=lambda file: not file.startswith(start))
        return files[first:end]

    @cached_property
    def _changed_files(self) -> list[str]:
        arguments = ("diff-tree", "-r", "--name-only", "--relative", self.earlier.digest, self.later.digest)
        return sorted(git.records(self._repository.root, *arguments))
