"""Ratchets: numbers that may only get better than the pinned ones."""

import shlex
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lanerunner.checks.common.base import Details, Evidence, Move, Verdict
from lanerunner.checks.common.matchers import MATCHERS
from lanerunner.errors import NotPinned
from lanerunner.formats.values import Tolerance
from lanerunner.model import Case, Cause, Status
from lanerunner.views.show import joined, show


class Ratchet(NamedTuple):
    direction: str
    value: float
    tolerance: Tolerance | None = None

    def no_worse_than(self, pinned: float) -> bool:
        return MATCHERS["min" if self.direction == "up" else "max"].holds(pinned, self.value, self.tolerance)

    def better_than(self, pinned: float) -> bool:
        return MATCHERS["above" if self.direction == "up" else "below"].holds(pinned, self.value, None)


def _stored(details: Details | None) -> dict[str, Ratchet]:
    entries = (details or {}).get("ratchets", {})
    return {name: Ratchet(entry["direction"], entry["value"]) for name, entry in entries.items()}


def _details(ratchets: Mapping[str, Ratchet]) -> Details:
    return {"ratchets": {name: {"direction": one.direction, "value": one.value} for name, one in ratchets.items()}}


def hold_ratchets(case: Case, evidence: Evidence, now: Mapping[str, Ratchet]) -> Verdict:
    """A number that is worse, but within its tolerance, leaves the pinned one as it is, so that it can't creep."""
    verdict = Verdict(details=_details(now), pinned=_details(now))
    try:
        before = _stored(evidence.pinned())
    except NotPinned as failure:
        message, step = str(failure), failure.next_step
        return verdict._replace(status=Status.ERROR, message=message, next_step=step, cause=Cause.PIN, repinnable=True)
    except (KeyError, TypeError, AttributeError):
        message, step = "its ratchets in the pin are damaged", "restore the pin from git"
        return verdict._replace(status=Status.ERROR, message=message, next_step=step, cause=Cause.PIN, repinnable=True)
    kept, findings = dict(now), []
    for name, ratchet in now.items():
        if name in before and not ratchet.no_worse_than(before[name].value):
            side = "least" if ratchet.direction == "up" else "most"
            findings.append(
                f"{name}: expected at {side} the pinned {show(before[name].value)}, got {show(ratchet.value)}"
            )
        elif name in before and not ratchet.better_than(before[name].value):
            kept[name] = ratchet._replace(value=before[name].value)
    findings += [f"{name}: is pinned, and no longer there" for name in before if name not in now]
    verdict = verdict._replace(pinned=_details(kept))
    step = f"lanerunner pin {shlex.quote(case.lane)}"
    if findings:
        message, step = joined(findings, "ratchet"), f'mend it; if the loss is meant, {step} --reason "why"'
        return verdict._replace(status=Status.REGRESSION, message=message, next_step=step, repinnable=True)
    if new := [name for name in now if name not in before]:
        message = f"not pinned yet: the pin has no number for {', '.join(new)}"
        return verdict._replace(status=Status.ERROR, message=message, next_step=step, cause=Cause.PIN, repinnable=True)
    return verdict


def moves(old: Details | None, new: Details) -> Iterator[Move]:
    before, after = _stored(old), _stored(new)
    for name, ratchet in after.items():
        if name not in before:
            yield Move(f"{name} starts at {show(ratchet.value)}", needs_reason=False)
        elif ratchet != before[name]:
            tighter = ratchet.no_worse_than(before[name].value)
            change = f"from {show(before[name].value)} to {show(ratchet.value)}"
            yield Move(f"{name} {'tightened' if tighter else 'loosened'} {change}", not tighter, optional=tighter)
    yield from (Move(f"{name} is no longer held") for name in before if name not in after)


def score(details: Details) -> str | None:
    ratchets = [f"{name} {show(ratchet.value)}" for name, ratchet in _stored(details).items()]
    return ", ".join(ratchets[:3]) + (f" and {len(ratchets) - 3} more" if len(ratchets) > 3 else "") or None
