"""The only code that writes results/ and goldens."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lanerunner.errors import LanerunnerError, Refusal, explain
from lanerunner.files.blob import sha256
from lanerunner.files.disk import make_ignored, remove_tree, write_atomically
from lanerunner.lane import EMPTY
from lanerunner.model import Project
from lanerunner.pins.store import PinStore
from lanerunner.process.scratch import locked

STAGING = ".lanerunner-staging"
_JOURNAL = "journal.json"
_ATTRIBUTES = b"# Pins and stored outputs are exact bytes.\n* -text\n"


class _Step(NamedTuple):
    """The change of one file. The staged file that has the step's number takes its place."""

    file: str
    old: str | None
    """A digest; None if the file isn't there yet."""
    new: str | None
    """None if the file goes."""


def pending_files(store: PinStore, files: Mapping[str, bytes | None]) -> dict[str, bytes | None]:
    """Those that are to change, None meaning gone. Raises LanerunnerError if something of the user's is in the way."""
    changed = {}
    for file, data in files.items():
        if store.read(file) == data:
            continue
        if data is not None:
            check_place(store, file)
        elif _obstacle_to(store, file):
            continue
        changed[file] = data
    return changed


def _obstacle_to(store: PinStore, file: str) -> str | None:
    """What lanerunner didn't make, and would replace or write through on the way to this file."""
    root, results = store.project.root, store.project.results
    place = PurePosixPath(results)
    for part in PurePosixPath(file).relative_to(results).parts:
        place /= part
        path = root / place
        is_last = str(place) == file
        if path.is_symlink():
            return f"{place} is a link"
        if is_last and path.exists() and not path.is_file():
            return f"{place} is not a file"
        if not is_last and path.exists() and not path.is_dir():
            return f"{place} is not a folder"
    if not store.owns(file):
        return f"{file} is not a file that lanerunner made"
    return None


def check_place(store: PinStore, file: str) -> None:
    obstacle = _obstacle_to(store, file)
    if obstacle:
        raise LanerunnerError(
            f"{obstacle}, and `pin` needs that place",
            'move it away, or give pins a folder of their own, as with results = "pins" in lanerunner.toml',
        )


def move_pin(source: PinStore, target: PinStore | None) -> None:
    """Move a pin and its files to another variant's place, or without one remove them."""
    files = [source.pin_file, source.reference_file, source.removed_file, source.scores_file, *source.stored_files()]
    contents = {file: source.read(file) for file in files if source.owns(file)}
    if target:
        moved = {target.folder + file.removeprefix(source.folder): data for file, data in contents.items()}
        write_results(target, {file: data for file, data in moved.items() if data is not None})
    write_results(source, dict.fromkeys(contents))


def check_golden_place(project: Project, file: str) -> None:
    """Raises LanerunnerError if writing this golden would go through a link, or outside the project."""
    path = os.path.normpath(project.root / file)
    if os.path.realpath(path) != path or not path.startswith(f"{project.root}/"):
        raise LanerunnerError(
            f"the golden {file} is reached through a link, and `pin` writes through none",
            "put a copy in the place of the link, or give `golden` the path that it leads to",
        )


def write_results(
    store: PinStore, files: Mapping[str, bytes | None], goldens: Mapping[str, bytes | None] = EMPTY
) -> list[str]:
    """Brings these files to this content, None meaning gone, and returns those that changed.

    It writes all of them or none. The caller holds the lock.
    """
    root = store.project.root
    staging = root / store.project.results / STAGING
    _finish(root, staging)
    changed = pending_files(store, files)
    for file, data in goldens.items():
        check_golden_place(store.project, file)
        if store.read(file) != data:
            changed[file] = data
    if not changed:
        return []
    # If a kill's journal is never finished, what follows the pin is what the next `pin` mends without a reason.
    first = {file: changed[file] for file in (store.removed_file, store.pin_file) if file in changed}
    changed = _attributes(store) | first | changed
    idle_folders = _folders_that_may_stay_empty(store.project, changed)
    try:
        steps = _stage(root, staging, changed, durable=store.pin_file)
        _take_all_or_none(root, staging, steps)
    except OSError as error:
        raise Refusal(
            f"can't write {explain(error, store.pin_file)}; the pin is whole, so pin again once that is mended"
        ) from None
    finally:
        remove_tree(staging)
        for folder in idle_folders:
            with suppress(OSError):
                (root / folder).rmdir()
    return list(changed)


def _folders_that_may_stay_empty(project: Project, changed: Mapping[str, bytes | None]) -> list[PurePosixPath]:
    """Those that aren't there yet, and those of results/ that lose a file; the deepest first."""
    folders = set()
    for file, data in changed.items():
        for folder in PurePosixPath(file).parents:
            loses_a_file = data is None and folder.is_relative_to(project.results)
            if loses_a_file or not os.path.lexists(project.root / folder):
                folders.add(folder)
    return sorted(folders, reverse=True)


def _stage(root: Path, staging: Path, changed: Mapping[str, bytes | None], durable: str) -> list[_Step]:
    """Puts each file's old and new content in the staging folder, so that a full disk changes nothing."""
    import shutil

    make_ignored(staging)
    steps = []
    for number, (file, data) in enumerate(changed.items()):
        path, staged = root / file, staging / str(number)
        if data is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(staged, "wb") as stream:
                stream.write(data)
                if file == durable:
                    stream.flush()
                    os.fsync(stream.fileno())
        with suppress(FileNotFoundError):
            shutil.copy2(path, staging / f"{number}.old")
            shutil.copymode(path, staged)
        steps.append(_Step(file, _digest(path), _digest(staged)))
    return steps


def _take_all_or_none(root: Path, staging: Path, steps: Sequence[_Step]) -> None:
    """Takes the steps, and undoes them if one fails. After a kill, the journal lets the next command take the rest."""
    write_atomically(staging / _JOURNAL, json.dumps(steps).encode())
    try:
        _take(root, staging, steps)
    except BaseException:
        (staging / _JOURNAL).unlink()
        for number, step in enumerate(steps):
            if step.old is None:
                (root / step.file).unlink(missing_ok=True)
            elif _digest(root / step.file) != step.old:
                (staging / f"{number}.old").replace(root / step.file)
        raise


def _take(root: Path, staging: Path, steps: Sequence[_Step]) -> None:
    """Takes the steps that are still to take."""
    for number, step in enumerate(steps):
        if step.new is None:
            (root / step.file).unlink(missing_ok=True)
        elif (staging / str(number)).exists():
            (staging / str(number)).replace(root / step.file)


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    return sha256(path.read_bytes())


def finish_writing(project: Project) -> None:
    """Completes a `pin` that was killed while it wrote, if one was."""
    staging = project.root / project.results / STAGING
    if (staging / _JOURNAL).exists():
        with locked(project.root):
            _finish(project.root, staging)


def _finish(root: Path, staging: Path) -> None:
    """Takes the steps that a journal has left, unless one of its files has changed since, and clears the folder."""
    with suppress(FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        steps = [_Step(*fields) for fields in json.loads((staging / _JOURNAL).read_bytes())]
        if all(_is_untouched(root, staging / str(number), step) for number, step in enumerate(steps)):
            _take(root, staging, steps)
    remove_tree(staging)


def _is_untouched(root: Path, staged: Path, step: _Step) -> bool:
    """Whether a step's file is as the killed `pin` left it."""
    path = root / step.file
    if os.path.realpath(path) != str(path) or not path.is_relative_to(root):
        return False
    if step.new is not None and not staged.exists():
        return _digest(path) == step.new
    return _digest(path) in (step.old, step.new)


def _attributes(store: PinStore) -> dict[str, bytes]:
    """Keeps git from converting line ends. Where results/ has the user's own such file, the lane's folder gets one."""
    for file in (f"{store.project.results}/.gitattributes", f"{store.folder}/.gitattributes"):
        if b"* -text" in (store.read(file) or b"").splitlines():
            break
        if not os.path.lexists(store.project.root / file) and not _obstacle_to(store, file):
            return {file: _ATTRIBUTES}
    return {}
