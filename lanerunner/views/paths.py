"""RFC 9535 JSONPath queries, and how a place in a document is written."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from lanerunner.errors import NoVerdict
from lanerunner.files.places import VARIABLE, Places
from lanerunner.views.variables import has_variable, path_readings, strings_in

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
        if text.startswith("$") and _is_contiguous(text):
            self._steps = [name or (int(index) if index else None) for name, index in re.findall(_PLAIN_STEP, text)]
            self.singular = None not in self._steps
        else:
            self._compiled = _compile(text)
            self.singular = self._compiled.singular_query()

    def find(self, value: Any) -> list[Match]:
        if self._compiled is not None:
            return [(node.location, node.value) for node in self._compiled.finditer(value)]
        found: list[Match] = [((), value)]
        for step in self._steps:
            found = [((*place, key), holder[key]) for place, holder in found for key in _keys(holder, step)]
        return found

    def get(self, value: Any) -> Any:
        """A singular query's value, or any other's list of matches; MISSING if nothing matches."""
        if self.singular and self._compiled is None:
            for step in self._steps:
                if step not in value if type(value) is dict else not _keys(value, step):
                    return MISSING
                value = value[step]
            return value
        values = [member for _, member in self.find(value)]
        return MISSING if not values else values[0] if self.singular else values


class _EitherQuery(Query):
    """A path with its variables replaced. Where a document holds one as it was typed, the typed path counts too."""

    def __init__(self, written: str, replaced: str, typed: str) -> None:
        super().__init__(replaced)
        self._typed = _query(typed)
        self._variables = [use[0] for use in VARIABLE.finditer(written)]

    def find(self, value: Any) -> list[Match]:
        found, typed = super().find(value), self._typed.find(value)
        if typed and any(name in text for text in strings_in(value) for name in self._variables):
            places = {place for place, _ in found}
            found += [match for match in typed if match[0] not in places]
        return found

    def get(self, value: Any) -> Any:
        values = [member for _, member in self.find(value)]
        return MISSING if not values else values[0] if self.singular else values


class _Missing:
    def __repr__(self) -> str:
        return "nothing"


MISSING: Any = _Missing()


def _is_contiguous(text: str) -> bool:
    return sum(len(step[0]) for step in re.finditer(_PLAIN_STEP, text)) == len(text) - 1


def _keys(holder: Any, step: str | int | None) -> Any:
    if type(holder) is dict:
        return holder if step is None else (step,) if step in holder else ()
    if type(holder) is list:
        return range(len(holder)) if step is None else (step,) if type(step) is int and step < len(holder) else ()
    return ()


def _compile(text: str) -> Any:
    from jsonpath_rfc9535 import JSONPathError

    from lanerunner.views.filters import ENVIRONMENT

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
    replaced, *typed = path_readings(text, places)
    try:
        return _EitherQuery(text, replaced, typed[0]) if typed else _query(replaced)
    except ValueError as error:
        raise NoVerdict(f"once its variables are replaced, {error}") if typed else error from None


def show_path(steps: Steps, *, any_index: bool = False) -> str:
    """The JSONPath of a place; with `any_index`, of the same place in every element."""
    parts = ["$"]
    for step in steps:
        if isinstance(step, int):
            parts.append("[*]" if any_index else f"[{step}]")
        elif re.fullmatch(_NAME, step):
            parts.append(f".{step}")
        else:
            escaped = step.replace("\\", "\\\\").replace("'", "\\'")
            parts.append("['" + re.sub(r"[\x00-\x1f]", lambda match: f"\\u{ord(match[0]):04x}", escaped) + "']")
    return "".join(parts)


def leaves(value: Any, place: Steps = ()) -> Iterator[Match]:
    """Every scalar with its place, in document order."""
    if type(value) is dict or type(value) is list:
        for key in _keys(value, None):
            yield from leaves(value[key], (*place, key))
    else:
        yield place, value
