"""Parses and validates the text of one cases.yaml, reporting every mistake at once."""

from collections.abc import Hashable
from typing import Any

from lanerunner.checks.common.base import Complaints
from lanerunner.checks.common.rules import anything, record
from lanerunner.errors import SpecError
from lanerunner.formats.decode import DecodeError, TooLarge, text_of
from lanerunner.formats.yaml_nodes import Node, compose
from lanerunner.spec import coherence, validation
from lanerunner.spec.schema import LANE, case_rule
from lanerunner.views.paths import Steps

MAX_VALUES = 1_000_000
_LANE_RULE = record("", {**LANE, "cases": anything()})
_valid_shapes: set[Hashable] = set()


def parse_spec(data: bytes, file: str) -> dict[str, Any]:
    """The lane's own keys, its cases and their lines, as plain data. Raises SpecError."""
    faults: list[DecodeError] = []
    parsed: dict[str, Any] = {}
    try:
        root = compose(text_of(data), faults.append, MAX_VALUES)
        if root is None or not isinstance(root.value, dict):
            raise DecodeError("a spec is a mapping with the key `cases`")
        parsed = _Reader(faults).lane(root)
    except TooLarge as error:
        faults.append(DecodeError(f"the spec {error.problem}", error.line, error.column))
    except DecodeError as error:
        faults.append(error)
    if faults:
        found = sorted({(fault.line or 1, fault.column or 1, fault.problem) for fault in faults})
        raise SpecError([f"{file}:{line}:{column}: {problem}" for line, column, problem in found])
    return parsed


class _Reader:
    def __init__(self, faults: list[DecodeError]) -> None:
        self._faults = faults

    def lane(self, root: Node) -> dict[str, Any]:
        listing, nodes = root.value.pop("cases", None), []
        if listing and listing.value:
            nodes = listing.value if isinstance(listing.value, list) else [listing]
        else:
            self._note(listing or root, [((), "this lane has no cases, and an empty lane proves nothing")])
        lane, sound = self._validated(root, _LANE_RULE)
        runs = lane["runs"] if isinstance(lane.get("runs"), dict) else {}
        lines: dict[str, int] = {}
        cases = [self._case(node, runs, lines) for node in nodes]
        if sound:
            self._note(root, coherence.lane_complaints(lane, lines))
        return {"lane": lane, "cases": cases, "lines": [node.line for node in nodes]}

    def _case(self, node: Node, runs: dict[str, Any], lines: dict[str, int]) -> Any:
        if not isinstance(node.value, dict):
            self._note(node, [((), "a case is a mapping with an `id` and a `check`")])
            return None
        check = node.value["check"].value if "check" in node.value else None
        case, sound = self._validated(node, case_rule(check if isinstance(check, str) else None))
        if sound:
            self._note(node, coherence.case_complaints(case, runs, lines))
        if isinstance(name := case.get("id"), str):
            if name in lines:
                self._note(node, [(("id",), f"duplicate id {name} (first on line {lines[name]})")])
            lines.setdefault(name, node.line)
        return case

    def _validated(self, node: Node, rule: dict[str, Any]) -> tuple[Any, bool]:
        shape: list[Hashable] = [rule is _LANE_RULE]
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
