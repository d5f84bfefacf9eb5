"""The interface between a check and the engine."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol

from lanerunner.checks.common.rules import Rules
from lanerunner.errors import NoVerdict
from lanerunner.files.blob import Blob, Document
from lanerunner.files.cache import Cache
from lanerunner.files.places import Matches, Places
from lanerunner.lane import EMPTY, Role, Subject
from lanerunner.model import Case, Cause, CheckOptions, Location, Spec, Status
from lanerunner.views.contents import Part
from lanerunner.views.view import View

if TYPE_CHECKING:
    from lanerunner.checks.common.reads import Read
    from lanerunner.masking.needles import Needle
    from lanerunner.timing.race import Clock, Race
    from lanerunner.timing.records import Calibration, Measurement, Reference

Complaints = Iterable[tuple[tuple[str | int, ...], str]]
"""Mistakes in a case that its schema can't express: the keys that lead to each, and a message."""

Details = Mapping[str, Any]
"""What a check says of a case, in a report or in the pin. Only that check reads it."""


class Attempt(NamedTuple):
    """Names one execution of a run. Cases that ask for the same one share it."""

    number: int = 0
    settings: tuple[tuple[str, int], ...] = ()
    """A setting for each factor that `vary` changes."""


FIRST = Attempt()


class Snapshot(NamedTuple):
    """Looks at the file system just before an execution and just after it, when no other case has touched it."""

    before: Callable[[Places], Any]
    after: Callable[[Places], Any]
    alone: bool
    """Whether it looks where other runs may write."""


class Demands(NamedTuple):
    """What a case needs beyond the first execution of its run."""

    measured: bool = False
    repeats: bool = False
    """The judge asks for further attempts."""
    digested: bool = False
    """The case's output goes into the pin, so `pin` makes sure that it is stable."""
    snapshot: Snapshot | None = None
    counts_errors: bool = False
    """A row of `each` with an `error` is a row like any other to it, and no crash."""


class Races(Protocol):
    """How a judge times today's code against another commit. Each method raises NoVerdict where it can't."""

    against: str | None
    """`--against` as it was typed."""
    against_commit: str | None
    reference_too: bool
    """`--against` adds a commit to the reference commit, and doesn't replace it."""
    settle: bool
    accepting: bool
    """The reference is being replaced, with a reason, so a slowdown is no fault."""
    strict: bool

    def reference_commit(self, *, as_measured: bool = False) -> str | None:
        """None if the reference isn't committed. With `as_measured`, it must hold the code that was measured."""

    def accepted_since(self, commit: str) -> tuple[str, str] | None:
        """The reference commit and its reason, if it has one and lies outside that commit's history."""

    def stale_build(self, commit: str) -> str | None:
        """After a race with that commit: a warning, if the checkout seems to hold an old build."""

    def race(
        self, commit: str, limit: float, clock: "Clock", most: int, read: Callable[["Evidence"], float] | None
    ) -> "Race":
        """Rounds until the ratio is clearly on one side of `limit`, or `most`. `read` gives a reported time."""


class Evidence(Protocol):
    """All that a judge may know. Without an `attempt`, a subject is that of the execution under judgement."""

    cache: Cache

    @property
    def places(self) -> Places: ...

    def documents(self, role: Role = Role.OWN, attempt: Attempt | None = None) -> list[Document]: ...

    def views(self, role: Role = Role.OWN, attempt: Attempt | None = None, *, data: bool = False) -> list[View]: ...

    def file(self, path: str) -> Document | None:
        """A file beside the subjects, by its absolute path; None if there is none."""

    def real_path(self, path: str) -> str: ...

    def glob(self, patterns: Iterable[str]) -> Matches: ...

    def obstacle(self, factor: str) -> str | None:
        """Why a factor of `vary` can't be applied here, if it can't."""

    def snapshots(self) -> tuple[Any, Any]: ...

    def measurement(self) -> "Measurement": ...

    def timed_out(self) -> bool: ...

    def left_running(self) -> Iterable[str]:
        """The programs that the run left in the background."""

    def races(self) -> Races | None: ...

    def reference(self) -> "Reference | None": ...

    def calibration(self) -> "Calibration": ...

    def pinned(self) -> Details:
        """The `details` of the case's entry. Raises NotPinned."""

    def pinned_digest(self) -> str: ...

    def pinned_output(self, digest: str) -> bytes | None: ...

    def pinned_parts(self) -> list[Part]:
        """The files, members or image that are stored beside the pinned output."""


class Verdict(NamedTuple):
    """A judge returns one, or raises a CaseFailure where it has only a message."""

    status: Status = Status.PASS
    message: str | None = None
    next_step: str | None = None
    details: Details = EMPTY
    """For the report."""
    pinned: Details = EMPTY
    """The `details` that the case's entry would have if it were pinned now."""
    output: Blob | None = None
    """The bytes behind the digest."""
    location: Location | None = None
    warnings: tuple[str, ...] = ()
    cause: Cause = Cause.CHECK
    repinnable: bool = False
    """Its only fault is that the pin holds something else, or nothing. To `pin` it is a pass."""
    differing: Attempt | None = None
    """The execution that differs from the first, whose folder is then named too."""


class Bound(NamedTuple):
    """A limit on a number, to hold against those that the contract states."""

    sign: str
    """One of `<`, `<=`, `=`, `>=` and `>`."""
    value: float
    written: str
    is_time: bool = False
    """A limit in seconds on the run's time."""


class Move(NamedTuple):
    """One change to the `details` of a pinned entry."""

    text: str
    needs_reason: bool = True
    optional: bool = False
    """`verify` accepts a pin that hasn't made this move."""


class Figure(NamedTuple):
    """A chart or drawing for the HTML report: one of `reports/templates/figures/`, and its values."""

    template: str
    values: Mapping[str, Any]


class Check(NamedTuple, Generic[CheckOptions]):
    summary: str
    schema: Rules
    parse: Callable[[Spec], CheckOptions]
    """From a validated case to the check's own keys, which become `case.options`."""
    judge: Callable[[Case[CheckOptions], Evidence], Verdict]
    complaints: Callable[[Case[CheckOptions]], Complaints] = lambda case: ()
    demands: Callable[[Case[CheckOptions]], Demands] = lambda case: Demands()
    second_subject: str | None = None
    """The key that may hold a subject and view of its own."""
    inputs: Callable[[Case[CheckOptions], Places], Iterable[str]] = lambda case, places: ()
    """The oracle, schema and manifest files that the case reads, whose digests go into the pin."""
    reads: Callable[[Case[CheckOptions], Places], Iterable["Read"]] = lambda case, places: ()
    """The other files that its own keys lead to, for `verify` and `--changed`."""
    hides: Callable[[Case[CheckOptions], Evidence], Iterable["Needle"]] | None = None
    """Texts that no report of the lane may show."""
    alike: Callable[[Case[CheckOptions], Evidence, Blob], bool] = lambda case, evidence, output: False
    """Whether an execution would hold if this other output were pinned, though their bytes differ."""
    bounds: Callable[[Case[CheckOptions]], Iterable[Bound]] = lambda case: ()
    moves: Callable[[Details | None, Details], Iterable[Move]] = lambda old, new: ()
    """How an entry's `details` change, but for the output's digest. `old` is None for a new entry."""
    score: Callable[[Details], str | None] = lambda details: None
    """A few words that reports show beside the case, also when it is green."""
    figures: Callable[[Details], Iterable[Figure]] = lambda details: ()
    measured: Callable[[Details], "Measurement"] | None = None
    """For a check whose cases have a reference: what a pass would make it."""


def files_at_rest(subject: Subject | None, places: Places) -> list[str]:
    """The files of a subject that no run writes."""
    if subject is None or not subject.at_rest:
        return []
    return [places.path(subject.file)] if subject.file else places.glob(subject.patterns).paths


def refuse_empty(case: Case[Any], documents: list[Document]) -> None:
    if not any(document.blob.size for document in documents) and not case.subject.allow_empty:
        names = documents[0].name if len(documents) == 1 else f"each of {len(documents)} files"
        raise NoVerdict(f"{names} is empty, and no bytes prove nothing", "if that is right, add `allow_empty: true`")


def named(view: View, subject: Subject, findings: Iterable[str]) -> list[str]:
    """Findings with the file that they are about, where the subject has several."""
    return [f"{view.name}: {finding}" if subject.files else finding for finding in findings]


def options_from(kind: type[CheckOptions], spec: Spec) -> CheckOptions:
    """A named tuple whose fields are the case's keys of the same names."""
    fields: tuple[str, ...] = kind._fields  # type: ignore[attr-defined]
    return kind(**{key: spec[key] for key in fields if key in spec})
