"""Slips that leave part of a JSON Schema without effect."""

from collections.abc import Iterator
from typing import Any

from lanerunner.errors import suggest
from lanerunner.formats.values import is_number
from lanerunner.views.paths import Steps, show_path
from lanerunner.views.show import outline
from lanerunner.views.variables import has_variable

_ADDED = {
    4: "$schema id $ref definitions title description default format type enum multipleOf maximum exclusiveMaximum "
    "minimum exclusiveMinimum maxLength minLength pattern items additionalItems maxItems minItems uniqueItems "
    "maxProperties minProperties required properties patternProperties additionalProperties dependencies "
    "allOf anyOf oneOf not",
    6: "$id const contains propertyNames examples",
    7: "$comment if then else readOnly writeOnly contentMediaType contentEncoding",
    2019: "$anchor $defs $vocabulary $recursiveRef $recursiveAnchor dependentRequired dependentSchemas deprecated "
    "unevaluatedItems unevaluatedProperties maxContains minContains contentSchema",
    2020: "$dynamicRef $dynamicAnchor prefixItems",
}
_DROPPED = {6: "id", 2020: "additionalItems $recursiveRef $recursiveAnchor"}
_BY_NAME = ("properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas")
_NESTED = {
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "allOf", "anyOf", "oneOf", "not"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames", "if", "then", "else", "contentSchema"),
}
_FOR_TYPE = {
    "object": ("required", "properties", "additionalProperties", "patternProperties", "minProperties"),
    "array": ("items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    "string": ("pattern", "minLength", "maxLength"),
}
_TYPED_BY = {"type", "enum", "const", "$ref", "allOf", "anyOf", "oneOf"}
_ANNOTATIONS = {
    "$schema",
    "$id",
    "id",
    "$comment",
    "title",
    "description",
    "default",
    "examples",
    "definitions",
    "$defs",
}
_SAMPLE = 200


def draft_of(schema: Any, default: int = 2020) -> int:
    uri = str(schema.get("$schema", "")) if isinstance(schema, dict) else ""
    return next((draft for draft in _ADDED if (f"draft-0{draft}" if draft < 10 else f"/{draft}-") in uri), default)


def _keywords(draft: int) -> set[str]:
    added, dropped = (
        {word for at in table if at <= draft for word in table[at].split()} for table in (_ADDED, _DROPPED)
    )
    return added - dropped


def asks_nothing(schema: Any) -> bool:
    """Whether every value is valid, as under a file that only holds definitions for others."""
    return schema is True or (isinstance(schema, dict) and schema.keys() <= _ANNOTATIONS)


def keyword_slips(schema: Any, draft: int, place: Steps = ()) -> Iterator[str]:
    """Keywords that validators pass over."""
    if isinstance(schema, list):
        for index, member in enumerate(schema):
            yield from keyword_slips(member, draft, (*place, index))
    if not isinstance(schema, dict):
        return
    draft = draft_of(schema, draft)
    known, title = _KEYWORDS[draft], {2019: "2019-09", 2020: "2020-12"}.get(draft, draft)
    for key, member in schema.items():
        if key not in known:
            if not key.startswith("x-"):
                near = suggest(key, known)
                yield f"draft {title} has no keyword `{key}`, so it is ignored at {show_path(place)}{near}"
        elif "$ref" in schema and draft <= 7 and (key in _TYPED_BY - {"$ref"} or _type_for(key)):
            yield f"draft {title} ignores `{key}` beside `$ref`, at {show_path(place)}; put both under `allOf`"
        elif key in ("then", "else") and "if" not in schema:
            yield f"`{key}` is ignored without `if`, at {show_path(place)}"
        elif key in ("const", "enum", "pattern") and has_variable(str(member)):
            yield f"variables are not replaced in a schema, as under `{key}` at {show_path(place)}"
        elif key in _BY_NAME and isinstance(member, dict):
            for name, inner in member.items():
                yield from keyword_slips(inner, draft, (*place, key, name))
        elif key in _NESTED:
            yield from keyword_slips(member, draft, (*place, key))


_KEYWORDS = {draft: _keywords(draft) for draft in _ADDED}


def _type_for(keyword: str) -> str | None:
    return next((kind for kind, keywords in _FOR_TYPE.items() if keyword in keywords), None)


def _type_of(value: Any) -> str:
    if isinstance(value, str):
        return "string"
    return "number" if is_number(value) else {"dict": "object", "list": "array"}.get(type(value).__name__, "other")


def misfits(schema: Any, values: list[Any], place: str = "$") -> Iterator[str]:
    """Parts of a schema that applied to none of these valid values. Follows `properties` and `items`."""
    values = [value for value in values[:_SAMPLE] if value is not None]
    if not isinstance(schema, dict) or not values:
        return
    meant = {kind: key for key in schema if (kind := _type_for(key))}
    if meant and _TYPED_BY.isdisjoint(schema) and meant.keys().isdisjoint(map(_type_of, values)):
        kind, key = meant.popitem()
        yield f"`{key}` applies only to the type {kind}, and {place} is {outline(values[0])}; add `type: {kind}`"
    objects, properties = [value for value in values if type(value) is dict], schema.get("properties")
    if isinstance(properties, dict) and objects:
        unlisted = {key for value in objects for key in value} - properties.keys()
        for name, inner in properties.items():
            members = [value[name] for value in objects if name in value]
            if not members and (near := suggest(name, unlisted)):
                yield f"nothing at {place} has the property {name}{near}"
            yield from misfits(inner, members, place + show_path((name,))[1:])
    elements = [element for value in values if type(value) is list for element in value[:_SAMPLE]]
    yield from misfits(schema.get("items"), elements, f"{place}[*]")
