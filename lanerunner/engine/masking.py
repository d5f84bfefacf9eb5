"""Keeps a lane's secrets and needles out of its results."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.planning import Task, plan_tasks
from lanerunner.errors import CaseFailure
from lanerunner.files.cache import Cache
from lanerunner.masking.needles import Mask, Needle
from lanerunner.model import CaseResult, Lane, LaneResult, Selected
from lanerunner.pins.store import PinStore


def needles_of(task: Task, store: PinStore) -> list[Needle]:
    """What one case hides, as far as that can be read without executing anything more."""
    hides = task.check.hides
    with suppress(CaseFailure, OSError):
        return list(hides(task.case, CaseEvidence(task, None, store, Cache(None), repinning=False))) if hides else []
    return []


def mask_for(lane: Lane, store: PinStore, needles: Iterable[Needle] = (), secrets: Iterable[str] = ()) -> Mask:
    """`needles` and `secrets` are those that executions showed. Cases that weren't selected have theirs hidden too."""
    tasks = plan_tasks(str(store.project.root), [Selected(lane, lane.cases)])
    values = dict.fromkeys([*sorted(secrets), *_secrets(lane, tasks)])
    return Mask([*map(Needle, values), *needles, *(needle for task in tasks for needle in needles_of(task, store))])


def _secrets(lane: Lane, tasks: list[Task]) -> Iterator[str]:
    """Each variable's value here, and wherever a run sets it."""
    for name in lane.spec.get("secrets", ()):
        yield os.environ.get(name, "")
        for task in tasks:
            for run in task.reached:
                with suppress(CaseFailure):
                    yield task.places.expand(run.spec.get("env", {}).get(name) or "")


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
