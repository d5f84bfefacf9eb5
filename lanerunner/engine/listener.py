"""What the engine tells of a run while it lasts."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from lanerunner.masking.sinks import Sinks
from lanerunner.model import Case, CaseResult, Lane


class Source(NamedTuple):
    """One execution of a run."""

    lane: Lane
    label: str
    folder: str
    """Its $LANE_OUT, which no other execution has."""


class RowProgress(NamedTuple):
    """How far a run with `each` has come."""

    done: int
    total: int
    score: float | None
    seconds_left: float | None


class Listener:
    """Follows a run. All that the engine gives it is masked."""

    wants_output = False

    def started(self, case: Case) -> None:
        """This and `finished` are called one at a time."""

    def finished(self, case: Case, result: CaseResult) -> None:
        """The result has its status and score. Its messages come with the report, when all needles are known."""

    def printed(self, source: Source, lines: list[str]) -> None:
        """If `wants_output`: what a command prints, on any thread."""

    def progress(self, source: Source, rows: RowProgress) -> None:
        """How many rows of an `each` are answered, on any thread."""

    def noted(self, case: Case, note: str) -> None:
        """How far a case's race has come, in lanerunner's own words."""


class Secrets(Protocol):
    """What `Events` needs of the project's secrets, which lie above it in `engine/masking.py`."""

    def sinks(self, lane: Lane) -> Sinks: ...

    def saw_environment(self, variables: Mapping[str, str]) -> None: ...

    def files_may_have_changed(self) -> None: ...


class Events:
    """Takes what happens in the engine as it is, and tells a listener of it through the lane's text sink."""

    def __init__(self, listener: Listener, secrets: Secrets) -> None:
        self._listener, self._secrets = listener, secrets
        self._streams: dict[tuple[str, str], Callable[[bytes], list[str]]] = {}
        self.wants_output = listener.wants_output

    def started(self, case: Case) -> None:
        self._listener.started(case)

    def progress(self, source: Source, rows: RowProgress) -> None:
        self._listener.progress(source, rows)

    def noted(self, case: Case, note: str) -> None:
        self._listener.noted(case, note)

    def environment(self, variables: Mapping[str, str]) -> None:
        """The variables that a run sets for a command, any of which may be a secret."""
        self._secrets.saw_environment(variables)

    def output(self, source: Source, stream: str, chunk: bytes) -> None:
        """What a command prints, on any thread. An empty chunk ends the stream."""
        key = source.folder, stream
        if key not in self._streams:
            if not chunk:
                return
            self._secrets.files_may_have_changed()
            self._streams[key] = self._secrets.sinks(source.lane).text.stream()
        feed = self._streams[key]
        if not chunk:
            del self._streams[key]
        lines = feed(chunk)
        if lines:
            self._listener.printed(source, lines)

    def ended(self, lane: Lane, case: Case, result: CaseResult) -> None:
        """Tells of a result. Only its scores and remark are shown so early."""
        brief = result._replace(divergence=None, next_step=None, warnings=(), description=None, details={})
        if result.remark or result.unchecked:
            sink = self._secrets.sinks(lane).text
            brief = sink.hide_details(brief)._replace(unchecked=sink.hide_output(result.unchecked))
        self._listener.finished(case, brief)
