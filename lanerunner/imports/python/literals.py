"""Reads the constant strings that masking hid."""

import re

from lanerunner.imports.python.layout import Span

_STRINGS = re.compile(r'(?:[rufRUF]{0,2}+"++\s*+)++')
_PIECE = re.compile(r'([rufRUF]{0,2}+)("++)')
_SEQUENCE = re.compile(r'[\[(]?+((?:\s*+(?:[rufRUF]{0,2}+"++|,))*+)\s*+[\])]?+')
_ITEM = re.compile(r"[^,\s][^,]*+")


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
        elif (evaluated := _evaluate(("r" if "r" in piece[1].lower() else "") + quoted)) is not None:
            value += evaluated
        else:
            return None
    return value


def strings_at(text: str, code: str, span: Span) -> tuple[str, ...] | None:
    """The values of the list or tuple of string literals that fills `span`, or None if anything else is there."""
    sequence = _SEQUENCE.fullmatch(code, *span)
    if not sequence:
        return None
    values = [string_at(text, code, item.span()) for item in _ITEM.finditer(code, *sequence.span(1))]
    return None if None in values else tuple(filter(None, values))


def _evaluate(literal: str) -> str | None:
    import ast
    import warnings

    with warnings.catch_warnings(action="ignore"):  # about unknown escapes
        try:
            value = ast.literal_eval(literal)
        except (SyntaxError, ValueError):
            return None
    # No report could print a lone surrogate.
    return value.encode(errors="replace").decode() if isinstance(value, str) else None
