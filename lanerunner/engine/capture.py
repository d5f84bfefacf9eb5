"""The files around a run: its workspace, and subjects as they lie or as it has just written them."""

import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

from lanerunner.engine.plan import Watched
from lanerunner.errors import NotWritten, NoVerdict
from lanerunner.files.blob import IN_MEMORY, Blob, BlobWriter, Document
from lanerunner.files.places import Places
from lanerunner.model import STATE_FOLDER
from lanerunner.process.spawn import Observation
from lanerunner.views.show import listed

Stamps = dict[str, tuple[int, int, int]]
_CLOCK_STEP_NS = 20_000_000


def _find(watched: Watched, places: Places) -> tuple[list[str], list[str]]:
    """The files that are there, and the names or patterns of those that aren't."""
    if not watched.single:
        return places.glob(watched.patterns)
    path = places.path(watched.patterns[0])
    return ([path], []) if os.path.isfile(path) else ([], [places.name(path)])


def at_rest(watched: Watched, places: Places) -> list[Document]:
    paths, missing = _find(watched, places)
    if missing and watched.single:
        kind = "a folder; `files` takes globs" if os.path.isdir(places.path(watched.patterns[0])) else "not there"
        raise NoVerdict(f"the file {missing[0]} is {kind} (paths start at the project's root)")
    if missing:
        raise NoVerdict(f"no file matches {', '.join(missing)} (paths start at the project's root)")
    return [Document(places.name(path), Blob(path)) for path in paths]


def _stamp(path: str) -> tuple[int, int, int]:
    status = os.stat(path)
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def stamps_before(watched: Iterable[Watched], places: Places) -> Stamps:
    """Waits until the file system's clock has moved on, so that a file written again can't look untouched."""
    stamps = {path: _stamp(path) for files in watched for path in _find(files, places)[0]}
    if stamps:
        newest = max(ctime for _, _, ctime in stamps.values())
        step = _CLOCK_STEP_NS + (0 if newest % 10**9 else 2 * 10**9)
        time.sleep(min(max(newest + step - time.time_ns(), 0), step) / 1e9)
    return stamps


def written(watched: Watched, places: Places, before: Stamps, scratch: str, *, shared: bool) -> list[Document]:
    """What a run wrote, copied if a later execution can reach it: outside its folder, by a link, or if `shared`."""
    paths, missing = _find(watched, places)
    if missing:
        raise NotWritten(
            f"the run wrote {'no file' if watched.single else 'nothing that matches'} {', '.join(missing)}"
        )
    if stale := [places.name(path) for path in paths if before.get(path) == _stamp(path)]:
        headline = "is left from before the run, which didn't write it"
        message = f"{stale[0]} {headline}" if len(stale) == 1 else listed(f"each of these {headline}", stale)
        raise NotWritten(message, "see why the run skipped it; an output under $LANE_OUT can't be stale")
    own = places.variables["LANE_OUT"] + "/"

    def safe(path: str) -> bool:
        return not shared and os.path.realpath(path).startswith(own) and os.stat(path).st_nlink == 1

    return [Document(places.name(path), Blob(path) if safe(path) else Blob(path).detached(scratch)) for path in paths]


def transcript(observation: Observation, scratch: str) -> Blob:
    """Pins hold digests of these bytes, so they must never change."""
    writer = BlobWriter(scratch)
    writer.write(b"=== exit status\n%d\n" % observation.exit_status)
    for name, blob in ((b"stdout", observation.stdout), (b"stderr", observation.stderr)):
        whole = blob.tail(1) in (b"", b"\n")
        writer.write(b"=== %s%s\n" % (name, b"" if whole else b" (no final newline)"))
        with blob.open() as stream:
            while chunk := stream.read(IN_MEMORY):
                writer.write(chunk)
        writer.write(b"" if whole else b"\n")
    return writer.finish()


def copy_workspace(source: str, target: str, places: Places) -> None:
    """The copy is writable, and no link in it leads back out: such a link becomes a copy of what it led to."""
    import shutil

    if not os.path.isdir(source):
        raise NoVerdict(f"workspace: there is no folder {places.name(source)}")
    top = os.path.join(os.path.realpath(source), "")

    def copy(folder: str, into: str, above: tuple[str, ...]) -> None:
        for entry in list(os.scandir(folder)):
            # A file `.git` points at the repository of a submodule or a linked work tree, which is the user's.
            if entry.name == STATE_FOLDER or (entry.name == ".git" and not entry.is_dir()):
                continue
            real, new = os.path.realpath(entry.path), f"{into}/{entry.name}"
            if real == os.path.dirname(target):  # TMPDIR lies in the workspace
                continue
            link = os.readlink(entry.path) if entry.is_symlink() else "/"
            inner = f"{real}/".startswith(top) and Path(os.path.normpath(Path(into, link))).is_relative_to(target)
            if inner or not os.path.exists(real):
                os.symlink(link, new)
            elif new.endswith("/.git/config"):  # core.worktree would lead git back to the user's files
                Path(new).write_bytes(re.sub(rb"(?mi)^\s*worktree\s*=.*", b"", Path(real).read_bytes()))
            elif not entry.is_dir():
                os.chmod(shutil.copy2(real, new), entry.stat().st_mode | 0o200)
            elif real in above:
                raise NoVerdict(f"workspace: the link {places.name(entry.path)} leads in a circle")
            else:
                os.mkdir(new)
                copy(entry.path, new, (*above, real))

    copy(source, target, (top.rstrip("/"),))
