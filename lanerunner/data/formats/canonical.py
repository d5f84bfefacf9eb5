"""Canonical JSON. Pins hold digests of these bytes, so they must never change."""

import json
import re
from collections.abc import Callable
from typing import Any

_SURROGATE = "[\ud800-\udfff]"
_ARRAYS = (list, tuple)


def canonical(
    value: Any, *, ascii: bool = False, final_newline: bool = True, indent: int | None = 2, sort_keys: bool = True
) -> bytes:
    """What `json.dumps` writes with these settings, but numbers keep their spelling and lone surrogates are escaped."""
    parts: list[str] = []
    margin = "" if indent is None else "\n"
    write = _writer(parts.append, ascii, indent, sort_keys)
    write(value, margin)
    if final_newline:
        parts.append("\n")
    text = "".join(parts)
    parts.clear()  # the writer refers to itself, so it would hold them until the next collection
    try:
        return text.encode()
    except UnicodeEncodeError:
        return re.sub(_SURROGATE, lambda match: f"\\u{ord(match[0]):04x}", text).encode()


def compact(value: Any, *, sort_keys: bool = False) -> bytes:
    return canonical(value, final_newline=False, indent=None, sort_keys=sort_keys)


def _writer(emit: Callable[[str], None], ascii: bool, indent: int | None, sort: bool) -> Callable[[Any, str], None]:
    """Makes a function that emits a value as JSON. Its `margin` is the line break and indentation at that depth."""
    quote = json.JSONEncoder(ensure_ascii=ascii).encode
    step = " " * (indent or 0)
    colon = ":" if indent is None else ": "

    def write(value: Any, margin: str) -> None:
        if isinstance(value, str):
            emit(quote(value))
        elif isinstance(value, dict):
            inner = margin + step
            lead, comma = "{" + inner, "," + inner
            for key in sorted(value) if sort else value:
                member = value[key]
                if isinstance(member, str):  # the commonest member, written without a call
                    emit(f"{lead}{quote(key)}{colon}{quote(member)}")
                else:
                    emit(f"{lead}{quote(key)}{colon}")
                    write(member, inner)
                lead = comma
            if value:
                emit(margin + "}")
            else:
                emit("{}")
        elif isinstance(value, _ARRAYS):
            inner = margin + step
            lead, comma = "[" + inner, "," + inner
            for member in value:
                emit(lead)
                write(member, inner)
                lead = comma
            if value:
                emit(margin + "]")
            else:
                emit("[]")
        elif value is None:
            emit("null")
        elif value is True:
            emit("true")
        elif value is False:
            emit("false")
        else:
            emit(repr(value))

    return write
