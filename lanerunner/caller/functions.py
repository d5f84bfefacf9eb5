"""Calls the user's function with the arguments that a job's templates describe."""

from __future__ import annotations

import json
import os
import re
import sys

from .results import PLAIN, Resolver, decode
from .row_failures import Returned, RowFailed, describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    Job = Mapping[str, Any]
    Answer = Callable[[str, str], Any]
    """Takes a row's JSON, and that of the values that lanerunner picked out of it."""


def builder(template: list[Any]) -> Callable[[Any, Any], Any]:
    """Makes a function from a row, and the values picked out of it, to the value that a template stands for."""
    kind, content = template[:2]
    if kind == "list":
        elements = [builder(element) for element in content]
        return lambda row, picked: [element(row, picked) for element in elements]
    if kind == "mapping":
        members = [(key, builder(member)) for key, member in content.items()]
        return lambda row, picked: {key: member(row, picked) for key, member in members}
    if kind == "value":
        return lambda row, picked: content
    if kind == "variable":
        text = os.environ.pop(content)
        return lambda row, picked: text
    is_picked = kind == "picked"

    def follow(row: Any, picked: Any) -> Any:
        value = picked if is_picked else row
        try:
            for step in content:
                if type(value) is str:
                    raise TypeError
                value = value[step]
        except (LookupError, TypeError):
            raise RowFailed(f"args: {template[2]} matches nothing in the row") from None
        return value

    return follow


def imported(name: str) -> Any:
    """Imports `module:function`."""
    module, _, attributes = name.partition(":")
    __import__(module)
    target: Any = sys.modules[module]
    for attribute in attributes.split("."):
        target = getattr(target, attribute)
    return target


def calling(job: Job, resolver: Resolver) -> Answer:
    """Imports the job's function, and gives what calls it for a row."""
    arguments = builder(job["args"])
    by_keyword = job["args"][0] == "mapping"
    function = imported(job["call"])

    def answer(row: str, picked: str) -> Any:
        picked_values = None
        if picked:
            picked_values = decode(picked)[0]
        given = arguments(decode(row)[0], picked_values)
        result = function(**given) if by_keyword else function(*given)
        if type(result) in PLAIN:
            return result
        return resolver.resolve(result)

    if job["raises"]:
        return raising(answer, job["raises"])
    return answer


def raising(call: Answer, pattern: str) -> Answer:
    """Makes the exception that matches a pattern the answer."""

    def answer(row: str, picked: str) -> str:
        try:
            result = call(row, picked)
        except RowFailed:
            raise
        except (Exception, SystemExit) as error:
            if re.search(pattern, describe(error)):
                return describe(error)
            raise
        shown = json.dumps(result, ensure_ascii=False, skipkeys=True, default=repr)
        raise Returned(f"expected an exception that matches /{pattern}/, but it returned {shown}")

    return answer
