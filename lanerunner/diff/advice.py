"""The view keys that would make two outputs agree, as a next step. No rule is advised that the case already has."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from lanerunner.diff.outputs import as_json, is_listing
from lanerunner.diff.values import differences
from lanerunner.diff.volatile import LOOKED_AT, PORT, Shape, kind_of, quoted, shapes_in_keys, shapes_in_lines
from lanerunner.formats.decode import loose_text
from lanerunner.formats.signatures import image_type, is_archive, is_binary
from lanerunner.lane import EMPTY, Redaction, RunSpec, Subject, ViewSpec
from lanerunner.views.paths import show_path
from lanerunner.views.reshape import ROOT
from lanerunner.views.view import format_for

STEADY = "make the output deterministic"
_METADATA = ("mtime", "owner", "mode")


def flake_advice(old: bytes, new: bytes, subject: Subject, contents: Mapping[str, bytes] = EMPTY) -> str:
    """For two executions that differ. Pinning again would not help."""
    old, new, subject = _first_changed_file(old, new, subject, contents)
    if subject.files:
        return STEADY
    if hint := advice(old, new, subject) or shared_state(subject):
        return hint
    if is_archive(old) or _format(subject) == "archive":
        return "make the build write these members the same way each time"
    if is_binary(old) or is_binary(new) or _format(subject) == "image":
        return STEADY
    keys = (
        "`redact`"
        if _format(subject) in ("bytes", "text") and not as_json(old, new)
        else "`strip`, `redact` or `unordered`"
    )
    return f"{STEADY}, or leave those parts out with {keys}"


def services_of(subject: Subject) -> list[RunSpec]:
    """Those that its run needs, directly or through others."""
    runs = [subject.run] if subject.run else []
    for run in runs:
        runs += [need for need in run.needs if all(need.name != seen.name for seen in runs)]
    return [run for run in runs if run.ready]


def shared_state(subject: Subject) -> str | None:
    """For a later execution that is unlike the first."""
    if names := " and ".join(str(run.name) for run in services_of(subject) if run.once):
        return (
            f"both executions used the same {names}; if the first changed its data, "
            "take `once` off it, and off a run that makes that data"
        )
    return None


def advice(old: bytes, new: bytes, subject: Subject, contents: Mapping[str, bytes] = EMPTY) -> str | None:
    """What would mend those differences that look volatile, if any do."""
    old, new, subject = _first_changed_file(old, new, subject, contents)
    if subject.files:
        return None
    spec, format = subject.view, _format(subject)
    if format == "bytes" and (is_archive(old) or is_binary(old) or is_binary(new)):
        return _for_binaries(old, new, subject)
    if spec.format == "bytes" or format == "image":
        return None
    is_data = format not in ("bytes", "text")
    values = as_json(old, new) if is_data or _format(subject, data=True) == "json" else None
    if values and format == "archive":
        return _for_listings(*values, subject, raw=False) if all(map(is_listing, values)) else None
    if values and isinstance(values[0], dict | list):
        return _for_data(*values, spec, is_data)
    if values and is_data and not isinstance(values[0], str):
        return None
    return redacting(shapes_in_lines(loose_text(old), loose_text(new)), spec, keys=False)


def without_root(subject: Subject, *, binary: bool) -> str:
    """For an output that holds the project's own path."""
    if binary or _format(subject) == "archive" or subject.view.format == "bytes":
        return "have the command write paths from the root"
    spec, is_data = subject.view, _format(subject) not in ("bytes", "text")
    rule = next((rule for rule in spec.redact or () if rule.pattern in (ROOT, "${LANE_ROOT}")), None)
    if rule is None:
        return f"add redact: [{{pattern: {ROOT}{', keys: true' * is_data}}}]"
    if is_data and not rule.keys:
        return f"if it is in a key, give the rule for {ROOT} `keys: true`"
    return f"it is part of a longer name there, which {ROOT} doesn't match; write a pattern for that name"


def _first_changed_file(
    old: bytes, new: bytes, subject: Subject, contents: Mapping[str, bytes]
) -> tuple[bytes, bytes, Subject]:
    """For `files`, whose outputs are only digests: the two views of that file, and a subject of it alone."""
    for place, before, after, _ in differences(*(as_json(old, new) or (None, None))) if subject.files else ():
        if place and str(before) in contents and str(after) in contents:
            return contents[before], contents[after], subject._replace(file=str(place[0]), files=None)
    return old, new, subject


def _format(subject: Subject, *, data: bool = False) -> str:
    return format_for(subject.view, next(iter(subject.patterns), ""), data=data)


def _for_binaries(old: bytes, new: bytes, subject: Subject) -> str | None:
    if is_archive(old) and is_archive(new):
        from lanerunner.diff.archives import listings

        both = listings(old, new)
        return _for_listings(*both, subject, raw=True) if both else None
    if image_type(old) and image_type(new):
        from lanerunner.diff.images import same_pixels

        return "if only the pixels matter, give the case `format: image`" if same_pixels(old, new) else None
    return None


def _for_listings(old: Any, new: Any, subject: Subject, *, raw: bool) -> str | None:
    places = {change.place[1:] for change in differences(old, new)}
    fields = [field for field in _METADATA if (field,) in places]
    if len(fields) < len(places):
        return None
    keys = ["`format: archive`"] * raw + [f"`{_strip(subject.view, fields)}`"] * bool(fields)
    tried = subject.run is not None and "SOURCE_DATE_EPOCH" in subject.run.env
    how = "SOURCE_DATE_EPOCH doesn't reach these" if tried else "many tools read SOURCE_DATE_EPOCH"
    mend = f"have the build set fixed times ({how}); or, " if "mtime" in fields else ""
    return f"{mend}if only the members' contents matter, give the case {' and '.join(keys)}" if keys else None


def _for_data(old: Any, new: Any, spec: ViewSpec, is_data: bool) -> str | None:
    if hint := redacting(shapes_in_keys(old, new), spec, keys=is_data):
        return hint
    changes = islice(differences(old, new), LOOKED_AT)
    kinds = {show_path(c.place, any_index=True): kind for c in changes if c.place and (kind := kind_of(c))}
    if PORT.kind in kinds.values() and (hint := redacting([PORT], spec, keys=False)):
        return hint  # the rest of such a URL is content
    kinds = {path: kind for path, kind in kinds.items() if path not in (spec.strip or ())}
    if not kinds:
        return None
    looks = "; ".join(f"{path} looks like {kind}" for path, kind in islice(kinds.items(), 5))
    return f"{looks}. If so, give the case: {_strip(spec, kinds)}"


def _strip(spec: ViewSpec, more: Iterable[str]) -> str:
    return f"strip: [{', '.join(map(quoted, [*(spec.strip or ()), *more]))}]"


def redacting(shapes: list[Shape], spec: ViewSpec, *, keys: bool) -> str | None:
    rules = {rule.pattern: rule for rule in spec.redact or ()}
    shapes = [shape for shape in shapes if shape.pattern not in rules or keys > rules[shape.pattern].keys]
    if not shapes:
        return None
    rules |= {shape.pattern: Redaction(shape.pattern, shape.placeholder, keys) for shape in shapes}
    written = ", ".join(
        f"{{pattern: {quoted(rule.pattern)}, with: {quoted(rule.replacement)}{', keys: true' * rule.keys}}}"
        for rule in rules.values()
    )
    looks = " and ".join(dict.fromkeys(shape.kind for shape in shapes))
    return f"that looks like {looks}. If so, give the case: redact: [{written}]"
