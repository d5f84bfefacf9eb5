"""`assert`: paths in the data meet their matchers."""

from typing import NamedTuple

from lanerunner.checks.assertion import ratchets
from lanerunner.checks.common.base import Check, Complaints, Evidence, Verdict, named, unsearched_links
from lanerunner.checks.common.expect_spec import (
    Expectation,
    expect_bounds,
    expect_complaints,
    expect_rule,
    parse_expect,
)
from lanerunner.checks.common.expectations import PathEvaluator, evaluator_for
from lanerunner.checks.common.rules import DATA_SUBJECT, choice
from lanerunner.data.views.show import joined
from lanerunner.model import Case, Score, Status


class Options(NamedTuple):
    expect: tuple[Expectation, ...]


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    evaluators = [evaluator_for(entry, evidence.places) for entry in case.options.expect]
    findings: list[str] = []
    held: dict[str, ratchets.Ratchet] = {}
    scores: dict[str, Score] = {}
    for view in evidence.views(data=True):
        for evaluator in evaluators:
            entry = evaluator.entry
            unmet = list(evaluator.unmet(view.value, view.value))
            findings += named(view, case.subject, map(entry.labelled, unmet))
            if not isinstance(evaluator, PathEvaluator) or not (entry.name or entry.aggregate or entry.ratchet):
                continue
            number = evaluator.number(view.value)
            if isinstance(number, str):  # why there is none
                if not unmet and (entry.ratchet or entry.only_records):
                    findings += named(view, case.subject, [entry.labelled(number)])
                continue
            subject, name = named(view, case.subject, [entry.subject, entry.name or entry.subject])
            scores.setdefault(name, _score(name, number))
            if entry.ratchet:
                held[subject] = ratchets.Ratchet(entry.ratchet, number, entry.tolerance)
                scores[name] = ratchets.with_pinned(scores[name], subject, evidence)
    finite = tuple(score for score in scores.values() if abs(score.value) < 1e300)
    if findings:
        return Verdict(Status.REGRESSION, joined(findings, "unmet expectation"), scores=finite)
    verdict = Verdict()
    if held:
        verdict = ratchets.hold_ratchets(case, evidence, held)
    for evaluator in evaluators:
        evidence.add_unchecked(*evaluator.unchecked(case.subject.view.strip))
    if any(evaluator.seeks_absence for evaluator in evaluators):
        evidence.add_unchecked(*unsearched_links(case.subject.files, evidence.places))
    return verdict._replace(scores=finite)


def _score(name: str, number: float) -> Score:
    """Makes a score of a plain int or float: a number of the data may be of a type that keeps its spelling."""
    if isinstance(number, int):
        return Score(name, number)
    return Score(name, float(number))


def complaints(case: Case[Options]) -> Complaints:
    yield from expect_complaints(case.options.expect, ("expect",), scored=True)
    names = [entry.name for entry in case.options.expect]
    for index, name in enumerate(names):
        if name and name in names[:index]:
            yield ("expect", index, "name"), f"duplicate name {name}"
    held = set()
    for index, entry in enumerate(case.options.expect):
        if not entry.ratchet:
            continue
        if entry.subject in held:
            yield ("expect", index, "ratchet"), "an earlier entry has a ratchet on the same number"
        held.add(entry.subject)


_RATCHET = choice("The number may only rise, or only fall, from the pinned one.", ["up", "down"])

CHECK: Check[Options] = Check(
    summary="Paths in the data meet their matchers.",
    schema={**DATA_SUBJECT, "expect": {**expect_rule(ratchet=_RATCHET), "required": True}},
    parse=lambda spec: Options(parse_expect(spec["expect"])),
    judge=judge,
    complaints=complaints,
    bounds=lambda case: expect_bounds(case.options.expect),
    moves=ratchets.moves,
    remark=ratchets.remark,
)
