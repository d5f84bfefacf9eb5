"""Finds what a pin held when its own files no longer say so, as after a merge conflict."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from lanerunner.files.blob import sha256
from lanerunner.pins.conflicts import sides_of
from lanerunner.pins.format import DamagedPin, NewerPin, Pin, parse_pin
from lanerunner.pins.store import PinStore
from lanerunner.vcs import git
from lanerunner.views.contents import SUFFIX, Part, unpacked

_PLACES = (":2", ":3", "HEAD", "MERGE_HEAD")
"""Our side and theirs in git's index, and the commits that a merge joins."""
_COMMITS = 10


class Recovery:
    def __init__(self, store: PinStore) -> None:
        self._store = store

    @cached_property
    def _has_git(self) -> bool:
        return git.head(self._store.project.root) is not None

    def _versions(self, file: str) -> Iterator[bytes]:
        """What the file holds, and what git knows it to have held lately."""
        if (data := self._store.read(file)) is not None:
            yield from sides_of(data)
        if self._has_git:
            root = self._store.project.root
            yield from filter(None, (git.file_at(root, place, file) for place in _PLACES))
            log = git.call(root, "rev-list", "--full-history", f"--max-count={_COMMITS}", "HEAD", "--", file)
            yield from filter(None, (git.file_at(root, commit, file) for commit in log.stdout.decode().split()))

    def pins(self) -> list[Pin]:
        """The pin; of a damaged one, the sides of its conflict, or else its last version that parses."""
        if self._store.readable_pins or not self._store.fault:
            return self._store.readable_pins
        for data in self._versions(self._store.pin_file):
            with suppress(DamagedPin, NewerPin):
                return [parse_pin(data, self._store.pin_file)]
        return []

    def output(self, case_id: str, digest: str) -> bytes | None:
        """The bytes behind a digest of this case."""
        if (stored := self._store.output(case_id, digest)) is not None:
            return stored
        return next((data for data in self._versions(self._store.output_file(case_id)) if sha256(data) == digest), None)

    def parts(self, case_id: str) -> list[Part]:
        """Of every version at hand; each is known by its digest."""
        return [part for data in self._versions(self._store.output_file(case_id) + SUFFIX) for part in unpacked(data)]
