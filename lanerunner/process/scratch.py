"""Folders for work in progress. Each is locked by its owner, so the next process can clear what a killed one left."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from lanerunner.errors import LanerunnerError, explain
from lanerunner.files.disk import make_ignored, remove_tree
from lanerunner.model import STATE_FOLDER, Project
from lanerunner.process.leftovers import stop_leftovers


def own_temp_folder(place: str | None = None) -> Path:
    """This user's folder in the system's place for temporary files, or in another place."""
    place = place or os.environ.get("TMPDIR") or os.environ.get("TEMP") or os.environ.get("TMP") or "/tmp"
    if not os.access(f"{place}/", os.W_OK | os.X_OK):
        import tempfile  # knows the other places, but is slow to load

        place = tempfile.gettempdir()
    folder = Path(place).resolve() / f"lanerunner-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise LanerunnerError(f"{folder} belongs to another user; remove it, or set TMPDIR")
    return folder


def runs_folder(project: Project) -> Path:
    """Where each $LANE_OUT is made. In a folder that the user names, lanerunner keeps to one of its own."""
    if not project.scratch:
        return own_temp_folder() / "runs"
    try:
        return make_ignored((project.root / project.scratch).resolve() / STATE_FOLDER) / "runs"
    except OSError as error:
        raise LanerunnerError(f"the setting scratch: can't use {explain(error)}") from None


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[int]:
    """Holds an exclusive lock on a folder; the kernel drops it when the process ends, however it ends."""
    operation = fcntl.LOCK_EX
    if not wait:
        operation |= fcntl.LOCK_NB
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, operation)
        except OSError:
            if not wait:  # a waiter fails only where the file system has no locks, and then goes on without
                raise
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Makes a new folder under `parent`, and removes it afterwards.

    First it clears away the folders there that nobody holds any more, with the processes that their owners left.
    """
    parent.mkdir(parents=True, exist_ok=True)
    folder = parent / os.urandom(4).hex()
    with ExitStack() as stack:
        with locked(parent):
            for sibling in parent.iterdir():
                with suppress(OSError), locked(sibling, wait=False):
                    stop_leftovers(sibling)
                    remove_tree(sibling)
            folder.mkdir()
            stack.enter_context(locked(folder))
        stack.callback(remove_tree, folder)
        yield folder
