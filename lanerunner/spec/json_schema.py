"""The JSON Schema of cases.yaml, derived from the Cerberus rules so that it can't drift."""

import json
from typing import Any

from lanerunner.checks.common.rules import RUN, Rule, ignores_x_keys
from lanerunner.checks.registry import MODULES
from lanerunner.spec.schema import ANY_CASE, LANE, case_rule

_TYPES = {"dict": "object", "list": "array"}
_BOUNDS = {"min": "minimum", "max": "maximum", "allowed": "enum", "meta": "description"}
_COLUMN = {"type": "string", "pattern": r"^\$\{LANE_ITEM\.[^{}]*\}$"}
_TABLE = {"type": "object", "minProperties": 1, "additionalProperties": {"type": "object"}}
_NOT_EMPTY = {"string": "minLength", "list": "minItems", "dict": "minProperties"}


def cases_schema_text() -> str:
    return json.dumps(_cases_schema(), indent=2) + "\n"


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
    """Wherever any text wouldn't do, a column of a `for_each` table may still stand for the value."""
    schema = _written_out(rule, inherited)
    if "$ref" in schema or "enum" in schema:
        help = {"description": schema.pop("description")} if "description" in schema else {}
        return help | {"anyOf": [schema, _COLUMN]}
    types = schema.get("type", "string")
    if inherited or "string" in types:
        return schema
    return schema | {"type": [*([types] if isinstance(types, str) else types), "string"], "pattern": _COLUMN["pattern"]}


def _written_out(rule: Rule, inherited: dict[str, Rule] | None) -> dict[str, Any]:
    schema = {keyword: rule[key] for key, keyword in _BOUNDS.items() if key in rule}
    kind = rule.get("type")
    if "anyof" in rule:
        return schema | {"anyOf": [_convert(option) for option in rule["anyof"]]}
    if kind is None:
        return schema
    size = {_NOT_EMPTY[kind]: 1} if rule.get("empty") is False else {}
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
    types = ["string", "number", "boolean"] if kind == "string" and "allowed" not in rule else [_TYPES.get(kind, kind)]
    return schema | size | {"type": [*types, "null"] if rule.get("nullable") else types}


def _record(rules: dict[str, Rule], inherited: dict[str, Rule] | None = None) -> dict[str, Any]:
    required = [key for key, rule in rules.items() if rule.get("required")]
    one_of = [{"required": [key]} for key in required if "excludes" in rules[key]]
    return {
        "type": "object",
        "properties": {key: key in (inherited or ()) or _convert(rule) for key, rule in rules.items()},
        "patternProperties": {"^x-": True},
        "additionalProperties": False,
        "required": [key for key in required if "excludes" not in rules[key]],
        **({"oneOf": one_of} if one_of else {}),
    }


def _one_or_more(element: dict[str, Any], size: dict[str, int]) -> dict[str, Any]:
    return {"anyOf": [{"type": "array", "items": element, **size}, element]}
