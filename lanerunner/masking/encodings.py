"""The forms in which a program may print a text: escaped, quoted, wrapped or encoded.

Secrets are few, so each is encoded ahead in every form, and found even where it was cut. Needles may be thousands,
so the text that is searched for them is decoded.
"""

import html
import json
import re
import unicodedata
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote, quote_plus, unquote

from lanerunner.data.formats.decode import COLOUR
from lanerunner.units import CUT

WINDOW = 16
"""This many characters in a row give a secret away."""
SHORTEST_DECODED = 6
"""Any large piece of base64 or hex decodes to a shorter needle by chance."""

_SHORTEST_PART = 8
_BASE64_WINDOW = 12
_MAX_JSON_NESTING = 4
_URL_SAFE = ("", "/", "*", "!'()*", "!#$&'()*+,/:;=?@")
"""What the usual encoders leave as it is."""
_PASSWORD = r"""(?i)://[^\s:/@]*:([^\s/]+)@|(?:pass|pwd|secret|token|key)\w{0,20} ?[=:] ?["']?([^\s"';&]+)"""
"""In a URL, a connection string, or a line of a settings file."""

_JSON_ESCAPE = r'(?:\\u[0-9a-fA-F]{4})+|\\["\\/bfnrt]'
_PERCENT = r"(?P<bytes>(?:%[0-9a-fA-F]{2})+)"
_ESCAPES = {
    "URL encoding": _PERCENT,
    "form encoding": _PERCENT + r"|(?P<plus>\+)",
    "HTML": r"(?P<entity>&#?\w{1,32};)",
    "quotes": r"""(?P<quote>'\\''|'"'"'|''|""|\\')|(?P<bytes>(?:\\x[0-9a-fA-F]{2})+)""",
}
"""Encodings that replace single characters. `_meaning` reads the groups."""
BASE64_RUN = r"(?<![A-Za-z0-9+/_-])(?![a-z]{0,15}+(?![A-Za-z0-9+/_-]))[A-Za-z0-9+/_-]{8,}+"
"""A word in lower case is passed over, unless it is long."""
HEX_RUN = r"[0-9a-fA-F](?>[ :]?[0-9a-fA-F]){11,}+"
WRAPPED_RUN = r"(?<![\w+/-])(?:[\w+/-]{32,}+(?:\r?\n|\\++n)[ \t]*)+[\w+/-]+"
"""Base64 or hex over several lines, whose breaks may be escaped."""
_PRINTABLE = rf"[^\x00-\x08\x0e-\x1f\ufffd]{{{SHORTEST_DECODED},}}"

_COLOUR = r"(?:\x1b|\\++(?:u001[bB]|x1[bB]|033))\[[0-9;:]*[mK]|"
_ESCAPED = _COLOUR + r"(?P<space>(?:\s|\\++[nrt]){2,}|[^\S ]|\\++[nrt])|\\++u(?P<code>[0-9a-fA-F]{4})|\\+"
_LITERAL = r"(?P<space>\s{2,}|[^\S ])|\\+"
_UNWRAPPED = r"(?:[\r\n]|\\++[nr])+[ \t]*[-+]?|" + _ESCAPED


def forms_of(secret: str) -> Iterator[tuple[str, int]]:
    """The forms of a secret and of its parts, each with the number of characters in a row that give it away."""
    parts = [part for part in _parts(secret) if len(part) >= _SHORTEST_PART]
    for part in dict.fromkeys([secret, *parts]):
        data = part.encode("utf-8", "replace")
        for text in (part, *_in_urls(data), *_in_quotes(part, data)):
            yield text, WINDOW
        for text in _in_base64(data):
            if len(text) >= _SHORTEST_PART:
                yield text, _BASE64_WINDOW
        if len(data) >= SHORTEST_DECODED:
            yield data.hex(), 2 * WINDOW


def _parts(text: str) -> Iterator[str]:
    """A secret's lines, the passwords in it, the strings in it if it is JSON, and their parts in turn."""
    yield from map(str.strip, text.splitlines())
    for match in re.finditer(_PASSWORD, text):
        password = match[1] or match[2]
        yield password
        yield unquote(password)
    with suppress(ValueError, RecursionError):
        for string in _strings(json.loads(text, strict=False)):
            yield string
            yield from _parts(string)


def _strings(value: Any) -> Iterator[str]:
    """The strings in a JSON value. Short keys are left out: they are the names of fields, which messages need."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from (key for key in value if len(key) >= WINDOW)
        yield from _strings(list(value.values()))
    elif isinstance(value, list):
        for element in value:
            yield from _strings(element)


def _in_urls(data: bytes) -> set[str]:
    forms = {encode(data, safe) for encode in (quote, quote_plus) for safe in _URL_SAFE}
    return forms | {form.replace("~", "%7E") for form in forms}


def _in_quotes(text: str, data: bytes) -> set[str]:
    """A text as HTML, CSV, Python's bytes, SQL and shells quote it."""
    forms = {html.escape(text), html.escape(text, quote=False), text.replace('"', '""'), repr(data)[2:-1]}
    forms |= {form.replace("&#x27;", apostrophe) for form in forms for apostrophe in ("&apos;", "&#39;")}
    return forms | {text.replace("'", apostrophe) for apostrophe in ("''", "'\\''", "'\"'\"'")}


def _in_base64(data: bytes) -> Iterator[str]:
    """Bytes in base64: alone, and at each of three offsets in a longer text, less what their neighbours affect."""
    for alphabet in (b"+/", b"-_"):
        yield b64encode(data, alphabet).decode()
        for offset, skipped in enumerate((0, 2, 3)):
            encoded = b64encode(bytes(offset) + data, alphabet).decode()
            yield encoded[skipped : (offset + len(data)) * 4 // 3]


def unescaped(text: str) -> Iterator[tuple[str | None, str]]:
    """A text, and the same with each kind of escape undone that it holds. Each comes with the name of that kind."""
    yield None, text
    for _ in range(_MAX_JSON_NESTING):
        if "\\" not in text:
            break
        decoded = re.sub(_JSON_ESCAPE, lambda escape: json.loads(f'"{escape[0]}"'), text)
        if decoded == text:
            break
        text = re.sub(COLOUR, "", decoded)
        yield "JSON", text
    for name, pattern in _escapes_in(text):
        yield name, re.sub(pattern, _meaning, text)


def _escapes_in(text: str) -> Iterator[tuple[str, str]]:
    """The names and patterns of the escapes that a text may hold. A test for one character is the quicker."""
    marks = {"URL encoding": "%", "form encoding": "+", "HTML": "&", "quotes": "'\"\\"}
    for name, pattern in _ESCAPES.items():
        if any(mark in text for mark in marks[name]) and re.search(pattern, text):
            yield name, pattern


def decoded_runs(text: str) -> Iterator[tuple[str, str]]:
    """The readable text behind all that looks like base64, and like hex. A run may be wrapped, and start anywhere."""
    text = "".join(map(str.strip, text.split("\n")))
    yield from _base64_runs(text)
    yield from _hex_runs(text)


def _base64_runs(text: str) -> Iterator[tuple[str, str]]:
    runs = re.findall(BASE64_RUN, text)
    if not runs:
        return
    for offset in range(4):
        padded = [run[offset:] + "A" * (4 + (offset - len(run)) % 4) for run in runs]  # "AAAA" decodes to NULs
        yield "base64", _readable(b64decode("".join(padded), b"-_"))


def _hex_runs(text: str) -> Iterator[tuple[str, str]]:
    runs = [run.replace(" ", "").replace(":", "") for run in re.findall(HEX_RUN, text)]
    if not runs:
        return
    for offset in range(2):
        padded = [run[offset:] + "0" * (2 + (offset - len(run)) % 2) for run in runs]
        yield "hex", _readable(bytes.fromhex("".join(padded)))


def _readable(data: bytes) -> str:
    return "\0".join(re.findall(_PRINTABLE, data.decode(errors="replace")))


class _Folding(dict[int, str]):
    """A table for `str.translate` that takes away case and width, one character at a time."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character == CUT:
            self[code] = CUT
        else:
            self[code] = unicodedata.normalize("NFKD", character).casefold()
        return self[code]


_FOLDING = _Folding()


class Reading(NamedTuple):
    """One way to read a text, with the way back to the original. Backslashes vanish, however deep the escaping."""

    original: str
    tokens: str
    """A pattern for all that is more than one plain character."""

    def flat(self) -> str:
        """The text without its case, width, colours and escapes."""
        return re.sub(self.tokens, _meaning, self.original).translate(_FOLDING)

    def origins(self) -> list[tuple[int, int]]:
        """For each character of `flat()`, the span of the original that it came from."""
        spans = []
        for token in re.finditer(f"{self.tokens}|(?P<plain>.)", self.original):
            flat = (token["plain"] or _meaning(token)).translate(_FOLDING)
            spans += [token.span()] * len(flat)
        return spans


def _meaning(token: re.Match[str]) -> str:
    """What an escape stands for. A colour, a backslash and a line break inside a word stand for nothing."""
    match token.lastgroup:
        case "space" | "plus":
            return " "
        case "code":
            return chr(int(token["code"], 16)).strip("\\")
        case "bytes":
            return unquote(token[0].replace("\\x", "%"))
        case "entity":
            return html.unescape(token[0])
        case "quote":
            return token[0][-1]
    return ""


def plain_readings(text: str) -> Iterator[Reading]:
    """The readings of a needle: a backslash may start an escape, or only stand before an `n`."""
    yield Reading(text, _ESCAPED)
    if "\\" in text:
        yield Reading(text, _LITERAL)


def all_readings(text: str) -> Iterator[Reading]:
    """The readings of an output, in which a line break may also stand inside a word, and characters be encoded."""
    yield from plain_readings(text)
    if "\\" in text or "\n" in text:
        yield Reading(text, _UNWRAPPED)
    for _, pattern in _escapes_in(text):
        yield Reading(text, f"{pattern}|{_ESCAPED}")
