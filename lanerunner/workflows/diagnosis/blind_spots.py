"""Which fields of an output no case looks at: each is altered in turn, and the cases are judged again."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from lanerunner.checks.common.base import FIRST, Attempt
from lanerunner.engine.engine import Engine
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.execution import Execution
from lanerunner.engine.judging import judge
from lanerunner.files.blob import Blob, Document
from lanerunner.formats.decode import DecodeError, characters
from lanerunner.formats.json import JSON_TOKEN, parse_json
from lanerunner.formats.jsonl import json_lines
from lanerunner.lane import Role
from lanerunner.model import Status
from lanerunner.views.paths import leaves, show_path
from lanerunner.views.show import show

MAX_BYTES = 4 << 20
ALL_UP_TO = 300
"""An output with more fields has a few of each kind altered: judging again takes as long as the output is."""
PER_KIND, KINDS = 3, 100


class Field(NamedTuple):
    name: str
    kind: str
    """The name with `[*]` for every index."""
    start: int
    end: int
    alterations: tuple[str, ...]


class Coverage(NamedTuple):
    output: str
    fields: int
    """0 for an output that is empty, binary or too large."""
    altered: int
    noticed: int
    unnoticed: list[str]


class _Altered(CaseEvidence):
    """The same evidence, with some documents other in every execution, as after a change to the code."""

    def __init__(self, original: CaseEvidence, others: Mapping[tuple[Role, str], Blob]) -> None:
        super().__init__(original.task, original.executions, original.store, original.cache, passive=True)
        self._others = others
        self.asked: dict[tuple[Role, str], Document] = {}

    def execution(self, role: Role = Role.OWN, attempt: Attempt | None = None) -> Execution:
        return super().execution(role, FIRST)

    def documents(self, role: Role = Role.OWN, attempt: Attempt | None = None) -> list[Document]:
        documents = super().documents(role, FIRST)
        self.asked |= {(role, one.name): one for one in documents}
        return [Document(name, self._others.get((role, name), blob)) for name, blob in documents]


class _Reader(NamedTuple):
    """A case with one output as it sees it: a digest sees rows without their times."""

    evidence: CaseEvidence
    keys: list[tuple[Role, str]]
    text: str
    fields: dict[str, Field]

    def notices(self, name: str) -> bool:
        field = self.fields[name]
        for alteration in field.alterations:
            blob = Blob((self.text[: field.start] + alteration + self.text[field.end :]).encode())
            if judge(_Altered(self.evidence, dict.fromkeys(self.keys, blob))).status.red:
                return True
        return False


def coverage(engine: Engine, statuses: dict[str, Status]) -> Iterator[Coverage]:
    """For each output of a run that a passing case reads. `statuses` are by case id."""
    outputs: dict[tuple[int, str], dict[int, _Reader]] = {}
    parsed: dict[tuple[str, bool], tuple[str, dict[str, Field]]] = {}
    for task in engine.plan.tasks:
        if statuses[task.case.id] is not Status.PASS or task.case.expect_fail or not task.runs:
            continue
        evidence = _Altered(engine.evidence(task), {})
        holds = not judge(evidence).status.red  # a case that needs further executions can't be judged again
        for (role, name), document in evidence.asked.items() if holds else ():
            if (run := task.runs.get(role)) is None:
                continue
            rows = bool(engine.plan.runs[run].spec.each) and name == "stdout"
            if (key := (document.blob.sha256(), rows)) not in parsed:
                text = _text_of(document.blob)
                parsed[key] = text, {field.name: field for field in _fields(text, rows=rows)}
            readers = outputs.setdefault((run, name), {})
            readers.setdefault(task.number, _Reader(evidence, [], *parsed[key])).keys.append((role, name))
    for (run, name), readers in outputs.items():
        yield _probe(f"{name} of {engine.plan.runs[run].label}", list(readers.values()))


def _probe(label: str, readers: list[_Reader]) -> Coverage:
    fields = list(readers[0].fields.values())
    kinds: dict[str, list[Field]] = {}
    for field in fields:
        kinds.setdefault(field.kind, []).append(field)
    if len(fields) > ALL_UP_TO:
        per_kind = max(PER_KIND, ALL_UP_TO // 4 // len(kinds))
        kinds = {kind: _spread(kinds[kind], per_kind) for kind in _spread(list(kinds), KINDS)}
    unnoticed: list[str] = []
    altered = missed = 0
    for kind, members in kinds.items():
        blind = [field.name for field in members if not any(reader.notices(field.name) for reader in readers)]
        unnoticed += [kind] if len(blind) == len(members) > 1 and kind != "lines" else blind
        altered, missed = altered + len(members), missed + len(blind)
    return Coverage(label, len(fields), altered, altered - missed, unnoticed)


def _spread(items: Sequence[Any], count: int) -> list[Any]:
    """The first, the last, and evenly between."""
    return list(items) if len(items) <= count else [items[n * (len(items) - 1) // (count - 1)] for n in range(count)]


def _text_of(blob: Blob) -> str:
    """Empty for an output that is binary or too large."""
    with suppress(DecodeError):
        return characters(blob.read()) if blob.size <= MAX_BYTES else ""
    return ""


def _fields(text: str, *, rows: bool) -> list[Field]:
    """The scalars of JSON or JSON Lines, else the lines of a text, with where each stands: all else stays as it is.

    Of the `rows` of an `each`, the input and the time are not the program's output.
    """
    for lines_of_json in (True,) if rows else (False, True):
        with suppress(DecodeError):
            places = list(leaves(list(json_lines(Blob(text.encode()))) if lines_of_json else parse_json(text)))
            tokens = (token for token in re.finditer(JSON_TOKEN, text) if not token[2] and token[0] not in "{}")
            return [
                Field(show_path(place), show_path(place, any_index=True), *token.span(), _alterations(value))
                for (place, value), token in zip(places, tokens, strict=True)
                if not rows or place[1] not in ("input", "elapsed_ms")
            ]
    lines = (line for line in enumerate(re.finditer(r"(?m)^[^\r\n]*", text), 1) if line[1][0].strip())
    return [
        Field(f"line {number}: {show(line[0])}", "lines", *line.span(), (_garbled(line[0]),)) for number, line in lines
    ]


def _alterations(value: Any) -> tuple[str, ...]:
    """Other values of the same type, so that a field doesn't count as noticed for its type alone."""
    if isinstance(value, str):
        return (json.dumps(_garbled(value)),)
    if isinstance(value, bool) or value is None:
        return (json.dumps(not value),)
    near = value + 1 if abs(value) < 1e15 else 0
    return json.dumps(near), str(10**15 + 7), str(-(10**15) - 7)


def _garbled(text: str) -> str:
    def other(match: re.Match[str]) -> str:
        return str(int(match[0]) % 9 + 1) if match[0] in "0123456789" else "z" if match[0] in "xX" else "x"

    garbled = re.sub(r"[^\W_]", other, text)
    return garbled if garbled != text else f"{text}x"
