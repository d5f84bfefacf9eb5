"""Parses and validates the text of one cases.yaml, reporting every mistake at once."""

from collections.abc import Hashable, Iterator
from typing import Any

from lanerunner.checks.common.base import Complaints
from lanerunner.checks.common.rules import RUN, anything, record
from lanerunner.errors import SpecError
from lanerunner.formats.decode import DecodeError, TooLarge, text_of
from lanerunner.formats.yaml_nodes import Node, compose
from lanerunner.spec import coherence, tables, validation
from lanerunner.spec.schema import LANE, case_rule
from lanerunner.views.paths import Steps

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
        found = sorted({(fault.line or 1, fault.column or 1, fault.problem) for fault in faults})
        raise SpecError([f"{file}:{line}:{column}: {problem}" for line, column, problem in found])
    return parsed


class _Reader:
    """Runs that use columns are set aside, and are filled in and validated for each row that reaches them."""

    def __init__(self, root: Node, faults: list[DecodeError], *, has_columns: bool) -> None:
        self._faults, self._has_columns = faults, has_columns
        self._runs: dict[str, Any] = {}
        self._templates = tables.changed(root, {})
        self._all_runs: dict[str, Any] = {}
        self._reached: set[str] = set()
        self._lines: dict[str, int] = {}
        self._sound, self._room = True, tables.MAX_FILLED

    def lane(self, root: Node) -> dict[str, Any]:
        listing, nodes = root.value.pop("cases", None), []
        if listing and listing.value:
            nodes = listing.value if isinstance(listing.value, list) else [listing]
        else:
            self._note(listing or root, [((), "this lane has no cases, and an empty lane proves nothing")])
        if self._has_columns:
            self._set_templates_aside(root)
        lane, self._sound = self._validated(root, _LANE_RULE)
        self._runs = lane["runs"] if isinstance(lane.get("runs"), dict) else {}
        self._all_runs = self._runs | self._templates.data()
        found = [(node.line, *case) for node in nodes for case in self._cases(node)]
        if self._sound:
            self._note(root, coherence.lane_complaints(lane, self._lines))
        if not self._faults:
            for name in self._templates.value.keys() - self._reached:
                self._note(self._templates, [((name,), f"the run {name} uses a column, and no case reaches it")])
        rows = {str(position): row for position, (_, _, row) in enumerate(found) if row}
        parsed = {"lane": lane, "cases": [case for _, case, _ in found], "lines": [line for line, _, _ in found]}
        return parsed | ({"rows": rows} if rows else {}) | {"bare_needles": dict(_bare_needles(nodes))}

    def _set_templates_aside(self, root: Node) -> None:
        if "defaults" in root.value:
            for node, use in tables.columns_in(root.value["defaults"]):
                self._note(node, [((), f"`defaults` go to every run, so they can't use {use}")])
        if (runs := root.value.get("runs")) and isinstance(runs.value, dict):
            names = tables.templates_among(runs)
            self._templates = tables.changed(runs, {name: runs.value[name] for name in names})
            root.value["runs"] = tables.changed(runs, {key: run for key, run in runs.value.items() if key not in names})

    def _cases(self, node: Node) -> list[tuple[Any, dict[str, Any]]]:
        if not isinstance(node.value, dict):
            self._note(node, [((), "a case is a mapping with an `id` and a `check`")])
            return []
        cases = self._table(node) if tables.is_table(node.value.get("for_each")) else [self._case(node, None)]
        if "id" in node.value and isinstance(name := node.value["id"].value, str):
            if name in self._lines:
                self._note(node, [(("id",), f"duplicate id {name} (first on line {self._lines[name]})")])
            if tables.MARK in name:
                self._note(node, [(("id",), "an id can't use a column; the row's name is added to it")])
            self._lines.setdefault(name, node.line)
        return cases

    def _table(self, node: Node) -> list[tuple[Any, dict[str, Any]]]:
        """A case for each row. A mistake is told once, and with a row's name unless every row has it."""
        table = node.value["for_each"]
        node = tables.changed(node, {key: value for key, value in node.value.items() if key != "for_each"})
        cases, start = [], len(self._faults)
        items: dict[tuple[str, int | None, int | None], dict[str, None]] = {}
        for item, row in table.value.items():
            if not isinstance(row.value, dict) or not item:
                self._note(table, [((item,), "a row of a table has a name, and is a mapping of columns")])
            elif use := next(tables.columns_in(row), None):
                self._note(use[0], [((), f"a column can't use another, as {use[1]} does")])
            else:
                case, runs = self._case(node, row)
                cases.append((case, {"item": item, "columns": row.data(), "runs": runs}))
            for fault in self._faults[start:]:
                items.setdefault((fault.problem, fault.line, fault.column), {})[item] = None
            del self._faults[start:]
        for (problem, line, column), having in items.items():
            where = "" if len(having) == len(table.value) else f"in the row {next(iter(having))}: "
            self._faults.append(DecodeError(where + problem, line, column))
        return cases

    def _case(self, node: Node, row: Node | None) -> tuple[Any, dict[str, Any]]:
        """The case, and the runs that its row is filled into."""
        start = len(self._faults)
        filler = tables.Filler(row, self._faults.append, self._room)
        check = filler.fill(node.value["check"], {}).value if "check" in node.value else None
        rule = case_rule(check if isinstance(check, str) else None)
        if self._has_columns or row:
            node = filler.fill(node, rule)
            if len(self._faults) > start:
                return None, {}
        case, sound = self._validated(node, rule)
        if sound:
            self._note(node, coherence.case_complaints(case, self._all_runs, self._lines))
        runs = self._filled_runs(case, filler) if sound and self._sound and self._templates.value else {}
        self._room = filler.room
        return case, runs

    def _filled_runs(self, case: dict[str, Any], filler: tables.Filler) -> dict[str, Any]:
        """The runs that were set aside and that this case reaches, with its row in them."""
        reached: dict[str, Any] = {}
        nodes, start = {}, len(self._faults)
        pending = [subject.get("run") for subject in coherence.subjects_of(case).values()]
        while pending:
            if isinstance(run := pending.pop(), dict):
                pending += run.get("needs", ())
            elif run in self._all_runs and run not in reached:
                if run in self._templates.value:
                    self._reached.add(run)
                    nodes[run] = filler.fill(self._templates.value[run], _RUN_RULE)
                    if len(self._faults) > start:
                        return {}
                    reached[run], sound = self._validated(nodes[run], _RUN_RULE)
                    if not sound:
                        return {}
                pending.append(reached.setdefault(run, self._runs.get(run)))
        if nodes:
            found = coherence.lane_complaints({"runs": reached}, ())
            self._note(tables.changed(self._templates, nodes), ((at[1:], text) for at, text in found if at[1] in nodes))
        return {name: reached[name] for name in nodes}

    def _validated(self, node: Node, rule: dict[str, Any]) -> tuple[Any, bool]:
        shape: list[Hashable] = [rule is _LANE_RULE, rule is _RUN_RULE]
        value = validation.read(node, rule, shape)
        if tuple(shape) not in _valid_shapes:
            if self._note(node, validation.violations(value, rule)):
                return value, False
            _valid_shapes.add(tuple(shape))
        return value, True

    def _note(self, node: Node, complaints: Complaints) -> bool:
        found = [DecodeError(message, *_position(node, place)) for place, message in complaints]
        self._faults += found
        return bool(found)


def _bare_needles(cases: list[Node]) -> Iterator[tuple[str, str]]:
    """By id, the line and column of each `needles` that is one text and no list: validation doesn't keep that."""
    for case in cases:
        written = case.value if isinstance(case.value, dict) else {}
        if all(key in written and isinstance(written[key].value, str) for key in ("id", "needles")):
            yield written["id"].value, "{}:{}".format(*_position(case, ("needles",)))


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
