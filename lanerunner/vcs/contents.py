"""What the commit of a clean checkout holds, with its submodules, and what of that is not on disk."""

import os
from pathlib import Path

from lanerunner.formats.signatures import LFS_POINTER
from lanerunner.vcs import git

_MAX_LINKS = 40
_MAX_POINTER = 1024


class Contents:
    """All paths are absolute."""

    def __init__(self, top: Path) -> None:
        self._top = str(top)
        self._held: set[str] = {self._top}
        self.links: list[str] = []
        self.hidden: list[str] = []
        """Files that a sparse checkout leaves out, and, ending in `/`, submodules that are not checked out."""
        self._read(self._top)

    def _read(self, folder: str) -> None:
        for name, mode, _, unwatched in git.index(Path(folder)):
            path = above = f"{folder}/{name}"
            while above not in self._held:
                self._held.add(above)
                above = os.path.dirname(above)
            if mode == git.SUBMODULE and os.path.exists(f"{path}/.git"):
                self._read(path)
            elif mode == git.SUBMODULE:
                self.hidden.append(f"{path}/")
            elif unwatched and not os.path.lexists(path):
                self.hidden.append(path)
            elif mode == git.LINK:
                self.links.append(path)

    def lacks(self, path: str) -> str | None:
        """Why another clone of the commit would not have this file or folder, if it wouldn't."""
        linked = False
        for _ in range(_MAX_LINKS):
            if not Path(path).is_relative_to(self._top):
                return "a link out of the repository" if linked else "outside the repository"
            link = _first_link(path)
            if (link or path) not in self._held:
                return "a link to what git ignores" if linked else "ignored by git"
            if link is None:
                return None
            if os.path.isabs(target := os.readlink(link)):
                return "a link by an absolute path, which leads out of any other clone"
            path, linked = os.path.normpath(os.path.join(os.path.dirname(link), target) + path[len(link) :]), True
        return "a link in a circle"


def _first_link(path: str) -> str | None:
    return next((str(part) for part in (*reversed(Path(path).parents), Path(path)) if part.is_symlink()), None)


def unfetched(top: Path, files: list[str]) -> list[str]:
    """Those that Git LFS should have filled, and that are still its pointers."""
    pointers = []
    for file in (Path(file) for file in files if os.path.isfile(file) and os.path.getsize(file) < _MAX_POINTER):
        real = file.resolve()
        if real.is_relative_to(top) and real.read_bytes().startswith(LFS_POINTER):
            filtered = git.git(real.parent, "check-attr", "filter", "--", real.name).endswith(": lfs")
            pointers += [str(file)] if filtered else []
    return pointers
