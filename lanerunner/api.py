"""What `import lanerunner` offers."""

from collections.abc import Sequence
from functools import partial

from lanerunner.commands.run import building_first, run, with_missing_lanes
from lanerunner.commands.selection import select
from lanerunner.engine.engine import Options
from lanerunner.errors import LanerunnerError, SpecError
from lanerunner.model import CaseResult, Cause, LaneResult, Location, Problem, Project, Report, Status
from lanerunner.process.signals import deferred_death
from lanerunner.reports import kinds
from lanerunner.spec.project import load_project

__all__ = [
    "CaseResult", "Cause", "LaneResult", "LanerunnerError", "Location", "Problem", "Project", "Report", "SpecError",
    "Status", "load_project", "render_report", "run_lanes",
]  # fmt: skip


def run_lanes(
    project: Project,
    names: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    jobs: int | None = None,
    strict: bool = False,
    allow_infra: bool = False,
) -> Report:
    """What `lanerunner run` does, printing nothing. `names` are `LANE` or `LANE:CASE`.

    Red cases are in the report. A mistake in a spec or the selection raises LanerunnerError.
    """
    if isinstance(names, str):
        names = [names]
    if isinstance(tags, str):
        tags = [tags]
    choose = partial(select, project, names, tags)
    with deferred_death(), building_first(project, Options(jobs, strict), choose) as options:
        report = run(project, choose(), options, allow_infra=allow_infra)
    if report.interrupted:
        raise KeyboardInterrupt
    if names:
        return report
    return with_missing_lanes(project, report)


def render_report(report: Report, kind: str) -> str:
    """The report as one of the kinds that `--report` takes."""
    if kind not in kinds.MODULES:
        raise LanerunnerError(f"there is no report kind {kind}; they are {', '.join(kinds.MODULES)}")
    return kinds.render(kind, report)
