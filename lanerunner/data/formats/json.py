"""`format: json` and `jsonl`, and lanerunner's own files: every digit is kept, and errors say where."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import webencodings

from lanerunner.data.formats.decode import DecodeError, TooLarge, characters
from lanerunner.data.formats.values import MAX_DEPTH, TOO_DEEP, Spelled, read_float, read_int, too_deep
from lanerunner.files.blob import Blob
from lanerunner.lane import ViewSpec
from lanerunner.units import CUT

JSON_TOKEN = r'("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}]|[-+.\w]+'
"""In well-formed JSON: a string, with the colon after it if it is a key; a brace; or any other scalar."""

_CHUNK = 1 << 20
_QUOTED = 30
"""How many characters an error quotes."""
_SURELY_SHALLOW = 2 * MAX_DEPTH
"""A text of this length has too few brackets to be nested too deeply."""


class _DuplicateKey(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) != len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise _DuplicateKey(key)
    return members


_HOOKS: dict[str, Any] = {"object_pairs_hook": _object, "parse_float": read_float, "parse_constant": Spelled}
_QUICK = json.JSONDecoder(**_HOOKS)
_CAREFUL = json.JSONDecoder(**_HOOKS, parse_int=read_int)
"""It keeps `-0` and very long integers, at the cost of a call for each integer."""
_MINUS_ZERO = re.compile(r"-0(?![0-9.])")


def read(blob: Blob, view: ViewSpec) -> Any:
    return parse_json(characters(blob.read()))


def read_lines(blob: Blob, view: ViewSpec) -> list[Any]:
    return list(json_lines(blob))


def parse_json(text: str, *, limit_depth: bool = True) -> Any:
    """The value of a JSON text. Raises DecodeError, also for a repeated key."""
    try:
        value = _decoded(text)
    except json.JSONDecodeError as error:
        raise _explained(error, text) from None
    except _DuplicateKey as duplicate:
        line, column = _place_of_duplicate(text, str(duplicate))
        raise DecodeError(f'duplicate key "{duplicate}"', line, column) from None
    except RecursionError:
        raise TooLarge(TOO_DEEP) from None
    if limit_depth and len(text) > _SURELY_SHALLOW and too_deep(value):
        raise TooLarge(TOO_DEEP)
    return value


def _decoded(text: str) -> Any:
    if _MINUS_ZERO.search(text):
        return _CAREFUL.decode(text)
    try:
        return _QUICK.decode(text)
    except json.JSONDecodeError:
        raise
    except ValueError:  # an integer of more digits than Python converts
        return _CAREFUL.decode(text)


def _explained(error: json.JSONDecodeError, text: str) -> DecodeError:
    """A syntax error with a quotation of its place."""
    if not text.strip():
        return DecodeError("it is empty")
    problem = error.msg.removesuffix(" at").removesuffix(" starting").lower()
    near = text[error.pos : error.pos + _QUOTED].partition("\n")[0].rstrip("\r")
    if near:
        before = CUT if error.colno > 1 else ""
        after = CUT if len(near) == _QUOTED else ""
        problem += f" near `{before}{near}{after}`"
    return DecodeError(problem, error.lineno, error.colno)


def _place_of_duplicate(text: str, key: str) -> tuple[int | None, int | None]:
    """The line and column at which an object first has this key for the second time."""
    seen_in_open_objects = [False]
    for token in re.finditer(JSON_TOKEN, text):
        if token[0] == "{":
            seen_in_open_objects.append(False)
        elif token[0] == "}":
            seen_in_open_objects.pop()
        elif token[2] and json.loads(token[1]) == key:
            if seen_in_open_objects[-1]:
                at = token.start()
                return text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
            seen_in_open_objects[-1] = True
    return None, None


def json_lines(blob: Blob) -> Iterator[Any]:
    """The rows of a JSON Lines document, one at a time. Blank lines are no rows."""
    return (row for _, row in lines_and_rows(blob))


def lines_and_rows(blob: Blob) -> Iterator[tuple[str, Any]]:
    """Each row of a JSON Lines document, with the line that spells it."""
    with blob.open() as stream:
        try:
            chunks, _ = webencodings.iter_decode(iter(partial(stream.read, _CHUNK), b""), webencodings.UTF8, "strict")
            yield from _rows(_lines(chunks))
        except UnicodeDecodeError:
            characters(blob.read())  # raises the same error, with its line
            raise


def _lines(chunks: Iterable[str]) -> Iterator[str]:
    """Splits a text that comes in chunks at any kind of line end."""
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    unfinished: list[str] = []
    for chunk in chunks:
        *whole, rest = line_ends.decode(chunk).split("\n")
        if whole:
            whole[0] = "".join(unfinished) + whole[0]
            unfinished = []
        yield from whole
        unfinished.append(rest)
    yield "".join(unfinished)


def _rows(lines: Iterable[str]) -> Iterator[tuple[str, Any]]:
    """Parses each line. Most are short and sound, and need none of the care of `parse_json`."""
    for number, line in enumerate(lines, 1):
        end = -1
        if len(line) <= _SURELY_SHALLOW and "-0" not in line:
            try:  # noqa: SIM105 - suppress() would slow every row
                row, end = _QUICK.raw_decode(line)
            except (ValueError, _DuplicateKey, RecursionError):
                pass
        if end == len(line):
            yield line, row
        elif line and not line.isspace():
            try:
                yield line, parse_json(line)
            except DecodeError as error:
                raise type(error)(error.problem, number, error.column) from None
