"""The steps of a data view after decoding: select, fields, strip, redact, unordered.

The value is freshly parsed and belongs to the view, so steps change it in place.
"""

import os
import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

from lanerunner.data.formats.canonical import canonical
from lanerunner.data.views.anchors import Anchors
from lanerunner.data.views.paths import MISSING, Steps, query, show_path, with_leaves
from lanerunner.data.views.patterns import Pattern
from lanerunner.data.views.show import outline, show
from lanerunner.data.views.variables import filled_pattern, filled_text, strings_in
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.places import Places
from lanerunner.lane import Redaction, ViewSpec

ROOT = "$LANE_ROOT"
"""In a redact pattern, the root's path. As a regular expression it could match nothing."""


class Reshaped(NamedTuple):
    value: Any
    idle: set[str]
    """The rules that matched nothing."""
    unanchored: dict[str, str]
    """By its path, why a field is `[]` whatever the data holds."""


def reshape(value: Any, spec: ViewSpec, name: str, places: Places, *, archive: bool = False) -> Reshaped:
    idle: set[str] = set()
    unanchored: dict[str, str] = {}
    if spec.select:
        selected = query(spec.select, places).get(value)
        if selected is MISSING:
            raise _nothing_in(value, f"select: {spec.select} matches nothing in {name}")
        value = selected
    if spec.fields:
        unanchored = _unanchored(value, spec.fields, places)
        value = _project(value, spec.fields, name, places)
    if (spec.strip or spec.unordered) and (spec.fields or not query(spec.select or "$").singular):
        value = with_leaves(value, lambda leaf: leaf)  # overlapping matches would be changed twice
    if spec.strip:
        members = archive and not (spec.select or spec.fields)
        idle |= {f"strip rule {rule}" for rule in _strip(value, spec.strip, members, places)}
    if spec.redact:
        value, unmatched = redact(value, spec.redact, places)
        idle |= unmatched
    if spec.unordered:
        idle |= {f"unordered path {path}" for path in _sort(value, spec.unordered, places)}
    return Reshaped(value, idle, unanchored)


def _unanchored(value: Any, fields: Mapping[str, str], places: Places) -> dict[str, str]:
    gaps = {}
    elements = value if type(value) is list else [value]
    for field, path in fields.items():
        compiled = query(path, places)
        if compiled.singular or any(map(compiled.find, elements)):
            continue
        anchors = Anchors(compiled.text)
        for element in elements:
            anchors.see(element)
        gap = anchors.gap()
        if gap:
            gaps[path] = f"fields: {field} is empty, since {path} can't be found: {gap}"
    return gaps


def _project(value: Any, fields: Mapping[str, str], name: str, places: Places) -> Any:
    """Applies `fields` to a value, or to each element of a list."""
    queries = {path: query(path, places) for path in fields.values()}

    def rebuild(element: Any, place: Steps) -> dict[str, Any]:
        rebuilt = {}
        for field, path in fields.items():
            found = queries[path].get(element)
            if found is MISSING and queries[path].singular:
                raise _nothing_in(element, f"fields: {field}: {path} matches nothing in {show_path(place)} of {name}")
            rebuilt[field] = [] if found is MISSING else found
        return rebuilt

    if type(value) is list:
        return [rebuild(row, (index,)) for index, row in enumerate(value)]
    return rebuild(value, ())


def _strip(value: Any, rules: Iterable[str], members: bool, places: Places) -> set[str]:
    """Drops what the rules name, and returns the rules that matched nothing.

    All paths are matched before anything is dropped, so the order of rules doesn't matter.

    Among an archive's `members`, the name of a field never drops a member that happens to have it too.
    """
    name_of = {rule: filled_text(rule, places) for rule in rules if not is_path(rule)}
    names = set(name_of.values())
    matches_by_rule = {rule: query(rule, places).find(value) for rule in rules if is_path(rule)}
    _drop_places(value, [place for matches in matches_by_rule.values() for place, _ in matches])

    fields: set[str] = set()
    if members:
        fields = _drop_names(list(value.values()), names)
    dropped = fields | _drop_names(value, names - fields)
    idle_paths = {rule for rule, matches in matches_by_rule.items() if not matches}
    return idle_paths | {rule for rule, name in name_of.items() if name not in dropped}


def _drop_places(value: Any, places: list[Steps]) -> None:
    """Removes the members at these places, the deepest first, so that no index shifts before it is used."""
    keys_by_holder: dict[Steps, set[Any]] = {}
    for place in places:
        keys_by_holder.setdefault(place[:-1], set()).add(place[-1])
    for place in sorted(keys_by_holder, key=len, reverse=True):
        holder = _at(value, place)
        keys = keys_by_holder[place]
        if type(holder) is list:
            holder[:] = [member for index, member in enumerate(holder) if index not in keys]
        else:
            for key in keys:
                del holder[key]


def is_path(rule: str) -> bool:
    """Whether a strip rule is a JSONPath. `$schema` and `$id` are bare names."""
    return rule == "$" or rule.startswith(("$.", "$["))


def _drop_names(value: Any, names: set[str]) -> set[str]:
    """Removes these keys at any depth, and returns those that were there."""
    dropped = set()
    pending = []
    if names and type(value) in (dict, list):
        pending.append(value)
    while pending:
        holder = pending.pop()
        if type(holder) is dict:
            for name in names:
                if name in holder:
                    del holder[name]
                    dropped.add(name)
            holder = holder.values()
        for member in holder:
            if type(member) is dict or type(member) is list:
                pending.append(member)
    return dropped


def redact(value: Any, rules: Iterable[Redaction], places: Places) -> tuple[Any, set[str]]:
    """Apply each pattern to a text, or to every string of data. Also returns the rules that matched nothing."""
    idle = set()
    for rule in rules:
        filled = filled_pattern(rule.pattern, places, partial(_as_pattern, places.root))
        pattern = Pattern(rule.pattern, filled, re.MULTILINE)
        redactor = _Redactor(rule, pattern.replacements(rule.replacement, strings_in(value)))
        if redactor.changes:
            value = redactor.applied(value)
        if not redactor.hit:
            hint = ", which needs `keys: true` for the keys that hold it," if redactor.changes else ""
            idle.add(f"redact pattern {rule.pattern}{hint}")
    return value, idle


class _Redactor:
    def __init__(self, rule: Redaction, changes: Mapping[str, str]) -> None:
        self._rule = rule
        self.changes = changes
        self.hit = False

    def applied(self, value: Any) -> Any:
        if type(value) is dict:
            keys: Iterable[str] = value
            if self._rule.keys:
                keys = self._keys(value)
            return dict(zip(keys, map(self.applied, value.values()), strict=True))
        if type(value) is list:
            return list(map(self.applied, value))
        if not isinstance(value, str) or value not in self.changes:
            return value
        self.hit = True
        return type(value)(self.changes[value])

    def _keys(self, keys: Iterable[str]) -> Iterable[str]:
        origins: dict[str, str] = {}
        for key in keys:
            earlier = origins.setdefault(self.applied(key), key)
            if earlier != key:
                raise NoVerdict(
                    f"redact: {self._rule.pattern} makes one key of {show(earlier)} and {show(key)}, "
                    "so a value would be lost",
                    "narrow the pattern, so that what tells the two apart is kept",
                )
        return origins


def _as_pattern(root: str, value: str) -> str:
    """Escapes a variable's value. The root `/app` is found in `/app/a.py`, but not in `/apple` or `src/app`."""
    if value != root:
        return re.escape(value)
    start = r"(?<![\w.-])" if root.count("/") == 1 else ""
    return rf"{start}{root_pattern(root)}(?!\.?[\w-])"


def root_pattern(root: str) -> str:
    """A pattern for the root's path, also as a `file:` URL spells it. Programs differ in what they percent-encode."""

    def either_spelling(character: re.Match[str]) -> str:
        encoded = "".join(f"%{byte:02x}" for byte in os.fsencode(character[0]))
        return f"(?:{re.escape(character[0])}|{encoded}|{encoded.upper()})"

    return re.sub(r"[^A-Za-z0-9/_.-]", either_spelling, root).replace(".", r"\.")


def _sort(value: Any, paths: Iterable[str], places: Places) -> set[str]:
    """Sorts the lists at these paths, the deepest first, and returns the paths that matched no list."""
    lists_by_path = {
        path: [match for match in query(path, places).find(value) if type(match[1]) is list] for path in paths
    }
    arrays = [match for matches in lists_by_path.values() for match in matches]
    for _, array in sorted(arrays, key=lambda match: -len(match[0])):
        array.sort(key=canonical)
    return {path for path, matches in lists_by_path.items() if not matches}


def _at(value: Any, place: Steps) -> Any:
    for step in place:
        value = value[step]
    return value


def _nothing_in(value: Any, message: str) -> Mismatch:
    return Mismatch(f"{message}, which is {outline(value)}", without_content=message)
