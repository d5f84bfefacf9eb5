"""Which goldens `pin` would write or remove, and what keeps it from doing so."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from lanerunner.checks.common.goldens import content_for, output_in
from lanerunner.commands.named_files import orphans_of
from lanerunner.commands.pinning.candidates import Candidate
from lanerunner.commands.pinning.copies import PrivateFiles
from lanerunner.commands.pinning.golden_edits import GoldenEdits
from lanerunner.data.formats.decode import text_bytes
from lanerunner.data.views.contents import Output
from lanerunner.engine.lane_state import CaseRecord
from lanerunner.errors import CaseFailure, Refusal
from lanerunner.files.blob import MAX_DIFFED, Blob, Document, sha256
from lanerunner.model import Case, CaseId, Status
from lanerunner.next_steps import Invocation
from lanerunner.pins.changes import Change, Topic
from lanerunner.pins.entries import entry_of
from lanerunner.pins.golden_files import golden_digest
from lanerunner.pins.golden_reasons import GoldenReason, new_reason_file
from lanerunner.pins.store import PinStore
from lanerunner.state.last_run import LastRun
from lanerunner.units import show_size


class GoldenMove(NamedTuple):
    change: Change
    file: str
    before: bytes | None
    """None for a golden that is new."""
    after: bytes | None
    """None for one that has lost its input."""
    is_default: bool = False
    """`after` is what a missing file stands for, so the file goes."""


def golden_moves(candidate: Candidate, store: PinStore) -> dict[str, GoldenMove]:
    """The goldens to write or remove, by case id. Raises Refusal if an output may not be written."""
    cases = [case for case in candidate.lane.cases if case.golden and _has_passed(candidate, case)]
    mover = _Mover(candidate, store)
    moves = {case.id: mover.move(case) for case in cases if _would_move(candidate, case)}
    judged = {case.written_id for case in cases}
    for case_id, file in orphans_of(candidate.project, candidate.lane).items():
        if CaseId.parse(case_id).written in judged or case_id in (candidate.named or ()):
            change = Change(Topic.GOLDEN, case_id, (f"{file} goes, since its input is gone",), needs_reason=True)
            moves[case_id] = GoldenMove(change, file, store.read(file), None)
    return moves


def _has_passed(candidate: Candidate, case: Case) -> bool:
    record = candidate.judged.get(case.id)
    return record is not None and record.result.status is Status.PASS and "sha256" in record.entry.details


def _would_move(candidate: Candidate, case: Case) -> bool:
    entry = candidate.judged[case.id].entry
    if not candidate.covers(case.id) or not entry.only_pin_differs:
        return False
    return bool(golden_digest(candidate.project, case) != entry.details["sha256"])


class _Mover:
    def __init__(self, candidate: Candidate, store: PinStore) -> None:
        self._candidate, self._store = candidate, store
        self._private = PrivateFiles(candidate)
        self._edits = GoldenEdits(candidate.project)

    def move(self, case: Case) -> GoldenMove:
        assert case.golden
        file, default = case.golden.path, case.golden.default
        output = self._output(case, self._candidate.judged[case.id])
        content = self._content(case, output)
        before = self._before(case, output)
        if before is not None:
            self._refuse_if_shared(case)
        state = "is new" if before is None else "changed"
        change = Change(Topic.GOLDEN, case.id, (f"{file} {state}",), needs_reason=before is not None)
        is_default = default is not None and _stands_for(text_bytes(default), case, output)
        return GoldenMove(change, file, before, content, is_default)

    def _before(self, case: Case, output: Blob | None) -> bytes | None:
        """What the case expected so far. None if its golden is new."""
        assert case.golden
        file, default = case.golden.path, case.golden.default
        content = self._store.read(file)
        if content is not None:
            return content
        if default is not None:
            if case.item and self._edits.is_new_input(case.item, file):
                return None
            return text_bytes(default)
        committed = self._edits.committed_content(file)  # deleting a golden is no way around a reason
        if committed is None or _stands_for(committed, case, output):
            return None
        return committed

    def _refuse_if_shared(self, case: Case) -> None:
        """Only one variant changes a golden that all share: the first that has pinned its case."""
        assert case.golden
        lane = self._candidate.lane
        if "LANE_VARIANT" in case.golden.file:
            return
        for store in self._variant_stores:
            entry = entry_of(store.entries, case)
            if entry is None or not entry.pinned:
                continue
            if store.variant == lane.variant:
                return
            pin = Invocation(store.project.typed_root, store.variant).advised("pin", lane.name)
            raise Refusal(
                f"the variants share the golden {case.golden.path}, and only {store.variant} changes it",
                f"if the change is meant for all, {pin} "
                '--reason "why"; if they are to differ, put $LANE_VARIANT in the name under `golden`',
            )

    @cached_property
    def _variant_stores(self) -> list[PinStore]:
        project, lane = self._candidate.project, self._candidate.lane
        return [PinStore(project, lane.name, variant) for variant in lane.variants]

    def _output(self, case: Case, record: CaseRecord) -> Blob | None:
        """The case's output, read from disk if it was too large to hold in memory."""
        if record.output:
            return record.output
        last = LastRun(self._candidate.project, self._store.name)
        data = self._store.read(last.output_file(case.id))
        if data is None or sha256(data) != record.entry.details["sha256"]:
            return None
        return Output(data, last.parts(case.id))

    def _content(self, case: Case, output: Blob | None) -> bytes:
        assert case.golden
        content = None
        if output:
            content = content_for(output, case)
        if self._candidate.judged[case.id].entry.details["bytes"] > MAX_DIFFED:
            fault: str | None = f"it is larger than the limit of {show_size(MAX_DIFFED)}"
        elif content is None or not self._candidate.sinks.files.admits(Blob(content)):
            fault = "it may hold a secret or a needle"
        else:
            fault = self._private.reason_to_leave_out(case, content, None)
        if fault or content is None:
            raise Refusal(
                f"the output of {case.id} can't be written to {case.golden.path}: {fault}",
                "keep that out of the output, or `redact` it; or remove `golden`, and pin only a digest",
            )
        return content


def _stands_for(content: bytes, case: Case, output: Blob | None) -> bool:
    try:
        return output is not None and output_in(Document("", Blob(content)), case).sha256() == output.sha256()
    except CaseFailure:
        return False


def clashes(candidates: Sequence[Candidate]) -> Iterator[tuple[str, Refusal]]:
    """The lanes in which a case would write a golden that another case needs otherwise, each with its refusal."""
    users: dict[str, list[tuple[Candidate, Case]]] = {}
    for candidate in candidates:
        for case in candidate.lane.cases:
            if case.golden and _has_passed(candidate, case):
                path = os.path.realpath(candidate.project.root / case.golden.path)
                users.setdefault(path, []).append((candidate, case))
    for path, sharing in users.items():
        if len(sharing) == 1:
            continue
        writers = [(candidate, case) for candidate, case in sharing if _would_move(candidate, case)]
        if not writers:
            continue
        candidate, writer = writers[0]
        others = [case for owner, case in sharing if not _agree(candidate.judged[writer.id], writer, owner, case)]
        if others:
            refusal = Refusal(
                f"{writer.address} and {others[0].address} give different outputs for one golden, "
                f"{os.path.relpath(path, candidate.project.root)}",
                "mend the one that is wrong, or give each a golden of its own, as with $LANE_ITEM in its name",
            )
            yield from ((owner.lane.name, refusal) for owner, _ in writers)


def _agree(record: CaseRecord, writer: Case, candidate: Candidate, case: Case) -> bool:
    """Whether a case would hold, exactly, against the golden that `writer` would write."""
    theirs = candidate.judged[case.id]
    content = None
    if record.output:
        content = content_for(record.output, writer)
    if content is None or theirs.output is None:
        return bool(record.entry.details["sha256"] == theirs.entry.details["sha256"])
    return _stands_for(content, case, theirs.output)


def golden_contents(moves: Mapping[str, GoldenMove], accepted: Collection[Change]) -> dict[str, bytes | None]:
    """What the accepted moves write, by file; None removes one."""
    taken = (moves[change.case_id] for change in accepted if change.topic is Topic.GOLDEN and change.case_id)
    contents = {}
    for move in taken:
        contents[move.file] = None if move.is_default else move.after
    return contents


def reason_file(
    store: PinStore, moves: Mapping[str, GoldenMove], files: Collection[str], reason: str | None
) -> dict[str, bytes]:
    """The file that records why these goldens move, if a reason is given."""
    goldens: dict[str, list[str]] = {}
    for case_id, move in moves.items():
        if move.file in files:
            goldens.setdefault(CaseId.parse(case_id).written, []).append(move.file)
    if not reason or not goldens:
        return {}
    record = GoldenReason(reason, goldens)
    return {new_reason_file(store, record): record.to_bytes()}


def right_goldens(candidate: Candidate) -> list[str]:
    """The goldens that their cases agree with."""
    passed = (case for case in candidate.lane.cases if _has_passed(candidate, case))
    return [case.golden.path for case in passed if case.golden and not candidate.judged[case.id].entry.only_pin_differs]
