"""What outlives a run: the output and the folders of a red case, and the copies that `--keep` asks for."""

import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

from lanerunner.checks.common.base import FIRST, Verdict
from lanerunner.checks.common.pinned import MAX_DIFFED
from lanerunner.engine.lane_state import LaneState
from lanerunner.engine.planning import Run, Task
from lanerunner.errors import explain
from lanerunner.files.blob import Blob
from lanerunner.files.scratch import remove_tree
from lanerunner.files.writing import slug
from lanerunner.model import Status


def output_of(task: Task, verdict: Verdict, scratch: str) -> Blob | None:
    """The bytes behind the verdict's digest, or else the stream that a red case looked at."""
    if (output := verdict.output) is not None:
        with suppress(OSError):
            return output.detached(scratch) if output.size <= MAX_DIFFED or output.owned else None
        return None
    execution = task.runs[""].executions.get(FIRST) if "" in task.runs else None
    if verdict.status not in (Status.REGRESSION, Status.ERROR) or not execution or not execution.observation:
        return None
    stdout, stderr = execution.observation.stdout, execution.observation.stderr
    wanted = stderr if task.case.spec.get("stream") == "stderr" or (execution.failure and stderr.size) else stdout
    return wanted if 0 < wanted.size <= MAX_DIFFED else None


def keep_folders(task: Task, state: LaneState) -> dict[str, str]:
    """Marks a red case's runs to be kept, and gives the place of the nearest folder that holds anything."""
    for run in task.reached:
        run.keep = True
    for run in (*task.runs.values(), *task.reached):
        with suppress(KeyError, OSError):
            if os.listdir(run.executions[FIRST].folder):
                return {"lane_out": state.last.lane_out(_folder_name(run, 1))}
    return {}


def release(run: Run, state: LaneState, copy_to: Path | None) -> None:
    """No case needs this run any more."""
    for position, execution in enumerate(run.executions.values(), 1):
        if copy_to and os.path.isdir(execution.folder):
            target = copy_to / run.lane.name / _folder_name(run, position)
            try:
                _copy(execution.folder, target)
            except OSError as error:
                reason = error.args[0][0][2] if isinstance(error, shutil.Error) else explain(error)
                state.warnings.append(f"--keep: {target} is not complete: {reason}")
        if run.keep:
            state.last.keep_folder(_folder_name(run, position), execution.folder)
        remove_tree(execution.folder)
    run.executions.clear()


def _folder_name(run: Run, position: int) -> str:
    name = run.name if run.name == run.label else slug(run.label)
    return f"{name}.{position}" if position > 1 else str(name)


def _copy(folder: str, target: Path) -> None:
    """Never over what is there: the folder is the user's."""
    free = next(path for n in count() if not os.path.lexists(path := f"{target}~{n}" if n else target))
    shutil.copytree(folder, free, symlinks=True)
