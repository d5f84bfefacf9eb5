"""What one case's judge may ask for, gathered when it asks."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from lanerunner.checks.common.base import FIRST, Attempt, Details, TimeReader
from lanerunner.data.views.contents import SUFFIX, Part, parts_behind, unpacked
from lanerunner.data.views.view import View, input_cell, view_of
from lanerunner.data.views.warnings import unread_in, unread_pointers, warnings_of
from lanerunner.engine import capture
from lanerunner.engine.execution import Execution
from lanerunner.engine.executions import Executions
from lanerunner.engine.plan import Task, Watched
from lanerunner.errors import Mismatch, NotPinned, NoVerdict
from lanerunner.files.blob import Blob, Document
from lanerunner.files.cache import Cache
from lanerunner.files.globs import is_file
from lanerunner.files.places import Places
from lanerunner.lane import Role
from lanerunner.model import RaceFlags, Unchecked
from lanerunner.pins.store import DamagedReference, PinStore
from lanerunner.process.spawn import Observation
from lanerunner.state.pinned_answers import kept_answers

if TYPE_CHECKING:
    from lanerunner.budget.racing import CaseRaces
    from lanerunner.budget.records import Calibration, Measurement, Reference


class Races(NamedTuple):
    """How the cases of a command race other commits."""

    flags: RaceFlags
    of_case: Callable[..., Any]
    """From a case's evidence and its TimeReader to its CaseRaces."""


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
        races: Races | None = None,
    ) -> None:
        self.task = task
        self.executions = executions
        self.store = store
        self.cache = cache
        self.attempt = attempt
        self._passive = passive
        self._races = races
        self._given: Execution | None = None
        self.pinning = False
        self.met_pin_fault = False
        self.warnings: dict[str, None] = {}
        self.unchecked: list[Unchecked] = []

    def add_unchecked(self, *gaps: Unchecked) -> None:
        self.unchecked += gaps

    def advised(self, command: str, *names: str) -> str:
        return self.store.project.advised(command, *names)

    def of_attempt(self, attempt: Attempt, *, passive: bool = False) -> "CaseEvidence":
        return CaseEvidence(self.task, self.executions, self.store, self.cache, attempt, passive=passive)

    def of_execution(self, execution: Execution) -> "CaseEvidence":
        """The evidence of an execution of the case's run that the store doesn't keep."""
        evidence = self.of_attempt(self.attempt)
        evidence._given = execution
        return evidence

    @property
    def places(self) -> Places:
        if Role.OWN in self.task.runs:
            return self.execution().places
        return self.task.places

    def execution(self, role: Role = Role.OWN, attempt: Attempt | None = None) -> Execution:
        """Gives the execution of a subject's run, and starts it if need be. Raises the failure of one that failed."""
        if self.executions is None:
            raise NoVerdict("its run was not executed")
        attempt = attempt or self.attempt
        tree = self.executions.tree
        number = self.task.runs[role]
        if self._passive and (attempt, tree) not in self.executions.of(number):
            raise NoVerdict("its run was not executed")
        if attempt.settings and (attempt, tree) not in self.executions.of(number):
            self.executions.variation.prepare(number, attempt, tree)
        execution = self._given or self.executions.execute(number, attempt, tree)
        if execution.failure:
            raise execution.failure
        subject = self.task.case.subjects[role]
        counted = self.task.demands.counts_errors and not subject.patterns and subject.stream != "stderr"
        spec = self.executions.plan.runs[number].spec
        if spec.each and not counted:
            from lanerunner.engine.answers import failed_rows

            assert execution.observation
            if crash := failed_rows(spec, execution.observation):
                raise crash
        return execution

    def _observation(self, role: Role = Role.OWN, attempt: Attempt | None = None) -> Observation:
        observation = self.execution(role, attempt).observation
        assert observation is not None
        return observation

    def documents(self, role: Role = Role.OWN, attempt: Attempt | None = None) -> list[Document]:
        documents = self._documents(role, attempt)
        self.add_unchecked(*unread_pointers([*documents, *self._fed_to_run(role, attempt)]))
        return documents

    def _fed_to_run(self, role: Role, attempt: Attempt | None) -> list[Document]:
        """The files that a subject's run got as `stdin` or `each`."""
        run = self.task.case.subjects[role].run
        if run is None or not (run.stdin or run.each):
            return []
        places = self.execution(role, attempt).places
        paths = [places.path(text) for text in (run.stdin, run.each) if text]
        return [Document(places.name(path), Blob(path)) for path in paths if is_file(path)]

    def _documents(self, role: Role, attempt: Attempt | None) -> list[Document]:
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
            from lanerunner.engine.answers import without_times

            observation = observation._replace(stdout=without_times(observation.stdout, self.executions.scratch))
        if subject.stream == "all":
            return [Document("transcript", capture.transcript(observation, self.executions.scratch))]
        return [Document("stdout", observation.stdout)]

    def views(self, role: Role = Role.OWN, attempt: Attempt | None = None, *, data: bool = False) -> list[View]:
        subject = self.task.case.subjects[role]
        documents = self.documents(role, attempt)
        places = self.task.places
        if not subject.at_rest:
            places = self.execution(role, attempt).places
        cell = input_cell(subject, places)
        try:
            views = [view_of(document, subject.view, data=data, places=places, cell=cell) for document in documents]
        except Mismatch as mismatch:
            if role is Role.SECOND and subject.at_rest:  # a broken oracle says nothing of the subject
                key = self.task.check.second_subject
                step = "mend that file, or say what it is with `format`"
                raise NoVerdict(
                    f"{key}: {mismatch}", step, without_content=f"{key}: {mismatch.without_content}"
                ) from None
            raise
        if attempt in (None, FIRST):
            self.warnings |= dict.fromkeys(warnings_of(views))
            self.add_unchecked(*unread_in(views))
        return views

    def file(self, path: str) -> Document | None:
        if not is_file(path):
            return None
        return Document(self.places.name(path), Blob(path))

    def tracked(self) -> set[str]:
        from lanerunner.trees import git

        root = Path(self.places.root)
        if not git.in_repository(root):
            return set()
        top = git.top_of(root)
        return {f"{top}/{name}" for name in git.git(top, "ls-files", "-z", "--recurse-submodules").split("\0")}

    def obstacle(self, factor: str) -> str | None:
        assert self.executions
        return self.executions.variation.obstacle(factor, self.executions.tree)

    def snapshots(self) -> tuple[Any, Any]:
        if Role.OWN not in self.task.runs and (snapshot := self.task.demands.snapshot):
            return snapshot.before(self.places), snapshot.after(self.places)
        execution = self.execution()
        return execution.result((self.task.number, "before")), execution.result((self.task.number, "after"))

    def measurement(self) -> "Measurement":
        measurement = self.execution().measurement
        if measurement is None:
            raise NoVerdict("the run could not be measured: its main process would not end")
        return measurement

    def left_running(self) -> Sequence[str]:
        return self._observation().left_running

    @property
    def race_flags(self) -> RaceFlags | None:
        return self._races.flags if self._races else None

    def races(self, read: TimeReader | None) -> "CaseRaces":
        assert self._races
        races: CaseRaces = self._races.of_case(self, read)
        return races

    @property
    def reference_file(self) -> str:
        return self.store.reference_file

    def stored_reference(self, *, may_be_damaged: bool) -> Details | None:
        try:
            return self.store.references.get(self.task.case.id)
        except DamagedReference as error:
            if not may_be_damaged:
                raise
            self.warnings[str(error)] = None
            return None

    def timed_out(self) -> bool:
        return self.execution().timed_out

    def reference(self) -> "Reference | None":
        from lanerunner.budget.records import Reference

        stored = self.stored_reference(may_be_damaged=True)
        if not stored:
            return None
        return Reference.from_data(stored)

    def calibration(self) -> "Calibration":
        from lanerunner.budget.processor import calibrate

        return calibrate()

    def pinned(self) -> Details:
        self._require_readable_pin()
        entry = self.store.entries.get(self.task.case.id)
        if not entry or not entry.details:
            raise self._not_pinned("nothing")
        return entry.details

    def pinned_row_passes(self) -> Mapping[str, int]:
        store = self.store
        recorded = store.scores.get(self.task.case.id)
        if recorded and recorded.row_passes:
            return recorded.row_passes
        if store.scores_fault_of(self.task.case.id):
            raise NotPinned(str(store.scores_fault), store.scores_remedy)
        step = self.advised("pin", store.lane)
        raise NotPinned(f"not pinned yet: {store.scores_file} has no rows for it", step)

    def pinned_answers(self) -> Mapping[str, str]:
        store, case_id = self.store, self.task.case.id
        return kept_answers(store.project, store.name, case_id, store.rows_digest(case_id))

    @cached_property
    def _golden(self) -> Blob:
        """Reads the case's golden. Raises NoVerdict if that is the subject itself."""
        case = self.task.case
        assert case.golden
        golden = os.path.realpath(f"{self.places.root}/{case.golden.path}")
        if case.subject.patterns:
            for name, _ in self.documents():
                if os.path.realpath(f"{self.places.root}/{name}") == golden:
                    message = f"the golden {case.golden.path} is the subject itself, so the case can't fail"
                    raise NoVerdict(message, "give `golden` a file of its own, and have the run write to $LANE_OUT")
        from lanerunner.pins.golden_files import golden_output

        return golden_output(self.store.project, case)

    def pinned_digest(self) -> str:
        if self.task.case.golden:
            return self._golden.sha256()
        self._require_readable_pin()
        digest = None
        if self.store.merged:
            digest = self.store.merged.digest_of(self.task.case.id)
        if not digest:
            raise self._not_pinned("no digest")
        return digest

    def _not_pinned(self, what: str) -> NotPinned:
        step = self.advised("pin", self.store.lane)
        return NotPinned(f"not pinned yet: {self.store.pin_file} has {what} for it", step)

    def _require_readable_pin(self) -> None:
        if self.store.fault_of(self.task.case.id):
            self.met_pin_fault = True
            raise NotPinned(str(self.store.fault), self.store.remedy)

    def pinned_output(self, digest: str) -> bytes | None:
        if self.task.case.golden:
            return self._golden.read()
        return self.store.output(self.task.case.id, digest)

    def pinned_parts(self) -> list[Part]:
        if self.task.case.golden:
            return parts_behind(self._golden)
        return unpacked(self.store.read(self.store.output_file(self.task.case.id) + SUFFIX))
