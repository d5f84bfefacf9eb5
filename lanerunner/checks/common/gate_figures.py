"""Lays out a layered gate for the HTML report: a box for each layer, and an arrow for each pair that is crossed."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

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
    """An arrow runs along a track of its own in the gap above a layer, and passes other layers on their right."""
    row_of = {box["name"]: row for row, layer in enumerate(layers) for box in layer}
    drawable = [each for each in all_crossings if each["from"] in row_of and each["to"] in row_of]
    crossings = sorted(drawable, key=lambda each: (not each["new"], -each["new"] - each["accepted"]))[:MOST_ARROWS]
    crossings.sort(key=lambda each: row_of[each["from"]] - row_of[each["to"]])
    spans = [(row_of[each["from"]], row_of[each["to"]]) for each in crossings]
    tracks = Counter(gap for low, high in spans for gap in {low, min(high + 1, low)})
    needed = [[max(len(box["name"]) * _LETTER + 2 * _SPACE, 96) for box in layer] for layer in layers]
    width = max(360, *(sum(row) + _SPACE * (len(row) - 1) for row in needed))
    offenders = {each["from"] for each in crossings if each["new"]}
    boxes: dict[str, Box] = {}
    tops, y = [], 0.0
    for row, layer in enumerate(layers):
        y += _TRACK * (tracks[row] + 1) + 6 if tracks[row] else _SPACE * bool(row)
        tops.append(y)
        x, spare = 0.0, (width - sum(needed[row]) - _SPACE * (len(layer) - 1)) / len(layer)
        for box, least in zip(layer, needed[row], strict=True):
            boxes[box["name"]] = Box(box["name"], box["files"], x, y, least + spare, box["name"] in offenders)
            x += least + spare + _SPACE
        y += _HEIGHT

    ports = Counter(name for each in crossings for name in (each["from"], each["to"]))
    used: Counter[Any] = Counter()

    def port(name: str) -> float:
        used[name] += 1
        return boxes[name].x + boxes[name].width * (1 - used[name] / (ports[name] + 1))

    def track(gap: int) -> float:
        used[gap] += 1
        return tops[gap] - _TRACK * used[gap]

    arrows, right = [], float(width)
    for each, (low, high) in zip(crossings, spans, strict=True):
        start, end, level = port(each["from"]), port(each["to"]), track(low)
        points, label = [(start, tops[low]), (start, level)], ((start + end) / 2, level)
        if low - high > 1:
            right, upper = right + 2 * _TRACK, track(high + 1)
            points += [(right, level), (right, upper)]
            label, level = (right, (level + upper) / 2), upper
        tip, back = (tops[high], -9) if low == high else (tops[high] + _HEIGHT, 9)
        points += [(end, level), (end, tip + back)]
        head = [(end, tip), (end - 5, tip + back), (end + 5, tip + back)]
        title = f"{each['from']} imports {each['to']}: {each['new']} new, {each['accepted']} in the baseline"
        count = each["new"] or each["accepted"]
        arrows.append(Arrow(_joined(points), _joined(head), *label, count, not each["new"], title))
    values = {"boxes": list(boxes.values()), "arrows": arrows, "box_height": _HEIGHT, "height": y}
    return Figure("layers", {**values, "width": right + _TRACK, "left_out": len(drawable) - len(crossings)})


def _joined(points: list[tuple[float, float]]) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
