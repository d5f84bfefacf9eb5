"""Ratchets: numbers that may only get better than the pinned ones."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lanerunner.checks.common.base import Details, Evidence, Move, Verdict
from lanerunner.checks.common.matchers import MATCHERS
from lanerunner.data.formats.values import Tolerance
from lanerunner.data.views.show import joined, show
from lanerunner.errors import NotPinned
from lanerunner.model import Case, Score, Status


class Ratchet(NamedTuple):
    direction: str
    value: float
    tolerance: Tolerance | None = None

    def no_worse_than(self, pinned: float) -> bool:
        matcher = "min" if self.direction == "up" else "max"
        return MATCHERS[matcher].holds(pinned, self.value, self.tolerance)

    def better_than(self, pinned: float) -> bool:
        matcher = "above" if self.direction == "up" else "below"
        return MATCHERS[matcher].holds(pinned, self.value, None)


def _stored(details: Details | None) -> dict[str, Ratchet]:
    entries = (details or {}).get("ratchets", {})
    return {name: Ratchet(entry["direction"], entry["value"]) for name, entry in entries.items()}


def _details(ratchets: Mapping[str, Ratchet]) -> Details:
    entries = {name: {"direction": ratchet.direction, "value": ratchet.value} for name, ratchet in ratchets.items()}
    return {"ratchets": entries}


def hold_ratchets(case: Case, evidence: Evidence, now: Mapping[str, Ratchet]) -> Verdict:
    """Holds numbers to the pinned ones. A loss within the tolerance leaves the pin as it is, so that it can't creep."""
    verdict = Verdict(details=_details(now), pinned=_details(now))

    try:
        before = _stored(evidence.pinned())
    except NotPinned as failure:
        return verdict.as_unpinned(failure)
    except (KeyError, TypeError, AttributeError):
        return verdict.as_unpinned(NotPinned("its ratchets in the pin are damaged", "restore the pin from git"))
    kept = dict(now)
    findings = []
    for name, ratchet in now.items():
        if name not in before:
            continue
        pinned = before[name].value
        if not ratchet.no_worse_than(pinned):
            side = "least" if ratchet.direction == "up" else "most"
            findings.append(f"{name}: expected at {side} the pinned {show(pinned)}, got {show(ratchet.value)}")
        elif not ratchet.better_than(pinned):
            kept[name] = ratchet._replace(value=pinned)
    findings += [f"{name}: is pinned, and no longer there" for name in before if name not in now]
    verdict = verdict._replace(pinned=_details(kept))
    step = evidence.advised("pin", case.lane)
    if findings:
        message = joined(findings, "ratchet")
        step = f'mend it; if the loss is meant, {step} --reason "why"'
        return verdict._replace(status=Status.REGRESSION, message=message, next_step=step, only_pin_differs=True)
    new = [name for name in now if name not in before]
    if new:
        return verdict.as_unpinned(NotPinned(f"not pinned yet: the pin has no number for {', '.join(new)}", step))
    if not evidence.pinning and any(ratchet.better_than(before[name].value) for name, ratchet in now.items()):
        return verdict._replace(details={**verdict.details, "to_tighten": step})
    return verdict


def moves(old: Details | None, new: Details) -> Iterator[Move]:
    before, after = _stored(old), _stored(new)
    for name, ratchet in after.items():
        if name not in before:
            yield Move(f"{name} starts at {show(ratchet.value)}", needs_reason=False)
        elif ratchet != before[name]:
            tighter = ratchet.no_worse_than(before[name].value)
            change = f"from {show(before[name].value)} to {show(ratchet.value)}"
            if tighter:
                yield Move(f"{name} tightened {change}", needs_reason=False, optional=True)
            else:
                yield Move(f"{name} loosened {change}")
    yield from (Move(f"{name} is no longer held") for name in before if name not in after)


def with_pinned(score: Score, name: str, evidence: Evidence) -> Score:
    """Adds to a ratchet's score the number that it is held to, if the pin has one."""
    try:
        value = _stored(evidence.pinned())[name].value
        return score._replace(pinned=Score.from_data(score.name, {"value": value}))
    except (NotPinned, KeyError, TypeError, AttributeError, ValueError):
        return score


def remark(details: Details) -> str | None:
    if "to_tighten" not in details:
        return None
    return f"to keep the gain: {details['to_tighten']}"
