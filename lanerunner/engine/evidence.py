"""What one case's judge may ask for, gathered when it asks."""

from typing import Any

from lanerunner.checks.common.base import FIRST, Attempt
from lanerunner.engine import capture
from lanerunner.engine.execution import Execution, Executor
from lanerunner.engine.planning import Task, Watched
from lanerunner.errors import Mismatch, NotPinned, NoVerdict
from lanerunner.files.blob import Document
from lanerunner.files.cache import Cache
from lanerunner.files.places import Places
from lanerunner.pins.store import DamagedReference, PinStore
from lanerunner.process.spawn import Observation
from lanerunner.timing.records import Calibration, Measurement, Reference
from lanerunner.views.view import View, view_of


class CaseEvidence:
    """Without an executor it starts nothing, and knows only the executions that have taken place."""

    def __init__(
        self, task: Task, executor: Executor | None, store: PinStore, cache: Cache, *, repinning: bool
    ) -> None:
        self.task, self.store, self.cache, self.repinning = task, store, cache, repinning
        self._executor = executor
        self.first = FIRST
        """The attempt that stands for the first one; `pin` judges a case again on a second."""
        self.warnings: dict[str, None] = {}

    @property
    def places(self) -> Places:
        return self.execution().places if "" in self.task.runs else self.task.places

    def execution(self, role: str = "", attempt: Attempt = FIRST) -> Execution:
        """Raises the failure of a run that didn't end as it should."""
        run, attempt = self.task.runs[role], self.first if attempt == FIRST else attempt
        if self._executor is None and attempt not in run.executions:
            raise NoVerdict("its run was not executed")
        execution = self._executor.execute(run, attempt) if self._executor else run.executions[attempt]
        if execution.failure:
            raise execution.failure
        return execution

    def _observation(self, role: str = "", attempt: Attempt = FIRST) -> Observation:
        observation = self.execution(role, attempt).observation
        assert observation is not None
        return observation

    def documents(self, role: str = "", attempt: Attempt = FIRST) -> list[Document]:
        subject = self.task.subjects[role]
        if role not in self.task.runs:
            return capture.at_rest(Watched.of(subject), self.task.places)
        if "file" in subject or "files" in subject:
            return list(self.execution(role, attempt).result(Watched.of(subject)))
        observation = self._observation(role, attempt)
        if subject.get("stream") == "stderr":
            return [Document("stderr", observation.stderr)]
        return [Document("stdout", observation.stdout)]

    def views(self, role: str = "", attempt: Attempt = FIRST, *, data: bool = False) -> list[View]:
        documents, root = self.documents(role, attempt), self.task.places.root
        try:
            views = [view_of(document, self.task.subjects[role], data=data, root=root) for document in documents]
        except Mismatch as mismatch:
            if role and role not in self.task.runs:  # a broken oracle says nothing of the subject
                raise NoVerdict(f"{role}: {mismatch}", "mend that file, or say what it is with `format`") from None
            raise
        if attempt == FIRST and views[0].idle:
            for rule in sorted(frozenset.intersection(*(view.idle for view in views))):
                self.warnings[f"the {rule} matches nothing"] = None
        return views

    def surveyed(self) -> tuple[Any, Any]:
        execution = self.execution()
        return execution.result((self.task.number, "before")), execution.result((self.task.number, "after"))

    def measurement(self) -> Measurement:
        measurement = self._observation().measurement
        if measurement is None:
            raise NoVerdict("the run could not be measured: its main process would not end")
        return measurement

    def timed_out(self) -> bool:
        return self.execution().timed_out

    def reference(self) -> Reference | None:
        try:
            stored = self.store.references.get(self.task.case.id)
        except DamagedReference as error:
            self.warnings[str(error)] = None
            return None
        return Reference.from_data(stored) if stored else None

    def calibration(self) -> Calibration:
        from lanerunner.process.calibrate import calibrate

        return calibrate()

    def pinned_digest(self) -> str:
        store = self.store
        if store.fault:
            raise NotPinned(str(store.fault), store.remedy)
        digest = store.pin and store.pin.digest_of(self.task.case.id)
        if not digest:
            raise NotPinned(f"not pinned yet: {store.pin_file} has no digest for it", f"lanerunner pin {store.lane}")
        return digest

    def pinned_output(self, digest: str) -> bytes | None:
        return self.store.output(self.task.case.id, digest)
