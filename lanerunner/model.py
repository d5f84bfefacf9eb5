"""The values that pass between the layers: Project, Lane, Case, CaseResult, Report.

They are named tuples, which are immutable and cost a fifth of a dataclass at start-up.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self

from lanerunner.lane import EMPTY, Control, Requires, Role, RunSpec, Subject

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


class Settings(NamedTuple):
    """What a project has beside the fields of its tuple."""

    lane_globs: tuple[str, ...] = ()
    scratch: str | None = None
    defaults: Spec = EMPTY
    variant: str | None = None


class _ProjectFields(NamedTuple):
    root: Path
    lanes: str = "lanes"
    results: str = "results"
    jobs: int = 1
    setup: str | tuple[str, ...] | None = None
    python_path: tuple[str, ...] = ()
    """Folders put first on every command's PYTHONPATH; scratch trees have them."""


class Project(_ProjectFields):
    """A root and its settings. Folders are relative to the root.

    Programs may unpack the tuple, so it never grows: `settings` lies outside it.
    """

    settings = Settings()

    @property
    def state(self) -> Path:
        return self.root / STATE_FOLDER

    def with_settings(self, settings: Settings) -> Self:
        project = type(self)(*self)
        project.settings = settings
        return project

    def _replace(self, **changes: Any) -> Self:
        return super()._replace(**changes).with_settings(self.settings)


class CaseId(NamedTuple):
    """An id taken apart: `written[item]`. Pins and reports know a case only by its id."""

    written: str
    item: str | None = None

    @classmethod
    def parse(cls, case_id: str) -> "CaseId":
        written, bracket, item = case_id.partition("[")
        return cls(written, item.removesuffix("]") if bracket else None)

    def __str__(self) -> str:
        return self.written if self.item is None else f"{self.written}[{self.item}]"


class Waiver(NamedTuple):
    reason: str
    until: str
    """The last day on which it counts, as YYYY-MM-DD in UTC."""

    @property
    def lasts(self) -> bool:
        return time.strftime("%Y-%m-%d", time.gmtime()) <= self.until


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
    """The ids of the contract that it answers for, if not for its own."""
    tags: tuple[str, ...] = ()
    requires: Requires | None = None
    after: tuple[str, ...] = ()
    expect_fail: str | None = None
    store: bool = True
    waiver: Waiver | None = None
    listed_items: tuple[str, ...] = ()
    item_globs: tuple[str, ...] = ()
    """Its `for_each`, if that is a list or has globs."""
    item: str | None = None
    problem: str | None = None
    """Why `for_each` gave no items, if it didn't."""

    @property
    def subject(self) -> Subject:
        return self.subjects[Role.OWN]

    @property
    def second(self) -> Subject | None:
        return self.subjects.get(Role.SECOND)

    @property
    def invariant(self) -> str | None:
        """As reports and pins have it."""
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

    @property
    def waiver(self) -> Waiver | None:
        """The waiver that keeps this result from counting."""
        waived = None if self.status is Status.PASS else self.details.get("waived")
        return Waiver(waived["reason"], waived["until"]) if waived else None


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
    """1 outranks 75, and a run in which every case was skipped has earned nothing."""
    if problems or any(status.red for status in statuses) or statuses == {Status.SKIPPED}:
        return 1
    return EXIT_INFRA if Status.INFRA in statuses and not allow_infra else 0
