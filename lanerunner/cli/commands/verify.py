"""`lanerunner verify`."""

import argparse
from pathlib import Path

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.cli.destinations import deliver, place_of
from lanerunner.cli.failure import withdraw_attestation
from lanerunner.cli.publishing import Publisher
from lanerunner.engine.engine import Options
from lanerunner.errors import LanerunnerError
from lanerunner.model import EXIT_INFRA, Problem, Report, Status
from lanerunner.reports import attestation
from lanerunner.reports.common import WAIVED, standings, tally
from lanerunner.workflows.diagnosis.rivals import RaceFlags
from lanerunner.workflows.release.verify import Request, Verification, verify

EXAMPLES = """\
  lanerunner verify
  lanerunner verify --static
  lanerunner verify --fresh --attest .lanerunner/attestation.json"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="LANE", help="default: all but the opt-in lanes")
    parser.add_argument("--static", action="store_true", help="run nothing: only hold the pins against the files")
    parser.add_argument("--fresh", action="store_true", help="judge HEAD in a new checkout, after the setting `setup`")
    parser.add_argument("--allow-dirty", action="store_true", help="accept uncommitted changes, or no git")
    parser.add_argument("--attest", type=Path, metavar="FILE", help="write an in-toto statement for the commit")
    options.add_races(parser)
    options.add_jobs(parser)
    options.add_reporting(parser)


def execute(arguments: argparse.Namespace) -> int:
    project = options.project_of(arguments)
    publisher, statement = Publisher(arguments, project), arguments.attest
    if statement and arguments.static:
        raise LanerunnerError("--attest vouches for a run, so it doesn't go with --static")
    if arguments.static and (arguments.against is not None or arguments.settle):
        raise LanerunnerError("--against and --settle need a run, so they don't go with --static")
    if statement:
        if place_of(statement) in publisher.places:
            raise LanerunnerError("--attest and --report would be written to the same file")
        withdraw_attestation(project, statement)
    redirected = (Path("/dev/stdout"), Path("/dev/stderr"))
    own_files = [*publisher.files, *(path.resolve() for path in (statement, *redirected) if path)]
    request = Request(arguments.static, arguments.allow_dirty, arguments.allow_infra, bool(statement), own_files)
    request = request._replace(races=RaceFlags(arguments.against, arguments.settle))
    if arguments.fresh:
        from lanerunner.workflows.release.fresh import verify_fresh
    with publisher.progress() as progress:
        verification = (verify_fresh if arguments.fresh else verify)(
            project, arguments.names, request, Options(arguments.jobs), progress
        )
    report, vouched, pins = verification
    exit_code = publisher.publish(report)
    if statement and vouched and not report.interrupted:
        deliver(
            statement,
            attestation.render(report, project.root.name, vouched.commit, pins, vouched.products, vouched.unseen),
        )
    if not arguments.quiet:
        _tabulate(publisher.console, report)
    _conclude(publisher.console, verification._replace(report=report._replace(exit_code=exit_code)), arguments.static)
    return exit_code


def _tabulate(console: Console, report: Report) -> None:
    console.line()
    console.table(["lane", "pin (sha256)", "result"], _rows(report))
    if report.left_out:
        console.say(f"\nleft out (opt-in, not named, or another variant): {', '.join(report.left_out)}")


def _conclude(console: Console, verification: Verification, static: bool) -> None:
    report, vouched, _ = verification
    if report.exit_code == EXIT_INFRA:
        answer = "Not ready to tag: the content holds, but the machine was too slow to prove the budgets."
    elif report.exit_code:
        answer = f"Not ready to tag: {'interrupted' if report.interrupted else tally(report)}."
    elif static:
        answer = "The pins match the files. Nothing was run: before you tag, verify without --static."
    else:
        infra = " Budgets that were infra are not proven." if standings(report)[Status.INFRA] else ""
        waived = " Waived cases are not proven." if standings(report)[WAIVED] else ""
        rest = " The lanes that were left out are not proven." if report.left_out else ""
        what = vouched.commit[:12] if vouched else "once this very tree is committed"
        answer = f"Ready to tag {what}.{infra}{waived}{rest}"
    console.line("\n" + console.paint(answer, "red" if report.exit_code else "green"))


def _rows(report: Report) -> list[list[str]]:
    problems: dict[str | None, list[Problem]] = {}
    for problem in report.problems:
        problems.setdefault(problem.lane, []).append(problem)
    rows = []
    for lane in report.lanes:
        own = Report(0, (lane,), tuple(problems.pop(lane.lane, ())))
        rows.append(
            [lane.lane, (lane.pin_sha256 or "none")[:16], tally(own) if lane.cases or own.problems else "matches"]
        )
    return rows + [[name, "", f"{len(found)} to mend"] for name, found in problems.items() if name]
