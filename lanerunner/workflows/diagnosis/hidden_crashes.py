"""Crashes that a run's exit status doesn't show: in a pipeline, a script or a child process."""

import os
import re
from collections.abc import Iterator

from lanerunner.engine.engine import Engine
from lanerunner.engine.executions import Executions
from lanerunner.engine.plan import Task
from lanerunner.formats.decode import loose_text
from lanerunner.formats.jsonl import json_lines
from lanerunner.lane import RunSpec
from lanerunner.model import Lane

_LAST_WORDS = re.compile(
    r"Traceback \(most recent call last\)|^(?:Syntax|Indentation|Tab)Error|can't open file|: No module named"
    r"|^Node\.js v\d|^panic: |panicked at|Exception in thread \"main\"|PHP Fatal error|compilation aborted"
    r"|Segmentation fault|core dumped|^Killed$|: (?:command )?not found$|: [Ss]yntax error",
    re.MULTILINE,
)
"""What interpreters and shells print when a program dies."""
_TAIL = 1 << 20
_STRICT = ("bash", "-e", "-o", "pipefail")
_SHELLS = ("sh", "bash", "dash")
_ANSWERS_BY_STATUS = re.compile(r"\b(?:[ef]?grep|rg|diff|cmp)\b")


def signs_of_crashes(engine: Engine) -> dict[str, set[str]]:
    """By case id: the last words of dead programs in its runs. The engine must have retained them."""
    return {task.case.id: signs_in(engine.executions, task) for task in engine.plan.tasks}


def signs_in(executions: Executions, task: Task) -> set[str]:
    return {sign for number in task.reached for sign in _signs(executions, number)}


def _signs(executions: Executions, number: int) -> Iterator[str]:
    """A status other than 0 is one that the run accepts, and so is not hidden. Of rows, the kinds of their errors."""
    spec = executions.plan.runs[number].spec
    for execution in executions.of(number).values():
        if (seen := execution.observation) and spec.each and not execution.failure:
            yield from (row["error"].partition(":")[0] for row in json_lines(seen.stdout) if "error" in row)
        elif seen and not seen.exit_status:
            for blob in (seen.stderr, seen.stdout) if "2>&1" in spec.command else (seen.stderr,):
                yield from _LAST_WORDS.findall(loose_text(blob.tail(_TAIL)))


def with_strict_shells(lane: Lane, root: str) -> Lane:
    """The lane with each shell command stopping at its first failure."""

    def strict(run: RunSpec) -> RunSpec:
        run = run._replace(needs=tuple(map(strict, run.needs)))
        if isinstance(run.command, str):
            return run._replace(shell="bash") if re.search(r"[|;\n]", run.command.strip()) else run
        if run.command and os.path.basename(run.command[0]) in _SHELLS:
            return run._replace(command=(*_STRICT, *run.command[1:]))
        if run.command and _is_shell_script(run.command[0].replace("$LANE_DIR", lane.folder), root):
            return run._replace(command=(*_STRICT, *run.command))
        return run

    cases = tuple(
        case._replace(
            subjects={role: one._replace(run=one.run and strict(one.run)) for role, one in case.subjects.items()}
        )
        for case in lane.cases
    )
    return lane._replace(cases=cases)


def _is_shell_script(program: str, root: str) -> bool:
    if "/" not in program or not os.path.isfile(file := os.path.join(root, program)):
        return False
    with open(file, "rb") as stream:
        return bool(re.match(rb"#!.*\b(?:ba|da)?sh\b", stream.readline(200)))


def is_only_an_answer(message: str, runs: list[RunSpec]) -> bool:
    """`grep` and `diff` exit with 1 to say no, and that is no crash."""
    asks = any(isinstance(run.command, str) and _ANSWERS_BY_STATUS.search(run.command) for run in runs)
    return asks and "exited with 1," in message and "its stderr ends" not in message
