"""From YAML nodes to validated data. The schema guides the reading; Cerberus judges all that is in doubt."""

from collections.abc import Hashable
from itertools import islice
from typing import Any

from lanerunner.checks.common.base import Complaints
from lanerunner.checks.common.rules import Rule, Rules, ignores_x_keys
from lanerunner.data.formats.yaml import Node
from lanerunner.data.views.paths import Steps
from lanerunner.spec.formats import FORMATS

MAX_ERRORS_IN_ONE_VALUE = 200
_JUDGED_ELSEWHERE = frozenset(
    {"type", "required", "excludes", "nullable", "schema", "valuesrules", "anyof", "allow_unknown", "meta"}
)
_CLASSES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "list": (list,),
    "dict": (dict,),
}


def read(node: Node, rule: Rule, shape: list[Hashable]) -> Any:
    """A node's value under a rule: text stays as typed, and one value stands for a list of one.

    `shape` gets all that validation can depend on, so that two values of one shape need validating once.
    """
    rule = option_for(node, rule)
    kind = rule.get("type")
    value = node.value
    is_blank = node.plain and not value
    is_null = rule.get("nullable") and isinstance(value, str) and node.data() is None
    if kind == "string" and isinstance(value, str) and not is_blank and not is_null:
        if "check_with" in rule or "allowed" in rule:
            shape.append(value)
        else:
            shape.append(bool(value))
        return value
    if kind == "list" and not is_blank:
        members = [read(member, rule["schema"], shape) for member in elements(node)]
        shape.append(("list", len(members)))
        return members
    if kind == "dict" and isinstance(value, dict):
        rules = rule.get("schema", {})
        other = rule.get("valuesrules", {})
        names = tuple(key for key in value if not (key.startswith("x-") and ignores_x_keys(rule)))
        shape.append(("keys", *names))
        return {key: read(value[key], rules.get(key, other), shape) for key in names}
    data = node.data()
    if kind:
        shape.append(("value", repr(data)))
    else:
        shape.append(("value", None))
    return data


def elements(node: Node) -> list[Node]:
    """The elements of a list. One value stands for a list of one."""
    if isinstance(node.value, list):
        return node.value
    return [node]


def option_for(node: Node, rule: Rule) -> Rule:
    """Of a rule with several options, the one for this kind of node; if none fits, the first."""
    if "anyof" not in rule:
        return rule
    by_type = {option["type"]: option for option in rule["anyof"]}
    if isinstance(node.value, str):
        if "boolean" in by_type and isinstance(node.data(), bool):
            return dict(by_type["boolean"])
        if "string" in by_type and node.value in by_type["string"].get("allowed", [node.value]):
            return dict(by_type["string"])
    kind = "dict" if isinstance(node.value, dict) else "list"
    return dict(by_type.get(kind, rule["anyof"][0]))


def violations(value: Any, rule: Rule) -> Complaints:
    """What Cerberus finds wrong with a mapping, and with all that is in it."""
    return islice(_inside(value, rule, ()), MAX_ERRORS_IN_ONE_VALUE)


def _inside(holder: Any, rule: Rule, place: Steps) -> Complaints:
    """Judges a list or a mapping, one level at a time.

    Cerberus validates each new schema that it is given, which is slow, so it gets only the rules of what is there.
    """
    if isinstance(holder, list):
        members: dict[Any, Any] = dict(enumerate(holder))
        known: Rules = {}
        common: Rule = rule.get("schema", {})
    else:
        members = holder
        known = rule.get("schema", {})
        common = rule.get("valuesrules", {})
    rules: dict[Any, Rule] = {}
    if known:
        rules = {
            key: member_rule for key, member_rule in known.items() if key in members or member_rule.get("required")
        }
    elif common:
        rules = dict.fromkeys(members, common)
    rules = {key: _chosen(member_rule, members.get(key)) for key, member_rule in rules.items()}
    keys: list[Any] = list(rules)
    if known and not rule.get("allow_unknown"):
        keys += [key for key in members if key not in rules]
    if not all(key in rules and _clearly_valid(key, members, rules[key]) for key in keys):
        from lanerunner.spec.cerberus_complaints import complaints_about  # loading Cerberus is a quarter of a cold run

        yield from complaints_about(keys, members, rules, known, place)
    for key, member in members.items():
        if isinstance(member, list | dict) and key in rules and _has_type(member, rules[key].get("type")):
            yield from _inside(member, rules[key], (*place, key))


def _has_type(value: Any, name: Any) -> bool:
    return isinstance(name, str) and type(value) in _CLASSES[name]


def _chosen(rule: Rule, value: Any) -> Rule:
    """A rule in which the option that fits the value has replaced `anyof`. If none fits, it lists their types."""
    if "anyof" not in rule:
        return rule
    for option in rule["anyof"]:
        if _has_type(value, option["type"]):
            return {**rule, **option}
    return rule | {"type": [option["type"] for option in rule["anyof"]]}


def _clearly_valid(key: Any, members: dict[Any, Any], rule: Rule) -> bool:
    """Whether Cerberus is sure to accept this member, or its absence. Where this is false, Cerberus decides."""
    is_excluded = "excludes" in rule and rule["excludes"] in members
    if key not in members:
        return is_excluded
    if is_excluded:
        return False
    value = members[key]
    if value is None:
        return bool(rule.get("nullable"))
    if "type" in rule and not _has_type(value, rule["type"]):
        return False
    return all(_clearly_meets(value, name, limit) for name, limit in rule.items())


def _clearly_meets(value: Any, name: str, limit: Any) -> bool:
    """Whether a value of the right type is sure to meet one constraint of a rule."""
    match name:
        case "empty":
            return bool(limit or value)
        case "allowed":
            return isinstance(value, str) and value in limit
        case "min":
            return isinstance(value, int | float) and value >= limit
        case "max":
            return isinstance(value, int | float) and value <= limit
        case "check_with":
            try:
                FORMATS[limit](value)
            except ValueError:
                return False
            return True
    return name in _JUDGED_ELSEWHERE
