"""What `diff --since` and `history` both ask: the pins of a commit, and the reasons that were given between two.

A pin holds only its last reason, so those of earlier moves come from the commits in between.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import Any

from lanerunner.engine.masking import ProjectSecrets
from lanerunner.errors import LanerunnerError
from lanerunner.model import Project
from lanerunner.pins.golden_reasons import reasons_folder, reasons_in
from lanerunner.pins.store import DamagedReference, PinStore
from lanerunner.spec.declarations import KEYS
from lanerunner.spec.project import SPEC_NAMES
from lanerunner.trees import git
from lanerunner.trees.commits import Commit, CommitRange


class StoreAt(PinStore):
    """A lane's files as a commit has them."""

    def __init__(self, store: PinStore, commit: Commit) -> None:
        super().__init__(store.project, store.lane, store.variant)
        self.commit = commit

    def read(self, file: str) -> bytes | None:
        return self.commit.read(file)


def stores_at(project: Project, commit: Commit) -> Iterator[StoreAt]:
    """A store for each file that is named as a pin is. `is_pin` tells whether it is one."""
    for file in commit.names(project.results):
        if file.endswith(".json") and not file.startswith("."):
            yield StoreAt(PinStore.named(project, file.removesuffix(".json")), commit)


class Reasons:
    """Why a lane's pin moved from an earlier state to a later one. Each list is oldest first."""

    def __init__(self, old: StoreAt, new: PinStore, commits: CommitRange) -> None:
        self._old, self._new, self._commits = old, new, commits
        self._versions_by_file: dict[str, list[PinStore]] = {}

    def _versions(self, file: str) -> list[PinStore]:
        """The store at each commit that changed this file, as far as it can be read, and last the later state."""
        if file not in self._versions_by_file:
            versions: list[PinStore] = []
            last = self._new.read(file)
            for commit in self._commits.commits_changing(file):
                with suppress(LanerunnerError):
                    if commit.read(file) == last:
                        versions.append(self._new)
                    else:
                        versions.append(StoreAt(self._new, commit))
            self._versions_by_file[file] = [*versions, self._new]
        return self._versions_by_file[file]

    def of_entry(self, case_id: str) -> list[str]:
        first = self._old.entries.get(case_id)
        entries = [version.pin.entries.get(case_id) for version in self._versions(self._new.pin_file) if version.pin]
        reasons = [entry.reason for entry in entries if entry and entry != first]
        if case_id not in self._new.entries:
            reasons.append(self._new.removals().get(case_id))
        return _distinct(reasons)

    def of_scores(self, case_id: str) -> list[str]:
        first = self._old.scores.get(case_id)
        cases = [version.scores.get(case_id) for version in self._versions(self._new.scores_file)]
        return _distinct(case.reason for case in cases if case and case != first)

    def of_record(self) -> list[str]:
        """Why guards were weakened, or cases waived. If no reason is new, the last one was given again."""
        first = self._old.record.reason if self._old.record else None
        given = [version.record.reason for version in self._versions(self._new.lane_file) if version.record]
        reasons = _distinct(given)
        return [reason for reason in reasons if reason != first] or reasons[-1:]

    def references(self, case_id: str) -> list[Any]:
        """Each reference that the case was given, as it is stored."""
        steps = [self._old.references.get(case_id)]
        for version in self._versions(self._new.reference_file):
            with suppress(DamagedReference):
                steps.append(version.references.get(case_id))
        changes = [step for step, _ in groupby(steps)][1:]
        return list(filter(None, changes))

    def of_golden(self, file: str) -> list[str]:
        return _distinct(self._of_goldens.get(file, ()))

    @cached_property
    def _of_goldens(self) -> dict[str, list[str]]:
        """The reasons for each golden, read from the files of reasons that the earlier state lacks."""
        folder = reasons_folder(self._new)
        if isinstance(self._new, StoreAt):
            names = set(self._new.commit.names(folder))
        else:
            names = {path.name for path in (self._new.project.root / folder).glob("*.json")}
        by_golden: dict[str, list[str]] = {}
        new_names = names.difference(self._old.commit.names(reasons_folder(self._old)))
        for reason, goldens in reasons_in(self._new, new_names):
            for files in goldens.values():
                for file in files:
                    by_golden.setdefault(file, []).append(reason)
        return by_golden


def _distinct(reasons: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, reasons)))


def hide_secrets_of(project: Project, commits: Sequence[Commit]) -> None:
    """Adds what the lanes declared at these commits to what is masked: any pin of that time may hold it."""
    by_digest = {commit.digest: commit for commit in commits}
    specs = [f"*/{name}" for name in SPEC_NAMES]
    arguments = ("grep", "-l", "-z", "--no-full-name", "--no-color", "-E", "|".join(KEYS), *by_digest, "--", *specs)
    matches = git.ask(project.root, "--no-literal-pathspecs", *arguments) or ""
    versions: dict[tuple[str, bytes], None] = {}
    for match in filter(None, matches.split("\0")):
        digest, _, file = match.partition(":")
        versions[file, by_digest[digest].read(file) or b""] = None
    for file, data in versions:
        ProjectSecrets.of(project).add_spec(file, data)
