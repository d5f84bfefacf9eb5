"""Running a lane in a scratch tree: at another commit, or in a copy."""

import os
from collections.abc import Iterable

from lanerunner.engine.commands import inherited_environment, last_words
from lanerunner.engine.engine import Options, run_selection
from lanerunner.engine.plan import Selected
from lanerunner.errors import LanerunnerError, explain
from lanerunner.files.scratch import make_ignored
from lanerunner.model import CONTRACTS_FOLDER, REPOSITORY_VARIABLES, CaseResult, Lane, Project
from lanerunner.pins.variants import places_of
from lanerunner.process.spawn import Command, StartError, observe
from lanerunner.spec.lanes import load_lanes
from lanerunner.spec.project import spec_files
from lanerunner.vcs import trees
from lanerunner.workflows.linked_packages import package_of_checkout
from lanerunner.workflows.selection import select_in

SETUP_TIMEOUT = 3600.0


class SetupFailed(LanerunnerError):
    pass


def setup_hint(project: Project) -> str:
    """The next step for a lane that is red, or has no verdict, in a scratch tree."""
    if project.setup is None:
        return "if it needs something that git ignores, `setup` in the project's settings can build it there"
    return "see that `setup` builds what that commit needs, from that commit's files and not the checkout's"


def set_up(tree: Project, checkout: Project) -> None:
    """Run the project's `setup` command, if it has one, and see that the tree's packages are its own."""
    if tree.setup is not None:
        _run_setup(tree, tree.setup, checkout)
    if found := package_of_checkout(tree):
        raise SetupFailed(
            f"{found.link} leads to {found.package} in your checkout, so the scratch tree would run today's code; "
            "`setup` must install node_modules there, or copy it with cp -a, and not link it"
        )


def _run_setup(tree: Project, setup: str | tuple[str, ...], checkout: Project) -> None:
    scratch = make_ignored(tree.state) / "setup"
    scratch.mkdir(exist_ok=True)
    env = {name: value for name, value in inherited_environment().items() if name not in REPOSITORY_VARIABLES}
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [*tree.python_path, env.get("PYTHONPATH")]))
    env |= dict.fromkeys(("PWD", "LANE_ROOT"), str(tree.root))
    env |= {"LANE_OUT": str(scratch), "LANE_CHECKOUT": str(checkout.root)}
    env |= {"LANE_VARIANT": tree.settings.variant} if tree.settings.variant else {}
    argv = ("/bin/sh", "-c", setup) if isinstance(setup, str) else setup
    try:
        ended = observe(Command(argv, str(tree.root), env, timeout=SETUP_TIMEOUT), str(scratch))
    except StartError as error:
        raise SetupFailed(f"the setup command can't start: {explain(error)}") from None
    if ended.exit_status or ended.stopped_by:
        how = f"was stopped at its {ended.stopped_by}" if ended.stopped_by else f"exited with {ended.exit_status}"
        raise SetupFailed(f"the setup command {how}{last_words(ended)}")


def move_to(tree: Project, checkout: Project, commit: str, *lanes: str) -> None:
    """That commit, with today's spec and pin, and those files of the lanes and of contracts/ that it lacks."""
    if missing := trees.check_out(tree, commit):
        raise SetupFailed(missing[0])
    for lane in lanes:
        pins = places_of(checkout, lane)
        trees.discard(tree.root, (*spec_files(tree, lane), *pins, *places_of(tree, lane)))
        from_today = (os.path.dirname(spec_files(checkout, lane)[0]), CONTRACTS_FOLDER, *pins)
        trees.copy_missing(checkout.root, tree.root, from_today)
    set_up(tree, checkout)


def cases_in(tree: Project, lane: Lane, ids: Iterable[str]) -> Selected:
    """A case that the tree lacks, as a `for_each` item may be, is left out."""
    return select_in(tree, lane, {case.id for case in lane.cases}.intersection(ids))._replace(gone=())


def results_in(tree: Project, lane_name: str, ids: Iterable[str], options: Options) -> dict[str, CaseResult]:
    [lane] = load_lanes(tree, [lane_name], cached=False)
    outcome = run_selection(tree, [cases_in(tree, lane, ids)], options._replace(cached=False))
    if outcome.interrupt:
        raise outcome.interrupt
    return {case.case_id: case for case in outcome.lanes[0].cases}
