"""`assert`: paths in the data meet their matchers."""

from typing import NamedTuple

from lanerunner.checks.common import matchers
from lanerunner.checks.common.base import Check, Evidence, Verdict, named
from lanerunner.checks.common.rules import DATA_SUBJECT
from lanerunner.errors import Mismatch
from lanerunner.model import Case
from lanerunner.views.show import joined


class Options(NamedTuple):
    expect: tuple[matchers.Expectation, ...]


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    findings = []
    for view in evidence.views(data=True):
        findings += named(view, case.subject, matchers.unmet(case.options.expect, view.value))
    if findings:
        raise Mismatch(joined(findings, "unmet expectation"))
    return Verdict()


CHECK: Check[Options] = Check(
    summary="Paths in the data meet their matchers.",
    schema={**DATA_SUBJECT, "expect": {**matchers.EXPECT, "required": True}},
    parse=lambda spec: Options(matchers.parse(spec["expect"])),
    judge=judge,
    complaints=lambda case: matchers.complaints(case.options.expect, ("expect",)),
)
