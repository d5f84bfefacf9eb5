"""What `history` found, and its forms as a table, as Markdown and as data."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from lanerunner.reports.groups import first_names
from lanerunner.reports.templating import markdown_text

LEGEND = "! marks what is worse than at the release before"
_NAMED_ITEMS = 3


class Trend(StrEnum):
    """How something compares with the release before."""

    WORSE = "worse"
    UNKNOWN = "unknown"
    """A file of that release can't be read."""
    CHANGED = "changed"
    BETTER = "better"
    SAME = "same"


class Kind(StrEnum):
    """What a row or a note is about. Rows come in this order."""

    SCORE = "score"
    SLOWDOWN = "slowdown"
    LIMIT = "limit"
    WAIVER = "waiver"
    OUTPUT = "output"
    PIN = "pin"


class Release(NamedTuple):
    name: str
    """A tag, or HEAD."""
    commit: str


class Cell(NamedTuple):
    text: str
    trend: Trend = Trend.SAME
    value: float | None = None


class Row(NamedTuple):
    """One thing about a case, or about a whole lane, at each release."""

    case: str | None
    kind: Kind
    name: str
    cells: list[Cell | None]
    direction: int = 0
    """1 if higher values are better, -1 if lower ones are, and 0 if nothing says."""

    @property
    def title(self) -> str:
        if self.kind is Kind.LIMIT:
            return f"limit: {self.name}"
        return self.name


class Note(NamedTuple):
    """What changed at one release, and why."""

    release: int
    case: str | None
    kind: Kind
    trend: Trend
    text: str
    reasons: tuple[str, ...] = ()
    items: tuple[str, ...] = ()
    """The items of a `for_each`, or the goldens, that it is about."""

    @property
    def summary(self) -> str:
        if self.items:
            return f"{self.text}: {first_names(self.items, _NAMED_ITEMS)}"
        return self.text


class LaneTimeline(NamedTuple):
    lane: str
    variant: str | None
    rows: list[Row]
    notes: list[Note]

    @property
    def name(self) -> str:
        if self.variant:
            return f"{self.lane}@{self.variant}"
        return self.lane

    def address(self, case: str | None) -> str:
        if case:
            return f"{self.name}:{case}"
        return self.name


class Timeline(NamedTuple):
    releases: list[Release]
    """Oldest first."""
    lanes: list[LaneTimeline]
    warnings: list[str]

    def without_first_release(self) -> "Timeline":
        """Hides the first release. What changed since then is still said at the next."""
        lanes = []
        for lane in self.lanes:
            rows = [row._replace(cells=row.cells[1:]) for row in lane.rows if any(row.cells[1:])]
            notes = [note._replace(release=note.release - 1) for note in lane.notes if note.release]
            lanes.append(lane._replace(rows=rows, notes=notes))
        return self._replace(releases=self.releases[1:], lanes=lanes)

    def notes_by_release(self) -> Iterator[tuple[Release, list[tuple[LaneTimeline, Note]]]]:
        """Each release that has notes, with the worse ones first."""
        found: list[list[tuple[LaneTimeline, Note]]] = [[] for _ in self.releases]
        for trend in Trend:
            for lane in self.lanes:
                for note in lane.notes:
                    if note.trend is trend:
                        found[note.release].append((lane, note))
        return ((release, notes) for release, notes in zip(self.releases, found, strict=True) if notes)


def as_text(timeline: Timeline) -> str:
    """The table, and below it the notes. The newest come last, where a terminal shows them."""
    table = _table(timeline)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    lines += ["", LEGEND]
    for release, notes in timeline.notes_by_release():
        lines += ["", release.name]
        for lane, note in notes:
            mark = "!" if note.trend is Trend.WORSE else " "
            lines.append(_one_line(f"{mark} {lane.address(note.case)}: {note.summary}"))
            lines += (_one_line(f"    reason: {reason}") for reason in note.reasons)
    lines += (f"\nwarning: {warning}" for warning in timeline.warnings)
    return "\n".join(lines)


def as_markdown(timeline: Timeline) -> str:
    table = [[markdown_text(text) for text in row] for row in _table(timeline)]
    table.insert(1, ["---"] * len(table[0]))
    lines = ["## History", "", *(f"| {' | '.join(row)} |" for row in table), "", f"{LEGEND}."]
    lines += (f"\nwarning: {markdown_text(warning)}" for warning in timeline.warnings)
    for release, notes in reversed(list(timeline.notes_by_release())):
        lines += ["", f"### {markdown_text(release.name)}", ""]
        for lane, note in notes:
            mark = "! " if note.trend is Trend.WORSE else ""
            lines.append(f"- {mark}**{markdown_text(lane.address(note.case))}**: {markdown_text(note.summary)}")
            lines += (f"  - reason: {markdown_text(reason)}" for reason in note.reasons)
    return "\n".join(lines)


def _table(timeline: Timeline) -> list[list[str]]:
    table = [["lane:case", "what", *(release.name for release in timeline.releases)]]
    for lane in timeline.lanes:
        for row in lane.rows:
            table.append([_one_line(lane.address(row.case)), _one_line(row.title), *map(_cell_text, row.cells)])
    return table


def _cell_text(cell: Cell | None) -> str:
    if cell is None:
        return "-"
    if cell.trend is Trend.WORSE:
        return _one_line(f"{cell.text} !")
    return _one_line(cell.text)


def _one_line(text: str) -> str:
    return text.replace("\n", " ")


def as_data(timeline: Timeline) -> dict[str, Any]:
    releases = timeline.releases
    return {
        "version": 1,
        "releases": [release._asdict() for release in releases],
        "lanes": [
            {
                "lane": lane.lane,
                "variant": lane.variant,
                "rows": list(map(_row_data, lane.rows)),
                "changes": [_note_data(note, releases) for note in lane.notes],
            }
            for lane in timeline.lanes
        ],
        "warnings": timeline.warnings,
    }


def _row_data(row: Row) -> dict[str, Any]:
    cells = [cell and cell._asdict() for cell in row.cells]
    return {"case_id": row.case, "kind": row.kind, "name": row.name, "cells": cells}


def _note_data(note: Note, releases: Sequence[Release]) -> dict[str, Any]:
    fields = note._asdict() | {"release": releases[note.release].name}
    return {"case_id": fields.pop("case"), **fields}
