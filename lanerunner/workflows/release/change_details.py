"""For release notes: which keys of a case, and which parts of its output, changed since a commit."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from lanerunner.diff.outputs import describe_bytes
from lanerunner.diff.values import differences
from lanerunner.engine.lane_state import may_hide
from lanerunner.errors import LanerunnerError
from lanerunner.model import CaseId, Spec
from lanerunner.pins.entries import written_form
from lanerunner.pins.format import PinEntry
from lanerunner.pins.store import PinStore
from lanerunner.spec.lanes import lane_as_written, load_lanes
from lanerunner.spec.project import with_variant
from lanerunner.vcs import git
from lanerunner.views.contents import by_digest
from lanerunner.views.show import bounded

_LABELS = ("was", "now")
_LINES = 5


class ChangeDetails:
    """Gives nothing for a lane with secrets or needles: those of that time can't be known, and so can't be masked."""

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

    def of(self, old: PinEntry, new: PinEntry) -> Iterator[str]:
        if not self._forms:
            return
        before, after = self._forms
        name, digest = new.case_id, new.digest
        was = before.get(name) or before.get(CaseId.parse(name).written)
        if old.spec_sha256 != new.spec_sha256 and was and name in after:
            yield from bounded(
                (one.describe(_LABELS).removeprefix("$.") for one in differences(was, after[name])), _LINES
            )
        if digest and digest != old.digest:
            try:
                outputs = self._earlier.read(self._earlier.output_file(name)), self._store.output(name, digest)
                contents = by_digest(self._earlier.parts(name), self._store.parts(name))
            except git.NotFetched as missing:
                yield f"no diff: {missing}"
                return
            if outputs[0] is not None and outputs[1] is not None:
                files = "files" in after.get(name, {}).get("case", {})
                yield from bounded(describe_bytes(outputs[0], outputs[1], _LABELS, files=files, contents=contents))
