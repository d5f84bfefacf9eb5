"""The steps of a data view after decoding: select, fields, strip, redact, unordered.

The value is freshly parsed and belongs to the view, so steps change it in place.
"""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.places import Places
from lanerunner.formats.canonical import canonical
from lanerunner.lane import Redaction, ViewSpec
from lanerunner.views.paths import MISSING, Steps, query, show_path
from lanerunner.views.patterns import Pattern
from lanerunner.views.show import outline, show
from lanerunner.views.variables import filled_pattern, strings_in, text_readings

ROOT = "$LANE_ROOT"
"""In a redact pattern, the root's path. As a regular expression it could match nothing."""


def reshape(value: Any, spec: ViewSpec, name: str, places: Places, *, archive: bool = False) -> tuple[Any, set[str]]:
    """The reshaped value, and the rules that matched nothing."""
    idle: set[str] = set()
    if spec.select:
        selected = query(spec.select, places).get(value)
        if selected is MISSING:
            raise Mismatch(f"select: {spec.select} matches nothing in {name}, which is {outline(value)}")
        value = selected
    if spec.fields:
        value, unmatched = _project(value, spec.fields, name, places)
        idle |= unmatched
    if (spec.strip or spec.unordered) and (spec.fields or not query(spec.select or "$").singular):
        value = _unshared(value)
    if spec.strip:
        members = archive and not (spec.select or spec.fields)
        idle |= {f"strip rule {rule}" for rule in _strip(value, spec.strip, members, places)}
    if spec.redact:
        value, unmatched = redact(value, spec.redact, places)
        idle |= unmatched
    if spec.unordered:
        idle |= {f"unordered path {path}" for path in _sort(value, spec.unordered, places)}
    return value, idle


def _unshared(value: Any) -> Any:
    """A copy in which no part stands twice; overlapping matches do, and would be changed twice."""
    if type(value) is dict:
        return {key: _unshared(member) for key, member in value.items()}
    return [_unshared(member) for member in value] if type(value) is list else value


def _project(value: Any, fields: Mapping[str, str], name: str, places: Places) -> tuple[Any, set[str]]:
    idle = set(fields.values())
    queries = {path: query(path, places) for path in idle}

    def rebuild(element: Any, place: Steps) -> dict[str, Any]:
        rebuilt = {}
        for field, path in fields.items():
            found = queries[path].get(element)
            if found is MISSING and queries[path].singular:
                raise Mismatch(
                    f"fields: {field}: {path} matches nothing in {show_path(place)} of {name}, "
                    f"which is {outline(element)}"
                )
            if found is not MISSING:
                idle.discard(path)
            rebuilt[field] = [] if found is MISSING else found
        return rebuilt

    value = [rebuild(row, (index,)) for index, row in enumerate(value)] if type(value) is list else rebuild(value, ())
    return value, {f"fields path {path}" for path in idle}


def _strip(value: Any, rules: Iterable[str], members: bool, places: Places) -> set[str]:
    """All paths are matched before anything is dropped, so the order of rules doesn't matter.

    Among an archive's `members`, the name of a field never drops a member that happens to have it too.
    """
    readings = {rule: set(text_readings(rule, places)) for rule in rules if not is_path(rule)}
    names = set[str]().union(*readings.values())
    found = {rule: query(rule, places).find(value) for rule in rules if is_path(rule)}
    doomed: dict[Steps, set[Any]] = {}
    for matches in found.values():
        for place, _ in matches:
            doomed.setdefault(place[:-1], set()).add(place[-1])
    for place in sorted(doomed, key=len, reverse=True):
        holder, keys = _at(value, place), doomed[place]
        if type(holder) is list:
            holder[:] = [member for index, member in enumerate(holder) if index not in keys]
        else:
            for key in keys:
                del holder[key]
    fields = _drop_names(list(value.values()), names) if members else set()
    dropped = fields | _drop_names(value, names - fields)
    return {rule for rule, matches in found.items() if not matches} | {
        rule for rule in readings if not readings[rule] & dropped
    }


def is_path(rule: str) -> bool:
    """Whether a strip rule is a JSONPath. `$schema` and `$id` are bare names."""
    return rule == "$" or rule.startswith(("$.", "$["))


def _drop_names(value: Any, names: set[str]) -> set[str]:
    dropped = set()
    pending = [value] if names and type(value) in (dict, list) else []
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
        pattern = Pattern(
            rule.pattern, [filled_pattern(rule.pattern, places, partial(_as_pattern, places.root))], re.MULTILINE
        )
        redactor = _Redactor(rule, pattern.replacements(rule.replacement, strings_in(value)))
        value = redactor.applied(value) if redactor.changes else value
        if not redactor.hit:
            hint = ", which needs `keys: true` for the keys that hold it," if redactor.changes else ""
            idle.add(f"redact pattern {rule.pattern}{hint}")
    return value, idle


class _Redactor:
    def __init__(self, rule: Redaction, changes: Mapping[str, str]) -> None:
        self._rule, self.changes, self.hit = rule, changes, False

    def applied(self, value: Any) -> Any:
        if type(value) is dict:
            keys = self._keys(value) if self._rule.keys else value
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
            if (earlier := origins.setdefault(self.applied(key), key)) != key:
                raise NoVerdict(
                    f"redact: {self._rule.pattern} makes one key of {show(earlier)} and {show(key)}, "
                    "so a value would be lost",
                    "narrow the pattern, so that what tells the two apart is kept",
                )
        return origins


def _as_pattern(root: str, value: str) -> str:
    """The root `/app` is found in `/app/a.py`, but not in `/apple` or `src/app`."""
    if value != root:
        return re.escape(value)
    start = r"(?<![\w.-])" if root.count("/") == 1 else ""
    return rf"{start}{re.escape(root)}(?!\.?[\w-])"


def _sort(value: Any, paths: Iterable[str], places: Places) -> set[str]:
    found = {path: [match for match in query(path, places).find(value) if type(match[1]) is list] for path in paths}
    arrays = [match for matches in found.values() for match in matches]
    for _, array in sorted(arrays, key=lambda match: -len(match[0])):
        array.sort(key=canonical)
    return {path for path, matches in found.items() if not matches}


def _at(value: Any, place: Steps) -> Any:
    for step in place:
        value = value[step]
    return value
