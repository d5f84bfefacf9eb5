"""From a run's keys to the command that the process layer starts, and from its end to a failure."""

import errno
import os
import re
import signal
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from lanerunner.checks.common.base import Attempt
from lanerunner.errors import CaseFailure, Crash, NoVerdict, TimedOut, explain
from lanerunner.files.blob import Blob
from lanerunner.files.places import Places
from lanerunner.formats.decode import loose_text
from lanerunner.lane import RunSpec
from lanerunner.model import REPOSITORY_VARIABLES, Project
from lanerunner.process.spawn import Command, Observation
from lanerunner.units import CUT
from lanerunner.views.show import clip

_NOT_FOUND = "install the program or mend its name; to skip the case without it, list it under `requires`"
_NOT_EXECUTABLE = "make the program executable, or start it through its interpreter"
_TAIL_BYTES, _TAIL_LINES = 4000, 12
_FRAMES = r"(?m)^((?:[ \t]+at .*\n){2})(?:([ \t]+)at .*\n){2,}"
"""Node and Java print the error above its stack, whose outer frames would push it out of a message."""
_OWN_VARIABLES = r"LANE_ITEM|LANE_VARIANT|LANE_(OUT|PORT)(_\w+)?"
_SHELLS = {"sh": ("/bin/sh", "-c"), "bash": ("bash", "-e", "-o", "pipefail", "-c")}


def inherited_environment() -> dict[str, str]:
    """This process's, without what an outer lanerunner set for it."""
    own = [name for name in os.environ if name.startswith("LANE_") and re.fullmatch(_OWN_VARIABLES, name)]
    return {name: value for name, value in os.environ.items() if name not in own}


def command_for(
    spec: RunSpec, places: Places, project: Project, inherited: Mapping[str, str], attempt: Attempt
) -> Command:
    cwd = places.variables["LANE_OUT"] if spec.workspace else places.root
    if spec.cwd and not os.path.isdir(cwd := places.path(spec.cwd)):
        raise NoVerdict(f"cwd: there is no folder {places.name(cwd)}")
    stdin = places.path(spec.stdin) if spec.stdin else os.devnull
    if spec.stdin and not os.path.exists(stdin):
        raise NoVerdict(f"stdin: {places.name(stdin)}: No such file")
    if spec.stdin and os.path.isdir(stdin):
        raise NoVerdict(f"stdin: {places.name(stdin)} is a folder")
    env = _environment(spec, places, inherited, cwd)
    if project.python_path:
        from lanerunner.vcs.search_paths import library_paths

        env |= library_paths(project, env)
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [*project.python_path, env.get("PYTHONPATH")]))
    if _in_a_repository(ceiling := os.path.dirname(places.variables["LANE_OUT"])):
        env["GIT_CEILING_DIRECTORIES"] = os.pathsep.join(filter(None, [ceiling, env.get("GIT_CEILING_DIRECTORIES")]))
    argv = _words(spec, places)
    command = Command(
        argv,
        cwd,
        env,
        stdin,
        timeout=spec.timeout.amount,
        max_output=int(spec.max_output.amount),
        executable=None if "PATH" in env or "/" in argv[0] else _on_our_path(argv[0]),
    )
    for factor, setting in attempt.settings:
        from lanerunner.process.factors import varied

        command = varied(command, factor, setting, os.path.dirname(places.variables["LANE_OUT"]))
    return command


@lru_cache(maxsize=8)
def _in_a_repository(folder: str) -> bool:
    """`scratch` or TMPDIR may lie in a checkout, which git must not find from there."""
    return any((parent / ".git").exists() for parent in Path(folder).parents)


def _on_our_path(program: str) -> str | None:
    import shutil

    return shutil.which(program)


def _words(spec: RunSpec, places: Places) -> list[str]:
    if spec.call:
        python = places.expand(spec.python)
        return [os.path.join(places.root, python) if "/" in python else python]
    if isinstance(spec.command, str):
        return [*_SHELLS[spec.shell or "sh"], spec.command]
    return [places.expand(word) for word in spec.command]


def _environment(spec: RunSpec, places: Places, inherited: Mapping[str, str], cwd: str) -> dict[str, str]:
    if spec.inherit_env is not None:
        env = {name: inherited[name] for name in spec.inherit_env if name in inherited}
    else:
        env = dict(inherited)
        for name in REPOSITORY_VARIABLES & env.keys():
            del env[name]
    if "PWD" in env:
        env["PWD"] = cwd
    for name, value in spec.env.items():
        if value is None:
            env.pop(name, None)
        else:
            env[name] = places.expand(value)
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
    status = observation.exit_status
    if status in spec.exit or (status < 0 and 128 - status in spec.exit and not spec.any_exit):
        return None
    if spec.call:
        return Crash(f"{name} {how_it_ended(status)} in {spec.call}{last_words(observation)}")
    expected = "any status but 126, 127 and a signal's" if spec.any_exit else " or ".join(map(str, spec.exit))
    return Crash(
        f"{name} {how_it_ended(status)}, expected {expected}{last_words(observation)}",
        _after_crash(spec, status),
    )


def _after_crash(spec: RunSpec, status: int) -> str:
    if status in (-signal.SIGKILL, 128 + signal.SIGKILL):
        return "see what killed it; the system does so when memory runs out"
    if status < 0:
        return "find out why the program crashed"
    if status in (126, 127):
        return _NOT_EXECUTABLE if status == 126 else _NOT_FOUND
    given = f"its input {spec.stdin}" if spec.stdin else "its input"
    return f"see whether {given} or the program is at fault; if that status is right, list it under the run's `exit`"


def how_it_ended(status: int) -> str:
    return f"exited with {status}" if status >= 0 else f"was killed by signal {-status} ({signal.strsignal(-status)})"


def not_started(spec: RunSpec, command: Command, error: OSError) -> NoVerdict:
    hint = None
    if error.filename == command.argv[0]:
        hint = {errno.ENOENT: _NOT_FOUND, errno.EACCES: _NOT_EXECUTABLE}.get(error.errno or 0)
    if " " in command.argv[0]:
        hint = "a list is a program and its arguments; write shell code as one string"
    if spec.call and error.filename == command.argv[0]:
        hint = "name the interpreter under the run's `python`"
    return NoVerdict(f"{spec.title} can't start: {explain(error)}", hint)


def last_words(observation: Observation) -> str:
    """The end of stderr, or of stdout if that is all there is, as a clause to add to a message."""
    return ending("stderr", observation.stderr) if observation.stderr.size else ending("stdout", observation.stdout)


def ending(name: str, blob: Blob) -> str:
    text = (CUT if blob.size > _TAIL_BYTES else "") + loose_text(blob.tail(_TAIL_BYTES))
    last = re.sub(_FRAMES, rf"\1\2at {CUT}\n", text.rstrip() + "\n").rstrip().split("\n")[-_TAIL_LINES:]
    lines = [clip(line, max(0, len(line) - 300), 300) for line in last]
    return "\n  ".join([f"; its {name} ends:", *lines]) if text.strip() else "; it printed nothing"
