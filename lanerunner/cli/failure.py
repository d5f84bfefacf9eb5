"""A command that ends without a report says why: on stderr, to the CI system, and in place of its earlier reports."""

import argparse
import re
import sys
from contextlib import suppress
from pathlib import Path

from lanerunner.cli import destinations, options
from lanerunner.cli.arguments import UsageError
from lanerunner.cli.console import Console
from lanerunner.cli.next_steps import NextSteps
from lanerunner.cli.publishing import annotations_of, ci_system, rendered
from lanerunner.errors import LanerunnerError, SpecError
from lanerunner.model import Location, Problem, Project, Report
from lanerunner.reports import attestation
from lanerunner.spec.project import load_project

_REPORTING = ("run", "verify", "merge")


def publish_failure(command: str, words: list[str], error: BaseException, message: str, exit_code: int) -> None:
    """Reads the flags from `words` anew, since the mistake may be in one of the others."""
    flags, rest = _flags(words)
    message = message if isinstance(error, UsageError) else NextSteps(flags).as_typed(message)
    Console(sys.stderr).say(message if isinstance(error, SpecError | UsageError) else f"lanerunner: {message}")
    try:
        project = load_project(flags.root)
    except LanerunnerError:
        project = Project(Path(flags.root or ".").resolve())
    lines = error.problems if isinstance(error, SpecError) else [message]
    report = Report(exit_code, (), tuple(_problem(line, project) for line in lines))
    if exit_code <= 128 and (command in _REPORTING or isinstance(error, SpecError)):
        console = Console(sys.stdout if command in _REPORTING and not flags.json else sys.stderr)
        for line in annotations_of(report, flags.annotate or ci_system(), project.root):
            console.line(line)
    inputs = {destinations.place_of(Path(word)) for word in rest} if command == "merge" else set()
    for text in filter(None, flags.report):
        with suppress(ValueError, LanerunnerError, OSError):
            kind, path = options.parse_report(text)
            if destinations.place_of(path) not in inputs and not path.is_fifo():
                destinations.check_destination(project, path, "--report")
                destinations.deliver(path, rendered(kind, report, project.root))
    if command == "verify" and flags.attest:
        with suppress(LanerunnerError, OSError):
            withdraw_attestation(project, Path(flags.attest))


def withdraw_attestation(project: Project, statement: Path) -> None:
    """An earlier call's statement must not pass for this one's. Raises if the file may not be written."""
    destinations.check_destination(project, statement, "--attest")
    if statement.is_file() and not destinations.is_log(statement):
        start = statement.read_bytes()
        if start.strip() and attestation.TYPE.encode() not in start:
            raise LanerunnerError(
                f"--attest: {statement} exists and is not an attestation; remove it, or name another file"
            )
        statement.resolve().unlink()


def _flags(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in ("--root", "--annotate", "--attest", "--variant"):
        parser.add_argument(flag, nargs="?")
    parser.add_argument("--report", nargs="?", action="append", default=[])
    flags, rest = parser.parse_known_args(words[: words.index("--")] if "--" in words else words)
    flags.json = "--json" in rest
    return flags, [*rest, *words[words.index("--") :]] if "--" in words else rest


def _problem(message: str, project: Project) -> Problem:
    """A spec's mistakes start with their place. Any other error is put at the lanes' folder."""
    place = re.match(r"([^\n]+?)(?::(\d+))?(?::\d+)?: ", message)
    with suppress(OSError, ValueError):
        if place and (file := project.root / place[1]).is_file():
            return Problem(None, message, Location(file.relative_to(project.root).as_posix(), int(place[2] or 1)))
    return Problem(None, message, Location(project.lanes))
