"""`sha_pin`: the view's digest is the pinned one."""

from typing import NamedTuple

from lanerunner.checks.common.base import Check, Demands, Evidence, Verdict, refuse_empty
from lanerunner.checks.common.goldens import GOLDEN, expects_nothing, golden_complaints
from lanerunner.checks.common.pinned import figures, hold_to_pin, output_of
from lanerunner.checks.common.rules import ALLOW_EMPTY, STORE, SUBJECT, text
from lanerunner.model import Case


class Options(NamedTuple):
    sha256: str | None


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    if not expects_nothing(case, evidence):
        refuse_empty(case, evidence.documents())
    output = output_of(evidence.views(), case.subject)
    return hold_to_pin(case, evidence, output, written=case.options.sha256)


CHECK: Check[Options] = Check(
    summary="The view's digest is the pinned one.",
    schema={
        **SUBJECT,
        **ALLOW_EMPTY,
        **STORE,
        **GOLDEN,
        "sha256": text("The expected digest; without it, the pin holds it.", like="sha256"),
    },
    parse=lambda spec: Options(spec.get("sha256")),
    judge=judge,
    complaints=golden_complaints,
    demands=lambda case: Demands(digested=True),
    pins_bytes=True,
    figures=figures,
)
