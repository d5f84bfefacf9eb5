"""`run --failed`: narrows a selection to what the last runs left to do."""

from collections.abc import Iterator, Sequence

from lanerunner.engine.judging import unmet_requirement
from lanerunner.engine.last_run import LastRun, stamp
from lanerunner.engine.plan import Selected, unplanned
from lanerunner.model import Project, Status
from lanerunner.workflows.selection import select_in


def only_failed(project: Project, selection: Sequence[Selected]) -> Iterator[Selected]:
    """The cases that were red, cut short or never run, with those that they come `after`.

    One that was skipped has not run, and does once it has what it requires.
    """
    for selected in selection:
        lane, store = selected.lane, selected.store
        settled = {
            one.case_id: one.status
            for one in LastRun(project, store.name).recall() or ()
            if not one.failed and not (one.to_replace and one.to_replace == stamp(store.entries.get(one.case_id)))
        }
        ids = [case.id for case in selected.cases if case.id not in settled]
        skipped = (
            unplanned(str(project.root), lane, case)
            for case in selected.cases
            if settled.get(case.id) == Status.SKIPPED
        )
        ids += [task.case.id for task in skipped if not unmet_requirement(task, strict=False)]
        if ids or selected.gone or store.fault:
            yield selected._replace(cases=select_in(project, lane, ids).cases)
