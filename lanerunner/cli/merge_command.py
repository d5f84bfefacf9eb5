"""`lanerunner merge`."""

import argparse
from pathlib import Path

from lanerunner.cli import options
from lanerunner.cli.publishing import Publisher
from lanerunner.commands.distribution.shards import merge
from lanerunner.data.formats.decode import text_of
from lanerunner.errors import LanerunnerError, explain
from lanerunner.model import Project, Report
from lanerunner.reports import json_report
from lanerunner.spec.project import find_project

EXAMPLES = """\
  lanerunner run --shard 1/2 --report json=shard-1.json
  lanerunner merge shard-*.json --report html=report.html"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reports", nargs="+", metavar="REPORT", help="the JSON report of each shard")
    options.add_reporting(parser)


def execute(arguments: argparse.Namespace) -> int:
    start = Path(arguments.root or ".").resolve()
    project = find_project(start) or Project(start)
    project = project._replace(typed_root=arguments.typed_root)
    publisher = Publisher(arguments, project)
    report = merge(project, [(name, _read(name)) for name in arguments.reports], allow_infra=arguments.allow_infra)
    exit_code = publisher.publish(report)
    publisher.close(report)
    return exit_code


def _read(name: str) -> Report:
    try:
        return json_report.parse(text_of(Path(name).read_bytes()))
    except OSError as error:
        raise LanerunnerError(f"can't read the report {explain(error)}") from None
    except ValueError as error:
        raise LanerunnerError(f"{name} is not a JSON report of lanerunner: {error}") from None
