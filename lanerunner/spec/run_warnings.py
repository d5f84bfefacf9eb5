"""Warnings about runs that are valid, and don't do what their author meant."""

import os
import re
from collections.abc import Iterator

from lanerunner.errors import suggest
from lanerunner.lane import RunSpec
from lanerunner.model import Lane
from lanerunner.spec import shell
from lanerunner.views.show import clip

_SHELL_IN_A_LIST = r"(?:^|[/\0])((?:ba|da)?sh)\0((?:(?:-[\w-]+|pipefail|errexit)\0)*?-\w*c\w*)\0([^\0]*)"
"""In words joined by NUL: a shell, its options up to -c, and its code."""


def misread_commands(lane: Lane) -> Iterator[str]:
    """Syntax that whatever starts the command takes for something else."""
    for place, run in _runs(lane):
        if run.workspace and run.cwd and not run.cwd.startswith(("$", "/")):
            yield (
                f"{place} starts in the checkout and not in its workspace, since `cwd` starts at the root; "
                f"write $LANE_OUT/{run.cwd}, or $LANE_ROOT/{run.cwd} if that is meant"
            )
        program, script = _script(run)
        if program != "bash" and (found := shell.bashism_in(script)):
            yield f"{place} has {clip(found)}, which is bash's syntax and not sh's; {_use_bash(run)}"
        if not isinstance(run.command, str) and run.command and (word := shell.operator_in(run.command)):
            yield (
                f"{place} is a list, so no shell reads {clip(word)} and the program gets it as an argument; "
                f"{'use `stdin`, or ' if word.startswith('<') else ''}write the command as one string"
            )


def lost_failures(lane: Lane) -> Iterator[str]:
    """Pipelines and scripts that would succeed although a part of them failed."""
    for place, run in _runs(lane):
        is_string = isinstance(run.command, str)
        script = "" if is_string and run.shell else _script(run)[1]
        remedy = _use_bash(run) + ", or `shell: sh` if that is meant" * is_string
        if shell.loses_pipeline_failure(script):
            yield f"{place} has a pipeline, of which only the last part can fail it; {remedy}"
        elif command := shell.unchecked_command(script):
            yield f"{place} carries on if `{clip(command)}` fails; {remedy}"


def _use_bash(run: RunSpec) -> str:
    return (
        "add `shell: bash`" if isinstance(run.command, str) else "write the command as one string, with `shell: bash`"
    )


def _script(run: RunSpec) -> tuple[str, str]:
    """The shell that a run starts, if any, and its code. The options in a list become a first line."""
    if isinstance(run.command, str):
        return run.shell or "sh", run.command
    if not any(word.endswith("sh") for word in run.command):
        return "", ""
    started = re.search(_SHELL_IN_A_LIST, "\0".join(run.command))
    return (started[1], f"set {started[2].replace(chr(0), ' ')}\n{started[3]}") if started else ("", "")


def misspelt_secrets(lane: Lane) -> Iterator[str]:
    """Only with a near name that is set: a secret may well be unset here."""
    for name in lane.secrets:
        unset = name not in os.environ and all(name not in run.env for case in lane.cases for run in case.runs())
        if unset and (near := suggest(name, os.environ.keys() - set(lane.secrets))):
            yield f"{lane.spec_file}: the secret {name} is not set, so it masks nothing{near}"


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
