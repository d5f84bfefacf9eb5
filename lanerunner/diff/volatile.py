"""Values that change by themselves (times, temp paths, ids, the git revision), and the view keys that drop them."""

import json
import re
from itertools import islice
from typing import Any, NamedTuple

from lanerunner.diff.differences import Difference, as_json, differences, line_differences
from lanerunner.formats.decode import loose_text
from lanerunner.formats.values import is_number
from lanerunner.lane import Subject, ViewSpec
from lanerunner.views.paths import show_path
from lanerunner.views.view import format_for


class Shape(NamedTuple):
    kind: str
    pattern: str
    placeholder: str


SHAPES = (
    Shape("a time", r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?", "<time>"),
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
_LOOKED_AT = 1000


def shapes_between(old: str, new: str) -> list[Shape]:
    """The shapes that account for all the difference between two texts; none if something else differs too."""
    needed = []
    for shape in SHAPES:
        if re.findall(shape.pattern, old) != re.findall(shape.pattern, new):
            needed.append(shape)
            old, new = re.sub(shape.pattern, shape.placeholder, old), re.sub(shape.pattern, shape.placeholder, new)
    return needed if old == new else []


def kind_of(change: Difference) -> str | None:
    """What a changed field looks like, by its two values or else by its name."""
    if not all(is_number(value) or isinstance(value, str) for value in (change.old, change.new)):
        return None
    if shapes := shapes_between(str(change.old)[:2000], str(change.new)[:2000]):
        return shapes[0].kind
    key = next((step for step in reversed(change.place) if isinstance(step, str)), "")
    last_word = (re.findall(r"[A-Z]?[a-z]+|[A-Z]+", key) or [""])[-1].lower()
    return next((kind for kind, words in _KEY_WORDS.items() if last_word in words.split()), None)


def quoted(text: str) -> str:
    """A YAML scalar that reads back as this text, in a flow list too."""
    if re.fullmatch(r"[A-Za-z_$][\w$./-]*", text, re.ASCII) and text.lower() not in ("null", "true", "false"):
        return text
    return "'" + text.replace("'", "''") + "'" if text.isprintable() else json.dumps(text)


def advice(old: bytes, new: bytes, subject: Subject) -> str | None:
    """The `strip` or `redact` line that would mend those differences that look volatile."""
    spec = subject.view
    if spec.format == "bytes":
        return None
    name = next(iter(subject.patterns), "")
    format = format_for(spec, name, data=False)
    is_data = format not in ("bytes", "text")
    values = as_json(old, new) if is_data or format_for(spec, name, data=True) == "json" else None
    if values and isinstance(values[0], dict | list):
        return _strip_advice(*values, spec)
    if values and is_data and not isinstance(values[0], str):
        return None
    return _redact_advice(loose_text(old), loose_text(new), spec)


def _strip_advice(old: Any, new: Any, spec: ViewSpec) -> str | None:
    changes = islice(differences(old, new), _LOOKED_AT)
    kinds = {show_path(c.place, any_index=True): kind for c in changes if c.place and (kind := kind_of(c))}
    if not kinds:
        return None
    looks = "; ".join(f"{path} looks like {kind}" for path, kind in islice(kinds.items(), 5))
    return f"{looks}. If so, give the case: strip: [{', '.join(map(quoted, [*(spec.strip or ()), *kinds]))}]"


def _redact_advice(old: str, new: str, spec: ViewSpec) -> str | None:
    lines = islice(line_differences(old, new), _LOOKED_AT)
    seen = {shape for line in lines for shape in shapes_between(str(line.old)[:2000], str(line.new)[:2000])}
    shapes = [shape for shape in SHAPES if shape in seen]
    if not shapes:
        return None
    pairs = [(rule.pattern, rule.replacement) for rule in spec.redact or ()]
    pairs += [(shape.pattern, shape.placeholder) for shape in shapes]
    rules = ", ".join(f"{{pattern: {quoted(pattern)}, with: {quoted(placeholder)}}}" for pattern, placeholder in pairs)
    looks = " and ".join(dict.fromkeys(shape.kind for shape in shapes))
    return f"that looks like {looks}. If so, give the case: redact: [{rules}]"
