"""The values that pass between the layers: Project, Lane, Case, CaseResult, Report.

They are named tuples, which are immutable and cost a fifth of a dataclass at start-up.
"""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

from lanerunner.lane import EMPTY, Control, Golden, Requires, Role, RunSpec, Subject
from lanerunner.next_steps import Invocation

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    CheckOptions = TypeVar("CheckOptions", default=Any)
else:
    from typing import TypeVar

    CheckOptions = TypeVar("CheckOptions")

Spec = Mapping[str, Any]
"""A validated mapping from cases.yaml, as it was written. Once the lane is built, it serves only `spec_sha256`."""

STATE_FOLDER = ".lanerunner"
CONTRACTS_FOLDER = "contracts"
EXIT_INFRA = 75
REPOSITORY_VARIABLES = frozenset({
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_DIR", "GIT_GRAFT_FILE", "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE", "GIT_INTERNAL_SUPER_PREFIX", "GIT_NO_REPLACE_OBJECTS", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE", "GIT_SHALLOW_FILE", "GIT_WORK_TREE",
})  # fmt: skip
"""What `git rev-parse --local-env-vars` lists, but for GIT_CONFIG*. Hooks set them to the user's repository."""


class Status(StrEnum):
    """A case's verdict. The order is that of reports: content first."""

    REGRESSION = "regression"
    ERROR = "error"
    OVER_BUDGET = "over_budget"
    INFRA = "infra"
    SKIPPED = "skipped"
    PASS = "pass"

    @property
    def red(self) -> bool:
        return self in (Status.REGRESSION, Status.ERROR, Status.OVER_BUDGET)


class Cause(StrEnum):
    """What decided a case that did not pass."""

    CHECK = "check"
    CRASH = "crash"
    TIMEOUT = "timeout"
    INPUT = "input"
    PIN = "pin"
    REQUIREMENT = "requirement"
    INTERRUPT = "interrupt"


class Location(NamedTuple):
    file: str
    line: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Project(NamedTuple):
    """A root and its settings. Folders are relative to the root."""

    root: Path
    lanes: str = "lanes"
    results: str = "results"
    jobs: int = 1
    setup: str | tuple[str, ...] | None = None
    build: str | tuple[str, ...] | None = None
    borrow: tuple[str, ...] = ()
    lane_globs: tuple[str, ...] = ()
    scratch: str | None = None
    defaults: Spec = EMPTY
    variant: str | None = None
    typed_root: str | None = None
    """The `--root` that leads here from where the user stands, if one is needed."""

    @property
    def state(self) -> Path:
        return self.root / STATE_FOLDER

    @property
    def invocation(self) -> Invocation:
        return Invocation(self.typed_root, self.variant)

    def advised(self, command: str, *names: str) -> str:
        """A lanerunner command for this project and variant, to put in a message."""
        return self.invocation.advised(command, *names)


class CaseId(NamedTuple):
    """An id taken apart: `written[item]`. Pins and reports know a case only by its id."""

    written: str
    item: str | None = None

    @classmethod
    def parse(cls, case_id: str) -> "CaseId":
        written, bracket, item = case_id.partition("[")
        if not bracket:
            return cls(written)
        return cls(written, item.removesuffix("]"))

    def __str__(self) -> str:
        if self.item is None:
            return self.written
        return f"{self.written}[{self.item}]"


class Waiver(NamedTuple):
    reason: str
    until: str
    """The last day on which it counts, as YYYY-MM-DD in UTC."""
    items: tuple[str, ...] = ()
    """The items of a `for_each` that it covers; without any, all."""

    def covers(self, item: str | None) -> bool:
        return not self.items or item in self.items

    def as_data(self) -> dict[str, Any]:
        data: dict[str, Any] = {"reason": self.reason, "until": self.until}
        if self.items:
            data["items"] = list(self.items)
        return data

    @property
    def lasts(self) -> bool:
        return time.strftime("%Y-%m-%d", time.gmtime()) <= self.until


class Unchecked(NamedTuple):
    """Something that a case claims and could not check. It keeps the case from passing, but for `allow_unchecked`."""

    what: str
    """What was not checked, and why."""
    next_step: str | None = None


PASS_RATE = "pass rate"
"""The name of a `rows` case's own score."""


class Score(NamedTuple):
    """A number that a case reports and `pin` records: a pass rate, or the value of an `expect` entry."""

    name: str
    value: float
    rows: int | None = None
    """For a pass rate: how many rows it is of."""
    pinned: "Score | None" = None

    @classmethod
    def from_data(cls, name: str, data: Mapping[str, Any]) -> "Score":
        """Reads what `as_data` gives. Raises ValueError, KeyError or TypeError for anything else."""
        value = data["value"]
        rows = data.get("rows")
        is_number = isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300
        is_rate = is_number and type(rows) is int and 0 <= value <= 1
        if not is_number or (rows is not None and not is_rate):
            raise ValueError("a score is not a number, or not a rate")
        pinned = None
        if "pinned" in data:
            pinned = cls.from_data(name, data["pinned"])
        return cls(name, value, rows, pinned)

    def as_data(self) -> dict[str, Any]:
        """All but the name."""
        data: dict[str, Any] = {"value": self.value}
        if self.rows is not None:
            data["rows"] = self.rows
        if self.pinned is not None:
            data["pinned"] = self.pinned.as_data()
        return data

    def equals(self, other: "Score") -> bool:
        return (self.value, self.rows) == (other.value, other.rows)

    @property
    def moved(self) -> bool:
        """Whether it is pinned, with another value."""
        return self.pinned is not None and not self.equals(self.pinned)

    @property
    def passed(self) -> str:
        """How many rows pass; over several executions, on average."""
        return f"{self.value * (self.rows or 0):,.1f}".removesuffix(".0")

    @property
    def rate(self) -> str:
        """The value with three decimals, or with more if a rate under 1 would round to 1."""
        digits = 3
        while digits < 9 and self.value != 1 and round(self.value, digits) >= 1:
            digits += 1
        return f"{self.value:.{digits}f}"

    def text(self, beside: "Score | None" = None) -> str:
        """The value for people, with enough digits to tell it from the one that it stands beside."""
        if self.rows is not None:
            return f"{self.passed} of {self.rows:,} ({self.rate})"
        if isinstance(self.value, int):
            return str(self.value)
        shown = float(f"{self.value:.6g}")
        if beside is not None and math.isclose(self.value, beside.value, rel_tol=2e-5):
            shown = self.value
        return repr(shown).removesuffix(".0")


class RaceFlags(NamedTuple):
    """What a command asks of its races."""

    against: str | None = None
    """The commit to race against, as it was typed."""
    settle: bool = False
    reference_too: bool = False
    """`against` comes beside the reference, and doesn't replace it."""
    bisecting: bool = False
    """`against` is the good end, and is raced as it is."""
    strict: bool = False
    pinning: bool = False
    recording: bool = False
    """A pin will be written, with a reference for each case that has none."""
    replacing: bool = False
    """The references are measured anew."""
    accepting: bool = False
    """They are measured anew with a reason, so a slowdown is no fault."""


class Case(NamedTuple, Generic[CheckOptions]):
    """One case, after `for_each` has been expanded."""

    lane: str
    id: str
    written_id: str
    """The id without its item."""
    check: str
    spec: Spec
    location: Location
    subjects: Mapping[Role, Subject]
    options: CheckOptions
    """The keys that only its check has."""
    description: str | None = None
    invariants: tuple[str, ...] = ()
    stands_for: tuple[str, ...] | None = None
    """The ids by which the contract lists it, if not by its own."""
    tags: tuple[str, ...] = ()
    requires: Requires | None = None
    after: tuple[str, ...] = ()
    expect_fail: str | None = None
    allow_unchecked: bool = False
    store: bool = True
    waiver: Waiver | None = None
    listed_items: tuple[str, ...] = ()
    item_globs: tuple[str, ...] = ()
    """The globs of its `for_each`. `listed_items` has a `for_each` that is a list."""
    item: str | None = None
    problem: str | None = None
    """Why `for_each` gave no items, or `golden` no path, if it didn't."""
    golden: Golden | None = None

    @property
    def entry_id(self) -> str:
        """The id of its entry in the pin. The items of a glob share one if their goldens are the whole record."""
        if self.golden and self.item_globs and not self.golden.frozen:
            return self.written_id
        return self.id

    @property
    def subject(self) -> Subject:
        return self.subjects[Role.OWN]

    @property
    def second(self) -> Subject | None:
        return self.subjects.get(Role.SECOND)

    @property
    def invariant(self) -> str | None:
        """Its invariants in one text, as reports and pins have them."""
        return ", ".join(self.invariants) or None

    @property
    def address(self) -> str:
        return f"{self.lane}:{self.id}"

    @property
    def is_waived(self) -> bool:
        """Whether it has a waiver that hasn't run out. On a pinned case, that counts only once it is recorded."""
        return self.waiver is not None and self.waiver.lasts

    def runs(self) -> list[RunSpec]:
        """The runs of its subjects, and all that they need."""
        runs = [subject.run for subject in self.subjects.values() if subject.run]
        for run in runs:
            runs += [need for need in run.needs if all(need.name != known.name for known in runs)]
        return runs

    def answers_to(self, name: str) -> bool:
        return name in (self.id, self.written_id)


class Lane(NamedTuple):
    name: str
    folder: str
    spec_file: str
    spec: Spec
    """The lane's own keys: everything but `cases`."""
    cases: tuple[Case, ...]
    contract: str
    meta: Mapping[str, Any] = EMPTY
    tags: tuple[str, ...] = ()
    requires: Requires | None = None
    frozen: bool = False
    opt_in: bool = False
    review: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    controls: tuple[Control, ...] = ()
    paths: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    variant: str | None = None
    """The chosen one, if the lane has any."""

    @property
    def contract_file(self) -> str:
        return f"{self.folder}/contract.md"


NEW = "new"


class CaseResult(NamedTuple):
    case_id: str
    check: str
    status: Status
    location: Location
    divergence: str | None = None
    details: Mapping[str, Any] = EMPTY
    cause: Cause | None = None
    next_step: str | None = None
    warnings: tuple[str, ...] = ()
    kept: Mapping[str, str] = EMPTY
    """Where the whole `output` and the `lane_out` folder of a red case lie, from the root."""
    seconds: float = 0.0
    invariant: str | None = None
    description: str | None = None
    unchecked: tuple[str, ...] = ()
    """What the case could not check."""
    waiver: Waiver | None = None
    """The waiver that keeps this result from counting."""
    change: str | None = None
    """If the output is not the expected one: a key that like changes share. Under `pin`, NEW if none is pinned."""
    command: str | None = None
    """For a red: a line for a shell that executes the case's run, from the root."""
    scores: tuple[Score, ...] = ()
    remark: str | None = None
    """A few words of its check that reports show after the scores, such as the outcome of a race."""


class Problem(NamedTuple):
    """A fault that belongs to no execution: a stale pin, a contract that disagrees, a dirty tree."""

    lane: str | None
    message: str
    location: Location
    next_step: str | None = None


class LaneResult(NamedTuple):
    lane: str
    cases: tuple[CaseResult, ...]
    warnings: tuple[str, ...] = ()
    review: tuple[str, ...] = ()
    contract: str = ""
    pin_sha256: str | None = None


class Report(NamedTuple):
    """All that a run, a verification or a merge found."""

    exit_code: int
    lanes: tuple[LaneResult, ...]
    problems: tuple[Problem, ...] = ()
    left_out: tuple[str, ...] = ()
    """Lanes of the project that `verify` did not run."""
    warnings: tuple[str, ...] = ()
    seconds: float = 0.0
    shard: Mapping[str, Any] | None = None
    invocation: Invocation = Invocation()
    """For the step of a red case that has none of its own. Whoever prints the report sets it, and JSON omits it."""

    @property
    def interrupted(self) -> bool:
        return self.exit_code > 128

    def results(self) -> Iterator[tuple[str, CaseResult]]:
        """Each case's result, with the name of its lane."""
        return ((lane.lane, case) for lane in self.lanes for case in lane.cases)

    def counts(self) -> Counter[Status]:
        return Counter(case.status for _, case in self.results())


def statuses_that_count(lanes: Iterable[LaneResult]) -> set[Status]:
    return {case.status for lane in lanes for case in lane.cases if not case.waiver}


def exit_code_of(statuses: set[Status], *, allow_infra: bool, problems: bool = False) -> int:
    """1 if anything is red or every case was skipped; otherwise 75 if a case is infra; otherwise 0."""
    if problems or any(status.red for status in statuses) or statuses == {Status.SKIPPED}:
        return 1
    if Status.INFRA in statuses and not allow_infra:
        return EXIT_INFRA
    return 0
