"""The files of a subject: as they lie, or as a run has just written them."""

import os
import time

from lanerunner.engine.planning import Watched
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.blob import Blob, Document
from lanerunner.files.places import Places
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


def stamps_before(watched: set[Watched], places: Places) -> Stamps:
    """Waits until the file system's clock has moved on, so that a file written again can't look untouched."""
    stamps = {path: _stamp(path) for files in watched for path in _find(files, places)[0]}
    if stamps:
        newest = max(ctime for _, _, ctime in stamps.values())
        step = _CLOCK_STEP_NS + (0 if newest % 10**9 else 2 * 10**9)
        time.sleep(min(max(newest + step - time.time_ns(), 0), step) / 1e9)
    return stamps


def written(watched: Watched, places: Places, before: Stamps, scratch: str) -> list[Document]:
    """What a run wrote. Files outside its own folder are copied, since the next execution writes them again."""
    paths, missing = _find(watched, places)
    if missing:
        raise Mismatch(f"the run wrote {'no file' if watched.single else 'nothing that matches'} {', '.join(missing)}")
    if stale := [places.name(path) for path in paths if before.get(path) == _stamp(path)]:
        headline = "is left from before the run, which didn't write it"
        message = f"{stale[0]} {headline}" if len(stale) == 1 else listed(f"each of these {headline}", stale)
        raise Mismatch(message, "see why the run skipped it; an output under $LANE_OUT can't be stale")
    own = places.variables["LANE_OUT"] + "/"
    return [
        Document(places.name(path), Blob(path) if path.startswith(own) else Blob(path).detached(scratch))
        for path in paths
    ]


def snapshot(folder: str, patterns: tuple[str, ...], places: Places, *, must_match: bool) -> dict[str, str]:
    """Each matching file's digest, by name."""
    base = places.path(folder)
    paths = places.existing(patterns, base) if must_match else places.glob(patterns, base).paths
    return {places.name(path): Blob(path).sha256() for path in paths}
