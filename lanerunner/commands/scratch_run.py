"""Running a lane in a scratch tree: at another commit, or in a copy."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lanerunner.checks.case_files import lane_reads
from lanerunner.checks.common.reads import Use
from lanerunner.commands import ignored_files
from lanerunner.commands.selection import lanes_of, select_in
from lanerunner.engine.engine import Options, run_selection
from lanerunner.engine.plan import Selected
from lanerunner.errors import LanerunnerError
from lanerunner.model import CONTRACTS_FOLDER, CaseResult, Lane, Project, Report
from lanerunner.pins.golden_files import golden_paths
from lanerunner.pins.variants import places_of
from lanerunner.spec.lanes import load_lanes
from lanerunner.spec.project import lane_folders, load_project, spec_files
from lanerunner.trees.scratch_trees import ScratchTree, at_commit, working_copy
from lanerunner.trees.trees import SetupFailed


def setup_hint(project: Project) -> str:
    """The next step for a lane that is red, or has no verdict, in a scratch tree."""
    if project.setup or project.build:
        return "see that `setup`, `build` and `borrow` in the project's settings supply what git ignores"
    return "if it needs something that git ignores, `setup`, `build` or `borrow` in the project's settings supplies it"


@contextmanager
def lanes_at(checkout: Project, commit: str, lanes: Sequence[str]) -> Iterator[ScratchTree]:
    """That commit, with today's specs, pins and goldens, and the files of the lanes and of contracts/ that it lacks.

    The tree is not prepared yet. Raises SetupFailed.
    """
    with at_commit(checkout, commit) as tree:
        tree.require_submodules()
        for lane in lanes:
            pins = places_of(checkout, lane)
            tree.discard((*spec_files(tree.project, lane), *pins, *places_of(tree.project, lane)))
            tree.add((os.path.dirname(spec_files(checkout, lane)[0]), CONTRACTS_FOLDER, *pins))
        today = load_lanes(checkout, lanes)
        tree.replace(golden_paths(today))
        add_needles(tree, today)
        yield tree


@contextmanager
def copy_of(checkout: Project, lanes: Iterable[Lane]) -> Iterator[ScratchTree]:
    """The project as it is now, for these lanes. The tree is not prepared yet."""
    with working_copy(checkout, lane_folders(checkout)) as tree:
        add_needles(tree, lanes)
        yield tree


def add_needles(tree: ScratchTree, lanes: Iterable[Lane]) -> set[str]:
    """Copies the files of needles that git ignores, and gives their paths in the checkout."""
    reaches = (reach for lane in lanes for _, reach in lane_reads(tree.checkout, lane, {Use.NEEDLES}))
    files = {file for reach in reaches for file in reach.existing()}
    tree.add_ignored(files)
    return files


def take_own_settings(tree: ScratchTree) -> None:
    """Has a tree follow the settings that it holds, in place of the checkout's."""
    own = load_project(tree.project.root)
    tree.project = own._replace(variant=tree.checkout.variant, typed_root=tree.checkout.typed_root)


def add_own_needles(tree: ScratchTree, names: Sequence[str]) -> set[str]:
    """Like `add_needles`, for the lanes as the tree has them. Raises SetupFailed if only there they can't be loaded."""
    try:
        lanes = lanes_of(tree.project, names, cached=False)
    except LanerunnerError as error:
        lanes_of(tree.checkout, names)  # a mistake that the checkout has too is the user's to hear of as usual
        raise SetupFailed(error.message, error.next_step) from None
    return add_needles(tree, lanes)


def seen_from_checkout(report: Report, tree: ScratchTree, own_files: Collection[Path]) -> Report:
    """Names the checkout's paths in place of those of a tree that is about to go. A red says what the tree lacks."""

    def moved(text: str | None) -> str | None:
        if text is None:
            return None
        return text.replace(str(tree.top), str(tree.source))

    lanes, said = [], []
    for lane in report.lanes:
        cases = [
            case._replace(divergence=moved(case.divergence), next_step=moved(case.next_step)) for case in lane.cases
        ]
        lanes.append(lane._replace(cases=tuple(cases)))
        said += [case.divergence or "" for case in cases if case.status.red]
    problems = [problem._replace(message=moved(problem.message) or "") for problem in report.problems]
    said += [problem.message for problem in problems]
    warnings = report.warnings
    if report.exit_code == 1:
        advice = ignored_files.advice(tree, "\n".join(said), own_files)
        if advice:
            warnings += (advice,)
    return report._replace(lanes=tuple(lanes), problems=tuple(problems), warnings=warnings)


def cases_in(tree: Project, lane: Lane, ids: Iterable[str]) -> Selected:
    """A case that the tree lacks, as a `for_each` item may be, is left out."""
    return select_in(tree, lane, {case.id for case in lane.cases}.intersection(ids))._replace(gone=())


def results_in(tree: ScratchTree, lane_name: str, ids: Iterable[str], options: Options) -> dict[str, CaseResult]:
    """Prepares the tree, and runs these cases in it."""
    tree.prepare()
    [lane] = load_lanes(tree.project, [lane_name], cached=False)
    selection = [cases_in(tree.project, lane, ids)]
    outcome = run_selection(tree.project, selection, options._replace(cached=False, tree=tree))
    if outcome.interrupt:
        raise outcome.interrupt
    return {case.case_id: case for case in outcome.lanes[0].cases}
