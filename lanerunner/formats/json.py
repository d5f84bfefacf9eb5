"""`format: json`, with every digit kept and errors that say where. lanerunner's own files are read so too."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from lanerunner.files.blob import Blob
from lanerunner.formats.decode import DecodeError, TooLarge, characters
from lanerunner.formats.registry import Options
from lanerunner.formats.values import MAX_DEPTH, TOO_DEEP, Spelled, read_float, read_int, too_deep
from lanerunner.units import CUT


def read(blob: Blob, options: Options) -> Any:
    return parse_json(characters(blob.read()))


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


def parse_rows(lines: Iterable[str]) -> Iterator[tuple[str, Any]]:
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
