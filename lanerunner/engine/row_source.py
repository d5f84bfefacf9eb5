"""The rows of `each`: those of a file, through the view that the run gives it."""

import itertools
import os
import re
from collections.abc import Iterator
from typing import Any

from lanerunner.data.formats.canonical import compact
from lanerunner.data.formats.decode import AmbiguousDelimiter, DecodeError
from lanerunner.data.formats.json import json_lines, lines_and_rows
from lanerunner.data.views.paths import MISSING, query
from lanerunner.data.views.reshape import is_path, reshape
from lanerunner.data.views.show import outline
from lanerunner.data.views.view import file_of_rows, format_for, undecodable, view_of
from lanerunner.errors import CaseFailure, Mismatch, NoVerdict
from lanerunner.files.blob import Document
from lanerunner.files.places import Places
from lanerunner.lane import ViewSpec

_BATCH = 500
_ROW_BY_ROW = re.compile(r"\$\[(?:\*\]|\?)[^$]*")
"""A path that starts with a wildcard or a filter, and never goes back to the root."""


def read_rows(path: str, view: ViewSpec, places: Places) -> Iterator[tuple[str, Any]]:
    """Gives each row as one line of JSON and as a value. Raises NoVerdict."""
    name = places.name(path)
    if not os.path.isfile(path):
        raise NoVerdict(f"each: there is no file {name} (paths start at the project's root)")
    try:
        document = file_of_rows(path, name)
        is_jsonl = format_for(view, document.name, data=True) == "jsonl"
        if is_jsonl and not (view.needs_data or view.redact):
            yield from lines_and_rows(document.blob)
            return
        read = _whole
        if is_jsonl and _streams(view):
            read = _in_batches
        for row in read(document, view, places):
            yield compact(row).decode(), row
    except (DecodeError, Mismatch) as error:
        if isinstance(error, DecodeError):
            fault: CaseFailure = undecodable(name, view, error)
        else:
            fault = error
        step = f"mend {name}; its extension says how it is read, unless `each` is written as {{file: ..., format: ...}}"
        raise NoVerdict(f"each: {fault}", step, without_content=f"each: {fault.without_content}") from None
    except NoVerdict as failure:
        advice = failure.next_step
        if isinstance(failure.__cause__, AmbiguousDelimiter):
            advice = f"{advice}, as in `each: {{file: {name}, delimiter: ...}}`"
        raise NoVerdict(f"each: {failure}", advice, without_content=f"each: {failure.without_content}") from None


def _streams(view: ViewSpec) -> bool:
    """Whether the view makes the same of a list's parts as of the whole."""
    paths = [rule for rule in view.strip or () if is_path(rule)]
    if view.select:
        paths.append(view.select)
    return not view.unordered and all(map(_ROW_BY_ROW.fullmatch, paths))


def _in_batches(document: Document, view: ViewSpec, places: Places) -> Iterator[Any]:
    rows = json_lines(document.blob)
    select = query(view.select or "$", places)
    while batch := list(itertools.islice(rows, _BATCH)):
        selected = select.get(batch)
        if selected is not MISSING:
            yield from reshape(selected, view._replace(select=None), document.name, places).value


def _whole(document: Document, view: ViewSpec, places: Places) -> Iterator[Any]:
    rows = view_of(document, view, data=True, places=places).value
    if rows is not None and type(rows) is not list:
        raise NoVerdict(
            f"expected a list of rows in {document.name}, got {outline(rows)}",
            f"say where the rows are, as in `each: {{file: {document.name}, select: $.rows}}`",
        )
    yield from rows or ()
