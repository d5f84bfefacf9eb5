"""Copies files from the user's checkout to a scratch tree, so that nothing leads back through a link."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lanerunner.files.disk import remove_tree
from lanerunner.files.globs import NEVER_MATCHED
from lanerunner.files.places import is_environment


def files_under(root: Path, path: str) -> Iterator[str]:
    """Files and links, from the root, but for tool folders and installed environments."""
    place = f"{root}/{path}"
    if os.path.isfile(place) or os.path.islink(place):
        yield os.path.normpath(path)
    elif os.path.isdir(place) and (path == "." or not is_environment(place)):
        for name in sorted(os.listdir(place)):
            if name not in NEVER_MATCHED:
                yield from files_under(root, f"{path}/{name}")


def copy_missing(source: Path, target: Path, file: str) -> None:
    """Copies a file or link from one tree to another, unless that has it."""
    copy = Path(os.path.normpath(target / file))
    if os.path.lexists(copy):
        return
    if os.path.realpath(copy.parent) != str(copy.parent):
        cut_links(target, file)
    with suppress(FileExistsError, NotADirectoryError):  # the tree has a file where the folder would be
        copy.parent.mkdir(parents=True, exist_ok=True)
        if (source / file).is_symlink():
            copy.symlink_to(link_text(source, target, file))
        else:
            shutil.copy2(source / file, copy)


def link_text(source: Path, target: Path, file: str) -> Path:
    """Where the copy of a link leads: into `target` if the link leads into `source`, and else to the same place."""
    text = (source / file).readlink()
    real = Path(os.path.realpath(source / file))
    if not real.is_relative_to(source):
        return real
    if text.is_absolute():
        return target / real.relative_to(source)
    return text


def cut_links(top: Path, path: str) -> None:
    """Removes a link on the way to a path if it leads out of the scratch tree, perhaps back to the checkout."""
    for parent in reversed(Path(path).parents[:-1]):
        if (top / parent).is_symlink() and not Path(os.path.realpath(top / parent)).is_relative_to(top):
            (top / parent).unlink()


def discard(top: Path, path: str) -> None:
    """Removes a file or folder of a scratch tree."""
    cut_links(top, path)
    if (top / path).is_symlink() or (top / path).is_file():
        (top / path).unlink()
    else:
        remove_tree(top / path)
