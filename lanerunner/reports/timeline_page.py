"""`history --html`: one self-contained page, with no script. What got worse comes first."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from lanerunner.reports.templating import fill
from lanerunner.reports.timeline import Cell, Kind, LaneTimeline, Note, Row, Timeline, Trend
from lanerunner.version import __version__

WIDTH, HEIGHT, _MARGIN = 240, 48, 6
_LOSSES_SHOWN = 12


class Point(NamedTuple):
    x: float
    y: float
    release: str
    cell: Cell


class Chart(NamedTuple):
    """One score at each release that has it."""

    row: Row
    points: list[Point]
    path: str
    """For SVG. It breaks where a release lacks the score."""

    @property
    def best(self) -> Point:
        """The point with the best score; of several, the latest."""
        return max(reversed(self.points), key=lambda point: self.row.direction * (point.cell.value or 0))

    @property
    def loss(self) -> float:
        """How far the last score is from the best, as a share of the larger of the two."""
        best, last = self.best.cell.value or 0, self.points[-1].cell.value or 0
        return abs(best - last) / (max(abs(best), abs(last)) or 1)


class Square(NamedTuple):
    """A lane at one release, in the overview."""

    style: str
    worse: int


class LaneView(NamedTuple):
    lane: LaneTimeline
    anchor: str
    charts: list[Chart]
    squares: list[Square]


def render(timeline: Timeline) -> str:
    names = [release.name for release in timeline.releases]
    views = [
        LaneView(lane, f"lane-{number}", list(_charts(lane, names)), _squares(lane, len(names)))
        for number, lane in enumerate(timeline.lanes)
    ]
    views.sort(key=lambda view: [-square.worse for square in reversed(view.squares)])
    worse: list[list[tuple[LaneView, Note]]] = [[] for _ in names]
    for view in views:
        for note in view.lane.notes:
            if note.trend is Trend.WORSE:
                worse[note.release].append((view, note))
    for notes in worse:
        notes.sort(key=lambda one: list(Kind).index(one[1].kind))
    losses = sorted(_losses(views), key=lambda one: -one[1].loss)
    return fill(
        "lanerunner.reports",
        "history.html.j2",
        timeline=timeline,
        names=names,
        views=views,
        worse=worse,
        losses=losses,
        losses_shown=_LOSSES_SHOWN,
        stretches=lambda row: _stretches(row, names),
        width=WIDTH,
        height=HEIGHT,
        version=__version__,
    )


def _losses(views: list[LaneView]) -> Iterator[tuple[LaneView, Chart]]:
    """For each case that is still there, the score that is furthest from its best, if any falls short."""
    for view in views:
        short = [chart for chart in view.charts if chart.row.cells[-1] and chart.loss]
        for _, charts in groupby(short, lambda chart: chart.row.case):
            yield view, max(charts, key=lambda chart: chart.loss)


def _charts(lane: LaneTimeline, names: list[str]) -> Iterator[Chart]:
    for row in lane.rows:
        values = [cell.value for cell in row.cells if cell and cell.value is not None]
        if row.kind is not Kind.SCORE or not values:
            continue
        low, spread = min(values), max(values) - min(values)
        points, path, pen = [], [], "M"
        for number, cell in enumerate(row.cells):
            if cell is None or cell.value is None:
                pen = "M"
                continue
            x = _MARGIN + _share(number, len(names) - 1) * (WIDTH - 2 * _MARGIN)
            y = HEIGHT - _MARGIN - _share(cell.value - low, spread) * (HEIGHT - 2 * _MARGIN)
            points.append(Point(round(x), round(y), names[number], cell))
            path.append(f"{pen}{x:.0f} {y:.0f}h0")
            pen = "L"
        yield Chart(row, points, "".join(path))


def _share(part: float, whole: float) -> float:
    """How far along an axis a point lies. On an axis without a range, that is the middle."""
    if not whole:
        return 0.5
    return part / whole


def _squares(lane: LaneTimeline, releases: int) -> list[Square]:
    counts = Counter((note.release, note.trend) for note in lane.notes)
    squares = []
    for release in range(releases):
        is_present = any(row.cells[release] for row in lane.rows)
        unchanged = Trend.SAME if is_present else "absent"
        style = next((trend for trend in Trend if counts[release, trend]), unchanged)
        squares.append(Square(style, counts[release, Trend.WORSE]))
    return squares


def _stretches(row: Row, names: list[str]) -> Iterator[tuple[str, Cell]]:
    """A row's cells with their releases, without those that only repeat the one before."""
    for _, stretch in groupby(zip(names, row.cells, strict=True), lambda one: one[1] and one[1].text):
        for number, (name, cell) in enumerate(stretch):
            if cell and cell.text != "same" and (number == 0 or cell.trend is not Trend.SAME):
                yield name, cell
