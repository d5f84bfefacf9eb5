"""Variables in needles, expected values, patterns and JSONPaths.

A variable stands for its value, and `$$LANE_DIR` is the text `$LANE_DIR`. One that has no value stays as it is written,
which leaves its case unchecked.
"""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from lanerunner.files.places import Places

_VARIABLE = r"\$(?:LANE_\w+|\{LANE_\w+\}|\{env:[^}]+\})"
_USE = rf"\$?{_VARIABLE}"
_IN_PATTERN = rf"(?s)\\.|(?P<set>\[\^?\]?(?>\\.|[^\]\\])*+\])|(?P<use>{_USE})"
QUOTED = r"""'(?>\\.|[^'\\])*+'|"(?>\\.|[^"\\])*+\""""
_JSON_LITERAL = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?|true|false|null"

_used: ContextVar[dict[str, str | None]] = ContextVar("used")


@contextmanager
def recording_variables() -> Iterator[dict[str, str | None]]:
    """Collects each variable that this thread fills in meanwhile, as it is written, with its value or None."""
    used: dict[str, str | None] = {}
    token = _used.set(used)
    try:
        yield used
    finally:
        _used.reset(token)


def has_variable(text: str) -> bool:
    return "$" in text and re.search(_VARIABLE, text) is not None


def _value(use: str, places: Places | None) -> str:
    if use.startswith("$$"):
        return use[1:]
    if places is None:
        return use
    name = use.strip("${}")
    value = _look_up(name, places)
    _used.get({})[use] = value
    return use if value is None else value


def _look_up(name: str, places: Places) -> str | None:
    if name.startswith("env:"):
        return os.environ.get(name.removeprefix("env:"))
    return places.variables.get(name)


def filled_text(text: str, places: Places | None, quote: Callable[[str], str] = str) -> str:
    if "$" not in text:
        return text
    return re.sub(_USE, lambda use: quote(_value(use[0], places)), text)


def filled_needle(text: str, places: Places) -> str:
    """A text to search for. One that would be empty, and so be found anywhere, stays as it is written."""
    return filled_text(text, places) or text


def filled_value(value: Any, places: Places) -> Any:
    """Data, with the variables in its strings and keys replaced."""
    if type(value) is dict:
        return {filled_value(key, places): filled_value(member, places) for key, member in value.items()}
    if type(value) is list:
        return [filled_value(member, places) for member in value]
    if isinstance(value, str):
        return filled_text(value, places)
    return value


def strings_in(value: Any) -> Iterator[str]:
    """Every string and every key."""
    if type(value) is dict:
        yield from value
        value = list(value.values())
    if type(value) is list:
        for member in value:
            yield from strings_in(member)
    elif isinstance(value, str):
        yield value


def filled_pattern(pattern: str, places: Places | None, quote: Callable[[str], str] = re.escape) -> str:
    """Replaces a pattern's variables, each to match its value and nothing else. An escaped `$` starts none."""

    def token(match: re.Match[str]) -> str:
        if match["use"]:
            return f"(?:{quote(_value(match[0], places) or match[0])})"
        if match["set"] and "\\$" not in match[0]:
            return filled_text(match[0], places, re.escape)
        return match[0]

    if has_variable(pattern):
        return re.sub(_IN_PATTERN, token, pattern)
    return pattern


def path_with_values(path: str, places: Places | None) -> str:
    return filled_path(path, _USE, lambda use: _value(use[0], places))


def filled_path(path: str, use: str, value_of: Callable[[re.Match[str]], str]) -> str:
    """Puts a value for each match of `use`.

    In quotes it is part of that string, after a dot it is a name, and elsewhere a number or a string.
    """

    def token(match: re.Match[str]) -> str:
        if not re.search(use, match[0]):
            return match[0]
        if match["quoted"]:
            is_pattern = bool(re.search(r"(?:match|search)\([^()]*,\s*$", path[: match.start()]))
            return re.sub(use, lambda inner: _escaped_in_string(match[0][0], value_of(inner), is_pattern), match[0])
        value = re.sub(use, value_of, match["name"] or match[0])
        if match["dots"]:
            descent = ".." if match["dots"] == ".." else ""
            return f"{descent}[{json.dumps(value, ensure_ascii=False)}]"
        if re.fullmatch(_JSON_LITERAL, value):
            return value
        return json.dumps(value, ensure_ascii=False)

    return re.sub(rf"(?P<quoted>{QUOTED})|(?P<dots>\.\.?)(?P<name>(?:\w|{use})+)|{use}", token, path)


def _escaped_in_string(quote: str, value: str, is_pattern: bool) -> str:
    """Escapes a value to stand in a JSONPath's string, between these quotes."""
    if is_pattern:  # RFC 9485 has no \$
        value = re.sub(r"[()*+.?\[\\\]^{|}]", r"\\\g<0>", value).replace("$", "[$]")
    escaped = json.dumps(value, ensure_ascii=False)[1:-1]
    if quote == '"':
        return escaped
    return escaped.replace('\\"', '"').replace("'", "\\'")
