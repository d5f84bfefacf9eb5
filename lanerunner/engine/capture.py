"""The files around a run: its workspace, and subjects as they lie or as it has just written them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from lanerunner.data.views.show import listed
from lanerunner.engine.plan import Watched
from lanerunner.errors import NotWritten, NoVerdict
from lanerunner.files.blob import IN_MEMORY, Blob, BlobWriter, Document
from lanerunner.files.places import Places
from lanerunner.files.stamps import Stamps, stamp, stamps_of
from lanerunner.model import STATE_FOLDER
from lanerunner.process.spawn import Observation


def _find(watched: Watched, places: Places) -> tuple[list[str], list[str]]:
    """The files that are there, and the names or patterns of those that aren't."""
    if not watched.single:
        return places.glob(watched.patterns)
    path = places.path(watched.patterns[0])
    if os.path.isfile(path):
        return [path], []
    return [], [places.name(path)]


def at_rest(watched: Watched, places: Places) -> list[Document]:
    paths, missing = _find(watched, places)
    if missing and watched.single:
        kind = "not there"
        if os.path.isdir(places.path(watched.patterns[0])):
            kind = "a folder; `files` takes globs"
        raise NoVerdict(f"the file {missing[0]} is {kind} (paths start at the project's root)")
    if missing:
        raise NoVerdict(f"no file matches {', '.join(missing)} (paths start at the project's root)")
    return [Document(places.name(path), Blob(path)) for path in paths]


def stamps_before(watched: Iterable[Watched], places: Places) -> Stamps:
    return stamps_of(path for files in watched for path in _find(files, places)[0])


def written(watched: Watched, places: Places, before: Stamps, scratch: str, *, shared: bool) -> list[Document]:
    """What a run wrote, copied if a later execution can reach it: outside its folder, by a link, or if `shared`."""
    paths, missing = _find(watched, places)
    if missing:
        nothing = "no file" if watched.single else "nothing that matches"
        raise NotWritten(f"the run wrote {nothing} {', '.join(missing)}")
    _require_fresh(paths, places, before)
    own_folder = places.variables["LANE_OUT"] + "/"
    documents = []
    for path in paths:
        blob = Blob(path)
        if shared or not os.path.realpath(path).startswith(own_folder) or os.stat(path).st_nlink != 1:
            blob = blob.detached(scratch)
        documents.append(Document(places.name(path), blob))
    return documents


def _require_fresh(paths: list[str], places: Places, before: Stamps) -> None:
    """Raises NotWritten if any of these files is as it was before the run."""
    stale = [places.name(path) for path in paths if before.get(path) == stamp(path)]
    if not stale:
        return
    headline = "is left from before the run, which didn't write it"
    step = "see why the run skipped it; an output under $LANE_OUT can't be stale"
    if len(stale) == 1:
        raise NotWritten(f"{stale[0]} {headline}", step)
    raise NotWritten(listed(f"each of these {headline}", stale), step)


def transcript(observation: Observation, scratch: str) -> Blob:
    """Joins a run's exit status, stdout and stderr. Pins hold digests of these bytes, so they must never change."""
    writer = BlobWriter(scratch)
    writer.write(b"=== exit status\n%d\n" % observation.exit_status)
    for name, blob in ((b"stdout", observation.stdout), (b"stderr", observation.stderr)):
        whole = blob.tail(1) in (b"", b"\n")
        note = b"" if whole else b" (no final newline)"
        writer.write(b"=== %s%s\n" % (name, note))
        with blob.open() as stream:
            while chunk := stream.read(IN_MEMORY):
                writer.write(chunk)
        if not whole:
            writer.write(b"\n")
    return writer.finish()


def copy_workspace(source: str, target: str, places: Places) -> None:
    """Makes a writable copy of a folder. A link that would lead back out becomes a copy of what it led to."""
    import shutil

    if not os.path.isdir(source):
        raise NoVerdict(f"workspace: there is no folder {places.name(source)}")
    top = os.path.join(os.path.realpath(source), "")

    def copy(folder: str, into: str, above: tuple[str, ...]) -> None:
        for entry in list(os.scandir(folder)):
            # A file `.git` points at the repository of a submodule or a linked work tree, which is the user's.
            if entry.name == STATE_FOLDER or (entry.name == ".git" and not entry.is_dir()):
                continue
            real = os.path.realpath(entry.path)
            new = f"{into}/{entry.name}"
            if real == os.path.dirname(target):  # TMPDIR lies in the workspace
                continue
            link = "/"
            if entry.is_symlink():
                link = os.readlink(entry.path)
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
