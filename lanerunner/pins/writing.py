"""The only code that writes results/."""

import os
from collections.abc import Mapping
from contextlib import suppress

from lanerunner.errors import Refusal, explain
from lanerunner.files.scratch import make_ignored, remove_tree
from lanerunner.pins.store import PinStore

_ATTRIBUTES = b"# Pins and stored outputs are exact bytes.\n* -text\n"


def write_results(store: PinStore, files: Mapping[str, bytes | None]) -> list[str]:
    """Bring these files to this content, None meaning gone, and return those that changed. The caller holds the lock.

    All is first written to a staging folder, so a full disk changes nothing. The renames are ordered for a
    process that is killed between them: before the pin, what is harmless beside the old one and can't be made
    again; after it, what the next `pin` mends without a reason.
    """
    root, results = store.project.root, store.project.results
    staging = root / results / ".staging"
    remove_tree(staging)
    changed = {file: data for file, data in files.items() if store.read(file) != data}
    if not changed:
        return []
    attributes_file = f"{results}/.gitattributes"
    attributes = store.read(attributes_file) or b""
    if b"* -text" not in attributes.splitlines():
        changed[attributes_file] = attributes + (b"" if attributes[-1:] in b"\n" else b"\n") + _ATTRIBUTES
    ranks = {attributes_file: 0, store.removed_file: 0, store.pin_file: 1}
    order = sorted(changed, key=lambda file: ranks.get(file, 2))
    try:
        make_ignored(staging)
        for number, file in enumerate(order):
            if (data := changed[file]) is not None:
                (root / file).parent.mkdir(parents=True, exist_ok=True)
                with open(staging / str(number), "wb") as stream:
                    stream.write(data)
                    if file == store.pin_file:
                        stream.flush()
                        os.fsync(stream.fileno())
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
        for folder in (store.outputs_folder, store.folder, results):
            with suppress(OSError):
                (root / folder).rmdir()
    return order
