"""Which commit a case races: its *base*.

A reference names a commit of the default branch, and the *factors* by which the measured code differed from it. That
commit outlives a squash or a rebase of the branch that was pinned. Failing that, the base is found by the digest of the
measured code. Every failure of git here is a GitError.
"""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from lanerunner.budget import lock_files
from lanerunner.data.formats.canonical import compact
from lanerunner.data.formats.readers import parse
from lanerunner.errors import NoVerdict
from lanerunner.files.blob import sha256
from lanerunner.files.disk import content_of
from lanerunner.files.globs import NEVER_MATCHED
from lanerunner.lane import EMPTY
from lanerunner.model import Case, Project
from lanerunner.trees import git
from lanerunner.trees.snapshot import Snapshot

SEARCHED = 100
"""The measured code is sought in this many commits before the one that brought the reference, and as many after."""
FETCH = "fetch the history: git fetch --unshallow"
_DEFAULT_BRANCHES = (
    "remotes/origin/HEAD",
    "heads/main",
    "heads/master",
    "remotes/origin/main",
    "remotes/origin/master",
)
_SPEC_FILES = ("cases.yaml", "cases.yml", "contract.md")

Files = Mapping[str, str]
"""Git's mode and id of each file, by its name from the top of the checkout."""
Stored = Mapping[str, Any]
"""A case's entry in reference.json."""


class Base(NamedTuple):
    commit: str
    factors: Mapping[str, float] = EMPTY
    """By clock: what the measured code took over what the commit takes. One that is absent is 1."""
    lock_files: Mapping[str, str] | None = None
    """The digests of those that the reference has accepted."""
    of_reference: bool = False
    other_code: bool = False
    """It only holds the reference: no commit holds the code that was measured."""
    reason: str | None = None
    """Why the branch has accepted a slowdown."""

    def factor(self, clock: str) -> float:
        return self.factors.get(clock, 1.0)


class History:
    """The commits of the user's checkout, as a race sees them."""

    def __init__(self, project: Project) -> None:
        self._project, self._root = project, project.root
        self._top = git.top_of(project.root)
        self._results = os.path.relpath(project.root / project.results, self._top)
        self._is_code = cache(self._is_code_file)
        self._references_in = cache(self._read_references)

    @cached_property
    def head(self) -> str | None:
        return git.head(self._root)

    def code_in(self, files: Files) -> dict[str, str]:
        """The files that are neither specs nor pins: a limit is often set after the reference is measured."""
        return {name: entry for name, entry in files.items() if self._is_code(name)}

    def _is_code_file(self, name: str) -> bool:
        parts = name.split("/")
        if parts[-1] in _SPEC_FILES or not NEVER_MATCHED.isdisjoint(parts):
            return False
        return not name.startswith(f"{self._results}/")

    def code_at(self, commit: str) -> dict[str, str]:
        return self.code_in(Snapshot.at(self._root, commit).files())

    def notes_on_code(self) -> dict[str, Any]:
        """What a reference records of the working tree: the digests of the code, and of each lock file."""
        if git.in_repository(self._root):
            code = self.code_in(Snapshot.take(self._root).files())
        elif shutil.which("git"):
            code = self.code_in(_files_outside_git(self._root))
        else:
            code = {}  # no commit will be found to hold that
        names = filter(lock_files.is_lock_file, code)
        locks = {name: lock_files.digest_of(name, content_of(self._top / name)) for name in names}
        return {"code_sha256": _digest(code), "lock_files": locks}

    def newest_on_default_branch(self) -> str | None:
        """The newest commit of HEAD's history that is on the default branch; without such a branch, HEAD."""
        if self.head is None:
            return None
        for name in _DEFAULT_BRANCHES:
            if tip := git.find_commit(self._root, f"refs/{name}"):
                return git.merge_base(self._root, tip)
        return self.head

    def merge_base(self, ref: str) -> str:
        if commit := git.merge_base(self._root, git.commit_of(self._root, ref)):
            return commit
        message = f"no commit here is an ancestor of both {ref} and HEAD"
        if git.shallow(self._root):
            raise NoVerdict(message, FETCH)
        raise NoVerdict(message, "name the branch that this one started from")

    def is_ancestor(self, earlier: str, later: str) -> bool:
        return git.is_ancestor(self._root, earlier, later)

    def base_of(self, stored: Stored, case: Case[Any], clocks: Collection[str]) -> Base | None:
        """A reference's base for races on these clocks. None until its code or the reference itself is committed."""
        if self.head is None:
            return None
        base = Base(self.head, lock_files=stored.get("lock_files"), of_reference=True)
        factors = stored.get("factors")
        if "commit" in stored and (factors is None or factors.keys() >= set(clocks)):
            if git.find_commit(self._root, stored["commit"]):
                return base._replace(commit=stored["commit"], factors=factors or EMPTY)
            self._refuse_shallow(f"lacks {stored['commit'][:7]}, the commit of the reference")
        holder = self.first_with_reference(stored)
        records_code = "code_sha256" in stored or bool(stored.get("code"))
        if records_code and (commit := self._first_with_code(stored, case, holder)):
            return base._replace(commit=commit)
        if holder is None:
            return None
        if records_code:
            self._refuse_shallow("has no commit with the code that the reference was measured on")
        if git.recorded_parents(self._root, holder) and not git.git(self._root, "rev-parse", f"{holder}^@"):
            self._refuse_shallow(f"ends at {holder[:7]} before it shows which commit brought the reference")
        return base._replace(commit=holder, other_code=records_code)

    def _refuse_shallow(self, fault: str) -> None:
        if git.shallow(self._root):
            raise NoVerdict(f"this clone is shallow, and {fault}", FETCH)

    def first_with_reference(self, stored: Stored) -> str | None:
        """The first commit of HEAD's history that holds this reference, under any name of the lane or the case."""
        files = ("--", ":(glob)**/reference.json")
        listing = ("--no-literal-pathspecs", "rev-list", "--reverse", "--topo-order", "--full-history", "HEAD")
        comparing = ("--no-literal-pathspecs", "diff-tree", "--stdin", "--root", "-r", "-m", "--no-renames")
        commits = git.git(self._top, *listing, *files) + "\n"
        commit = None
        for line in git.git(self._top, *comparing, *files, stdin=commits.encode()).splitlines():
            if not line.startswith(":"):
                commit = line
                continue
            _, _, _, blob, change = line.split()[:5]
            if change != "D" and stored in self._references_in(blob).values():
                return commit
        return None

    def references_at(self, commit: str) -> Iterator[tuple[str, str, Stored]]:
        """Yields each reference that a commit holds, as (its file from the root, its case's id, the reference)."""
        for name, entry in Snapshot.at(self._root, commit).files().items():
            if name.endswith("/reference.json"):
                for case_id, stored in self._references_in(entry.split()[1]).items():
                    yield os.path.relpath(self._top / name, self._root), case_id, stored

    def _read_references(self, blob: str) -> Mapping[str, Stored]:
        content = os.fsencode(git.git(self._top, "cat-file", "blob", blob))
        with suppress(ValueError, KeyError, TypeError):  # damaged, or a file of the user's
            return dict(parse(content, "json")["cases"])
        return {}

    def _first_with_code(self, stored: Stored, case: Case[Any], holder: str | None) -> str | None:
        """Finds the commit that has the code which the reference measured.

        It searches back from `holder`, the commit that holds the reference, and then forward. Where several commits in
        a row have that code, it gives the oldest.
        """

        def holds_code(commit: str) -> bool:
            if "code_sha256" in stored:
                return bool(_digest(self.code_at(commit)) == stored["code_sha256"])
            return _digest_of_0_2(self.code_at(commit), case) in stored["code"]

        candidates = self._commits(f"--max-count={SEARCHED + 1}", holder or "HEAD")
        if holder:
            candidates += self._commits("--reverse", "--ancestry-path", f"{holder}..HEAD")[:SEARCHED]
        first = next(filter(holds_code, candidates), None)
        if first is None:
            return None
        for earlier in self._commits("--first-parent", "--skip=1", f"--max-count={SEARCHED}", first):
            if not holds_code(earlier):
                break
            first = earlier
        return first

    def _commits(self, *arguments: str) -> list[str]:
        return git.git(self._root, "rev-list", *arguments, "--").split()


def runs_text(case: Case[Any]) -> bytes:
    """What the case's runs start. References hold digests of this, so it must never change."""
    runs = [[run.command, run.call, run.args, run.each, run.cwd, run.stdin, dict(run.env)] for run in case.runs()]
    return compact(runs, sort_keys=True)


def _digest(code: Files) -> str:
    """A digest of the names and contents. It leaves out the modes, which git doesn't record on every file system."""
    return sha256(b"\0".join(_lines(code)))


def _digest_of_0_2(code: Files, case: Case[Any]) -> str:
    """The digest that a reference of release 0.2 holds under `code`."""
    return sha256(b"\0".join([runs_text(case), *_lines(code)]))[:16]


def _lines(code: Files) -> list[bytes]:
    return sorted(os.fsencode(f"{name} {entry.split()[1]}") for name, entry in code.items())


def _files_outside_git(root: Path) -> Files:
    """What `git init` and `git add -A` would commit. The repository that tells is temporary, and lies elsewhere."""
    with TemporaryDirectory() as folder:
        git.git(Path(folder), "init", "--quiet")
        there = (f"--git-dir={folder}/.git", "--work-tree=.")
        names = git.git(root, *there, "ls-files", "-z", "--others", "--exclude-standard")
        git.git(root, *there, "update-index", "--add", "--info-only", "-z", "--stdin", stdin=os.fsencode(names))
        return {entry.name: f"{entry.mode} {entry.digest}" for entry in git.index(Path(folder))}
