"""`schema`: the view validates under a JSON Schema."""

from lanerunner.checks.common.base import Check, Evidence, Verdict, named
from lanerunner.checks.common.json_schema import SCHEMA, Validator, schema_files
from lanerunner.checks.common.rules import DATA_SUBJECT
from lanerunner.errors import Mismatch
from lanerunner.model import Case, Spec
from lanerunner.views.show import joined


def judge(case: Case, evidence: Evidence) -> Verdict:
    validator = Validator(case.spec["schema"], evidence.places)
    findings = []
    for view in evidence.views(data=True):
        findings += named(view, case.subject, validator.violations(view.value))
    if findings:
        raise Mismatch(joined(findings, "schema violation"))
    return Verdict()


CHECK: Check[Spec] = Check(
    summary="The view validates under a JSON Schema.",
    schema={**DATA_SUBJECT, "schema": {**SCHEMA, "required": True}},
    parse=dict,
    judge=judge,
    inputs=lambda case, places: schema_files(case.spec["schema"], places),
)
