"""`verify --fresh`: HEAD in a scratch tree, where no ignored or uncommitted file can help."""

import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress

from lanerunner.engine.engine import Listener, Options
from lanerunner.files.scratch import make_ignored, remove_tree
from lanerunner.model import STATE_FOLDER, CaseResult, LaneResult, Location, Problem, Project, Report
from lanerunner.spec.project import load_project
from lanerunner.vcs import git, trees
from lanerunner.views.show import listed
from lanerunner.workflows.isolation import cut_off, without_lost_modules
from lanerunner.workflows.release.verify import Request, Verification, verify
from lanerunner.workflows.release.vouching import Vouched
from lanerunner.workflows.scratch_run import SetupFailed, set_up
from lanerunner.workflows.secrecy import hider
from lanerunner.workflows.selection import lanes_of

_KEPT = f"{STATE_FOLDER}/fresh"


def verify_fresh(
    project: Project, names: Sequence[str], request: Request, options: Options, listener: Listener | None = None
) -> Verification:
    commit, top = git.commit_of(project.root, "HEAD"), git.top_of(project.root)
    dirty = [str(path.relative_to(top)) for path in git.uncommitted(top) if path not in request.own_files]
    warnings = [listed("--fresh judges HEAD, and not these uncommitted changes:", dirty)] if dirty else []
    with trees.scratch_tree(project, commit) as empty:
        warnings += trees.check_out(empty, commit, fetch_all=True)
        tree = load_project(empty.root)._replace(python_path=empty.python_path)
        tree = tree.with_settings(tree.settings._replace(variant=project.settings.variant))
        with cut_off(tree, project):
            try:
                if not request.static:
                    set_up(tree, tree)
            except SetupFailed as failure:
                verification = Verification(Report(1, (), (_setup_problem(tree, names, failure),)), Vouched(commit))
            else:
                verification = verify(
                    without_lost_modules(tree, project),
                    names,
                    request._replace(fresh=True, checkout=project),
                    options,
                    listener,
                )
        report = _with_kept_files(verification.report, tree, project)
    report = report._replace(lanes=tuple(map(_with_steps, report.lanes)))
    if report.exit_code == 1 and not request.static:
        rest = ", and what `setup` makes of it" if tree.setup else "; the setting `setup` can build or install the rest"
        warnings.append(f"--fresh has only what HEAD holds{rest}")
    return verification._replace(report=report._replace(warnings=(*report.warnings, *warnings)))


def _setup_problem(tree: Project, names: Sequence[str], failure: SetupFailed) -> Problem:
    message = str(failure)
    for lane in lanes_of(tree, names, cached=False):
        message = hider(tree, lane)(message)
    step = "see that `setup` needs only what the commit holds: under --fresh, $LANE_CHECKOUT is the scratch tree"
    return Problem(None, message, Location(tree.lanes), step)


def _with_steps(lane: LaneResult) -> LaneResult:
    """The usual advice is to run the case again, but in the checkout it may well be green."""
    step = f"mend it, commit, then: lanerunner verify --fresh {shlex.quote(lane.lane)}"
    cases = (case._replace(next_step=case.next_step or step) if case.status.red else case for case in lane.cases)
    return lane._replace(cases=tuple(cases))


def _with_kept_files(report: Report, tree: Project, project: Project) -> Report:
    """Brings what was kept of red cases out of the tree, which is about to go."""
    last = f"{STATE_FOLDER}/last"
    remove_tree(project.root / _KEPT)
    if any(case.kept for _, case in report.results()):
        with suppress(OSError):
            make_ignored(project.state)
            shutil.copytree(tree.root / last, project.root / _KEPT, symlinks=True)

    def moved(case: CaseResult) -> CaseResult:
        places = {kind: _KEPT + place.removeprefix(last) for kind, place in case.kept.items()}
        return case._replace(kept={kind: place for kind, place in places.items() if (project.root / place).exists()})

    return report._replace(lanes=tuple(lane._replace(cases=tuple(map(moved, lane.cases))) for lane in report.lanes))
