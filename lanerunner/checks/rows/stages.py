"""One stage of a `rows` check: what it asks of a row."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from lanerunner.checks.common.expect_spec import Expectation, expect_rule, parse_expect
from lanerunner.checks.common.expectations import evaluator_for, optional_query
from lanerunner.checks.common.rules import jsonpath, list_of, record, text
from lanerunner.checks.common.schema_validator import SCHEMA, SchemaSource, Validator
from lanerunner.data.diff.differences import Difference, differences
from lanerunner.data.formats.decode import DecodeError
from lanerunner.data.formats.json import parse_json
from lanerunner.data.formats.values import equal
from lanerunner.data.views.paths import MISSING, query, show_path
from lanerunner.data.views.reshape import is_path
from lanerunner.data.views.show import clip, show, show_pair
from lanerunner.files.blob import Document
from lanerunner.files.places import Places
from lanerunner.model import Spec, Unchecked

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

_PATH_TOKEN = re.compile(
    r"""(?x)
    [$@] (?: \.(?:input|error|elapsed_ms)\b | \[\s*['"](?:input|error|elapsed_ms)['"]\s*\] )
    | '(?:\\.|[^'\\])*' | "(?:\\.|[^"\\])*"
    | (?P<start>[$@])
    """
)


def reads_output(path: str, start: str = "$") -> bool:
    """Whether a path into a line of `each` can reach its `output`, as `$`, `$.*` and `$..x` can too.

    `start` is what stands for the line: `@` in a filter over the lines.
    """
    return any(token["start"] == start for token in _PATH_TOKEN.finditer(path))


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
    """Judges rows, and remembers across them what it could not check."""

    def __init__(
        self, spec: StageSpec, places: Places, read_file: Callable[[str], Document | None], *, of_answers: bool
    ) -> None:
        """With `of_answers`, the rows are the lines of a run with `each`."""
        self.name = spec.name
        self._parse = optional_query(spec.parse, places)
        self._evaluators = [evaluator_for(entry, places) for entry in spec.expect]
        self._validator: Validator | None = None
        if spec.schema:
            self._validator = Validator(spec.schema, places, read_file)
        self._same_as = optional_query(spec.same_as, places)
        self._fields = {name: query(_field_path(name), places) for name in spec.compare}
        self._unseen = set(self._fields)
        self._compared = False
        self._needs_output = of_answers and any(reads_output(query(path, places).text) for path in _row_paths(spec))

    def fault(self, row: Any, parsed: dict[str, Any], explain: bool) -> str | None:
        """Why a row fails this stage; without `explain`, that may be an empty text.

        `parsed` carries the row's parsed strings from stage to stage.
        """
        if self._needs_output and "output" not in row:
            error = clip(row.get("error", "an error that `strip` drops"), width=300)
            return f"expected an output, but the row failed with {error}"
        value = row
        if self._parse:
            path = self._parse.text
            if path not in parsed:
                source = self._parse.get(row)
                if not isinstance(source, str):
                    return f"{path}: expected a string that holds JSON, got {show(source)}"
                try:
                    parsed[path] = parse_json(source)
                except DecodeError as error:
                    return f"{path} is not valid JSON: {error}"
            value = parsed[path]
        for evaluator in self._evaluators:
            if not evaluator.holds(value, row):
                if not explain:
                    return ""
                return evaluator.entry.labelled(next(evaluator.unmet(value, row)))
        if self._validator and (violations := self._validator.violations(value)):
            return violations[0]
        if self._same_as is None:
            return None
        expected = self._same_as.get(row)
        if expected is MISSING:
            return f"the row has no {self._same_as.text}"
        if self._fields:
            return self._field_difference(expected, value)
        if equal(expected, value, cells=True):
            return None
        if not explain:
            return ""
        return _difference(expected, value)

    def _field_difference(self, expected: Any, value: Any) -> str | None:
        self._compared = True
        fault = None
        for name, path in self._fields.items():
            wanted, found = path.get(expected), path.get(value)
            if wanted is not MISSING:
                self._unseen.discard(name)
            if fault is None and not equal(wanted, found, cells=True):
                fault = "{}: expected {}, got {}".format(name, *show_pair(wanted, found))
        return fault

    @property
    def unseen_fields(self) -> list[str]:
        """Compared fields that no expected value had: a misspelt one would be equal, as absent, in every row."""
        if not self._compared:
            return []
        return sorted(self._unseen)

    @property
    def seeks_absence(self) -> bool:
        return any(evaluator.seeks_absence for evaluator in self._evaluators)

    def unchecked(self, strip: Sequence[str] | None) -> Iterator[Unchecked]:
        """Gives what the stage could not check in the rows so far. `strip` has the view's rules."""
        if self._parse:  # those rules don't reach into a parsed string
            strip = None
        gaps = [gap for evaluator in self._evaluators for gap in evaluator.unchecked(strip)]
        if self._validator:
            gaps += self._validator.unchecked()
        return (gap._replace(what=f"stage {self.name}: {gap.what}") for gap in gaps)


def _row_paths(spec: StageSpec) -> Iterator[str]:
    """The paths of a stage that start at the row, and not at a value that it has parsed."""
    entries = [alternative for entry in spec.expect for alternative in entry.alternatives]
    for entry in entries:
        yield from (comparison.operand_path for comparison in entry.comparisons if comparison.operand_path)
    if spec.same_as:
        yield spec.same_as
    if spec.parse:
        yield spec.parse
        return
    yield from (entry.path for entry in entries)
    yield from map(_field_path, spec.compare)
    if spec.schema or (spec.same_as and not spec.compare):
        yield "$"


def _field_path(name: str) -> str:
    if is_path(name):
        return name
    return show_path((name,))


def _difference(expected: Any, value: Any) -> str:
    changes = differences(expected, value, lambda left, right: equal(left, right, cells=True))
    return next(changes, Difference((), expected, value)).describe(("expected", "got"))
