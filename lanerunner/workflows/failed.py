"""`run --failed`: narrows a selection to what the last runs left to do."""

from collections.abc import Iterator, Sequence

from lanerunner.engine.last_run import LastRun
from lanerunner.model import Project, Selected
from lanerunner.pins.variants import store_of
from lanerunner.workflows.selection import select_in


def only_failed(project: Project, selection: Sequence[Selected]) -> Iterator[Selected]:
    """The cases that were red, cut short or never run, with those that they come `after`."""
    for selected in selection:
        lane = selected.lane
        settled = {one.case_id for one in LastRun(project, lane.name).recall() or () if not one.failed}
        ids = [case.id for case in selected.cases if case.id not in settled]
        if ids or selected.gone or store_of(project, lane).fault:
            yield selected._replace(cases=select_in(project, lane, ids).cases)
