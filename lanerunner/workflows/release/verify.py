"""`verify`: the release gate."""

import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lanerunner.engine.engine import EngineResult, Listener, Options, run_selection
from lanerunner.model import Lane, LaneResult, Location, Problem, Project, Report, Status
from lanerunner.pins.entries import spec_digest
from lanerunner.pins.store import PinStore
from lanerunner.spec.project import lane_names
from lanerunner.vcs import git
from lanerunner.views.show import listed
from lanerunner.workflows.lint import contract_problems, unchecked_promises
from lanerunner.workflows.release.staleness import pins_without_lanes, stale
from lanerunner.workflows.run import summed_up
from lanerunner.workflows.selection import default_lanes, lanes_of, select_in


class Request(NamedTuple):
    static: bool = False
    allow_dirty: bool = False
    allow_infra: bool = False
    attest: bool = False
    own_files: Collection[Path] = ()
    """The reports that this very command writes; one left by its last call doesn't make the tree dirty."""


class Verification(NamedTuple):
    report: Report
    commit: str | None
    """The commit that was verified; None if the tree was not exactly one, or nothing ran."""


def verify(
    project: Project, names: Sequence[str], request: Request, options: Options, listener: Listener | None = None
) -> Verification:
    began = time.monotonic()
    lanes = lanes_of(project, names, cached=request.static)
    chosen = default_lanes(lanes, names)
    stores = {lane.name: PinStore(project, lane.name) for lane in lanes}
    problems = contract_problems(lanes)
    for lane in lanes:
        if names or not lane.opt_in or stores[lane.name].sha256:
            problems += stale(lane, stores[lane.name])
    problems += [] if names else pins_without_lanes(project)
    warnings, commit = list(unchecked_promises(project)), None
    if request.static:
        results = (
            LaneResult(lane.name, (), contract=lane.contract, pin_sha256=stores[lane.name].sha256) for lane in chosen
        )
        outcome = EngineResult(tuple(results), {}, None)
    else:
        commit, dirt = _tree(project, chosen, request)
        selection = [select_in(project, lane) for lane in chosen]
        outcome = run_selection(project, selection, options._replace(strict=True, cached=False), listener)
        problems += _not_reproduced(outcome)
        if commit and (dirt := _changed_meanwhile(project, commit, request)):
            commit = None
        elif commit and (litter := _uncommitted(project, request)):
            warnings.append(
                listed("the run left these behind; write them to $LANE_OUT, or have git ignore them", litter)
            )
        if dirt and (request.attest or not request.allow_dirty):
            step = "commit it: a dirty tree is never attested" if request.attest else "commit it, or pass --allow-dirty"
            problems.append(Problem(None, dirt, Location(project.lanes), step))
    left_out = sorted(set(lane_names(project) if names else stores) - {lane.name for lane in chosen})
    report = summed_up(outcome, problems, began, allow_infra=request.allow_infra)
    return Verification(report._replace(left_out=tuple(left_out), warnings=tuple(warnings)), commit)


def _tree(project: Project, lanes: Sequence[Lane], request: Request) -> tuple[str | None, str | None]:
    """The commit that the tree is, or else why it is none."""
    try:
        dirty = _uncommitted(project, request)
    except git.GitError as error:
        return None, f"the tree counts as dirty, since git can't vouch for it: {error}"
    if dirty:
        return None, listed("the tree is dirty, so what is verified is not what would be tagged; uncommitted:", dirty)
    needed: set[str] = set()
    for lane in lanes:
        store = PinStore(project, lane.name)
        needed |= {lane.spec_file, lane.contract_file, store.pin_file, store.reference_file, *store.stored_files()}
    if ignored := sorted(needed.intersection(git.ignored(project.root, project.lanes, project.results))):
        return None, listed("git ignores these, so they are uncommitted and a tag would lack them:", ignored)
    commit = git.head(project.root)
    return commit, None if commit else "the tree counts as dirty: it has no commit yet"


def _changed_meanwhile(project: Project, commit: str, request: Request) -> str | None:
    """Cases that ran after such a change judged something other than the commit."""
    if git.head(project.root) != commit:
        return f"HEAD moved away from {commit[:12]} during the run, so the tree counts as dirty"
    if changed := _uncommitted(project, request, untracked=False):
        return listed("the tree became dirty during the run; these committed files changed:", changed)
    return None


def _uncommitted(project: Project, request: Request, *, untracked: bool = True) -> list[str]:
    top, paths = git.top_of(project.root), git.uncommitted(project.root, untracked=untracked)
    return [str(path.relative_to(top)) for path in paths if path not in request.own_files]


def _not_reproduced(outcome: EngineResult) -> Iterator[Problem]:
    """Entries that an unchanged, passing case would not write: edited by hand, or badly merged."""
    for name, state in outcome.states.items():
        lane, entries = state.selected.lane, state.store.pin.entries if state.store.pin else {}
        for case in lane.cases:
            entry, (result, pinned, _) = entries.get(case.id), state.judged[case.id]
            if not entry or not entry["status"] == result.status == Status.PASS or entry["details"] == pinned:
                continue
            if entry["spec_sha256"] == spec_digest(lane, case):
                message = f"the entry of {case.id} is not what its run gives"
                yield Problem(name, message, Location(state.store.pin_file), "restore the pin from git")
