"""The shapes that a secret takes once a program has split, parsed or encoded it."""

import html
import json
import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from lanerunner.masking.needles import Needle

RUN = 16
"""This many characters in a row give a secret away."""
_SHORTEST_PART = 8
_BASE64_RUN = 12
_URL_SAFE = ("", "/", "*", "!'()*", "!#$&'()*+,/:;=?@")
"""What the usual encoders leave as it is."""
_PASSWORD = r"""(?i)://[^\s:/@]*:([^\s/]+)@|(?:pass|pwd|secret|token|key)\w{0,20} ?[=:] ?["']?([^\s"';&]+)"""
"""In a URL, a connection string, or a line of a settings file."""


def forms_of(secret: str) -> Iterator[Needle]:
    for part in dict.fromkeys([secret, *(part for part in _parts(secret) if len(part) >= _SHORTEST_PART)]):
        data = part.encode("utf-8", "replace")
        urls = {encode(data, safe) for encode in (quote, quote_plus) for safe in _URL_SAFE}
        urls |= {url.replace("~", "%7E") for url in urls}
        quoted = {html.escape(part), html.escape(part, quote=False), part.replace('"', '""'), repr(data)[2:-1]}
        quoted |= {text.replace("&#x27;", one) for text in quoted for one in ("&apos;", "&#39;")}
        quoted |= {part.replace("'", one) for one in ("''", "'\\''", "'\"'\"'")}
        yield from (Needle(text, RUN) for text in (part, *urls, *quoted))
        yield from (Needle(text, _BASE64_RUN) for text in _base64(data) if len(text) >= _SHORTEST_PART)


def _parts(text: str) -> Iterator[str]:
    """Its lines, the passwords in it, the strings in it if it is JSON, and their parts in turn."""
    yield from map(str.strip, text.splitlines())
    for password in re.finditer(_PASSWORD, text):
        yield from (password[1] or password[2], unquote(password[1] or password[2]))
    with suppress(ValueError, RecursionError):
        for string in _strings(json.loads(text, strict=False)):
            yield from (string, *_parts(string))


def _strings(value: Any) -> Iterator[str]:
    """A short key is a field's name, which messages need."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from (key for key in value if len(key) >= RUN)
        yield from _strings(list(value.values()))
    elif isinstance(value, list):
        yield from (string for element in value for string in _strings(element))


def _base64(data: bytes) -> Iterator[str]:
    """Encoded alone, and inside a longer text: at each of three offsets, the characters that no neighbour affects."""
    for alphabet in (b"+/", b"-_"):
        yield b64encode(data, alphabet).decode()
        for offset, skipped in enumerate((0, 2, 3)):
            yield b64encode(bytes(offset) + data, alphabet).decode()[skipped : (offset + len(data)) * 4 // 3]
