"""Keeps, beside a last run, what the checkout held then: `pin --from-last` must know that nothing has changed since."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from lanerunner.engine.lane_state import CaseRecord, LaneState
from lanerunner.engine.last_run import LastRun
from lanerunner.errors import LanerunnerError
from lanerunner.model import Project

if TYPE_CHECKING:
    from lanerunner.vcs.tree_state import TreeState


def remember_tree(project: Project, states: Iterable[LaneState]) -> None:
    """Only for lanes with an output to pin, so that a green run doesn't wait for git."""
    lanes = [state.last for state in states if any(map(_has_news, state.judged.values()))]
    if not lanes or not any((folder / ".git").exists() for folder in (project.root, *project.root.parents)):
        return
    from lanerunner.vcs.tree_state import tree_state

    with suppress(LanerunnerError, OSError):
        now = tree_state(project.root)
        for last in lanes:
            in_use = {one.began for one in last.recall() or ()}
            trees = {began: tree for began, tree in recall_trees(project, last).items() if began in in_use}
            (project.root / last.trees_file).write_text(json.dumps(trees | {last.began: now}))


def _has_news(record: CaseRecord) -> bool:
    return record.repinnable or (record.confirmed and "output" in record.result.kept)


def recall_trees(project: Project, last: LastRun) -> dict[int, "TreeState"]:
    """By the time at which their run began."""
    from lanerunner.vcs.tree_state import TreeState

    try:
        trees = json.loads((project.root / last.trees_file).read_bytes())
        return {int(began): TreeState(commit, dict(files)) for began, (commit, files) in trees.items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}
