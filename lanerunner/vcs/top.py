"""Where a checkout begins. Every run asks, so this is apart from what starts git."""

from pathlib import Path


def top_of(folder: Path) -> Path:
    """The top of the checkout that holds a folder, or else the folder itself. Needs no git."""
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)
