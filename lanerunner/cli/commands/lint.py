"""`lanerunner lint`."""

import argparse
import sys

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.errors import SpecError
from lanerunner.reports.json_report import dumps, problem_data
from lanerunner.spec.strays import strays
from lanerunner.units import plural
from lanerunner.workflows.lint import contract_problems, lint_warnings
from lanerunner.workflows.selection import lanes_of

EXAMPLES = """\
  lanerunner lint
  lanerunner lint public_demo
  lanerunner lint --schema > contracts/cases.schema.json"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="LANE", help="default: all")
    parser.add_argument("--schema", action="store_true", help="print the JSON Schema of cases.yaml, for editors")
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    stdout = Console(sys.stdout)
    if arguments.schema:
        from lanerunner.spec.json_schema import cases_schema_text

        stdout.write(cases_schema_text())
        return 0
    project = options.project_of(arguments)
    try:
        lanes = lanes_of(project, arguments.names)
    except SpecError as error:
        if arguments.json:
            stdout.write(
                dumps({"version": 1, "exit_code": 2, "spec_errors": error.problems, "problems": [], "warnings": []})
            )
        raise
    problems = contract_problems(lanes)
    warnings = [*(() if arguments.names else strays(project)), *(one for lane in lanes for one in lint_warnings(lane))]
    exit_code = 1 if problems else 0
    if arguments.json:
        found = {"spec_errors": [], "problems": list(map(problem_data, problems)), "warnings": warnings}
        stdout.write(dumps({"version": 1, "exit_code": exit_code, **found}))
    console = Console(sys.stderr) if arguments.json else stdout
    for line in (
        *(f"warning: {warning}" for warning in warnings),
        *(f"{one.location}: {one.message}" for one in problems),
    ):
        console.say(line)
    cases = plural(sum(len(lane.cases) for lane in lanes), "case")
    console.say(
        f"{plural(len(lanes), 'lane')}, {cases}: {plural(len(problems), 'problem') if problems else 'no problems'}"
    )
    return exit_code
