"""From YAML nodes to validated data. The schema guides the reading; Cerberus does all the judging."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

from lanerunner.checks.common.base import Complaints
from lanerunner.checks.common.rules import Rule, ignores_x_keys
from lanerunner.errors import suggest
from lanerunner.formats.yaml_nodes import Node
from lanerunner.loading import without_metadata
from lanerunner.spec.formats import FORMATS
from lanerunner.views.paths import Steps
from lanerunner.views.show import show

with without_metadata():
    import cerberus
    from cerberus import errors
    from cerberus.schema import UnvalidatedSchema

MAX_ERRORS_IN_ONE_VALUE = 200
_TYPES = {
    "string": "text",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "list": "a list",
    "dict": "a mapping",
}


def read(node: Node, rule: Rule, shape: list[Hashable]) -> Any:
    """A node's value under a rule: text stays as typed, and one value stands for a list of one.

    `shape` gets all that validation can depend on, so that two values of one shape need validating once.
    """
    rule = option_for(node, rule)
    kind, value = rule.get("type"), node.value
    blank = node.plain and not value
    if kind == "string" and isinstance(value, str) and not blank and not (rule.get("nullable") and node.data() is None):
        shape.append(value if "check_with" in rule or "allowed" in rule else bool(value))
        return value
    if kind == "list" and not blank:
        elements = [read(member, rule["schema"], shape) for member in (value if isinstance(value, list) else [node])]
        shape.append(("list", len(elements)))
        return elements
    if kind == "dict" and isinstance(value, dict):
        rules, other = rule.get("schema", {}), rule.get("valuesrules", {})
        names = tuple(key for key in value if not (key.startswith("x-") and ignores_x_keys(rule)))
        shape.append(("keys", *names))
        return {key: read(value[key], rules.get(key, other), shape) for key in names}
    data = node.data()
    shape.append(("value", repr(data) if kind else None))
    return data


def option_for(node: Node, rule: Rule) -> Rule:
    """Of a rule with several options, the one for this kind of node."""
    if not (options := rule.get("anyof")):
        return rule
    by_type = {option["type"]: option for option in options}
    if isinstance(node.value, str):
        wanted = ["boolean"] if isinstance(node.data(), bool) else []
        wanted += ["string"] if node.value in by_type.get("string", {}).get("allowed", [node.value]) else []
        wanted += ["list"]
    else:
        wanted = ["list" if isinstance(node.value, list) else "dict"]
    return dict(next((by_type[kind] for kind in wanted if kind in by_type), options[0]))


def _format_rule(check: Callable[[Any], object]) -> Callable[[Any, str, Any], None]:
    def rule(validator: Any, field: str, value: Any) -> None:
        try:
            if value is not None:  # Cerberus has said that it has no value, and still asks
                check(value)
        except ValueError as error:
            validator._error(field, str(error))

    return rule


def _error(validator: Any, *arguments: Any) -> None:
    """Cerberus sorts all its errors at each new one, so thousands in one list would take minutes."""
    if len(validator._errors) < MAX_ERRORS_IN_ONE_VALUE:
        cerberus.Validator._error(validator, *arguments)


SpecValidator: Any = type(cerberus.Validator)(
    "SpecValidator",
    (cerberus.Validator,),
    {
        # Cerberus takes True for an integer unless told otherwise.
        "types_mapping": {
            **cerberus.Validator.types_mapping,
            "integer": cerberus.TypeDefinition("integer", (int,), (bool,)),
        },
        "_error": _error,
        **{f"_check_with_{name}": _format_rule(check) for name, check in FORMATS.items()},
    },
)


def violations(value: Any, rule: Rule) -> Complaints:
    """What Cerberus finds wrong with a value. The schemas themselves are validated by a test, not on every start."""
    schema = object.__new__(UnvalidatedSchema)  # its own `__new__` builds the validator of schemas, which goes unused
    schema.__init__({"": rule})
    validator = SpecValidator(schema)
    validator.validate({"": value}, normalize=False)
    for error in _causes(validator._errors):
        place: Steps = error.document_path[1:]
        name = next((f"`{step}`" for step in reversed(place) if isinstance(step, str)), "this")
        yield place, _message(error, name, _rule_at(rule, place[:-1]))


def _causes(found: Any) -> Iterator[Any]:
    for error in found:
        if error.code == errors.ANYOF.code:
            fitting = [
                causes
                for causes in error.definitions_errors.values()
                if not any(
                    cause.rule in ("type", "nullable") and cause.document_path == error.document_path
                    for cause in causes
                )
            ]
            yield from _causes(fitting[0]) if fitting else [error]
        elif error.is_group_error:
            yield from _causes(error.child_errors)
        else:
            yield error


def _rule_at(rule: Rule, place: Steps) -> Rule:
    for step in (*place, None):
        wanted = "list" if isinstance(step, int) else "dict"
        rule = next((option for option in rule.get("anyof", ()) if option["type"] == wanted), rule)
        if step is not None:
            rule = (
                rule.get("schema", {})
                if wanted == "list"
                else rule.get("valuesrules") or rule.get("schema", {}).get(step, {})
            )
    return rule


def _message(error: Any, name: str, holder: Rule) -> str:
    limit, got = error.constraint, show(error.value)
    if error.code == errors.UNKNOWN_FIELD.code:
        known = holder.get("schema", ())
        return f"unknown key {name}{suggest(error.field, known) or '; the keys here are ' + ', '.join(sorted(known))}"
    if error.code == errors.CUSTOM.code:
        return f"{name}: {error.info[0]}"
    match error.rule:
        case "required":  # of two keys that exclude each other, the first is named
            pair = (error.field, holder.get("schema", {}).get(error.field, {}).get("excludes"))
            return f"`{next((key for key in holder.get('schema', ()) if key in pair), error.field)}` is missing"
        case "excludes":
            return f"{name} can't stand beside `{limit}`"
        case "nullable":
            return f"{name} has no value"
        case "empty":
            return f"{name} is empty"
        case "type":
            return f"{name} must be {_TYPES[limit]}, not {got}"
        case "anyof":
            return f"{name} must be {' or '.join(_TYPES[option['type']] for option in limit)}, not {got}"
        case "allowed":
            options = [option if isinstance(option, str) else show(option) for option in limit]
            return f"{name} can't be {got}{suggest(str(error.value), options) or '; it takes ' + ', '.join(options)}"
    return f"{name} must be at {'least' if error.rule == 'min' else 'most'} {limit}, not {got}"
