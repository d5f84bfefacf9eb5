"""Which fields of an output no case looks at: each is altered in turn, and the cases are judged again."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from lanerunner.checks.common.base import FIRST, Attempt
from lanerunner.engine.engine import Engine
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.execution import Execution
from lanerunner.engine.judging import judge
from lanerunner.errors import CaseFailure
from lanerunner.files.blob import Blob, Document
from lanerunner.formats.decode import JSON_TOKEN, DecodeError, characters, json_lines, parse_json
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
    """The same evidence, with one document other in every execution, as after a change to the code."""

    def __init__(self, original: CaseEvidence, roles: list[Role], document: Document) -> None:
        super().__init__(original.task, original.executions, original.store, original.cache, passive=True)
        self._roles, self._document = roles, document

    def execution(self, role: Role = Role.OWN, attempt: Attempt | None = None) -> Execution:
        return super().execution(role, FIRST)

    def documents(self, role: Role = Role.OWN, attempt: Attempt | None = None) -> list[Document]:
        documents = super().documents(role, FIRST)
        return [self._document if role in self._roles and one.name == self._document.name else one for one in documents]


def coverage(engine: Engine, statuses: dict[str, Status]) -> Iterator[Coverage]:
    """For each output of a run that a passing case reads. `statuses` are by case id."""
    outputs: dict[tuple[int, str], tuple[Document, dict[CaseEvidence, list[Role]]]] = {}
    for task in engine.plan.tasks:
        if statuses[task.case.id] is not Status.PASS or task.case.expect_fail:
            continue
        evidence = engine.evidence(task)
        for role, run in task.runs.items():
            with suppress(CaseFailure):
                for document in evidence.documents(role) if _reads(evidence, role) else ():
                    outputs.setdefault((run, document.name), (document, {}))[1].setdefault(evidence, []).append(role)
    for (run, name), (document, readers) in outputs.items():
        label, fields = f"{name} of {engine.plan.runs[run].label}", _fields(document)
        yield _probe(label, document, fields, readers) if fields else Coverage(label, 0, 0, 0, [])


def _reads(evidence: CaseEvidence, role: Role) -> bool:
    task = evidence.task
    return (
        role is Role.SECOND
        or "files" in task.check.schema
        or bool(task.case.subject.file)
        or "reported" in task.case.spec
    )


def _probe(label: str, document: Document, fields: list[Field], readers: dict[CaseEvidence, list[Role]]) -> Coverage:
    text = characters(document.blob.read())
    kinds: dict[str, list[Field]] = {}
    for field in fields:
        kinds.setdefault(field.kind, []).append(field)
    if len(fields) > ALL_UP_TO:
        per_kind = max(PER_KIND, ALL_UP_TO // 4 // len(kinds))
        kinds = {kind: _spread(kinds[kind], per_kind) for kind in _spread(list(kinds), KINDS)}

    def noticed(field: Field) -> bool:
        for alteration in field.alterations:
            altered = Document(document.name, Blob((text[: field.start] + alteration + text[field.end :]).encode()))
            if any(judge(_Altered(*reader, altered)).status.red for reader in readers.items()):
                return True
        return False

    unnoticed: list[str] = []
    altered = missed = 0
    for kind, members in kinds.items():
        blind = [field.name for field in members if not noticed(field)]
        unnoticed += [kind] if len(blind) == len(members) > 1 and kind != "lines" else blind
        altered, missed = altered + len(members), missed + len(blind)
    return Coverage(label, len(fields), altered, altered - missed, unnoticed)


def _spread(items: Sequence[Any], count: int) -> list[Any]:
    """The first, the last, and evenly between."""
    return list(items) if len(items) <= count else [items[n * (len(items) - 1) // (count - 1)] for n in range(count)]


def _fields(document: Document) -> list[Field]:
    """The scalars of JSON or JSON Lines, else the lines of a text, with where each stands: all else stays as it is."""
    if document.blob.size > MAX_BYTES:
        return []
    try:
        text = characters(document.blob.read())
    except DecodeError:
        return []
    for read in (lambda: parse_json(text), lambda: list(json_lines(document.blob))):
        with suppress(DecodeError):
            places = list(leaves(read()))
            tokens = (token for token in re.finditer(JSON_TOKEN, text) if not token[2] and token[0] not in "{}")
            return [
                Field(show_path(place), show_path(place, any_index=True), *token.span(), _alterations(value))
                for (place, value), token in zip(places, tokens, strict=True)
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
