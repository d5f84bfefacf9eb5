"""Compares what a contract.md lists with the spec: its cases, their limits, and its invariants."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from lanerunner.checks.common.base import Bound
from lanerunner.checks.registry import check_named
from lanerunner.errors import suggest
from lanerunner.model import Case, CaseId, Lane, Location, Problem
from lanerunner.spec.contract_text import Mention, read_contract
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
_MAX_SUGGESTED_FROM = 200
"""Past this many candidates, finding the nearest for each name takes too long."""


class Comparison:
    """A lane's contract beside its spec."""

    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._cases_by_name: dict[str, list[Case]] = {}
        """By the ids that a contract may know them by."""
        for case in lane.cases:
            names: Collection[str] | None = case.stands_for
            if names is None:
                names = {case.id, case.written_id}
            for name in names:
                self._cases_by_name.setdefault(name, []).append(case)
        self._ids = {case.written_id for case in lane.cases}
        self._promises = read_contract(lane.contract, self._cases_by_name.keys() | self._ids)

    def problems(self) -> Iterator[Problem]:
        """What fails `lint` and `verify`."""
        step = f"bring {self._lane.contract_file} and {self._lane.spec_file} to say the same"
        for line, message in (*self._cases(), *self._numbers(), *self._invariants()):
            yield Problem(self._lane.name, message, Location(self._lane.contract_file, line), step)

    def _numbers(self) -> Iterator[tuple[int, str]]:
        """The limits that differ from the spec's. Outside `Cases`, only bounds count: a duration may be measured."""
        for mention in self._promises.cases:
            cases = self._cases_of(mention)
            for message in list(_wrong_durations(mention, cases)) or _wrong_bounds(mention, cases):
                yield mention.line, message
        for row in self._promises.rows:
            for message in _wrong_bounds(row, self._cases_of(row)):
                yield row.line, message

    def _cases_of(self, mention: Mention) -> list[Case]:
        return self._cases_by_name.get(mention.name) or self._cases_by_name.get(CaseId.parse(mention.name).written, [])

    def _cases(self) -> Iterator[tuple[int, str]]:
        """The cases that only the contract has, and then those that only the spec has."""
        mentions = self._promises.cases
        if not mentions:
            return
        listed = {name for mention in mentions for name in (mention.name, CaseId.parse(mention.name).written)}
        unlisted = self._cases_by_name.keys() - listed
        for mention in mentions:
            name = mention.name
            line = mention.line
            cases = self._cases_of(mention)
            if cases:
                if cases[0].stands_for is None:
                    listed.add(cases[0].written_id)
                else:
                    listed.add(name)
            elif name in self._ids:
                yield line, f"the contract lists the case {name}, whose `stands_for` lacks that id"
            else:
                hint = ""
                if len(unlisted) <= _MAX_SUGGESTED_FROM:
                    hint = suggest(name, unlisted)
                hint = hint or "; if it is no case, move it out of the Cases section"
                yield line, f"the contract lists the case {name}, which the spec lacks{hint}"
        for own, name in dict.fromkeys(_names_to_list(self._lane.cases)):
            if name not in listed:
                said = f"the case {own} stands for {name}"
                if own == name:
                    said = f"the spec has the case {own}"
                yield mentions[0].line, f"{said}, which the contract doesn't list"

    def _invariants(self) -> Iterator[tuple[int, str]]:
        held = {name for case in self._lane.cases for name in case.invariants}
        for name, line, _ in self._promises.invariants:
            if name not in held:
                yield line, f"no case holds the invariant {name}{suggest(name, held)}"


class _StatedBound(NamedTuple):
    """A bound as the contract writes it."""

    sign: str
    number: str
    unit: str

    def __str__(self) -> str:
        return f"{self.sign} {self.number}{self.unit}"

    def readings(self) -> list[float]:
        """The values that it may have in a spec, which holds 90% as 0.9 or as 90, and 2 s as 2 or as 2000."""
        number = float(self.number.replace(",", "").replace("\u2212", "-"))
        if not self.unit:
            return [number]
        if self.unit == "%":
            return [number, number / 100]
        if self.unit in SECONDS_IN:
            seconds = number * SECONDS_IN[self.unit]
            return [number, seconds, seconds * 1000]
        return [number, number * parse_size(f"1{self.unit}")]

    def agrees_with(self, limit: Bound) -> bool:
        """Whether this states the limit. A bullet may also say when the case fails, with the opposite sign."""
        same_side = limit.sign in ("=", _OPPOSITE[self.sign]) or limit.sign[0] == self.sign[0]
        return same_side and any(math.isclose(limit.value, value) for value in self.readings())


def _names_to_list(cases: Sequence[Case]) -> Iterator[tuple[str, str]]:
    """Each case's own id, with each name under which the contract must list it."""
    for case in cases:
        if case.stands_for is None:
            yield case.written_id, case.written_id
        else:
            yield from ((case.written_id, name) for name in case.stands_for)


def _wrong_durations(mention: Mention, cases: Sequence[Case]) -> Iterator[str]:
    """A message for each duration that is no limit of a case that measures its run."""
    durations = _durations(mention)
    if not durations or not any(check_named(case.check).demands(case).measured for case in cases):
        return
    limits = [limit for limit in _limits(cases) if limit.is_time]
    for written, seconds in durations:
        if all(limit.value != seconds for limit in limits):
            has = _listed(limits) or "no limit on time"
            yield f"the contract gives {mention.name} {written}, but the spec has {has}"


def _wrong_bounds(mention: Mention, cases: Sequence[Case]) -> Iterator[str]:
    """A message, if the cases have limits and the text states bounds, none of which is among those limits.

    A bound in words or a bare duration is often about something else, so it counts only where it agrees with a limit.
    """
    text = mention.text.replace(mention.name, "", 1)
    for spelling, plain in _SPELLINGS.items():
        text = text.replace(spelling, plain)
    stated = _bounds_in(text)
    if not stated:
        return
    limits = _limits(cases)
    if all(limit.sign == "=" for limit in limits):
        return
    in_words_too = _bounds_in(re.sub("[Aa]t most", "<=", re.sub("[Aa]t least", ">=", text)))
    if any(bound.agrees_with(limit) for bound in stated + in_words_too for limit in limits):
        return
    if any(limit.is_time and limit.value == seconds for _, seconds in _durations(mention) for limit in limits):
        return
    yield f"the contract gives {mention.name} {' and '.join(map(str, stated))}, but the spec has {_listed(limits)}"


def _bounds_in(text: str) -> list[_StatedBound]:
    return [_StatedBound(*groups) for groups in re.findall(_BOUND, text)]


def _durations(mention: Mention) -> list[tuple[str, float]]:
    """The durations in a mention, each as it is written and in seconds."""
    matches = re.finditer(_DURATION, mention.text.replace(mention.name, "", 1))
    return [(match[0], parse_duration(match[1].replace(",", "") + match[2])) for match in matches]


def _limits(cases: Sequence[Case]) -> list[Bound]:
    return list(dict.fromkeys(bound for case in cases for bound in check_named(case.check).bounds(case)))


def _listed(limits: Sequence[Bound]) -> str:
    written = [limit.written for limit in limits[:8]]
    if len(limits) > 8:
        written.append("...")
    return ", ".join(written)
