"""The goldens as `pin` left them here, so that it can tell its own uncommitted edits from a person's."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from lanerunner.files.blob import sha256
from lanerunner.files.disk import make_ignored, write_atomically
from lanerunner.model import Project


class WrittenGoldens:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._file = project.state / "goldens.json"

    @cached_property
    def _digests(self) -> dict[str, list[str | None]]:
        """By path from the root: the last contents that `pin` gave it. None is a missing file."""
        with suppress(OSError, ValueError, TypeError, AttributeError):
            return {file: list(digests) for file, digests in json.loads(self._file.read_bytes()).items()}
        return {}

    def __contains__(self, file: str) -> bool:
        """Whether this file is as `pin` left it."""
        return file in self._digests and self._digest_now(file) in self._digests[file]

    def has_noted(self, file: str) -> bool:
        return file in self._digests

    def _digest_now(self, file: str) -> str | None:
        path = self._project.root / file
        return sha256(path.read_bytes()) if path.is_file() else None

    def add(self, files: Mapping[str, bytes | None]) -> None:
        """Notes what is about to be written. What `pin` wrote before still counts, in case that fails."""
        for file, data in files.items():
            earlier = [self._digest_now(file)] if file in self else []
            self._digests[file] = [*earlier, None if data is None else sha256(data)]
        with suppress(OSError):
            make_ignored(self._project.state)
            write_atomically(self._file, json.dumps(self._digests).encode())
