"""The interface between a check and the engine."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from lanerunner.checks.common.rules import Rules
from lanerunner.errors import NoVerdict
from lanerunner.files.blob import Blob, Document
from lanerunner.files.cache import Cache
from lanerunner.files.places import Places, in_lane_out
from lanerunner.model import EMPTY, Case, Location, Spec, Status
from lanerunner.timing.records import Calibration, Measurement, Reference
from lanerunner.views.view import View

if TYPE_CHECKING:
    from lanerunner.masking.needles import Needle

Complaints = Iterable[tuple[tuple[str | int, ...], str]]
"""Mistakes in a case that its schema can't express: the keys that lead to each, and a message."""


class Attempt(NamedTuple):
    """Names one execution of a run. Cases that ask for the same one share it."""

    number: int = 0
    settings: tuple[tuple[str, int], ...] = ()
    """A setting for each factor that `vary` changes."""


FIRST = Attempt()


class Survey(NamedTuple):
    """Looks at the file system just before an execution and just after it, when no other case has touched it."""

    before: Callable[[Places], Any]
    after: Callable[[Places], Any]
    alone: bool
    """Whether it looks where other runs may write."""


class Plan(NamedTuple):
    """What a case needs beyond the first execution of its run."""

    measured: bool = False
    repeats: bool = False
    """The judge asks for further attempts."""
    digested: bool = False
    """The case's output goes into the pin, so `pin` makes sure that it is stable."""
    survey: Survey | None = None


class Evidence(Protocol):
    """All that a judge may know. `role` is "" for the case's own subject, else the key that holds a second one."""

    cache: Cache
    repinning: bool

    @property
    def places(self) -> Places: ...

    def documents(self, role: str = "", attempt: Attempt = FIRST) -> list[Document]: ...
    def views(self, role: str = "", attempt: Attempt = FIRST, *, data: bool = False) -> list[View]: ...
    def surveyed(self) -> tuple[Any, Any]: ...
    def measurement(self) -> Measurement: ...
    def timed_out(self) -> bool: ...
    def reference(self) -> Reference | None: ...
    def calibration(self) -> Calibration: ...
    def pinned_digest(self) -> str: ...
    def pinned_output(self, digest: str) -> bytes | None: ...


class Verdict(NamedTuple):
    """A judge returns one, or raises a CaseFailure where it has only a message."""

    status: Status = Status.PASS
    message: str | None = None
    next_step: str | None = None
    details: Mapping[str, Any] = EMPTY
    """For the report."""
    pinned: Mapping[str, Any] = EMPTY
    """The `details` of the case's entry in the pin."""
    output: Blob | None = None
    """The bytes behind the digest."""
    location: Location | None = None
    warnings: tuple[str, ...] = ()


class Check(NamedTuple):
    summary: str
    schema: Rules
    judge: Callable[[Case, Evidence], Verdict]
    complaints: Callable[[Spec], Complaints] = lambda spec: ()
    plan: Callable[[Spec], Plan] = lambda spec: Plan()
    second_subject: str | None = None
    """The key that may hold a subject and view of its own."""
    inputs: Callable[[Spec, Places], Iterable[str]] = lambda spec, places: ()
    """The oracle, schema and manifest files that the case reads, whose digests go into the pin."""
    hides: Callable[[Case, Evidence], Iterable["Needle"]] | None = None
    """Texts that no report of the lane may show."""


def subjects_of(spec: Spec, check: Check) -> dict[str, Spec]:
    """A case's subjects by role."""
    second = spec.get(check.second_subject or "")
    return {"": spec, check.second_subject or "": second} if isinstance(second, dict) else {"": spec}


def patterns_of(subject: Spec) -> list[str]:
    return [subject["file"]] if "file" in subject else subject.get("files", [])


def files_at_rest(subject: Any, places: Places) -> list[str]:
    """The files of a subject that no run writes."""
    if not isinstance(subject, dict) or "run" in subject or any(map(in_lane_out, patterns_of(subject))):
        return []
    return [places.path(subject["file"])] if "file" in subject else places.glob(subject["files"]).paths


def refuse_empty(case: Case, documents: list[Document]) -> None:
    if not any(document.blob.size for document in documents) and not case.spec.get("allow_empty"):
        names = documents[0].name if len(documents) == 1 else f"each of {len(documents)} files"
        raise NoVerdict(f"{names} is empty, and no bytes prove nothing", "if that is right, add `allow_empty: true`")


def named(view: View, spec: Spec, findings: Iterable[str]) -> list[str]:
    """Findings with the file that they are about, where the subject has several."""
    return [f"{view.name}: {finding}" if "files" in spec else finding for finding in findings]
