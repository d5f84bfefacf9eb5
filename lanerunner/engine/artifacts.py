"""What outlives a run: the output and the folders of a red case, and the copies that `--keep` asks for."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lanerunner.checks.common.base import FIRST, Verdict
from lanerunner.engine.execution import Execution
from lanerunner.engine.executions import Executions
from lanerunner.engine.plan import Run, Task
from lanerunner.errors import explain
from lanerunner.files.blob import MAX_DIFFED, Blob
from lanerunner.files.disk import slug
from lanerunner.lane import Role
from lanerunner.masking.sinks import FileSink
from lanerunner.model import Status
from lanerunner.state.last_run import LastRun
from lanerunner.units import plural


def output_of(task: Task, verdict: Verdict, executions: Executions, scratch: str) -> Blob | None:
    """The bytes behind the verdict's digest, or else the stream that a red case looked at."""
    if verdict.output is not None:
        return _detached(verdict.output, scratch)
    if verdict.status not in (Status.REGRESSION, Status.ERROR):
        return None
    execution = None
    if Role.OWN in task.runs:
        execution = executions.first_of(task.runs[Role.OWN])
    if not execution or not execution.observation:
        return _output_of_failed_need(task, executions)
    if task.demands.measured and not execution.failure and verdict.status is Status.ERROR:
        return None  # what is amiss lies outside this run, as in the other side of a race
    stdout, stderr = execution.observation.stdout, execution.observation.stderr
    if stdout.size and task.case.subject.run and task.case.subject.run.each:
        return stdout  # the answers so far may have been paid for
    if task.case.subject.stream == "stderr" or (execution.failure and stderr.size):
        return _unless_empty_or_huge(stderr)
    return _unless_empty_or_huge(stdout)


def _detached(output: Blob, scratch: str) -> Blob | None:
    """A copy that outlasts the run's folder; None if the output is too large to copy, or can't be read."""
    with suppress(OSError):
        if output.size <= MAX_DIFFED or output.owned:
            return output.detached(scratch)
    return None


def _unless_empty_or_huge(stream: Blob) -> Blob | None:
    if 0 < stream.size <= MAX_DIFFED:
        return stream
    return None


def _output_of_failed_need(task: Task, executions: Executions) -> Blob | None:
    """What the first failed run printed. A message quotes only its end, and a compiler names the cause first."""
    for number in task.reached:
        for execution in executions.of(number).values():
            observation = execution.observation
            if not execution.failure or not observation:
                continue
            if observation.stderr.size:
                return _unless_empty_or_huge(observation.stderr)
            return _unless_empty_or_huge(observation.stdout)
    return None


def rows_of(task: Task, verdict: Verdict, executions: Executions) -> Blob | None:
    """The rows that a red case scored, if `output_of` gives something else: answers may have been paid for."""
    subject = task.case.subject
    if not (task.demands.counts_errors and verdict.status.red and subject.run) or subject.patterns:
        return None
    execution = executions.first_of(task.runs[Role.OWN])
    if not execution or not execution.observation:
        return None
    rows = execution.observation.stderr if subject.stream == "stderr" else execution.observation.stdout
    if verdict.output is not None or (rows.size > MAX_DIFFED and not subject.run.each):
        return rows
    return None


def folders_of(task: Task, verdict: Verdict, executions: Executions, last: LastRun) -> dict[str, str]:
    """Where the nearest folder that holds anything will be kept, and that of an execution that differs from it."""
    kinds = {verdict.differing: "other_lane_out", FIRST: "lane_out"}
    for number in (*task.runs.values(), *task.reached):
        run = executions.plan.runs[number]
        places = {}
        for position, ((attempt, _), execution) in enumerate(executions.of(number).items(), 1):
            if attempt in kinds and _holds_anything(execution.folder):
                places[kinds[attempt]] = last.lane_out(_folder_name(run, position))
        if places:
            return places
    return {}


def _holds_anything(folder: str) -> bool:
    with suppress(OSError):
        return bool(os.listdir(folder))
    return False


class Folder(NamedTuple):
    """The $LANE_OUT of an execution that has ended."""

    name: str
    path: str
    red: bool
    """Whether a red case reached its run."""


def folders_of_run(run: Run, executions: Sequence[Execution], *, red: bool) -> list[Folder]:
    numbered = enumerate(executions, 1)
    return [Folder(_folder_name(run, position), execution.folder, red) for position, execution in numbered]


def keep_folders(folders: Sequence[Folder], sink: FileSink, last: LastRun, copies: Path | None) -> Iterator[str]:
    """Keeps the folders of red cases, and copies all into `copies`. Gives a warning for what is left out."""
    removed = 0
    for folder in folders:
        if os.path.isdir(folder.path) and not os.path.islink(folder.path):
            try:
                removed += sink.clean_folder(folder.path)
            except OSError as error:
                yield f"$LANE_OUT of {folder.name} was not kept: {explain(error)}"
                continue
            if copies:
                yield from _copy(folder.path, copies / folder.name)
            if folder.red:
                last.keep_folder(folder.name, folder.path)
    if removed:
        yield f"{plural(removed, 'file')} of $LANE_OUT not kept: a secret or needle may be in there"


def _copy(folder: str, wanted: Path) -> Iterator[str]:
    """Copies a folder to a free name near the wanted one. Gives a warning if that fails."""
    import shutil

    target = str(wanted)
    number = 0
    while os.path.lexists(target):
        number += 1
        target = f"{wanted}~{number}"
    try:
        shutil.copytree(folder, target, symlinks=True)
    except shutil.Error as error:
        _, _, reason = error.args[0][0]
        yield f"--keep: {wanted} is not complete: {reason}"
    except OSError as error:
        yield f"--keep: {wanted} is not complete: {explain(error)}"


def _folder_name(run: Run, position: int) -> str:
    name = run.label
    if name != run.spec.name:
        name = slug(name)
    if position > 1:
        name += f".{position}"
    return name
