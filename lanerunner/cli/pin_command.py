"""`lanerunner pin`."""

import argparse
import os
import sys
from textwrap import indent

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.cli.progress import Progress
from lanerunner.cli.publishing import seen_from_here
from lanerunner.cli.review import Review
from lanerunner.commands.pinning.candidates import Request
from lanerunner.commands.pinning.pin import Pinning, exit_code_of, gather, pin_lane
from lanerunner.engine.engine import Options
from lanerunner.errors import Interrupted, LanerunnerError
from lanerunner.reports import terminal

EXAMPLES = """\
  lanerunner pin report
  lanerunner pin report --reason "totals now include tax"
  lanerunner pin 'report:total*' --dry-run
  lanerunner pin report --from-last -i
  lanerunner pin report --reference"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="LANE[:CASE]")
    parser.add_argument("--all", action="store_true", help="every lane but the opt-in ones")
    parser.add_argument("--reason", metavar="TEXT", help="why entries move or go; kept in the pin")
    parser.add_argument("--reference", action="store_true", help="make this machine the reference of the budgets")
    parser.add_argument("--allow-infra", action="store_true", help="pin the content even if a budget is infra")
    parser.add_argument("--from-last", action="store_true", help="pin the very bytes that the last run gave")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--dry-run", action="store_true", help="show what would move, and write nothing")
    modes.add_argument("-i", "--interactive", action="store_true", help="accept or reject each change")
    options.add_reuse(parser)
    options.add_jobs(parser)
    options.add_verbosity(parser)


def execute(arguments: argparse.Namespace) -> int:
    if bool(arguments.names) == arguments.all:
        raise LanerunnerError("name the lanes or cases to pin, or pass --all")
    if arguments.from_last and arguments.reference:
        raise LanerunnerError("--reference measures anew, so it doesn't go with --from-last")
    if arguments.from_last and arguments.reuse:
        raise LanerunnerError("--from-last confirms the last run by a new execution, so it doesn't go with --reuse")
    project = options.project_of(arguments)
    console = Console(sys.stdout)
    reason = (arguments.reason or "").strip() or None
    request = Request(
        arguments.names, reason, arguments.reference, arguments.allow_infra, arguments.dry_run, arguments.from_last
    )
    reviewer = None
    if arguments.interactive:
        reviewer = Review(console, os.path.relpath(project.root))
    with Progress(console, verbose=arguments.verbose, quiet=arguments.quiet) as progress:
        report, lanes = gather(project, request, Options(arguments.jobs, reuse=arguments.reuse), progress)
    shown = seen_from_here(Console.hide(report), project.root)._replace(invocation=project.invocation)
    for line in terminal.details(shown, console.paint, quiet=arguments.quiet):
        console.line(line)
    if report.interrupted:
        raise Interrupted(report.exit_code - 128)
    pinnings = []
    for lane in lanes:
        if isinstance(lane, Pinning):
            pinnings.append(lane)
        else:
            pinnings.append(pin_lane(lane, request, reviewer))
        _print(console, pinnings[-1])
    return exit_code_of(pinnings)


def _print(console: Console, pinning: Pinning) -> None:
    console.line()
    for text in (*pinning.moves, *(f"warning: {warning}" for warning in Console.hide(pinning.warnings))):
        console.line(terminal.painted(indent(text, "  "), console.paint))
    console.say(f"{pinning.lane}: {pinning.outcome}")
