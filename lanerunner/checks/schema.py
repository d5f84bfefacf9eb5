"""`schema`: the view validates under a JSON Schema."""

from typing import NamedTuple

from lanerunner.checks.common.base import Check, Evidence, Verdict, named
from lanerunner.checks.common.rules import DATA_SUBJECT
from lanerunner.checks.common.schema_validator import SCHEMA, SchemaSource, Validator, schema_files
from lanerunner.data.views.show import joined
from lanerunner.errors import Mismatch
from lanerunner.model import Case


class Options(NamedTuple):
    schema: SchemaSource


def judge(case: Case[Options], evidence: Evidence) -> Verdict:
    validator = Validator(case.options.schema, evidence.places, evidence.file)
    findings = []
    for view in evidence.views(data=True):
        findings += named(view, case.subject, validator.violations(view.value))
    if findings:
        raise Mismatch(joined(findings, "schema violation"))
    evidence.add_unchecked(*validator.unchecked())
    return Verdict()


CHECK: Check[Options] = Check(
    summary="The view validates under a JSON Schema.",
    schema={**DATA_SUBJECT, "schema": {**SCHEMA, "required": True}},
    parse=lambda spec: Options(spec["schema"]),
    judge=judge,
    inputs=lambda case, places: schema_files(case.options.schema, places),
)
