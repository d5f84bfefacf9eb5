"""Which fields of an output no case looks at: each is altered in turn, and the cases are judged again."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from lanerunner.checks.common.base import FIRST, Attempt
from lanerunner.data.formats.decode import DecodeError, characters
from lanerunner.data.formats.json import JSON_TOKEN, json_lines, parse_json
from lanerunner.data.views.paths import leaves, show_path
from lanerunner.data.views.show import show
from lanerunner.engine.engine import Engine
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.execution import Execution
from lanerunner.engine.judging import judge
from lanerunner.files.blob import Blob, Document
from lanerunner.lane import Role, RunSpec
from lanerunner.model import Status

MAX_BYTES = 4 << 20
ALL_UP_TO = 300
"""An output with more fields has a few of each kind altered: judging again takes as long as the output is."""
PER_KIND = 3
KINDS = 100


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
    """The same evidence, with some documents replaced in every execution, as after a change to the code."""

    def __init__(self, original: CaseEvidence, others: Mapping[tuple[Role, str], Blob]) -> None:
        super().__init__(original.task, original.executions, original.store, original.cache, passive=True)
        self._others = others
        self.asked: dict[tuple[Role, str], Document] = {}

    def execution(self, role: Role = Role.OWN, attempt: Attempt | None = None) -> Execution:
        return super().execution(role, FIRST)

    def documents(self, role: Role = Role.OWN, attempt: Attempt | None = None) -> list[Document]:
        documents = super().documents(role, FIRST)
        self.asked |= {(role, document.name): document for document in documents}
        return [Document(name, self._others.get((role, name), blob)) for name, blob in documents]


class _Reader(NamedTuple):
    """A case with one output as it sees it: a digest sees rows without their times."""

    evidence: CaseEvidence
    keys: list[tuple[Role, str]]
    text: str
    fields: dict[str, Field]

    def notices(self, name: str) -> bool:
        return self._notices_together([self.fields[name]])

    def notices_in_every_row(self, kind: str) -> bool:
        """Whether the case notices a field that is altered in all rows: one that counts rows may let some fail."""
        if self.evidence.task.check.row_test is None:
            return False
        return self._notices_together([field for field in self.fields.values() if field.kind == kind])

    def _notices_together(self, fields: list[Field]) -> bool:
        for turn in range(max((len(field.alterations) for field in fields), default=0)):
            pieces, end = [], 0
            for field in fields:
                pieces += [self.text[end : field.start], field.alterations[turn % len(field.alterations)]]
                end = field.end
            blob = Blob("".join([*pieces, self.text[end:]]).encode())
            if judge(_Altered(self.evidence, dict.fromkeys(self.keys, blob))).status.red:
                return True
        return False


def coverage(engine: Engine, statuses: dict[str, Status]) -> Iterator[Coverage]:
    """Probes each output of a run that a passing case reads. `statuses` are by case id."""
    outputs: dict[tuple[int, str], dict[int, _Reader]] = {}
    parsed: dict[tuple[str, tuple[str, ...]], tuple[str, dict[str, Field]]] = {}
    for task in engine.plan.tasks:
        if statuses[task.case.id] is not Status.PASS or task.case.expect_fail or not task.runs:
            continue
        evidence = _Altered(engine.evidence(task), {})
        if judge(evidence).status.red:  # a case that needs further executions can't be judged again
            continue
        for (role, name), document in evidence.asked.items():
            run = task.runs.get(role)
            if run is None:
                continue
            spared: tuple[str, ...] = ()
            if name == "stdout":
                spared = _spared_keys(engine.plan.runs[run].spec)
            key = document.blob.sha256(), spared
            if key not in parsed:
                text = _text_of(document.blob)
                parsed[key] = text, {field.name: field for field in _fields(text, spared)}
            readers = outputs.setdefault((run, name), {})
            readers.setdefault(task.number, _Reader(evidence, [], *parsed[key])).keys.append((role, name))
    for (run, name), readers in outputs.items():
        yield _probe(f"{name} of {engine.plan.runs[run].label}", list(readers.values()))


def _spared_keys(run: RunSpec) -> tuple[str, ...]:
    """The keys of a row that aren't altered. Its input and time are not the program's, and no scorer runs again."""
    if not run.each:
        return ()
    if run.scorer:
        return "input", "elapsed_ms", "output"
    return "input", "elapsed_ms"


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
        if len(blind) == len(members) and any(reader.notices_in_every_row(kind) for reader in readers):
            blind = []
        if len(blind) == len(members) > 1 and kind != "lines":
            unnoticed.append(kind)
        else:
            unnoticed += blind
        altered += len(members)
        missed += len(blind)
    return Coverage(label, len(fields), altered, altered - missed, unnoticed)


def _spread(items: Sequence[Any], count: int) -> list[Any]:
    """Picks `count` items: the first, the last, and evenly between."""
    if len(items) <= count:
        return list(items)
    last = len(items) - 1
    return [items[n * last // (count - 1)] for n in range(count)]


def _text_of(blob: Blob) -> str:
    """An output as text; empty if it is binary or too large."""
    if blob.size > MAX_BYTES:
        return ""
    with suppress(DecodeError):
        return characters(blob.read())
    return ""


def _fields(text: str, spared: tuple[str, ...]) -> list[Field]:
    """The scalars of JSON or JSON Lines, else the lines of a text, with where each stands: all else stays as it is.

    With `spared` keys, the text is the rows of an `each`.
    """
    if not spared:
        with suppress(DecodeError):
            return _json_fields(text, parse_json(text), spared)
    with suppress(DecodeError):
        rows = list(json_lines(Blob(text.encode())))
        return _json_fields(text, rows, spared)
    return _line_fields(text)


def _json_fields(text: str, data: Any, spared: tuple[str, ...]) -> list[Field]:
    """A field for each scalar of `data`, which was parsed from `text`."""
    places = list(leaves(data))
    tokens = (token for token in re.finditer(JSON_TOKEN, text) if not token[2] and token[0] not in "{}")
    fields = []
    for (place, value), token in zip(places, tokens, strict=True):
        if not spared or place[1] not in spared:
            fields.append(Field(show_path(place), show_path(place, any_index=True), *token.span(), _alterations(value)))
    return fields


def _line_fields(text: str) -> list[Field]:
    fields = []
    for number, line in enumerate(re.finditer(r"(?m)^[^\r\n]*", text), 1):
        if line[0].strip():
            fields.append(Field(f"line {number}: {show(line[0])}", "lines", *line.span(), (_garbled(line[0]),)))
    return fields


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
        if match[0] in "0123456789":
            return str(int(match[0]) % 9 + 1)
        return "z" if match[0] in "xX" else "x"

    garbled = re.sub(r"[^\W_]", other, text)
    if garbled == text:
        return f"{text}x"
    return garbled
