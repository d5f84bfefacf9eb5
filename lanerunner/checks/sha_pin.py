"""`sha_pin`: the view's digest is the pinned one."""

from lanerunner.checks.common.base import Check, Evidence, Plan, Verdict, refuse_empty
from lanerunner.checks.common.pinned import explainer, hold_to_pin, output_of
from lanerunner.checks.common.rules import ALLOW_EMPTY, STORE, SUBJECT, text
from lanerunner.model import Case


def judge(case: Case, evidence: Evidence) -> Verdict:
    refuse_empty(case, evidence.documents())
    return hold_to_pin(case, evidence, output_of(evidence.views(), case.spec), explainer(case.spec))


CHECK = Check(
    summary="The view's digest is the pinned one.",
    schema={
        **SUBJECT,
        **ALLOW_EMPTY,
        **STORE,
        "sha256": text("The expected digest; without it, the pin holds it.", like="sha256"),
    },
    judge=judge,
    plan=lambda spec: Plan(digested=True),
)
