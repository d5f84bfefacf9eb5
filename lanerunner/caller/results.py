"""From what a function returns to JSON."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import AsyncIterator, Iterator, Mapping
from enum import Enum

from .row_failures import RowFailed, Stop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PLAIN = frozenset({str, int, float, bool, type(None)})
_WORDS = {True: "true", False: "false", None: "null"}
encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
decode = json.JSONDecoder().raw_decode


class NotJson(RowFailed):
    """A part of the result that JSON can't hold. Its containers add their steps to `place` on the way out."""

    place = ""

    def __str__(self) -> str:
        return f"the result holds a value of the type {self.args[0]} at ${self.place}, which JSON can't hold"


class _DecimalText(str):
    """A `Decimal`, which keeps every digit as text."""


def as_json(result: Any) -> str:
    """Encodes a result. The encoder takes microseconds to start, so the commonest values go around it."""
    if type(result) is bool or result is None:
        return _WORDS[result]
    if type(result) is int:
        return str(result)
    return encode(plain(result))


def plain(value: Any) -> Any:
    """Converts a value to the types that JSON has."""
    kind = type(value)
    if kind in PLAIN:
        return value
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, Mapping):
        return {plain(key): _member(key, member) for key, member in value.items()}
    if isinstance(value, tuple) and hasattr(kind, "_fields"):  # not `_asdict`, to which SciPy adds private state
        return {name: _member(name, value[index]) for index, name in enumerate(kind._fields)}
    if isinstance(value, (list, tuple, Iterator)):
        return [member if type(member) in PLAIN else _member(index, member) for index, member in enumerate(value)]
    if hasattr(kind, "__dataclass_fields__"):
        names = (field.name for field in sys.modules["dataclasses"].fields(value))
        return {name: _member(name, getattr(value, name)) for name in names}
    if isinstance(value, (str, int, float)):
        return value
    return _converted(value)


def with_numbers(value: Any) -> Any:
    """Makes a number of each `Decimal` in what `plain` gave, since a score is compared and averaged."""
    if type(value) is _DecimalText:
        return float(value)
    if type(value) is dict:
        return {key: with_numbers(member) for key, member in value.items()}
    if type(value) is list:
        return list(map(with_numbers, value))
    return value


def _member(step: Any, value: Any) -> Any:
    try:
        return plain(value)
    except NotJson as error:
        error.place = _as_path_step(step) + error.place
        raise


def _as_path_step(step: Any) -> str:
    if str(step).isidentifier():
        return f".{step}"
    return f"[{step!r}]"


def _converted(value: Any) -> Any:
    """Converts a library's type. It is known by its name or its methods, so that no library is imported."""
    kind = type(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if hasattr(kind, "isoformat"):
        return value.isoformat()
    if hasattr(kind, "model_dump"):  # pydantic 2
        return plain(value.model_dump(mode="json"))
    if hasattr(kind, "__fields__") and hasattr(kind, "json"):  # pydantic 1
        return json.loads(value.json())
    bases = {(base.__module__, base.__name__) for base in kind.__mro__}
    if ("decimal", "Decimal") in bases:
        return _DecimalText(value)
    if ("uuid", "UUID") in bases:
        return str(value)
    if kind.__module__ == "numpy" and hasattr(kind, "tolist"):
        listed = value.tolist()
        if type(listed) is not kind:  # a longdouble stays one
            return plain(listed)
    raise NotJson(kind.__name__)


class Resolver:
    """Awaits what a function returned, and makes a list of what it yields."""

    def __init__(self, max_output: int) -> None:
        self._max_output = max_output
        self._loop: Any = None

    def resolve(self, result: Any) -> Any:
        if hasattr(type(result), "__await__"):
            return self.resolve(self._awaited(result))
        if not isinstance(result, (Iterator, AsyncIterator)):
            return result
        yielded = Yielded(self._max_output)
        if isinstance(result, AsyncIterator):
            self._awaited(yielded.add_all(result))
        else:
            for value in result:
                yielded.add(value)
        return yielded.values

    def _awaited(self, awaitable: Any) -> Any:
        """Uses one event loop for all rows, since a client that the function keeps is bound to it."""
        if self._loop is None:
            import asyncio

            self._loop = asyncio.new_event_loop()
        return self._loop.run_until_complete(awaitable)


class Yielded:
    """What a generator has yielded. One that never ends is stopped at `max_output`."""

    def __init__(self, max_output: int) -> None:
        self.values: list[Any] = []
        self._room = max_output

    def add(self, value: Any) -> None:
        self.values.append(_member(len(self.values), value))
        self._room -= len(as_json(self.values[-1])) + 1
        if self._room < 0:
            raise Stop("max_output")

    async def add_all(self, values: AsyncIterator[Any]) -> None:
        async for value in values:
            self.add(value)
