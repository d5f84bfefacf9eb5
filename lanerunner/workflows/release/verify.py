"""`verify`: the release gate."""

import shlex
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lanerunner.engine.engine import EngineResult, Listener, Options, run_selection
from lanerunner.lane import EMPTY
from lanerunner.model import Lane, LaneResult, Location, Problem, Project, Report, Status
from lanerunner.pins.changes import own_moves
from lanerunner.pins.entries import spec_digest
from lanerunner.pins.store import pinned_lanes
from lanerunner.pins.variants import store_of
from lanerunner.spec.lanes import require_variant
from lanerunner.spec.project import lane_names
from lanerunner.spec.strays import strays
from lanerunner.views.show import listed
from lanerunner.workflows.diagnosis.races import racing
from lanerunner.workflows.diagnosis.rivals import RaceFlags
from lanerunner.workflows.lint import contract_problems
from lanerunner.workflows.release.staleness import stale
from lanerunner.workflows.release.vouching import Vouched, Witness
from lanerunner.workflows.run import pins_without_lanes, summed_up
from lanerunner.workflows.selection import default_lanes, lanes_of, select_in


class Request(NamedTuple):
    static: bool = False
    allow_dirty: bool = False
    allow_infra: bool = False
    attest: bool = False
    own_files: Collection[Path] = ()
    """The reports that this very command writes; one left by its last call doesn't make the tree dirty."""
    fresh: bool = False
    """The tree is a new checkout, so its untracked files are what `setup` built."""
    races: RaceFlags = RaceFlags()
    checkout: Project | None = None
    """Where commits are looked up, if the project is a new checkout of it."""


class Verification(NamedTuple):
    report: Report
    vouched: Vouched | None
    """None if the tree was not exactly a commit, or nothing ran."""
    pin_files: Mapping[str, str] = EMPTY


def verify(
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
    problems += [] if names else pins_without_lanes(project, stores)
    warnings, vouched = [] if names else list(strays(project, {lane.folder for lane in lanes})), None
    if request.static:
        results = (
            LaneResult(lane.name, (), contract=lane.contract, pin_sha256=stores[lane.name].sha256) for lane in chosen
        )
        outcome = EngineResult(tuple(results), {}, None)
        warnings += _waivers(chosen)
    else:
        pinned = [(lane, stores[lane.name]) for lane in chosen]
        witness = Witness(project, pinned, request.own_files, every_lane=not names, untracked=not request.fresh)
        selection = [select_in(project, lane) for lane in chosen]
        options, flags = options._replace(strict=True, cached=False), request.races._replace(reference_too=True)
        with racing(request.checkout or project, options, flags) as options:
            outcome = run_selection(project, selection, options, listener)
        problems += _not_reproduced(outcome)
        if isinstance(found := witness.after_run(), Vouched):
            vouched = found
            warnings += _caveats(vouched)
        elif request.attest or not request.allow_dirty:
            step = f"{found.remedy}; {'a dirty tree is never attested' if request.attest else 'or pass --allow-dirty'}"
            problems.append(Problem(None, str(found), Location(project.lanes), step))
    left_out = sorted(set(_every_lane(project) if names else stores) - {lane.name for lane in chosen})
    if not request.static:
        left_out += [f"{lane.name}@{other}" for lane in chosen for other in lane.variants if other != lane.variant]
    report = summed_up(outcome, problems, began, allow_infra=request.allow_infra)
    pin_files = {name: store.pin_file for name, store in stores.items()}
    return Verification(report._replace(left_out=tuple(left_out), warnings=tuple(warnings)), vouched, pin_files)


def _waivers(lanes: Sequence[Lane]) -> list[str]:
    """A run shows them with their cases."""
    waivers = {f"{case.lane}:{case.written_id}": case.waiver for lane in lanes for case in lane.cases}
    return [f"{name} is waived until {one.until}: {one.reason}" for name, one in waivers.items() if one and one.lasts]


def _caveats(vouched: Vouched) -> Iterator[str]:
    products = [f"{file}  sha256 {digest[:12]}" for file, digest in vouched.products.items()]
    for headline, lines in (
        ("cases read these files, which the commit lacks; an attestation holds their digests:", products),
        ("these are not checked out (a sparse checkout, or a submodule), so no command saw them:", vouched.unseen),
        ("the run left these behind; write them to $LANE_OUT, or have git ignore them", vouched.litter),
    ):
        if lines:
            yield listed(headline, lines)


def _not_reproduced(outcome: EngineResult) -> Iterator[Problem]:
    """Entries that an unchanged, passing case would not write: left behind by a mend, or edited by hand."""
    for name, state in outcome.states.items():
        lane, entries = state.selected.lane, state.store.entries
        for case in lane.cases:
            entry, (result, pinned, *_) = entries.get(case.id), state.judged[case.id]
            if not entry or not entry.pinned or result.status is not Status.PASS or entry.details == pinned:
                continue
            if entry.spec_sha256 != spec_digest(lane, case):
                continue
            message, step = f"the entry of {case.id} is not what its run gives", "restore the pin from git"
            moves = own_moves(entry, entry._replace(details=dict(pinned)))
            if moves and all(move.optional for move in moves):
                continue
            if moves and not any(move.needs_reason for move in moves):
                message = listed(f"{message}; pinning it again tightens it:", (move.text for move in moves))
                step = f"lanerunner pin {shlex.quote(name)}"
            yield Problem(name, message, Location(state.store.pin_file), step)


def _every_lane(project: Project) -> list[str]:
    """Those too of which only the pin is left."""
    names = lane_names(project)
    return [*names, *pinned_lanes(project, but=set(names))]
