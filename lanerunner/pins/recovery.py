"""Finds what a pin held when its own files no longer say so, as after a merge conflict."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from lanerunner.data.views.contents import SUFFIX, Part, unpacked
from lanerunner.files.blob import sha256
from lanerunner.pins.conflicts import sides_of
from lanerunner.pins.format import DamagedPin, NewerPin, Pin, parse_pin
from lanerunner.pins.store import PinStore
from lanerunner.trees import git

_COMMITS = 10


class Recovery:
    def __init__(self, store: PinStore) -> None:
        self._store = store

    @cached_property
    def _has_git(self) -> bool:
        return git.head(self._store.project.root) is not None

    def versions(self, file: str) -> Iterator[bytes]:
        """What the file holds, and what git knows it to have held lately."""
        data = self._store.read(file)
        if data is not None:
            yield from sides_of(data)
        if self._has_git:
            root = self._store.project.root
            yield from filter(None, git.versions_in_merge(root, file))
            log = git.git(root, "rev-list", "--full-history", f"--max-count={_COMMITS}", "HEAD", "--", file)
            yield from filter(None, (git.file_at(root, commit, file) for commit in log.split()))

    def specs(self, file: str, digest: str) -> Iterator[bytes]:
        """The versions of a spec that may have the case with this digest: recent ones, and those that were pinned."""
        yield from self.versions(file)
        if self._has_git:
            root, pin_file = self._store.project.root, self._store.pin_file
            log = git.git(root, "log", "--format=%H", "--no-show-signature", f"-S{digest}", "--", pin_file)
            yield from filter(None, (git.file_at(root, commit, file) for commit in log.split()))

    def pins(self) -> list[Pin]:
        """The pin; of a damaged one, the sides of its conflict, or else its last version that parses."""
        if self._store.readable_pins or not self._store.fault:
            return self._store.readable_pins
        for data in self.versions(self._store.pin_file):
            with suppress(DamagedPin, NewerPin):
                return [parse_pin(data, self._store.pin_file)]
        return []

    def output(self, case_id: str, digest: str) -> bytes | None:
        """The bytes behind a digest of this case."""
        stored = self._store.output(case_id, digest)
        if stored is not None:
            return stored
        return next((data for data in self.versions(self._store.output_file(case_id)) if sha256(data) == digest), None)

    def parts(self, case_id: str) -> list[Part]:
        """The parts of the case's output, from every stored version at hand. Each is known by its digest."""
        return [part for data in self.versions(self._store.output_file(case_id) + SUFFIX) for part in unpacked(data)]
