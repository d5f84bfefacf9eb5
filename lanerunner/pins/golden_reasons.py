"""Why goldens moved: `results/<lane>/reasons/` gets a new file from each `pin --reason`.

No file is ever edited, so two branches never conflict over one. Each names its goldens, and so needs no commit to
tie it to them, which a rebase or a squash would replace.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from lanerunner.files.blob import sha256
from lanerunner.pins.store import PinStore


class GoldenReason(NamedTuple):
    reason: str
    goldens: Mapping[str, Sequence[str]]
    """Paths from the root, by the id of their case as it is written."""

    def to_bytes(self) -> bytes:
        """The file's content: JSON on two lines, however many goldens moved."""
        reason, goldens = (json.dumps(field, ensure_ascii=False) for field in self)
        return f'{{"reason": {reason},\n "goldens": {goldens}}}\n'.encode(errors="backslashreplace")


def reasons_folder(store: PinStore) -> str:
    """The folder that records why a lane's goldens moved. All variants share it."""
    return f"{store.project.results}/{store.lane}/reasons"


def new_reason_file(store: PinStore, reason: GoldenReason) -> str:
    """A free name, which sorts by time."""
    return f"{reasons_folder(store)}/{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{sha256(reason.to_bytes())[:8]}.json"


def reasons_in(store: PinStore, names: Iterable[str]) -> list[GoldenReason]:
    """What the files with these names hold, oldest first. One that isn't a reason is passed over."""
    reasons = []
    for name in sorted(names):
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            fields = json.loads(store.read(f"{reasons_folder(store)}/{name}") or b"")
            goldens = {case: list(map(str, files)) for case, files in fields["goldens"].items()}
            reasons.append(GoldenReason(str(fields["reason"]), goldens))
    return reasons
