"""Each proposed change with its diff, so that nobody accepts one unseen."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lanerunner.checks.common.pinned import LABELS
from lanerunner.diff.outputs import describe_bytes
from lanerunner.files.blob import MAX_DIFFED, sha256
from lanerunner.formats.signatures import is_binary
from lanerunner.pins.changes import ADDED, Change, Topic, entry_changes, head_changes
from lanerunner.pins.format import PinEntry
from lanerunner.pins.recovery import Recovery
from lanerunner.units import plural, show_size
from lanerunner.views.contents import by_digest, parts_behind
from lanerunner.views.show import bounded
from lanerunner.workflows.pinning.proposal import Proposal

BRIEF, WHOLE = 40, 2000
"""How many lines of each diff are shown in passing, and in a review."""


class Shown(NamedTuple):
    change: Change
    text: str
    """A headline, and the diff indented below it. Secrets are masked."""


def shown(proposal: Proposal, *, review: bool) -> list[Shown]:
    """In a review, diffs are whole, and an output that is pinned for the first time is shown too."""
    describer, mask = _Describer(proposal, review), proposal.candidate.mask
    hide = mask.hide_known if mask else str
    return [Shown(change, hide("\n  ".join([str(change), *describer.lines(change)]))) for change in proposal.changes]


def summary(items: list[Shown]) -> list[str]:
    """Many new cases, with nothing else to show, are counted."""
    others = [text for change, text in items if change.what != ADDED or "\n" in text]
    added = len(items) - len(others)
    return [f"{plural(added, 'case')} added", *others] if added > 10 else [text for _, text in items]


class _Describer:
    def __init__(self, proposal: Proposal, review: bool) -> None:
        self._proposal, self._store, self._review = proposal, proposal.store, review
        self._recovery = Recovery(proposal.store)
        self._cases = {case.id: case for case in proposal.candidate.lane.cases}

    def lines(self, change: Change) -> Iterable[str]:
        if change.topic is Topic.REPAIR:
            return self._against_their_side()
        if change.topic is Topic.ENTRY and change.case_id:
            return self._diff(change.case_id, self._proposal.old_entries.get(change.case_id))
        return ()

    def _against_their_side(self) -> Iterator[str]:
        """The listed changes are to our side of a conflict. Where the other side differs from ours, it moves too."""
        if len(self._proposal.olds) < 2:
            return
        (ours, theirs), new = self._proposal.olds, self._proposal.new
        yield from (
            f"against their side: {one}" for one in head_changes(theirs, new) if any(head_changes(ours, theirs))
        )
        for change in entry_changes(theirs.entries, new.entries):
            if (name := change.case_id) and ours.entries.get(name) != theirs.entries.get(name):
                yield f"against their side, {change}"
                yield from (f"  {line}" for line in self._diff(name, theirs.entries.get(name)))

    def _diff(self, name: str, old: PinEntry | None) -> list[str]:
        digest, was = self._proposal.new.digest_of(name), old.digest if old else None
        if digest is None or digest == was:
            return []
        case, after = self._cases[name], self._new_output(name, digest)
        before = self._recovery.output(name, was) if was and case.store else None
        notes = []
        if before is None and (before := self._store.read(self._store.output_file(name))) is not None:
            if not was and sha256(before) == digest:
                return []
            notes = [f"against {self._store.output_file(name)}, since the bytes that were pinned can't be found:"]
        if after is None:
            return ["the output may hold a secret, or is too large, so there is no diff"] if was else []
        if before is None:
            return self._alone(name, after, moved=bool(was))
        parts = parts_behind(self._proposal.candidate.judged[name].output)
        contents = by_digest(self._recovery.parts(name) if parts else (), parts)
        files = bool(case.subject.files)
        lines = describe_bytes(before, after, LABELS, whole=self._review, files=files, contents=contents)
        return [*notes, *bounded(self._masked(lines), WHOLE if self._review else BRIEF)]

    def _alone(self, name: str, output: bytes, *, moved: bool) -> list[str]:
        """An output with nothing to hold it against."""
        if not moved and not self._review:
            return []
        notes = ["the bytes that were pinned are not stored, so here is the whole output:"] if moved else []
        if is_binary(output):
            return [*notes, f"{show_size(len(output))} of binary data"]
        lines = output.decode(errors="backslashreplace").splitlines()
        hunk = [f"@@ -0,0 +1,{len(lines)} @@", *(f"+{line[:1000]}" for line in self._masked(lines))]
        return [*notes, *bounded(hunk, WHOLE if self._review else BRIEF)]

    def _new_output(self, name: str, digest: str) -> bytes | None:
        judged = self._proposal.candidate.judged[name]
        if judged.output:
            return judged.output.read()
        kept, size = judged.result.kept.get("output"), self._proposal.new.entries[name].size or 0
        data = self._store.read(kept) if kept and size <= MAX_DIFFED else None
        return data if data is not None and sha256(data) == digest else None

    def _masked(self, lines: Iterable[str]) -> Iterable[str]:
        mask = self._proposal.candidate.mask
        return map(mask.apply, lines) if mask else lines
