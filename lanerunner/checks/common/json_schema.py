"""JSON Schema validation that reads local files and never the network."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from lanerunner.checks.common.rules import either, mapping, path
from lanerunner.checks.common.schema_slips import asks_nothing, draft_of, keyword_slips, misfits
from lanerunner.errors import CaseFailure, NoVerdict, explain
from lanerunner.files.blob import Blob, Document
from lanerunner.files.places import Places
from lanerunner.formats.decode import DecodeError
from lanerunner.formats.registry import format_of, parse
from lanerunner.formats.values import Cell, Spelled, exact
from lanerunner.lane import in_lane_out
from lanerunner.views.paths import leaves, show_path
from lanerunner.views.show import bounded, clip, show
from lanerunner.views.variables import strings_in
from lanerunner.views.view import read_whole

SCHEMA = either("A JSON Schema: a file, or a mapping.", path(), mapping("", empty=False))
SchemaSource = str | dict[str, Any]


_SAMPLE = 200
_MAX_WARNINGS = 10


class Validator:
    def __init__(self, source: SchemaSource, places: Places, find: Callable[[str], Document | None]) -> None:
        """`source` is the `schema` of a spec, and `find` gives the file at a path."""
        import jsonschema_rs

        self._places, self._find = places, find
        self._failure: NoVerdict | None = None
        self._parts: dict[str, Any] = {}
        self._sample: list[Any] = []
        base = places.path(source if isinstance(source, str) else "schema")
        self._name = f"the schema {places.name(base)}" if isinstance(source, str) else "the schema"
        self._schema = self._parts[self._name] = self._load(base) if isinstance(source, str) else _plain(source)
        self._compile = partial(
            jsonschema_rs.validator_for, self._schema, base_uri=Path(base).as_uri(), retriever=self._retrieve
        )
        try:
            self._compiled = self._compile()
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise self._failure or NoVerdict(
                f"{self._name} is not usable: {getattr(error, 'message', error)}"
            ) from None

    def _load(self, file: str) -> Any:
        try:
            if (document := self._find(file)) is None:
                raise NoVerdict(f"can't read the schema {self._places.name(file)}: there is no such file")
            schema = parse(read_whole(document), "yaml" if format_of(file) == "yaml" else "json")
        except OSError as error:
            raise NoVerdict(f"can't read the schema {explain(error, self._places.name(file))}") from None
        except DecodeError as error:
            raise NoVerdict(f"the schema {self._places.name(file)} doesn't parse: {error}") from None
        if not isinstance(schema, dict | bool):
            raise NoVerdict(f"the schema {self._places.name(file)} is not an object")
        return self._parts.setdefault(f"the schema {self._places.name(file)}", _plain(schema))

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

    def warnings(self) -> list[str]:
        """Why the schema may ask less than it seems to, of the first values that were valid."""
        draft = draft_of(self._schema)
        slips = [f"{name}: {slip}" for name, part in self._parts.items() for slip in keyword_slips(part, draft)]
        slips += [f"{self._name}: {slip}" for slip in (*misfits(self._schema, self._sample), *self._formats(draft))]
        if asks_nothing(self._schema):
            slips.append(f"{self._name} accepts any value; to apply a definition, name it in a `$ref` at the top")
        return bounded(slips, _MAX_WARNINGS)

    def _formats(self, draft: int) -> Iterator[str]:
        if draft > 7 and any("format" in strings_in(part) for part in self._parts.values()):
            strict = self._compile(validate_formats=True)
            errors = (error for value in self._sample for error in strict.iter_errors(_plain(value)))
            for error in islice(errors, 1):
                place = show_path(tuple(error.instance_path))
                yield f"this draft doesn't check `format`, and at {place} {_shortened(error.message)}; use `pattern`"

    def violations(self, value: Any) -> list[str]:
        found = self._any_violations(value)
        if not found and len(self._sample) < _SAMPLE:
            self._sample.append(value)
        return found

    def _any_violations(self, value: Any) -> list[str]:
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
        errors = list(self._compiled.iter_errors(value))
        for error in errors:
            if type(error.kind).__name__ == "BacktrackLimitExceeded":
                place = show_path(tuple(error.instance_path))
                raise NoVerdict(f"a pattern of {self._name} backtracks too long on {place}", "rewrite the pattern")
        return [f"{show_path(tuple(error.instance_path))}: {_shortened(error.message)}" for error in errors]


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

    def find(file: str) -> Document | None:
        files.append(file)
        return Document(places.name(file), Blob(file))

    if not (isinstance(source, str) and in_lane_out(source)):
        with suppress(CaseFailure):
            Validator(source, places, find)
    return files
