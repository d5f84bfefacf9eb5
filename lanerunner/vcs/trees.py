"""Scratch trees: another commit of a project, or a copy of it as it is. The user's checkout is only read."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lanerunner.files.globs import NEVER_MATCHED
from lanerunner.files.scratch import remove_tree
from lanerunner.model import Project
from lanerunner.process.python_path import python_path
from lanerunner.process.scratch import own_temp_folder, scratch_folder
from lanerunner.vcs import borrowing, git
from lanerunner.vcs.installs import origins, outdated_installs


@contextmanager
def scratch_tree(project: Project, commit: str | None) -> Iterator[Project]:
    """The project, moved to an empty folder. With a commit, there is room around it for the whole checkout."""
    with scratch_folder(own_temp_folder() / "trees") as folder:
        top = git.top_of(project.root) if commit else project.root
        (folder / "checkout").write_bytes(bytes(top))
        root = folder / "tree" / (top.name or "project") / project.root.relative_to(top)
        root.mkdir(parents=True)
        others = origins(outdated_installs(project.root), top)
        yield project._replace(root=root, python_path=python_path(root, top, top_of(root), folder, others))


def top_of(root: Path) -> Path:
    """The top of the scratch tree that holds a folder. Known by its place, since a command may remove `.git`."""
    trees = own_temp_folder() / "trees"
    return trees.joinpath(*root.relative_to(trees).parts[:3])


def checkout_of(tree: Project) -> Path:
    """The top of the user's checkout, which a scratch tree was made from."""
    return Path(os.fsdecode((top_of(tree.root).parent.parent / "checkout").read_bytes()))


def check_out(tree: Project, commit: str, *, fetch_all: bool = False) -> list[str]:
    """Make a scratch tree exactly that commit: nothing that an earlier one built survives.

    Returns why each submodule that could not be had is missing.
    """
    top = top_of(tree.root)
    discard(top.parent, [top.name])
    missing = borrowing.check_out(checkout_of(tree), top, commit, fetch_all=fetch_all)
    _cut_links(top, str(tree.root.relative_to(top) / "any"))
    tree.root.mkdir(parents=True, exist_ok=True)
    return missing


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
    for parent in reversed(Path(path).parents[:-1]):
        if (root / parent).is_symlink() and not Path(os.path.realpath(root / parent)).is_relative_to(top_of(root)):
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
                copy_file(source, target, file)


def copy_file(source: Path, target: Path, file: str) -> None:
    """An absolute link into `source` leads into `target` afterwards, so that nothing is written back through it."""
    if (source / file).is_symlink() and (link := (source / file).readlink()).is_absolute():
        real = Path(os.path.realpath(link))
        (target / file).symlink_to(target / real.relative_to(source) if real.is_relative_to(source) else link)
    else:
        shutil.copy2(source / file, target / file, follow_symlinks=False)


@contextmanager
def scratch_copy(
    project: Project, lanes: Iterable[str], wanted: Callable[[list[str]], Iterable[str]] = list
) -> Iterator[Project]:
    """The project as it is now, uncommitted work included, and without what git ignores.

    If it is a subfolder of a repository, the files around it come too: its commands may reach for them.
    `lanes` are folders that come whole. `wanted` picks from the absolute paths of all those files.
    """
    try:
        in_git = bool(git.visible_files(project.root))
    except git.GitError:
        in_git = False
    commit = git.head(project.root) if in_git else None
    top = git.top_of(project.root) if commit else project.root
    listed = git.visible_files(top) if in_git else files_under(top, ".")
    own = (file for folder in (*lanes, project.results) for file in files_under(project.root, folder))
    files = [*(f"{top}/{file}" for file in listed), *(f"{project.root}/{file}" for file in own)]
    with scratch_tree(project, commit) as copy:
        copy_missing(top, top_of(copy.root), (os.path.relpath(file, top) for file in wanted(files)))
        if commit:
            borrowing.borrow_head(top, top_of(copy.root))
        yield copy
