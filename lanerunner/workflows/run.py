"""`run`: judges a selection and sums it up."""

import time
from collections.abc import Iterable, Sequence

from lanerunner.engine.engine import EngineResult, Listener, Options, run_selection
from lanerunner.engine.lane_state import LaneState
from lanerunner.engine.plan import Selected
from lanerunner.model import LaneResult, Location, Problem, Project, Report, exit_code_of, statuses_that_count
from lanerunner.pins.entries import spec_digest
from lanerunner.pins.store import PinStore, pinned_lanes
from lanerunner.pins.variants import existing_stores
from lanerunner.spec.project import lane_folders
from lanerunner.workflows.diagnosis.races import racing
from lanerunner.workflows.diagnosis.rivals import RaceFlags
from lanerunner.workflows.lint import warnings_for_run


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
    with racing(project, options, races) as options:
        outcome = run_selection(project, selection, options, listener)
    if any(record.repinnable for state in outcome.states.values() for record in state.judged.values()):
        from lanerunner.workflows.pinning.last_tree import remember_tree

        remember_tree(project, outcome.states.values())
    lanes = [lane._replace(warnings=lane.warnings + _warnings(outcome.states[lane.lane])) for lane in outcome.lanes]
    problems = [problem for state in outcome.states.values() for problem in _unreported_fault(state)]
    return summed_up(outcome._replace(lanes=tuple(lanes)), problems, began, allow_infra=allow_infra)


def with_missing_lanes(project: Project, report: Report) -> Report:
    """For a run without names: a pin whose lane is gone is a problem, and a spec that is no lane's gets a warning."""
    from lanerunner.spec.strays import strays

    lanes = lane_folders(project)
    gone = tuple(pins_without_lanes(project, lanes.values()))
    return report._replace(
        exit_code=1 if gone and not report.interrupted else report.exit_code,
        problems=(*report.problems, *gone),
        warnings=(*report.warnings, *strays(project, lanes)),
    )


def pins_without_lanes(project: Project, lanes: Iterable[str]) -> Iterable[Problem]:
    for name in pinned_lanes(project, but=set(lanes)):
        for store in existing_stores(project, name):
            step = f"restore the lane; if it is meant to go, remove {store.pin_file} and {store.folder}/ too"
            yield Problem(name, f"{store.pin_file} is the pin of no lane", Location(store.pin_file), step)


def summed_up(outcome: EngineResult, problems: Sequence[Problem], began: float, *, allow_infra: bool) -> Report:
    report = report_of(outcome.lanes, problems, allow_infra=allow_infra)._replace(seconds=time.monotonic() - began)
    return report._replace(exit_code=outcome.interrupt.exit_code) if outcome.interrupt else report


def report_of(lanes: Sequence[LaneResult], problems: Sequence[Problem], *, allow_infra: bool) -> Report:
    statuses = statuses_that_count(lanes)
    return Report(
        exit_code_of(statuses, allow_infra=allow_infra, problems=bool(problems)), tuple(lanes), tuple(problems)
    )


def pin_fault(store: PinStore) -> Problem:
    return Problem(store.lane, str(store.fault), Location(store.pin_file), store.remedy)


def _unreported_fault(state: LaneState) -> Iterable[Problem]:
    """A pin that can't be read may hide cases that are gone, or a freeze, so it is red even if no case needs it."""
    fault = state.store.fault
    if fault and all(judged.result.divergence != str(fault) for judged in state.judged.values()):
        yield pin_fault(state.store)


def _warnings(state: LaneState) -> tuple[str, ...]:
    lane, cases, entries = state.selected.lane, state.selected.cases, state.store.entries
    warnings = warnings_for_run(lane)
    edited = [
        case.id for case in cases if case.id in entries and entries[case.id].spec_sha256 != spec_digest(lane, case)
    ]
    if edited:
        names = ", ".join(edited[:5]) + (f" and {len(edited) - 5} more" if len(edited) > 5 else "")
        warnings.append(f"changed since the lane was pinned, which `verify` will refuse: {names}")
    return tuple(warnings)
