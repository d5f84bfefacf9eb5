"""Canonical JSON. Pins hold digests of these bytes, so they must never change."""

import json.encoder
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
    _writer(parts.append, ascii, indent, sort_keys)(value, "" if indent is None else "\n")
    text = "".join(parts) + ("\n" if final_newline else "")
    parts.clear()  # the writer refers to itself, so it would hold them until the next collection
    try:
        return text.encode()
    except UnicodeEncodeError:
        return re.sub(_SURROGATE, lambda match: f"\\u{ord(match[0]):04x}", text).encode()


def compact(value: Any, *, sort_keys: bool = False) -> bytes:
    return canonical(value, final_newline=False, indent=None, sort_keys=sort_keys)


def _writer(emit: Callable[[str], None], ascii: bool, indent: int | None, sort: bool) -> Callable[[Any, str], None]:
    quote = json.encoder.encode_basestring_ascii if ascii else json.encoder.encode_basestring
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
            emit(margin + "}" if value else "{}")
        elif isinstance(value, _ARRAYS):
            inner = margin + step
            lead, comma = "[" + inner, "," + inner
            for member in value:
                emit(lead)
                write(member, inner)
                lead = comma
            emit(margin + "]" if value else "[]")
        elif value is None:
            emit("null")
        elif value is True or value is False:
            emit("true" if value else "false")
        else:
            emit(repr(value))

    return write
