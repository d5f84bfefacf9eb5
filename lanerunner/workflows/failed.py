"""`run --failed`: narrows a selection to what the last runs left to do."""

from collections.abc import Iterator, Sequence

from lanerunner.engine.last_run import LastRun, stamp
from lanerunner.engine.plan import Selected
from lanerunner.model import Project
from lanerunner.workflows.selection import select_in


def only_failed(project: Project, selection: Sequence[Selected]) -> Iterator[Selected]:
    """The cases that were red, cut short or never run, with those that they come `after`."""
    for selected in selection:
        lane, store = selected.lane, selected.store
        settled = {
            one.case_id
            for one in LastRun(project, store.name).recall() or ()
            if not one.failed and not (one.to_replace and one.to_replace == stamp(store.entries.get(one.case_id)))
        }
        ids = [case.id for case in selected.cases if case.id not in settled]
        if ids or selected.gone or store.fault:
            yield selected._replace(cases=select_in(project, lane, ids).cases)
