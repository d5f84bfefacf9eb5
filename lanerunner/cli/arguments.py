"""The commands, and the parser of each."""

import argparse
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import NoReturn, TypeVar

from lanerunner.errors import LanerunnerError
from lanerunner.next_steps import TAKE_A_VARIANT

COMMANDS = {
    "run": "run lanes or single cases",
    "pin": "record a green run as the lane's pin",
    "verify": "the release gate: ready to tag, or not",
    "diff": "the last run against the pins, or the pins since a tag",
    "history": "scores, limits, waivers and moved outputs at each tag",
    "lint": "check specs and contracts, and run nothing",
    "list": "list lanes, cases and pins",
    "init": "write a lane from a command, or copy the example",
    "audit": "prove that cases can go red, and find their blind spots",
    "bisect": "find the commit that turned a case red",
    "merge": "join the JSON reports of shards",
    "kit": "pack a lane to share, or fetch one",
    "completion": "print a shell's completion, with lane and case names",
}


class UsageError(LanerunnerError):
    pass


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.format_usage()}{self.prog}: error: {message}")


SomeParser = TypeVar("SomeParser", bound=Parser)


def split_command(words: list[str]) -> tuple[str, list[str]]:
    """The command's name, and all other words. `--root` may stand before it."""
    position = 0
    if words[:1] == ["--root"]:
        position = 2
    elif words and words[0].startswith("--root="):
        position = 1
    others = list(words)
    if position >= len(others):
        return "", others
    name = others.pop(position)
    return name, others


def command_named(name: str) -> ModuleType:
    return import_module(f"lanerunner.cli.{name}_command")


def parser_for(name: str) -> argparse.ArgumentParser:
    return configured(Parser, name)


def configured(kind: type[SomeParser], name: str) -> SomeParser:
    """A parser of this class, with the arguments of a command."""
    command = command_named(name)
    parser = kind(
        prog=f"lanerunner {name}",
        description=COMMANDS[name],
        epilog=f"examples:\n{command.EXAMPLES}",
        formatter_class=partial(argparse.HelpFormatter, width=80),  # spares asking the terminal for each argument
        allow_abbrev=False,
    )
    parser.add_argument("--root", metavar="DIR", help="the project; default: the nearest folder upward that is one")
    if name in TAKE_A_VARIANT:
        parser.add_argument(
            "--variant", metavar="NAME", help="of lanes with variants; default: $LANE_VARIANT, or the first"
        )
    command.configure(parser)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    return parser


def parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Parses names and options in any order. A command that takes another command gets all that follows `--`."""
    tail: list[str] = []
    takes_a_command = parser.get_default("command") is not None
    if takes_a_command and "--" in words:
        end = words.index("--")
        words, tail = words[:end], words[end + 1 :]
    arguments, left_over = parser.parse_known_args(words)
    if left_over and not tail and takes_a_command:
        parser.error(f"unrecognized arguments: {' '.join(left_over)}; put -- before the command")
    if left_over:
        arguments = parser.parse_intermixed_args(words)
    arguments.command = tail
    return arguments
