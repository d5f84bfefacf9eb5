"""What the resolvers know of the disk. Each folder is listed once."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from lanerunner.imports.model import ScanError


class Listing(NamedTuple):
    files: set[str]
    folders: dict[str, str]  # name -> path
    compiled: set[str]  # the Python modules that are here as extensions or byte code


class Folders:
    def __init__(self, root: str, roots: tuple[str, ...]) -> None:
        self.roots = roots
        self._root = root
        self.bases = self._bases(roots)
        self._listings: dict[str, Listing] = {}

    def _bases(self, roots: Iterable[str]) -> list[str]:
        """The nearest root gives the name that is shown. The project's root gives one to files outside the roots."""
        nearest_first = sorted(roots, key=lambda root: (-len(root), root))
        return [base.rstrip("/") + "/" for base in dict.fromkeys([*nearest_first, self._root])]

    def with_bases(self, folders: Iterable[str]) -> "Folders":
        """The same disk, where files also have names from these folders."""
        other = Folders(self._root, self.roots)
        other.bases, other._listings = self._bases([*self.roots, *folders]), self._listings
        return other

    def listing(self, folder: str) -> Listing:
        if folder not in self._listings:
            try:
                self._listings[folder] = _list(folder)
            except OSError as error:
                raise ScanError(f"can't be listed: {error.strerror}", file=folder) from None
        return self._listings[folder]

    def spellings(self, path: str) -> list[str]:
        """`path` from each root that holds it; the root itself is ""."""
        inside = path + "/"
        return [path[len(prefix) :] for prefix in self.bases if inside.startswith(prefix)]


def _list(folder: str) -> Listing:
    listing = Listing(set(), {}, set())
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink() and not os.path.exists(entry.path):
                continue
            if entry.is_dir():
                listing.folders[entry.name] = _without_loop(entry.path) if entry.is_symlink() else entry.path
            elif entry.is_file():
                listing.files.add(entry.name)
                if entry.name.endswith((".so", ".pyd", ".pyc")):
                    listing.compiled.add(entry.name.partition(".")[0])
    return listing


def _without_loop(link: str) -> str:
    """A link back to a folder above it is that folder, or its files would have endlessly many paths."""
    above = link
    while above != (above := os.path.dirname(above)):
        if os.path.samefile(above, link):
            return above
    return link
