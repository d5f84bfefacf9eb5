"""Scratch trees: another commit of a project, or a copy of it as it is. The user's checkout is only read."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lanerunner.files.globs import NEVER_MATCHED
from lanerunner.files.scratch import own_temp_folder, remove_tree, scratch_folder
from lanerunner.model import Project
from lanerunner.vcs import git


@contextmanager
def scratch_tree(project: Project, commit: str | None) -> Iterator[Project]:
    """The project, moved to an empty folder. With a commit, that is a git work tree with nothing checked out yet."""
    with scratch_folder(own_temp_folder() / "trees", _remove) as folder:
        top = git.top_of(project.root) if commit else project.root
        tree = _tree_in(folder, top)
        if commit:
            (folder / "checkout").write_bytes(bytes(top))
            git.git(top, "worktree", "add", "--quiet", "--detach", "--no-checkout", str(tree), commit)
        root = tree / project.root.relative_to(top)
        root.mkdir(parents=True, exist_ok=True)
        yield project._replace(root=root, python_path=(str(root), str(root / "src")))


def _tree_in(folder: Path, top: Path) -> Path:
    return folder / "tree" / (top.name or "project")


def _remove(folder: Path) -> None:
    """Also takes the work tree off its checkout's list, which is how one left by a killed process goes."""
    remove_tree(folder / "tree")
    with suppress(OSError, git.GitError):
        checkout = Path(os.fsdecode((folder / "checkout").read_bytes()))
        (folder / "tree").mkdir(exist_ok=True)  # git finds a missing work tree only if its parent is there
        git.call(checkout, "worktree", "remove", "--force", "--force", str(_tree_in(folder, checkout)))
    remove_tree(folder)


def check_out(tree: Project, commit: str) -> None:
    """Make a scratch work tree exactly that commit: nothing that an earlier one built survives."""
    top = git.top_of(tree.root)
    git.git(top, "checkout", "--quiet", "--force", "--detach", commit)
    git.git(top, "clean", "-ffdxq")
    tree.root.mkdir(parents=True, exist_ok=True)


def files_under(root: Path, path: str) -> Iterator[str]:
    """Files and links, from the root, but for tool folders and virtual environments."""
    if (root / path).is_file() or (root / path).is_symlink():
        yield os.path.normpath(path)
    elif (root / path).is_dir() and (path == "." or not (root / path / "pyvenv.cfg").exists()):
        for name in sorted(os.listdir(root / path)):
            if name not in NEVER_MATCHED:
                yield from files_under(root, f"{path}/{name}")


def _cut_links(root: Path, path: str) -> None:
    """Remove a link on the way to a path if it leads out of the scratch tree, perhaps back to the checkout."""
    top = git.top_of(root)
    for parent in reversed(Path(path).parents[:-1]):
        if (root / parent).is_symlink() and not Path(os.path.realpath(root / parent)).is_relative_to(top):
            (root / parent).unlink()


def discard(root: Path, paths: Iterable[str]) -> None:
    """Remove files and folders of a scratch tree."""
    for path in paths:
        _cut_links(root, path)
        if (root / path).is_symlink() or (root / path).is_file():
            (root / path).unlink()
        else:
            remove_tree(root / path)


def copy_missing(source: Path, target: Path, paths: Iterable[str]) -> None:
    """Copy into a scratch tree those files under these paths that it lacks."""
    for file in (file for path in paths for file in files_under(source, path)):
        if not os.path.lexists(target / file):
            _cut_links(target, file)
            with suppress(FileExistsError, NotADirectoryError):  # the tree has a file where the folder would be
                (target / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source / file, target / file, follow_symlinks=False)


@contextmanager
def scratch_copy(project: Project) -> Iterator[Project]:
    """The project as it is now, uncommitted work included, and without what git ignores.

    If it is a subfolder of a repository, the tracked files around it come too: its commands may reach for them.
    """
    try:
        listed = git.visible_files(project.root)
    except git.GitError:
        listed = []
    commit = git.head(project.root) if listed else None
    with scratch_tree(project, commit) as copy:
        copy_missing(project.root, copy.root, [*(listed or ["."]), project.lanes, project.results])
        if commit:
            if (top := git.top_of(project.root)) != project.root:
                copy_missing(top, git.top_of(copy.root), git.tracked_files(top))
            git.git(copy.root, "reset", "--quiet")
        yield copy
