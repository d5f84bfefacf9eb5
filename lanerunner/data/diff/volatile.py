"""Values that change by themselves: times, temp paths, ids and the git revision."""

import json
import re
import time
from itertools import islice
from typing import Any, NamedTuple

from lanerunner.data.diff.differences import Difference, differences
from lanerunner.data.diff.lines import line_differences
from lanerunner.data.formats.values import is_number
from lanerunner.data.views.paths import MISSING, Steps


class Shape(NamedTuple):
    """A kind of volatile text, with the pattern and placeholder of a `redact` rule for it."""

    kind: str
    pattern: str
    placeholder: str


_WEEKDAY = "(?:[A-Z][a-z]{2},? )?"
PORT = Shape("a service's port", r"\b(?:127\.0\.0\.1|localhost):[3-6]\d{4}\b", "<service>")
SHAPES = (
    PORT,
    Shape("a time", r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?", "<time>"),
    # With its date, or the rule would last until midnight: as in HTTP, JavaScript, C, Go's logs and access logs.
    Shape("a time", _WEEKDAY + r"\d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d", "<time>"),
    Shape("a time", _WEEKDAY + r"[A-Z][a-z]{2} \d\d \d{4} \d\d:\d\d:\d\d", "<time>"),
    Shape("a time", _WEEKDAY + r"[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d(?:(?: [A-Z]+)? \d{4}\b)?", "<time>"),
    Shape("a time", r"\d{4}/\d\d/\d\d \d\d:\d\d:\d\d(?:\.\d+)?", "<time>"),
    Shape("a time", r"\d\d/[A-Z][a-z]{2}/\d{4}[: ]\d\d:\d\d:\d\d", "<time>"),
    Shape("a time", r"\b\d\d:\d\d:\d\d(?:[.,]\d+)?", "<time>"),
    Shape("a time", r"\b1\d{9}(?:\d{3}){0,3}(?:\.\d+)?\b", "<time>"),
    Shape("a time", r"\b\d+(?:\.\d+)? ?(?:ns|us|µs|ms|s|secs?|seconds)\b", "<duration>"),
    Shape("a temp path", r"(?:/[^\s/\"']+)*/(?:tmp|var/folders)/[^\s\"']+", "<temp>"),
    Shape("an id", r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b", "<id>"),
    Shape("an id", r"\b0x[0-9a-f]{6,16}\b", "<address>"),
    Shape("the git revision", r"\b[0-9a-f]{40}\b", "<revision>"),
    Shape("an id", r"\b[0-9a-f]{32}\b", "<id>"),
)
_KEY_WORDS = {
    "a time": "time timestamp ts date at ms ns us secs seconds elapsed duration took runtime latency started "
    "finished created updated generated now",
    "an id": "id uuid guid pid nonce",
    "the git revision": "commit revision rev git head",
}
_DATES = {
    "%Y-%m-%d": r"\d{4}-\d\d-\d\d",
    "%Y/%m/%d": r"\d{4}/\d\d/\d\d",
    "%d %b %Y": _WEEKDAY + r"\d\d [A-Z][a-z]{2} \d{4}",
    "%b %d %Y": _WEEKDAY + r"[A-Z][a-z]{2} \d\d \d{4}",
    "%d/%b/%Y": r"\d\d/[A-Z][a-z]{2}/\d{4}",
}
LOOKED_AT = 1000
"""Advice is drawn from this many differences at most."""
_LONGEST_VALUE = 2000


def todays_dates() -> dict[str, Shape]:
    """The usual spellings of today, here and in UTC, each with the shape of every other day's."""
    return {
        time.strftime(spelling, today): Shape("today's date", pattern, "<date>")
        for today in (time.localtime(), time.gmtime())
        for spelling, pattern in _DATES.items()
    }


def shapes_of_today(text: str) -> list[Shape]:
    """For each spelling of today's date in a text, the shape that covers it, with its time of day if it has one."""
    shapes = []
    for date, alone in todays_dates().items():
        at = text.find(date)
        if at < 0:
            continue
        around = text[max(0, at - 40) : at + 60]
        covering = (shape for shape in SHAPES if any(date in match for match in re.findall(shape.pattern, around)))
        shapes.append(next(covering, alone))
    return list(dict.fromkeys(shapes))


def shapes_between(old: str, new: str) -> list[Shape]:
    """The shapes that account for all the difference between two texts; none if something else differs too."""
    needed = []
    for shape in SHAPES:
        if re.findall(shape.pattern, old) != re.findall(shape.pattern, new):
            needed.append(shape)
            old = re.sub(shape.pattern, shape.placeholder, old)
            new = re.sub(shape.pattern, shape.placeholder, new)
    if old == new:
        return needed
    return []


def kind_of(change: Difference) -> str | None:
    """What a changed field looks like, by its two values or else by its name."""
    if not all(is_number(value) or isinstance(value, str) for value in (change.old, change.new)):
        return None
    shapes = _shapes_of(change)
    if shapes:
        return shapes[0].kind
    key = next((step for step in reversed(change.place) if isinstance(step, str)), "")
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", key)
    for kind, endings in _KEY_WORDS.items():
        if words and words[-1].lower() in endings.split():
            return kind
    return None


def _shapes_of(change: Difference) -> list[Shape]:
    return shapes_between(str(change.old)[:_LONGEST_VALUE], str(change.new)[:_LONGEST_VALUE])


def quoted(text: str) -> str:
    """A YAML scalar that reads back as this text, in a flow list too."""
    if re.fullmatch(r"[A-Za-z_$][\w$./-]*", text, re.ASCII) and text.lower() not in ("null", "true", "false"):
        return text
    if text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return json.dumps(text)


def shapes_in_keys(old: Any, new: Any) -> list[Shape]:
    """The shapes by which a key that went differs from one that came in its place."""
    removed: dict[Steps, list[str]] = {}
    added: dict[Steps, list[str]] = {}
    for place, before, after, _ in islice(differences(old, new), LOOKED_AT):
        if not place or not isinstance(place[-1], str):
            continue
        key = place[-1][:_LONGEST_VALUE]
        if before is MISSING:
            added.setdefault(place[:-1], []).append(key)
        elif after is MISSING:
            removed.setdefault(place[:-1], []).append(key)
    seen: set[Shape] = set()
    for holder, keys in removed.items():
        pairs = zip(keys, added.get(holder, ()), strict=False)
        shapes = {shape for pair in pairs for shape in shapes_between(*pair)}
        if not any(_would_merge(shape, keys) for shape in shapes):
            seen |= shapes
    return [shape for shape in SHAPES if shape in seen]


def _would_merge(shape: Shape, keys: list[str]) -> bool:
    """Whether a rule for this shape would make one key of two, which `redact` refuses."""
    return len({re.sub(shape.pattern, "", key) for key in keys}) < len(keys)


def shapes_in_lines(old: str, new: str) -> list[Shape]:
    """The shapes by which the changed lines of two texts differ."""
    lines = islice(line_differences(old, new), LOOKED_AT)
    seen = {shape for line in lines for shape in _shapes_of(line)}
    return [shape for shape in SHAPES if shape in seen]
