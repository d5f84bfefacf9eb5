"""Starts a program in a session of its own, exactly as `subprocess.Popen` does.

Popen spends more time in Python, on each variable and each folder of PATH, than the system needs to start `echo`. So
the versions of Python whose `fork_exec` is known call that directly, and later ones use Popen.
"""

import _posixsubprocess
import fcntl
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

from lanerunner.process.turns import TURN

Streams = tuple[int, int, int]
"""The descriptors that become its stdin, stdout and stderr."""

_fork_exec: Callable[..., int] = _posixsubprocess.fork_exec
_LAST_ARGUMENTS = {(3, 11): (True,), (3, 12): (True,), (3, 13): (True,), (3, 14): ()}.get(sys.version_info[:2])
"""Those of `fork_exec` after `preexec_fn`: until 3.13, whether it may use vfork."""


def launch(program: str, argv: Sequence[str], cwd: str, env: Mapping[str, str], streams: Streams, umask: int) -> int:
    """Returns the process id, which the caller must wait for. A `umask` of -1 is inherited.

    Raises OSError, or ValueError for a text that the system can't take.
    """
    if _LAST_ARGUMENTS is None:
        return _through_popen(program, argv, cwd, env, streams, umask)
    candidates, variables = _candidates(program, env.get("PATH", os.defpath)), _variables(env)
    stdin, stdout, stderr = streams
    ours, theirs = os.pipe()  # closed by a successful exec; else the child writes there why it failed
    try:
        try:
            if theirs <= 2:  # the child is about to replace these
                low, theirs = theirs, fcntl.fcntl(theirs, fcntl.F_DUPFD_CLOEXEC, 3)
                os.close(low)
            TURN.give()
            pid = _fork_exec(
                argv, candidates,
                True, (theirs,),  # close all descriptors but this one
                cwd, variables,
                stdin, -1, -1, stdout, -1, stderr, ours, theirs,
                True, True,  # restore the signals that Python ignores, and start a session
                -1, None, None, None,  # no other process group, group or user
                umask, None, *_LAST_ARGUMENTS,
            )  # fmt: skip
            TURN.take()
        finally:
            os.close(theirs)
        if not os.read(ours, 1):
            return pid
        with suppress(ChildProcessError):
            os.waitpid(pid, 0)
        _, number, step = os.read(ours, 400).split(b":", 2)  # as in OSError:2:noexec
    finally:
        os.close(ours)
    raise OSError(int(number, 16), os.strerror(int(number, 16)), cwd if step.startswith(b"noexec") else program)


@lru_cache(256)
def _candidates(program: str, path: str) -> tuple[bytes, ...]:
    """The child tries each in turn, so a program that an earlier command installed is found."""
    folders = [""] if "/" in program else path.split(os.pathsep)
    return tuple(os.fsencode(os.path.join(folder, program)) for folder in folders)


def _variables(env: Mapping[str, str]) -> list[bytes]:
    if "=" in "".join(env):
        raise ValueError("illegal environment variable name")
    variables = os.fsencode("\0".join(map("=".join, env.items()))).split(b"\0") if env else []
    if len(variables) > len(env):
        raise ValueError("embedded null byte")
    return variables


def _through_popen(
    program: str, argv: Sequence[str], cwd: str, env: Mapping[str, str], streams: Streams, umask: int
) -> int:
    from subprocess import Popen

    process = Popen(argv, -1, program, *streams, cwd=cwd, env=env, start_new_session=True, umask=umask)
    process.returncode = 0  # or Popen would wait for it too
    return process.pid
