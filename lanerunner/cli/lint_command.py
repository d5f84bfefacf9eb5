"""`lanerunner lint`."""

import argparse
import sys
from collections.abc import Sequence

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.commands.lint import contract_problems, lint_warnings, refresh_schema
from lanerunner.commands.selection import lanes_of
from lanerunner.errors import SpecError
from lanerunner.model import Problem
from lanerunner.reports.json_report import dumps, problem_data
from lanerunner.spec.json_schema import cases_schema_text
from lanerunner.spec.non_lanes import non_lanes
from lanerunner.units import plural

EXAMPLES = """\
  lanerunner lint
  lanerunner lint public_demo
  lanerunner lint --schema > cases.schema.json"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="LANE", help="default: all")
    parser.add_argument("--schema", action="store_true", help="print the JSON Schema of cases.yaml, for editors")
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    stdout = Console(sys.stdout)
    if arguments.schema:
        stdout.write(cases_schema_text())
        return 0
    project = options.project_of(arguments)
    refresh_schema(project)
    try:
        lanes = lanes_of(project, arguments.names)
    except SpecError as error:
        if arguments.json:
            stdout.write(_as_json(error.exit_code, spec_errors=error.problems))
        raise
    problems = contract_problems(lanes)
    warnings: list[str] = []
    if not arguments.names:
        warnings += non_lanes(project).warnings()
    warnings += (warning for lane in lanes for warning in lint_warnings(lane))
    exit_code = 1 if problems else 0
    if arguments.json:
        stdout.write(_as_json(exit_code, problems=problems, warnings=warnings))
    console = Console.for_messages(json=arguments.json)
    for warning in warnings:
        console.say(f"warning: {warning}")
    for problem in problems:
        console.say(f"{problem.location}: {problem.message}")
    cases = sum(len(lane.cases) for lane in lanes)
    outcome = "no problems"
    if problems:
        outcome = plural(len(problems), "problem")
    console.say(f"{plural(len(lanes), 'lane')}, {plural(cases, 'case')}: {outcome}")
    return exit_code


def _as_json(
    exit_code: int, *, spec_errors: Sequence[str] = (), problems: Sequence[Problem] = (), warnings: Sequence[str] = ()
) -> str:
    findings = {"spec_errors": spec_errors, "problems": list(map(problem_data, problems)), "warnings": warnings}
    return dumps({"version": 1, "exit_code": exit_code, **findings})
