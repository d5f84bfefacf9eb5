"""The parts of a lane as typed values. `spec/building.py` makes them, once, from a validated cases.yaml."""

from collections.abc import Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import Any, NamedTuple

EMPTY: Mapping[str, Any] = MappingProxyType({})


def in_lane_out(text: str) -> bool:
    """Whether a path lies in the output folder of a run."""
    return "$LANE_OUT" in text or "${LANE_OUT" in text


class Quantity(NamedTuple):
    """Seconds or bytes, with the text that messages quote."""

    amount: float
    text: str


class Ready(NamedTuple):
    """How a service shows that it is ready. With neither `http` nor `log`, it is when its port is open."""

    http: str | None = None
    log: str | None = None
    within: Quantity = Quantity(30, "30s")


class Redaction(NamedTuple):
    pattern: str
    replacement: str = ""
    keys: bool = False


class CanonicalSpec(NamedTuple):
    ascii: bool = False
    final_newline: bool = True
    indent: int | None = 2
    sort_keys: bool = True


class ViewSpec(NamedTuple):
    """How a subject's bytes are parsed and cut down before a check sees them.

    A key that isn't written is None. An empty list differs from that: it still has the bytes read as data, or as text.
    """

    format: str | None = None
    select: str | None = None
    fields: Mapping[str, str] | None = None
    strip: tuple[str, ...] | None = None
    redact: tuple[Redaction, ...] | None = None
    unordered: tuple[str, ...] | None = None
    canonical: CanonicalSpec | None = None
    delimiter: str | None = None
    numbers: bool | tuple[str, ...] | None = None

    @property
    def of_a_table(self) -> bool:
        return bool(self.delimiter or self.numbers)

    @property
    def needs_data(self) -> bool:
        keys = self.select, self.fields, self.strip, self.unordered, self.canonical
        return self.of_a_table or any(key is not None for key in keys)


class RunSpec(NamedTuple):
    name: str | None = None
    """None for a run that is written in place."""
    command: str | tuple[str, ...] = ()
    cwd: str | None = None
    stdin: str | None = None
    env: Mapping[str, str | None] = EMPTY
    inherit_env: tuple[str, ...] | None = None
    exit: tuple[int, ...] = (0,)
    timeout: Quantity = Quantity(900, "15m")
    score_on_timeout: bool = False
    max_output: Quantity = Quantity(1 << 30, "1GiB")
    workspace: str | None = None
    needs: tuple["RunSpec", ...] = ()
    once: bool = False
    lock: tuple[str, ...] = ()
    any_exit: bool = False
    shell: str | None = None
    call: str | None = None
    python: str = "python3"
    args: list[Any] | Mapping[str, Any] | None = None
    raises: str | None = None
    each: str | None = None
    """The file of rows."""
    each_view: ViewSpec = ViewSpec()
    parallel: int = 1
    retry: str | None = None
    scorer: str | None = None
    inputs: tuple[str, ...] = ()
    """Globs, from the root, of the files that belong to the test and not to the code under test."""
    ready: Ready | None = None
    written: Mapping[str, Any] = EMPTY
    """For `spec_sha256`: its keys as they are written, with defaults and columns filled in."""
    row: str = ""
    """A digest of the table row of the case that uses this run."""
    filled: str = ""
    """A digest of the run and its needs with that row filled in. Rows that give the same one share an execution."""

    @property
    def title(self) -> str:
        """The run as the subject of a sentence."""
        if self.name:
            return f"the run {self.name}"
        return "the call" if self.call else "the command"


class Subject(NamedTuple):
    """Where some bytes come from, and the view that a check has of them."""

    run: RunSpec | None = None
    stream: str | None = None
    file: str | None = None
    files: tuple[str, ...] | None = None
    view: ViewSpec = ViewSpec()
    allow_empty: bool = False

    @property
    def patterns(self) -> tuple[str, ...]:
        if self.file:
            return (self.file,)
        return self.files or ()

    @property
    def at_rest(self) -> bool:
        """Whether no run writes it."""
        return self.run is None and not any(map(in_lane_out, self.patterns))


class Role(StrEnum):
    """Which of a case's subjects is meant: its own, or the one under `expected`, `contains` or `needles`."""

    OWN = "own"
    SECOND = "second"


class Golden(NamedTuple):
    """The file of the project's own that holds a case's pinned output."""

    file: str
    """As it is written."""
    default: str | None = None
    path: str = ""
    """From the root, once the case has its item."""
    frozen: bool = False
    """Its lane is frozen, so the pin holds its digest."""


class Requires(NamedTuple):
    env: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    files: tuple[str, ...] = ()


class Edit(NamedTuple):
    """One of `replace` with `replacement`, `append`, `write` and `delete`."""

    file: str
    replace: str | None = None
    replacement: str = ""
    append: str | None = None
    write: str | None = None
    delete: bool = False


class Control(NamedTuple):
    id: str
    edit: Edit
    fails: tuple[str, ...]
    message: str | None = None
