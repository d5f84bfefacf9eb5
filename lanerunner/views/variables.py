"""Variables in needles, expected values, patterns and JSONPaths.

Such a text has up to two readings: with its variables replaced, and as it was typed. An unset variable stays as typed
in both, and `$$LANE_DIR` is the text `$LANE_DIR`.
"""

import json
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from lanerunner.errors import NoVerdict
from lanerunner.files.places import VARIABLE, Places

_USE = rf"\$?(?:{VARIABLE.pattern})"
_IN_PATTERN = rf"(?s)\\.|(?P<set>\[\^?\]?(?:\\.|[^\]\\])*+\])|(?P<use>{_USE})"
_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_JSON_LITERAL = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?|true|false|null"


def has_variable(text: str) -> bool:
    return "$" in text and VARIABLE.search(text) is not None


def _value(use: str, places: Places | None) -> str:
    if use.startswith("$$"):
        return use[1:]
    try:
        return places.expand(use) if places else use
    except NoVerdict:
        return use


def _filled(text: str, places: Places | None, quote: Callable[[str], str] = str) -> str:
    return re.sub(_USE, lambda use: quote(_value(use[0], places)), text)


def _both(fill: Callable[[str, Places | None], str], text: str, places: Places | None) -> list[str]:
    return list(dict.fromkeys(fill(text, given) for given in (places, None))) if has_variable(text) else [text]


def text_readings(text: str, places: Places) -> list[str]:
    """The replaced text, and the typed one if that differs."""
    return _both(_filled, text, places)


def search_readings(text: str, places: Places) -> list[str]:
    """The readings of a text to search for. An empty one, which every text holds, is left out."""
    return [reading for reading in text_readings(text, places) if reading] or [text]


def value_readings(value: Any, places: Places) -> list[Any]:
    """The readings of data, with variables in its strings and keys."""

    def filled(part: Any, given: Places | None) -> Any:
        if type(part) is dict:
            return {filled(key, given): filled(member, given) for key, member in part.items()}
        if type(part) is list:
            return [filled(member, given) for member in part]
        return _filled(part, given) if isinstance(part, str) and "$" in part else part

    if not any(map(has_variable, strings_in(value))):
        return [value]
    replaced, typed = filled(value, places), filled(value, None)
    return [replaced] if replaced == typed else [replaced, typed]


def strings_in(value: Any) -> Iterator[str]:
    """Every string and every key."""
    if type(value) is dict:
        yield from value
    if type(value) in (dict, list):
        for member in value.values() if type(value) is dict else value:
            yield from strings_in(member)
    elif isinstance(value, str):
        yield value


def filled_pattern(pattern: str, places: Places | None, quote: Callable[[str], str] = re.escape) -> str:
    r"""Each variable matches its value and nothing else. `\$LANE_DIR` is no variable."""

    def token(found: re.Match[str]) -> str:
        if found["use"]:
            return f"(?:{quote(_value(found[0], places) or found[0])})"
        return _filled(found[0], places, re.escape) if found["set"] and "\\$" not in found[0] else found[0]

    return re.sub(_IN_PATTERN, token, pattern) if has_variable(pattern) else pattern


def pattern_readings(pattern: str, places: Places) -> list[str]:
    return _both(filled_pattern, pattern, places)


def path_readings(path: str, places: Places | None) -> list[str]:
    return _both(lambda text, given: filled_path(text, _USE, lambda use: _value(use[0], given)), path, places)


def filled_path(path: str, use: str, value_of: Callable[[re.Match[str]], str]) -> str:
    """Puts a value for each match of `use`.

    In quotes it is part of that string, after a dot it is a name, and elsewhere a number or a string.
    """

    def token(found: re.Match[str]) -> str:
        if not re.search(use, found[0]):
            return found[0]
        if found["quoted"]:
            is_pattern = bool(re.search(r"(?:match|search)\([^()]*,\s*$", path[: found.start()]))
            return re.sub(use, lambda one: _inside(found[0][0], value_of(one), is_pattern), found[0])
        value = re.sub(use, value_of, found["name"] or found[0])
        if found["dots"]:
            return f"{'..' * (found['dots'] == '..')}[{json.dumps(value, ensure_ascii=False)}]"
        return value if re.fullmatch(_JSON_LITERAL, value) else json.dumps(value, ensure_ascii=False)

    return re.sub(rf"(?P<quoted>{_QUOTED})|(?P<dots>\.\.?)(?P<name>(?:\w|{use})+)|{use}", token, path)


def _inside(quote: str, value: str, is_pattern: bool) -> str:
    if is_pattern:  # RFC 9485 has no \$
        value = re.sub(r"[()*+.?\[\\\]^{|}]", r"\\\g<0>", value).replace("$", "[$]")
    escaped = json.dumps(value, ensure_ascii=False)[1:-1]
    return escaped if quote == '"' else escaped.replace('\\"', '"').replace("'", "\\'")


def unreplaced(text: str, places: Places) -> Iterator[str]:
    """What looks like a variable and has no value, so that a check for an absence looks only for its name."""
    if "$" not in text:
        return
    for use in re.finditer(_USE, text):
        if not use[0].startswith("$$") and (value := _value(use[0], places)) in (use[0], ""):
            yield f"{use[0]} is {'not set' if value else 'empty'}, so only that very text is looked for"
    for slip in re.finditer(r"(?<![$\\])\$\{?LANE_\w*", re.sub(_USE, "", text)):
        yield f"{slip[0]} is none of lanerunner's variables, so only that very text is looked for"
    if (shell := re.fullmatch(r"\$\{?(\w+)\}?", text)) and shell[1] in os.environ and not has_variable(text):
        yield f"{text} is looked for as that very text; for the variable's value, write ${{env:{shell[1]}}}"
