"""The commands, and the parser of each."""

import argparse
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from lanerunner.errors import LanerunnerError

COMMANDS = {
    "run": "run lanes or single cases",
    "pin": "record a green run as the lane's pin",
    "verify": "the release gate: ready to tag, or not",
    "diff": "the last run against the pins, or the pins since a tag",
    "lint": "check specs and contracts, and run nothing",
    "list": "list lanes, cases and pins",
    "init": "write a lane from a command, or copy the example",
    "audit": "prove that cases can go red, and find their blind spots",
    "bisect": "find the commit that turned a case red",
    "merge": "join the JSON reports of shards",
    "kit": "pack a lane to share, or fetch one",
    "completion": "print a shell's completion, with lane and case names",
}
_WITH_VARIANT = ("run", "pin", "verify", "diff", "lint", "list", "audit", "bisect")


class UsageError(LanerunnerError):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.format_usage()}{self.prog}: error: {message}")


def split_command(words: list[str]) -> tuple[str, list[str]]:
    """The command's name, and all other words. `--root` may stand before it."""
    first = words[0] if words else ""
    skip = 2 if first == "--root" else 1 if first.startswith("--root=") else 0
    return words[skip] if len(words) > skip else "", [*words[:skip], *words[skip + 1 :]]


def command_named(name: str) -> ModuleType:
    return import_module(f"lanerunner.cli.commands.{name}")


def parser_for(name: str) -> argparse.ArgumentParser:
    command = command_named(name)
    parser = _Parser(
        prog=f"lanerunner {name}",
        description=COMMANDS[name],
        epilog=f"examples:\n{command.EXAMPLES}",
        formatter_class=partial(argparse.HelpFormatter, width=80),  # or each argument would ask for the terminal's
        allow_abbrev=False,
    )
    parser.add_argument("--root", metavar="DIR", help="the project; default: the nearest folder upward that is one")
    if name in _WITH_VARIANT:
        parser.add_argument(
            "--variant", metavar="NAME", help="of lanes with variants; default: $LANE_VARIANT, or the first"
        )
    command.configure(parser)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    return parser


def parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Names and options may mix. A command that takes another command gets all that follows `--`."""
    tail: list[str] = []
    if parser.get_default("command") is not None and "--" in words:
        words, tail = words[: words.index("--")], words[words.index("--") + 1 :]
    arguments, left_over = parser.parse_known_args(words)
    if left_over and not tail and parser.get_default("command") is not None:
        parser.error(f"unrecognized arguments: {' '.join(left_over)}; put -- before the command")
    if left_over:
        arguments = parser.parse_intermixed_args(words)
    arguments.command = tail
    return arguments
