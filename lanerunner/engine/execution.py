"""One execution of a run, from the start of its command to what its cases will read."""

import threading
import time
from collections.abc import Callable, Hashable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from lanerunner.engine import capture
from lanerunner.engine.commands import failure_of, not_started
from lanerunner.engine.listener import Listener, Source
from lanerunner.engine.plan import Run
from lanerunner.errors import CaseFailure
from lanerunner.files.places import Places
from lanerunner.process.spawn import Command, Observation, StartError, observe

if TYPE_CHECKING:
    from lanerunner.engine.calls import Job
    from lanerunner.engine.services import Serving
    from lanerunner.process.profiler import Profiler
else:  # a named tuple compiles a quoted annotation, and the first compilation in a process takes over a millisecond
    Job = Serving = Profiler = object


class Prepared(NamedTuple):
    """All but the start: the folder is made, the needs are met and the services are ready."""

    run: Run
    places: Places
    command: Command
    services: tuple[Serving, ...] = ()
    job: Job | None = None
    profiler: Profiler | None = None


class Execution(NamedTuple):
    places: Places
    observation: Observation | None = None
    failure: CaseFailure | None = None
    found: Mapping[Hashable, Any] = MappingProxyType({})
    """For each watched subject its documents, for each snapshot what it saw; or the failure that it met."""

    @property
    def folder(self) -> str:
        return self.places.variables["LANE_OUT"]

    @property
    def timed_out(self) -> bool:
        return self.observation is not None and self.observation.stopped_by == "timeout"

    def result(self, key: Hashable) -> Any:
        if isinstance(found := self.found[key], CaseFailure):
            raise found
        return found


def perform(prepared: Prepared, scratch: str, halt: threading.Event, listener: Listener, *, measure: bool) -> Execution:
    run, places, _, services, job, _ = prepared
    stamps = capture.stamps_before(run.watched, places)
    found: dict[Hashable, Any] = {(task, "before"): _or_failure(look.before, places) for task, look in run.snapshots}
    observation = _observed(prepared, scratch, halt, listener, measure)
    if job:
        from lanerunner.engine.calls import concluded

        observation, failure = concluded(run.spec, job, observation, scratch)
    else:
        failure = failure_of(run.spec, observation)
    for serving in services:  # a service's crash explains whatever the run did
        failure = serving.crash(patient=failure is not None) or failure
    if failure is None:
        for files in run.watched:
            found[files] = _or_failure(capture.written, files, places, stamps, scratch, shared=run.needed)
        for task, look in run.snapshots:
            found[task, "after"] = _or_failure(look.after, places)
    return Execution(places, observation, failure, found)


def _observed(
    prepared: Prepared, scratch: str, halt: threading.Event, listener: Listener, measure: bool
) -> Observation:
    run, places, command, services, job, profiler = prepared
    source, answered = Source(run.lane, run.label, places.variables["LANE_OUT"]), 0

    def tell(stream: str, chunk: bytes) -> None:
        nonlocal answered
        if listener.wants_output:
            listener.output(source, stream, chunk)
        if job and job.rows and stream == "stdout":
            answered += chunk.count(b"\n")
            listener.progress(source, answered, job.rows)
            if len(chunk) < 4096 and answered < job.rows:
                time.sleep(0.002)  # quick rows gather in the pipe, and don't wake this thread one by one

    if listener.wants_output or job:
        command = command._replace(on_output=tell)
    counted = [serving.process for serving in services] if run.measured else ()
    try:
        return observe(command, scratch, halt, measure=measure, services=counted, profiler=profiler)
    except StartError as error:
        raise not_started(run.spec, command, error) from None
    finally:
        for stream in ("stdout", "stderr") if listener.wants_output else ():
            listener.output(source, stream, b"")


def _or_failure(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """A failure to read one subject must not fail the cases that read another."""
    try:
        return function(*arguments, **options)
    except CaseFailure as failure:
        return failure
