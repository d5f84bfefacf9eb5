"""`worse_by`: holds noisy rows to the pinned ones, over as many executions as it takes."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lanerunner.checks.common.base import Details, Evidence, Figure, Verdict
from lanerunner.checks.rows import noise
from lanerunner.checks.rows.noise import PINNED_EXECUTIONS, Decision
from lanerunner.checks.rows.row_counts import FAILED, PASS, Failure, key_digest, row_title
from lanerunner.data.views.show import listed
from lanerunner.errors import NotPinned
from lanerunner.model import Case, Status
from lanerunner.units import plural

ROUNDS, MAX_ROUNDS = 5, 100


class Limit(NamedTuple):
    share: float
    text: str
    rounds: int


class Comparison:
    """Today's executions beside the pinned ones. A pinned row that an execution lacks has failed in it."""

    def __init__(self, case: Case, limit: Limit, evidence: Evidence) -> None:
        self._limit = limit
        self._pinning = evidence.pinning
        self._pin = evidence.advised("pin", case.lane)
        self._passes: dict[str, int] = {}
        self._executions = 0
        self._unpinned: NotPinned | None = None
        self.pinned: Mapping[str, int] = {}
        try:
            self.pinned = evidence.pinned_row_passes()
        except NotPinned as failure:
            self._unpinned = failure

    def pinned_outcome(self, key: str) -> str | None:
        """Gives `pass` for a row that passed in each pinned execution, and None for a new row."""
        passes = self.pinned.get(key_digest(key))
        if passes is None:
            return None
        return PASS if passes == PINNED_EXECUTIONS else FAILED

    def add(self, outcomes: Mapping[str, str]) -> None:
        self._executions += 1
        for key, outcome in outcomes.items():
            self._passes[key] = self._passes.get(key, 0) + (outcome == PASS)

    def wants_another(self) -> bool:
        if self._pinning:
            return self._executions < PINNED_EXECUTIONS
        if self._unpinned or self._executions >= self._limit.rounds:
            return False
        return noise.decide(self._pairs(), self._executions, self._limit.share) is Decision.OPEN

    def _row_passes(self) -> dict[str, int]:
        return {key_digest(key): passes for key, passes in self._passes.items()}

    def _pairs(self) -> noise.Pairs:
        today = self._row_passes()
        return Counter((passes, today.get(digest, 0)) for digest, passes in self.pinned.items())

    @property
    def can_fail(self) -> bool:
        """Whether any row passes, today or in the pin. If none does, none can get worse."""
        return any(self._passes.values()) or any(self.pinned.values())

    def broken(self) -> list[str]:
        """The keys of the rows that always passed in the pin and failed today, those that failed most often first."""
        failed = [key for key, passes in self._passes.items() if passes < self._executions]
        return sorted((key for key in failed if self.pinned_outcome(key) == PASS), key=self._passes.__getitem__)

    def verdict(self, failures: Mapping[str, Failure]) -> Verdict:
        row_passes = {}
        if self._pinning:
            row_passes = self._row_passes()
        verdict = Verdict(row_passes=row_passes)
        if self._unpinned:
            return verdict.as_unpinned(self._unpinned)
        pairs, limit = self._pairs(), self._limit
        fall = noise.fall_of(pairs, self._executions)
        decision = noise.decide(pairs, self._executions, limit.share)
        summary = self._summary(fall)
        numbers = {**fall._asdict(), "limit": limit.share, "executions": self._executions, "summary": summary}
        verdict = verdict._replace(details={"worse_by": numbers})
        if decision is Decision.INSIDE or (decision is Decision.OPEN and self._pinning):
            return verdict
        if decision is Decision.OPEN:
            message = listed(f"the rows are too noisy to decide: {summary}", self._lines(failures))
            step = "raise `rounds`, add rows or widen `worse_by`; an edit to the case then needs: "
            return verdict._replace(status=Status.ERROR, message=message, next_step=f'{step}{self._pin} --reason "why"')
        message = listed(f"the rows are worse than the pinned ones: {summary}", self._lines(failures))
        step = f'mend it; if the loss is meant, {self._pin} --reason "why"'
        return verdict._replace(status=Status.REGRESSION, message=message, next_step=step, only_pin_differs=True)

    def _summary(self, fall: noise.Fall) -> str:
        if self._limit.share == 0:
            failed = len(self.broken()) + self._missing()
            words = f"{plural(failed, 'row')} that always passed failed; worse_by is 0"
        else:
            move = "fall"
            if fall.estimate < 0:
                move = "gain"
                fall = noise.Fall(-fall.estimate, -fall.high, -fall.low)
            interval = f"{noise.CONFIDENCE:.0%} interval {_points(fall.low)} to {_points(fall.high)}"
            executions = plural(self._executions, "round")
            words = f"a {move} of {_points(fall.estimate)} points ({interval}, {executions})"
            words += f"; worse_by is {self._limit.text}"
        new = len(self._row_passes().keys() - self.pinned.keys())
        if new:
            words += f"; not compared: {plural(new, 'new row')}"
        return words

    def _missing(self) -> int:
        """How many rows that always passed are not there today."""
        today = self._row_passes()
        return sum(passes == PINNED_EXECUTIONS and digest not in today for digest, passes in self.pinned.items())

    def _lines(self, failures: Mapping[str, Failure]) -> Iterator[str]:
        if missing := self._missing():
            yield f"{plural(missing, 'row')} that always passed can't be found by its key, and so failed"
        for key in self.broken():
            failed = self._executions - self._passes[key]
            line = f"{row_title(key)}: always passed, and now fails"
            if self._executions > 1:
                line += f" {failed} of {self._executions} times"
            if key in failures:
                line += f" ({failures[key].reason})"
            yield line


def _points(share: float) -> str:
    return f"{share * 100:z.1f}"


def figures(details: Details) -> Iterator[Figure]:
    """The interval against the limit, on an axis that holds both, and zero."""
    fall = details.get("worse_by")
    if not fall or not fall["limit"]:
        return
    marks = {name: fall[name] for name in ("low", "high", "estimate", "limit")} | {"same": 0}
    start = min(marks.values())
    span = max(marks.values()) - start
    places = {name: round(5 + 90 * (mark - start) / span, 2) for name, mark in marks.items()}
    texts = {name: _points(mark) for name, mark in marks.items()}
    yield Figure("fall", {"at": places, "points": texts, "summary": fall["summary"]})
