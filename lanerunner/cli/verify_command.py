"""`lanerunner verify`."""

import argparse
from pathlib import Path

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.cli.destinations import deliver, place_of
from lanerunner.cli.failure import withdraw_attestation
from lanerunner.cli.publishing import Publisher
from lanerunner.commands.release.fresh import verify
from lanerunner.commands.release.verify import Request
from lanerunner.engine.engine import Options
from lanerunner.errors import LanerunnerError
from lanerunner.model import EXIT_INFRA, Problem, RaceFlags, Report, Status
from lanerunner.reports import attestation
from lanerunner.reports.common import WAIVED, partly_checked, standings, tally

EXAMPLES = """\
  lanerunner verify
  lanerunner verify --static
  lanerunner verify --attest .lanerunner/attestation.json"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="LANE", help="default: all but the opt-in lanes")
    parser.add_argument("--static", action="store_true", help="run nothing: only hold the pins against the files")
    parser.add_argument("--fresh", action="store_true", help="judge HEAD even if the working tree is dirty")
    parser.add_argument("--allow-dirty", action="store_true", help="judge the working tree in place, and no commit")
    parser.add_argument("--attest", type=Path, metavar="FILE", help="write an in-toto statement for the commit")
    options.add_races(parser)
    options.add_jobs(parser)
    options.add_reporting(parser)


def execute(arguments: argparse.Namespace) -> int:
    project = options.project_of(arguments)
    publisher = Publisher(arguments, project)
    statement = arguments.attest
    if statement and arguments.static:
        raise LanerunnerError("--attest vouches for a run, so it doesn't go with --static")
    if arguments.static and (arguments.against is not None or arguments.settle):
        raise LanerunnerError("--against and --settle need a run, so they don't go with --static")
    own_files = list(publisher.files)
    if statement:
        if place_of(statement) in publisher.places:
            raise LanerunnerError("--attest and --report would be written to the same file")
        withdraw_attestation(project, statement)
        own_files.append(statement.resolve())
    request = Request(
        arguments.static,
        arguments.allow_dirty,
        arguments.allow_infra,
        bool(statement),
        own_files,
        fresh=arguments.fresh,
        races=RaceFlags(arguments.against, arguments.settle),
    )
    with publisher.progress() as progress:
        verification = verify(project, arguments.names, request, Options(arguments.jobs), progress)
    report, pins, without_lane, commit, borrowed = verification
    exit_code = publisher.publish(report)
    if statement and commit and not report.interrupted:
        deliver(statement, attestation.render(report, project.root.name, commit, pins, borrowed, without_lane))
    if borrowed:
        publisher.console.say(f"\nborrowed from the checkout: {', '.join(borrowed)}")
    if not arguments.quiet:
        _tabulate(publisher.console, report)
    answer = _answer(report._replace(exit_code=exit_code), commit, static=arguments.static)
    colour = "red" if exit_code else "green"
    publisher.console.line("\n" + publisher.console.paint(answer, colour))
    return exit_code


def _tabulate(console: Console, report: Report) -> None:
    rows = list(_rows(report))
    if rows:
        console.line()
        console.table(["lane", "pin (sha256)", "result"], rows)
    if report.left_out:
        console.say(f"\nleft out (opt-in, not named, or another variant): {', '.join(report.left_out)}")


def _answer(report: Report, commit: str | None, *, static: bool) -> str:
    """Whether the commit is ready to tag, and what that doesn't prove."""
    if report.exit_code == EXIT_INFRA:
        return "Not ready to tag: the content holds, but the machine was too slow to prove the budgets."
    if report.interrupted:
        return "Not ready to tag: interrupted."
    if report.exit_code:
        return f"Not ready to tag: {tally(report)}."
    if static:
        return "The pins match the files. Nothing was run: before you tag, verify without --static."
    if commit is None:
        return "The working tree passes. No commit was judged: before you tag, verify without --allow-dirty."
    sentences = [f"Ready to tag {commit[:12]}."]
    if standings(report)[Status.INFRA]:
        sentences.append("Budgets that were infra are not proven.")
    if standings(report)[WAIVED]:
        sentences.append("Waived cases are not proven.")
    if partly_checked(report):
        sentences.append("What was left unchecked is not proven.")
    if report.left_out:
        sentences.append("The lanes that were left out are not proven.")
    return " ".join(sentences)


def _rows(report: Report) -> list[list[str]]:
    problems: dict[str | None, list[Problem]] = {}
    for problem in report.problems:
        problems.setdefault(problem.lane, []).append(problem)
    rows = []
    for lane in report.lanes:
        own = Report(0, (lane,), tuple(problems.pop(lane.lane, ())))
        result = "matches"
        if lane.cases or own.problems:
            result = tally(own)
        rows.append([lane.lane, (lane.pin_sha256 or "none")[:16], result])
    return rows + [[name, "", f"{len(faults)} to mend"] for name, faults in problems.items() if name]
