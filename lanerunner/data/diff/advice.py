"""The view keys that would make two outputs agree, as a next step. No rule is advised that the case already has."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from lanerunner.data.diff.differences import differences
from lanerunner.data.diff.images import same_pixels
from lanerunner.data.diff.outputs import as_json, as_listings, is_listing
from lanerunner.data.diff.volatile import LOOKED_AT, PORT, Shape, kind_of, quoted, shapes_in_keys, shapes_in_lines
from lanerunner.data.formats.decode import loose_text
from lanerunner.data.formats.signatures import image_type, is_archive, is_binary
from lanerunner.data.views.paths import show_path
from lanerunner.data.views.reshape import ROOT
from lanerunner.data.views.view import format_for
from lanerunner.lane import EMPTY, Redaction, Subject, ViewSpec

STEADY = "make the output deterministic"
_NO_DATA = ("bytes", "text")
_METADATA = ("mtime", "owner", "mode")


def flake_advice(old: bytes, new: bytes, subject: Subject, contents: Mapping[str, bytes] = EMPTY) -> str:
    """The next step for two executions that differ, where pinning again would not help."""
    old, new, subject = _first_changed_file(old, new, subject, contents)
    if subject.files:
        return STEADY
    hint = advice(old, new, subject) or shared_state(subject)
    if hint:
        return hint
    if is_archive(old) or _format(subject) == "archive":
        return "make the build write these members the same way each time"
    if is_binary(old) or is_binary(new) or _format(subject) == "image":
        return STEADY
    if _format(subject) in _NO_DATA and not as_json(old, new):
        return f"{STEADY}, or leave those parts out with `redact`"
    return f"{STEADY}, or leave those parts out with `strip`, `redact` or `unordered`"


def shared_state(subject: Subject) -> str | None:
    """The next step for a later execution that is unlike the first, if both used one service."""
    runs = [subject.run] if subject.run else []
    for run in runs:
        runs += [need for need in run.needs if all(need.name != seen.name for seen in runs)]
    names = " and ".join(str(run.name) for run in runs if run.ready and run.once)
    if not names:
        return None
    return (
        f"both executions used the same {names}; if the first changed its data, "
        "take `once` off it, and off a run that makes that data"
    )


def advice(old: bytes, new: bytes, subject: Subject, contents: Mapping[str, bytes] = EMPTY) -> str | None:
    """What would mend those differences that look volatile, if any do."""
    old, new, subject = _first_changed_file(old, new, subject, contents)
    if subject.files:
        return None
    spec = subject.view
    format = _format(subject)
    if format == "bytes" and (is_archive(old) or is_binary(old) or is_binary(new)):
        return _for_binaries(old, new, subject)
    if spec.format == "bytes" or format == "image":
        return None
    is_data = format not in _NO_DATA
    may_be_json = is_data or _format(subject, data=True) == "json"
    values = None
    if may_be_json:
        values = as_json(old, new)
    if values and format == "archive":
        if all(map(is_listing, values)):
            return _for_listings(*values, subject, raw=False)
        return None
    if values and isinstance(values[0], dict | list):
        return _for_data(*values, spec, is_data)
    if values and is_data and not isinstance(values[0], str):
        return None
    return redacting(shapes_in_lines(loose_text(old), loose_text(new)), spec, keys=False)


def without_root(subject: Subject, *, binary: bool) -> str:
    """The next step for an output that holds the project's own path."""
    if binary or _format(subject) == "archive" or subject.view.format == "bytes":
        return "have the command write paths from the root"
    spec = subject.view
    is_data = _format(subject) not in _NO_DATA
    rule = next((rule for rule in spec.redact or () if rule.pattern in (ROOT, "${LANE_ROOT}")), None)
    if rule is None:
        keys = ", keys: true" if is_data else ""
        return f"add redact: [{{pattern: {ROOT}{keys}}}]"
    if is_data and not rule.keys:
        return f"if it is in a key, give the rule for {ROOT} `keys: true`"
    return f"it is part of a longer name there, which {ROOT} doesn't match; write a pattern for that name"


def _first_changed_file(
    old: bytes, new: bytes, subject: Subject, contents: Mapping[str, bytes]
) -> tuple[bytes, bytes, Subject]:
    """Narrows a subject of `files`, whose outputs are only digests, to one changed file and its two views."""
    if not subject.files:
        return old, new, subject
    digests = as_json(old, new)
    if not digests:
        return old, new, subject
    for place, before, after, _ in differences(*digests):
        if place and str(before) in contents and str(after) in contents:
            return contents[before], contents[after], subject._replace(file=str(place[0]), files=None)
    return old, new, subject


def _format(subject: Subject, *, data: bool = False) -> str:
    return format_for(subject.view, next(iter(subject.patterns), ""), data=data)


def _for_binaries(old: bytes, new: bytes, subject: Subject) -> str | None:
    if is_archive(old) and is_archive(new):
        listings = as_listings(old, new)
        if not listings:
            return None
        return _for_listings(*listings, subject, raw=True)
    if image_type(old) and image_type(new) and same_pixels(old, new):
        return "if only the pixels matter, give the case `format: image`"
    return None


def _for_listings(old: Any, new: Any, subject: Subject, *, raw: bool) -> str | None:
    """Advice for archives that differ only in metadata. With `raw`, the case looks at the archive's own bytes."""
    changed = {change.place[1:] for change in differences(old, new)}
    fields = [field for field in _METADATA if (field,) in changed]
    if len(fields) < len(changed):
        return None
    keys = []
    if raw:
        keys.append("`format: archive`")
    if fields:
        keys.append(f"`{_strip(subject.view, fields)}`")
    if not keys:
        return None
    by_contents = f"if only the members' contents matter, give the case {' and '.join(keys)}"
    if "mtime" not in fields:
        return by_contents
    how = "many tools read SOURCE_DATE_EPOCH"
    if subject.run and "SOURCE_DATE_EPOCH" in subject.run.env:
        how = "SOURCE_DATE_EPOCH doesn't reach these"
    return f"have the build set fixed times ({how}); or, {by_contents}"


def _for_data(old: Any, new: Any, spec: ViewSpec, is_data: bool) -> str | None:
    hint = redacting(shapes_in_keys(old, new), spec, keys=is_data)
    if hint:
        return hint
    kinds = {}
    for change in islice(differences(old, new), LOOKED_AT):
        kind = kind_of(change)
        if kind and change.place:
            kinds[show_path(change.place, any_index=True)] = kind
    if PORT.kind in kinds.values():
        hint = redacting([PORT], spec, keys=False)
        if hint:
            return hint  # the rest of such a URL is content
    kinds = {path: kind for path, kind in kinds.items() if path not in (spec.strip or ())}
    if not kinds:
        return None
    looks = "; ".join(f"{path} looks like {kind}" for path, kind in islice(kinds.items(), 5))
    return f"{looks}. If so, give the case: {_strip(spec, kinds)}"


def _strip(spec: ViewSpec, more: Iterable[str]) -> str:
    return f"strip: [{', '.join(map(quoted, [*(spec.strip or ()), *more]))}]"


def redacting(shapes: list[Shape], spec: ViewSpec, *, keys: bool) -> str | None:
    """Advises `redact` with the case's rules and one for each shape that they lack. With `keys`, for keys too."""
    rules = {rule.pattern: rule for rule in spec.redact or ()}

    def is_covered(shape: Shape) -> bool:
        return shape.pattern in rules and (rules[shape.pattern].keys or not keys)

    shapes = [shape for shape in shapes if not is_covered(shape)]
    if not shapes:
        return None
    rules |= {shape.pattern: Redaction(shape.pattern, shape.placeholder, keys) for shape in shapes}
    looks = " and ".join(dict.fromkeys(shape.kind for shape in shapes))
    return f"that looks like {looks}. If so, give the case: redact: [{', '.join(map(_as_yaml, rules.values()))}]"


def _as_yaml(rule: Redaction) -> str:
    keys = ", keys: true" if rule.keys else ""
    return f"{{pattern: {quoted(rule.pattern)}, with: {quoted(rule.replacement)}{keys}}}"
