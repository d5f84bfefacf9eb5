"""`run`: judges a selection and sums it up."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from lanerunner.commands.lint import warnings_for_run
from lanerunner.data.views.show import listed
from lanerunner.engine.engine import EngineResult, Listener, Options, run_selection
from lanerunner.engine.lane_state import LaneState
from lanerunner.engine.plan import Selected
from lanerunner.engine.races import racing
from lanerunner.files.stamps import stamp, stamps_of
from lanerunner.model import (
    Case,
    Cause,
    LaneResult,
    Location,
    Problem,
    Project,
    RaceFlags,
    Report,
    exit_code_of,
    statuses_that_count,
)
from lanerunner.pins.drift import as_problems, differences
from lanerunner.pins.store import PinStore, pinned_lanes
from lanerunner.pins.variants import existing_stores
from lanerunner.process.scratch import runs_folder, scratch_folder
from lanerunner.spec.non_lanes import non_lanes
from lanerunner.spec.project import lane_folders
from lanerunner.spec.settings import settings_files
from lanerunner.trees.trees import SetupFailed, Tree


def run(
    project: Project,
    selection: Sequence[Selected],
    options: Options,
    listener: Listener | None = None,
    *,
    allow_infra: bool = False,
    races: RaceFlags | None = None,
) -> Report:
    began = time.monotonic()
    try:
        with racing(options.records_in or project, options, races) as options:
            outcome = run_selection(project, selection, options, listener)
    except SetupFailed as failure:
        return Report(1, (), (setup_problem(project, failure),), seconds=time.monotonic() - began)
    if any(record.differs_from_pin for state in outcome.states.values() for record in state.judged.values()):
        from lanerunner.commands.pinning.last_notes import note_run

        note_run(project, outcome.states.values())
    lanes = []
    problems: list[Problem] = []
    for result in outcome.lanes:
        state = outcome.states[result.lane]
        lanes.append(result._replace(warnings=(*result.warnings, *warnings_for_run(state.selected.lane))))
        problems += state.sinks.text.hide([*_unreported_fault(state), *drift_of(state, state.selected.cases)])
    return summed_up(outcome._replace(lanes=tuple(lanes)), problems, began, allow_infra=allow_infra)


@contextmanager
def building_first(project: Project, options: Options, choose: Callable[[], Iterable[Selected]]) -> Iterator[Options]:
    """Runs `build` now if a case that `choose` gives has a `for_each` glob, which may match what is built.

    Select the cases again inside the block, and run them with the options that it gives. `build` then runs once, and
    the engine reports its failure.
    """
    if not project.build or (options.tree and options.tree.is_scratch):
        yield options
        return
    with scratch_folder(runs_folder(project)) as folder:
        tree = options.tree or Tree(project, folder)
        cases = [case for selected in choose() for case in selected.cases]
        if any(case.item_globs for case in cases):
            _build_without_writing_goldens(tree, cases)
        yield options._replace(tree=tree)


def _build_without_writing_goldens(tree: Tree, cases: Sequence[Case]) -> None:
    """Raises SetupFailed if `build` writes a golden of these cases. The engine sees only what is written later."""
    goldens = {f"{tree.project.root}/{case.golden.path}": case.golden.path for case in cases if case.golden}
    before = stamps_of(filter(os.path.isfile, goldens))
    with suppress(SetupFailed):
        tree.prepare()
    after = {path: stamp(path) for path in filter(os.path.isfile, goldens)}
    written = [name for path, name in goldens.items() if before.get(path) != after.get(path)]
    if written:
        headline = "`build` wrote these goldens, so their cases prove nothing:"
        raise SetupFailed(listed(headline, written), "restore them, and leave writing them to `pin`")


def with_missing_lanes(project: Project, report: Report) -> Report:
    """For a run without names: a pin whose lane is gone is a problem, and a spec that is no lane's gets a warning."""
    lanes = lane_folders(project)
    report = with_problems(report, list(pins_without_lanes(project, lanes.values())))
    return report._replace(warnings=(*report.warnings, *non_lanes(project, lanes).warnings()))


def with_problems(report: Report, problems: Sequence[Problem]) -> Report:
    if problems and not report.interrupted:
        report = report._replace(exit_code=1)
    return report._replace(problems=(*report.problems, *problems))


def setup_problem(project: Project, failure: SetupFailed) -> Problem:
    settings = next(iter(settings_files(project)), project.lanes)
    step = failure.next_step or "mend that, and run again"
    return Problem(None, f"no case ran: {failure.message}", Location(settings), step)


def pins_without_lanes(project: Project, lanes: Iterable[str]) -> Iterable[Problem]:
    for name in pinned_lanes(project, but=set(lanes)):
        for store in existing_stores(project, name):
            step = f"restore the lane; if it is meant to go, remove {store.pin_file} and {store.folder}/ too"
            yield Problem(name, f"{store.pin_file} is the pin of no lane", Location(store.pin_file), step)


def summed_up(outcome: EngineResult, problems: Sequence[Problem], began: float, *, allow_infra: bool) -> Report:
    report = report_of(outcome.lanes, problems, allow_infra=allow_infra)._replace(seconds=time.monotonic() - began)
    if outcome.interrupt:
        return report._replace(exit_code=outcome.interrupt.exit_code)
    return report


def report_of(lanes: Sequence[LaneResult], problems: Sequence[Problem], *, allow_infra: bool) -> Report:
    statuses = statuses_that_count(lanes)
    return Report(
        exit_code_of(statuses, allow_infra=allow_infra, problems=bool(problems)), tuple(lanes), tuple(problems)
    )


def pin_fault(store: PinStore) -> Problem:
    return Problem(store.lane, str(store.fault), Location(store.pin_file), store.remedy)


def _unreported_fault(state: LaneState) -> Iterable[Problem]:
    """Yields a problem for an unreadable pin that no case reported: it may hide cases that are gone, or a freeze."""
    if state.store.fault and not state.pin_fault_is_reported:
        yield pin_fault(state.store)


def drift_of(state: LaneState, cases: Iterable[Case]) -> Iterable[Problem]:
    """After a run: those of these cases that were edited since they were pinned, or whose inputs changed."""
    lane = state.selected.lane
    row_digests = {name: record.entry.row_digests for name, record in state.judged.items()}
    skipped = {name for name, record in state.judged.items() if record.result.cause is Cause.REQUIREMENT}
    return as_problems(lane, differences(state.store, lane, cases, row_digests, skipped))
