"""A cache of derived bytes under `.lanerunner/`. It can only save time: a damaged or foreign entry is ignored."""

import hashlib
from contextlib import suppress
from pathlib import Path

from lanerunner.files.scratch import make_ignored
from lanerunner.files.writing import slug, write_atomically
from lanerunner.version import __version__


class Cache:
    """One slot per name, so it doesn't grow. Without a folder it holds nothing."""

    def __init__(self, state: Path | None) -> None:
        self._state = state

    def get(self, name: str, source: bytes = b"") -> bytes | None:
        """What was put under this name by this version, from exactly this source."""
        if self._state is None:
            return None
        try:
            with open(f"{self._state}/cache/{slug(name)}", "rb") as stream:
                seal, payload = stream.read(32), stream.read()
        except OSError:
            return None
        return payload if seal == _seal(source, payload) else None

    def put(self, name: str, payload: bytes, source: bytes = b"") -> None:
        if self._state is not None:
            with suppress(OSError):
                write_atomically(make_ignored(self._state) / "cache" / slug(name), _seal(source, payload) + payload)


def _seal(source: bytes, payload: bytes) -> bytes:
    return hashlib.sha256(__version__.encode() + hashlib.sha256(source).digest() + payload).digest()
