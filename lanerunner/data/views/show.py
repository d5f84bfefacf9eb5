"""Values and lists of findings, short enough for a message."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from lanerunner.data.formats.canonical import compact
from lanerunner.data.views.characters import told_apart, visible
from lanerunner.data.views.paths import MISSING
from lanerunner.units import CUT, plural

WIDTH = 100
LINES = 12


def clip(text: str, start: int = 0, width: int = WIDTH) -> str:
    clipped = text[start : start + width]
    if start:
        clipped = CUT + clipped
    if len(text) > start + width:
        clipped += CUT
    return clipped


def as_written(value: Any) -> str:
    """A whole value as JSON on one line."""
    if value is MISSING:
        return "nothing"
    return compact(value).decode()


def show(value: Any) -> str:
    if isinstance(value, str | list):
        value = value[: WIDTH + 1]
    return visible(clip(as_written(value)))


def show_pair(left: Any, right: Any, *, whole: bool = False) -> tuple[str, str]:
    """Two values, written so that their first difference is in sight."""
    texts = as_written(left), as_written(right)
    if not whole:
        texts = clip_pair(*texts)
    return told_apart(*texts)


def clip_pair(left: str, right: str) -> tuple[str, str]:
    common = common_length(left, right)
    start = 0
    if common > WIDTH - 20 and max(len(left), len(right)) > WIDTH:
        start = common - 30
    return clip(left, start), clip(right, start)


def common_length(left: Sequence[object], right: Sequence[object]) -> int:
    """How far two texts agree from their start."""
    unequal = (at for at, pair in enumerate(zip(left, right, strict=False)) if pair[0] != pair[1])
    return next(unequal, min(len(left), len(right)))


def outline(value: Any) -> str:
    """What kind of value this is, for a path that found nothing in it."""
    if type(value) is dict:
        if value:
            return f"an object with the keys {visible(clip(', '.join(value)))}"
        return "an empty object"
    if type(value) is list:
        return f"a list of {plural(len(value), 'element')}"
    return show(value)


def bounded(lines: Iterable[str], limit: int = LINES) -> list[str]:
    """The first lines, and a count of the rest."""
    lines = iter(lines)
    first = list(islice(lines, limit))
    more = sum(1 for _ in lines)
    if more:
        return [*first, f"and {more:,} more"]
    return first


def listed(headline: str, lines: Iterable[str]) -> str:
    """A headline with its findings indented below it."""
    return "\n  ".join([headline, *bounded(lines)])


def error_above_stack(lines: Sequence[str]) -> str | None:
    """The line of a command's output that stands above its last stack. Node and Java print the error there."""
    for at in reversed(range(len(lines) - 2)):
        if not _is_frame(lines[at]) and _is_frame(lines[at + 1]) and _is_frame(lines[at + 2]):
            return lines[at].strip()
    return None


def _is_frame(line: str) -> bool:
    return line[:1].isspace() and line.lstrip().startswith("at ")


def joined(findings: list[str], noun: str) -> str:
    """One finding as it is; several under a count."""
    if len(findings) == 1:
        return findings[0]
    return listed(plural(len(findings), noun), findings)
