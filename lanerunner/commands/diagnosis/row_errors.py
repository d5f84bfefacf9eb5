"""The errors of rows, which the check `rows` counts as failures and no exit status shows."""

from lanerunner.data.formats.json import json_lines
from lanerunner.engine.executions import Executions
from lanerunner.engine.plan import Task


def row_errors(executions: Executions, task: Task) -> set[str]:
    """The kinds of error, such as `KeyError`, in the rows of a case's runs. The engine must have retained those."""
    kinds: set[str] = set()
    for number in task.reached:
        if not executions.plan.runs[number].spec.each:
            continue
        for execution in executions.of(number).values():
            if execution.observation and not execution.failure:
                rows = json_lines(execution.observation.stdout)
                kinds.update(row["error"].partition(":")[0] for row in rows if "error" in row)
    return kinds
