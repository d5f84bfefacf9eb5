"""Gathers what a lane hides: the values of its `secrets`, and the needles of its cases."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from lanerunner.checks.common.base import files_at_rest
from lanerunner.checks.registry import check_named
from lanerunner.engine.evidence import CaseEvidence
from lanerunner.engine.plan import unplanned
from lanerunner.errors import CaseFailure
from lanerunner.files.cache import Cache
from lanerunner.files.places import Places
from lanerunner.masking.mask import Mask
from lanerunner.masking.needles import Needle
from lanerunner.model import Case, Lane
from lanerunner.pins.store import PinStore

Seen = tuple[str, list[Needle]]
"""A case's id, and its needles."""


def needles_of(evidence: CaseEvidence) -> list[Seen]:
    """Nothing, if this evidence doesn't hold them."""
    case, hides = evidence.task.case, evidence.task.check.hides
    with suppress(CaseFailure, OSError):
        return [(case.id, list(hides(case, evidence)))] if hides else []
    return []


def hiding_cases(lane: Lane) -> list[Case]:
    return [case for case in lane.cases if check_named(case.check).hides]


def needle_stamps(lane: Lane, store: PinStore) -> frozenset[int]:
    """Changes when a run writes a file of needles anew, as one that logs in does."""
    stamps: set[int] = set()
    for case in hiding_cases(lane):
        with suppress(CaseFailure, OSError):
            files = files_at_rest(case.second, Places.of(str(store.project.root), lane.folder, case.item, lane.variant))
            stamps.update(os.stat(file).st_ctime_ns for file in files)
    return frozenset(stamps)


def mask_for(lane: Lane, store: PinStore, seen: Iterable[Seen] = (), secrets: Iterable[str] = ()) -> Mask:
    """Executes nothing: `seen` and `secrets` are what executions showed. Cases that weren't selected count too."""
    root, found, cases = str(store.project.root), dict(seen), hiding_cases(lane)
    for case in cases:
        if case.id not in found:
            found.update(needles_of(CaseEvidence(unplanned(root, lane, case), None, store, Cache(None))))
    unread = [case.address for case in cases if case.id not in found]
    return Mask(chain.from_iterable(found.values()), [*secrets, *_secrets(root, lane)], unread)


def _secrets(root: str, lane: Lane) -> Iterator[str]:
    """Each variable's value here, and wherever a run sets it."""
    for name in lane.secrets:
        yield os.environ.get(name, "")
        for case in lane.cases:
            for run in case.runs():
                with suppress(CaseFailure):
                    yield Places.of(root, lane.folder, case.item, lane.variant).expand(run.env.get(name) or "")
