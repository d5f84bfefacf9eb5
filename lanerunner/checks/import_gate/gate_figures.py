"""Lays out a layered gate for the HTML report: a box for each layer, and an arrow for each pair that is crossed."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lanerunner.checks.common.base import Details, Figure

MOST_ARROWS = 12
_HEIGHT, _SPACE, _TRACK, _LETTER = 44, 12, 18, 8


class Box(NamedTuple):
    name: str
    files: int
    x: float
    y: float
    width: float
    offends: bool


class Arrow(NamedTuple):
    points: str
    head: str
    x: float  # of its label
    y: float
    imports: int
    accepted: bool
    title: str


def layers_figure(layers: Sequence[Sequence[Details]], all_crossings: Sequence[Details]) -> Figure:
    """Draws the layers, and the crossings with the most new imports."""
    row_of = {box["name"]: row for row, layer in enumerate(layers) for box in layer}
    drawable = [crossing for crossing in all_crossings if crossing["from"] in row_of and crossing["to"] in row_of]
    crossings = sorted(drawable, key=_rank)[:MOST_ARROWS]
    crossings.sort(key=lambda crossing: row_of[crossing["from"]] - row_of[crossing["to"]])
    drawing = _Drawing(layers, crossings, row_of)
    arrows = [drawing.arrow(crossing) for crossing in crossings]
    values = {
        "boxes": list(drawing.boxes.values()),
        "arrows": arrows,
        "box_height": _HEIGHT,
        "height": drawing.height,
        "width": drawing.right + _TRACK,
        "left_out": len(drawable) - len(crossings),
    }
    return Figure("layers", values)


def _rank(crossing: Details) -> tuple[bool, int]:
    """Sorts the crossings with new imports first, and then those with the most imports."""
    return not crossing["new"], -crossing["new"] - crossing["accepted"]


class _Drawing:
    """Places the boxes, then the arrows.

    An arrow runs along a track of its own in the gap above a layer, and passes other layers on their right.
    """

    def __init__(
        self, layers: Sequence[Sequence[Details]], crossings: Sequence[Details], row_of: dict[str, int]
    ) -> None:
        self._row_of = row_of
        self._ports = Counter(name for crossing in crossings for name in (crossing["from"], crossing["to"]))
        self._used_ports: Counter[str] = Counter()
        self._used_tracks: Counter[int] = Counter()
        self._tops: list[float] = []
        self.boxes: dict[str, Box] = {}
        self.height = 0.0
        tracks: Counter[int] = Counter()  # how many run in the gap above each row
        for crossing in crossings:
            low, high = row_of[crossing["from"]], row_of[crossing["to"]]
            tracks.update({low, min(high + 1, low)})
        offenders = {crossing["from"] for crossing in crossings if crossing["new"]}
        self.right = float(max(360, *map(_row_width, layers)))
        for row, layer in enumerate(layers):
            if tracks[row]:
                self.height += _TRACK * (tracks[row] + 1) + 6
            elif row:
                self.height += _SPACE
            self._add_row(layer, offenders)

    def _add_row(self, layer: Sequence[Details], offenders: set[str]) -> None:
        spare = (self.right - _row_width(layer)) / len(layer)
        x = 0.0
        for box in layer:
            name = box["name"]
            width = _box_width(name) + spare
            self.boxes[name] = Box(name, box["files"], x, self.height, width, name in offenders)
            x += width + _SPACE
        self._tops.append(self.height)
        self.height += _HEIGHT

    def arrow(self, crossing: Details) -> Arrow:
        source, reached = crossing["from"], crossing["to"]
        low, high = self._row_of[source], self._row_of[reached]
        start, end = self._next_port(source), self._next_port(reached)
        level = self._next_track(low)
        points = [(start, self._tops[low]), (start, level)]
        label = (start + end) / 2, level
        if low - high > 1:
            self.right += 2 * _TRACK
            upper = self._next_track(high + 1)
            points += [(self.right, level), (self.right, upper)]
            label = self.right, (level + upper) / 2
            level = upper
        if low == high:
            tip, base = self._tops[high], self._tops[high] - 9
        else:
            tip, base = self._tops[high] + _HEIGHT, self._tops[high] + _HEIGHT + 9
        points += [(end, level), (end, base)]
        head = [(end, tip), (end - 5, base), (end + 5, base)]
        new, accepted = crossing["new"], crossing["accepted"]
        title = f"{source} imports {reached}: {new} new, {accepted} in the baseline"
        return Arrow(_joined(points), _joined(head), *label, new or accepted, not new, title)

    def _next_port(self, name: str) -> float:
        """Where the next arrow touches a box."""
        self._used_ports[name] += 1
        box = self.boxes[name]
        return box.x + box.width * (1 - self._used_ports[name] / (self._ports[name] + 1))

    def _next_track(self, row: int) -> float:
        """The height of the next free track above a row."""
        self._used_tracks[row] += 1
        return self._tops[row] - _TRACK * self._used_tracks[row]


def _box_width(name: str) -> int:
    return max(len(name) * _LETTER + 2 * _SPACE, 96)


def _row_width(layer: Sequence[Details]) -> int:
    return sum(_box_width(box["name"]) for box in layer) + _SPACE * (len(layer) - 1)


def _joined(points: list[tuple[float, float]]) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
