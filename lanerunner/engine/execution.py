"""One execution of a run, from the start of its command to what its cases will read."""

import threading
import time
from collections.abc import Callable, Hashable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from lanerunner.engine import capture
from lanerunner.engine.commands import failure_of, not_started
from lanerunner.engine.listener import Events, Source
from lanerunner.engine.plan import Run
from lanerunner.errors import CaseFailure
from lanerunner.files.places import Places
from lanerunner.process.spawn import Command, Observation, StartError, observe

if TYPE_CHECKING:
    from lanerunner.budget.programs import ProgramLog
    from lanerunner.budget.records import Measurement
    from lanerunner.budget.sampler import Sampler
    from lanerunner.engine.answers import Answers, CallCounts
    from lanerunner.engine.calls import Job
    from lanerunner.engine.services import Serving
else:  # a named tuple compiles a quoted annotation, and the first compilation in a process takes over a millisecond
    Job = Serving = ProgramLog = Measurement = CallCounts = object


class Prepared(NamedTuple):
    """An execution that is ready to start: its folder is made, its needs are met and its services are ready."""

    run: Run
    places: Places
    command: Command
    services: tuple[Serving, ...] = ()
    job: Job | None = None
    programs: ProgramLog | None = None


class Execution(NamedTuple):
    places: Places
    observation: Observation | None = None
    failure: CaseFailure | None = None
    captured: Mapping[Hashable, Any] = MappingProxyType({})
    """For each watched subject its documents, for each snapshot what it saw; or the failure that it met."""
    measurement: Measurement | None = None
    calls: CallCounts | None = None

    @property
    def folder(self) -> str:
        return self.places.variables["LANE_OUT"]

    @property
    def timed_out(self) -> bool:
        return self.observation is not None and self.observation.stopped_by == "timeout"

    def result(self, key: Hashable) -> Any:
        """What was captured under this key. Raises the failure that capturing it met."""
        value = self.captured[key]
        if isinstance(value, CaseFailure):
            raise value
        return value


def perform(prepared: Prepared, scratch: str, halt: threading.Event, listener: Events, *, measure: bool) -> Execution:
    """Runs a prepared command to its end, and captures the files and snapshots that its cases will read."""
    run, places, _, services, job, _ = prepared
    stamps = capture.stamps_before(run.watched, places)
    captured: dict[Hashable, Any] = {}
    for task, snapshot in run.snapshots:
        captured[task, "before"] = _or_failure(snapshot.before, places)
    sampler = answers = calls = None
    if measure:
        sampler = _sampler_for(prepared)
    if job:
        answers = _answers_of(prepared, job, scratch)
    observation = _observed(prepared, scratch, halt, listener, sampler, answers)
    if answers:
        observation, failure = answers.concluded(observation)
        calls = answers.counts()
    else:
        failure = failure_of(run.spec, observation)
    for serving in services:  # a service's crash explains whatever the run did
        failure = serving.crash(patient=failure is not None) or failure
    if failure is None:
        for files in run.watched:
            captured[files] = _or_failure(capture.written, files, places, stamps, scratch, shared=run.needed)
        for task, snapshot in run.snapshots:
            captured[task, "after"] = _or_failure(snapshot.after, places)
    measurement = sampler.measurement if sampler else None
    return Execution(places, observation, failure, captured, measurement, calls)


def _answers_of(prepared: Prepared, job: Job, scratch: str) -> "Answers":
    from lanerunner.engine.answers import Answers

    return Answers(prepared.run, job, prepared.places, scratch)


def _sampler_for(prepared: Prepared) -> "Sampler":
    from lanerunner.budget.sampler import Sampler

    served = {process.pid for serving in prepared.services for process in serving.process.members()}
    return Sampler(served, prepared.programs)


def _observed(
    prepared: Prepared,
    scratch: str,
    halt: threading.Event,
    listener: Events,
    sampler: "Sampler | None",
    answers: "Answers | None",
) -> Observation:
    run, places, command, services, job, _ = prepared
    source = Source(run.lane, run.label, places.variables["LANE_OUT"])

    def tell(stream: str, chunk: bytes) -> None:
        if answers and job and stream == "stdout":
            is_small = len(chunk) < 4096
            chunk = answers.receive(chunk)
            if job.rows:
                rows = answers.progress()
                listener.progress(source, rows)
                if is_small and rows.done < rows.total:
                    time.sleep(0.002)  # quick rows gather in the pipe, and don't wake this thread one by one
        if chunk and listener.wants_output:
            listener.output(source, stream, chunk)

    if listener.wants_output or job:
        command = command._replace(on_output=tell)
    counted = []
    if run.measured:
        counted = [serving.process for serving in services]
    try:
        return observe(command, scratch, halt, services=counted, sampler=sampler)
    except StartError as error:
        raise not_started(run.spec, command, error) from None
    finally:
        if listener.wants_output:
            listener.output(source, "stdout", b"")
            listener.output(source, "stderr", b"")


def _or_failure(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Calls a function, and returns its failure if it fails: that must not fail the cases that read another subject."""
    try:
        return function(*arguments, **options)
    except CaseFailure as failure:
        return failure
