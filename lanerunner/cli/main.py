"""Finds the command, parses its arguments, and turns whatever it raises into a message and an exit code."""

import gc
import os
import sys
from contextlib import suppress

from lanerunner.cli.arguments import COMMANDS, command_named, parse, parser_for, split_command
from lanerunner.cli.console import Console
from lanerunner.errors import Interrupted, LanerunnerError, explain, suggest
from lanerunner.version import __version__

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


def main(typed_root: str | None = None) -> int:
    """On a cluster's worker, `typed_root` is the client's `--root`."""
    if sys.platform == "win32" or os.name == "nt":
        print(f"lanerunner {__version__} doesn't run on Windows itself; install and run it in WSL", file=sys.stderr)
        return 2
    if sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        # Specs are UTF-8, so paths and arguments have to be; the flag, unlike a variable, doesn't reach commands.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-P", "-m", "lanerunner", *sys.argv[1:]])

    from lanerunner.process.signals import trap_interrupts  # not before the test for Windows

    trap_interrupts()
    errors = Console(sys.stderr)
    try:
        exit_code = _dispatch(sys.argv[1:], typed_root)
        if Console.lost:
            errors.say(f"lanerunner: some output was lost: {explain(Console.lost)}")
            return exit_code or 1
        return exit_code
    except (Interrupted, LanerunnerError, OSError, MemoryError) as error:
        message, exit_code = _explained(error)
        with suppress(Interrupted, OSError):
            from lanerunner.cli.failure import publish_failure

            publish_failure(*split_command(sys.argv[1:]), error, message, exit_code)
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


def _dispatch(words: list[str], typed_root: str | None) -> int:
    name, words = split_command(words)
    if name == "--version":
        Console(sys.stdout).say(f"lanerunner {__version__}")
        return 0
    if name in ("", "-h", "--help", "help"):
        commands = "\n".join(f"  {command:<12}{summary}" for command, summary in COMMANDS.items())
        text = _HELP.format(commands=commands)
        if not name:
            Console(sys.stderr).say(text)
            return 2
        Console(sys.stdout).say(text)
        return 0
    if name not in COMMANDS:
        hint = suggest(name, COMMANDS) or "; see: lanerunner --help"
        raise LanerunnerError(f"there is no command {name}{hint}")
    arguments = parse(parser_for(name), words)
    if arguments.root and os.path.realpath(arguments.root) != os.path.realpath("."):
        typed_root = arguments.root
    arguments.typed_root = typed_root
    return int(command_named(name).execute(arguments))
