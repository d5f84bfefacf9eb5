"""The only code that writes results/."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from lanerunner.errors import LanerunnerError, Refusal, explain
from lanerunner.files.scratch import make_ignored, remove_tree
from lanerunner.pins.store import PinStore

STAGING = ".lanerunner-staging"
_ATTRIBUTES = b"# Pins and stored outputs are exact bytes.\n* -text\n"


def pending_files(store: PinStore, files: Mapping[str, bytes | None]) -> dict[str, bytes | None]:
    """Those that are to change, None meaning gone. Raises LanerunnerError if something of the user's is in the way."""
    changed = {}
    for file, data in files.items():
        if store.read(file) == data:
            continue
        if data is not None:
            check_place(store, file)
        if data is not None or not _obstacle_to(store, file):
            changed[file] = data
    return changed


def _obstacle_to(store: PinStore, file: str) -> str | None:
    """What lanerunner didn't make, and would replace or write through on the way to this file."""
    root, results = store.project.root, store.project.results
    place = PurePosixPath(results)
    for part in PurePosixPath(file).relative_to(results).parts:
        place /= part
        path, last = root / place, str(place) == file
        if path.is_symlink():
            return f"{place} is a link"
        if path.exists() and not (path.is_file() if last else path.is_dir()):
            return f"{place} is not a {'file' if last else 'folder'}"
    return None if store.owns(file) else f"{file} is not a file that lanerunner made"


def check_place(store: PinStore, file: str) -> None:
    if obstacle := _obstacle_to(store, file):
        raise LanerunnerError(
            f"{obstacle}, and `pin` needs that place\n"
            'next: move it away, or give pins a folder of their own, as with results = "pins" in lanerunner.toml'
        )


def move_pin(source: PinStore, target: PinStore | None) -> None:
    """Move a pin and its files to another variant's place, or without one remove them."""
    files = [source.pin_file, source.reference_file, source.removed_file, *source.stored_files()]
    contents = {file: data for file in files if source.owns(file) and (data := source.read(file)) is not None}
    if target:
        write_results(target, {target.folder + file.removeprefix(source.folder): contents[file] for file in contents})
    write_results(source, dict.fromkeys(contents))


def write_results(store: PinStore, files: Mapping[str, bytes | None]) -> list[str]:
    """Bring these files to this content, None meaning gone, and return those that changed. The caller holds the lock.

    All is first written to a staging folder, so a full disk changes nothing. The renames are ordered for a
    process that is killed between them: before the pin, what is harmless beside the old one and can't be made
    again; after it, what the next `pin` mends without a reason.
    """
    root = store.project.root
    staging = root / store.project.results / STAGING
    remove_tree(staging)
    if not (changed := pending_files(store, files)):
        return []
    attributes = _attributes(store)
    changed |= attributes
    ranks = {**dict.fromkeys(attributes, 0), store.removed_file: 0, store.pin_file: 1}
    order = sorted(changed, key=lambda file: ranks.get(file, 2))
    folders = {folder for file in order for folder in PurePosixPath(file).parents}
    created = {folder for folder in folders if not os.path.lexists(root / folder)}
    emptied = {folder for file in order if changed[file] is None for folder in PurePosixPath(file).parents}
    try:
        make_ignored(staging)
        for number, file in enumerate(order):
            if (data := changed[file]) is not None:
                (root / file).parent.mkdir(parents=True, exist_ok=True)
                _stage(staging / str(number), data, durable=file == store.pin_file)
        for number, file in enumerate(order):
            if changed[file] is None:
                (root / file).unlink()
            else:
                (staging / str(number)).replace(root / file)
    except OSError as error:
        raise Refusal(
            f"can't write {explain(error, store.pin_file)}; the pin is whole, so pin again once that is mended"
        ) from None
    finally:
        remove_tree(staging)
        for folder in sorted(created | emptied, reverse=True):
            with suppress(OSError):
                (root / folder).rmdir()
    return order


def _stage(path: Path, data: bytes, *, durable: bool) -> None:
    with open(path, "wb") as stream:
        stream.write(data)
        if durable:
            stream.flush()
            os.fsync(stream.fileno())


def _attributes(store: PinStore) -> dict[str, bytes]:
    """Keeps git from converting line ends. Where results/ has the user's own such file, the lane's folder gets one."""
    for file in (f"{store.project.results}/.gitattributes", f"{store.folder}/.gitattributes"):
        if b"* -text" in (store.read(file) or b"").splitlines():
            break
        if not os.path.lexists(store.project.root / file) and not _obstacle_to(store, file):
            return {file: _ATTRIBUTES}
    return {}
