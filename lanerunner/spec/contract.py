"""Holds what a contract.md lists against the spec."""

import re
from collections.abc import Iterator

from lanerunner.errors import suggest
from lanerunner.model import Case, Lane, Location, Problem
from lanerunner.spec.contract_text import Mention, read_contract
from lanerunner.units import SECONDS_IN, parse_duration

_DURATION = rf"(?<![\w.,])(\d{{1,12}}(?:,\d{{3}}){{0,3}}(?:\.\d+)?)[ \u00a0-]?({'|'.join(SECONDS_IN)})\b"
_HINTED = 200
"""Past this many candidates, finding the nearest for each name takes too long."""
_TIME_LIMITS = ("wall", "cpu", "excuse_up_to")


def disagreements(lane: Lane) -> Iterator[Problem]:
    cases: dict[str, Case] = {name: case for case in lane.cases for name in (case.id, case.spec["id"])}
    promises = read_contract(lane.contract, cases)

    def problem(line: int, message: str) -> Problem:
        step = f"bring {lane.contract_file} and {lane.spec_file} to say the same"
        return Problem(lane.name, message, Location(lane.contract_file, line), step)

    if promises.cases:
        listed = set()
        unmentioned = cases.keys() - {mention.name for mention in promises.cases}
        for mention in promises.cases:
            case = cases.get(mention.name) or cases.get(mention.name.partition("[")[0])
            if case is None:
                hint = suggest(mention.name, unmentioned) if len(unmentioned) <= _HINTED else ""
                yield problem(mention.line, f"the contract lists the case {mention.name}, which the spec lacks{hint}")
                continue
            listed.add(case.spec["id"])
            yield from (problem(mention.line, message) for message in _wrong_durations(mention, case))
        for name in dict.fromkeys(case.spec["id"] for case in lane.cases):
            if name not in listed:
                yield problem(promises.cases[0].line, f"the spec has the case {name}, which the contract doesn't list")
    held = {case.spec["invariant"] for case in lane.cases if "invariant" in case.spec}
    for mention in promises.invariants:
        if mention.name not in held:
            yield problem(mention.line, f"no case holds the invariant {mention.name}{suggest(mention.name, held)}")


def _wrong_durations(mention: Mention, case: Case) -> Iterator[str]:
    if case.check != "budget":
        return
    limits = {key: case.spec[key] for key in _TIME_LIMITS if key in case.spec}
    for match in re.finditer(_DURATION, mention.text.replace(mention.name, "", 1)):
        if parse_duration(match[1].replace(",", "") + match[2]) not in map(parse_duration, limits.values()):
            have = ", ".join(f"{key} {limit}" for key, limit in limits.items()) or "no limit on time"
            yield f"the contract gives {mention.name} {match[0]}, but the spec has {have}"
