"""Writes the lanerunner commands that messages advise, so that each works as typed: from here, and for this variant."""

import shlex

TAKE_A_VARIANT = ("run", "pin", "verify", "diff", "lint", "list", "audit", "bisect")

_carried: dict[str, str] = {}
"""The flags of this invocation that an advised command needs too. Only the command line sets any."""


def carry_flag(flag: str, value: str) -> None:
    """Puts `--root` or `--variant` into every command that is advised from now on."""
    _carried[flag] = value


def carried_root() -> str | None:
    return _carried.get("--root")


def advised(command: str, *names: str, root: str | None = None, variant: str | None = None) -> str:
    """A command line for a shell. `names` are lanes or cases. Other options may be appended to it.

    `root` and `variant` take the place of the flags that are carried.
    """
    line = shlex.join(["lanerunner", command, *names])
    line += _flag("--root", root)
    if command in TAKE_A_VARIANT:
        line += _flag("--variant", variant)
    return line


def _flag(flag: str, value: str | None) -> str:
    value = value or _carried.get(flag)
    if not value:
        return ""
    separator = "=" if value.startswith("-") else " "
    return f" {flag}{separator}{shlex.quote(value)}"
