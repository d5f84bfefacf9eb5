"""The interface between a check and the engine."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol

from lanerunner.checks.common.rules import Rules
from lanerunner.data.views.contents import Part
from lanerunner.data.views.view import View
from lanerunner.errors import NotPinned, NoVerdict
from lanerunner.files.blob import Blob, Document
from lanerunner.files.cache import Cache
from lanerunner.files.places import Places
from lanerunner.lane import EMPTY, Role, Subject
from lanerunner.model import Case, Cause, CheckOptions, Location, RaceFlags, Score, Spec, Status, Unchecked, Waiver

if TYPE_CHECKING:
    from lanerunner.budget.racing import CaseRaces
    from lanerunner.budget.records import Calibration, Measurement, Reference
    from lanerunner.checks.common.reads import Read
    from lanerunner.masking.needles import Needle

Complaints = Iterable[tuple[tuple[str | int, ...], str]]
"""Mistakes in a case that its schema can't express: the keys that lead to each, and a message."""

Details = Mapping[str, Any]
"""What a check says of a case, in a report or in the pin. Only that check reads it."""


class Attempt(NamedTuple):
    """Names one execution of a run. Cases that ask for the same one share it."""

    number: int = 0
    settings: tuple[tuple[str, int], ...] = ()
    """A setting for each factor that `vary` changes."""
    purpose: str = ""
    """What it is for, if it is no repeat of the case's own. Each purpose counts its executions apart."""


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
    needs_copy: bool = False
    """It has a tolerance, which needs the pinned output and not just its digest."""
    noisy: bool = False
    """Its executions may differ, and its judge takes those that `pin` records."""
    counts_errors: bool = False
    """A row of `each` with an `error` is a row like any other to it, and no crash."""


TimeReader = Callable[["Evidence"], tuple[float, frozenset[str]]]
"""Gives the seconds that an execution reports, and the paths at which it does."""


class Evidence(Protocol):
    """All that a judge may know. Without an `attempt`, a subject is that of the execution under judgement."""

    cache: Cache
    pinning: bool
    """Whether `pin` is to record the verdict."""

    @property
    def places(self) -> Places: ...

    def advised(self, command: str, *names: str) -> str:
        """A lanerunner command for this project and variant, to put in a next step."""

    def documents(self, role: Role = Role.OWN, attempt: Attempt | None = None) -> list[Document]: ...

    def views(self, role: Role = Role.OWN, attempt: Attempt | None = None, *, data: bool = False) -> list[View]: ...

    def add_unchecked(self, *gaps: Unchecked) -> None:
        """Notes what the judge could not check. The engine decides what that means for the verdict."""

    def file(self, path: str) -> Document | None:
        """A file beside the subjects, by its absolute path; None if there is none."""

    def tracked(self) -> set[str]:
        """The absolute paths of the files that git tracks; none outside a repository."""

    def obstacle(self, factor: str) -> str | None:
        """Why a factor of `vary` can't be applied here, if it can't."""

    def snapshots(self) -> tuple[Any, Any]: ...

    def measurement(self) -> "Measurement": ...

    def timed_out(self) -> bool: ...

    def left_running(self) -> Iterable[str]:
        """The programs that the run left in the background."""

    @property
    def race_flags(self) -> RaceFlags | None:
        """What the command asks of its races; None if it runs none."""

    def races(self, read: TimeReader | None) -> "CaseRaces": ...

    @property
    def reference_file(self) -> str: ...

    def stored_reference(self, *, may_be_damaged: bool) -> Details | None:
        """The case's entry in reference.json. A damaged file raises LanerunnerError, unless `may_be_damaged`."""

    def reference(self) -> "Reference | None": ...

    def calibration(self) -> "Calibration": ...

    def pinned(self) -> Details:
        """The `details` of the case's entry. Raises NotPinned."""

    def pinned_row_passes(self) -> Mapping[str, int]:
        """The `row_passes` that `pin` recorded. Raises NotPinned."""

    def pinned_answers(self) -> Mapping[str, str]:
        """The `answers` of the verdict that was pinned, if this checkout has kept them."""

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
    """Notices that leave the verdict sound."""
    unchecked: tuple[Unchecked, ...] = ()
    """Set by the engine, from `Evidence.add_unchecked`."""
    cause: Cause = Cause.CHECK
    only_pin_differs: bool = False
    """Its only fault is that the pin holds something else, or nothing."""
    differing: Attempt | None = None
    """The execution that differs from the first, whose folder is then named too."""
    waiver: Waiver | None = None
    """Set by the engine, if the verdict doesn't count."""
    change: str | None = None
    """The `change_key` of the expected output and this one, by which reports show like changes once."""
    scores: tuple[Score, ...] = ()
    row_passes: Mapping[str, int] = EMPTY
    """For `pin` to record of noisy rows: in how many executions each passed, by a digest of its key."""
    answers: Mapping[str, str] = EMPTY
    """For `pin` to keep outside git: what the passing rows answered, by the same digests."""

    def as_unpinned(self, failure: NotPinned) -> "Verdict":
        """Makes this the `error` of a case that has nothing pinned to be compared with."""
        return self._replace(
            status=Status.ERROR,
            message=str(failure),
            next_step=failure.next_step,
            cause=Cause.PIN,
            only_pin_differs=True,
        )


class Bound(NamedTuple):
    """A limit on a number, to hold against those that the contract states, and for `history`."""

    sign: str
    """One of `<`, `<=`, `=`, `>=` and `>`."""
    value: float
    written: str
    is_time: bool = False
    """A limit in seconds on the run's time."""
    subject: str = ""
    """The number that it limits, under the name that its score has. Empty if `written` says all."""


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
    pins_bytes: bool = False
    """Its pinned output is the bytes of its view, and not a value made from them. For `files`, only their digests."""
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
    remark: Callable[[Details], str | None] = lambda details: None
    """A few words that reports show beside the case, also when it is green."""
    row_screen: Callable[[Case[CheckOptions], Places], Callable[[Any], None] | None] = lambda case, places: None
    """Makes a function that sees each row of `each` before any is run, and raises a CaseFailure at an unusable one."""
    row_test: Callable[[Case[CheckOptions], Places], Callable[[Any], bool] | None] = lambda case, places: None
    """Makes a function that says whether one line of the run's answers passes, for the running score."""
    figures: Callable[[Details], Iterable[Figure]] = lambda details: ()
    measured: Callable[[Details], "Measurement"] | None = None
    """For a check whose cases have a reference: the measurement in a verdict's `details`, for `pin` to record."""


def files_at_rest(subject: Subject | None, places: Places) -> list[str]:
    """The files of a subject that no run writes."""
    if subject is None or not subject.at_rest:
        return []
    if subject.file:
        return [places.path(subject.file)]
    return places.glob(subject.patterns).paths


def name_of_all(files: Sequence[Document | View]) -> str:
    """Names a subject's files in a message about each of them."""
    if len(files) == 1:
        return files[0].name
    return f"each of {len(files)} files"


def refuse_empty(case: Case[Any], documents: list[Document]) -> None:
    """Raises NoVerdict if the subject has no bytes, unless the case allows that."""
    if not any(document.blob.size for document in documents) and not case.subject.allow_empty:
        names = name_of_all(documents)
        raise NoVerdict(f"{names} is empty, so there is nothing to check", "if that is right, add `allow_empty: true`")


def unsearched_links(patterns: Sequence[str] | None, places: Places, base: str | None = None) -> Iterator[Unchecked]:
    """Gives a gap for each linked folder that these globs pass over, and where a forbidden thing could thus hide."""
    for link in places.skipped_links(patterns or (), base):
        name = places.name(link)
        step = f"to search it, add a glob that starts with {name}/; to leave it out, add a `!` glob for it"
        yield Unchecked(f"{name} is a link to a folder, which `**` doesn't follow", step)


def named(view: View, subject: Subject, findings: Iterable[str]) -> list[str]:
    """Puts the file's name before each finding, if the subject is a set of files."""
    if not subject.files:
        return list(findings)
    return [f"{view.name}: {finding}" for finding in findings]


def options_from(kind: type[CheckOptions], spec: Spec) -> CheckOptions:
    """A named tuple whose fields are the case's keys of the same names."""
    fields: tuple[str, ...] = kind._fields  # type: ignore[attr-defined]
    return kind(**{key: spec[key] for key in fields if key in spec})
