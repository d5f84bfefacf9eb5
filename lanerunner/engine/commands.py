"""From a run's keys to the command that the process layer starts, and from its end to a failure."""

import errno
import os
import re
import signal
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from lanerunner.checks.common.base import Attempt
from lanerunner.data.formats.decode import loose_text
from lanerunner.data.views.show import clip, error_above_stack
from lanerunner.errors import CaseFailure, Crash, NoVerdict, TimedOut, explain
from lanerunner.files.blob import Blob
from lanerunner.files.places import Places
from lanerunner.lane import RunSpec
from lanerunner.model import REPOSITORY_VARIABLES
from lanerunner.process.spawn import Command, Observation
from lanerunner.trees.trees import SHELLS, Tree
from lanerunner.units import CUT

_NOT_FOUND = "install the program or mend its name; to skip the case without it, list it under `requires`"
_NOT_EXECUTABLE = "make the program executable, or start it through its interpreter"
_TAIL_BYTES, _TAIL_LINES = 4000, 12
_FRAMES = r"(?m)^((?:[ \t]+at .*\n){2})(?:([ \t]+)at .*\n){2,}"
"""Node and Java print the error above its stack, whose outer frames would push it out of a message."""


def command_for(spec: RunSpec, places: Places, tree: Tree, attempt: Attempt) -> Command:
    cwd = _working_folder(spec, places)
    stdin = _stdin_file(spec, places)
    env = _environment(spec, places, tree.inherited, cwd)
    scratch = os.path.dirname(places.variables["LANE_OUT"])
    if _in_a_repository(scratch):
        env["GIT_CEILING_DIRECTORIES"] = os.pathsep.join(filter(None, [scratch, env.get("GIT_CEILING_DIRECTORIES")]))
    argv = _words(spec, places)
    command = Command(
        argv,
        cwd,
        env,
        stdin,
        timeout=spec.timeout.amount,
        max_output=int(spec.max_output.amount),
        executable=_executable(spec, argv[0], env),
    )
    command = tree.enclose(command)
    for factor, setting in attempt.settings:
        from lanerunner.process.factors import varied

        command = varied(command, factor, setting, scratch)
    return command


def _stdin_file(spec: RunSpec, places: Places) -> str:
    if not spec.stdin:
        return os.devnull
    path = places.path(spec.stdin)
    if not os.path.exists(path):
        raise NoVerdict(f"stdin: {places.name(path)}: No such file")
    if os.path.isdir(path):
        raise NoVerdict(f"stdin: {places.name(path)} is a folder")
    return path


@lru_cache(maxsize=8)
def _in_a_repository(folder: str) -> bool:
    """`scratch` or TMPDIR may lie in a checkout, which git must not find from there."""
    return any((parent / ".git").exists() for parent in Path(folder).parents)


def _working_folder(spec: RunSpec, places: Places) -> str:
    start = places.variables["LANE_OUT"] if spec.workspace else places.root
    if not spec.cwd:
        return start
    folder = places.path(spec.cwd, start)
    if os.path.isdir(folder):
        return folder
    step = None
    if os.path.isdir(places.path(spec.cwd)):
        step = f"`cwd` starts in the workspace; for the project's own folder, write `cwd: $LANE_ROOT/{spec.cwd}`"
    raise NoVerdict(f"cwd: there is no folder {places.name(folder)}", step)


def _executable(spec: RunSpec, program: str, env: Mapping[str, str]) -> str | None:
    """The program's file, where it is looked for on lanerunner's PATH: for bash, and for a run that has no PATH."""
    if isinstance(spec.command, str) and program == "bash":
        bash = _bash_on(os.environ.get("PATH"))
        if bash is None:
            raise NoVerdict(
                f"{spec.title} can't start: a string command runs under bash, which is not on PATH",
                "install bash, or add `shell: sh` to the run",
            )
        return bash
    if "PATH" in env or "/" in program:
        return None
    return _found_on(os.environ.get("PATH"), program)


@lru_cache(maxsize=1)
def _bash_on(path: str | None) -> str | None:
    return _found_on(path, "bash")


def _found_on(path: str | None, program: str) -> str | None:
    import shutil

    file = shutil.which(program, path=path)
    if file is None:
        return None
    return os.path.abspath(file)


def interpreter_of(spec: RunSpec, places: Places) -> str:
    python = places.expand(spec.python)
    if "/" in python:
        return os.path.join(places.root, python)
    return python


def _words(spec: RunSpec, places: Places) -> list[str]:
    if spec.call:
        return [interpreter_of(spec, places)]
    if isinstance(spec.command, str):
        return [*SHELLS[spec.shell or "bash"], "-c", spec.command]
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
    expected = " or ".join(map(str, spec.exit))
    if spec.any_exit:
        expected = "any status but 126, 127 and a signal's"
    return Crash(
        f"{name} {how_it_ended(status)}, expected {expected}{last_words(observation)}",
        _after_crash(spec, status),
    )


def _after_crash(spec: RunSpec, status: int) -> str:
    if status in (-signal.SIGKILL, 128 + signal.SIGKILL):
        return "see what killed it; the system does so when memory runs out"
    if status < 0:
        return "find out why the program crashed"
    if status == 126:
        return _NOT_EXECUTABLE
    if status == 127:
        return _NOT_FOUND
    if status == 128 + signal.SIGPIPE and isinstance(spec.command, str) and spec.shell != "sh":
        return (
            "141 is a part of a pipeline whose reader, such as `head`, stopped early; have it read to the end, "
            "or add `shell: sh` to the run, under which only the last part counts"
        )
    given = "its input"
    if spec.stdin:
        given += f" {spec.stdin}"
    step = f"see whether {given} or the program is at fault; if that status is right, list it under the run's `exit`"
    if isinstance(spec.command, str) and spec.shell is None and re.search(r"[|;<>\n]", spec.command.strip()):
        step += ". It ran under `bash -e -o pipefail`, where any part can fail it; `shell: sh` is laxer"
    return step


def how_it_ended(status: int) -> str:
    if status >= 0:
        return f"exited with {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"


def not_started(spec: RunSpec, command: Command, error: OSError) -> NoVerdict:
    hint = None
    if error.filename == command.argv[0]:
        hint = {errno.ENOENT: _NOT_FOUND, errno.EACCES: _NOT_EXECUTABLE}.get(error.errno or 0)
    if " " in command.argv[0]:
        hint = "a list is a program and its arguments; write shell code as one string"
    if (spec.call or spec.scorer) and error.filename == command.argv[0]:
        hint = "name the interpreter under the run's `python`"
    return NoVerdict(f"{spec.title} can't start: {explain(error)}", hint)


def last_words(observation: Observation) -> str:
    """The end of stderr, or of stdout if that is all there is, as a clause to add to a message."""
    if observation.stderr.size:
        return ending("stderr", observation.stderr)
    return ending("stdout", observation.stdout)


def ending(name: str, blob: Blob) -> str:
    """The last lines of a stream, as a clause to add to a message. An error above a stack is named first."""
    text = loose_text(blob.tail(_TAIL_BYTES))
    if blob.size > _TAIL_BYTES:
        text = CUT + text
    if not text.strip():
        return "; it printed nothing"
    text = re.sub(_FRAMES, rf"\1\2at {CUT}\n", text.rstrip() + "\n")
    last = text.rstrip().split("\n")[-_TAIL_LINES:]
    lines = [clip(line, max(0, len(line) - 300), 300) for line in last]
    clause = f"; its {name} ends:"
    if error := error_above_stack(lines):
        clause += f" {error}"
    return "\n  ".join([clause, *lines])
