"""`lint`: specs load, each contract says what its spec does."""

from collections.abc import Sequence
from contextlib import suppress

from lanerunner.files.disk import make_ignored, write_atomically
from lanerunner.model import STATE_FOLDER, Lane, Problem, Project
from lanerunner.spec.contract import Comparison

SCHEMA_FILE = f"{STATE_FOLDER}/cases.schema.json"


def refresh_schema(project: Project) -> None:
    """Writes the schema that editors complete specs from, if it isn't current. A read-only project goes without."""
    from lanerunner.spec.json_schema import cases_schema_text  # it loads every check

    path = project.root / SCHEMA_FILE
    schema = cases_schema_text().encode()
    with suppress(OSError):
        make_ignored(project.state)
        if not path.is_symlink() and not (path.is_file() and path.read_bytes() == schema):
            write_atomically(path, schema)


def contract_problems(lanes: Sequence[Lane]) -> list[Problem]:
    return [problem for lane in lanes for problem in Comparison(lane).problems()]


def lint_warnings(lane: Lane) -> list[str]:
    """A warning for each `once` that has no effect."""
    runs = [(case, run) for case in lane.cases for run in case.runs()]
    needed = {need.name for _, run in runs for need in run.needs}
    idle: dict[str, None] = {}
    for case, run in runs:
        if run.once and run.name not in needed:
            place = lane.spec_file if run.name else case.location
            idle[f"{place}: {run.title}"] = None
    return [f"{run} has `once`, which has no effect: it counts only where another run `needs` it" for run in idle]


def warnings_for_run(lane: Lane) -> list[str]:
    """What `run` repeats of `lint`, whose problems are only warnings there."""
    return [f"{problem.location}: {problem.message}" for problem in Comparison(lane).problems()]
