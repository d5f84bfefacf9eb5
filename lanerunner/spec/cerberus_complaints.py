"""What Cerberus finds wrong with the members of one list or mapping, in words."""

from collections.abc import Callable, Iterator
from typing import Any

import cerberus
from cerberus import errors

from lanerunner.checks.common.base import Complaints
from lanerunner.checks.common.rules import Rule, Rules
from lanerunner.data.views.paths import Steps
from lanerunner.data.views.show import show
from lanerunner.errors import suggest
from lanerunner.spec.formats import FORMATS

_BATCH = 50
"""How many members Cerberus judges at a time. It sorts all its errors at each new one, so thousands take minutes."""
_NOT_FOR_CERBERUS = ("schema", "valuesrules", "anyof", "allow_unknown", "meta")
_TYPES = {
    "string": "text",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "list": "a list",
    "dict": "a mapping",
}


class _Validator(cerberus.Validator):  # type: ignore[misc]
    # Cerberus takes True for an integer unless told otherwise.
    types_mapping = cerberus.Validator.types_mapping | {"integer": cerberus.TypeDefinition("integer", (int,), (bool,))}


def _format_check(check: Callable[[Any], object]) -> Callable[..., None]:
    def check_with(field: str, value: Any, report: Callable[[str, str], None]) -> None:
        try:
            if value is not None:  # Cerberus has said that it has no value, and still asks
                check(value)
        except ValueError as error:
            report(field, str(error))

    return check_with


_FORMAT_CHECKS = {name: _format_check(check) for name, check in FORMATS.items()}


def complaints_about(
    keys: list[Any], members: dict[Any, Any], rules: dict[Any, Rule], known: Rules, place: Steps
) -> Complaints:
    """Judges the members with these keys. `known` are the keys that a record may have; empty for other holders."""
    for start in range(0, len(keys), _BATCH):
        batch = keys[start : start + _BATCH]
        # Where keys don't matter, they are numbered from 0, so that each batch has the schema of the one before.
        fields: dict[Any, Any] = dict(enumerate(batch))
        if known:
            fields = {key: key for key in batch}
        for error in _errors(fields, members, rules):
            where = (*place, fields[error.field])
            name = next(f"`{step}`" for step in reversed(where) if isinstance(step, str))
            yield where, _message(error, name, known)


def _errors(fields: dict[Any, Any], members: dict[Any, Any], rules: dict[Any, Rule]) -> Iterator[Any]:
    """Cerberus's errors for some members, without looking into them. `fields` maps its names to their keys."""
    document = {field: members[key] for field, key in fields.items() if key in members}
    schema = {field: _for_cerberus(rules[key]) for field, key in fields.items() if key in rules}
    validator = _Validator(schema)
    if validator.validate(document, normalize=False):
        return
    for field in fields:
        for error in validator.document_error_tree.fetch_errors_from((field,)):
            # Of two keys that exclude each other, Cerberus misses both if one has a value of the wrong type.
            if error.rule != "required" or document.keys().isdisjoint({field, schema[field].get("excludes")}):
                yield error


def _for_cerberus(rule: Rule) -> Rule:
    own = {name: value for name, value in rule.items() if name not in _NOT_FOR_CERBERUS}
    if "check_with" in own:
        own["check_with"] = _FORMAT_CHECKS[own["check_with"]]
    return own


def _message(error: Any, name: str, known: Rules) -> str:
    limit = error.constraint
    got = show(error.value)
    if error.code == errors.UNKNOWN_FIELD.code:
        hint = suggest(error.field, known) or f"; the keys here are {', '.join(sorted(known))}"
        return f"unknown key {name}{hint}"
    if error.code == errors.CUSTOM.code:
        return f"{name}: {error.info[0]}"
    match error.rule:
        case "required":  # of two keys that exclude each other, the first is named
            pair = (error.field, known.get(error.field, {}).get("excludes"))
            return f"`{next((key for key in known if key in pair), error.field)}` is missing"
        case "excludes":
            return f"{name} can't stand beside `{limit}`"
        case "nullable":
            return f"{name} has no value"
        case "empty":
            return f"{name} is empty"
        case "type":
            types = [limit] if isinstance(limit, str) else limit
            return f"{name} must be {' or '.join(_TYPES[kind] for kind in types)}, not {got}"
        case "allowed":
            options = [option if isinstance(option, str) else show(option) for option in limit]
            hint = suggest(str(error.value), options) or f"; it takes {', '.join(options)}"
            return f"{name} can't be {got}{hint}"
        case "min":
            return f"{name} must be at least {limit}, not {got}"
    return f"{name} must be at most {limit}, not {got}"
