"""Keeps a lane's secrets and needles out of its results."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.plan import Task, unplanned
from lanerunner.errors import CaseFailure
from lanerunner.files.cache import Cache
from lanerunner.masking.needles import Mask, Needle
from lanerunner.model import CaseResult, Lane, LaneResult
from lanerunner.pins.store import PinStore


def needles_of(evidence: CaseEvidence) -> list[Needle]:
    """What one case hides, as far as this evidence shows."""
    hides = evidence.task.check.hides
    with suppress(CaseFailure, OSError):
        return list(hides(evidence.task.case, evidence)) if hides else []
    return []


def mask_for(lane: Lane, store: PinStore, needles: Iterable[Needle] = (), secrets: Iterable[str] = ()) -> Mask:
    """`needles` and `secrets` are those that executions showed. Cases that weren't selected have theirs hidden too."""
    tasks = [unplanned(str(store.project.root), lane, case) for case in lane.cases]
    values = dict.fromkeys([*sorted(secrets), *_secrets(lane, tasks)])
    at_rest = (needle for task in tasks for needle in needles_of(CaseEvidence(task, None, store, Cache(None))))
    return Mask([*map(Needle, values), *needles, *at_rest])


def _secrets(lane: Lane, tasks: list[Task]) -> Iterator[str]:
    """Each variable's value here, and wherever a run sets it."""
    for name in lane.secrets:
        yield os.environ.get(name, "")
        for task in tasks:
            for run in task.case.runs():
                with suppress(CaseFailure):
                    yield task.places.expand(run.env.get(name) or "")


def masked(result: LaneResult, mask: Mask) -> LaneResult:
    def hide(case: CaseResult) -> CaseResult:
        return case._replace(
            divergence=case.divergence and mask.apply(case.divergence),
            next_step=case.next_step and mask.apply(case.next_step),
            description=case.description and mask.apply(case.description),
            warnings=tuple(map(mask.apply, case.warnings)),
        )

    return result._replace(
        cases=tuple(map(hide, result.cases)),
        warnings=tuple(map(mask.apply, result.warnings)),
        review=tuple(map(mask.apply, result.review)),
        contract=mask.apply(result.contract),
    )
