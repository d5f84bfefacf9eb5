"""Tables in `for_each`: puts a row's columns into the YAML of a case or a run, before that is validated."""

import copy
import re
from collections.abc import Callable, Iterator

from lanerunner.checks.common.rules import Rule, ignores_x_keys
from lanerunner.errors import suggest
from lanerunner.files import globs
from lanerunner.formats.decode import DecodeError, TooLarge
from lanerunner.formats.yaml_nodes import Node
from lanerunner.spec.validation import option_for
from lanerunner.views.reshape import is_path
from lanerunner.views.variables import filled_path

MAX_FILLED = 2_000_000
_ESCAPES: dict[str | None, Callable[[str], str]] = {"regex": re.escape, "glob": globs.escape}
MARK = "${LANE_ITEM."
_COLUMN = re.compile(r"(\$?)\$\{LANE_ITEM\.([^{}]*)\}")


def is_table(for_each: Node | None) -> bool:
    """`{glob: TEXT}` is no table, and neither is a slip for it."""
    return bool(
        for_each
        and isinstance(for_each.value, dict)
        and any(isinstance(row.value, dict) for row in for_each.value.values())
    )


def columns_in(node: Node) -> Iterator[tuple[Node, str]]:
    """Each use of a column, with the node that has it."""
    if isinstance(node.value, str):
        yield from ((node, found[0]) for found in _COLUMN.finditer(node.value) if not found[1])
    else:
        for inner in (*node.keys.values(), *node.value.values()) if isinstance(node.value, dict) else node.value:
            yield from columns_in(inner)


def templates_among(runs: Node) -> set[str]:
    """The names of the runs that use a column, or that need one that does."""
    real = {name: run for name, run in runs.value.items() if isinstance(run.value, dict) and not name.startswith("x-")}
    needed_by: dict[str, list[str]] = {}
    for name, run in real.items():
        if needs := run.value.get("needs"):
            for need in needs.value if isinstance(needs.value, list) else [needs]:
                needed_by.setdefault(str(need.value), []).append(name)
    found = [name for name, run in real.items() if any(columns_in(run))]
    for name in found:
        found += needed_by.pop(name, ())
    return set(found)


def changed(node: Node, value: object) -> Node:
    """A copy, since an alias may share the node."""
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
        """`keys` lead to the node."""
        self._spend(node, 1)
        rule = option_for(node, rule)
        if isinstance(node.value, list):
            element = rule.get("schema", {}) if rule.get("type") == "list" else {}
            return changed(node, [self.fill(inner, element, keys, in_list=True) for inner in node.value])
        if rule.get("type") == "list":
            return self.fill(node, rule["schema"], keys, in_list=True)
        if isinstance(node.value, dict):
            return self._mapping(node, rule, keys)
        if MARK not in node.value:
            return node
        if (whole := _COLUMN.fullmatch(node.value)) and not whole[1]:
            column = self._column(node, whole[2])
            self._spend(node, column.size + column.length // 64 if column else 0)
            return column or node
        if keys[-1:] == ("command",) and rule.get("type") == "string" and keys[-2:-1] in ((), ("run",)) and not in_list:
            for _, use in columns_in(node):
                self._refuse(node, f"a string command gets a column through `env`, as in env: {{NAME: '{use}'}}")
        is_glob = in_list and rule.get("check_with") == "path" and keys[:1] != ("requires",)
        filled = changed(node, self._text(node, "glob" if is_glob else rule.get("check_with")))
        filled.plain = False
        return filled

    def _mapping(self, node: Node, rule: Rule, keys: tuple[str, ...]) -> Node:
        filled = changed(node, {})
        filled.keys = {}
        for key, inner in node.value.items():
            if key.startswith("x-") and ignores_x_keys(rule):
                continue
            if (name := self._text(node.keys[key], None) if MARK in key else key) in filled.value:
                self._refuse(node.keys[key], f"the key {name} stands twice")
            inner_rule = rule.get("schema", {}).get(name) or rule.get("valuesrules", {})
            filled.value[name], filled.keys[name] = self.fill(inner, inner_rule, (*keys, name)), node.keys[key]
        return filled

    def _text(self, node: Node, form: str | None) -> str:
        def value(found: re.Match[str]) -> str:
            if found[1]:
                return found[0][1:]
            if (column := self._column(node, found[2])) is None:
                return found[0]
            if not isinstance(column.value, str):
                self._refuse(node, f"the column {found[2]} is a list or a mapping, so it can only be a whole value")
                return found[0]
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
