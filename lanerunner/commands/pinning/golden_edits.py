"""What `pin` must know before it writes a golden: whether its input is new, and whether a person has edited it."""

import os
import shlex
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from lanerunner.data.views.show import listed
from lanerunner.errors import LanerunnerError
from lanerunner.files.disk import content_of
from lanerunner.model import Project
from lanerunner.state.written_goldens import WrittenGoldens
from lanerunner.trees import git
from lanerunner.trees.snapshot import Snapshot

_OTHER_SIDES = ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")


class GoldenEdits:
    """Asks git about each file, in the submodule if one holds it. Where git can't tell, `pin`'s own notes do."""

    def __init__(self, project: Project) -> None:
        self._root = project.root
        self._written = WrittenGoldens(project)
        self._committed: dict[Path, set[str]] = {}
        self._uncommitted: dict[Path, set[str]] = {}

    def _place(self, file: str) -> tuple[Path, str]:
        """The top of the checkout that holds a file, and its name from there."""
        path = Path(os.path.normpath(self._root / file))
        top = git.top_of(path.parent)
        return top, str(path.relative_to(top))

    @cached_property
    def _visible(self) -> set[str]:
        """The files that git would commit, and their folders. Empty outside git."""
        if not git.in_repository(self._root):
            return set()
        files = git.visible_files(self._root)
        folders = {str(folder) for name in set(map(os.path.dirname, files)) for folder in Path(name, "file").parents}
        return {*files, *folders}

    def _is_committed(self, file: str) -> bool:
        """Whether HEAD has this file or folder."""
        top, name = self._place(file)
        if top not in self._committed:
            self._committed[top] = set()
            if git.head(top):
                self._committed[top].update(git.records(top, "ls-tree", "-r", "-t", "--name-only", "HEAD"))
        return name in self._committed[top]

    def committed_content(self, file: str) -> bytes | None:
        if not self._is_committed(file):
            return None
        top, name = self._place(file)
        return git.file_at(top, "HEAD", name)

    def is_new_input(self, item: str, golden: str) -> bool:
        """Whether an item is a file or folder that awaits its first commit, and that `pin` hasn't met."""
        if self._written.has_noted(golden) or os.path.normpath(item) not in self._visible:
            return False
        return not self._is_committed(item)

    def note(self, written: dict[str, bytes | None], right: Collection[str]) -> None:
        """Notes the goldens that are about to be written, and of those that are `right` the ones that git lacks."""
        unknown_to_git = {file: content_of(self._root / file) for file in right if file not in self._visible}
        if unknown_to_git or written:
            self._written.add(unknown_to_git | written)

    def refuse_to_lose(self, files: Collection[str]) -> None:
        """Raises LanerunnerError if one of these goldens holds an edit that no commit has and `pin` didn't make."""
        foreign = [file for file in files if os.path.lexists(self._root / file) and file not in self._written]
        in_git = [file for file in foreign if file in self._visible and self._is_uncommitted(file)]
        if in_git:
            raise LanerunnerError(
                listed("these goldens have uncommitted edits, which pinning would overwrite:", in_git),
                f"commit them, or set them aside: git stash push -u -- {self._for_shell(in_git)}",
            )
        others = [file for file in foreign if file not in self._visible and self._written.has_noted(file)]
        if others:
            headline = "these goldens have uncommitted edits since the last `pin`, and git has no copy of them:"
            raise LanerunnerError(listed(headline, others), "move them away, and pin again")

    def _for_shell(self, files: list[str]) -> str:
        return shlex.join(os.path.relpath(self._root / file) for file in files)

    def _is_uncommitted(self, file: str) -> bool:
        top, name = self._place(file)
        if top not in self._uncommitted:
            folder = self._root if self._root.is_relative_to(top) else top
            self._uncommitted[top] = set(Snapshot.take(folder).uncommitted) - _merged_by_git(top)
        return name in self._uncommitted[top]


def _merged_by_git(top: Path) -> set[str]:
    """During a merge or a rebase, the files that are as git left them."""
    if not any(git.find_commit(top, side) for side in _OTHER_SIDES):
        return set()

    def differing(*flags: str) -> set[str]:
        return set(git.records(top, "diff", "--name-only", "--no-renames", *flags))

    merged = differing("--cached") - differing()
    return merged | {name for name in differing("--diff-filter=U") if _is_unsettled(top, name)}


def _is_unsettled(top: Path, name: str) -> bool:
    """Whether a file in conflict still has its markers, or is one of the sides."""
    data = content_of(top / name) or b""
    return b"<<<<<<< " in data or data in git.versions_in_merge(top, name)
