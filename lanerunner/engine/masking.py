"""Keeps a lane's secrets and needles out of its results."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from lanerunner.checks.common.base import subjects_of
from lanerunner.checks.registry import check_named
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.planning import plan_tasks
from lanerunner.errors import CaseFailure
from lanerunner.files.cache import Cache
from lanerunner.files.places import Places
from lanerunner.model import CaseResult, Lane, LaneResult, Selected
from lanerunner.pins.store import PinStore
from lanerunner.views.needles import Mask, Needle


def needles_of(evidence: CaseEvidence) -> list[Needle]:
    """What one case hides, as far as it can be read."""
    hides = evidence.task.check.hides
    with suppress(CaseFailure, OSError):
        return list(hides(evidence.task.case, evidence)) if hides else []
    return []


def mask_for(lane: Lane, store: PinStore, judged: Iterable[Needle]) -> Mask:
    """`judged` are the needles that executed runs gave. Those of cases that weren't selected are hidden too."""
    root = str(store.project.root)
    hiding = tuple(case for case in lane.cases if check_named(case.check).hides)
    tasks = plan_tasks(root, [Selected(lane, hiding)])
    at_rest = (needles_of(CaseEvidence(task, None, store, Cache(None), repinning=False)) for task in tasks)
    return Mask([*map(Needle, _secrets(lane, root)), *judged, *(needle for found in at_rest for needle in found)])


def _secrets(lane: Lane, root: str) -> Iterator[str]:
    """Each variable's value here, and wherever a run sets it."""
    subjects = (subject for case in lane.cases for subject in subjects_of(case.spec, check_named(case.check)).values())
    runs = [*lane.spec.get("runs", {}).values(), *(s["run"] for s in subjects if isinstance(s.get("run"), dict))]
    for name in lane.spec.get("secrets", ()):
        yield os.environ.get(name, "")
        for run in runs:
            with suppress(CaseFailure):
                yield Places.of(root, lane.folder).expand(run.get("env", {}).get(name) or "")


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
