"""A view: what a check sees of one document."""

import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.blob import Blob, Document
from lanerunner.files.places import Places
from lanerunner.formats.canonical import canonical
from lanerunner.formats.decode import DecodeError, Unexpected, Unreadable, loose_text, text_bytes, text_of
from lanerunner.formats.registry import FORMATS, Options, format_of, parse
from lanerunner.formats.signatures import UTF16_MARKS
from lanerunner.formats.values import Cell
from lanerunner.lane import CanonicalSpec, Subject, ViewSpec
from lanerunner.units import show_size

MAX_VIEW_BYTES = 256 << 20
NOWHERE = Places("", {})
DATA_KEYS = ("delimiter", "numbers", "select", "fields", "strip", "unordered", "canonical")


class View(NamedTuple):
    name: str
    kind: Literal["bytes", "text", "data"]
    value: Any
    """A Blob, a str or a JSON value, by `kind`."""
    spec: ViewSpec
    idle: frozenset[str] = frozenset()
    """The view's rules that matched nothing in this document."""
    warnings: tuple[str, ...] = ()
    source: Blob | None = None
    """The document's own bytes."""
    places: Places = NOWHERE

    def blob(self) -> Blob:
        """The bytes that digests are taken of."""
        if self.kind == "data":
            return Blob(canonical(self.value, **(self.spec.canonical or CanonicalSpec())._asdict()))
        return Blob(text_bytes(self.value)) if self.kind == "text" else self.value

    def text(self) -> str:
        if self.kind == "bytes":
            return loose_text(read_whole(Document(self.name, self.value)))
        return self.value if isinstance(self.value, str) else self.blob().read().decode()

    def other_texts(self, warn: Callable[[str], None]) -> list[tuple[str, str]]:
        """Where else a check for an absence must look: other encodings, and an archive's members. Each says where."""
        from lanerunner.formats.readings import placed_readings
        from lanerunner.views.reshape import redact

        if self.kind == "data" or self.source is None:
            return []
        readings = placed_readings(
            read_whole(Document(self.name, self.source)), lambda doubt: warn(f"{self.name}: {doubt}")
        )
        return [(where, redact(text, self.spec.redact or (), self.places)[0]) for where, text in readings]


def format_for(spec: ViewSpec, name: str, *, data: bool) -> str:
    if spec.format:
        return spec.format
    if data or spec.needs_data:
        return format_of(name, "csv" if spec.of_a_table else "json")
    return "bytes" if spec.redact is None else "text"


def view_of(
    document: Document, spec: ViewSpec, *, data: bool = False, places: Places = NOWHERE, cell: type[Cell] | None = None
) -> View:
    """Apply the view keys of `spec`. With `data`, the check needs a value and not bytes.

    With `cell`, the document is the answers of a run whose `each` is a table of such cells.
    """
    format = format_for(spec, document.name, data=data)
    if format == "bytes":
        return View(document.name, "bytes", document.blob, spec, source=document.blob)
    warnings: list[str] = []
    options = Options(spec.delimiter, spec.numbers or False, warnings.append)
    try:
        value = _decoded(document, format, options)
        if cell and format == "jsonl":
            from lanerunner.formats.csv import read_numbers

            value = [with_cells(answer, cell) for answer in value]
            if spec.numbers:
                read_numbers([answer["input"] for answer in value], options)
    except DecodeError as error:
        raise undecodable(document.name, spec, error, format) from None
    from lanerunner.views.reshape import reshape

    value, idle = reshape(value, spec, document.name, places, archive=format == "archive")
    if format != "csv" and (spec.delimiter if cell else spec.of_a_table):
        warnings.append(f"it is read as {format}, and `delimiter` and `numbers` apply only to CSV")
    named = tuple(f"{document.name}: {warning}" for warning in warnings)
    kind: Literal["text", "data"] = "text" if format == "text" else "data"
    return View(document.name, kind, value, spec, frozenset(idle), named, document.blob, places)


def input_cell(subject: Subject, places: Places) -> type[Cell] | None:
    """The type of the cells that a subject's rows began as, if its run has a table under `each`."""
    each = subject.run.each if subject.run and not subject.patterns and subject.stream in (None, "stdout") else None
    if each is None or format_of(places.expand(each)) != "csv":
        return None
    from lanerunner.formats.csv import cell_type

    try:
        return cell_type(Blob(places.path(each)))
    except (OSError, DecodeError):
        raise NoVerdict(f"each: {places.name(places.path(each))} was changed or removed during the run") from None


def with_cells(answer: dict[str, Any], cell: type[Cell]) -> dict[str, Any]:
    """The cells of a row have come back as JSON strings, and must again compare as the numbers that they spell."""
    return answer | {"input": {name: cell(text) for name, text in answer["input"].items()}}


def _decoded(document: Document, format: str, options: Options) -> Any:
    if format != "text" and FORMATS[format].streams:
        return parse(document.blob, format, options)
    data = read_whole(document)
    if data.startswith(UTF16_MARKS) and len(data) > 2 and b"\0" not in data:
        options.warn("its first two bytes say UTF-16, yet read so it has not one ASCII character; is it UTF-8?")
    return text_of(data, "surrogateescape") if format == "text" else parse(data, format, options)


def undecodable(name: str, spec: ViewSpec, error: DecodeError, format: str = "jsonl") -> Mismatch | NoVerdict:
    if isinstance(error, Unreadable | Unexpected):
        return (NoVerdict if isinstance(error, Unreadable) else Mismatch)(f"{name} {error}", error.next_step)
    guessed = None if spec.format else "mend it; if it is meant to be in another format, name that with `format`"
    title = FORMATS[format].title if format in FORMATS else format
    return Mismatch(f"{name} is not valid {title}: {error}", error.next_step or guessed)


def without_content(message: str) -> str:
    """The message of a view that failed, less whatever it quotes from the document."""
    place = r".*?( at line \d+(?:, column \d+)?)?$"
    return re.sub(rf'(?s)(?:(is not valid [\w ]+): |, but "|, which is |; its columns are ){place}', r"\1\2", message)


def read_whole(document: Document) -> bytes:
    if document.blob.size > MAX_VIEW_BYTES:
        raise NoVerdict(
            f"{document.name} is {show_size(document.blob.size)}; the limit for text and data is "
            f"{show_size(MAX_VIEW_BYTES)}",
            "pin its raw bytes with sha_pin, or judge JSON Lines with rows: both stream",
        )
    return document.blob.read()
