"""Finds the command, parses its arguments, and turns whatever it raises into a message and an exit code."""

import argparse
import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from lanerunner.cli.console import Console
from lanerunner.errors import Interrupted, LanerunnerError, SpecError, explain, suggest
from lanerunner.process.signals import trap_interrupts
from lanerunner.version import __version__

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
}
_HELP = """\
usage: lanerunner COMMAND [options]

Runs contract lanes: a promise in prose (contract.md), and the same promise as cases (cases.yaml).

commands:
{commands}

examples:
  lanerunner init --example public_demo && lanerunner run public_demo
  lanerunner init report -- python3 report.py --json
  lanerunner pin report --reason "totals now include tax"
  lanerunner verify --attest .lanerunner/attestation.json

exit codes: 0 green, 1 red, 2 a mistake in a spec or the arguments, 75 only the machine was slow
See also: lanerunner COMMAND --help, lanerunner --version"""


class _UsageError(LanerunnerError):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise _UsageError(f"{self.format_usage()}{self.prog}: error: {message}")


def main() -> int:
    if sys.platform == "win32" or os.name == "nt":
        print(f"lanerunner {__version__} doesn't run on Windows itself; install and run it in WSL", file=sys.stderr)
        return 2
    if sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        # Specs are UTF-8, so paths and arguments have to be; the flag, unlike a variable, doesn't reach commands.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-P", "-m", "lanerunner", *sys.argv[1:]])
    gc.set_threshold(200_000, 50, 50)  # parsing makes millions of objects, and no cycles
    trap_interrupts()
    errors = Console(sys.stderr)
    try:
        exit_code = _dispatch(sys.argv[1:])
        if Console.lost:
            errors.say(f"lanerunner: some output was lost: {explain(Console.lost)}")
        return exit_code or int(Console.lost is not None)
    except (Interrupted, LanerunnerError, OSError, MemoryError) as error:
        message, exit_code = _explained(error)
        errors.say(message if isinstance(error, SpecError | _UsageError) else f"lanerunner: {message}")
        with suppress(Interrupted, OSError):
            from lanerunner.cli.failure import publish_failure

            publish_failure(*_split(sys.argv[1:]), error, message, exit_code)
        return exit_code
    finally:
        gc.freeze()  # spares the collection at exit


def _explained(error: Interrupted | LanerunnerError | OSError | MemoryError) -> tuple[str, int]:
    """The message, and the exit code."""
    if isinstance(error, OSError):
        return explain(error), 1
    if isinstance(error, MemoryError):
        return "out of memory", 1
    return str(error) or "interrupted", error.exit_code


def _split(words: list[str]) -> tuple[str, list[str]]:
    """The command's name, and all other words. `--root` may stand before it."""
    first = words[0] if words else ""
    skip = 2 if first == "--root" else 1 if first.startswith("--root=") else 0
    return words[skip] if len(words) > skip else "", [*words[:skip], *words[skip + 1 :]]


def _dispatch(words: list[str]) -> int:
    name, words = _split(words)
    if name == "--version":
        Console(sys.stdout).say(f"lanerunner {__version__}")
        return 0
    if name in ("", "-h", "--help", "help"):
        commands = "\n".join(f"  {command:<8}{summary}" for command, summary in COMMANDS.items())
        Console(sys.stdout if name else sys.stderr).say(_HELP.format(commands=commands))
        return 0 if name else 2
    if name not in COMMANDS:
        raise LanerunnerError(f"there is no command {name}{suggest(name, COMMANDS) or '; see: lanerunner --help'}")
    command = import_module(f"lanerunner.cli.commands.{name}")
    parser = _Parser(
        prog=f"lanerunner {name}",
        description=COMMANDS[name],
        epilog=f"examples:\n{command.EXAMPLES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--root", metavar="DIR", help="the project; default: the nearest folder upward that is one")
    command.configure(parser)
    return int(command.execute(_parse(parser, words)))


def _parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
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
