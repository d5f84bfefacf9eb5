"""Values and lists of findings, short enough for a message."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from lanerunner.formats.canonical import compact
from lanerunner.units import CUT, plural
from lanerunner.views.characters import told_apart, visible
from lanerunner.views.paths import MISSING

WIDTH = 100
LINES = 12


def clip(text: str, start: int = 0, width: int = WIDTH) -> str:
    return (CUT if start else "") + text[start : start + width] + (CUT if len(text) > start + width else "")


def _written(value: Any) -> str:
    return "nothing" if value is MISSING else compact(value).decode()


def show(value: Any) -> str:
    return visible(clip(_written(value[: WIDTH + 1] if isinstance(value, str | list) else value)))


def show_pair(left: Any, right: Any, *, whole: bool = False) -> tuple[str, str]:
    """Two values, written so that their first difference is in sight."""
    texts = _written(left), _written(right)
    return told_apart(*(texts if whole else clip_pair(*texts)))


def clip_pair(left: str, right: str) -> tuple[str, str]:
    common = common_length(left, right)
    start = common - 30 if common > WIDTH - 20 and max(len(left), len(right)) > WIDTH else 0
    return clip(left, start), clip(right, start)


def common_length(left: Sequence[object], right: Sequence[object]) -> int:
    """How far two texts agree from their start."""
    unequal = (at for at, pair in enumerate(zip(left, right, strict=False)) if pair[0] != pair[1])
    return next(unequal, min(len(left), len(right)))


def outline(value: Any) -> str:
    """What kind of value this is, for a path that found nothing in it."""
    if type(value) is dict:
        return f"an object with the keys {visible(clip(', '.join(value)))}" if value else "an empty object"
    return f"a list of {plural(len(value), 'element')}" if type(value) is list else show(value)


def bounded(lines: Iterable[str], limit: int = LINES) -> list[str]:
    """The first lines, and a count of the rest."""
    lines = iter(lines)
    first = list(islice(lines, limit))
    more = sum(1 for _ in lines)
    return [*first, f"and {more:,} more"] if more else first


def listed(headline: str, lines: Iterable[str]) -> str:
    """A headline with its findings indented below it."""
    return "\n  ".join([headline, *bounded(lines)])


def joined(findings: list[str], noun: str) -> str:
    """One finding as it is; several under a count."""
    return findings[0] if len(findings) == 1 else listed(plural(len(findings), noun), findings)
