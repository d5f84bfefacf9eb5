"""A checkout as it is, ignored files too, in another folder."""

import os
import re
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from lanerunner.files.globs import NEVER_MATCHED
from lanerunner.files.places import is_environment
from lanerunner.trees import clones
from lanerunner.trees.copying import link_text

MAX_BYTES, MAX_FILES = 2 << 30, 200_000


class Mirror:
    """A copy of a folder that can be updated. Installed packages are linked, and each repository is cloned."""

    def __init__(self, source: Path, target: Path, left_out: Collection[str]) -> None:
        self.source, self.target, self._left_out = source, target, {*left_out, str(target)}
        self._copied: dict[str, tuple[int, int]] = {}

    def too_large(self) -> bool:
        size = 0
        for count, (path, status) in enumerate(self._entries(str(self.source))):
            if not _is_installed(path):
                size += status.st_size
            if count > MAX_FILES or size > MAX_BYTES:
                return True
        return False

    def update(self) -> None:
        """Copy what is new or changed since the last call, such as the products of a build."""
        folders = []
        self.target.mkdir(parents=True, exist_ok=True)
        for path, status in self._entries(str(self.source)):
            stamp = status.st_ino, status.st_ctime_ns
            known = path in self._copied
            if self._copied.get(path) == stamp:
                continue
            self._copied[path] = stamp
            copy = self._moved(path)
            with suppress(FileNotFoundError, PermissionError):  # a command couldn't read it either
                if os.path.basename(path) == ".git":
                    if not known:
                        clones.clone_head(Path(path).parent, copy.parent)
                elif stat.S_ISDIR(status.st_mode) and not _is_installed(path):
                    copy.mkdir(parents=True, exist_ok=True)
                    folders.append(path)
                else:
                    self._copy(path, copy, status)
        for path in folders:
            with suppress(OSError):
                shutil.copystat(path, self._moved(path))

    def _entries(self, folder: str) -> Iterator[tuple[str, os.stat_result]]:
        """A folder comes before what is in it."""
        with suppress(FileNotFoundError, PermissionError), os.scandir(folder) as listing:
            for entry in list(listing):
                if entry.path in self._left_out or (entry.name in NEVER_MATCHED and entry.name != ".git"):
                    continue
                with suppress(FileNotFoundError):
                    yield entry.path, entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False) and entry.name != ".git" and not _is_installed(entry.path):
                    yield from self._entries(entry.path)

    def _moved(self, path: str) -> Path:
        return self.target / Path(path).relative_to(self.source)

    def _copy(self, path: str, copy: Path, status: os.stat_result) -> None:
        copy.unlink(missing_ok=True)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if _is_installed(path):
            copy.symlink_to(path)
        elif stat.S_ISREG(status.st_mode):
            shutil.copy2(path, copy)
        elif stat.S_ISLNK(status.st_mode):
            copy.symlink_to(link_text(self.source, self.target, os.path.relpath(path, self.source)))
        else:  # a pipe or a socket
            copy.symlink_to(path)


def _is_installed(path: str) -> bool:
    """Whether this is an installed package, or part of an environment.

    A link in node_modules is not: it may lead to a package of the workspace, which has to be the copy's.
    """
    if re.search(r"/node_modules/(?:(?:@[^/]+|\.bin)/)?(?!@|\.bin$)[^/]+$", path):
        return not os.path.islink(path)
    return is_environment(os.path.dirname(path))
