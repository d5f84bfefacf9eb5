"""Writes the lanerunner commands that messages advise, so that each works as typed: from here, and for this variant."""

import shlex
from typing import NamedTuple

TAKE_A_VARIANT = ("run", "pin", "verify", "diff", "lint", "list", "audit", "bisect")


class Invocation(NamedTuple):
    """The `--root` and `--variant` that an advised command needs."""

    root: str | None = None
    variant: str | None = None

    def advised(self, command: str, *names: str) -> str:
        """A command line for a shell. `names` are lanes or cases. Other options may be appended to it."""
        line = shlex.join(["lanerunner", command, *names]) + _flag("--root", self.root)
        if command in TAKE_A_VARIANT:
            line += _flag("--variant", self.variant)
        return line


def _flag(flag: str, value: str | None) -> str:
    if not value:
        return ""
    separator = "=" if value.startswith("-") else " "
    return f" {flag}{separator}{shlex.quote(value)}"
