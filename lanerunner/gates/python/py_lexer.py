"""Decodes Python source, blanks out all that isn't code, and reads back the constant strings that this hid.

Only strings, comments and brackets are understood. The rest of the grammar is free to change, which is why syntax
newer than the running Python works. Every repetition in the patterns is possessive, to keep the time linear.
A repeated group is also atomic: before 3.11.5, a plain one goes on from wherever its last try failed.
"""

import re
from importlib.util import decode_source
from typing import NamedTuple

from lanerunner.gates.imports import ScanError

# Python's tokenizer takes any non-ASCII character as part of a name, which is more than `\w` does.
LETTER = r"[^\x00-/:-@\[-^`{-\x7f]"
NAME = rf"{LETTER}++"
GAP = r"[ \t\f\r]*+"
DOTTED = rf"{NAME}(?>{GAP}\.{GAP}{NAME})*+"

_STRING = "|".join(
    rf"{q}{q}{q}(?>[^{q}\\]++|\\.|{q}(?!{q}{q}))*+{q}{q}{q}|{q}(?!{q}{q})(?>[^{q}\\\n]++|\\.)*+{q}" for q in "\"'"
)
# The first two are the usual strings, which this spelling matches faster.
_WHOLE_STRING = re.compile(rf'"""[^"]*+(?<!\\)"""|"[^"\\\n]++"|{_STRING}', re.DOTALL)
_ENDS_CODE = bytes(byte in b"\"'#\\" for byte in range(256))
# Each consumes plain code, then captures the one thing that ends it. A lone quote is a string that doesn't close.
_IN_FIELD = re.compile(rf"""[^"'#\\:()\[\]{{}}]*+({_STRING}|#[^\n]*+|\\\n|.)""", re.DOTALL)
_IN_TEXT = re.compile(r"""[^"'\\{}\n]*+(\\N\{[-\w ]*+\}|\\[^{}]|.)""", re.DOTALL)
_TEMPLATE_PREFIX = re.compile(rf"(?<!{LETTER})(?:[ft]r?|r[ft])\Z", re.IGNORECASE)


Span = tuple[int, int]

_BRACKET = re.compile(r"[(\[{}\])]")


_STRINGS = re.compile(r'(?>[rufRUF]{0,2}+"++\s*+)++')
_PIECE = re.compile(r'([rufRUF]{0,2}+)("++)')
_SEQUENCE = re.compile(r'[\[(]?+((?>\s*+(?:[rufRUF]{0,2}+"++|,))*+)\s*+[\])]?+')
_ITEM = re.compile(r"[^,\s][^,]*+")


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
    match_string = _WHOLE_STRING.match
    find = text.encode("ascii", "replace").translate(_ENDS_CODE).find  # several times faster than a pattern
    while (start := find(1, position)) >= 0:
        pieces.append(text[position:start])
        if text[start] == "#":
            position = text.find("\n", start)
            if position < 0:
                position = len(text)
            pieces.append(" " * (position - start))
        elif text[start - 1] in "fFtTrR" and (template := _open_template(text, start)):
            position = _mask_template(text, template, pieces)
        elif string := match_string(text, start):
            position = string.end()
            pieces.append('"' * (position - start))
        else:
            position = start + 1
            if text.startswith("\\\n", start):
                position += 1
            pieces.append(_blank(text, start, position))
    pieces.append(text[position:])
    return "".join(pieces)


def _blank(text: str, start: int, end: int) -> str:
    """What stands for a comment, a line continuation or a string. A lone backslash or quote is an error."""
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
    """The f-string or t-string whose quote is at `start`, if it is one."""
    quote = text[start]
    prefix = _TEMPLATE_PREFIX.search(text, max(start - 2, 0), start)
    if not prefix or quote not in "\"'":
        return None
    if text.startswith(quote * 3, start):
        quote *= 3
    return _Template(start, quote, "r" in prefix[0].lower(), [])


def _mask_template(text: str, outermost: _Template, pieces: list[str]) -> int:
    """Adds a template, and those nested in it, to `pieces`. Returns where it ends."""
    stack = [outermost]
    pieces.append('"' * len(outermost.quote))
    position = outermost.start + len(outermost.quote)
    while stack:
        nesting = stack[-1].nesting
        in_field = bool(nesting) and nesting[-1] != ":"
        pattern = _IN_FIELD if in_field else _IN_TEXT
        match = pattern.match(text, position)
        if not match:
            raise error_at(text, stack[-1].start, "has a string that is never closed")
        start, end = match.span(1)
        if in_field:
            pieces += text[position:start], _field_token(text, start, end, stack)
        else:
            pieces += '"' * (start - position), _text_token(text, start, end, stack)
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
    first = text[start]
    opened_at, quote, raw, nesting = stack[-1]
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


class Layout:
    """The bracket structure of a file, which is worked out only for the few that need it.

    `text` is the source. `code` is its masked form, in which each logical line is one line.
    """

    def __init__(self, text: str, masked: str) -> None:
        self.text = text
        self.closers: dict[int, int] = {}
        pieces: list[str] = []
        opened: list[int] = []
        done = 0
        for match in _BRACKET.finditer(masked):
            position = match.start()
            if match[0] in "([{":
                opened.append(position)
                continue
            if not opened:
                raise error_at(text, position, "has a bracket that closes nothing")
            start = opened.pop()
            self.closers[start] = position
            if not opened:
                pieces += masked[done:start], masked[start:position].replace("\n", " ")
                done = position
        if opened:
            raise error_at(text, opened[-1], "has a bracket that is never closed")
        self.code = "".join(pieces) + masked[done:]

    def split(self, span: Span, separator: str) -> list[Span]:
        """The parts of `span` between the matches of the pattern `separator` that lie outside brackets."""
        search = re.compile(rf"[(\[{{]|{separator}").search
        start, end = span
        parts = []
        position = start
        while match := search(self.code, position, end):
            if match.start() in self.closers:
                position = self.closers[match.start()] + 1
            else:
                parts.append((start, match.start()))
                start = position = match.end()
        return [*parts, (start, end)]

    def strip(self, span: Span) -> Span:
        """`span` without the white space and the parentheses around it."""
        start, end = span
        while start < end:
            if self.code[start].isspace():
                start += 1
            elif self.code[end - 1].isspace():
                end -= 1
            elif self.code[start] == "(" and self.closers[start] == end - 1:
                start, end = start + 1, end - 1
            else:
                break
        return start, end


def string_at(text: str, code: str, span: Span) -> str | None:
    """The value of the string literals that fill `span`, or None if anything else is there."""
    if not _STRINGS.fullmatch(code, *span):
        return None
    value = ""
    for piece in _PIECE.finditer(code, *span):
        quoted = text[piece.start(2) : piece.end(2)]
        body = quoted.strip(quoted[0])
        if "\\" not in body and '"' not in body and "'" not in body:
            value += body
            continue
        prefix = "r" if "r" in piece[1].lower() else ""
        evaluated = _evaluate(prefix + quoted)
        if evaluated is None:
            return None
        value += evaluated
    return value


def strings_at(text: str, code: str, span: Span) -> tuple[str, ...] | None:
    """The values of the list or tuple of string literals that fills `span`, or None if anything else is there."""
    sequence = _SEQUENCE.fullmatch(code, *span)
    if not sequence:
        return None
    values = [string_at(text, code, item.span()) for item in _ITEM.finditer(code, *sequence.span(1))]
    if None in values:
        return None
    return tuple(filter(None, values))


def _evaluate(literal: str) -> str | None:
    import ast
    import warnings

    with warnings.catch_warnings(action="ignore"):  # about unknown escapes
        try:
            value = ast.literal_eval(literal)
        except (SyntaxError, ValueError):
            return None
    if not isinstance(value, str):
        return None
    return value.encode(errors="replace").decode()  # no report could print a lone surrogate
