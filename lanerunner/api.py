"""What `import lanerunner` offers."""

from collections.abc import Sequence

from lanerunner.engine.engine import Options
from lanerunner.errors import LanerunnerError, SpecError
from lanerunner.model import CaseResult, Cause, LaneResult, Location, Problem, Project, Report, Status
from lanerunner.process.signals import deferred_death
from lanerunner.reports import registry
from lanerunner.spec.project import load_project
from lanerunner.workflows.run import run, with_missing_lanes
from lanerunner.workflows.selection import select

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
    names, tags = ([one] if isinstance(one, str) else one for one in (names, tags))
    with deferred_death():
        report = run(project, select(project, names, tags), Options(jobs, strict), allow_infra=allow_infra)
    if report.interrupted:
        raise KeyboardInterrupt
    return report if names else with_missing_lanes(project, report)


def render_report(report: Report, kind: str) -> str:
    """The report as one of the kinds that `--report` takes."""
    if kind not in registry.MODULES:
        raise LanerunnerError(f"there is no report kind {kind}; they are {', '.join(registry.MODULES)}")
    return registry.render(kind, report)
