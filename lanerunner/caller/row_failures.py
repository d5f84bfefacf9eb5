"""How a row fails, and how a run is stopped."""

from __future__ import annotations

import sys

_NOT_THE_USERS = (__name__.partition(".")[0], "asyncio")


class Stop(BaseException):
    """Ends the whole run. Its arguments are a reason that `engine/answers.py` knows, and the details."""


class RowFailed(Exception):
    """A failure whose text says all, so that it needs no traceback."""


class Returned(RowFailed):
    """The function returned, although the run has `raises`."""


class CommandFailed(RowFailed):
    def __init__(self, status: int, stderr: str) -> None:
        if status >= 0:
            super().__init__(f"exited with {status}")
        else:
            super().__init__(f"was killed by signal {-status}")
        self.stderr = stderr


def describe(error: BaseException) -> str:
    if isinstance(error, RowFailed):
        return str(error)
    return f"{type(error).__name__}: {error}"


def print_traceback(error: BaseException) -> None:
    """Prints a traceback from the first frame that is the user's."""
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").partition(".")[0] in _NOT_THE_USERS:
        frames = frames.tb_next
    if isinstance(error, RowFailed) or frames is None:
        print(describe(error), file=sys.stderr)
    else:
        traceback.print_exception(type(error), error, frames)
