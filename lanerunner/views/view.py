"""A view: what a check sees of one document."""

import re
from typing import Any, Literal, NamedTuple

from lanerunner.errors import Mismatch, NoVerdict
from lanerunner.files.blob import Blob, Document
from lanerunner.formats.canonical import canonical
from lanerunner.formats.decode import DecodeError, TooLarge, loose_text, text_bytes
from lanerunner.formats.registry import format_of, parse
from lanerunner.lane import CanonicalSpec, ViewSpec
from lanerunner.units import show_size

MAX_VIEW_BYTES = 256 << 20
DATA_KEYS = ("select", "fields", "strip", "unordered", "canonical")


class View(NamedTuple):
    name: str
    kind: Literal["bytes", "text", "data"]
    value: Any
    """A Blob, a str or a JSON value, by `kind`."""
    spec: ViewSpec
    idle: frozenset[str] = frozenset()
    """The view's rules that matched nothing in this document."""

    def blob(self) -> Blob:
        """The bytes that digests are taken of."""
        if self.kind == "data":
            return Blob(canonical(self.value, **(self.spec.canonical or CanonicalSpec())._asdict()))
        return Blob(text_bytes(self.value)) if self.kind == "text" else self.value

    def text(self) -> str:
        if self.kind == "bytes":
            return loose_text(read_whole(Document(self.name, self.value)))
        return self.value if isinstance(self.value, str) else self.blob().read().decode()


def format_for(spec: ViewSpec, name: str, *, data: bool) -> str:
    if spec.format:
        return spec.format
    if data or spec.needs_data:
        return format_of(name)
    return "bytes" if spec.redact is None else "text"


def view_of(document: Document, spec: ViewSpec, *, data: bool = False, root: str = "") -> View:
    """Apply the view keys of `spec`. With `data`, the check needs a value and not bytes. `root` is for `redact`."""
    format = format_for(spec, document.name, data=data)
    if format == "bytes":
        return View(document.name, "bytes", document.blob, spec)
    try:
        value = loose_text(read_whole(document)) if format == "text" else parse(read_whole(document), format)
    except DecodeError as error:
        raise undecodable(document.name, spec, error) from None
    from lanerunner.views.reshape import reshape

    value, idle = reshape(value, spec, document.name, root)
    return View(document.name, "text" if format == "text" else "data", value, spec, frozenset(idle))


def undecodable(name: str, spec: ViewSpec, error: DecodeError) -> Mismatch | NoVerdict:
    if isinstance(error, TooLarge):
        return NoVerdict(f"{name} {error}")
    next_step = None if spec.format else "if it is meant to be in another format, name that with `format`"
    return Mismatch(f"{name} is not valid {format_for(spec, name, data=True).upper()}: {error}", next_step)


def without_content(message: str) -> str:
    """The message of a view that failed, less whatever it quotes from the document."""
    return re.sub(r"(?s)(is not valid \w+): .*?( at line \d+(?:, column \d+)?)?$|, which is .*", r"\1\2", message)


def read_whole(document: Document) -> bytes:
    if document.blob.size > MAX_VIEW_BYTES:
        raise NoVerdict(
            f"{document.name} is {show_size(document.blob.size)}; the limit for text and data is "
            f"{show_size(MAX_VIEW_BYTES)}",
            "pin its raw bytes with sha_pin, or judge JSON Lines with rows: both stream",
        )
    return document.blob.read()
