"""Runs a selection of cases."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lanerunner.checks.common.base import FIRST, Verdict
from lanerunner.engine import artifacts, judging
from lanerunner.engine.evidence import CaseEvidence, Races
from lanerunner.engine.executions import Executions
from lanerunner.engine.lane_state import CaseRecord, LaneState, result_of
from lanerunner.engine.listener import Events
from lanerunner.engine.listener import Listener as Listener
from lanerunner.engine.masking import ProjectSecrets
from lanerunner.engine.oracle_digests import Digests, Oracles
from lanerunner.engine.plan import Repeats, Run, Selected, Task, as_demanded, make_plan
from lanerunner.errors import CaseFailure, Interrupted
from lanerunner.files.cache import Cache
from lanerunner.files.disk import make_ignored, remove_tree
from lanerunner.lane import EMPTY, Role, in_lane_out
from lanerunner.model import Case, CaseResult, Cause, Lane, LaneResult, Location, Project, Status
from lanerunner.pins.entries import rows_digest
from lanerunner.process.scratch import runs_folder, scratch_folder
from lanerunner.process.tracker import TRACKER
from lanerunner.state.last_run import NewEntry
from lanerunner.trees.trees import Tree

if TYPE_CHECKING:
    from lanerunner.engine.reuse import AnswerStore
    from lanerunner.state.kept_answers import KeptAnswers


class Options(NamedTuple):
    jobs: int | None = None
    """Default: the project's setting."""
    strict: bool = False
    keep: Path | None = None
    cached: bool = True
    fail_fast: bool = False
    reuse: bool = False
    """Rows that have a kept answer are not called."""
    judge: Callable[[CaseEvidence], Verdict] = judging.judge
    repeats: Repeats = as_demanded
    green_outputs: bool = False
    """Keep the outputs of green cases too."""
    unrecorded_waivers: bool = False
    """A waiver counts even if lane.json lacks it."""
    oracles: Digests = EMPTY
    """Those that were read before other lanes ran."""
    retain: bool = False
    """Keep all evidence until the engine closes, so that cases can be judged again."""
    races: Races | None = None
    """From `racing`, whose trees may serve several engines."""
    tree: Tree | None = None
    """The scratch tree that the project lies in, or a checkout that outlasts this engine. Default: a new checkout."""
    records_in: Project | None = None
    """The project that keeps this as its last run, if not the one that runs."""
    watch: Callable[[Lane], AbstractContextManager[None]] | None = None
    """Each lane with `paths` runs inside this context, with no other lane beside it."""


class EngineResult(NamedTuple):
    lanes: tuple[LaneResult, ...]
    states: dict[str, LaneState]
    interrupt: Interrupted | None


def run_selection(
    project: Project, selection: Sequence[Selected], options: Options, listener: Listener | None = None
) -> EngineResult:
    with open_engine(project, selection, options, listener) as engine:
        return engine.run()


@contextmanager
def open_engine(
    project: Project, selection: Sequence[Selected], options: Options, listener: Listener | None = None
) -> Iterator["Engine"]:
    with suppress(OSError):  # a read-only project runs too, and keeps nothing
        make_ignored(project.state)
        make_ignored((options.records_in or project).state)
    with scratch_folder(runs_folder(project)) as scratch:
        engine = Engine(project, selection, options, listener or Listener(), str(scratch))
        try:
            yield engine
        finally:
            engine.executions.stop_services()


class Engine:
    def __init__(
        self, project: Project, selection: Sequence[Selected], options: Options, listener: Listener, scratch: str
    ) -> None:
        self._options = options
        self._scratch = scratch
        self._secrets = ProjectSecrets.of(project, cached=options.cached)
        self._events = Events(listener, self._secrets)
        self._jobs = options.jobs or project.jobs
        self._halt = threading.Event()
        self._lock = threading.Lock()
        self._cache = Cache(project.state if options.cached else None)
        self._states = {
            selected.lane.name: LaneState(options.records_in or project, selected, self._secrets.sinks(selected.lane))
            for selected in selection
        }
        self._red_runs: set[int] = set()
        self._first_red: Case | None = None
        self._row_digests: dict[int, str] = {}
        self._tree = options.tree or Tree(project, Path(scratch, "tree"))
        self.plan = make_plan(str(project.root), selection, options.repeats, self._tree.moved)
        self._by_lane = {name: list(tasks) for name, tasks in groupby(self.plan.tasks, lambda task: task.lane.name)}
        self._oracles = {name: Oracles(tasks, options.oracles) for name, tasks in self._by_lane.items()}
        self.executions = Executions(self.plan, self._tree, scratch, self._halt, self._events, self._open_answers)
        self._answer_store: AnswerStore | None = None

    def run(self) -> EngineResult:
        """Runs all cases. An interrupt stops the commands and is returned, with the verdicts that were in by then."""
        interrupt = None
        for state in self._states.values():
            state.open()
        try:
            if self.plan.tasks:
                self._tree.prepare()
            self._run_lanes()
            self._recheck_goldens()
        except KeyboardInterrupt as signal:
            interrupt = signal if isinstance(signal, Interrupted) else Interrupted(2)
            self.executions.stop_services()
            TRACKER.stop_orphans()  # the signal may have cut short the stopping of a command
            self._release(self.plan.runs)
        self._secrets.files_may_have_changed()
        lanes = tuple(state.close(self._options.keep) for state in self._states.values())
        return EngineResult(lanes, self._states, interrupt)

    def _run_lanes(self) -> None:
        watch = self._options.watch
        if watch is None:
            self._run_tasks(self.plan.tasks)
            return
        for watched, group in groupby(self.plan.tasks, lambda task: task.lane.name if task.lane.paths else None):
            tasks = list(group)
            if watched:
                with watch(tasks[0].lane):
                    self._run_tasks(tasks)
            else:
                self._run_tasks(tasks)

    def _recheck_goldens(self) -> None:
        """Makes an `error` of each case whose golden a run wrote after the case was judged."""
        for task in self.plan.tasks:
            if not task.case.golden:
                continue
            state = self._states[task.lane.name]
            result = state.judged[task.case.id].result
            if result.cause not in (None, Cause.CHECK, Cause.PIN):
                continue
            verdict = self._written_golden(task)
            if verdict:
                state.judged[task.case.id] = CaseRecord(result_of(task.case, verdict, result.seconds))

    def _written_golden(self, task: Task) -> Verdict | None:
        message = self._oracles[task.lane.name].written_golden(task)
        if message is None:
            return None
        step = "restore it, and have the run write to $LANE_OUT or to stdout: only `pin` writes goldens"
        return Verdict(Status.ERROR, message, step, cause=Cause.INPUT)

    def _run_tasks(self, tasks: Sequence[Task]) -> None:
        if self._jobs == 1:
            for task in tasks:
                self._work(task)
        else:
            from lanerunner.engine.schedule import run_tasks

            run_tasks(self.executions, tasks, self._work, self._jobs, self._halt)

    def evidence(self, task: Task) -> CaseEvidence:
        store = self._states[task.lane.name].store
        return CaseEvidence(task, self.executions, store, self._cache, races=self._options.races)

    def _open_answers(self, run: Run, repeat: int) -> "KeptAnswers | None":
        """Opens a run's kept answers. Nothing is kept of a scratch tree, unless the checkout records its run."""
        from lanerunner.engine.reuse import AnswerStore

        options = self._options
        project = self._tree.project
        if self._tree.is_scratch and not options.records_in:
            return None
        with self._lock:
            if self._answer_store is None:
                self._answer_store = AnswerStore(self.plan, project, options.records_in or project, reuse=options.reuse)
        self._secrets.files_may_have_changed()
        state = self._states[run.lane.name]
        return self._answer_store.open(run, repeat, state.store, state.sinks.files)

    def _work(self, task: Task) -> None:
        """Judges one case, records its result, and lets go of the runs that no other case waits for."""
        state = self._states[task.lane.name]
        with self._lock:
            self._events.started(task.case)
        began = time.monotonic()
        verdict = self._judge(task, state)
        seconds = self._measured_wall(task) or time.monotonic() - began
        record = self._record(task, verdict, seconds)
        if record.result.status.red:
            self._note_red(task, record.result)
        state.judged[task.case.id] = record
        with self._lock:
            self._events.ended(task.lane, task.case, record.result)
        unused = self.executions.unused_after(task)
        if not self._options.retain:
            self._release(unused)

    def _judge(self, task: Task, state: LaneState) -> Verdict:
        evidence = self.evidence(task)
        verdict = self._held_back(task, state) or self._checked(evidence)
        crash = self.executions.stop_services_after(task)
        if crash and verdict.cause is not Cause.CRASH:
            verdict = Verdict(Status.REGRESSION, str(crash), crash.next_step, cause=Cause.CRASH)
        if evidence.met_pin_fault and verdict.cause is Cause.PIN:
            state.pin_fault_is_reported = True
        verdict = judging.under_waiver(verdict, task.case, state.store, unrecorded=self._options.unrecorded_waivers)
        warnings = [*evidence.warnings, *self._timeout_warnings(task)]
        if warnings:
            verdict = verdict._replace(warnings=(*verdict.warnings, *warnings))
        if task.check.hides and Role.SECOND in task.runs:
            self._secrets.saw_needles(evidence.of_attempt(FIRST, passive=True))
        return verdict

    def _record(self, task: Task, verdict: Verdict, seconds: float) -> CaseRecord:
        """Gathers the case's result, and all else that must outlast its executions."""
        result = self._result(task, verdict, seconds)
        output = None
        if result.status.red or self._options.green_outputs:
            output = artifacts.output_of(task, verdict, self.executions, self._scratch)
        entry = NewEntry(verdict.pinned, self._rows_from_runs(task), verdict.only_pin_differs)
        rows = artifacts.rows_of(task, verdict, self.executions)
        unsteady = verdict.differing is not None
        return CaseRecord(result, entry, output, rows, unsteady, verdict.row_passes, verdict.answers)

    def _result(self, task: Task, verdict: Verdict, seconds: float) -> CaseResult:
        """Adds to a verdict the pinned scores, the remarks on its runs and, if it is red, where to look."""
        state = self._states[task.lane.name]
        result = state.with_pinned_scores(result_of(task.case, verdict, seconds))
        remarks = list(self._remarks_on_runs(task))
        if remarks:
            result = result._replace(remark="; ".join(filter(None, [result.remark, *remarks])))
        if not result.status.red:
            return result
        location = verdict.location or _location_of_item(task) or result.location
        kept = artifacts.folders_of(task, verdict, self.executions, state.last)
        return result._replace(location=location, kept=kept)

    def _note_red(self, task: Task, result: CaseResult) -> None:
        """Marks the folders of a red case's runs to be kept, and under --fail-fast holds back the cases to come."""
        self._red_runs.update(task.reached)
        if self._options.fail_fast and not result.waiver and self._first_red is None:
            self._first_red = task.case

    def _held_back(self, task: Task, state: LaneState) -> Verdict | None:
        """The verdict of a case that is not to start."""
        if self._first_red:
            state.not_started.add(task.case.id)
            message = f"not started: --fail-fast stopped the run after {self._first_red.address}"
            return Verdict(Status.SKIPPED, message, cause=Cause.REQUIREMENT)
        verdict = judging.unmet_requirement(task, strict=self._options.strict)
        if not task.case.after:
            return verdict
        failed_gate = state.failed_gate(task, self.plan)
        if failed_gate:
            state.behind_gates.add(task.case.id)
            return verdict or judging.behind(failed_gate)
        return verdict

    def _checked(self, evidence: CaseEvidence) -> Verdict:
        """The judge's verdict, unless a run changed the case's oracle."""
        task = evidence.task
        if task.reached:
            evidence.add_unchecked(*self._tree.unchecked())
        verdict = judging.under_unchecked(self._options.judge(evidence), evidence)
        if task.case.golden and (written := self._written_golden(task)):
            return written
        if verdict.cause is Cause.CRASH:
            return verdict
        message = self._oracles[task.lane.name].changed(task)
        if message:
            step = "restore it, and have the run write to $LANE_OUT; if a run is to make it, name that `run` beside it"
            return Verdict(Status.ERROR, message, step, cause=Cause.INPUT)
        return verdict

    def _rows_from_runs(self, task: Task) -> dict[str, str]:
        """The digests of the rows that the case's runs took from a $LANE_OUT, by the path as it is written."""
        digests = {}
        for number in task.reached:
            written = self.plan.runs[number].spec.each
            if not written or not in_lane_out(written):
                continue
            execution = self.executions.first_of(number)
            if execution and number not in self._row_digests:
                with suppress(CaseFailure, OSError):  # then the run had no rows, and has said so
                    self._row_digests[number] = rows_digest(execution.places.path(written), execution.places)
            if number in self._row_digests:
                digests[written] = self._row_digests[number]
        return digests

    def _timeout_warnings(self, task: Task) -> Iterator[str]:
        for number in task.reached:
            spec = self.plan.runs[number].spec
            executions = self.executions.of(number).values()
            if spec.score_on_timeout and any(execution.timed_out for execution in executions):
                yield f"{spec.title} was stopped at its timeout, and judged on what it left"

    def _remarks_on_runs(self, task: Task) -> Iterator[str]:
        for number in task.reached:
            spec = self.plan.runs[number].spec
            if spec.each:
                from lanerunner.engine.answers import remarks_on

                counts = [execution.calls for execution in self.executions.of(number).values()]
                yield from remarks_on(spec.title, counts, reuse=self._options.reuse)

    def _measured_wall(self, task: Task) -> float | None:
        """The wall time of a measured case's run, also if another case was the first to ask for that run."""
        if not task.demands.measured:
            return None
        first = self.executions.first_of(task.runs[Role.OWN])
        if first is None or first.observation is None:
            return None
        return first.observation.seconds

    def _release(self, runs: Iterable[Run]) -> None:
        """Removes the folders of these runs. Those that are to be kept wait until all that is hidden is known."""
        for run in runs:
            red = run.number in self._red_runs
            executions = self.executions.release(run)
            if red or self._options.keep:
                self._states[run.lane.name].folders += artifacts.folders_of_run(run, executions, red=red)
            else:
                for execution in executions:
                    remove_tree(execution.folder)


def _location_of_item(task: Task) -> Location | None:
    """The file that a `for_each` glob made this case for, if it lies in the project."""
    item = task.case.item
    if not task.case.item_globs or not item or item.startswith("../"):
        return None
    if not os.path.isfile(f"{task.places.root}/{item}"):
        return None
    return Location(item)
