"""`lanerunner pin`."""

import argparse
import sys
from textwrap import indent

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.cli.progress import Progress
from lanerunner.engine.engine import Options
from lanerunner.errors import Interrupted, LanerunnerError
from lanerunner.reports import terminal
from lanerunner.workflows.pinning.pin import Request, exit_code_of, pin

EXAMPLES = """\
  lanerunner pin report
  lanerunner pin report --reason "totals now include tax"
  lanerunner pin report --reference"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="LANE")
    parser.add_argument("--all", action="store_true", help="every lane but the opt-in ones")
    parser.add_argument("--reason", metavar="TEXT", help="why entries move or go; kept in the pin")
    parser.add_argument("--reference", action="store_true", help="make this machine the reference of the budgets")
    parser.add_argument("--allow-infra", action="store_true", help="pin the content even if a budget is infra")
    options.add_jobs(parser)


def execute(arguments: argparse.Namespace) -> int:
    if bool(arguments.names) == arguments.all:
        raise LanerunnerError("name the lanes to pin, or pass --all")
    project, console = options.project_of(arguments), Console(sys.stdout)
    request = Request((arguments.reason or "").strip() or None, arguments.reference, arguments.allow_infra)
    with Progress(console) as progress:
        report, pinnings = pin(project, arguments.names, request, Options(arguments.jobs), progress)
    for line in terminal.details(report, console.paint):
        console.line(line)
    if report.interrupted:
        raise Interrupted(report.exit_code - 128)
    for pinning in pinnings:
        console.line()
        for line in (*pinning.moves, *(f"warning: {warning}" for warning in pinning.warnings)):
            console.say(indent(line, "  "))
        console.say(f"{pinning.lane}: {pinning.outcome}")
    return exit_code_of(pinnings)
