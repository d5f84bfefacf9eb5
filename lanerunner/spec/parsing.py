"""Parses and validates the text of one cases.yaml, reporting every mistake at once."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from lanerunner.checks.common.base import Complaints
from lanerunner.checks.common.rules import RUN, anything, record
from lanerunner.data.formats.decode import DecodeError, TooLarge, text_of
from lanerunner.data.formats.yaml import Node, compose
from lanerunner.data.views.paths import Steps
from lanerunner.errors import Mistake, SpecError
from lanerunner.spec import coherence, tables, validation
from lanerunner.spec.lane_schema import LANE, case_rule

MAX_VALUES = 1_000_000
_LANE_RULE = record("", {**LANE, "cases": anything()})
_RUN_RULE = record("", RUN)
_valid_shapes: set[Hashable] = set()


def parse_spec(data: bytes, file: str) -> dict[str, Any]:
    """The lane's own keys, its cases and their lines, as plain data. Raises SpecError.

    A table gives a case for each row. `rows` has those by position, each with `item`, `columns` and filled `runs`.
    """
    faults: list[DecodeError] = []
    parsed: dict[str, Any] = {}
    try:
        text = text_of(data)
        root = compose(text, faults.append, MAX_VALUES)
        if root is None or not isinstance(root.value, dict):
            raise DecodeError("a spec is a mapping with the key `cases`")
        parsed = _Reader(root, faults, has_columns=tables.MARK in text).lane(root)
    except TooLarge as error:
        faults.append(DecodeError(f"the spec {error.problem}", error.line, error.column))
    except DecodeError as error:
        faults.append(error)
    if faults:
        distinct = sorted({(fault.line or 1, fault.column or 1, fault.problem) for fault in faults})
        raise SpecError([Mistake(problem, file, line, column) for line, column, problem in distinct])
    return parsed


class _ReadCase(NamedTuple):
    line: int
    spec: Any
    row: dict[str, Any] | None = None
    """For a row of a table: its `item`, its `columns`, and the `runs` that they are filled into."""


class _Reader:
    """Reads a lane's keys and then each case, and adds every mistake to `faults`.

    A template is a run that uses a column. It is set aside, and filled in and validated for each row that reaches it.
    """

    def __init__(self, root: Node, faults: list[DecodeError], *, has_columns: bool) -> None:
        self._faults = faults
        self._has_columns = has_columns
        self._plain_runs: dict[str, Any] = {}
        self._templates = tables.changed(root, {})
        self._all_runs: dict[str, Any] = {}
        self._used_templates: set[str] = set()
        self._line_of_id: dict[str, int] = {}
        self._lane_is_valid = True
        self._room = tables.MAX_FILLED

    def lane(self, root: Node) -> dict[str, Any]:
        listing = root.value.pop("cases", None)
        nodes = []
        if listing and listing.value:
            nodes = validation.elements(listing)
        else:
            self._note(listing or root, [((), "this lane has no cases, and an empty lane proves nothing")])
        if self._has_columns:
            self._set_templates_aside(root)
        lane, self._lane_is_valid = self._validated(root, _LANE_RULE)
        if isinstance(lane.get("runs"), dict):
            self._plain_runs = lane["runs"]
        self._all_runs = self._plain_runs | self._templates.data()
        cases = [case for node in nodes for case in self._cases(node)]
        if self._lane_is_valid:
            self._note(root, coherence.lane_complaints(lane, self._line_of_id))
        if not self._faults:
            for name in self._templates.value.keys() - self._used_templates:
                self._note(self._templates, [((name,), f"the run {name} uses a column, and no case reaches it")])
        return {
            "lane": lane,
            "cases": [case.spec for case in cases],
            "lines": [case.line for case in cases],
            "rows": {str(position): case.row for position, case in enumerate(cases) if case.row},
            "single_needles": dict(_single_needles(nodes)),
        }

    def _set_templates_aside(self, root: Node) -> None:
        if "defaults" in root.value:
            for node, use in tables.columns_in(root.value["defaults"]):
                self._note(node, [((), f"`defaults` go to every run, so they can't use {use}")])
        runs = root.value.get("runs")
        if runs and isinstance(runs.value, dict):
            names = tables.templates_among(runs)
            self._templates = tables.changed(runs, {name: runs.value[name] for name in names})
            root.value["runs"] = tables.changed(runs, {key: run for key, run in runs.value.items() if key not in names})

    def _cases(self, node: Node) -> list[_ReadCase]:
        if not isinstance(node.value, dict):
            self._note(node, [((), "a case is a mapping with an `id` and a `check`")])
            return []
        if tables.is_table(node.value.get("for_each")):
            cases = self._table(node)
        else:
            spec, _ = self._case(node, None)
            cases = [_ReadCase(node.line, spec)]
        if "id" not in node.value:
            return cases
        name = node.value["id"].value
        if isinstance(name, str):
            if name in self._line_of_id:
                self._note(node, [(("id",), f"duplicate id {name} (first on line {self._line_of_id[name]})")])
            if tables.MARK in name:
                self._note(node, [(("id",), "an id can't use a column; the row's name is added to it")])
            self._line_of_id.setdefault(name, node.line)
        return cases

    def _table(self, node: Node) -> list[_ReadCase]:
        """A case for each row. A mistake is told once, and with a row's name unless every row has it."""
        table = node.value["for_each"]
        node = tables.changed(node, {key: value for key, value in node.value.items() if key != "for_each"})
        cases = []
        start = len(self._faults)
        rows_by_fault: dict[tuple[str, int | None, int | None], dict[str, None]] = {}
        for item, row in table.value.items():
            if not isinstance(row.value, dict) or not item:
                self._note(table, [((item,), "a row of a table has a name, and is a mapping of columns")])
            elif use := next(tables.columns_in(row), None):
                self._note(use[0], [((), f"a column can't use another, as {use[1]} does")])
            else:
                case, runs = self._case(node, row)
                cases.append(_ReadCase(node.line, case, {"item": item, "columns": row.data(), "runs": runs}))
            for fault in self._faults[start:]:
                rows_by_fault.setdefault((fault.problem, fault.line, fault.column), {})[item] = None
            del self._faults[start:]
        for (problem, line, column), having in rows_by_fault.items():
            where = ""
            if len(having) != len(table.value):
                where = f"in the row {next(iter(having))}: "
            self._faults.append(DecodeError(where + problem, line, column))
        return cases

    def _case(self, node: Node, row: Node | None) -> tuple[Any, dict[str, Any]]:
        """The case, and the runs that its row is filled into."""
        start = len(self._faults)
        filler = tables.Filler(row, self._faults.append, self._room)
        check = None
        if "check" in node.value:
            check = filler.fill(node.value["check"], {}).value
        if not isinstance(check, str):
            check = None
        rule = case_rule(check)
        if self._has_columns or row:
            node = filler.fill(node, rule)
            if len(self._faults) > start:
                return None, {}
        case, is_valid = self._validated(node, rule)
        if is_valid:
            self._note(node, coherence.case_complaints(case, self._all_runs, self._line_of_id))
        runs = {}
        if is_valid and self._lane_is_valid and self._templates.value:
            runs = self._filled_runs(case, filler)
        self._room = filler.room
        return case, runs

    def _filled_runs(self, case: dict[str, Any], filler: tables.Filler) -> dict[str, Any]:
        """The runs that were set aside and that this case reaches, with its row in them."""
        reached: dict[str, Any] = {}
        nodes = {}
        start = len(self._faults)
        pending = [subject.get("run") for subject in coherence.subjects_of(case).values()]
        while pending:
            run = pending.pop()
            if isinstance(run, dict):
                pending += run.get("needs", ())
            elif run in self._all_runs and run not in reached:
                if run in self._templates.value:
                    self._used_templates.add(run)
                    nodes[run] = filler.fill(self._templates.value[run], _RUN_RULE)
                    if len(self._faults) > start:
                        return {}
                    reached[run], is_valid = self._validated(nodes[run], _RUN_RULE)
                    if not is_valid:
                        return {}
                pending.append(reached.setdefault(run, self._plain_runs.get(run)))
        if nodes:
            complaints = coherence.lane_complaints({"runs": reached}, ())
            about_templates = ((place[1:], text) for place, text in complaints if place[1] in nodes)
            self._note(tables.changed(self._templates, nodes), about_templates)
        return {name: reached[name] for name in nodes}

    def _validated(self, node: Node, rule: dict[str, Any]) -> tuple[Any, bool]:
        """The node's value, and whether it is valid. Cerberus is slow, so it sees each shape of value only once."""
        shape: list[Hashable] = [rule is _LANE_RULE, rule is _RUN_RULE]
        value = validation.read(node, rule, shape)
        if tuple(shape) not in _valid_shapes:
            if self._note(node, validation.violations(value, rule)):
                return value, False
            _valid_shapes.add(tuple(shape))
        return value, True

    def _note(self, node: Node, complaints: Complaints) -> bool:
        """Adds complaints about a node to the faults, each at its line and column. Tells whether there were any."""
        faults = [DecodeError(message, *_position(node, place)) for place, message in complaints]
        self._faults += faults
        return bool(faults)


def _single_needles(cases: list[Node]) -> Iterator[tuple[str, list[int]]]:
    """By id, the line and column of each `needles` that is one text and no list: validation doesn't keep that."""
    for case in cases:
        written = case.value
        if not isinstance(written, dict):
            continue
        if all(key in written and isinstance(written[key].value, str) for key in ("id", "needles")):
            yield written["id"].value, list(_position(case, ("needles",)))


def _position(node: Node, place: Steps) -> tuple[int, int]:
    """The line and column of the last key or element of `place` that is there."""
    marked = node
    for step in place:
        if isinstance(node.value, dict) and step in node.value:
            marked, node = node.keys[str(step)], node.value[step]
        elif isinstance(node.value, list) and isinstance(step, int):
            marked = node = node.value[step]
        elif step != 0:  # 0 is one value that stood for a list
            break
    return marked.line, marked.column
