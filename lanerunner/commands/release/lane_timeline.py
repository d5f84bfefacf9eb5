"""`history` of one lane: a row for each score, limit, waiver and output, and a note for each change."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from lanerunner.commands.release.measures import Measure, Measures, limits_of, scores_of
from lanerunner.commands.release.pins_in_git import Reasons, StoreAt
from lanerunner.errors import LanerunnerError
from lanerunner.files.globs import Glob
from lanerunner.model import CaseId, Lane, Project
from lanerunner.pins.changes import (
    Change,
    entry_changes,
    guard_changes,
    input_moves,
    lane_changes,
    spec_moves,
    waiver_changes,
)
from lanerunner.pins.format import PinEntry
from lanerunner.pins.golden_files import GoldensOfGlob
from lanerunner.pins.lane_record import LaneRecord
from lanerunner.reports.timeline import Cell, Kind, LaneTimeline, Note, Row, Trend
from lanerunner.trees.commits import Commit, CommitRange

RangeOf = Callable[[Commit, Commit, str], CommitRange]

_SLOWDOWN = re.compile(r"\S+ (?:slower|larger)(?= than )")
"""In the summary of a race that a reference holds."""
_NO_REASON = ("none recorded",)
_TRENDS = list(Trend)
_KINDS = list(Kind)


class Pinned(NamedTuple):
    """A lane at one release."""

    commit: Commit
    store: StoreAt
    spec: Lane | str
    """Or else why it can't be read."""

    @property
    def lane(self) -> Lane | None:
        if isinstance(self.spec, Lane):
            return self.spec
        return None


def lane_timeline(lane: str, variant: str | None, pins: Sequence[Pinned | None], between: RangeOf) -> LaneTimeline:
    """Compares the pin at each release with the last one before it that can be read."""
    sheet = _Sheet(len(pins))
    earlier: Pinned | None = None
    what = "variant" if variant else "lane"
    for release, (before, pinned) in enumerate(zip([None, *pins], pins, strict=False)):
        sheet.release = release
        if pinned is None:
            if before:
                sheet.mark(None, Kind.PIN, "pin", Cell("removed", Trend.WORSE))
                sheet.note(None, Kind.PIN, Trend.WORSE, f"the {what} was removed")
            continue
        if release and before is None:
            state = "back" if earlier else "new"
            sheet.note(None, Kind.PIN, Trend.CHANGED, f"the {what} is {state}")
        if fault := _fault_of(pinned.store):
            sheet.unknown(Kind.PIN, "pin", fault)
            continue
        commits = between((earlier or pinned).commit, pinned.commit, pinned.store.project.results)
        _Step(sheet, earlier, pinned, commits).record()
        earlier = pinned
    return LaneTimeline(lane, variant, sheet.rows(), sheet.notes())


def _fault_of(store: StoreAt) -> str | None:
    try:
        if store.pin:
            return None
        return str(store.fault or f"{store.pin_file} is not a pin")
    except LanerunnerError as error:
        return str(error)


class _Sheet:
    """Collects a lane's rows and notes, one release after another."""

    def __init__(self, releases: int) -> None:
        self.release = 0
        self._releases = releases
        self._rows: dict[tuple[str | None, Kind, str], Row] = {}
        self._notes: dict[Note, list[str]] = {}
        self._lane: Lane | None = None
        self._golden_globs: list[tuple[str, GoldensOfGlob]] = []
        self.last: dict[Kind, Measures] = {}
        """The scores and the limits, as they were last known."""
        self.last_readable: dict[Kind, StoreAt] = {}
        """The last store whose waivers, and the last whose references, could be read."""

    def golden_globs(self, project: Project, lane: Lane) -> list[tuple[str, GoldensOfGlob]]:
        """The goldens of each `for_each` glob, with how their paths begin. They are kept until the spec changes."""
        if lane is not self._lane:
            self._lane, self._golden_globs = lane, []
            for goldens in GoldensOfGlob.in_lane(project, lane):
                for reach in goldens.reaches():
                    start = os.path.relpath(Glob.of(reach.pattern).base, project.root)
                    if start == ".":
                        start = ""
                    self._golden_globs.append((start, goldens))
        return self._golden_globs

    def mark(self, case: str | None, kind: Kind, name: str, cell: Cell, direction: int = 0) -> None:
        """Sets a row's cell for the current release."""
        row = self._rows.get((case, kind, name))
        if row is None:
            row = Row(case, kind, name, [None] * self._releases, direction)
        elif direction and direction != row.direction:
            row = Row(case, kind, name, row.cells, direction)
        self._rows[case, kind, name] = row
        row.cells[self.release] = cell

    def note(
        self, case: str | None, kind: Kind, trend: Trend, text: str, reasons: Sequence[str] = (), file: str = ""
    ) -> None:
        """Adds a note. Items of one case that changed alike, and for the same reasons, share one."""
        written = item = None
        if case:
            written, item = CaseId.parse(case)
        items = self._notes.setdefault(Note(self.release, written, kind, trend, text, tuple(reasons)), [])
        items += filter(None, [file or item])

    def unknown(self, kind: Kind, name: str, fault: object) -> None:
        self.mark(None, kind, name, Cell("unknown", Trend.UNKNOWN))
        self.note(None, kind, Trend.UNKNOWN, f"{name} unknown: {fault}")

    def rows(self) -> list[Row]:
        """A case's row for its bare entry is left out where other rows show the case."""
        shown = {CaseId.parse(row.case).written for row in self._rows.values() if row.case and row.kind is not Kind.PIN}
        rows = [row for row in self._rows.values() if row.kind is not Kind.PIN or row.case not in shown]
        return sorted(rows, key=lambda row: (row.case or "", _KINDS.index(row.kind)))

    def notes(self) -> list[Note]:
        return [note._replace(items=tuple(items)) for note, items in self._notes.items()]


class _Step:
    """Records one release, beside the one before it if there is one."""

    def __init__(self, sheet: _Sheet, earlier: Pinned | None, pinned: Pinned, commits: CommitRange) -> None:
        self._sheet, self._pinned, self._commits = sheet, pinned, commits
        self._is_first = earlier is None
        self._is_unchanged = earlier is not None and earlier.store is pinned.store and earlier.spec is pinned.spec
        self._old = (earlier or pinned).store
        self._new = pinned.store
        self._reasons = Reasons(self._old, self._new, commits)
        self._known: set[str] = set()
        """The cases, as written, that the earlier pin has."""
        if earlier:
            self._known = {CaseId.parse(name).written for name in self._old.entries}
        self._moved: Counter[str] = Counter()
        """By the id of a case as it is written: how many of its outputs moved."""
        self._edited: set[str] = set()
        """The cases, as written, whose limits have a note."""

    def record(self) -> None:
        parts = (
            (Kind.SCORE, "scores", self._scores),
            (Kind.SLOWDOWN, "slowdowns", self._slowdowns),
            (Kind.LIMIT, "limits", self._limits),
            (Kind.WAIVER, "waivers", self._waivers),
            (Kind.OUTPUT, "goldens", self._goldens),
            (Kind.PIN, "changes", self._entries),
        )
        for kind, name, part in parts:
            try:
                part()
            except LanerunnerError as fault:
                self._sheet.unknown(kind, name, fault)

    def _scores(self) -> None:
        if self._new.scores_fault:
            raise self._new.scores_fault
        scores = self._sheet.last.get(Kind.SCORE, {})
        if not self._is_unchanged:
            scores = scores_of(self._new, self._pinned.lane)
        for case, changes in self._compare(Kind.SCORE, scores).items():
            self._note_measures(case, Kind.SCORE, changes, self._reasons.of_scores(case) or self._entry_reasons(case))

    def _limits(self) -> None:
        if isinstance(self._pinned.spec, str):
            raise LanerunnerError(self._pinned.spec)
        limits = self._sheet.last.get(Kind.LIMIT, {})
        if not self._is_unchanged:
            limits = limits_of(self._new, self._pinned.spec)
        for case, changes in self._compare(Kind.LIMIT, limits).items():
            self._edited.add(CaseId.parse(case).written)
            self._note_measures(case, Kind.LIMIT, changes, self._entry_reasons(case))

    def _entry_reasons(self, case: str) -> list[str]:
        """The reasons given for a case's entry, or for the entries of its items."""
        names = self._entries_by_case.get(case, ())
        return list(dict.fromkeys(reason for name in names for reason in self._reasons.of_entry(name)))

    @cached_property
    def _entries_by_case(self) -> dict[str, list[str]]:
        """The ids of the entries, under their own id and under the id as it is written."""
        by_case: dict[str, list[str]] = {}
        for name in self._new.entries:
            for case in {name, CaseId.parse(name).written}:
                by_case.setdefault(case, []).append(name)
        return by_case

    def _compare(self, kind: Kind, measures: Measures) -> dict[str, list[tuple[Trend, str]]]:
        """Marks the measures, and says for each case how they changed since they were last known."""
        known = self._sheet.last.get(kind, {})
        self._sheet.last[kind] = measures
        changes: dict[str, list[tuple[Trend, str]]] = {}
        for (case, name), now in measures.items():
            was = known.get((case, name))
            trend = Trend.SAME
            if was:
                trend = now.trend_from(was)
            self._sheet.mark(case, kind, name, Cell(now.text, trend, now.value), now.direction)
            if was and trend is not Trend.SAME:
                changes.setdefault(case, []).append((trend, _moved(kind, name, was, now, trend)))
        for (case, name), was in known.items():
            if kind is Kind.LIMIT and (case, name) not in measures and case in self._entries_by_case:
                self._sheet.mark(case, kind, name, Cell("none", Trend.WORSE))
                changes.setdefault(case, []).append((Trend.WORSE, f"limit removed: {name} {was.text}"))
        return changes

    def _note_measures(self, case: str, kind: Kind, changes: list[tuple[Trend, str]], reasons: Sequence[str]) -> None:
        changes.sort(key=lambda change: _TRENDS.index(change[0]))
        trend = changes[0][0]
        if trend is Trend.WORSE:
            reasons = reasons or _NO_REASON
        self._sheet.note(case, kind, trend, "; ".join(text for _, text in changes), reasons)

    def _slowdowns(self) -> None:
        """Notes the references that were replaced with a reason, which accepts what their race found."""
        references = self._new.references
        old = self._sheet.last_readable.get(Kind.SLOWDOWN)
        self._sheet.last_readable[Kind.SLOWDOWN] = self._new
        if old is None:
            for case, reference in references.items():
                if _accepts_slowdown(reference):
                    self._accepted(case, [reference], Trend.CHANGED)
            return
        reasons = self._reasons
        if old is not self._old:
            reasons = Reasons(old, self._new, self._commits)
        for case, reference in references.items():
            if reference != old.references.get(case):
                steps = reasons.references(case)
                if case not in old.references:
                    steps = list(filter(_accepts_slowdown, steps))  # the first reference replaces none
                self._accepted(case, [step for step in steps if "reason" in step], Trend.WORSE)

    def _accepted(self, case: str, references: Sequence[Mapping[str, Any]], trend: Trend) -> None:
        amounts = []
        for reference in references:
            raced = str(reference.get("raced", ""))
            reasons = [str(reference["reason"])]
            slowdowns = _SLOWDOWN.findall(raced)
            if slowdowns:
                amounts += slowdowns
                self._sheet.note(case, Kind.SLOWDOWN, trend, f"accepted: {raced}", reasons)
            elif raced:
                self._sheet.note(case, Kind.SLOWDOWN, Trend.CHANGED, f"reference replaced: {raced}", reasons)
            else:
                self._sheet.note(case, Kind.SLOWDOWN, Trend.CHANGED, "reference replaced", reasons)
        if amounts:
            self._sheet.mark(case, Kind.SLOWDOWN, "slowdown", Cell(", ".join(amounts), trend))

    def _waivers(self) -> None:
        if self._new.record_fault:
            raise self._new.record_fault
        last = self._sheet.last_readable.get(Kind.WAIVER)
        self._sheet.last_readable[Kind.WAIVER] = self._new
        old = LaneRecord()
        if last and last.record:
            old = last.record
        new = self._new.record or LaneRecord()
        trends = {}
        for change in waiver_changes(old, new, set(new.waivers)):
            if change.case_id not in new.waivers:
                trend = Trend.BETTER
            elif change.needs_reason and last:
                trend = Trend.WORSE
            else:
                trend = Trend.CHANGED
            trends[change.case_id] = trend
            self._sheet.note(change.case_id, Kind.WAIVER, trend, change.text)
        for case, waiver in new.waivers.items():
            self._sheet.mark(case, Kind.WAIVER, "waived until", Cell(waiver.until, trends.get(case, Trend.SAME)))
        if last and last.record and self._new.record:
            for change in guard_changes([old], new):
                text = "; ".join(change.what)
                if change.needs_reason:
                    self._sheet.note(None, Kind.PIN, Trend.CHANGED, text, self._reasons.of_record() or _NO_REASON)
                else:
                    self._sheet.note(None, Kind.PIN, Trend.BETTER, text)

    def _goldens(self) -> None:
        lane = self._pinned.lane
        if self._is_first or not any("golden" in entry.details for entry in self._new.entries.values()):
            return
        if lane is None:
            raise LanerunnerError("only the spec says where they lie")
        defaults = {case.written_id for case in lane.cases if case.golden and case.golden.default is not None}
        ends = self._commits.earlier, self._commits.later
        for file, (written, item) in sorted(self._changed_goldens(lane).items()):
            if written not in self._known:
                continue
            before, after = (commit.entry(file) for commit in ends)
            reasons = self._reasons.of_golden(file)
            if before and after and before.digest == after.digest:
                continue  # only its mode changed
            stands_for_default = written in defaults and (not item or all(commit.entry(item) for commit in ends))
            if (before and after) or stands_for_default:
                self._moved[written] += 1
                self._sheet.note(written, Kind.OUTPUT, Trend.CHANGED, "golden moved", reasons or _NO_REASON, file)
            elif after:
                self._sheet.note(written, Kind.OUTPUT, Trend.CHANGED, "golden added", reasons, file)
            else:
                self._sheet.note(written, Kind.OUTPUT, Trend.WORSE, "golden removed", reasons, file)

    def _changed_goldens(self, lane: Lane) -> dict[str, CaseId]:
        changed = {}
        for start, goldens in self._sheet.golden_globs(self._new.project, lane):
            for file in self._commits.changed_files(start):
                if case_id := goldens.case_id(file):
                    changed[file] = case_id
        for case in lane.cases:
            path = case.golden and case.golden.path
            if path and path in self._commits.changed_files(path):
                changed[path] = CaseId.parse(case.id)
        return changed

    def _entries(self) -> None:
        old, new = self._old.pin, self._new.pin
        assert old and new
        if old is not new:
            for what in lane_changes(old, new):
                self._sheet.note(None, Kind.PIN, Trend.CHANGED, what)
            for change in entry_changes(old.entries, new.entries):
                name = str(change.case_id)
                self._entry(name, old.entries.get(name), new.entries.get(name), change)
        for name, entry in new.entries.items():
            written = CaseId.parse(name).written
            is_golden = "golden" in entry.details
            if entry.digest or is_golden:
                self._sheet.mark(written, Kind.OUTPUT, "output", self._output_cell(written, is_golden=is_golden))
            else:
                state = "pinned" if entry.pinned else "unpinned"
                self._sheet.mark(written, Kind.PIN, entry.check, Cell(state))

    def _output_cell(self, written: str, *, is_golden: bool) -> Cell:
        count = self._moved[written]
        if count == 1:
            return Cell("moved", Trend.CHANGED)
        if count:
            return Cell(f"{count} moved", Trend.CHANGED)
        if is_golden and self._pinned.lane is None:
            return Cell("unknown", Trend.UNKNOWN)
        if written in self._known:
            return Cell("same")
        return Cell("pinned")

    def _entry(self, name: str, old: PinEntry | None, new: PinEntry | None, change: Change) -> None:
        """Notes what changed in an entry, but for the scores and limits, which have notes of their own."""
        reasons = self._reasons.of_entry(name)
        written = CaseId.parse(name).written
        if old is None or new is None or not (old.pinned and new.pinned):
            lost = old is not None and old.pinned
            trend = Trend.WORSE if lost else Trend.CHANGED
            self._sheet.note(name, Kind.PIN, trend, change.what[0], reasons)
            return
        rest = [move.text for move in input_moves(old, new)]
        if written not in self._edited:
            rest += (move.text for move in spec_moves(old, new))
        if change.digests and "golden" not in {*old.details, *new.details}:
            self._moved[written] += 1
            self._sheet.note(
                name, Kind.OUTPUT, Trend.CHANGED, "; ".join(["output moved", *rest]), reasons or _NO_REASON
            )
        elif rest:
            self._sheet.note(name, Kind.PIN, Trend.CHANGED, "; ".join(rest), reasons)


def _accepts_slowdown(reference: Mapping[str, Any]) -> bool:
    return "reason" in reference and bool(_SLOWDOWN.search(str(reference.get("raced"))))


def _moved(kind: Kind, name: str, was: Measure, now: Measure, trend: Trend) -> str:
    """Says how a score or a limit moved, with all digits if the rounded values look the same."""
    before, after = was.text, now.text
    if before == after:
        before, after = repr(was.value), repr(now.value)
    if kind is Kind.SCORE:
        return f"{name} {before} -> {after}"
    verb = {Trend.WORSE: "loosened", Trend.BETTER: "tightened"}.get(trend, "changed")
    return f"limit {verb}: {name} {before} -> {after}"
