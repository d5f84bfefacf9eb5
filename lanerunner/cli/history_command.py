"""`lanerunner history`."""

import argparse
import sys
from pathlib import Path

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.cli.destinations import check_destination, deliver
from lanerunner.commands.release.releases import timeline
from lanerunner.reports import timeline_page
from lanerunner.reports.common import inert
from lanerunner.reports.json_report import dumps
from lanerunner.reports.timeline import as_data, as_markdown, as_text

EXAMPLES = """\
  lanerunner history
  lanerunner history public_demo --tags 'v1.*' --last 5 --markdown
  lanerunner history --last 20 --html .lanerunner/history.html"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="LANE", help="default: all that have a pin at one of the tags")
    parser.add_argument("--tags", metavar="GLOB", help="only the git tags that match; default: all")
    parser.add_argument(
        "--last", type=options.parsed_by(_count), default=10, metavar="N", help="the newest N of them; default 10"
    )
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help=options.JSON_HELP)
    forms.add_argument("--markdown", action="store_true", help="print the table and the reasons as Markdown")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write one page, with a chart for each score")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ValueError(f"it must be a number from 1, not {text!r}")
    return int(text)


def execute(arguments: argparse.Namespace) -> int:
    project = options.project_of(arguments)
    console = Console(sys.stdout)
    if arguments.html:
        check_destination(project, arguments.html, "--html")
    history = Console.hide(timeline(project, arguments.names, arguments.tags, arguments.last))
    if arguments.html:
        deliver(arguments.html, timeline_page.render(history))
    if arguments.json:
        console.write(dumps(as_data(history)))
    elif arguments.markdown:
        console.line(inert(as_markdown(history)))
    else:
        console.line(inert(as_text(history)))
    return 0
