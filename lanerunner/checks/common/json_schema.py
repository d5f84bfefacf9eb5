"""JSON Schema validation that reads local files and never the network."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from lanerunner.checks.common.rules import either, mapping, path
from lanerunner.errors import CaseFailure, NoVerdict, explain
from lanerunner.files.places import Places, in_lane_out
from lanerunner.formats.decode import DecodeError
from lanerunner.formats.registry import format_of, parse
from lanerunner.formats.values import Cell, Spelled, exact
from lanerunner.views.paths import leaves, show_path
from lanerunner.views.show import clip, show

SCHEMA = either("A JSON Schema: a file, or a mapping.", path(), mapping("", empty=False))
SchemaSource = str | dict[str, Any]


class Validator:
    def __init__(self, source: SchemaSource, places: Places, files: list[str] | None = None) -> None:
        """`source` is the `schema` of a spec. Each file that is read is added to `files`."""
        import jsonschema_rs

        self._places, self._files = places, [] if files is None else files
        self._failure: NoVerdict | None = None
        in_file = isinstance(source, str)
        base = places.path(source if isinstance(source, str) else "schema")
        try:
            self._compiled = jsonschema_rs.validator_for(
                self._load(base) if in_file else _plain(source), base_uri=Path(base).as_uri(), retriever=self._retrieve
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            name = f"the schema {places.name(base)}" if in_file else "the schema"
            raise self._failure or NoVerdict(f"{name} is not usable: {getattr(error, 'message', error)}") from None

    def _load(self, file: str) -> Any:
        self._files.append(file)
        try:
            schema = parse(Path(file).read_bytes(), "yaml" if format_of(file) == "yaml" else "json")
        except OSError as error:
            raise NoVerdict(f"can't read the schema {explain(error, self._places.name(file))}") from None
        except DecodeError as error:
            raise NoVerdict(f"the schema {self._places.name(file)} doesn't parse: {error}") from None
        if not isinstance(schema, dict | bool):
            raise NoVerdict(f"the schema {self._places.name(file)} is not an object")
        return _plain(schema)

    def _retrieve(self, uri: str) -> Any:
        parts = urlsplit(uri)
        try:
            if parts.scheme != "file" or parts.netloc:
                raise NoVerdict(
                    f"the schema refers to {uri}, and a remote $ref is never fetched",
                    "save it in contracts/, and refer to it by a relative path from a schema that has no $id",
                )
            return self._load(unquote(parts.path))
        except NoVerdict as failure:
            self._failure = failure
            raise

    def violations(self, value: Any) -> list[str]:
        try:
            return self._violations(value)
        except ValueError:  # the library met a Spelled number, a Cell or a lone surrogate
            if alien := list(_not_json(value)):
                return alien
            try:
                return self._violations(_plain(value))
            except ValueError as error:
                raise NoVerdict(f"the value can't be validated: {error}") from None

    def _violations(self, value: Any) -> list[str]:
        if self._compiled.is_valid(value):
            return []
        return [
            f"{show_path(tuple(error.instance_path))}: {_shortened(error.message)}"
            for error in self._compiled.iter_errors(value)
        ]


def _shortened(message: str) -> str:
    """The library puts the whole value first and the reason last."""
    return message if len(message) < 240 else f"{clip(message)} {clip(message, len(message) - 120, 120)}"


def _not_json(value: Any) -> Iterator[str]:
    for place, leaf in leaves(value):
        if type(leaf) is Spelled and not exact(leaf).is_finite():
            yield f"{show_path(place)}: {show(leaf)} is not a JSON number"
        elif isinstance(leaf, str) and any("\ud800" <= character <= "\udfff" for character in leaf):
            yield f"{show_path(place)}: {show(leaf)} holds a lone surrogate"


def _plain(value: Any) -> Any:
    if type(value) is dict:
        return {key: _plain(member) for key, member in value.items()}
    if type(value) is list:
        return [_plain(member) for member in value]
    return exact(value) if type(value) is Spelled else str(value) if isinstance(value, Cell) else value


def schema_files(source: SchemaSource, places: Places) -> list[str]:
    """The files that a schema consists of, as far as they can be read."""
    files: list[str] = []
    if not (isinstance(source, str) and in_lane_out(source)):
        with suppress(CaseFailure):
            Validator(source, places, files)
    return files
