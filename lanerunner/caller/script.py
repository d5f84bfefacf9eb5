"""Calls a function once, or calls a function or starts a command for each row, and prints the results as JSON.

It runs under the user's interpreter, so it uses only the standard library of Python 3.9. Its argument is a file that
`engine/calls.py` writes: the job as JSON on the first line, and then a row on each line.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Mapping
from enum import Enum
from time import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

    Answer = Callable[[str, str], Any]
    """Takes a row's JSON, and that of the values that lanerunner picked out of it."""

TRACEBACKS = 10
"""How many failed rows get a traceback on stderr."""

_PLAIN = frozenset({str, int, float, bool, type(None)})
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_WORDS = {True: "true", False: "false", None: "null"}
_decode = json.JSONDecoder().raw_decode


class RowFailed(Exception):
    """A failure whose text says all, so that it needs no traceback."""


class Unfit(RowFailed):
    """A part of the result that JSON can't hold. Its containers add their steps to `place` on the way out."""

    place = ""

    def __str__(self) -> str:
        return f"the result holds a value of the type {self.args[0]} at ${self.place}, which JSON can't hold"


def _member(step: Any, value: Any) -> Any:
    try:
        return plain(value)
    except Unfit as unfit:
        unfit.place = (f".{step}" if str(step).isidentifier() else f"[{step!r}]") + unfit.place
        raise


def plain(value: Any) -> Any:
    """The value in the types that JSON has."""
    kind = type(value)
    if kind in _PLAIN:
        return value
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, Mapping):
        return {key if type(key) is str else plain(key): _member(key, member) for key, member in value.items()}
    if isinstance(value, tuple) and hasattr(kind, "_fields"):  # not `_asdict`, to which SciPy adds private state
        return {name: _member(name, value[index]) for index, name in enumerate(kind._fields)}
    if isinstance(value, (list, tuple)):
        return [member if type(member) in _PLAIN else _member(index, member) for index, member in enumerate(value)]
    if hasattr(kind, "__dataclass_fields__"):
        names = (field.name for field in sys.modules["dataclasses"].fields(value))
        return {name: _member(name, getattr(value, name)) for name in names}
    if isinstance(value, (str, int, float)):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if hasattr(kind, "isoformat"):
        return value.isoformat()
    if kind.__module__ == "numpy" and hasattr(kind, "tolist") and type(listed := value.tolist()) is not kind:
        return plain(listed)  # a longdouble stays one, and is refused
    raise Unfit(kind.__name__)


def as_json(result: Any) -> str:
    """The encoder takes microseconds to start for all but a string, which counts on many quick rows."""
    if type(result) is bool or result is None:
        return _WORDS[result]
    return str(result) if type(result) is int else _encode(plain(result))


def builder(template: list[Any]) -> Callable[[Any, Any], Any]:
    """A function from a row, and the values picked out of it, to one argument."""
    kind, content = template[:2]
    if kind == "list":
        elements = [builder(element) for element in content]
        return lambda row, picked: [element(row, picked) for element in elements]
    if kind == "mapping":
        members = [(key, builder(member)) for key, member in content.items()]
        return lambda row, picked: {key: member(row, picked) for key, member in members}
    if kind == "value":
        return lambda row, picked: content

    def follow(row: Any, picked: Any) -> Any:
        value = picked if kind == "picked" else row
        for step in content:
            if not (step in value if type(value) is dict else _has_index(value, step)):
                raise RowFailed(f"args: {template[2]} matches nothing in the row")
            value = value[step]
        return value

    return follow


def _has_index(value: Any, step: Any) -> bool:
    return type(value) is list and type(step) is int and step < len(value)


def calling(job: Mapping[str, Any]) -> Answer:
    sys.path[:0] = job["path"]
    module, _, name = job["call"].partition(":")
    __import__(module)
    function: Any = sys.modules[module]
    for attribute in name.split("."):
        function = getattr(function, attribute)
    arguments, by_keyword = builder(job["args"]), job["args"][0] == "mapping"
    loops: list[Any] = []

    def answer(row: str, picked: str) -> Any:
        given = arguments(_decode(row)[0], picked and _decode(picked)[0])
        result = function(**given) if by_keyword else function(*given)
        if hasattr(type(result), "__await__"):
            if not loops:  # one loop for all rows, since a client that the function keeps is bound to it
                import asyncio

                loops.append(asyncio.new_event_loop())
            result = loops[0].run_until_complete(result)
        return result

    return answer


def starting(job: Mapping[str, Any]) -> Answer:
    import subprocess

    def answer(row: str, _picked: str) -> str:
        command = {"args": job["argv"], "executable": job["executable"], "env": job["env"]}
        done = subprocess.run(**command, input=f"{row}\n".encode(), stdout=subprocess.PIPE)
        status = done.returncode
        if (128 - status if status < 0 else status) not in job["exit"] or (status < 0 and job["any_exit"]):
            raise RowFailed(f"exited with {status}" if status >= 0 else f"was killed by signal {-status}")
        return str(done.stdout.decode("utf-8", "replace"))

    return answer


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, RowFailed) else f"{type(error).__name__}: {error}"


def print_traceback(error: BaseException) -> None:
    """From the first frame that is the user's."""
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").partition(".")[0] in ("__main__", "asyncio"):
        frames = frames.tb_next
    if isinstance(error, RowFailed) or frames is None:
        print(describe(error), file=sys.stderr)
    else:
        traceback.print_exception(type(error), error, frames)


def write(output: BinaryIO, line: str) -> None:
    """Flushed at once: if the interpreter dies, the lines so far tell at which row."""
    output.write(line.encode("utf-8", "backslashreplace"))
    output.flush()


def answer_rows(answer: Answer, lines: Any, output: BinaryIO) -> None:
    failures = 0
    for number, line in enumerate(lines, 1):
        row, _, picked = line[:-1].partition("\x1e")
        began = perf_counter()
        try:
            result = answer(row, picked)
            elapsed = perf_counter() - began
            outcome = '"output":' + as_json(result)
        except Exception as error:
            elapsed = perf_counter() - began
            outcome = '"error":' + _encode(describe(error))
            if (failures := failures + 1) <= TRACEBACKS:
                print(f"row {number}:", end=" ", file=sys.stderr)
                print_traceback(error)
        write(output, f'{{"input":{row},{outcome},"elapsed_ms":{int(elapsed * 1e6) / 1000}}}\n')


def main() -> int:
    if sys.path and sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    with open(sys.argv.pop(), encoding="utf-8", newline="\n") as lines:
        job = json.loads(next(lines))
        try:
            answer = calling(job) if "call" in job else starting(job)
            if job["each"]:
                answer_rows(answer, lines, output)
            else:
                write(output, as_json(answer("null", "")) + "\n")
        except BaseException as error:
            print_traceback(error)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
