"""A view: what a check sees of one document."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from lanerunner.data.formats.canonical import canonical
from lanerunner.data.formats.decode import DecodeError, Unexpected, Unreadable, loose_text, text_bytes, text_of
from lanerunner.data.formats.readers import FORMATS, format_of, parse
from lanerunner.data.formats.values import Cell
from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.blob import Blob, Document
from lanerunner.files.places import Places
from lanerunner.lane import EMPTY, CanonicalSpec, Subject, ViewSpec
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
    unchecked: Mapping[str, str] = EMPTY
    """Why nothing could be found in a part of this document, by the key of the view that made that part."""
    source: Blob | None = None
    """The document's own bytes."""
    places: Places = NOWHERE

    def blob(self) -> Blob:
        """The bytes that digests are taken of."""
        if self.kind == "data":
            return Blob(canonical(self.value, **(self.spec.canonical or CanonicalSpec())._asdict()))
        if self.kind == "text":
            return Blob(text_bytes(self.value))
        blob: Blob = self.value
        return blob

    def text(self) -> str:
        if self.kind == "bytes":
            return loose_text(read_whole(Document(self.name, self.value)))
        if isinstance(self.value, str):
            return self.value
        return self.blob().read().decode()

    def other_texts(self, note_unread: Callable[[str], None]) -> list[tuple[str, str]]:
        """Where else a check for an absence must look: other encodings, and an archive's members. Each says where."""
        from lanerunner.data.formats.readings import other_readings
        from lanerunner.data.views.reshape import redact

        if self.kind == "data" or self.source is None:
            return []
        readings = other_readings(
            read_whole(Document(self.name, self.source)), lambda part: note_unread(f"{self.name}: {part}")
        )
        return [(where, redact(text, self.spec.redact or (), self.places)[0]) for where, text in readings]


def format_for(spec: ViewSpec, name: str, *, data: bool) -> str:
    if spec.format:
        return spec.format
    if data or spec.needs_data:
        default = "csv" if spec.of_a_table else "json"
        return format_of(name, default)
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
    from lanerunner.data.views.reshape import reshape

    try:
        value = _decoded(document, format, spec)
        if cell and format == "jsonl":
            value = _answers_with_cells(value, cell, spec)
    except DecodeError as error:
        raise undecodable(document.name, spec, error, format) from error
    is_empty_archive = format == "archive" and not value
    value, idle, unchecked = reshape(value, spec, document.name, places, archive=format == "archive")
    if is_empty_archive:
        unchecked["format"] = f"the archive {document.name} has no members"
    has_csv_rule = spec.delimiter if cell else spec.of_a_table
    if format != "csv" and has_csv_rule:
        idle.add(f"rule for CSV (`delimiter` or `numbers`) on {format}")
    kind: Literal["text", "data"] = "text" if format == "text" else "data"
    return View(document.name, kind, value, spec, frozenset(idle), unchecked, document.blob, places)


def file_of_rows(path: str, name: str) -> Document:
    """The file of an `each`. One that ends in `.gz` is unpacked, and loses that ending. Raises NoVerdict."""
    document = Document(name, Blob(path))
    if not name.endswith(".gz"):
        return document
    from lanerunner.data.formats.archive import gunzipped

    content = gunzipped(read_whole(document), MAX_VIEW_BYTES)
    if content is None:
        raise NoVerdict(
            f"{name} is no whole gzip file, or unpacks to more than {show_size(MAX_VIEW_BYTES)}",
            "unpack it, and name the unpacked file",
        )
    return Document(name.removesuffix(".gz"), Blob(content))


def input_cell(subject: Subject, places: Places) -> type[Cell] | None:
    """The type of the cells that a subject's rows began as, if its run has a table under `each`."""
    run = subject.run
    if not (run and run.each) or subject.patterns or subject.stream not in (None, "stdout"):
        return None
    each = run.each
    if format_for(run.each_view, places.expand(each).removesuffix(".gz"), data=True) != "csv":
        return None
    from lanerunner.data.formats.csv import cell_type

    try:
        return cell_type(file_of_rows(places.path(each), places.expand(each)).blob, run.each_view.delimiter)
    except (OSError, DecodeError):
        raise NoVerdict(f"each: {places.name(places.path(each))} was changed or removed during the run") from None


def _answers_with_cells(answers: list[Any], cell: type[Cell], spec: ViewSpec) -> list[Any]:
    """Makes cells of each answer's `input`, and applies `numbers` to them."""
    from lanerunner.data.formats.csv import read_numbers

    answers = [with_cells(answer, cell) for answer in answers]
    if spec.numbers:
        read_numbers([answer["input"] for answer in answers], spec)
    return answers


def with_cells(answer: dict[str, Any], cell: type[Cell]) -> dict[str, Any]:
    """Turns the strings of an answer's `input` back into cells, which compare as the numbers that they spell."""
    row = answer["input"]
    if type(row) is dict:
        row = dict(row)
        for name, value in row.items():
            if type(value) is str:
                row[name] = cell(value)
    elif type(row) is str:
        row = cell(row)
    return answer | {"input": row}


def _decoded(document: Document, format: str, spec: ViewSpec) -> Any:
    if format != "text" and FORMATS[format].streams:
        return parse(document.blob, format, spec)
    data = read_whole(document)
    if format == "text":
        return text_of(data, "surrogateescape")
    return parse(data, format, spec)


def undecodable(name: str, spec: ViewSpec, error: DecodeError, format: str = "jsonl") -> Mismatch | NoVerdict:
    """Makes the failure of a case whose document can't be decoded."""
    if isinstance(error, Unreadable | Unexpected):
        kind = NoVerdict if isinstance(error, Unreadable) else Mismatch
        return kind(f"{name} {error}", error.next_step, without_content=f"{name} {error.problem}{error.place}")
    step = error.next_step
    if not step and not spec.format:
        step = "mend it; if it is meant to be in another format, name that with `format`"
    title = format
    if format in FORMATS:
        title = FORMATS[format].title
    invalid = f"{name} is not valid {title}"
    return Mismatch(f"{invalid}: {error}", step, without_content=invalid + error.place)


def read_whole(document: Document) -> bytes:
    if document.blob.size > MAX_VIEW_BYTES:
        raise NoVerdict(
            f"{document.name} is {show_size(document.blob.size)}; the limit for text and data is "
            f"{show_size(MAX_VIEW_BYTES)}",
            "pin its raw bytes with sha_pin, or judge JSON Lines with rows: both stream",
        )
    return document.blob.read()
