"""`lanerunner run`."""

import argparse
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.cli.destinations import check_destination
from lanerunner.cli.publishing import Publisher
from lanerunner.commands.run import building_first, run, with_missing_lanes
from lanerunner.commands.selection import select
from lanerunner.engine.engine import Listener, Options
from lanerunner.errors import LanerunnerError
from lanerunner.model import Lane, Project, RaceFlags, Report
from lanerunner.spec.lanes import load_lanes

EXAMPLES = """\
  lanerunner run
  lanerunner run public_demo:all_claims_supported
  lanerunner run --failed -x -v
  lanerunner run --tag fast -j auto --report junit=reports/lanes.xml"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="LANE[:CASE]", help="default: all but the opt-in lanes")
    parser.add_argument(
        "--tag", action="append", default=[], help="only cases with this tag; repeat it for any of several"
    )
    parser.add_argument("--failed", action="store_true", help="only cases that were red, cut short, or never run here")
    parser.add_argument("-x", "--fail-fast", action="store_true", help="start nothing after the first red case")
    parser.add_argument("--changed", metavar="REF", help="leave out the lanes that no change since REF reaches")
    options.add_reuse(parser)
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
    _refuse_conflicts(arguments)
    if arguments.keep:
        check_destination(project, arguments.keep / ".keep", "--keep")
    own_files = publisher.files
    how = Options(
        arguments.jobs, arguments.strict, arguments.keep, fail_fast=arguments.fail_fast, reuse=arguments.reuse
    )
    with publisher.progress() as progress:
        if arguments.changed is None or arguments.scheduler is not None:
            report = _report(project, arguments, how, progress, own_files)
        else:
            from lanerunner.commands.hook import judge_what_is_staged

            def judge(judged: Project, options: Options) -> Report:
                return _report(judged, arguments, options, progress, own_files)

            report = judge_what_is_staged(project, arguments.changed, arguments.names, how, own_files, judge)
    exit_code = publisher.publish(report)
    if exit_code and publisher.console.live:
        _offer_review(project, report, publisher.console)
    _conclude(project, report, exit_code, arguments, publisher)
    return exit_code


def _refuse_conflicts(arguments: argparse.Namespace) -> None:
    if arguments.scheduler is not None:
        if arguments.shard or arguments.keep or arguments.against is not None:
            raise LanerunnerError("--scheduler doesn't go with --shard, --keep or --against")
        if arguments.failed or arguments.fail_fast or arguments.verbose or arguments.settle:
            raise LanerunnerError("--scheduler doesn't go with --settle, --failed, --fail-fast or -v")
    if arguments.failed and arguments.shard:
        raise LanerunnerError("--failed doesn't go with --shard: every shard must select the same cases")


def _conclude(
    project: Project, report: Report, exit_code: int, arguments: argparse.Namespace, publisher: Publisher
) -> None:
    """Prints what was left out, and the closing line or why nothing ran."""
    nothing_ran = not report.lanes and not exit_code
    if report.left_out and not arguments.quiet:
        publisher.console.say(f"\nleft out, since no change reaches them: {', '.join(report.left_out)}")
    if nothing_ran and report.left_out:
        publisher.console.say(f"Nothing to run for the changes since {arguments.changed}.")
    elif nothing_ran and arguments.failed:
        from lanerunner.commands.failed import nothing_to_run

        publisher.console.say(nothing_to_run(project))
    else:
        publisher.close(report)


def _offer_review(project: Project, report: Report, console: Console) -> None:
    """Points to `pin -i` if several outputs of a lane differ: a case's own next step would accept them all."""
    for lane in report.lanes:
        differing = {case.case_id for case in lane.cases if "expected_sha256" in case.details and not case.waiver}
        if len(differing) < 2:
            continue
        [loaded] = load_lanes(project, [lane.lane])
        differing -= {case.id for case in loaded.cases if "sha256" in case.spec}  # `pin` moves no digest in a spec
        if len(differing) > 1:
            review = f"{project.advised('pin', lane.lane)} -i"
            console.say(f"\n{len(differing)} outputs differ from their pin; to review each: {review}")


def _report(
    project: Project, arguments: argparse.Namespace, how: Options, listener: Listener, own_files: list[Path]
) -> Report:
    if arguments.changed is None:
        report = _run(project, arguments, how, listener, None, own_files)
    else:
        from lanerunner.commands.changed import Changes

        changes = Changes(project, arguments.changed, own_files, how.records_in)
        report = _run(project, arguments, how, listener, changes.reach, own_files)
        if not arguments.names:
            report = report._replace(warnings=(*report.warnings, *changes.opt_in_warnings()))
        report = report._replace(left_out=tuple(dict.fromkeys(changes.left_out)))
    if arguments.names:
        return report
    return with_missing_lanes(project, report)


def _run(
    project: Project,
    arguments: argparse.Namespace,
    how: Options,
    listener: Listener,
    keep: Callable[[Lane], bool] | None,
    own_files: list[Path],
) -> Report:
    names = arguments.names
    tags = arguments.tag
    allow_infra = arguments.allow_infra
    if arguments.scheduler is not None:
        from lanerunner.commands.distribution.cluster import run_on_cluster

        return run_on_cluster(
            project,
            arguments.scheduler,
            names,
            tags,
            how,
            listener,
            allow_infra=allow_infra,
            keep=keep,
            own_files=own_files,
        )
    choose = partial(select, project, names, tags, keep)
    races = RaceFlags(arguments.against, arguments.settle)
    with building_first(project, how, choose) as how:
        selection = choose()
        if arguments.failed:
            from lanerunner.commands.failed import only_failed

            selection = list(only_failed(how.records_in or project, selection))
        if not arguments.shard:
            return run(project, selection, how, listener, allow_infra=allow_infra, races=races)
        from lanerunner.commands.distribution import shards

        part, about = shards.split(project, selection, *arguments.shard)
        return shards.as_shard(run(project, part, how, listener, allow_infra=allow_infra, races=races), about)
