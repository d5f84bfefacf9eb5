"""RFC 9535 JSONPath queries, and how a place in a document is written."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from lanerunner.data.views.variables import has_variable, path_with_values
from lanerunner.errors import NoVerdict
from lanerunner.files.places import Places

Steps = tuple[str | int, ...]
Match = tuple[Steps, Any]

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_PLAIN_STEP = rf"\.({_NAME})|\[(0|[1-9][0-9]{{0,8}})\]|\[\*\]"


class Query:
    """A compiled path. Names, indexes and `[*]` are walked here; the library, slow to load, takes all else."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._steps: list[str | int | None] = []
        self._compiled: Any = None
        if text.startswith("$") and _has_only_plain_steps(text):
            self._steps = [_plain_step(name, index) for name, index in re.findall(_PLAIN_STEP, text)]
            self.singular = None not in self._steps
        else:
            self._compiled = _compile(text)
            self.singular = self._compiled.singular_query()

    def find(self, value: Any) -> list[Match]:
        if self._compiled is not None:
            return [(node.location, node.value) for node in self._compiled.finditer(value)]
        matches: list[Match] = [((), value)]
        for step in self._steps:
            matches = [((*place, key), holder[key]) for place, holder in matches for key in _keys(holder, step)]
        return matches

    def get(self, value: Any) -> Any:
        """A singular query's value, or any other's list of matches; MISSING if nothing matches."""
        if self.singular and self._compiled is None:
            for step in self._steps:
                if type(value) is dict:
                    if step not in value:
                        return MISSING
                elif not _keys(value, step):
                    return MISSING

                value = value[step]
            return value
        values = [member for _, member in self.find(value)]
        if not values:
            return MISSING
        if self.singular:
            return values[0]
        return values


class _Missing:
    def __repr__(self) -> str:
        return "nothing"


MISSING: Any = _Missing()


def _plain_step(name: str, index: str) -> str | int | None:
    """Turns the groups of `_PLAIN_STEP` into a key, an index, or None for `[*]`."""
    if name:
        return name
    if index:
        return int(index)
    return None


def _has_only_plain_steps(text: str) -> bool:
    """Whether only names, indexes and `[*]` follow the `$`."""
    return sum(len(step[0]) for step in re.finditer(_PLAIN_STEP, text)) == len(text) - 1


def _keys(holder: Any, step: str | int | None) -> Any:
    """The keys or indexes that a step takes in an object or a list. None is the step `[*]`."""
    if type(holder) is dict:
        if step is None:
            return holder
        if step in holder:
            return (step,)
        return ()
    if type(holder) is list:
        if step is None:
            return range(len(holder))
        if type(step) is int and step < len(holder):
            return (step,)
    return ()


def _compile(text: str) -> Any:
    from jsonpath_rfc9535 import JSONPathError

    from lanerunner.data.views.filters import ENVIRONMENT

    if not text.startswith("$"):
        raise ValueError(f"{text!r} is not a JSONPath; one starts with $, as in $.{text}")
    try:
        return ENVIRONMENT.compile(text)
    except (JSONPathError, RecursionError, OverflowError) as error:
        raise ValueError(f"{text!r} is not a JSONPath: {error}") from None


_query = lru_cache(maxsize=4096)(Query)


def query(text: str, places: Places | None = None) -> Query:
    """Compile a path, or raise ValueError. Without `places`, its variables stay as they are typed."""
    if not (text.startswith("$") and has_variable(text[1:])):
        return _query(text)
    try:
        return _query(path_with_values(text, places))
    except ValueError as error:
        if places is None:
            raise
        raise NoVerdict(f"once its variables are replaced, {error}") from None


def show_path(steps: Steps, *, any_index: bool = False) -> str:
    """The JSONPath of a place; with `any_index`, of the same place in every element."""
    parts = ["$"]
    for step in steps:
        if isinstance(step, int):
            index = "*" if any_index else step
            parts.append(f"[{index}]")
        elif re.fullmatch(_NAME, step):
            parts.append(f".{step}")
        else:
            escaped = step.replace("\\", "\\\\").replace("'", "\\'")
            parts.append("['" + re.sub(r"[\x00-\x1f]", lambda match: f"\\u{ord(match[0]):04x}", escaped) + "']")
    return "".join(parts)


def with_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of a value, with each scalar changed. No part of the copy stands in it twice."""
    if type(value) is dict:
        return {key: with_leaves(member, change) for key, member in value.items()}
    if type(value) is list:
        return [with_leaves(member, change) for member in value]
    return change(value)


def leaves(value: Any, place: Steps = ()) -> Iterator[Match]:
    """Every scalar with its place, in document order."""
    if type(value) is dict or type(value) is list:
        for key in _keys(value, None):
            yield from leaves(value[key], (*place, key))
    else:
        yield place, value
