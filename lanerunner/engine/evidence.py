"""What one case's judge may ask for, gathered when it asks."""

import os
import shlex
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from lanerunner.checks.common.base import FIRST, Attempt, Details, Races
from lanerunner.engine import capture
from lanerunner.engine.execution import Execution
from lanerunner.engine.executions import Executions
from lanerunner.engine.plan import Task, Watched
from lanerunner.errors import Mismatch, NotPinned, NoVerdict
from lanerunner.files.blob import Blob, Document
from lanerunner.files.cache import Cache
from lanerunner.files.places import Matches, Places
from lanerunner.lane import Role
from lanerunner.pins.store import DamagedReference, PinStore
from lanerunner.process.spawn import Observation
from lanerunner.views.contents import SUFFIX, Part, unpacked
from lanerunner.views.view import View, input_cell, view_of
from lanerunner.views.warnings import unfetched_warnings, warnings_of

if TYPE_CHECKING:
    from lanerunner.timing.records import Calibration, Measurement, Reference


class CaseEvidence:
    """The evidence of one attempt. If `passive`, it starts nothing, and knows only the executions so far."""

    def __init__(
        self,
        task: Task,
        executions: Executions | None,
        store: PinStore,
        cache: Cache,
        attempt: Attempt = FIRST,
        *,
        passive: bool = False,
        races: Callable[["CaseEvidence"], Races] | None = None,
    ) -> None:
        self.task, self.executions, self.store, self.cache, self.attempt = task, executions, store, cache, attempt
        self._passive, self._races = passive, races
        self._given: Execution | None = None
        self.warnings: dict[str, None] = {}

    def of_attempt(self, attempt: Attempt, *, passive: bool = False) -> "CaseEvidence":
        return CaseEvidence(self.task, self.executions, self.store, self.cache, attempt, passive=passive)

    def of_execution(self, execution: Execution) -> "CaseEvidence":
        """The evidence of an execution of the case's run that the store doesn't keep."""
        evidence = self.of_attempt(self.attempt)
        evidence._given = execution
        return evidence

    @property
    def places(self) -> Places:
        return self.execution().places if Role.OWN in self.task.runs else self.task.places

    def execution(self, role: Role = Role.OWN, attempt: Attempt | None = None) -> Execution:
        """Raises the failure of a run that didn't end as it should."""
        name = attempt or self.attempt, self.store.project
        if self.executions is None or (self._passive and name not in self.executions.of(self.task.runs[role])):
            raise NoVerdict("its run was not executed")
        if name[0].settings and name not in self.executions.of(self.task.runs[role]):
            self.executions.variation.prepare(self.task.runs[role], *name)
        execution = self._given or self.executions.execute(self.task.runs[role], *name)
        if execution.failure:
            raise execution.failure
        subject = self.task.case.subjects[role]
        counted = self.task.demands.counts_errors and not subject.patterns and subject.stream != "stderr"
        if (spec := self.executions.plan.runs[self.task.runs[role]].spec).each and not counted:
            from lanerunner.engine.calls import failed_rows

            assert execution.observation
            if crash := failed_rows(spec, execution.observation):
                raise crash
        return execution

    def _observation(self, role: Role = Role.OWN, attempt: Attempt | None = None) -> Observation:
        observation = self.execution(role, attempt).observation
        assert observation is not None
        return observation

    def documents(self, role: Role = Role.OWN, attempt: Attempt | None = None) -> list[Document]:
        subject = self.task.case.subjects[role]
        if subject.at_rest:
            return capture.at_rest(Watched.of(subject), self.task.places)
        if subject.patterns:
            return list(self.execution(role, attempt).result(Watched.of(subject)))
        observation = self._observation(role, attempt)
        if subject.stream == "stderr":
            return [Document("stderr", observation.stderr)]
        assert self.executions and subject.run
        demands = self.task.demands
        if (
            subject.run.each
            and (demands.digested or demands.repeats)
            and not (demands.counts_errors or demands.measured)
        ):
            from lanerunner.engine.calls import without_times

            observation = observation._replace(stdout=without_times(observation.stdout, self.executions.scratch))
        if subject.stream == "all":
            return [Document("transcript", capture.transcript(observation, self.executions.scratch))]
        return [Document("stdout", observation.stdout)]

    def views(self, role: Role = Role.OWN, attempt: Attempt | None = None, *, data: bool = False) -> list[View]:
        subject, documents = self.task.case.subjects[role], self.documents(role, attempt)
        places = self.task.places if subject.at_rest else self.execution(role, attempt).places
        cell = input_cell(subject, places)
        if subject.at_rest:
            self.warnings |= dict.fromkeys(unfetched_warnings(documents))
        try:
            views = [view_of(document, subject.view, data=data, places=places, cell=cell) for document in documents]
        except Mismatch as mismatch:
            if role is Role.SECOND and subject.at_rest:  # a broken oracle says nothing of the subject
                message = f"{self.task.check.second_subject}: {mismatch}"
                raise NoVerdict(message, "mend that file, or say what it is with `format`") from None
            raise
        if attempt in (None, FIRST):
            self.warnings |= dict.fromkeys(warnings_of(views))
        return views

    def file(self, path: str) -> Document | None:
        return Document(self.places.name(path), Blob(path)) if os.path.isfile(path) else None

    def real_path(self, path: str) -> str:
        return os.path.realpath(path)

    def glob(self, patterns: Iterable[str]) -> Matches:
        return self.places.glob(patterns)

    def obstacle(self, factor: str) -> str | None:
        assert self.executions
        return self.executions.variation.obstacle(factor, self.store.project)

    def snapshots(self) -> tuple[Any, Any]:
        if Role.OWN not in self.task.runs and (snapshot := self.task.demands.snapshot):
            return snapshot.before(self.places), snapshot.after(self.places)
        execution = self.execution()
        return execution.result((self.task.number, "before")), execution.result((self.task.number, "after"))

    def measurement(self) -> "Measurement":
        measurement = self._observation().measurement
        if measurement is None:
            raise NoVerdict("the run could not be measured: its main process would not end")
        return measurement

    def left_running(self) -> Sequence[str]:
        return self._observation().left_running

    def races(self) -> Races | None:
        return self._races(self) if self._races else None

    def timed_out(self) -> bool:
        return self.execution().timed_out

    def reference(self) -> "Reference | None":
        from lanerunner.timing.records import Reference

        try:
            stored = self.store.references.get(self.task.case.id)
        except DamagedReference as error:
            self.warnings[str(error)] = None
            return None
        return Reference.from_data(stored) if stored else None

    def calibration(self) -> "Calibration":
        from lanerunner.process.calibrate import calibrate

        return calibrate()

    def pinned(self) -> Details:
        store = self.store
        if store.fault:
            raise NotPinned(str(store.fault), store.remedy)
        entry = store.entries.get(self.task.case.id)
        if not entry or not entry.details:
            raise self._not_pinned("nothing")
        return entry.details

    def pinned_digest(self) -> str:
        store = self.store
        if store.fault:
            raise NotPinned(str(store.fault), store.remedy)
        if not (digest := store.pin and store.pin.digest_of(self.task.case.id)):
            raise self._not_pinned("no digest")
        return digest

    def _not_pinned(self, what: str) -> NotPinned:
        return NotPinned(
            f"not pinned yet: {self.store.pin_file} has {what} for it", f"lanerunner pin {shlex.quote(self.store.lane)}"
        )

    def pinned_output(self, digest: str) -> bytes | None:
        return self.store.output(self.task.case.id, digest)

    def pinned_parts(self) -> list[Part]:
        return unpacked(self.store.read(self.store.output_file(self.task.case.id) + SUFFIX))
