"""`sha_pin`: the view's digest is the pinned one."""

from lanerunner.checks.common.base import Check, Demands, Evidence, Verdict, refuse_empty
from lanerunner.checks.common.pinned import explainer, hold_to_pin, output_of
from lanerunner.checks.common.rules import ALLOW_EMPTY, STORE, SUBJECT, text
from lanerunner.model import Case, Spec


def judge(case: Case, evidence: Evidence) -> Verdict:
    refuse_empty(case, evidence.documents())
    return hold_to_pin(case, evidence, output_of(evidence.views(), case.subject), explainer(case.subject))


CHECK: Check[Spec] = Check(
    summary="The view's digest is the pinned one.",
    schema={
        **SUBJECT,
        **ALLOW_EMPTY,
        **STORE,
        "sha256": text("The expected digest; without it, the pin holds it.", like="sha256"),
    },
    parse=dict,
    judge=judge,
    demands=lambda case: Demands(digested=True),
)
