"""The JSON Schema of cases.yaml, derived from the Cerberus rules so that it can't drift."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from lanerunner.checks.common.rules import RUN, Rule, ignores_x_keys
from lanerunner.checks.registry import MODULES
from lanerunner.spec.lane_schema import ANY_CASE, LANE, case_rule

_TYPES = {"dict": "object", "list": "array"}
_BOUNDS = {"min": "minimum", "max": "maximum", "allowed": "enum", "meta": "description"}
_COLUMN = {"type": "string", "pattern": r"^\$\{LANE_ITEM\.[^{}]*\}$"}
_TABLE = {"type": "object", "minProperties": 1, "additionalProperties": {"type": "object"}}
_SHORTEST_SHARED = 45
"""A subschema of fewer characters is no longer than a reference to it."""
_NOT_EMPTY = {"string": "minLength", "list": "minItems", "dict": "minProperties"}


def cases_schema_text() -> str:
    schema = json.loads(json.dumps(_cases_schema()))  # a copy in which no part stands twice
    _share_repeats(schema)
    return json.dumps(schema, indent=2) + "\n"


def _share_repeats(schema: dict[str, Any]) -> None:
    """Moves each subschema that occurs more than once to `$defs`, named for the key under which it first stands."""
    counts = Counter[str]()
    names: dict[str, str] = {}
    definitions = schema["$defs"]

    def count(parent: dict[str, Any]) -> None:
        for _, child in _subschemas(parent, ""):
            text = json.dumps(child)
            counts[text] += 1
            if counts[text] == 1:
                count(child)

    def share(parent: dict[str, Any], parent_name: str) -> None:
        for name, child in _subschemas(parent, parent_name):
            text = json.dumps(child)
            if counts[text] == 1 or len(text) < _SHORTEST_SHARED:
                share(child, name)
                continue
            if text not in names:
                names[text] = _free_name(name, definitions)
                definitions[names[text]] = dict(child)
                share(definitions[names[text]], name)
            child.clear()
            child["$ref"] = f"#/$defs/{names[text]}"

    tops = {"lane": schema, **definitions}
    for top in tops.values():
        count(top)
    for name, top in tops.items():
        share(top, name)


def _subschemas(schema: dict[str, Any], name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The subschemas directly inside a schema, each with a name for it."""
    children = list(schema.get("properties", {}).items())
    children += [(f"{name}_item", schema.get(keyword)) for keyword in ("items", "additionalProperties")]
    for option in schema.get("anyOf", ()):
        key = "column" if option == _COLUMN else name
        children.append((key, option))
    return ((key, child) for key, child in children if isinstance(child, dict))


def _free_name(wanted: str, taken: dict[str, Any]) -> str:
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted}_{number}"
    return name


def _cases_schema() -> dict[str, Any]:
    case: dict[str, Any] = {
        "type": "object",
        "required": ["id", "check"],
        "properties": {key: _convert(rule) for key, rule in ANY_CASE.items()},
        "allOf": [
            {
                "if": {"properties": {"check": {"const": name}}, "required": ["check"]},
                "then": {"$ref": f"#/$defs/{name}"},
            }
            for name in MODULES
        ],
    }
    case["properties"]["for_each"]["anyOf"].append(_TABLE)
    lane = _record(LANE)
    lane["properties"]["cases"] = _one_or_more({"$ref": "#/$defs/case"}, {"minItems": 1})
    checks = {name: _convert(case_rule(name), inherited=ANY_CASE) for name in MODULES}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "lanerunner cases.yaml",
        **lane,
        "required": ["cases"],
        "$defs": {"case": case, "run": _record(RUN), **checks},
    }


def _convert(rule: Rule, inherited: dict[str, Rule] | None = None) -> dict[str, Any]:
    """Converts a rule to a schema that also takes a column of a `for_each` table in place of the value."""
    schema = _written_out(rule, inherited)
    if "$ref" in schema or "enum" in schema:
        help = {}
        if "description" in schema:
            help["description"] = schema.pop("description")
        return help | {"anyOf": [schema, _COLUMN]}
    types = schema.get("type", "string")
    if inherited or "string" in types:
        return schema
    if isinstance(types, str):
        types = [types]
    return schema | {"type": [*types, "string"], "pattern": _COLUMN["pattern"]}


def _written_out(rule: Rule, inherited: dict[str, Rule] | None) -> dict[str, Any]:
    schema = {keyword: rule[key] for key, keyword in _BOUNDS.items() if key in rule}
    kind = rule.get("type")
    if "anyof" in rule:
        return schema | {"anyOf": [_convert(option) for option in rule["anyof"]]}
    if kind is None:
        return schema
    size = {}
    if rule.get("empty") is False:
        size[_NOT_EMPTY[kind]] = 1
    if kind == "list":
        return schema | _one_or_more(_convert(rule["schema"]), size)
    if rule.get("schema") is RUN:
        return schema | {"$ref": "#/$defs/run"}
    if "schema" in rule:
        return schema | size | _record(rule["schema"], inherited)
    if "valuesrules" in rule:
        schema["additionalProperties"] = _convert(rule["valuesrules"])
    if ignores_x_keys(rule):
        schema["patternProperties"] = {"^x-": True}
    # Where text is expected, a bare number or boolean is the text as typed.
    types = [_TYPES.get(kind, kind)]
    if kind == "string" and "allowed" not in rule:
        types += ["number", "boolean"]
    if rule.get("nullable"):
        types.append("null")
    return schema | size | {"type": types}


def _record(rules: dict[str, Rule], inherited: dict[str, Rule] | None = None) -> dict[str, Any]:
    required = [key for key, rule in rules.items() if rule.get("required")]
    one_of = [{"required": [key]} for key in required if "excludes" in rules[key]]
    properties: dict[str, Any] = {}
    for key, rule in rules.items():
        if inherited and key in inherited:
            properties[key] = True
        else:
            properties[key] = _convert(rule)
    schema = {
        "type": "object",
        "properties": properties,
        "patternProperties": {"^x-": True},
        "additionalProperties": False,
        "required": [key for key in required if "excludes" not in rules[key]],
    }
    if one_of:
        schema["oneOf"] = one_of
    return schema


def _one_or_more(element: dict[str, Any], size: dict[str, int]) -> dict[str, Any]:
    return {"anyOf": [{"type": "array", "items": element, **size}, element]}
