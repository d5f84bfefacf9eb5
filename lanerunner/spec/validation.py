"""From YAML nodes to validated data. One walk reads each value as its rule says, and notes what is wrong with it."""

from collections.abc import Iterator
from typing import Any

from lanerunner.checks.common.rules import Rule, Rules, ignores_x_keys
from lanerunner.data.formats.values import is_number
from lanerunner.data.formats.yaml import Node
from lanerunner.data.views.paths import Steps
from lanerunner.data.views.show import show
from lanerunner.errors import suggest
from lanerunner.spec.formats import FORMATS

MAX_COMPLAINTS = 200
"""Past so many in one case, or in a lane's own keys, the rest is read and not judged."""
_CLASSES = {"string": str, "boolean": bool, "integer": int, "list": list, "dict": dict}
_TYPES_IN_WORDS = {
    "string": "text",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "list": "a list",
    "dict": "a mapping",
}


def read(node: Node, rule: Rule, complaints: list[tuple[Steps, str]], place: Steps = ()) -> Any:
    """A node's value under a rule: text stays as typed, and one value stands for a list of one.

    Each mistake is added to `complaints`, with the keys that lead to it.
    """
    if not rule:
        return node.data()
    option = option_for(node, rule)
    kind = option.get("type")
    is_blank = node.plain and not node.value
    value: Any
    if kind == "list" and not is_blank:
        members = enumerate(elements(node))
        value = [read(member, option["schema"], complaints, (*place, index)) for index, member in members]
    elif kind == "dict" and isinstance(node.value, dict):
        value = _read_mapping(node, option, complaints, place)
    elif kind == "string" and isinstance(node.value, str) and not is_blank:
        value = node.value
        if option.get("nullable") and node.data() is None:
            value = None
    else:
        value = node.data()
    if len(complaints) < MAX_COMPLAINTS and (problem := _problem(value, option, rule)):
        key = next(step for step in reversed(place) if isinstance(step, str))
        complaints.append((place, f"`{key}`{problem}"))
    return value


def elements(node: Node) -> list[Node]:
    """The elements of a list. One value stands for a list of one."""
    if isinstance(node.value, list):
        return node.value
    return [node]


def option_for(node: Node, rule: Rule) -> Rule:
    """Of a rule with several options, the one for this kind of node; if none fits, the first."""
    if "anyof" not in rule:
        return rule
    options: list[Rule] = rule["anyof"]
    by_type = {option["type"]: option for option in options}
    if isinstance(node.value, str):
        if "boolean" in by_type and isinstance(node.data(), bool):
            return by_type["boolean"]
        if "string" in by_type and node.value in by_type["string"].get("allowed", [node.value]):
            return by_type["string"]
    kind = "dict" if isinstance(node.value, dict) else "list"
    return by_type.get(kind, options[0])


def _read_mapping(node: Node, rule: Rule, complaints: list[tuple[Steps, str]], place: Steps) -> dict[str, Any]:
    known: Rules = rule.get("schema", {})
    for_others: Rule = rule.get("valuesrules", {})
    members = {}
    for key, member in node.value.items():
        if key.startswith("x-") and ignores_x_keys(rule):
            continue
        members[key] = read(member, known.get(key, for_others), complaints, (*place, key))
        if known and key not in known and not rule.get("allow_unknown") and len(complaints) < MAX_COMPLAINTS:
            hint = suggest(key, known) or f"; the keys here are {', '.join(sorted(known))}"
            complaints.append(((*place, key), f"unknown key `{key}`{hint}"))
    for key, message in _required_keys(members, known):
        complaints.append(((*place, key), message))
    return members


def _required_keys(members: dict[str, Any], known: Rules) -> Iterator[tuple[str, str]]:
    """The mistakes in required keys. Of two that exclude each other, exactly one must be there."""
    missing = set()
    for key, rule in known.items():
        if "required" not in rule:
            continue
        other = rule.get("excludes")
        if key in members and other in members:
            yield key, f"`{key}` can't stand beside `{other}`"
        elif key not in members and other not in members and other not in missing:
            missing.add(key)
            yield key, f"`{key}` is missing"


def _problem(value: Any, option: Rule, rule: Rule) -> str | None:
    """What is wrong with a value itself, in words that follow its key. `option` is the one of `rule` that applies."""
    if value is None:
        return None if option.get("nullable") else " has no value"
    if "type" in option and not _has_type(value, option["type"]):
        types = [_TYPES_IN_WORDS[each["type"]] for each in rule.get("anyof", [rule])]
        return f" must be {' or '.join(types)}, not {show(value)}"
    if "empty" in option and not value:
        return " is empty"
    if "allowed" in option and value not in option["allowed"]:
        words = [word if isinstance(word, str) else show(word) for word in option["allowed"]]
        hint = suggest(str(value), words) or f"; it takes {', '.join(words)}"
        return f" can't be {show(value)}{hint}"
    if "min" in option and value < option["min"]:
        return f" must be at least {option['min']}, not {show(value)}"
    if "max" in option and value > option["max"]:
        return f" must be at most {option['max']}, not {show(value)}"
    if "check_with" in option:
        try:
            FORMATS[option["check_with"]](value)
        except ValueError as error:
            return f": {error}"
    return None


def _has_type(value: Any, name: str) -> bool:
    if name == "number":
        return is_number(value)
    return type(value) is _CLASSES[name]
