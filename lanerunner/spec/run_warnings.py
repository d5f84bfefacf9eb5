"""Warnings about runs that are valid, and don't do what their author meant."""

import os
import re
from collections.abc import Iterator

from lanerunner.lane import RunSpec
from lanerunner.model import Lane
from lanerunner.spec import shell
from lanerunner.views.show import clip


def misread_commands(lane: Lane) -> Iterator[str]:
    """Syntax that whatever starts the command takes for something else."""
    for place, run in _runs(lane):
        if isinstance(run.command, str):
            if run.shell != "bash" and (found := shell.bashism_in(run.command)):
                yield f"{place} has {clip(found)}, which is bash's syntax and not sh's; add `shell: bash`"
        elif run.command and (word := shell.operator_in(run.command)):
            yield (
                f"{place} is a list, so no shell reads {clip(word)} and the program gets it as an argument; "
                f"{'use `stdin`, or ' if word.startswith('<') else ''}write the command as one string"
            )


def lost_failures(lane: Lane) -> Iterator[str]:
    """Pipelines and scripts that would succeed although a part of them failed."""
    for place, run in _runs(lane):
        if not (script := _script(run)):
            continue
        remedy = "add `shell: bash`, or `shell: sh` if that is meant"
        if not isinstance(run.command, str):
            remedy = "write the command as one string, with `shell: bash`"
        if shell.loses_pipeline_failure(script):
            yield f"{place} has a pipeline, of which only the last part can fail it; {remedy}"
        elif command := shell.unchecked_command(script):
            yield f"{place} carries on if `{clip(command)}` fails; {remedy}"


def _script(run: RunSpec) -> str | None:
    """The code of a string without `shell`, or of a list that starts a shell with no option but -c."""
    if isinstance(command := run.command, str):
        return None if run.shell else command
    starts_shell = len(command) > 2 and re.fullmatch(r"(ba|da)?sh", os.path.basename(command[0])) and command[1] == "-c"
    return command[2] if starts_shell else None


def idle_once(lane: Lane) -> Iterator[str]:
    runs = list(_runs(lane))
    needed = {need.name for _, run in runs for need in run.needs}
    for place, run in runs:
        if run.once and run.name not in needed:
            yield f"{place} has `once`, which has no effect: it counts only where another run `needs` this one"


def _runs(lane: Lane) -> Iterator[tuple[str, RunSpec]]:
    """Each run that a case reaches, once, with the start of a sentence about it."""
    seen = set()
    for case in lane.cases:
        for run in case.runs():
            key = run.name or case.written_id, run.command, run.shell, run.filled
            if key not in seen:
                seen.add(key)
                inline = f"{case.location}: {run.title} of {case.written_id}"
                yield f"{lane.spec_file}: {run.title}" if run.name else inline, run
