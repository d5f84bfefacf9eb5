"""`audit`: proves that a lane can go red, by its controls, and finds what it is blind to."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lanerunner.commands.changed import files_that_reach
from lanerunner.commands.diagnosis.blind_spots import Coverage, coverage
from lanerunner.commands.diagnosis.row_errors import row_errors
from lanerunner.commands.scratch_run import add_needles, cases_in, copy_of, results_in, setup_hint
from lanerunner.commands.selection import default_lanes, lanes_of, select_in
from lanerunner.data.views.patterns import Pattern
from lanerunner.data.views.show import bounded, listed, show
from lanerunner.engine.engine import Engine, EngineResult, Options, open_engine
from lanerunner.engine.plan import Selected
from lanerunner.engine.races import racing
from lanerunner.errors import LanerunnerError, NoVerdict, explain, headline
from lanerunner.files.places import Places
from lanerunner.lane import Control, Edit
from lanerunner.model import Case, CaseResult, Cause, Lane, Project, Status
from lanerunner.spec.lanes import load_lanes
from lanerunner.trees.scratch_trees import ScratchTree, working_copy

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
    row_errors: dict[str, set[str]]


def audit(project: Project, names: Sequence[str]) -> Iterator[LaneAudit]:
    for lane in default_lanes(lanes_of(project, names), names):
        try:
            before, outputs = _unedited(project, lane)
        except LanerunnerError as error:  # exit code 1 is for a control that proved nothing
            raise LanerunnerError(error.message, error.next_step) from None
        results = [ControlResult(control.id, _faults(project, lane, control, before)) for control in lane.controls]
        controlled = {case.written_id for control in lane.controls for case in _targets(control, lane)}
        bare = list(dict.fromkeys(case.written_id for case in lane.cases if case.written_id not in controlled))
        paths = None
        if lane.paths:
            paths = _beyond_paths(project, lane, before)
        yield LaneAudit(lane.name, results, bare, outputs, paths)


def _targets(control: Control, lane: Lane) -> list[Case]:
    return [case for case in lane.cases if any(map(case.answers_to, control.fails))]


def _unedited(project: Project, lane: Lane) -> tuple[_Trial, list[Coverage]]:
    """The run in a plain copy, which has to be green, and its blind spots."""
    with copy_of(project, [lane]) as copy:
        copy.prepare()
        [copied] = load_lanes(copy.project, [lane.name], cached=False)
        with _finished(copy, select_in(copy.project, copied)) as (engine, outcome):
            cases = outcome.lanes[0].cases
            faulty = [case for case in cases if case.status.red and not case.waiver]
            if faulty or all(case.status is Status.SKIPPED for case in cases):
                headline = f"{lane.name} is not green in an unedited copy, so no control can prove anything"
                raise LanerunnerError(f"{listed(headline, _lines(faulty or cases))}\n{setup_hint(project)}")
            outputs = list(coverage(engine, {case.case_id: case.status for case in cases}))
            return _trial(engine, outcome), outcome.states[lane.name].sinks.text.hide_output(outputs)


@contextmanager
def _finished(copy: ScratchTree, selected: Selected) -> Iterator[tuple[Engine, EngineResult]]:
    options = Options(cached=False, retain=True, tree=copy)
    with racing(copy.checkout, options) as how, open_engine(copy.project, [selected], how) as engine:
        outcome = engine.run()
        if outcome.interrupt:
            raise outcome.interrupt
        yield engine, outcome


def _trial(engine: Engine, outcome: EngineResult) -> _Trial:
    results = {case.case_id: case for case in outcome.lanes[0].cases}
    errors = {task.case.id: row_errors(engine.executions, task) for task in engine.plan.tasks}
    return _Trial(results, errors)


def _lines(cases: Iterable[CaseResult]) -> list[str]:
    """A line for each case. Cases that fail alike, as when their service can't start, share one."""
    alike: dict[tuple[Status, str | None], list[str]] = {}
    for case in cases:
        alike.setdefault((case.status, case.divergence), []).append(case.case_id)
    return [f"{status} {', '.join(bounded(ids, 3))}: {message}" for (status, message), ids in alike.items()]


def _beyond_paths(project: Project, lane: Lane, before: _Trial) -> list[str]:
    """Runs the lane with only the files that reach it, and says what fails: `run --changed` would miss that."""
    green = [name for name, case in before.results.items() if case.status in _GREEN]
    with working_copy(project, [lane.folder], partial(files_that_reach, project, lane)) as copy:
        try:
            add_needles(copy, [lane])
            with racing(project, Options()) as options:
                after = results_in(copy, lane.name, green, options)
        except LanerunnerError as failure:
            return [str(failure)]
    faults = _lines(case for case in after.values() if case.case_id in green and case.status not in _GREEN)
    return faults + [f"{name} is gone" for name in green if name not in after]


def _faults(project: Project, lane: Lane, control: Control, before: _Trial) -> list[str]:
    """Tries a control, and says why it proves nothing. The list is empty if each of its cases went red."""
    unknown = [name for name in control.fails if not any(case.answers_to(name) for case in lane.cases)]
    if unknown:
        return [f"there is no case {name}" for name in unknown]
    targets = _targets(control, lane)
    try:
        after = _run_with_edit(project, lane, control.edit, targets)
        places = partial(Places.of, str(project.root), lane.folder)
        faults = {
            case.id: _why_not_caught(case.id, before, after, control.message, places(case.item)) for case in targets
        }
    except (NoVerdict, LanerunnerError) as failure:
        return [str(failure)]
    return [f"{name} {fault}" for name, fault in faults.items() if fault]


def _run_with_edit(project: Project, lane: Lane, edit: Edit, cases: list[Case]) -> _Trial:
    with copy_of(project, [lane]) as copy:
        places = Places.of(str(copy.project.root), lane.folder, variant=lane.variant)
        copy.prepare(partial(_apply_edit, edit, places))
        [copied] = load_lanes(copy.project, [lane.name], cached=False)
        with _finished(copy, cases_in(copy.project, copied, (case.id for case in cases))) as (engine, outcome):
            return _trial(engine, outcome)


def _why_not_caught(name: str, before: _Trial, after: _Trial, pattern: str | None, places: Places) -> str | None:
    """None if the edit turned the case red by its check."""
    was, now = before.results.get(name), after.results.get(name)
    if was is None:
        return "is missing without the edit, so it can't turn red"
    if was.status not in _GREEN:
        return f"is {was.status} without the edit, so it can't turn red"
    if now is None:
        return "is gone after the edit, and not red by its check"
    said = headline(now.divergence or "")
    if now.status is Status.PASS or now.cause is Cause.PIN:
        return "survived: its check doesn't notice the edit"
    if now.status not in (Status.REGRESSION, Status.OVER_BUDGET):
        return f"is {now.status}, and not red by its check: {said}"
    if pattern is not None:
        try:
            matches = Pattern.of(pattern, places, re.MULTILINE).found_in(now.divergence or "")
        except NoVerdict as failure:
            return f"is red, but {failure}"
        if matches:
            return None
        return f"is red, but not with /{pattern}/: {said}"
    if now.cause is Cause.CRASH:
        return f"{_ONLY_CRASHED}: {said}"
    new_errors = after.row_errors[name] - before.row_errors[name]
    if new_errors:
        return f"{_ONLY_CRASHED}: a row failed with {show(min(new_errors))}"
    return None


def _apply_edit(edit: Edit, places: Places) -> None:
    """Makes a control's edit. A link is replaced and never written through: it may lead out of the copy."""
    file = Path(places.path(edit.file))
    name = places.name(str(file))
    if not file.parent.resolve().is_relative_to(places.root):
        raise NoVerdict(f"the edit's file {edit.file} is outside the project")
    try:
        old = None
        if edit.write is None or file.exists():
            old = file.read_bytes()
        new = _edited(edit, old or b"")
        if new == old:
            verb = "changes" if edit.replace is None else "matches"
            raise NoVerdict(f"the edit {verb} nothing in {name}")
        mode = None
        if old is not None:
            mode = file.stat().st_mode
        if file.is_symlink() or old is not None:
            file.unlink()
        if new is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(new)
            if mode is not None:
                file.chmod(mode)
    except OSError as error:
        raise NoVerdict(f"the edit matches nothing: {explain(error, name)}") from None


def _edited(edit: Edit, old: bytes) -> bytes | None:
    """A file's bytes after the edit, in its own line endings, or None if the edit deletes it."""

    def saved(text: str) -> bytes:
        if b"\r\n" in old:
            text = text.replace("\n", "\r\n")
        return text.encode()

    if edit.replace is not None:
        return old.replace(saved(edit.replace), saved(edit.replacement))
    if edit.append is not None:
        return old + saved(edit.append)
    if edit.write is not None:
        return edit.write.encode()
    return None
