"""What outlives a run: the output and the folders of a red case, and the copies that `--keep` asks for."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from lanerunner.checks.common.base import FIRST, Verdict
from lanerunner.engine.execution import Execution
from lanerunner.engine.executions import Executions
from lanerunner.engine.last_run import LastRun
from lanerunner.engine.plan import Run, Task
from lanerunner.errors import explain
from lanerunner.files.blob import MAX_DIFFED, Blob
from lanerunner.files.scratch import remove_tree
from lanerunner.files.writing import slug
from lanerunner.lane import Role
from lanerunner.model import Status


def output_of(task: Task, verdict: Verdict, executions: Executions, scratch: str) -> Blob | None:
    """The bytes behind the verdict's digest, or else the stream that a red case looked at."""
    if (output := verdict.output) is not None:
        with suppress(OSError):
            return output.detached(scratch) if output.size <= MAX_DIFFED or output.owned else None
        return None
    execution = next(iter(executions.of(task.runs[Role.OWN]).values()), None) if Role.OWN in task.runs else None
    if verdict.status not in (Status.REGRESSION, Status.ERROR):
        return None
    if not execution or not execution.observation:
        return _complaint_of_a_need(task, executions)
    if task.demands.measured and not execution.failure and verdict.status is Status.ERROR:
        return None  # what is amiss lies outside this run, as in the other side of a race
    stdout, stderr = execution.observation.stdout, execution.observation.stderr
    if stdout.size and task.case.subject.run and task.case.subject.run.each:
        return stdout  # the answers so far may have been paid for
    wanted = stderr if task.case.subject.stream == "stderr" or (execution.failure and stderr.size) else stdout
    return wanted if 0 < wanted.size <= MAX_DIFFED else None


def _complaint_of_a_need(task: Task, executions: Executions) -> Blob | None:
    """A message quotes only its end, and a compiler names the cause first."""
    for execution in (each for number in task.reached for each in executions.of(number).values()):
        if execution.failure and (seen := execution.observation):
            said = seen.stderr if seen.stderr.size else seen.stdout
            return said if 0 < said.size <= MAX_DIFFED else None
    return None


def rows_of(task: Task, verdict: Verdict, executions: Executions) -> Blob | None:
    """The rows that a red case scored, if `output_of` gives something else: answers may have been paid for."""
    subject = task.case.subject
    if not (task.demands.counts_errors and verdict.status.red and subject.run) or subject.patterns:
        return None
    execution = next(iter(executions.of(task.runs[Role.OWN]).values()), None)
    if not execution or not execution.observation:
        return None
    rows = execution.observation.stderr if subject.stream == "stderr" else execution.observation.stdout
    return rows if verdict.output is not None or (rows.size > MAX_DIFFED and not subject.run.each) else None


def folders_of(task: Task, verdict: Verdict, executions: Executions, last: LastRun) -> dict[str, str]:
    """Where the nearest folder that holds anything will be kept, and that of an execution that differs from it."""
    kinds = {verdict.differing: "other_lane_out", FIRST: "lane_out"}
    for number in (*task.runs.values(), *task.reached):
        places = {
            kinds[attempt]: last.lane_out(_folder_name(executions.plan.runs[number], position))
            for position, ((attempt, _), execution) in enumerate(executions.of(number).items(), 1)
            if attempt in kinds and os.path.isdir(execution.folder) and _holds_anything(execution.folder)
        }
        if places:
            return places
    return {}


def _holds_anything(folder: str) -> bool:
    with suppress(OSError):
        return bool(os.listdir(folder))
    return False


def copy_folders(run: Run, executions: Sequence[Execution], target: Path) -> Iterator[str]:
    """For `--keep`; gives a warning for each copy that failed. Nothing that is already there is replaced."""
    import shutil

    for position, execution in enumerate(executions, 1):
        if os.path.isdir(execution.folder):
            wanted = target / run.lane.name / _folder_name(run, position)
            free = next(path for n in count() if not os.path.lexists(path := f"{wanted}~{n}" if n else wanted))
            try:
                shutil.copytree(execution.folder, free, symlinks=True)
            except OSError as error:
                reason = error.args[0][0][2] if isinstance(error, shutil.Error) else explain(error)
                yield f"--keep: {wanted} is not complete: {reason}"


def clear_folders(run: Run, executions: Sequence[Execution], keep_in: LastRun | None) -> None:
    for position, execution in enumerate(executions, 1):
        if keep_in:
            keep_in.keep_folder(_folder_name(run, position), execution.folder)
        remove_tree(execution.folder)


def _folder_name(run: Run, position: int) -> str:
    name = run.label if run.label == run.spec.name else slug(run.label)
    return f"{name}.{position}" if position > 1 else name
