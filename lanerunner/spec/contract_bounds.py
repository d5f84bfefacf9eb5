"""Holds the numbers in a case's bullet against the limits that its check has."""

import math
import re
from collections.abc import Iterator, Sequence

from lanerunner.checks.common.base import Bound
from lanerunner.checks.registry import check_named
from lanerunner.model import Case
from lanerunner.spec.contract_text import Mention
from lanerunner.units import SECONDS_IN, parse_duration, parse_size

_DIGITS = r"\d{1,12}(?:,\d{3}){0,3}(?:\.\d+)?"
_UNITS_OF_TIME = "|".join(SECONDS_IN)
_DURATION = rf"(?<![\w.,])({_DIGITS})[ \u00a0-]?({_UNITS_OF_TIME})\b"
_BOUND = (
    rf"(?<![-=<>])(>=|<=|>|<)[\s`*]*([-\u2212]?(?:{_DIGITS}|\.\d+)(?:[eE]-?\d{{1,2}})?)(?!\.?\d)"
    rf"(?:\s?(%|(?:{_UNITS_OF_TIME}|[kKMGT]i?B)\b)|(?![\w/]))"
)
_SPELLINGS = {"\u2265": ">=", "\u2264": "<=", "\u2a7e": ">=", "\u2a7d": "<=", "&gt;": ">", "&lt;": "<", "\\": ""}
_OPPOSITE = {">=": "<", ">": "<=", "<=": ">", "<": ">="}


def _bounds(cases: Sequence[Case]) -> list[Bound]:
    return list(dict.fromkeys(bound for case in cases for bound in check_named(case.check).bounds(case)))


def _measure(cases: Sequence[Case]) -> bool:
    return any(check_named(case.check).demands(case).measured for case in cases)


def _listed(bounds: Sequence[Bound]) -> str:
    return ", ".join(bound.written for bound in bounds[:8]) + (", ..." if len(bounds) > 8 else "")


def wrong_durations(mention: Mention, cases: Sequence[Case]) -> Iterator[str]:
    """Only in the bullet of a case that measures its run."""
    durations = list(re.finditer(_DURATION, mention.text.replace(mention.name, "", 1)))
    if not durations or not _measure(cases):
        return
    limits = [bound for bound in _bounds(cases) if bound.is_time]
    for match in durations:
        if parse_duration(match[1].replace(",", "") + match[2]) not in (limit.value for limit in limits):
            have = _listed(limits) or "no limit on time"
            yield f"the contract gives {mention.name} {match[0]}, but the spec has {have}"


def foreign_bounds(mention: Mention, cases: Sequence[Case]) -> Iterator[str]:
    text = mention.text.replace(mention.name, "", 1)
    for spelling, plain in _SPELLINGS.items():
        text = text.replace(spelling, plain)
    bounds = None
    for match in re.finditer(_BOUND, text) if "<" in text or ">" in text else ():
        bounds = _bounds(cases) if bounds is None else bounds
        sign, number, unit = match[1], float(match[2].replace(",", "").replace("\u2212", "-")), match[3]
        if unit in SECONDS_IN and _measure(cases):
            continue  # `wrong_durations` makes a problem of it
        if not any(_agrees(bound, sign, value) for bound in bounds for value in _readings(number, unit)):
            stated = f"{sign} {match[2]}{unit or ''}"
            yield f"the contract gives {mention.name} {stated}, but the spec has {_listed(bounds) or 'no bound'}"


def _readings(number: float, unit: str | None) -> list[float]:
    """A spec may hold 90% as 0.9 or as 90, and 2 s as 2 or as 2000."""
    if unit in SECONDS_IN:
        return [number, number * SECONDS_IN[unit], number * SECONDS_IN[unit] * 1000]
    return [number] if not unit else [number, number / 100 if unit == "%" else number * parse_size(f"1{unit}")]


def _agrees(bound: Bound, sign: str, value: float) -> bool:
    """A bullet may also say when the case fails, with the opposite sign."""
    same_side = bound.sign in ("=", _OPPOSITE[sign]) or bound.sign[0] == sign[0]
    return same_side and math.isclose(bound.value, value)
