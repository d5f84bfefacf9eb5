"""Finds links by which Node would load a workspace's package from the user's checkout, and not from a scratch tree."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lanerunner.model import Project
from lanerunner.spec.lane_globs import is_foreign
from lanerunner.vcs import git, trees


class LinkedPackage(NamedTuple):
    link: Path
    package: Path
    """From the top of the checkout."""


def package_of_checkout(tree: Project) -> LinkedPackage | None:
    """Node also looks in the folders above the tree, for a package that the tree doesn't have."""
    top, checkout = trees.top_of(tree.root), trees.checkout_of(tree).resolve()
    inside = [package for folder in _folders(top) for package in _packages(folder)]
    names = {name for name, _ in inside}
    above = [(name, link) for folder in top.parents for name, link in _packages(folder) if name not in names]
    for _, link in (*inside, *above):
        real = link.resolve()
        if real.is_relative_to(checkout) and not real.is_relative_to(top) and _is_source(real, checkout):
            return LinkedPackage(
                link.relative_to(top) if link.is_relative_to(top) else link, real.relative_to(checkout)
            )
    return None


def _folders(top: Path) -> Iterator[Path]:
    for folder, inner, _ in os.walk(top):
        inner[:] = sorted(name for name in inner if not is_foreign(f"{folder}/{name}"))
        yield Path(folder)


def _packages(folder: Path) -> Iterator[tuple[str, Path]]:
    """Those in the folder's node_modules, by name."""
    modules = folder / "node_modules"
    for path in (*modules.glob("[!@.]*"), *modules.glob("@*/*")) if os.path.isdir(modules) else ():
        if os.path.isdir(path):
            yield str(path.relative_to(modules)), path


def _is_source(package: Path, checkout: Path) -> bool:
    """What is installed, or ignored by git, is the same for every commit."""
    if "node_modules" in package.relative_to(checkout).parts:
        return False
    try:
        return bool(git.visible_files(package))
    except git.GitError:
        return True
