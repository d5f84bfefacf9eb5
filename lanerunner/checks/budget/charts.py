"""A budget's charts for the HTML report."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from lanerunner.budget.profiles.growth import Growth
from lanerunner.budget.race_text import percent
from lanerunner.budget.records import Measurement
from lanerunner.checks.common.base import Details, Figure
from lanerunner.units import show_duration, show_size


class Bar(NamedTuple):
    label: str
    total: str
    parts: list[tuple[str, str, float]]
    """Each part's kind, its figure, and its share of the chart in percent."""
    limit: float | None
    """Where the limit stands, in percent."""


def figures(details: Details) -> Iterator[Figure]:
    """The rounds of each race, and the bars of fixed limits. Beside a race alone, those would only mislead."""
    for key in ("race", "memory_race"):
        if key in details:
            yield Figure("race", _plot(details[key]))
    if entries := details.get("race", {}).get("profile"):
        functions = [Growth(**entry) for entry in entries]
        scale = 100 / max(growth.after for growth in functions)
        yield Figure("functions", {"functions": functions, "scale": scale, "show": show_duration})
    if "measurement" in details and ("race" not in details or details.keys() & {"wall_ms", "cpu_ms", "memory_bytes"}):
        yield Figure("budget", {"bars": _bars(details)})


def _plot(race: Details) -> dict[str, Any]:
    """Places are percentages of the plot, from its left and its top. A very wide interval is cut at the edges."""
    ratios, limit = race["ratios"], race["limit"]
    least, most = min(*ratios, 1, limit), max(*ratios, 1, limit)
    reach = most - least or 0.01
    least = max(min(least, race["low"]), least - reach)
    most = min(max(most, race["high"]), most + reach)

    def height(ratio: float) -> float:
        return round(min(max(92 - 84 * (ratio - least) / (most - least or 1), 0), 100), 2)

    return {
        "summary": race["summary"],
        "points": [
            (round(100 * (number - 0.5) / len(ratios), 2), height(ratio), f"round {number}: {percent(ratio)}")
            for number, ratio in enumerate(ratios, 1)
        ],
        **{name: height(race[name]) for name in ("ratio", "low", "high", "limit")},
        "same": height(1),
        "limit_text": percent(limit),
        "interval_text": f"{percent(race['low'])} to {percent(race['high'])}",
    }


def _bars(details: Details) -> list[Bar]:
    """Where the wall time went, here and on the reference machine, and each other limit."""
    run = Measurement(**details["measurement"])
    runs = {"this run": run}
    if details.get("reference"):
        runs["reference"] = Measurement(**details["reference"]["measurement"])
    wall = details.get("wall_ms", 0) / 1000
    reported = details.get("reported")
    limit = wall if wall and reported is None else None
    scale = 100 / (max(limit or 0, *(measured.wall for measured in runs.values())) * 1.02)
    chart = [
        Bar(label, _of(show_duration, measured.wall, limit), _split(measured, scale), limit and limit * scale)
        for label, measured in runs.items()
    ]
    others: tuple[tuple[str, Any, Any, Callable[[float], str]], ...] = (
        ("reported", reported, wall, show_duration),
        ("CPU", run.cpu, details.get("cpu_ms", 0) / 1000, show_duration),
        ("memory", run.memory, details.get("memory_bytes"), show_size),
    )
    for label, used, most, show in others:
        if used is not None and most:
            share = 100 / (max(used, most) * 1.02)
            chart.append(Bar(label, _of(show, used, most), [("used", show(used), used * share)], most * share))
    return chart


def _of(show: Callable[[float], str], used: float, limit: float | None) -> str:
    if limit:
        return f"{show(used)} of {show(limit)}"
    return show(used)


def _split(run: Measurement, scale: float) -> list[tuple[str, str, float]]:
    parts = {"running": run.active - run.waiting, "waiting": run.waiting, "disk": run.disk, "asleep": run.asleep or 0.0}
    return [(kind, show_duration(seconds), seconds * scale) for kind, seconds in parts.items() if seconds > 0.0005]
