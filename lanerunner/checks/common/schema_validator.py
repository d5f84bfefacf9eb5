"""JSON Schema validation that reads local files and never the network."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from lanerunner.checks.common.rules import either, mapping, path
from lanerunner.checks.common.schema_gaps import SchemaGaps
from lanerunner.data.formats.decode import DecodeError
from lanerunner.data.formats.readers import format_of, parse
from lanerunner.data.formats.values import Cell, Spelled, exact
from lanerunner.data.views.paths import leaves, show_path, with_leaves
from lanerunner.data.views.show import bounded, clip, show
from lanerunner.data.views.variables import strings_in
from lanerunner.data.views.view import read_whole
from lanerunner.errors import CaseFailure, NoVerdict, explain
from lanerunner.files.blob import Blob, Document
from lanerunner.files.places import Places
from lanerunner.lane import in_lane_out
from lanerunner.model import Unchecked

SCHEMA = either("A JSON Schema: a file, or a mapping.", path(), mapping("", empty=False))
SchemaSource = str | dict[str, Any]


class Validator:
    def __init__(self, source: SchemaSource, places: Places, find: Callable[[str], Document | None]) -> None:
        """`source` is the `schema` of a spec, and `find` gives the file at a path."""
        import jsonschema_rs

        self._places, self._find = places, find
        self._failure: NoVerdict | None = None
        self._documents: dict[str, Any] = {}
        """The schema and those that it refers to, by their paths."""
        if isinstance(source, str):
            base = places.path(source)
            self._name = f"the schema {places.name(base)}"
            schema = self._load(base)
        else:
            base = places.path("schema")
            self._name = "the schema"
            schema = with_leaves(source, _plain)
        self._documents[base] = schema
        self._compile = partial(
            jsonschema_rs.validator_for,
            schema,
            base_uri=Path(base).as_uri(),
            retriever=self._retrieve,
            validate_formats=True,
        )
        try:
            self._compiled = self._compile()
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise self._failure or NoVerdict(
                f"{self._name} is not usable: {getattr(error, 'message', error)}"
            ) from None
        self._base = base
        self._gaps = SchemaGaps(self._documents, base, self._accepts)
        self._subschemas: dict[int, Any] = {}
        """Those that are compiled, by their id."""

    def _load(self, file: str) -> Any:
        try:
            document = self._find(file)
            if document is None:
                raise NoVerdict(f"can't read the schema {self._places.name(file)}: there is no such file")
            format = "yaml" if format_of(file) == "yaml" else "json"
            schema = parse(read_whole(document), format)
        except OSError as error:
            raise NoVerdict(f"can't read the schema {explain(error, self._places.name(file))}") from None
        except DecodeError as error:
            raise NoVerdict(f"the schema {self._places.name(file)} doesn't parse: {error}") from None
        if not isinstance(schema, dict | bool):
            raise NoVerdict(f"the schema {self._places.name(file)} is not an object")
        return self._documents.setdefault(file, with_leaves(schema, _plain))

    def _retrieve(self, uri: str) -> Any:
        parts = urlsplit(uri)
        try:
            if parts.scheme != "file" or parts.netloc:
                raise NoVerdict(
                    f"the schema refers to {uri}, and a remote $ref is never fetched",
                    "save it in contracts/, and refer to it by a relative path from a schema that has no $id",
                )
            file = unquote(parts.path)
            return self._documents.get(file) or self._load(file)
        except NoVerdict as failure:
            self._failure = failure
            raise

    def _accepts(self, subschema: Any, value: Any) -> bool:
        """Validates a value against a part of the schema. It is compiled in its place, so that its `$ref`s hold."""
        if isinstance(subschema, bool):
            return subschema
        if id(subschema) not in self._subschemas:
            [uri] = (
                f"{Path(file).as_uri()}#{quote(pointer)}"
                for file, document in self._documents.items()
                for pointer in _pointers_to(subschema, document)
            )
            draft = type(self._compiled)
            self._subschemas[id(subschema)] = draft({"$ref": uri}, retriever=self._retrieve, validate_formats=True)
        return bool(self._subschemas[id(subschema)].is_valid(with_leaves(value, _plain)))

    def unchecked(self) -> list[Unchecked]:
        """The parts of the schema that could not have refused any of the values so far."""
        gaps = []
        for file, gap in self._gaps.found():
            if file == self._base:
                gaps.append(f"{self._name}: {gap}")
            else:
                gaps.append(f"the schema {self._places.name(file)}: {gap}")
        if any("format" in strings_in(document) for document in self._documents.values()):
            try:
                self._compile(ignore_unknown_formats=False)
            except ValueError as error:
                unknown = getattr(error, "message", "").partition(". Adjust")[0]
                gaps.append(f"{self._name}: a `format` is ignored: {unknown}")
        return [Unchecked(gap, "mend the schema; a keyword of your own may start with `x-`") for gap in bounded(gaps)]

    def violations(self, value: Any) -> list[str]:
        with suppress(ValueError):  # the value is no JSON, which is said below
            self._gaps.see(value)
        try:
            return self._violations(value)
        except ValueError:  # the library met a Spelled number, a Cell or a lone surrogate
            if alien := list(_not_json(value)):
                return alien
            try:
                return self._violations(with_leaves(value, _plain))
            except ValueError as error:
                raise NoVerdict(f"the value can't be validated: {error}") from None

    def _violations(self, value: Any) -> list[str]:
        if self._compiled.is_valid(value):
            return []
        errors = list(self._compiled.iter_errors(value))
        for error in errors:
            if type(error.kind).__name__ == "BacktrackLimitExceeded":
                place = show_path(tuple(error.instance_path))
                raise NoVerdict(f"a pattern of {self._name} backtracks too long on {place}", "rewrite the pattern")
        return [f"{show_path(tuple(error.instance_path))}: {_shortened(error.message)}" for error in errors]


def _pointers_to(part: Any, value: Any, pointer: str = "") -> Iterator[str]:
    """The JSON pointers at which a value has this very object."""
    if value is part:
        yield pointer
    elif isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            token = str(key).replace("~", "~0").replace("/", "~1")
            yield from _pointers_to(part, value[key], f"{pointer}/{token}")


def _shortened(message: str) -> str:
    """Cuts the middle out of a long message: the library puts the whole value first and the reason last."""
    if len(message) < 240:
        return message
    return f"{clip(message)} {clip(message, len(message) - 120, 120)}"


def _not_json(value: Any) -> Iterator[str]:
    for place, leaf in leaves(value):
        if type(leaf) is Spelled and not exact(leaf).is_finite():
            yield f"{show_path(place)}: {show(leaf)} is not a JSON number"
        elif isinstance(leaf, str) and any("\ud800" <= character <= "\udfff" for character in leaf):
            yield f"{show_path(place)}: {show(leaf)} holds a lone surrogate"


def _plain(leaf: Any) -> Any:
    """A scalar in a type that the library knows."""
    if type(leaf) is Spelled:
        return exact(leaf)
    if isinstance(leaf, Cell):
        return str(leaf)
    return leaf


def schema_files(source: SchemaSource, places: Places) -> list[str]:
    """The files that a schema consists of, as far as they can be read."""
    files: list[str] = []

    def find(file: str) -> Document | None:
        files.append(file)
        return Document(places.name(file), Blob(file))

    if not (isinstance(source, str) and in_lane_out(source)):
        with suppress(CaseFailure):
            Validator(source, places, find)
    return files
