"""The forms that a text may have to take. Each raises ValueError with the reason."""

import re
import warnings
from collections.abc import Callable
from typing import Any

from lanerunner.checks.common.goldens import WITHOUT_ENDING
from lanerunner.data.formats.aggregates import NAMES, is_aggregate
from lanerunner.data.views.paths import query
from lanerunner.data.views.reshape import is_path
from lanerunner.files.places import VARIABLE
from lanerunner.units import parse_duration, parse_percentage, parse_size


def _positive(parse: Callable[[str], float]) -> Callable[[str], None]:
    def check(text: str) -> None:
        if parse(text) <= 0:
            raise ValueError(f"{text!r} must be more than nothing")

    return check


def _regex(text: str) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{text!r} is not a regular expression: {error}") from None


def _strip_rule(text: str) -> None:
    if text == "$":
        raise ValueError("$ is the whole value; name a part of it")
    if is_path(text):
        query(text)


def _delimiter(text: str) -> None:
    if not re.fullmatch(r'[^"\r\n\0 ] ?| ', text):
        raise ValueError(f'{text!r} is not one character, or one and a space; write a tab as "\\t", in double quotes')


def _sha256(text: str) -> None:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text):
        raise ValueError(f"{text!r} is not a SHA-256 digest of 64 hexadecimal digits")


def _path(text: str) -> None:
    if "\0" in text:
        raise ValueError("a path can't hold a NUL")
    if unknown := re.search(r"\$\{?LANE_\w*", VARIABLE.sub("", text)):
        raise ValueError(
            f"{unknown[0]} is none of $LANE_ROOT, $LANE_DIR, $LANE_OUT, $LANE_PORT, $LANE_ITEM and $LANE_VARIANT"
        )


def _golden(text: str) -> None:
    if re.search(r"\$\{?LANE_(OUT|PORT)", text):
        raise ValueError("a golden is a file of the project, so its path can't depend on a run")
    _path(WITHOUT_ENDING.sub("", text))


def _function(text: str) -> None:
    if VARIABLE.fullmatch(text):
        return
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*:\w+(\.\w+)*", VARIABLE.sub("name", text)) or ".py:" in text:
        raise ValueError(f"{text!r} is not a module and a function, as in package.module:function")


def _date(text: str) -> None:
    from datetime import date

    if not re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
        raise ValueError(f"{text!r} is not a day such as 2027-03-01")
    try:
        date.fromisoformat(text)
    except ValueError:
        raise ValueError(f"there is no day {text}") from None


def _not_blank(text: str) -> None:
    if text.isspace():
        raise ValueError("must not be blank")


def _variant(text: str) -> None:
    if not re.fullmatch(r"\w[\w.+-]{0,63}", text, re.ASCII) or text.endswith(".json"):
        raise ValueError(f"{text!r} can't name a variant's files: use up to 64 letters, digits, _, ., + and -")


def _variable(text: str) -> None:
    if not re.fullmatch(r"[^\W\d]\w*|[A-Z_][A-Z0-9_.-]*", text):  # GitHub's INPUT_API-KEY, and not sk-live-1a2b
        meant = re.fullmatch(r"\$\{?(?:env:)?(\w+)\}?", text)
        advice = "name the variable that holds the secret, and not its value"
        if meant:
            advice = f"write {meant[1]}"
        raise ValueError(f"this is no variable's name; {advice}")


def _aggregate(text: str) -> None:
    if not is_aggregate(text):
        raise ValueError(f"{text!r} is none of {NAMES}")


def _not_nan(number: float) -> None:
    if number != number:
        raise ValueError("must be a number")


FORMATS: dict[str, Callable[[Any], object]] = {
    "duration": _positive(parse_duration),
    "size": _positive(parse_size),
    "percentage": _positive(parse_percentage),
    "percentage_or_zero": lambda text: text == "0" or parse_percentage(text),
    "aggregate": _aggregate,
    "regex": _regex,
    "jsonpath": query,
    "strip_rule": _strip_rule,
    "delimiter": _delimiter,
    "sha256": _sha256,
    "path": _path,
    "golden": _golden,
    "function": _function,
    "date": _date,
    "words": _not_blank,
    "variant": _variant,
    "variable": _variable,
    "not_nan": _not_nan,
}
