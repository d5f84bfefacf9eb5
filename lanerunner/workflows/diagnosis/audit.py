"""`audit`: proves that a lane can go red, by its controls, and finds what it is blind to."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from lanerunner.engine.engine import Engine, EngineResult, Options, open_engine
from lanerunner.engine.plan import Selected
from lanerunner.errors import LanerunnerError, NoVerdict, headline
from lanerunner.files.places import Places
from lanerunner.lane import Control, Edit
from lanerunner.model import Case, CaseResult, Cause, Lane, Project, Status
from lanerunner.spec.lanes import load_lanes
from lanerunner.spec.project import lane_folders
from lanerunner.vcs.trees import scratch_copy
from lanerunner.views.patterns import Pattern
from lanerunner.views.show import bounded, listed, show
from lanerunner.workflows.changes import files_that_reach
from lanerunner.workflows.diagnosis.blind_spots import Coverage, coverage
from lanerunner.workflows.diagnosis.edits import apply_edit
from lanerunner.workflows.diagnosis.hidden_crashes import is_only_an_answer, signs_of_crashes, with_strict_shells
from lanerunner.workflows.diagnosis.races import racing
from lanerunner.workflows.isolation import cut_off, without_lost_modules
from lanerunner.workflows.scratch_run import cases_in, results_in, set_up, setup_hint
from lanerunner.workflows.secrecy import hider
from lanerunner.workflows.selection import default_lanes, lanes_of, select_in

_GREEN = (Status.PASS, Status.INFRA)
_ONLY_CRASHED = "only crashed, which counts if the control has a `message` for it"


class ControlResult(NamedTuple):
    id: str
    faults: list[str]
    """Why the control proves nothing; empty if each of its cases went red."""


class LaneAudit(NamedTuple):
    lane: str
    controls: list[ControlResult]
    without_control: list[str]
    outputs: list[Coverage]
    paths: list[str] | None
    """What goes wrong in a tree of only the files that reach the lane. None for a lane without `paths`."""


class _Trial(NamedTuple):
    """One run in a copy, by case id."""

    results: dict[str, CaseResult]
    signs: dict[str, set[str]]
    """Of crashes that no exit status showed."""


def audit(project: Project, names: Sequence[str]) -> Iterator[LaneAudit]:
    for lane in default_lanes(lanes_of(project, names), names):
        hide = hider(project, lane)
        try:
            before, outputs = _unedited(project, lane)
        except LanerunnerError as error:
            raise LanerunnerError(hide(str(error))) from None
        results = [ControlResult(one.id, list(map(hide, _faults(project, lane, one, before)))) for one in lane.controls]
        controlled = {case.written_id for control in lane.controls for case in _targets(control, lane)}
        bare = list(dict.fromkeys(case.written_id for case in lane.cases if case.written_id not in controlled))
        paths = list(map(hide, _beyond_paths(project, lane, before))) if lane.paths else None
        yield LaneAudit(lane.name, results, bare, outputs, paths)


def _targets(control: Control, lane: Lane) -> list[Case]:
    return [case for case in lane.cases if any(map(case.answers_to, control.fails))]


def _unedited(project: Project, lane: Lane) -> tuple[_Trial, list[Coverage]]:
    """The run in a plain copy, which has to be green, and its blind spots."""
    with scratch_copy(project, lane_folders(project)) as copy:
        set_up(copy, project)
        [copied] = load_lanes(copy, [lane.name], cached=False)
        with _finished(project, copy, select_in(copy, copied)) as (engine, outcome):
            cases = outcome.lanes[0].cases
            faulty = [case for case in cases if case.status.red and not case.waiver]
            if faulty or all(case.status is Status.SKIPPED for case in cases):
                headline = f"{lane.name} is not green in an unedited copy, so no control can prove anything"
                raise LanerunnerError(f"{listed(headline, _lines(faulty or cases))}\n{setup_hint(project)}")
            mask = outcome.states[lane.name].mask
            hide = mask.apply if mask else str
            outputs = [
                output._replace(output=hide(output.output), unnoticed=list(map(hide, output.unnoticed)))
                for output in coverage(engine, {case.case_id: case.status for case in cases})
            ]
            return _trial(engine, outcome), outputs


@contextmanager
def _finished(project: Project, copy: Project, selected: Selected) -> Iterator[tuple[Engine, EngineResult]]:
    with racing(project, Options(cached=False, retain=True)) as how, open_engine(copy, [selected], how) as engine:
        outcome = engine.run()
        if outcome.interrupt:
            raise outcome.interrupt
        yield engine, outcome


def _trial(engine: Engine, outcome: EngineResult) -> _Trial:
    return _Trial({case.case_id: case for case in outcome.lanes[0].cases}, signs_of_crashes(engine))


def _lines(cases: Iterable[CaseResult]) -> list[str]:
    """Cases that fail alike, as when their service can't start, share one."""
    alike: dict[tuple[Status, str | None], list[str]] = {}
    for case in cases:
        alike.setdefault((case.status, case.divergence), []).append(case.case_id)
    return [f"{status} {', '.join(bounded(ids, 3))}: {message}" for (status, message), ids in alike.items()]


def _beyond_paths(project: Project, lane: Lane, before: _Trial) -> list[str]:
    """`run --changed` is right to leave the lane out only if no other file can change its verdict."""
    green = [name for name, case in before.results.items() if case.status in _GREEN]
    with scratch_copy(project, [lane.folder], partial(files_that_reach, project, lane)) as copy, cut_off(copy, project):
        try:
            set_up(copy, project)
            with racing(project, Options()) as options:
                after = results_in(without_lost_modules(copy, project), lane.name, green, options)
        except LanerunnerError as failure:
            return [str(failure)]
    faults = _lines(case for case in after.values() if case.case_id in green and case.status not in _GREEN)
    return faults + [f"{name} is gone" for name in green if name not in after]


def _faults(project: Project, lane: Lane, control: Control, before: _Trial) -> list[str]:
    if unknown := [name for name in control.fails if not any(case.answers_to(name) for case in lane.cases)]:
        return [f"there is no case {name}" for name in unknown]
    targets = _targets(control, lane)
    try:
        after = _tried(project, lane, control.edit, targets)
        places = partial(Places.of, str(project.root), lane.folder)
        faults = {case.id: _survival(case.id, before, after, control.message, places(case.item)) for case in targets}
        if control.message is None:
            faults |= _lost_in_a_shell(project, lane, control.edit, [case for case in targets if not faults[case.id]])
    except (NoVerdict, LanerunnerError) as failure:
        return [str(failure)]
    return [f"{name} {fault}" for name, fault in faults.items() if fault]


def _tried(project: Project, lane: Lane, edit: Edit | None, cases: list[Case], *, strict: bool = False) -> _Trial:
    with scratch_copy(project, lane_folders(project)) as copy:
        if edit:
            apply_edit(edit, Places.of(str(copy.root), lane.folder, variant=lane.variant))
        set_up(copy, project)
        [copied] = load_lanes(copy, [lane.name], cached=False)
        copied = with_strict_shells(copied, str(copy.root)) if strict else copied
        with _finished(project, copy, cases_in(copy, copied, (case.id for case in cases))) as (engine, outcome):
            return _trial(engine, outcome)


def _survival(name: str, before: _Trial, after: _Trial, pattern: str | None, places: Places) -> str | None:
    was, now = before.results.get(name), after.results.get(name)
    if was is None or was.status not in _GREEN:
        return f"is {was.status if was else 'missing'} without the edit, so it can't turn red"
    if now is None:
        return "is gone after the edit, and not red by its check"
    said = headline(now.divergence or "")
    if now.status is Status.PASS or now.cause is Cause.PIN:
        return "survived: its check doesn't notice the edit"
    if now.status not in (Status.REGRESSION, Status.OVER_BUDGET):
        return f"is {now.status}, and not red by its check: {said}"
    if pattern is not None:
        try:
            found = Pattern.of(pattern, places, re.MULTILINE).found_in(now.divergence or "")
        except NoVerdict as failure:
            return f"is red, but {failure}"
        return None if found else f"is red, but not with /{pattern}/: {said}"
    if now.cause is Cause.CRASH:
        return f"{_ONLY_CRASHED}: {said}"
    if signs := after.signs[name] - before.signs[name]:
        return f"{_ONLY_CRASHED}: the run exited with 0, but something in it failed with {show(min(signs))}"
    return None


def _lost_in_a_shell(project: Project, lane: Lane, edit: Edit, caught: list[Case]) -> dict[str, str]:
    """The cases whose command, in a shell that stops at the first failure, crashes with the edit and not without."""
    targets = lane._replace(cases=tuple(caught))
    if with_strict_shells(targets, str(project.root)) == targets:
        return {}
    after = _tried(project, lane, edit, caught, strict=True).results
    crashed = [
        case
        for case in caught
        if after[case.id].cause is Cause.CRASH and not is_only_an_answer(after[case.id].divergence or "", case.runs())
    ]
    before = _tried(project, lane, None, crashed, strict=True).results if crashed else {}
    return {
        case.id: f"{_ONLY_CRASHED}: in a shell that loses no failure, {headline(after[case.id].divergence or '')}"
        for case in crashed
        if before[case.id].status in _GREEN
    }
