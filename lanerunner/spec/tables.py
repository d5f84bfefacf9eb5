"""Tables in `for_each`: puts a row's columns into the YAML of a case or a run, before that is validated."""

import copy
import re
from collections.abc import Callable, Iterator

from lanerunner.checks.common.rules import Rule, ignores_x_keys
from lanerunner.data.formats.decode import DecodeError, TooLarge
from lanerunner.data.formats.yaml import Node
from lanerunner.data.views.reshape import is_path
from lanerunner.data.views.variables import filled_path
from lanerunner.errors import suggest
from lanerunner.files import globs
from lanerunner.spec.validation import elements, option_for

MAX_FILLED = 2_000_000
_ESCAPES: dict[str | None, Callable[[str], str]] = {"regex": re.escape, "glob": globs.escape}
MARK = "${LANE_ITEM."
_COLUMN = re.compile(r"(\$?)\$\{LANE_ITEM\.([^{}]*)\}")
"""The groups are a `$` that escapes the use, and the column's name."""


def is_table(for_each: Node | None) -> bool:
    """Whether `for_each` is a mapping with a row in it. `{glob: TEXT}` has none, even with its key misspelled."""
    if for_each is None or not isinstance(for_each.value, dict):
        return False
    return any(isinstance(row.value, dict) for row in for_each.value.values())


def columns_in(node: Node) -> Iterator[tuple[Node, str]]:
    """Each use of a column, with the node that has it."""
    if isinstance(node.value, str):
        for use in _COLUMN.finditer(node.value):
            if not use[1]:
                yield node, use[0]
        return
    members = node.value
    if isinstance(members, dict):
        members = [*node.keys.values(), *members.values()]
    for member in members:
        yield from columns_in(member)


def templates_among(runs: Node) -> set[str]:
    """The names of the runs that use a column, or that need one that does."""
    real = {name: run for name, run in runs.value.items() if isinstance(run.value, dict) and not name.startswith("x-")}
    needed_by: dict[str, list[str]] = {}
    for name, run in real.items():
        if "needs" in run.value:
            for need in elements(run.value["needs"]):
                needed_by.setdefault(str(need.value), []).append(name)
    templates = [name for name, run in real.items() if any(columns_in(run))]
    for name in templates:
        templates += needed_by.pop(name, ())
    return set(templates)


def changed(node: Node, value: object) -> Node:
    """A copy of the node with another value. An alias may share the node, so it must stay as it is."""
    other = copy.copy(node)
    other.value = value
    return other


class Filler:
    """Fills in one row. A column that is a whole value keeps its type; inside a text it is escaped to stay a value."""

    def __init__(self, row: Node | None, complain: Callable[[DecodeError], None], room: int) -> None:
        self._columns: dict[str, Node] | None = row.value if row else None
        self._complain = complain
        self.room = room
        """How many more values it may make."""

    def fill(self, node: Node, rule: Rule, keys: tuple[str, ...] = (), *, in_list: bool = False) -> Node:
        """A copy of the node with the row's columns in it. `keys` lead to the node."""
        self._spend(node, 1)
        rule = option_for(node, rule)
        if isinstance(node.value, list):
            element = {}
            if rule.get("type") == "list":
                element = rule.get("schema", {})
            return changed(node, [self.fill(inner, element, keys, in_list=True) for inner in node.value])
        if rule.get("type") == "list":
            return self.fill(node, rule["schema"], keys, in_list=True)
        if isinstance(node.value, dict):
            return self._mapping(node, rule, keys)
        if MARK not in node.value:
            return node
        whole = _COLUMN.fullmatch(node.value)
        if whole and not whole[1]:
            column = self._column(node, whole[2])
            if column is None:
                return node
            self._spend(node, column.size + column.length // 64)
            return column
        is_command = keys[-2:] in (("command",), ("run", "command"))
        if is_command and rule.get("type") == "string" and not in_list:
            for _, use in columns_in(node):
                self._refuse(node, f"a string command gets a column through `env`, as in env: {{NAME: '{use}'}}")
        is_glob = in_list and rule.get("check_with") == "path" and keys[:1] != ("requires",)
        form = rule.get("check_with")
        if is_glob:
            form = "glob"
        filled = changed(node, self._text(node, form))
        filled.plain = False
        return filled

    def _mapping(self, node: Node, rule: Rule, keys: tuple[str, ...]) -> Node:
        filled = changed(node, {})
        filled.keys = {}
        for key, inner in node.value.items():
            if key.startswith("x-") and ignores_x_keys(rule):
                continue
            name = key
            if MARK in key:
                name = self._text(node.keys[key], None)
            if name in filled.value:
                self._refuse(node.keys[key], f"the key {name} stands twice")
            inner_rule = rule.get("schema", {}).get(name) or rule.get("valuesrules", {})
            filled.value[name] = self.fill(inner, inner_rule, (*keys, name))
            filled.keys[name] = node.keys[key]
        return filled

    def _text(self, node: Node, form: str | None) -> str:
        """A text with the row's columns in it, escaped for its `form`: a regex, a glob or a JSONPath."""

        def value(use: re.Match[str]) -> str:
            if use[1]:
                return use[0][1:]
            column = self._column(node, use[2])
            if column is None:
                return use[0]
            if not isinstance(column.value, str):
                self._refuse(node, f"the column {use[2]} is a list or a mapping, so it can only be a whole value")
                return use[0]
            self._spend(node, len(column.value) // 64)
            return _ESCAPES.get(form, str)(column.value)

        if form in ("jsonpath", "strip_rule") and is_path(node.value):
            return filled_path(node.value, _COLUMN.pattern, value)
        return _COLUMN.sub(value, node.value)

    def _column(self, node: Node, name: str) -> Node | None:
        if self._columns is None:
            self._refuse(node, f"{MARK}{name}}} is a column, but a case that uses it has no table in `for_each`")
            return None
        if name not in self._columns:
            hint = suggest(name, self._columns) or f"; the columns are: {', '.join(self._columns) or 'none'}"
            self._refuse(node, f"there is no column {name}{hint}")
        return self._columns.get(name)

    def _spend(self, node: Node, values: int) -> None:
        self.room -= values
        if self.room < 0:
            raise TooLarge(f"has more than {MAX_FILLED:,} values with its tables filled in", node.line, node.column)

    def _refuse(self, node: Node, message: str) -> None:
        self._complain(DecodeError(message, node.line, node.column))
