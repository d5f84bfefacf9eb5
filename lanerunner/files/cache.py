"""A cache of derived bytes under `.lanerunner/`. It can only save time: a damaged or foreign entry is ignored."""

import os
from contextlib import suppress
from importlib.util import source_hash
from pathlib import Path
from typing import Any

from lanerunner.files.disk import make_ignored, write_atomically
from lanerunner.version import __version__

_SEAL_BYTES = 16


class Cache:
    """Keeps one payload for each name, so it doesn't grow. Without a folder it keeps nothing."""

    def __init__(self, state: Path | None) -> None:
        self._state = state
        self.in_memory: dict[str, Any] = {}
        """For the cases of one command to share, with or without a folder."""

    def get(self, name: str, source: bytes = b"") -> bytes | None:
        """What was put under this name by this version, from exactly this source."""
        if self._state is None:
            return None
        try:
            with open(f"{self._state}/cache/{_slot(name)}", "rb", buffering=0) as stream:
                seal, payload = stream.read(_SEAL_BYTES), stream.readall()
        except OSError:
            return None
        return payload if seal == _seal(source, payload) else None

    def put(self, name: str, payload: bytes, source: bytes = b"") -> None:
        if self._state is not None:
            with suppress(OSError):
                write_atomically(make_ignored(self._state) / "cache" / _slot(name), _seal(source, payload) + payload)


def _slot(name: str) -> str:
    return source_hash(os.fsencode(name)).hex()


def _seal(source: bytes, payload: bytes) -> bytes:
    """A checksum of an entry and its source. `source_hash`, unlike `hashlib`, has no OpenSSL to load."""
    return source_hash(source) + source_hash(__version__.encode() + payload)
