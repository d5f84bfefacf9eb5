"""`verify`, the release gate, in the tree that `fresh.py` chose."""

import sys
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lanerunner.commands.lint import contract_problems
from lanerunner.commands.release.staleness import stale
from lanerunner.commands.run import drift_of, pins_without_lanes, summed_up
from lanerunner.commands.selection import default_lanes, lanes_of, select_in
from lanerunner.data.views.show import listed
from lanerunner.engine.engine import EngineResult, Listener, Options, run_selection
from lanerunner.engine.races import racing
from lanerunner.lane import EMPTY
from lanerunner.model import Lane, LaneResult, Location, Problem, Project, RaceFlags, Report, Status
from lanerunner.pins.changes import own_moves
from lanerunner.pins.entries import spec_digest
from lanerunner.pins.store import pinned_lanes
from lanerunner.pins.variants import store_of
from lanerunner.spec.lanes import require_variant
from lanerunner.spec.non_lanes import non_lanes
from lanerunner.spec.project import lane_names


class Request(NamedTuple):
    static: bool
    allow_dirty: bool
    allow_infra: bool
    attest: bool
    own_files: Collection[Path]
    """The reports that this very command writes; one left by its last call doesn't make the tree dirty."""
    fresh: bool
    """Judge HEAD even if the checkout is dirty."""
    races: RaceFlags


class Verification(NamedTuple):
    report: Report
    pin_files: Mapping[str, str] = EMPTY
    without_lane: Sequence[str] = ()
    """The contracts that have no spec yet, and the specs that nothing runs."""
    commit: str | None = None
    """None unless exactly a commit was judged."""
    borrowed: Mapping[str, str | None] = EMPTY
    """The paths that its tree got from the checkout, files with their digests."""


def verify_lanes(
    project: Project, names: Sequence[str], request: Request, options: Options, listener: Listener | None = None
) -> Verification:
    began = time.monotonic()
    lanes = lanes_of(project, names, cached=request.static)
    chosen = default_lanes(lanes, names)
    for lane in chosen:
        require_variant(lane)
    stores = {lane.name: store_of(project, lane) for lane in lanes}
    problems = contract_problems(lanes)
    for lane in lanes:
        required = bool(names) or not lane.opt_in
        problems += stale(lane, stores[lane.name], every_variant=request.static, required=required)
    others = non_lanes(project)
    warnings: list[str] = []
    if not names:
        problems += [*pins_without_lanes(project, stores), *others.problems]
        warnings += others.contracts_line()
    if request.static:
        results = (
            LaneResult(lane.name, (), contract=lane.contract, pin_sha256=stores[lane.name].sha256) for lane in chosen
        )
        outcome = EngineResult(tuple(results), {}, None)
        warnings += _waivers(chosen)
    else:
        selection = [select_in(project, lane) for lane in chosen]
        options = options._replace(strict=True, cached=False)
        flags = request.races._replace(reference_too=True)
        in_scratch_tree = options.tree and options.tree.is_scratch
        if in_scratch_tree and sys.platform == "linux" and any(lane.paths for lane in chosen):
            from lanerunner.commands.release.watching import PathsWatch

            options = options._replace(watch=PathsWatch(project, problems.append).over)
        with racing(options.records_in or project, options, flags) as options:
            outcome = run_selection(project, selection, options, listener)
        problems += [*_not_reproduced(outcome), *_other_rows(outcome, problems)]
    known = set(stores)
    if names:
        known = set(_every_lane(project))
    left_out = sorted(known - {lane.name for lane in chosen})
    if not request.static:
        left_out += [f"{lane.name}@{other}" for lane in chosen for other in lane.variants if other != lane.variant]
    report = summed_up(outcome, problems, began, allow_infra=request.allow_infra)
    pin_files = {name: store.pin_file for name, store in stores.items()}
    report = report._replace(left_out=tuple(left_out), warnings=tuple(warnings))
    return Verification(report, pin_files, others.unproven())


def _waivers(lanes: Sequence[Lane]) -> list[str]:
    """A warning for each waiver that lasts, for `--static`. A run shows them with their cases."""
    waivers = {f"{case.lane}:{case.written_id}": case.waiver for lane in lanes for case in lane.cases}
    return [f"{name} is waived until {one.until}: {one.reason}" for name, one in waivers.items() if one and one.lasts]


def _other_rows(outcome: EngineResult, known: Sequence[Problem]) -> Iterator[Problem]:
    """The cases whose needed runs wrote other rows than the pinned ones, unless they have a problem already."""
    places = {problem.location for problem in known}
    for state in outcome.states.values():
        cases = [case for case in state.selected.cases if any(run.each for run in case.runs())]
        yield from drift_of(state, [case for case in cases if case.location not in places])


def _not_reproduced(outcome: EngineResult) -> Iterator[Problem]:
    """Entries that an unchanged, passing case would not write: left behind by a mend, or edited by hand."""
    for name, state in outcome.states.items():
        lane, entries = state.selected.lane, state.store.entries
        for case in lane.cases:
            entry, record = entries.get(case.id), state.judged[case.id]
            result, pinned = record.result, record.entry.details
            if not entry or not entry.pinned or result.status is not Status.PASS or entry.details == pinned:
                continue
            if case.golden or entry.spec_sha256 != spec_digest(lane, case):
                continue
            message, step = f"the entry of {case.id} is not what its run gives", "restore the pin from git"
            moves = own_moves(entry, entry._replace(details=dict(pinned)))
            if moves and all(move.optional for move in moves):
                continue
            if moves and not any(move.needs_reason for move in moves):
                message = listed(f"{message}; pinning it again tightens it:", (move.text for move in moves))
                step = state.store.project.advised("pin", name)
            yield Problem(name, message, Location(state.store.pin_file), step)


def _every_lane(project: Project) -> list[str]:
    """The names of all lanes, with those of which only the pin is left."""
    names = lane_names(project)
    return [*names, *pinned_lanes(project, but=set(names))]
