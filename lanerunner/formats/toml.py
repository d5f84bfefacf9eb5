"""`format: toml`. A float keeps its digits; a date or a time becomes its RFC 3339 text."""

import re
import tomllib
from datetime import date, time
from typing import Any

from lanerunner.files.blob import Blob
from lanerunner.formats.decode import DecodeError, TooLarge, text_of
from lanerunner.formats.registry import Options
from lanerunner.formats.values import TOO_DEEP, Spelled, read_decimal, too_deep

_WORDS = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN", "-nan": "NaN"}


def read(blob: Blob, options: Options) -> Any:
    text = text_of(blob.read())
    try:
        value = tomllib.loads(text, parse_float=_float)
    except RecursionError:
        raise TooLarge(TOO_DEEP) from None
    except ValueError as error:
        problem = re.sub(r" \((at [^()]*)\)$", r" \1", str(error))
        raise DecodeError(problem[0].lower() + problem[1:]) from None
    if too_deep(value):
        raise TooLarge(TOO_DEEP)
    return _with_dates_as_text(value)


def _float(text: str) -> Any:
    text = text.replace("_", "").removeprefix("+")
    return Spelled(_WORDS[text]) if text in _WORDS else read_decimal(text)


def _with_dates_as_text(value: Any) -> Any:
    if type(value) is dict:
        return {key: _with_dates_as_text(member) for key, member in value.items()}
    if type(value) is list:
        return [_with_dates_as_text(member) for member in value]
    return value.isoformat() if isinstance(value, date | time) else value
