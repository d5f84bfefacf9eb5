"""Holds the numbers in a case's bullet against the limits that its check has."""

import re
from collections.abc import Iterator, Sequence

from lanerunner.model import Case
from lanerunner.spec.contract_text import Mention
from lanerunner.units import SECONDS_IN, parse_duration

_DIGITS = r"\d{1,12}(?:,\d{3}){0,3}(?:\.\d+)?"
_UNITS_OF_TIME = "|".join(SECONDS_IN)
_DURATION = rf"(?<![\w.,])({_DIGITS})[ \u00a0-]?({_UNITS_OF_TIME})\b"
_TIME_LIMITS = ("wall", "cpu", "excuse_up_to")


def wrong_durations(mention: Mention, cases: Sequence[Case]) -> Iterator[str]:
    if not (budgets := [case.spec for case in cases if case.check == "budget"]):
        return
    limits = dict.fromkeys((key, spec[key]) for spec in budgets for key in _TIME_LIMITS if key in spec)
    for match in re.finditer(_DURATION, mention.text.replace(mention.name, "", 1)):
        if parse_duration(match[1].replace(",", "") + match[2]) not in (parse_duration(text) for _, text in limits):
            have = ", ".join(f"{key} {limit}" for key, limit in limits) or "no limit on time"
            yield f"the contract gives {mention.name} {match[0]}, but the spec has {have}"
