"""Each proposed change with its diff, so that nobody accepts one unseen."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from lanerunner.checks.common.pinned import LABELS
from lanerunner.commands.pinning.golden_moves import GoldenMove
from lanerunner.commands.pinning.proposal import Proposal
from lanerunner.commands.pinning.spec_edits import SpecEdits
from lanerunner.data.diff.likeness import change_key, grouped, joint_key
from lanerunner.data.diff.outputs import describe_bytes
from lanerunner.data.formats.signatures import is_binary
from lanerunner.data.views.contents import by_digest, parts_behind
from lanerunner.data.views.show import bounded, clip
from lanerunner.engine.by_hand import command_by_hand, variables_in_files
from lanerunner.files.blob import MAX_DIFFED, sha256
from lanerunner.pins.changes import ADDED, Change, Topic, entry_changes, head_changes
from lanerunner.pins.format import PinEntry
from lanerunner.pins.recovery import Recovery
from lanerunner.reports.groups import count_line
from lanerunner.units import plural, show_size

BRIEF, WHOLE = 40, 2000
"""How many lines of each diff are shown in passing, and in a review."""


class Shown(NamedTuple):
    change: Change
    text: str
    """A headline, and the diff indented below it. Secrets are masked."""
    likeness: str | None = None
    """A key that like changes share."""
    command: str | None = None
    """In a review: what executes the case's run by hand."""


class _Diff(NamedTuple):
    lines: Sequence[str] = ()
    key: str | None = None
    """What like diffs share."""


def shown(proposal: Proposal, *, review: bool) -> list[Shown]:
    """Describes each change. In a review, diffs are whole, and an output that is new to the pin is shown too."""
    describer = _Describer(proposal, review)
    items = list(map(describer.describe, proposal.changes))
    texts = proposal.candidate.sinks.text.hide([item.text for item in items])
    return [item._replace(text=text) for item, text in zip(items, texts, strict=True)]


def groups_in(items: Sequence[Shown]) -> list[list[Shown]]:
    """The like changes together, the odd ones first."""
    return grouped(items, lambda item: item.likeness)


def members_of(group: Sequence[Shown]) -> str:
    return count_line([str(item.change.case_id) for item in group])


def summary(items: list[Shown]) -> list[str]:
    """A text for each group of like changes. Many new cases, with nothing else to show, are counted."""
    texts = [item.text for item in items if _is_only_added(item)]
    if len(texts) > 10:
        texts = [f"{plural(len(texts), 'case')} added"]
    for group in groups_in([item for item in items if not _is_only_added(item)]):
        headline, *lines = group[0].text.split("\n")
        if len(group) > 1:
            lines.insert(0, f"  {members_of(group)}")
        texts.append("\n".join([headline, *lines]))
    return texts


def _is_only_added(item: Shown) -> bool:
    is_new_golden = item.change.topic is Topic.GOLDEN and not item.change.needs_reason
    return (item.change.what == ADDED or is_new_golden) and "\n" not in item.text


class _Describer:
    def __init__(self, proposal: Proposal, review: bool) -> None:
        self._proposal, self._store, self._review = proposal, proposal.store, review
        self._most_lines = WHOLE if review else BRIEF
        self._recovery = Recovery(proposal.store)
        self._edits = SpecEdits(proposal.store, proposal.candidate.lane)
        self._cases = {case.id: case for case in proposal.candidate.lane.cases}

    def describe(self, change: Change) -> Shown:
        if change.topic is Topic.REPAIR:
            return Shown(change, "\n  ".join([str(change), *self._against_their_side()]))
        if change.topic is Topic.ENTRY and change.case_id:
            return self._of_entry(change, change.case_id)
        if change.topic is Topic.GOLDEN and change.case_id:
            return self._of_golden(self._proposal.goldens[change.case_id], change.case_id)
        if change.case_id:
            return Shown(change, str(change), joint_key(change.topic, change.what))
        return Shown(change, str(change))

    def _of_entry(self, change: Change, name: str) -> Shown:
        old, new = self._proposal.old_entries.get(name), self._proposal.new.entries.get(name)
        edits: list[str] = []
        if old and new and old.spec_sha256 != new.spec_sha256 and name in self._cases:
            edits = list(self._edits.of(self._cases[name], old.spec_sha256))
        diff = self._diff(name, old)
        text = "\n  ".join([str(change), *bounded(edits, BRIEF), *diff.lines])
        likeness = joint_key(change.comparable, edits, diff.key)
        return Shown(change, text, likeness, self._command(name))

    def _of_golden(self, move: GoldenMove, name: str) -> Shown:
        if move.after is None:
            diff = _Diff(key="gone")
        elif move.before is None:
            diff = _Diff(self._alone(name, move.after, moved=False), sha256(move.after))
        else:
            lines = describe_bytes(move.before, move.after, LABELS, whole=self._review)
            diff = _Diff(bounded(lines, self._most_lines), change_key(move.before, move.after))
        text = "\n  ".join([str(move.change), *diff.lines])
        return Shown(move.change, text, joint_key(Topic.GOLDEN, diff.key), self._command(name))

    def _command(self, name: str) -> str | None:
        candidate = self._proposal.candidate
        if not self._review or name not in self._cases:
            return None
        return command_by_hand(candidate.lane, self._cases[name], candidate.sinks.text, self._variables_in_files)

    @cached_property
    def _variables_in_files(self) -> tuple[str, ...]:
        return variables_in_files(self._proposal.candidate.project.root)

    def _against_their_side(self) -> Iterator[str]:
        """The listed changes are to our side of a conflict. Where the other side differs from ours, it moves too."""
        if len(self._proposal.olds) < 2:
            return
        (ours, theirs), new = self._proposal.olds, self._proposal.new
        named = self._proposal.candidate.named
        if named is None and any(head_changes(ours, theirs)):
            yield from (f"against their side: {one}" for one in head_changes(theirs, new))
        for change in entry_changes(theirs.entries, new.entries):
            name = change.case_id
            if name and name in self._store.in_conflict and (named is None or name in named):
                yield f"against their side, {change}"
                yield from (f"  {line}" for line in self._diff(name, theirs.entries.get(name)).lines)

    def _diff(self, name: str, old: PinEntry | None) -> _Diff:
        digest = self._proposal.new.digest_of(name)
        was = old.digest if old else None
        if digest is None or digest == was or self._cases[name].golden:
            return _Diff()
        case = self._cases[name]
        after = self._new_output(name, digest)
        before = None
        if was and case.store:
            before = self._recovery.output(name, was)
        notes = []
        if before is None:
            file = self._store.output_file(name)
            before = self._store.read(file)
            if before is not None and not was and sha256(before) == digest:
                return _Diff(key=digest)
            notes = [f"against {file}, since the bytes that were pinned can't be found:"]
        if after is None and was:
            return _Diff(["the output may hold a secret, or is too large, so there is no diff"], digest)
        if after is None:
            return _Diff([], digest)
        if before is None:
            return _Diff(self._alone(name, after, moved=bool(was)), digest)
        parts = parts_behind(self._proposal.candidate.judged[name].output)
        old_parts = []
        if parts:
            old_parts = self._recovery.parts(name)
        contents = by_digest(old_parts, parts)
        files = bool(case.subject.files)
        lines = describe_bytes(before, after, LABELS, whole=self._review, files=files, contents=contents)
        return _Diff([*notes, *bounded(lines, self._most_lines)], change_key(before, after, contents))

    def _alone(self, name: str, output: bytes, *, moved: bool) -> list[str]:
        """An output with nothing to hold it against."""
        if not moved and not self._review:
            return []
        notes = []
        if moved:
            notes.append("the bytes that were pinned are not stored, so here is the whole output:")
        if is_binary(output):
            return [*notes, f"{show_size(len(output))} of binary data"]
        lines = output.decode(errors="backslashreplace").splitlines()
        hunk = [f"@@ -0,0 +1,{len(lines)} @@", *(f"+{clip(line, width=1000)}" for line in lines)]
        return [*notes, *bounded(hunk, self._most_lines)]

    def _new_output(self, name: str, digest: str) -> bytes | None:
        judged = self._proposal.candidate.judged[name]
        if judged.output:
            return judged.output.read()
        kept = judged.result.kept.get("output")
        size = self._proposal.new.entries[name].size or 0
        if not kept or size > MAX_DIFFED:
            return None
        data = self._store.read(kept)
        if data is None or sha256(data) != digest:
            return None
        return data
