"""`run --failed`: narrows a selection to what the last runs left to do."""

from collections.abc import Iterator, Sequence

from lanerunner.commands.pinning.last_notes import awaits_pinning
from lanerunner.commands.selection import select_in
from lanerunner.data.views.show import bounded
from lanerunner.engine.judging import unmet_requirement
from lanerunner.engine.plan import Selected, unplanned
from lanerunner.model import Project, Status
from lanerunner.pins.drift import differences
from lanerunner.pins.store import PinStore
from lanerunner.spec.project import lane_names
from lanerunner.state.last_run import CaseRun, LastRun


def only_failed(project: Project, selection: Sequence[Selected]) -> Iterator[Selected]:
    """The cases that are still to do, with those that they come `after`.

    Raises LanerunnerError if a lane's last run couldn't be recorded.
    """
    for selected in selection:
        ids = _to_do(project, selected)
        if ids or selected.gone or selected.store.fault:
            yield selected._replace(cases=select_in(project, selected.lane, ids).cases)


def _to_do(project: Project, selected: Selected) -> set[str]:
    """The ids of the cases that were red, cut short or never run, or that differ from their entry in the pin.

    One that was skipped has not run, and does once it has what it requires.
    """
    lane, store = selected.lane, selected.store
    last = LastRun(project, store.name)
    last.require_recorded()
    runs = last.read().cases
    skipped = {name for name, run in runs.items() if run.status == Status.SKIPPED}
    row_digests = {name: run.entry.row_digests for name, run in runs.items()}
    ids = {difference.case.id for difference in differences(store, lane, selected.cases, row_digests, skipped)}
    for case in selected.cases:
        can_run = case.id in skipped and not unmet_requirement(unplanned(str(project.root), lane, case), strict=False)
        if can_run or case.id not in runs or _failed(runs[case.id], store):
            ids.add(case.id)
    return ids


def _failed(run: CaseRun, store: PinStore) -> bool:
    return run.failed or awaits_pinning(run, store)


def nothing_to_run(project: Project) -> str:
    """What to say if no selected case is to do. It names the failed cases that the selection left out."""
    lanes, failed = set(lane_names(project)), []
    for name in LastRun.names(project):
        store = PinStore.named(project, name)
        if store.lane in lanes:
            runs = LastRun(project, name).read().cases.values()
            failed += [f"{name}:{run.case_id}" for run in runs if _failed(run, store)]
    if failed:
        return f"Nothing to run among the selected cases. Failed, but not selected: {', '.join(bounded(failed, 5))}"
    return "Nothing to run: no case failed or was cut short when it last ran."
