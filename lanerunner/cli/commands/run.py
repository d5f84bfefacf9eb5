"""`lanerunner run`."""

import argparse
import re
import shlex
from collections.abc import Callable
from pathlib import Path

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.cli.destinations import check_destination
from lanerunner.cli.publishing import Publisher
from lanerunner.engine.engine import Listener, Options
from lanerunner.errors import LanerunnerError
from lanerunner.model import Lane, Project, Report
from lanerunner.workflows.diagnosis.rivals import RaceFlags
from lanerunner.workflows.run import run, with_missing_lanes
from lanerunner.workflows.selection import select

EXAMPLES = """\
  lanerunner run
  lanerunner run public_demo:all_claims_supported
  lanerunner run --failed -x -v
  lanerunner run --tag fast -j auto --report junit=reports/lanes.xml"""
_REDIRECTED = (Path("/dev/stdout"), Path("/dev/stderr"))


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="LANE[:CASE]", help="default: all but the opt-in lanes")
    parser.add_argument(
        "--tag", action="append", default=[], help="only cases with this tag; repeat it for any of several"
    )
    parser.add_argument("--failed", action="store_true", help="only cases that were red, cut short, or never run here")
    parser.add_argument("-x", "--fail-fast", action="store_true", help="start nothing after the first red case")
    parser.add_argument("--changed", metavar="REF", help="leave out the lanes that no change since REF reaches")
    options.add_jobs(parser)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy every $LANE_OUT into DIR")
    parser.add_argument("--strict", action="store_true", help="a missing requirement is an error, not a skip")
    options.add_reporting(parser)
    options.add_races(parser)
    parser.add_argument("--shard", type=options.parsed_by(_shard), metavar="I/N", help="run part I of N; see merge")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run each lane on this Dask cluster")


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError(f"{text} is not I/N with I from 1 to N, as in 2/4")
    return int(match[1]), int(match[2])


def execute(arguments: argparse.Namespace) -> int:
    project = options.project_of(arguments)
    publisher = Publisher(arguments, project)
    if arguments.scheduler is not None and (arguments.shard or arguments.keep or arguments.against is not None):
        raise LanerunnerError("--scheduler doesn't go with --shard, --keep or --against")
    if arguments.scheduler is not None and (
        arguments.failed or arguments.fail_fast or arguments.verbose or arguments.settle
    ):
        raise LanerunnerError("--scheduler doesn't go with --settle, --failed, --fail-fast or -v")
    if arguments.failed and arguments.shard:
        raise LanerunnerError("--failed doesn't go with --shard: every shard must select the same cases")
    if arguments.keep:
        check_destination(project, arguments.keep / ".keep", "--keep")
    changes = None
    if arguments.changed is not None:
        from lanerunner.workflows.changes import Changes

        changes = Changes(project, arguments.changed, [*publisher.files, *map(Path.resolve, _REDIRECTED)])
    with publisher.progress() as progress:
        report = _run(project, arguments, progress, changes.reach if changes else None)
    if changes:
        report = report._replace(left_out=tuple(changes.left_out), warnings=(*report.warnings, *changes.warnings))
    report = report if arguments.names else with_missing_lanes(project, report)
    exit_code = publisher.publish(report)
    if exit_code and publisher.console.live:
        _offer_review(report, publisher.console, arguments)
    for warning in changes.warnings if changes and arguments.quiet else ():  # hooks are run with -q
        publisher.console.say(f"warning: {warning}")
    if report.left_out and not arguments.quiet:
        publisher.console.say(f"\nleft out, since no change reaches them: {', '.join(report.left_out)}")
    if report.left_out and not report.lanes and not exit_code:
        publisher.console.say(f"Nothing to run for the changes since {arguments.changed}.")
    elif arguments.failed and not report.lanes and not exit_code:
        publisher.console.say("Nothing to run: no case failed or was cut short when it last ran.")
    else:
        publisher.close(report)
    return exit_code


def _offer_review(report: Report, console: Console, arguments: argparse.Namespace) -> None:
    """Each case's own next step would accept all of its lane's changes at once."""
    from lanerunner.cli.next_steps import NextSteps

    for lane in report.lanes:
        command = f"lanerunner pin {shlex.quote(lane.lane)}"
        moved = sum("expected_sha256" in case.details and command in (case.next_step or "") for case in lane.cases)
        if moved > 1:
            review = NextSteps(arguments).as_typed(f"{command} -i")
            console.say(f"\n{moved} outputs differ from their pin; to review each: {review}")


def _run(
    project: Project, arguments: argparse.Namespace, listener: Listener, keep: Callable[[Lane], bool] | None
) -> Report:
    how = Options(arguments.jobs, arguments.strict, arguments.keep, fail_fast=arguments.fail_fast)
    names, tags, allow_infra = arguments.names, arguments.tag, arguments.allow_infra
    if arguments.scheduler is not None:
        from lanerunner.workflows.distribution.cluster import run_on_cluster

        return run_on_cluster(
            project, arguments.scheduler, names, tags, how, listener, allow_infra=allow_infra, keep=keep
        )
    selection = select(project, names, tags, keep)
    if arguments.failed:
        from lanerunner.workflows.failed import only_failed

        selection = list(only_failed(project, selection))
    races = RaceFlags(arguments.against, arguments.settle)
    if not arguments.shard:
        return run(project, selection, how, listener, allow_infra=allow_infra, races=races)
    from lanerunner.workflows.distribution import shards

    part, about = shards.split(project, selection, *arguments.shard)
    return shards.as_shard(run(project, part, how, listener, allow_infra=allow_infra, races=races), about)
