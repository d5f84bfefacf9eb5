"""The numbers that `history` follows: a lane's scores and limits at one release, and which way is better."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from lanerunner.checks.registry import check_named
from lanerunner.model import PASS_RATE, Case, CaseId, Lane, Score
from lanerunner.pins.format import PinEntry
from lanerunner.pins.score_record import distinct
from lanerunner.pins.store import PinStore
from lanerunner.reports.timeline import Trend

_DIRECTIONS = {">": 1, ">=": 1, "up": 1, "<": -1, "<=": -1, "down": -1}


class Measure(NamedTuple):
    value: float
    text: str
    direction: int
    """1 if a higher score is better or a higher limit stricter, -1 if a lower one is, and 0 if nothing says."""

    def trend_from(self, was: "Measure") -> Trend:
        if self.value == was.value:
            return Trend.SAME
        direction = self.direction or was.direction
        if not direction:
            return Trend.CHANGED
        if (self.value > was.value) == (direction > 0):
            return Trend.BETTER
        return Trend.WORSE


Measures = Mapping[tuple[str, str], Measure]
"""By case id and name."""


def scores_of(store: PinStore, lane: Lane | None) -> Measures:
    cases = {}
    if lane:
        cases = {case.written_id: case for case in lane.cases}
    measures = {}
    for case_id, entry in store.entries.items():
        scores = _pinned_scores(store, entry)
        for score in sorted(scores, key=lambda score: (score.name != PASS_RATE, score.name)):
            if score.rows is None:
                direction = _direction(score.name, entry, cases.get(CaseId.parse(case_id).written))
                measures[case_id, score.name] = Measure(score.value, score.text(), direction)
            else:
                measures[case_id, score.name] = Measure(score.value, score.rate, 1)
    return measures


def _pinned_scores(store: PinStore, entry: PinEntry) -> list[Score]:
    recorded = store.scores.get(entry.case_id)
    if recorded:
        return distinct(list(recorded.scores.values()))
    return list(_scores_in(entry))


def _scores_in(entry: PinEntry) -> Iterator[Score]:
    """Yields the scores in an entry's ratchets and counts of rows, for pins before 0.3, which have no scores.json."""
    for name, ratchet in _ratchets(entry).items():
        yield Score(name, ratchet.value)
    with suppress(KeyError, TypeError, AttributeError, ValueError, ZeroDivisionError):
        last_stage = min(entry.details["counts"].values(), key=lambda counts: counts["pass"])
        rows = sum(last_stage.values())
        yield Score(PASS_RATE, last_stage["pass"] / rows, rows)


def _ratchets(entry: PinEntry) -> dict[str, Measure]:
    """The entry's ratchets, as far as they can be read: details may have been edited by hand."""
    ratchets = {}
    with suppress(KeyError, TypeError, AttributeError, ValueError):
        for name, ratchet in entry.details.get("ratchets", {}).items():
            score = Score.from_data(name, ratchet)
            ratchets[name] = Measure(score.value, score.text(), _DIRECTIONS[ratchet["direction"]])
    return ratchets


def _direction(name: str, entry: PinEntry, case: Case | None) -> int:
    """Which way a score is better, as its ratchet or its limits say. Under `files`, its name follows the file's."""
    ratchet = _ratchets(entry).get(name)
    if ratchet:
        return ratchet.direction
    if case is None:
        return 0
    signs = [(bound.subject, bound.sign) for bound in check_named(case.check).bounds(case)]
    signs += ((matcher.name, matcher.ratchet) for matcher in getattr(case.options, "expect", ()) if matcher.ratchet)
    directions = {_DIRECTIONS.get(sign, 0) for subject, sign in signs if f": {name}".endswith(f": {subject}")}
    if len(directions) == 1:
        return directions.pop()
    return 0


def limits_of(store: PinStore, lane: Lane) -> Measures:
    """The bounds that the spec states, and the ratchets and baselines that the pin holds."""
    measures: dict[tuple[str, str], Measure] = {}
    for case in lane.cases:
        case_id = case.id if "for_each_row" in case.spec else case.written_id
        seen: list[str] = []
        for bound in check_named(case.check).bounds(case):
            key, _, amount = bound.written.partition(" ")
            name = f"{bound.subject} {key}".strip()
            seen.append(name)
            if seen.count(name) > 1:
                name += f" ({seen.count(name)})"
            if key != "equals":
                measures[case_id, name] = Measure(bound.value, amount, _DIRECTIONS.get(bound.sign, 0))
    for case_id, entry in store.entries.items():
        for name, ratchet in _ratchets(entry).items():
            measures[case_id, f"{name} ratchet"] = ratchet
        baseline = entry.details.get("baseline")
        if isinstance(baseline, list):
            measures[case_id, "baseline"] = Measure(len(baseline), str(len(baseline)), -1)
    return measures
