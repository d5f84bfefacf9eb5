"""From a run's keys to the command that the process layer starts, and from its end to a failure."""

import os
import re
import shutil
import signal
from collections.abc import Mapping

from lanerunner.checks.common.base import Attempt
from lanerunner.errors import CaseFailure, Crash, NoVerdict, TimedOut
from lanerunner.files.places import Places
from lanerunner.formats.decode import loose_text
from lanerunner.lane import RunSpec
from lanerunner.model import REPOSITORY_VARIABLES, Project
from lanerunner.process.spawn import Command, Observation
from lanerunner.units import CUT
from lanerunner.views.show import clip

_TAIL_BYTES, _TAIL_LINES = 4000, 12


def inherited_environment() -> dict[str, str]:
    """This process's, without what an outer lanerunner set for it."""
    return {name: value for name, value in os.environ.items() if not re.fullmatch(r"LANE_ITEM|LANE_OUT(_\w+)?", name)}


def command_for(
    spec: RunSpec, places: Places, project: Project, inherited: Mapping[str, str], attempt: Attempt
) -> Command:
    cwd = places.variables["LANE_OUT"] if spec.workspace else places.root
    if spec.cwd and not os.path.isdir(cwd := places.path(spec.cwd)):
        raise NoVerdict(f"cwd: there is no folder {places.name(cwd)}")
    stdin = places.path(spec.stdin) if spec.stdin else os.devnull
    if spec.stdin and os.path.isdir(stdin):
        raise NoVerdict(f"stdin: {places.name(stdin)} is a folder")
    env = _environment(spec, places, inherited, attempt, cwd)
    if project.python_path:
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [*project.python_path, env.get("PYTHONPATH")]))
    words = spec.command
    argv = ["/bin/sh", "-c", words] if isinstance(words, str) else [places.expand(word) for word in words]
    return Command(
        argv,
        cwd,
        env,
        stdin,
        timeout=spec.timeout.amount,
        max_output=int(spec.max_output.amount),
        executable=None if "PATH" in env or "/" in argv[0] else shutil.which(argv[0]),
    )


def _environment(
    spec: RunSpec, places: Places, inherited: Mapping[str, str], attempt: Attempt, cwd: str
) -> dict[str, str]:
    if spec.inherit_env is not None:
        env = {name: inherited[name] for name in spec.inherit_env if name in inherited}
    else:
        env = {name: value for name, value in inherited.items() if name not in REPOSITORY_VARIABLES}
    if "PWD" in env:
        env["PWD"] = cwd
    for name, value in spec.env.items():
        if value is None:
            env.pop(name, None)
        else:
            env[name] = places.expand(value)
    for factor, setting in attempt.settings:
        from lanerunner.process.factors import variables

        env |= variables(factor, setting)
    env.update(places.variables)
    return env


def failure_of(spec: RunSpec, observation: Observation) -> CaseFailure | None:
    """Why a run's cases can't be judged on what it left."""
    name = spec.title
    if observation.stopped_by == "max_output":
        return NoVerdict(
            f"{name} printed more than its max_output of {spec.max_output.text}, and was stopped",
            "see why it prints so much; if that is right, raise the run's `max_output`",
        )
    if observation.stopped_by == "timeout":
        if spec.score_on_timeout:
            return None
        return TimedOut(
            f"{name} timed out after {spec.timeout.text}, and was stopped{last_words(observation)}",
            "see where it hangs; if it only needs longer, raise the run's `timeout`",
        )
    status, accepted = observation.exit_status, spec.exit
    if status in accepted or (status < 0 and 128 - status in accepted):
        return None
    ended = f"exited with {status}" if status >= 0 else f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return Crash(
        f"{name} {ended}, expected {' or '.join(map(str, accepted))}{last_words(observation)}",
        "mend the command; if that status is right, list it under the run's `exit`",
    )


def last_words(observation: Observation) -> str:
    """The end of stderr, or of stdout if that is all there is, as a clause to add to a message."""
    name, blob = ("stderr", observation.stderr) if observation.stderr.size else ("stdout", observation.stdout)
    text = (CUT if blob.size > _TAIL_BYTES else "") + loose_text(blob.tail(_TAIL_BYTES))
    lines = [clip(line, max(0, len(line) - 300), 300) for line in text.rstrip().split("\n")[-_TAIL_LINES:]]
    return "\n  ".join([f"; its {name} ends:", *lines]) if text.strip() else "; it printed nothing"
