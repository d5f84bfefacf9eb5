"""Bytes to text, and text to JSON values, with errors that say where."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from operator import itemgetter
from typing import Any

import webencodings

from lanerunner.files.blob import Blob
from lanerunner.formats.values import MAX_DEPTH, TOO_DEEP, Spelled, read_float, read_int, too_deep
from lanerunner.units import CUT


class DecodeError(ValueError):
    """Bytes that don't parse. Lines and columns count from 1."""

    def __init__(
        self, problem: str, line: int | None = None, column: int | None = None, *, next_step: str | None = None
    ) -> None:
        place = "" if line is None else f" at line {line}" + ("" if column is None else f", column {column}")
        super().__init__(problem + place)
        self.problem, self.line, self.column, self.next_step = problem, line, column, next_step


class Unexpected(DecodeError):
    """A well-formed document that isn't what the view keys say. The problem follows its name: `has no ...`."""


class Unreadable(DecodeError):
    """A document that may be well formed, but that lanerunner can't judge. The problem follows its name."""


class TooLarge(Unreadable):
    """A document that is past one of lanerunner's limits."""


def characters(data: bytes, errors: str = "strict") -> str:
    """UTF-8, or UTF-16 with a byte-order mark; the mark is dropped and line ends are kept."""
    try:
        text: str = webencodings.decode(data, webencodings.UTF8, errors)[0]
    except UnicodeDecodeError as error:
        problem = f"byte 0x{error.object[error.start]:02x} is not {error.encoding.upper()}"
        raise DecodeError(problem, error.object.count(b"\n", 0, error.start) + 1) from None
    return text


def text_of(data: bytes, errors: str = "strict") -> str:
    text = characters(data, errors)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def loose_text(data: bytes) -> str:
    """The text of any bytes, to show or to search. Each byte that can't be decoded becomes U+FFFD."""
    return text_of(data, "replace")


def text_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


class _DuplicateKey(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise _DuplicateKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return members


_HOOKS: dict[str, Any] = {"object_pairs_hook": _object, "parse_float": read_float, "parse_constant": Spelled}
_QUICK = json.JSONDecoder(**_HOOKS)
_CAREFUL = json.JSONDecoder(**_HOOKS, parse_int=read_int)
_MINUS_ZERO = re.compile(r"-0(?![0-9.])")


def parse_json(text: str, *, limit_depth: bool = True) -> Any:
    try:
        try:
            value = (_CAREFUL if _MINUS_ZERO.search(text) else _QUICK).decode(text)
        except json.JSONDecodeError:
            raise
        except ValueError:  # an integer of more digits than Python converts
            value = _CAREFUL.decode(text)
    except json.JSONDecodeError as error:
        if not text.strip():
            raise DecodeError("it is empty") from None
        near = text[error.pos : error.pos + 30].partition("\n")[0].rstrip("\r")
        problem = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        quote = f" near `{CUT * (error.colno > 1)}{near}{CUT * (len(near) == 30)}`" if near else ""
        raise DecodeError(problem + quote, error.lineno, error.colno) from None
    except _DuplicateKey as duplicate:
        raise DecodeError(f'duplicate key "{duplicate}"', *_place_of_duplicate(text, str(duplicate))) from None
    except RecursionError:
        raise TooLarge(TOO_DEEP) from None
    if limit_depth and len(text) > 2 * MAX_DEPTH and too_deep(value):
        raise TooLarge(TOO_DEEP)
    return value


JSON_TOKEN = r'("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}]|[-+.\w]+'
"""In well-formed JSON: a string, with the colon after it if it is a key; a brace; or any other scalar."""


def _place_of_duplicate(text: str, key: str) -> tuple[int | None, int | None]:
    seen = [False]
    for token in re.finditer(JSON_TOKEN, text):
        if token[0] == "{":
            seen.append(False)
        elif token[0] == "}":
            seen.pop()
        elif token[2] and json.loads(token[1]) == key:
            if seen[-1]:
                return text.count("\n", 0, token.start()) + 1, token.start() - text.rfind("\n", 0, token.start())
            seen[-1] = True
    return None, None


def json_lines(blob: Blob) -> Iterator[Any]:
    """The rows of a JSON Lines document, one at a time. Blank lines are no rows."""
    return map(itemgetter(1), lines_and_rows(blob))


def lines_and_rows(blob: Blob) -> Iterator[tuple[str, Any]]:
    with blob.open() as stream:
        try:
            chunks, _ = webencodings.iter_decode(iter(partial(stream.read, 1 << 20), b""), webencodings.UTF8, "strict")
            yield from _rows(_lines(chunks))
        except UnicodeDecodeError:
            characters(blob.read())  # raises the same error, with its line
            raise


def _lines(chunks: Iterable[str]) -> Iterator[str]:
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    begun: list[str] = []
    for chunk in chunks:
        *whole, rest = line_ends.decode(chunk).split("\n")
        if whole:
            whole[0], begun = "".join(begun) + whole[0], []
        yield from whole
        begun.append(rest)
    yield "".join(begun)


def _rows(lines: Iterable[str]) -> Iterator[tuple[str, Any]]:
    """Most lines are short and sound, and need none of the care of `parse_json`."""
    for number, line in enumerate(lines, 1):
        try:
            row, end = _QUICK.raw_decode(line) if len(line) <= 2 * MAX_DEPTH and "-0" not in line else (None, -1)
        except (ValueError, _DuplicateKey, RecursionError):
            end = -1
        if end == len(line):
            yield line, row
        elif line and not line.isspace():
            try:
                yield line, parse_json(line)
            except DecodeError as error:
                raise type(error)(error.problem, number, error.column) from None
