"""`assert`: paths in the data meet their matchers."""

from collections.abc import Iterator
from typing import NamedTuple

from lanerunner.checks.common import ratchets
from lanerunner.checks.common.base import Check, Complaints, Evidence, Verdict, named
from lanerunner.checks.common.expect_spec import (
    Expectation,
    expect_bounds,
    expect_complaints,
    expect_rule,
    parse_expect,
)
from lanerunner.checks.common.expectations import Expecter
from lanerunner.checks.common.rules import DATA_SUBJECT, choice
from lanerunner.errors import Mismatch
from lanerunner.model import Case
from lanerunner.views.show import joined


class Options(NamedTuple):
    expect: tuple[Expectation, ...]


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    expecters = [Expecter(entry, evidence.places) for entry in case.options.expect]
    findings: list[str] = []
    numbers = {}
    for view in evidence.views(data=True):
        for expecter in expecters:
            entry, unmet = expecter.entry, list(expecter.unmet(view.value, view.value))
            if entry.ratchet and not unmet:
                [name] = named(
                    view, case.subject, [f"{entry.aggregate} of {entry.path}" if entry.aggregate else entry.path]
                )
                if isinstance(number := expecter.number(view.value), str):
                    unmet.append(number)
                else:
                    numbers[name] = ratchets.Ratchet(entry.ratchet, number, entry.tolerance)
            findings += named(view, case.subject, unmet)
    if findings:
        raise Mismatch(joined(findings, "unmet expectation"))
    verdict = ratchets.hold_ratchets(case, evidence, numbers) if numbers else Verdict()
    warnings = (warning for expecter in expecters for warning in expecter.warnings())
    return verdict._replace(warnings=(*_stripped(case), *warnings))


def _stripped(case: Case[Options]) -> Iterator[str]:
    rules = case.subject.view.strip or ()
    for entry in case.options.expect:
        if entry.wants_nothing and (entry.path in rules or entry.path.rpartition(".")[2] in rules):
            yield f"{entry.path} could not have been found: `strip` drops it first"


def complaints(case: Case[Options]) -> Complaints:
    yield from expect_complaints(case.options.expect, ("expect",))
    held = [(entry.path, entry.aggregate) if entry.ratchet else None for entry in case.options.expect]
    for index, number in enumerate(held):
        if number and number in held[:index]:
            yield ("expect", index, "ratchet"), "an earlier entry has a ratchet on the same number"


_RATCHET = choice("The number may only rise, or only fall, from the pinned one.", ["up", "down"])

CHECK: Check[Options] = Check(
    summary="Paths in the data meet their matchers.",
    schema={**DATA_SUBJECT, "expect": {**expect_rule(ratchet=_RATCHET), "required": True}},
    parse=lambda spec: Options(parse_expect(spec["expect"])),
    judge=judge,
    complaints=complaints,
    bounds=lambda case: expect_bounds(case.options.expect),
    moves=ratchets.moves,
    score=ratchets.score,
)
