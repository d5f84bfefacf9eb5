"""`lanerunner bisect`."""

import argparse
import sys
from textwrap import indent

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.commands.diagnosis.bisect import Step, bisect

EXAMPLES = """\
  lanerunner bisect public_demo --good v1.4.0
  lanerunner bisect report:runtime_under_budget --good main~50"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="LANE[:CASE]")
    parser.add_argument("--good", required=True, metavar="REF", help="a commit at which it is green")
    parser.add_argument("--bad", default="HEAD", metavar="REF", help="a commit at which it is red; default HEAD")


def execute(arguments: argparse.Namespace) -> int:
    console = Console(sys.stdout)

    def tell(step: Step) -> None:
        line = f"{step.verdict:<5}{step.commit[:12]} {step.subject}"
        if step.note:
            line += f" ({step.note})"
        console.say(line)

    first = bisect(options.project_of(arguments), arguments.name, arguments.good, arguments.bad, tell)
    console.say(f"\n{first.subject}\n{indent(first.why, '  ')}\n\nfirst red commit: {first.commit}")
    return 0
