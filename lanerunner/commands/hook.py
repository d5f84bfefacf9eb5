"""`run --changed` in a hook of `git commit` judges what is staged."""

import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from lanerunner.commands.changed import Changes
from lanerunner.commands.run import setup_problem
from lanerunner.commands.scratch_run import add_own_needles, seen_from_checkout, take_own_settings
from lanerunner.commands.selection import select
from lanerunner.engine.engine import Options
from lanerunner.errors import LanerunnerError
from lanerunner.model import Project, Report
from lanerunner.trees import git
from lanerunner.trees.scratch_trees import staged
from lanerunner.trees.trees import SetupFailed


def judge_what_is_staged(
    project: Project,
    ref: str,
    names: Sequence[str],
    options: Options,
    own_files: Collection[Path],
    judge: Callable[[Project, Options], Report],
) -> Report:
    """Calls `judge` for a scratch tree of the commit that is being made; for the checkout, if that is no different."""
    if not _differs_from_staged(project, own_files):
        return judge(project, options)
    with staged(project) as tree:
        try:
            tree.require_submodules()
            take_own_settings(tree)
            if _reaches_a_lane(tree.project, project, ref, names):
                tree.prepare()
                add_own_needles(tree, [name.partition(":")[0] for name in names])
        except SetupFailed as failure:
            report = Report(1, (), (setup_problem(tree.project, failure),))
        else:
            report = judge(tree.project, options._replace(tree=tree, records_in=project))
        if report.exit_code == 1:
            note = "what is staged was judged, and the working tree differs from it; see: git status"
            report = report._replace(warnings=(*report.warnings, note))
        return seen_from_checkout(report, tree, own_files)


def _reaches_a_lane(staged: Project, checkout: Project, ref: str, names: Sequence[str]) -> bool:
    """Whether anything may run, so that `setup` is worth its time. A mistake is left for the run to report."""
    try:
        return bool(select(staged, names, keep=Changes(staged, ref, checkout=checkout).reach))
    except LanerunnerError:
        return True


def _differs_from_staged(project: Project, own_files: Collection[Path]) -> bool:
    """Whether a commit is being made that the working tree differs from, if only by an untracked file."""
    if "GIT_INDEX_FILE" not in os.environ or not git.in_repository(project.root):
        return False
    top = git.top_of(project.root)
    flags = ("--porcelain", "--no-renames", "--ignore-submodules=none", "--untracked-files=all")
    lines = git.records(top, "status", *flags, keep="GIT_INDEX_FILE")
    return any(line[1] != " " and top / line[3:] not in own_files for line in lines)
