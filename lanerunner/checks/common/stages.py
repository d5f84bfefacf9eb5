"""One stage of a `rows` check: what it asks of a row, and how the rows have fared."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from lanerunner.checks.common import matchers
from lanerunner.checks.common.json_schema import SCHEMA, SchemaSource, Validator
from lanerunner.checks.common.rules import jsonpath, list_of, record, text
from lanerunner.diff.differences import Difference, differences
from lanerunner.files.places import Places
from lanerunner.formats.decode import DecodeError, parse_json
from lanerunner.formats.values import equal
from lanerunner.model import Spec
from lanerunner.views.paths import MISSING, query, show_path
from lanerunner.views.reshape import is_path
from lanerunner.views.show import show, show_pair

STAGE = record(
    "",
    {
        "name": text(required=True),
        "parse": jsonpath("A string in the row that holds JSON; the stage judges that value."),
        "expect": matchers.EXPECT,
        "schema": SCHEMA,
        "same_as": jsonpath("The expected value, in the row."),
        "compare": list_of("The fields or paths to compare; default: everything.", text(like="strip_rule")),
    },
)


class StageSpec(NamedTuple):
    name: str
    parse: str | None = None
    expect: tuple[matchers.Expectation, ...] = ()
    schema: SchemaSource | None = None
    same_as: str | None = None
    compare: Sequence[str] = ()


def parse_stage(written: Spec) -> StageSpec:
    return StageSpec(**written)._replace(expect=matchers.parse(written.get("expect", ())))


class Stage:
    def __init__(self, spec: StageSpec, places: Places) -> None:
        self.name = spec.name
        self.counts = {"pass": 0, "fail": 0, "not_run": 0}
        self._spec = spec
        self._validator = Validator(spec.schema, places) if spec.schema else None
        self._fields = {name: query(name if is_path(name) else show_path((name,))) for name in spec.compare}
        self._unseen = set(self._fields)
        self._compared = False

    def fault(self, row: Any, parsed: dict[str, Any]) -> str | None:
        """Why a row fails this stage. `parsed` carries the row's parsed strings from stage to stage."""
        spec, value = self._spec, row
        if path := spec.parse:
            if path not in parsed:
                source = query(path).get(row)
                if not isinstance(source, str):
                    return f"{path}: expected a string that holds JSON, got {show(source)}"
                try:
                    parsed[path] = parse_json(source)
                except DecodeError as error:
                    return f"{path} is not valid JSON: {error}"
            value = parsed[path]
        if unmet := next(matchers.unmet(spec.expect, value), None):
            return unmet
        if self._validator and (violations := self._validator.violations(value)):
            return violations[0]
        return self._difference(query(spec.same_as).get(row), value) if spec.same_as else None

    def _difference(self, expected: Any, value: Any) -> str | None:
        if expected is MISSING:
            return f"the row has no {self._spec.same_as}"
        if not self._fields and not equal(expected, value):
            change = next(differences(expected, value, equal), Difference((), expected, value))
            return change.describe(("expected", "got"))
        self._compared, fault = True, None
        for name, path in self._fields.items():
            wanted, found = path.get(expected), path.get(value)
            if wanted is not MISSING:
                self._unseen.discard(name)
            if fault is None and not equal(wanted, found):
                fault = "{}: expected {}, got {}".format(name, *show_pair(wanted, found))
        return fault

    @property
    def blind_fields(self) -> list[str]:
        """Compared fields that no expected value had: a misspelt one would be equal, as absent, in every row."""
        return sorted(self._unseen) if self._compared else []
