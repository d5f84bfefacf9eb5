"""`audit`: proves that a lane can go red, by its controls, and finds what it is blind to."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lanerunner.engine.engine import Options, open_engine
from lanerunner.errors import LanerunnerError, NoVerdict, explain, headline
from lanerunner.files.places import Places
from lanerunner.model import Case, CaseResult, Cause, Lane, Project, Spec, Status
from lanerunner.spec.lanes import load_lanes
from lanerunner.spec.project import lane_folders
from lanerunner.vcs.trees import scratch_copy
from lanerunner.views.show import listed
from lanerunner.workflows.diagnosis.blind_spots import Coverage, coverage
from lanerunner.workflows.scratch_run import results_in, set_up, setup_hint
from lanerunner.workflows.secrecy import hider
from lanerunner.workflows.selection import default_lanes, lanes_of, select_in


class ControlResult(NamedTuple):
    id: str
    faults: list[str]
    """Why the control proves nothing; empty if each of its cases went red."""


class LaneAudit(NamedTuple):
    lane: str
    controls: list[ControlResult]
    without_control: list[str]
    outputs: list[Coverage]


def audit(project: Project, names: Sequence[str]) -> Iterator[LaneAudit]:
    for lane in default_lanes(lanes_of(project, names), names):
        hide = hider(project, lane)
        try:
            before, outputs = _unedited(project, lane)
        except LanerunnerError as error:
            raise LanerunnerError(hide(str(error))) from None
        controls = lane.spec.get("controls", ())
        results = [ControlResult(one["id"], list(map(hide, _faults(project, lane, one, before)))) for one in controls]
        controlled = {case.spec["id"] for control in controls for case in _targets(control, lane)}
        bare = list(dict.fromkeys(case.spec["id"] for case in lane.cases if case.spec["id"] not in controlled))
        yield LaneAudit(lane.name, results, bare, outputs)


def _targets(control: Spec, lane: Lane) -> list[Case]:
    return [case for case in lane.cases if any(map(case.answers_to, control["fails"]))]


def _unedited(project: Project, lane: Lane) -> tuple[dict[str, Status], list[Coverage]]:
    """Each case's status in a plain copy, which has to be green, and the blind spots of that run."""
    with scratch_copy(project, lane_folders(project)) as copy:
        set_up(copy, project)
        [copied] = load_lanes(copy, [lane.name], cached=False)
        with open_engine(copy, [select_in(copy, copied)], Options(cached=False, retain=True)) as engine:
            outcome = engine.run()
            if outcome.interrupt:
                raise outcome.interrupt
            cases = outcome.lanes[0].cases
            faulty = [case for case in cases if case.status.red]
            if faulty or all(case.status is Status.SKIPPED for case in cases):
                lines = (f"{case.status} {case.case_id}: {case.divergence}" for case in faulty or cases)
                headline = f"{lane.name} is not green in an unedited copy, so no control can prove anything"
                raise LanerunnerError(f"{listed(headline, lines)}\n{setup_hint(project)}")
            statuses = {case.case_id: case.status for case in cases}
            mask = outcome.states[lane.name].mask
            outputs = [
                output._replace(output=mask.apply(output.output), unnoticed=list(map(mask.apply, output.unnoticed)))
                if mask
                else output
                for output in coverage(engine, statuses)
            ]
            return statuses, outputs


def _faults(project: Project, lane: Lane, control: Spec, before: dict[str, Status]) -> list[str]:
    if unknown := [name for name in control["fails"] if not any(case.answers_to(name) for case in lane.cases)]:
        return [f"there is no case {name}" for name in unknown]
    ids = [case.id for case in _targets(control, lane)]
    with scratch_copy(project, lane_folders(project)) as copy:
        try:
            _edit(control["edit"], Places.of(str(copy.root), lane.folder))
            set_up(copy, project)
            after = results_in(copy, lane.name, ids)
        except (NoVerdict, LanerunnerError) as failure:
            return [str(failure)]
    faults = ((name, _survival(before.get(name), after.get(name), control.get("message"))) for name in ids)
    return [f"{name} {fault}" for name, fault in faults if fault]


def _survival(before: Status | None, after: CaseResult | None, pattern: str | None) -> str | None:
    if before not in (Status.PASS, Status.INFRA):
        return f"is {before or 'missing'} without the edit, so it can't turn red"
    if after is None:
        return "is gone after the edit, and not red by its check"
    said = headline(after.divergence or "")
    if after.status is Status.PASS or after.cause is Cause.PIN:
        return "survived: its check doesn't notice the edit"
    if after.status not in (Status.REGRESSION, Status.OVER_BUDGET):
        return f"is {after.status}, and not red by its check: {said}"
    if pattern is not None and not re.search(pattern, after.divergence or "", re.MULTILINE):
        return f"is red, but not with /{pattern}/: {said}"
    if pattern is None and after.cause is Cause.CRASH:
        return f"only crashed, which counts if the control has a `message` for it: {said}"
    return None


def _edit(edit: Spec, places: Places) -> None:
    """A link is replaced and never written through: it may lead back to the checkout."""
    file = Path(places.path(edit["file"]))
    name = places.name(str(file))
    if not file.parent.resolve().is_relative_to(places.root):
        raise NoVerdict(f"the edit's file {edit['file']} is outside the project")
    try:
        old = None if "write" in edit and not file.exists() else file.read_bytes()
        new = _edited(edit, old or b"")
        if new == old:
            raise NoVerdict(f"the edit {'matches' if 'replace' in edit else 'changes'} nothing in {name}")
        mode = None if old is None else file.stat().st_mode
        if file.is_symlink() or old is not None:
            file.unlink()
        if new is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(new)
            if mode is not None:
                file.chmod(mode)
    except OSError as error:
        raise NoVerdict(f"the edit matches nothing: {explain(error, name)}") from None


def _edited(edit: Spec, old: bytes) -> bytes | None:
    def saved(key: str) -> bytes:
        return str(edit[key]).replace("\n", "\r\n" if b"\r\n" in old else "\n").encode()

    if "replace" in edit:
        return old.replace(saved("replace"), saved("with"))
    return old + saved("append") if "append" in edit else edit["write"].encode() if "write" in edit else None
