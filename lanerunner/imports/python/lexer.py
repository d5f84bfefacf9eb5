"""Decodes Python source and blanks out all that isn't code.

Only strings, comments and brackets are understood. The rest of the grammar is free to change, which is why syntax
newer than the running Python works. Every repetition in the patterns is possessive, to keep the time linear.
"""

import re
from importlib.util import decode_source
from typing import NamedTuple

from lanerunner.imports.model import ScanError

# Python's tokenizer takes any non-ASCII character as part of a name, which is more than `\w` does.
LETTER = r"[^\x00-/:-@\[-^`{-\x7f]"
NAME = rf"{LETTER}++"
GAP = r"[ \t\f\r]*+"
DOTTED = rf"{NAME}(?:{GAP}\.{GAP}{NAME})*+"

_STRING = "|".join(
    rf"{q}{q}{q}(?:[^{q}\\]++|\\.|{q}(?!{q}{q}))*+{q}{q}{q}|{q}(?!{q}{q})(?:[^{q}\\\n]++|\\.)*+{q}" for q in "\"'"
)
# The first two are the usual strings, which this spelling matches faster.
_WHOLE_STRING = re.compile(rf'"""[^"]*+(?<!\\)"""|"[^"\\\n]++"|{_STRING}', re.DOTALL)
_ENDS_CODE = bytes(byte in b"\"'#\\" for byte in range(256))
# Each consumes plain code, then captures the one thing that ends it. A lone quote is a string that doesn't close.
_IN_FIELD = re.compile(rf"""[^"'#\\:()\[\]{{}}]*+({_STRING}|#[^\n]*+|\\\n|.)""", re.DOTALL)
_IN_TEXT = re.compile(r"""[^"'\\{}\n]*+(\\N\{[-\w ]*+\}|\\[^{}]|.)""", re.DOTALL)
_TEMPLATE_PREFIX = re.compile(rf"(?<!{LETTER})(?:[ft]r?|r[ft])\Z", re.IGNORECASE)


class _Template(NamedTuple):
    """An f-string or t-string that is still open."""

    start: int
    quote: str
    raw: bool
    nesting: list[str]  # "{" for a replacement field, ":" once in its format spec, "(" for any bracket in its code


def decode(data: bytes) -> str:
    """The text as Python reads it: by its BOM or coding cookie, with LF line ends."""
    try:
        text = decode_source(data)
    except UnicodeDecodeError as error:
        raise ScanError(f"is not valid {error.encoding}", data.count(b"\n", 0, error.start) + 1) from None
    except (SyntaxError, LookupError, ValueError) as error:
        raise ScanError(f"can't be decoded: {error}", 1) from None
    if "\0" in text:
        raise error_at(text, text.index("\0"), "has a NUL character")
    return text


def error_at(text: str, position: int, cause: str) -> ScanError:
    return ScanError(cause, text.count("\n", 0, position) + 1)


def normal(name: str) -> str:
    """A name, dotted or not, as Python compares it."""
    name = "".join(name.split())
    if name.isascii():
        return name
    import unicodedata

    return unicodedata.normalize("NFKC", name)


def mask(text: str) -> str:
    """`text` with only its code left, each character in its old position.

    A comment becomes spaces, a string becomes a run of `"` (line ends included), and a backslash with its line end
    becomes two CRs. The fields of f-strings and t-strings are code, and stay, between braces.
    """
    pieces: list[str] = []
    position = 0
    find = text.encode("ascii", "replace").translate(_ENDS_CODE).find  # several times faster than a pattern
    while (start := find(1, position)) >= 0:
        pieces.append(text[position:start])
        if text[start] == "#":
            position = text.find("\n", start)
            position = len(text) if position < 0 else position
            pieces.append(" " * (position - start))
        elif text[start - 1] in "fFtTrR" and (template := _open_template(text, start)):
            position = _mask_template(text, template, pieces)
        elif string := _WHOLE_STRING.match(text, start):
            position = string.end()
            pieces.append('"' * (position - start))
        else:
            position = start + 1 + text.startswith("\\\n", start)
            pieces.append(_blank(text, start, position))
    pieces.append(text[position:])
    return "".join(pieces)


def _blank(text: str, start: int, end: int) -> str:
    first = text[start]
    if first == "#":
        return " " * (end - start)
    if first == "\\":
        if end - start == 1:
            raise error_at(text, start, "has a backslash outside a string that doesn't end its line")
        return "\r\r"
    if end - start == 1:
        raise error_at(text, start, "has a string that is never closed")
    return '"' * (end - start)


def _open_template(text: str, start: int) -> _Template | None:
    quote = text[start]
    prefix = _TEMPLATE_PREFIX.search(text, max(start - 2, 0), start)
    if not prefix or quote not in "\"'":
        return None
    return _Template(start, quote * 3 if text.startswith(quote * 3, start) else quote, "r" in prefix[0].lower(), [])


def _mask_template(text: str, outermost: _Template, pieces: list[str]) -> int:
    """Adds a template, and those nested in it, to `pieces`. Returns where it ends."""
    stack = [outermost]
    pieces.append('"' * len(outermost.quote))
    position = outermost.start + len(outermost.quote)
    while stack:
        nesting = stack[-1].nesting
        in_field = bool(nesting) and nesting[-1] != ":"
        found = (_IN_FIELD if in_field else _IN_TEXT).match(text, position)
        if not found:
            raise error_at(text, stack[-1].start, "has a string that is never closed")
        start, end = found.span(1)
        pieces.append(text[position:start] if in_field else '"' * (start - position))
        pieces.append((_field_token if in_field else _text_token)(text, start, end, stack))
        position = start + len(pieces[-1])
    return position


def _field_token(text: str, start: int, end: int, stack: list[_Template]) -> str:
    """Masks one token of the code in a replacement field, and updates `stack`."""
    first, nesting = text[start], stack[-1].nesting
    if template := _open_template(text, start):
        stack.append(template)
        return '"' * len(template.quote)
    if first in "\"'#\\":
        return _blank(text, start, end)
    if first in "([{":
        nesting.append("(")
    elif first != ":":
        nesting.pop()
    elif nesting[-1] == "{":
        nesting[-1] = ":"
    return first


def _text_token(text: str, start: int, end: int, stack: list[_Template]) -> str:
    """Masks one token of a template's literal text or of a format spec, and updates `stack`."""
    first, (opened_at, quote, raw, nesting) = text[start], stack[-1]
    if text.startswith(quote, start):
        if nesting:
            raise error_at(text, start, "has a replacement field that is never closed")
        stack.pop()
        return '"' * len(quote)
    if first == "\n" and len(quote) == 1:
        if not nesting:
            raise error_at(text, opened_at, "has a string that is never closed")
        nesting[-1] = "{"  # a line end finishes a format spec
    elif first == "}" and nesting:
        nesting.pop()
        return first
    elif first == "{":
        if not nesting and text.startswith("{{", start):
            return '""'
        nesting.append("{")
        return first
    elif raw and text.startswith("\\N", start):
        return '""'  # no named escape here: a brace after it opens a field
    return '"' * (end - start)
