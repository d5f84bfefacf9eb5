"""`assert`: paths in the data meet their matchers."""

from lanerunner.checks.common import matchers
from lanerunner.checks.common.base import Check, Evidence, Verdict, named
from lanerunner.checks.common.rules import DATA_SUBJECT
from lanerunner.errors import Mismatch
from lanerunner.model import Case, Spec
from lanerunner.views.show import joined


def judge(case: Case, evidence: Evidence) -> Verdict:
    findings = []
    for view in evidence.views(data=True):
        findings += named(view, case.subject, matchers.unmet(case.spec["expect"], view.value))
    if findings:
        raise Mismatch(joined(findings, "unmet expectation"))
    return Verdict()


CHECK: Check[Spec] = Check(
    summary="Paths in the data meet their matchers.",
    schema={**DATA_SUBJECT, "expect": {**matchers.EXPECT, "required": True}},
    parse=dict,
    judge=judge,
    complaints=lambda case: matchers.complaints(case.spec["expect"], ("expect",)),
)
