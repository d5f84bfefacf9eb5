"""A command that ends without a report says why: on stderr, to the CI system, and in place of its earlier reports."""

import argparse
import os
import sys
from contextlib import suppress
from pathlib import Path

from lanerunner.cli import destinations, options
from lanerunner.cli.arguments import UsageError
from lanerunner.cli.console import Console
from lanerunner.cli.publishing import annotations_of, ci_system, rendered
from lanerunner.errors import LanerunnerError, SettingsError, SpecError
from lanerunner.model import Location, Problem, Project, Report
from lanerunner.reports import attestation
from lanerunner.spec.project import load_project

_REPORTING = ("run", "verify", "merge")


def publish_failure(command: str, words: list[str], error: BaseException, message: str, exit_code: int) -> None:
    """Says why a command failed, everywhere that its report would have gone."""
    flags = _flags(words)
    if isinstance(error, SpecError | UsageError):
        Console(sys.stderr).say(message)
    else:
        Console(sys.stderr).say(f"lanerunner: {message}")
    try:
        project = load_project(flags.root)
    except LanerunnerError:
        project = Project(Path(flags.root or ".").resolve())
    report = Console.hide(Report(exit_code, (), _problems(error, message, project)))
    is_reporting = command in _REPORTING
    if not report.interrupted and (is_reporting or isinstance(error, SpecError)):
        console = Console(sys.stderr)
        if is_reporting:
            console = Console.for_messages(json=flags.json)
        for line in annotations_of(report, flags.annotate or ci_system(), project.root):
            console.line(line)
    if is_reporting and flags.json and exit_code == LanerunnerError.exit_code:
        Console(sys.stdout).write(rendered("json", report, project.root))
    inputs = set()
    if command == "merge":
        inputs = {destinations.place_of(Path(word)) for word in flags.others}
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
    """Removes an earlier statement, which must not pass for this call's. Raises if the file may not be written."""
    destinations.check_destination(project, statement, "--attest")
    if statement.is_file() and not destinations.is_log(statement):
        start = statement.read_bytes()
        if start.strip() and attestation.TYPE.encode() not in start:
            raise LanerunnerError(
                f"--attest: {statement} exists and is not an attestation; remove it, or name another file"
            )
        statement.resolve().unlink()


def _flags(words: list[str]) -> argparse.Namespace:
    """Reads only the flags that say where reports go, since the mistake may be in one of the others."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in ("--root", "--annotate", "--attest"):
        parser.add_argument(flag, nargs="?")
    parser.add_argument("--report", nargs="?", action="append", default=[])
    end = len(words)
    if "--" in words:
        end = words.index("--")
    flags, others = parser.parse_known_args(words[:end])
    flags.json = "--json" in others
    flags.others = [*others, *words[end:]]
    return flags


def _problems(error: BaseException, message: str, project: Project) -> tuple[Problem, ...]:
    """A problem for each mistake of a spec, or one for any other error."""
    if isinstance(error, SpecError):
        return tuple(Problem(None, str(one), _location(project, one.file, one.line)) for one in error.mistakes)
    file = None
    if isinstance(error, SettingsError):
        file = error.file
    elif isinstance(error, OSError):
        file = error.filename
    if isinstance(error, LanerunnerError):
        return (Problem(None, error.message, _location(project, file), error.next_step),)
    return (Problem(None, message, _location(project, file)),)


def _location(project: Project, file: str | Path | None, line: int = 1) -> Location:
    """A CI system can show a problem only in a file that the project has. Others go to the lanes' folder."""
    path = project.root / str(file or "")
    if os.path.isfile(path) and path.is_relative_to(project.root):
        return Location(path.relative_to(project.root).as_posix(), line)
    return Location(project.lanes)
