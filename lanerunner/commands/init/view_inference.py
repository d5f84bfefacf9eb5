"""The view under which a few outputs of one command agree, with what was seen for each of its rules."""

import re
from collections.abc import Iterator
from typing import Any

from lanerunner.data.diff import volatile
from lanerunner.data.diff.differences import Difference, differences, same_spelling
from lanerunner.data.diff.lines import line_differences
from lanerunner.data.diff.outputs import describe_bytes
from lanerunner.data.formats.canonical import canonical
from lanerunner.data.formats.decode import DecodeError, loose_text
from lanerunner.data.formats.readers import parse
from lanerunner.data.formats.signatures import is_binary
from lanerunner.data.views.paths import MISSING, Steps, leaves, show_path
from lanerunner.data.views.reshape import ROOT, redact
from lanerunner.data.views.show import listed, show_pair
from lanerunner.data.views.view import read_whole, view_of
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.blob import Document
from lanerunner.files.places import Places
from lanerunner.lane import Redaction, ViewSpec
from lanerunner.process.system import user_id
from lanerunner.spec.building import build_view

InferredView = tuple[dict[str, Any], dict[str, str]]
_MAX_RULES = 20
_TIMER_NAME = r"(?i)(?:^|_)(?:elapsed|took|runtime|duration|latency)(?:_?(?:ms|us|ns|s|secs?|seconds|time))?$"


def infer_view(outputs: list[Document], root: str, traces: dict[str, volatile.Shape]) -> InferredView:
    """Finds the view under which the outputs agree. Raises NoVerdict if nothing is steady.

    `traces` are texts that won't last, each with its shape.
    """
    texts = [read_whole(output) for output in outputs]
    for format in ("json", "jsonl"):
        try:
            values = [parse(text, format) for text in texts]
        except DecodeError:
            continue
        documents = values
        if format == "jsonl":
            documents = [row for rows in values for row in rows]
        if documents and all(isinstance(document, dict | list) for document in documents):
            return _for_data(outputs, format, root, traces)
    if not is_binary(texts[0]):
        return _for_text(list(map(loose_text, texts)), root, traces)
    if len(set(texts)) > 1:
        raise NoVerdict("the command prints binary data that differs between executions; no view can steady that")
    return {}, {}


def infer_archive_view(executions: list[list[Document]]) -> InferredView:
    """Finds the view for the archives of each execution. Raises NoVerdict if more than times and owners differ."""
    why = {"mtime": "is the time of a build or a checkout"}
    try:
        members = [one for archive in executions[0] for one in view_of(archive, ViewSpec("archive")).value.values()]
        if any(str(member["owner"]).startswith(f"{user_id()}:") for member in members):
            why["owner"] = "is whoever runs the command"
        spec = ViewSpec("archive", strip=tuple(why))
        for first, *others in zip(*executions, strict=True):
            for other in others:
                if view_of(other, spec).value != view_of(first, spec).value:
                    lines = describe_bytes(read_whole(first), read_whole(other), ("first", "then"))
                    raise NoVerdict(listed(f"the members of {first.name} differ between executions", lines))
    except Mismatch as failure:
        raise NoVerdict(str(failure)) from None
    return {"format": "archive", "strip": list(why)}, why


def _for_data(outputs: list[Document], format: str, root: str, traces: dict[str, volatile.Shape]) -> InferredView:
    view, why = _without_root(view_of(outputs[0], ViewSpec(format)).value, root)
    view["format"] = format

    def values() -> list[Any]:
        return [view_of(output, build_view(view), places=_places(root)).value for output in outputs]

    def add(key: str, place: Steps, reason: str) -> None:
        rule = show_path(place, any_index=True)
        if rule not in why and (place or key == "unordered"):
            view.setdefault(key, []).append(rule)
            why[rule] = reason

    first, *others = values()
    for shape in dict.fromkeys(shape for other in others for shape in volatile.shapes_in_keys(first, other)):
        view.setdefault("redact", []).append({"pattern": shape.pattern, "with": shape.placeholder, "keys": True})
        why[shape.pattern] = f"differs in a key between executions; looks like {shape.kind}"
    for place, leaf in leaves(values()[0]):
        held = [trace for text, trace in traces.items() if isinstance(leaf, str) and text in leaf]
        if held:
            add("strip", place, f"holds {held[0].kind}")
        elif place and re.search(_TIMER_NAME, str(place[-1])) and not isinstance(leaf, str | bool):
            add("strip", place, "is named like a timer")
    for _ in range(2):  # lists are compared in order only once the shuffled ones are sorted
        first, *others = values()
        shuffles = [shuffle for other in others for shuffle in _shuffled(first, other, ())]
        for place, changing in shuffles:
            for key in changing:
                add("strip", (*place, 0, key), "differs between executions")
            add("unordered", place, "comes in another order each time")
        if not shuffles:
            break
    first, *others = values()
    for change in (change for other in others for change in differences(first, other)):
        kind = volatile.kind_of(change)
        reason = "differs between executions"
        if kind:
            reason += f"; looks like {kind}"
        add("strip", _holder(change), reason)
    first, *others = values()
    if any(canonical(other) != canonical(first) for other in others) or (why and not any(leaves(first))):
        raise NoVerdict("no part of the command's JSON stays the same between executions, so there is nothing to pin")
    if not all(same_spelling(first, other) for other in others):
        view["key_order"] = "ignore"
    return view, why


def _places(root: str) -> Places:
    return Places(root, {"LANE_ROOT": root})


def _without_root(value: Any, root: str) -> InferredView:
    """A rule for the root's path, if the output holds it. The rest of a path is content."""
    _, idle = redact(value, [Redaction(ROOT, "<root>", keys=True)], _places(root))
    if idle:
        return {}, {}
    rule: dict[str, Any] = {"pattern": ROOT, "with": "<root>"}
    if not isinstance(value, str):
        rule["keys"] = True
    return {"redact": [rule]}, {ROOT: "is the project's own path"}


def _holder(change: Difference) -> Steps:
    """The place to strip for a difference. An element that comes and goes makes its whole list unsteady."""
    comes_and_goes = change.old is MISSING or change.new is MISSING
    if comes_and_goes and isinstance(change.place[-1], int):
        return change.place[:-1]
    return change.place


def _shuffled(old: Any, new: Any, place: Steps) -> Iterator[tuple[Steps, list[str]]]:
    """Lists with the same elements in another order, and the keys in them whose values never recur."""
    if type(old) is dict and type(new) is dict:
        for key in old:
            if key in new:
                yield from _shuffled(old[key], new[key], (*place, key))
    elif type(old) is list and type(new) is list and len(old) == len(new) and not same_spelling(old, new):
        changing: list[str] = []
        if all(type(row) is dict for row in (*old, *new)):
            keys = dict.fromkeys(key for row in old for key in row)
            changing = [key for key in keys if _column(old, key) != _column(new, key)]
        before, after = ([canonical(_without(row, changing)) for row in rows] for rows in (old, new))
        if before != after and sorted(before) == sorted(after):
            yield place, [key for key in changing if not any(type(row.get(key)) in (dict, list) for row in old)]
        else:
            for index, pair in enumerate(zip(old, new, strict=True)):
                yield from _shuffled(*pair, (*place, index))


def _column(rows: list[Any], key: str) -> list[bytes]:
    return sorted(canonical(row.get(key)) for row in rows)


def _without(row: Any, keys: list[str]) -> Any:
    if not keys:
        return row
    return {key: value for key, value in row.items() if key not in keys}


def _for_text(texts: list[str], root: str, traces: dict[str, volatile.Shape]) -> InferredView:
    view, why = _without_root(texts[0], root)
    rules: list[dict[str, Any]] = view.get("redact", [])
    texts = [redact(text, build_view(view).redact or (), _places(root))[0] for text in texts]

    def add(shape: volatile.Shape, reason: str) -> None:
        rules.append({"pattern": shape.pattern, "with": shape.placeholder})
        why[shape.pattern] = f"{reason} {shape.kind}"
        texts[:] = [re.sub(shape.pattern, shape.placeholder, text, flags=re.MULTILINE) for text in texts]

    for _ in range(_MAX_RULES):
        change = _first_difference(texts)
        if change is None or change.old is MISSING or change.new is MISSING:
            break
        for shape in volatile.shapes_between(change.old, change.new) or _by_context(change.old, change.new):
            add(shape, "differs between executions; looks like")
    for _ in range(_MAX_RULES):
        trace = _first_trace(texts[0], traces)
        if trace is None or trace.pattern in why:
            break
        add(trace, "holds")
    change = _first_difference(texts)
    if change:
        raise NoVerdict(
            "the command's text differs between executions in ways that no pattern accounts for\n"
            "  line {}: first {}, then {}".format(change.place[0], *show_pair(change.old, change.new)),
            "sort or steady its output, or have it print JSON",
        )
    has_varying_parts = bool(why.keys() - {ROOT})
    has_steady_words = re.search(r"\w", re.sub(r"<\w+>", "", texts[0]))
    if len(set(texts)) > 1 or (has_varying_parts and not has_steady_words):
        raise NoVerdict("no part of the command's text stays the same between executions, so there is nothing to pin")
    if rules:
        return {"format": "text", "redact": rules}, why
    return {"format": "text"}, why


def _first_difference(texts: list[str]) -> Difference | None:
    """The first line in which a later text differs from the first."""
    return next((change for text in texts[1:] for change in line_differences(texts[0], text)), None)


def _first_trace(text: str, traces: dict[str, volatile.Shape]) -> volatile.Shape | None:
    """A rule for the first trace that will match its successors too, by what stands before it on its line."""
    if not traces:
        return None
    match = re.search("|".join(map(re.escape, traces)), text)
    if match is None:
        return None
    kind, form, _ = traces[match[0]]
    line = text[text.rfind("\n", 0, match.start()) + 1 : match.end()]
    lead = re.sub(f"{form}$", "", line)  # a date takes its weekday along
    return volatile.Shape(kind, f"^({_literal(lead)}){form}", r"\1<varies>")


def _literal(text: str) -> str:
    return re.escape(text).replace("\\ ", " ")


def _by_context(old: str, new: str) -> list[volatile.Shape]:
    """A rule for the first word that differs, known by what stands before it on its line."""
    for before, after in zip(*(re.finditer(r"[\w.]+", line) for line in (old, new)), strict=False):
        if before[0] == after[0]:
            continue
        lead = _literal(old[: before.start()])
        if not lead.strip():
            break
        return [volatile.Shape("a counter or an id", rf"^({lead})[\w.]+", r"\1<varies>")]
    return []
