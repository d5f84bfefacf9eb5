"""Where a checkout begins, and where an installed environment does. Every run asks, so nothing here starts git."""

from pathlib import Path

from lanerunner.files.places import is_environment


def top_of(folder: Path) -> Path:
    """The top of the checkout that holds a folder, or else the folder itself. Needs no git."""
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)


def environment_around(path: Path, top: Path) -> Path | None:
    """The environment below `top` that holds a path, if one does."""
    for folder in (path, *path.parents):
        if folder == top or not folder.is_relative_to(top):
            break
        if is_environment(folder):
            return folder
    return None
