"""`format: toml`. A float keeps its digits; a date or a time becomes its RFC 3339 text."""

import re
import tomllib
from datetime import date, time
from typing import Any

from lanerunner.data.formats.decode import DecodeError, TooLarge, text_of
from lanerunner.data.formats.values import TOO_DEEP, Spelled, read_decimal, too_deep
from lanerunner.files.blob import Blob
from lanerunner.lane import ViewSpec

_WORDS = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN", "-nan": "NaN"}


def read(blob: Blob, view: ViewSpec) -> Any:
    text = text_of(blob.read())
    try:
        value = tomllib.loads(text, parse_float=_float)
    except RecursionError:
        raise TooLarge(TOO_DEEP) from None
    except ValueError as error:
        raise _decode_error(str(error)) from None
    if too_deep(value):
        raise TooLarge(TOO_DEEP)
    return _with_dates_as_text(value)


def _float(text: str) -> Any:
    text = text.replace("_", "").removeprefix("+")
    if text in _WORDS:
        return Spelled(_WORDS[text])
    return read_decimal(text)


def _with_dates_as_text(value: Any) -> Any:
    if type(value) is dict:
        return {key: _with_dates_as_text(member) for key, member in value.items()}
    if type(value) is list:
        return [_with_dates_as_text(member) for member in value]
    if isinstance(value, date | time):
        return value.isoformat()
    return value


def _decode_error(message: str) -> DecodeError:
    """Before Python 3.14, tomllib gives the place only as the end of its message."""
    message = message[0].lower() + message[1:]
    place = re.search(r" \(at line (\d+), column (\d+)\)$", message)
    if place:
        return DecodeError(message[: place.start()], int(place[1]), int(place[2]))
    return DecodeError(message.replace("(at end of document)", "at end of document"))
