"""Which keys of a case were edited since it was pinned, with both values.

A pin holds only the digest of a case, so the case of that time is looked for: among those that `pin` keeps, and in git.
"""

from collections.abc import Iterator
from contextlib import suppress

from lanerunner.data.diff.differences import differences
from lanerunner.data.formats.canonical import compact
from lanerunner.data.formats.json import parse_json
from lanerunner.data.formats.values import is_number
from lanerunner.engine.masking import may_hide
from lanerunner.errors import LanerunnerError
from lanerunner.files.cache import Cache
from lanerunner.model import Case, Lane, Spec
from lanerunner.pins.entries import spec_digest, written_form
from lanerunner.pins.format import Pin
from lanerunner.pins.recovery import Recovery
from lanerunner.pins.store import PinStore
from lanerunner.spec.lanes import lane_as_written


def keep_cases(store: PinStore, lane: Lane, pin: Pin) -> None:
    """Keeps the cases of a new pin, since their spec may not be committed before its next edit."""
    if may_hide(lane):
        return
    forms = _kept_forms(store) | _forms_in(lane)
    pinned = {entry.spec_sha256 for entry in pin.entries.values()}
    kept = {digest: form for digest, form in forms.items() if digest in pinned}
    Cache(store.project.state).put(f"pinned cases {store.name}", compact(kept))


def _kept_forms(store: PinStore) -> dict[str, Spec]:
    kept = Cache(store.project.state).get(f"pinned cases {store.name}") or b"{}"
    return dict(parse_json(kept.decode(), limit_depth=False))


def _forms_in(lane: Lane) -> dict[str, Spec]:
    """The written form of each case, by its digest."""
    return {spec_digest(lane, case): written_form(lane, case) for case in lane.cases}


class SpecEdits:
    def __init__(self, store: PinStore, lane: Lane) -> None:
        self._store, self._lane = store, lane
        self._forms = _kept_forms(store)
        self._searched: set[str] = set()
        self._only_numbers = may_hide(lane)

    def of(self, case: Case, pinned_digest: str) -> Iterator[str]:
        """A line for each edited key. In a lane with secrets only numbers are quoted: a text may be an old secret."""
        if pinned_digest not in self._forms and pinned_digest not in self._searched:
            self._search_git(pinned_digest)
        if pinned_digest not in self._forms:
            return
        for edit in differences(self._forms[pinned_digest], written_form(self._lane, case)):
            if not self._only_numbers or (is_number(edit.old) and is_number(edit.new)):
                yield edit.describe(("pinned", "now")).removeprefix("$.")

    def _search_git(self, digest: str) -> None:
        self._searched.add(digest)
        for text in Recovery(self._store).specs(self._lane.spec_file, digest):
            with suppress(LanerunnerError):
                earlier = lane_as_written(self._store.project, self._lane, text)
                self._forms |= _forms_in(earlier)
                self._only_numbers |= may_hide(earlier)
            if digest in self._forms:
                return
