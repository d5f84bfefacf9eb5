"""For `diff --since`: which keys of a case, and which parts of its output, changed since a commit."""

from contextlib import suppress
from functools import cached_property

from lanerunner.data.diff.differences import differences
from lanerunner.data.diff.likeness import change_key, joint_key
from lanerunner.data.diff.outputs import describe_bytes
from lanerunner.data.views.contents import by_digest
from lanerunner.data.views.show import bounded
from lanerunner.engine.masking import may_hide
from lanerunner.errors import LanerunnerError
from lanerunner.model import CaseId, Spec
from lanerunner.pins.entries import written_form
from lanerunner.pins.format import PinEntry
from lanerunner.pins.store import PinStore
from lanerunner.spec.lanes import lane_as_written, load_lanes
from lanerunner.spec.project import with_variant
from lanerunner.trees import git

_LABELS = ("was", "now")
_LINES = 5


class ChangeDetails:
    """Describes the edits to a lane's cases, and the differences in their outputs.

    It gives nothing for a lane with secrets or needles: those of that time can't be known, and so can't be masked.
    """

    def __init__(self, earlier: PinStore, store: PinStore) -> None:
        self._earlier, self._store = earlier, store

    @cached_property
    def _forms(self) -> list[dict[str, Spec]]:
        """The case and runs behind each id, then and now."""
        with suppress(LanerunnerError):
            project = with_variant(self._store.project, self._store.variant)
            [lane] = load_lanes(project, [self._store.lane])
            old = lane_as_written(project, lane, self._earlier.read(lane.spec_file) or b"")
            if not may_hide(lane) and not may_hide(old):
                return [{case.id: written_form(one, case) for case in one.cases} for one in (old, lane)]
        return []

    def of(self, old: PinEntry, new: PinEntry) -> tuple[list[str], str | None]:
        """The lines that say what changed, and a key that like changes share, if they are known."""
        if not self._forms:
            return [], None
        before, after = self._forms
        name, digest = new.case_id, new.digest
        was = before.get(name) or before.get(CaseId.parse(name).written)
        edits = []
        if old.spec_sha256 != new.spec_sha256 and was and name in after:
            edits = [one.describe(_LABELS).removeprefix("$.") for one in differences(was, after[name])]
        lines = bounded(edits, _LINES)
        if not digest or digest == old.digest:
            if not edits:
                return lines, None
            return lines, joint_key(edits)
        try:
            old_output = self._earlier.read(self._earlier.output_file(name))
            contents = by_digest(self._earlier.parts(name), self._store.parts(name))
        except git.NotFetched as missing:
            return [*lines, f"no diff: {missing}"], None
        new_output = self._store.output(name, digest)
        if old_output is None or new_output is None:
            return lines, None
        files = "files" in after.get(name, {}).get("case", {})
        lines += bounded(describe_bytes(old_output, new_output, _LABELS, files=files, contents=contents))
        return lines, joint_key(edits, change_key(old_output, new_output, contents))
