"""One stage of a `rows` check: what it asks of a row."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from lanerunner.checks.common.base import Evidence
from lanerunner.checks.common.expect_spec import Expectation, expect_rule, parse_expect
from lanerunner.checks.common.expectations import Expecter
from lanerunner.checks.common.json_schema import SCHEMA, SchemaSource, Validator
from lanerunner.checks.common.rules import jsonpath, list_of, record, text
from lanerunner.formats.decode import DecodeError
from lanerunner.formats.json import parse_json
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
        "expect": expect_rule(),
        "schema": SCHEMA,
        "same_as": jsonpath("The expected value, in the row."),
        "compare": list_of("The fields or paths to compare; default: everything.", text(like="strip_rule")),
    },
)


class StageSpec(NamedTuple):
    name: str
    parse: str | None = None
    expect: tuple[Expectation, ...] = ()
    schema: SchemaSource | None = None
    same_as: str | None = None
    compare: Sequence[str] = ()


def parse_stage(written: Spec) -> StageSpec:
    return StageSpec(**written)._replace(expect=parse_expect(written.get("expect", ())))


class Stage:
    def __init__(self, spec: StageSpec, evidence: Evidence) -> None:
        places = evidence.places
        self.name = spec.name
        self._parse = query(spec.parse, places) if spec.parse else None
        self._expecters = [Expecter(entry, places) for entry in spec.expect]
        self._validator = Validator(spec.schema, places, evidence.file) if spec.schema else None
        self._same_as = query(spec.same_as, places) if spec.same_as else None
        self._fields = {name: query(name if is_path(name) else show_path((name,)), places) for name in spec.compare}
        self._unseen = set(self._fields)
        self._compared = False

    def fault(self, row: Any, parsed: dict[str, Any], explain: bool) -> str | None:
        """Why a row fails this stage; without `explain`, that may be an empty text.

        `parsed` carries the row's parsed strings from stage to stage.
        """
        value = row
        if self._parse:
            if (path := self._parse.text) not in parsed:
                source = self._parse.get(row)
                if not isinstance(source, str):
                    return f"{path}: expected a string that holds JSON, got {show(source)}"
                try:
                    parsed[path] = parse_json(source)
                except DecodeError as error:
                    return f"{path} is not valid JSON: {error}"
            value = parsed[path]
        for expecter in self._expecters:
            if not expecter.holds(value, row):
                return next(expecter.unmet(value, row)) if explain else ""
        if self._validator and (violations := self._validator.violations(value)):
            return violations[0]
        if self._same_as is None:
            return None
        if (expected := self._same_as.get(row)) is MISSING:
            return f"the row has no {self._same_as.text}"
        if self._fields:
            return self._field_difference(expected, value)
        return None if equal(expected, value, cells=True) else _difference(expected, value) if explain else ""

    def _field_difference(self, expected: Any, value: Any) -> str | None:
        self._compared, fault = True, None
        for name, path in self._fields.items():
            wanted, found = path.get(expected), path.get(value)
            if wanted is not MISSING:
                self._unseen.discard(name)
            if fault is None and not equal(wanted, found, cells=True):
                fault = "{}: expected {}, got {}".format(name, *show_pair(wanted, found))
        return fault

    @property
    def blind_fields(self) -> list[str]:
        """Compared fields that no expected value had: a misspelt one would be equal, as absent, in every row."""
        return sorted(self._unseen) if self._compared else []

    def warnings(self) -> Iterator[str]:
        found = [warning for expecter in self._expecters for warning in expecter.warnings()]
        found += self._validator.warnings() if self._validator else ()
        return (f"stage {self.name}: {warning}" for warning in found)


def _difference(expected: Any, value: Any) -> str:
    from lanerunner.diff.values import Difference, differences

    changes = differences(expected, value, lambda left, right: equal(left, right, cells=True))
    return next(changes, Difference((), expected, value)).describe(("expected", "got"))
