"""The parts of a JSON Schema that can refuse nothing."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple
from urllib.parse import unquote

from lanerunner.data.formats.values import Cell, is_number
from lanerunner.data.views.paths import Steps, show_path
from lanerunner.data.views.patterns import Pattern
from lanerunner.data.views.show import outline
from lanerunner.errors import NoVerdict, suggest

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
_IN_ANY_DRAFT = ("$defs", "$comment", "examples", "deprecated", "readOnly", "writeOnly")
"""These assert nothing, so a draft that lacks them loses nothing."""
_BY_NAME = ("properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas")
_NESTED = {
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "allOf", "anyOf", "oneOf", "not"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames", "if", "then", "else", "contentSchema"),
}
_TYPE_OF_KEYWORD = {
    keyword: kind
    for kind, keywords in {
        "object": "required properties additionalProperties patternProperties minProperties maxProperties "
        "propertyNames dependentRequired dependentSchemas unevaluatedProperties",
        "array": "items prefixItems contains minItems maxItems uniqueItems unevaluatedItems",
        "number": "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
        "string": "pattern minLength maxLength format",
    }.items()
    for keyword in keywords.split()
}
_ASSERTIONS = {
    *_TYPE_OF_KEYWORD,
    *_NESTED,
    *_BY_NAME,
    "type",
    "enum",
    "const",
    "$dynamicRef",
    "$recursiveRef",
}
_ASSERTIONS -= {"definitions", "$defs", "contentSchema"}
_IDLE_IF_EMPTY = ("required", "minItems", "minLength", "minProperties", "uniqueItems")
"""As 0, false or an empty list, these refuse nothing."""
_SAMPLE = 200
"""Past so many values, or elements of a list, more are looked at only while a keyword has not met its type."""


_Conditions = tuple[Callable[[], bool], ...]
"""A subschema is certainly meant for a value if all of these hold. They take time, and are asked last."""
_UNCERTAIN: _Conditions = (lambda: False,)


class _Part(NamedTuple):
    schema: dict[str, Any]
    file: str
    conditions: _Conditions = ()
    """For a branch: that the value takes it."""
    for_any_type: bool = True
    """False for a branch that a type or a condition may reserve for other values."""


class SchemaGaps:
    """Sees values one by one. `documents` has the schema, at `base`, and the files that it refers to."""

    def __init__(self, documents: Mapping[str, Any], base: str, accepts: Callable[[Any, Any], bool]) -> None:
        """`accepts` validates a value, its second argument, against a subschema of these documents."""
        self._documents, self._base, self._accepts = documents, base, accepts
        self._seen = 0
        self._applied: set[tuple[int, str]] = set()
        """Each keyword that has met a value of its type, with the id of its subschema."""
        self._idle: dict[tuple[int, str], tuple[str, str]] = {}
        """Each that has met only others: its file, and the gap in words."""

    def found(self) -> Iterator[tuple[str, str]]:
        """Each gap, with the file that it is in."""
        schema = self._documents[self._base]
        ignored = [
            (file, gap)
            for file, document in self._documents.items()
            for gap in _ignored_keywords(document, _draft_of(schema))
        ]
        yield from ignored
        yield from self._idle.values()
        if not ignored and self._accepts_all(schema, self._base, frozenset()):
            yield self._base, "it accepts any value; to apply a definition, name it in a `$ref` at the top"

    def see(self, value: Any) -> None:
        self._seen += 1
        if self._seen <= _SAMPLE or self._idle:
            self._apply(self._documents[self._base], self._base, value, (), ())

    def _apply(self, schema: Any, file: str, value: Any, place: Steps, conditions: _Conditions) -> None:
        """Notes the keywords that a value meets."""
        if value is None or not isinstance(schema, dict):
            return
        for part in self._parts_of(schema, file, value):
            self._note(part.schema, part.file, value, place, conditions if part.for_any_type else _UNCERTAIN)
            below = conditions + part.conditions
            if type(value) is dict:
                for key, member in value.items():
                    for inner in _property_schemas(part.schema, key):
                        self._apply(inner, part.file, member, (*place, key), below)
            elif type(value) is list:
                for index, element in enumerate(value):
                    if index >= _SAMPLE and not self._idle:
                        break
                    self._apply(_item_schema(part.schema, index), part.file, element, (*place, index), below)

    def _parts_of(self, schema: dict[str, Any], file: str, value: Any) -> Iterator[_Part]:
        """The subschemas that a value meets at one place: those that it must satisfy, and their branches."""
        conjuncts = list(self._conjuncts(schema, file, set()))
        for part, part_file in conjuncts:
            yield _Part(part, part_file)
            for keyword in ("anyOf", "oneOf", "if", "then", "else"):
                if keyword not in part:
                    continue
                is_choice = keyword in ("anyOf", "oneOf")
                branches = part[keyword] if is_choice else [part[keyword]]
                for branch in branches:
                    inner = list(self._conjuncts(branch, part_file, set()))
                    is_typed = any(subschema.keys() & {"type", "const", "enum"} for subschema, _ in inner)
                    is_typed |= isinstance(part.get("type"), list)
                    is_taken = cache(partial(self._takes, value, part, keyword, branch))
                    for subschema, its_file in inner:
                        yield _Part(subschema, its_file, (is_taken,), for_any_type=is_choice and not is_typed)

    def _takes(self, value: Any, schema: dict[str, Any], keyword: str, branch: Any) -> bool:
        """Whether a branch under this keyword is the one by which the schema judges the value."""
        if keyword in ("anyOf", "oneOf"):
            return all(self._accepts(choice, value) == (choice is branch) for choice in schema[keyword])
        return "if" in schema and self._accepts(schema["if"], value) == (keyword != "else")

    def _conjuncts(self, schema: Any, file: str, visited: set[int]) -> Iterator[tuple[dict[str, Any], str]]:
        """A subschema, and those that its `$ref` and `allOf` lead to."""
        if not isinstance(schema, dict) or id(schema) in visited:
            return
        visited.add(id(schema))
        yield schema, file
        if "$ref" in schema:
            yield from self._conjuncts(*self._target(schema["$ref"], file), visited)
        for member in schema.get("allOf", ()):
            yield from self._conjuncts(member, file, visited)

    def _target(self, reference: str, file: str) -> tuple[Any, str]:
        """The subschema that a `$ref` names by a path and a JSON pointer, or else None; and its file."""
        name, _, pointer = map(unquote, reference.partition("#"))
        if name:
            file = os.path.normpath(os.path.join(os.path.dirname(file), name))
        if pointer[:1] in ("", "/"):
            with suppress(LookupError, TypeError, ValueError):
                target = self._documents[file]
                for token in pointer.split("/")[1:]:
                    target = _follow_token(target, token)
                return target, file
        return None, file

    def _note(self, schema: dict[str, Any], file: str, value: Any, place: Steps, conditions: _Conditions) -> None:
        """Records which keywords apply to the value's type, and which are idle.

        A bound on a CSV cell that spells a number is idle in any subschema, since no branch makes it a number.
        """
        is_cell = isinstance(value, Cell)
        for keyword in schema:
            name = id(schema), keyword
            if keyword not in _TYPE_OF_KEYWORD or name in self._applied:
                continue
            kind = _TYPE_OF_KEYWORD[keyword]
            if kind == _type_of(value) or (_may_have(schema, kind) and not is_cell):
                self._applied.add(name)
                self._idle.pop(name, None)
                continue
            is_bound_on_text = is_cell and kind == "number" and value.number() is not None
            if name not in self._idle and (is_bound_on_text or all(holds() for holds in conditions)):
                found = _describe(value)
                where = show_path(place, any_index=True)
                self._idle[name] = file, f"`{keyword}` applies only to the type {kind}, and {where} is {found}"

    def _accepts_all(self, schema: Any, file: str, above: frozenset[int]) -> bool:
        if not isinstance(schema, dict) or id(schema) in above:
            return schema is True or id(schema) in above
        above |= {id(schema)}
        if "$ref" in schema and not self._accepts_all(*self._target(schema["$ref"], file), above):
            return False
        for keyword in _ASSERTIONS.intersection(schema):
            member = schema[keyword]
            if keyword in ("properties", "patternProperties"):
                holds = all(self._accepts_all(inner, file, above) for inner in member.values())
            elif keyword == "allOf":
                holds = all(self._accepts_all(inner, file, above) for inner in member)
            elif keyword == "anyOf":
                holds = any(self._accepts_all(inner, file, above) for inner in member)
            elif keyword in ("items", "additionalProperties"):
                holds = self._accepts_all(member, file, above)
            else:
                holds = keyword in _IDLE_IF_EMPTY and not member
            if not holds:
                return False
        return True


def _follow_token(container: Any, token: str) -> Any:
    """Takes one step of a JSON pointer."""
    key = token.replace("~1", "/").replace("~0", "~")
    if isinstance(container, list):
        return container[int(key)]
    return container[key]


def _describe(value: Any) -> str:
    if isinstance(value, Cell):
        return "a CSV cell, which is text without `numbers`"
    return outline(value)


def _property_schemas(schema: dict[str, Any], key: str) -> list[Any]:
    """The subschemas that apply to an object's member."""
    subschemas = []
    if key in schema.get("properties", ()):
        subschemas.append(schema["properties"][key])
    try:
        patterns = schema.get("patternProperties", {})
        subschemas += [inner for text, inner in patterns.items() if Pattern(text, text).found_in(key)]
    except NoVerdict:  # a pattern in a syntax that Python lacks
        return subschemas
    return subschemas or [schema.get("additionalProperties")]


def _item_schema(schema: dict[str, Any], index: int) -> Any:
    items = schema.get("items")
    prefix = schema.get("prefixItems", ())
    if isinstance(items, list):
        prefix = items
    if index < len(prefix):
        return prefix[index]
    return items


def _type_of(value: Any) -> str | None:
    if isinstance(value, str):
        return "string"
    if isinstance(value, dict):
        return "object"
    if isinstance(value, list):
        return "array"
    if is_number(value):
        return "number"
    return None


def _may_have(schema: dict[str, Any], kind: str) -> bool:
    """Whether the schema itself offers this type as one of several."""
    if "type" not in schema:
        return "anyOf" in schema or "oneOf" in schema
    types = schema["type"]
    if not isinstance(types, list):
        types = [types]
    return kind in types or (kind == "number" and "integer" in types)


def _draft_of(schema: Any, default: int = 2020) -> int:
    if not isinstance(schema, dict):
        return default
    named = re.search(r"draft-0([467])|/(2019|2020)-", str(schema.get("$schema", "")))
    if not named:
        return default
    return int(named[1] or named[2])


def _keywords(draft: int) -> set[str]:
    added = {word for since, words in _ADDED.items() if since <= draft for word in words.split()}
    return added - {word for since, words in _DROPPED.items() if since <= draft for word in words.split()}


_KEYWORDS = {draft: _keywords(draft) for draft in _ADDED}


def _ignored_keywords(schema: Any, draft: int, place: Steps = ()) -> Iterator[str]:
    """The keywords that a validator passes over, whatever the value."""
    if isinstance(schema, list):
        for index, member in enumerate(schema):
            yield from _ignored_keywords(member, draft, (*place, index))
    if not isinstance(schema, dict):
        return
    draft = _draft_of(schema, draft)
    known = _KEYWORDS[draft]
    title = {2019: "2019-09", 2020: "2020-12"}.get(draft, draft)
    for key, member in schema.items():
        if key not in known and key not in _IN_ANY_DRAFT:
            if not key.startswith("x-"):
                yield f"draft {title} has no keyword `{key}`, at {show_path(place)}{suggest(key, known)}"
        elif "$ref" in schema and draft <= 7 and key in _ASSERTIONS:
            yield f"draft {title} ignores `{key}` beside `$ref`, at {show_path(place)}; put both under `allOf`"
        elif key in ("then", "else") and "if" not in schema:
            yield f"`{key}` is ignored without `if`, at {show_path(place)}"
        elif key == "if" and "then" not in schema and "else" not in schema:
            yield f"`if` is ignored without `then` or `else`, at {show_path(place)}"
        elif key in _BY_NAME and isinstance(member, dict):
            for name, inner in member.items():
                yield from _ignored_keywords(inner, draft, (*place, key, name))
        elif key in _NESTED:
            yield from _ignored_keywords(member, draft, (*place, key))
