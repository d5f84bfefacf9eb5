"""Options that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from lanerunner.cli.console import Console
from lanerunner.engine.masking import ProjectSecrets
from lanerunner.errors import LanerunnerError, suggest
from lanerunner.model import Project
from lanerunner.process.tracker import TRACKER
from lanerunner.reports.kinds import MODULES
from lanerunner.spec.project import load_project, with_variant
from lanerunner.spec.settings import parse_jobs

Value = TypeVar("Value")

JSON_HELP = "print JSON on stdout, and all else on stderr"


def parsed_by(parse: Callable[[str], Value]) -> Callable[[str], Value]:
    """Lets argparse show a parser's own message."""

    def convert(text: str) -> Value:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def project_of(arguments: argparse.Namespace) -> Project:
    TRACKER.adopt_orphans()
    project = load_project(arguments.root)._replace(typed_root=arguments.typed_root)
    variant = getattr(arguments, "variant", None)
    if variant == "":
        raise LanerunnerError("--variant needs a name")
    if variant:
        project = with_variant(project, variant)
    mask_secrets_of(project)
    return project


def mask_secrets_of(project: Project) -> None:
    """Makes the console, and the engine in every scratch tree, hide this project's secrets and needles."""
    Console.sink = ProjectSecrets.for_checkout(project).sinks().text


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-j", "--jobs", type=parsed_by(parse_jobs), metavar="N", help="cases at a time, or auto; default 1"
    )


def add_reuse(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reuse", action="store_true", help="call only the rows that have no kept answer")


def add_races(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--against", metavar="REF", help="race `slower_by` and infra budgets against this commit")
    parser.add_argument("--settle", action="store_true", help="decide overruns by a race with the reference's commit")


def add_verbosity(parser: argparse.ArgumentParser) -> None:
    levels = parser.add_mutually_exclusive_group()
    levels.add_argument("-v", dest="verbose", action="store_true", help="show what commands print, as it comes")
    levels.add_argument("-q", dest="quiet", action="store_true", help="show only failures and the last line")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help=JSON_HELP)


def add_reporting(parser: argparse.ArgumentParser) -> None:
    add_json(parser)
    add_verbosity(parser)
    parser.add_argument("--allow-infra", action="store_true", help="exit 0, not 75, if only the machine was slow")
    parser.add_argument(
        "--report",
        action="append",
        default=[],
        type=parsed_by(parse_report),
        metavar="KIND=PATH",
        help=f"also write a report: {', '.join(MODULES)}",
    )
    parser.add_argument("--annotate", choices=["github", "azure", "none"], help="default: by the CI system's variables")


def parse_report(text: str) -> tuple[str, Path]:
    kind, _, path = text.partition("=")
    if kind not in MODULES:
        hint = suggest(kind, MODULES) or f"; they are {', '.join(MODULES)}"
        raise ValueError(f"there is no report kind {kind}{hint}")
    if not path:
        raise ValueError(f"{kind} needs a path, as in {kind}=FILE")
    return kind, Path(path)
