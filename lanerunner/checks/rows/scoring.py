"""Takes the rows of one execution through the stages."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any

from lanerunner.checks.rows.row_counts import EXAMPLES, FAILED, PASS, Failure, Tally, key_digest, row_title
from lanerunner.checks.rows.stages import Stage
from lanerunner.data.formats.canonical import compact
from lanerunner.data.views.paths import MISSING, Query
from lanerunner.data.views.show import outline, show
from lanerunner.errors import Mismatch, NoVerdict

_MAX_REASONS = 10_000
_MAX_ANSWERS = 10_000
_MAX_BROKEN = 1000


class Keys:
    """Names rows by the value at a path, or else by their numbers."""

    def __init__(self, path: Query | None, *, are_pinned: bool, before_the_run: bool = False) -> None:
        """Before the run, a row has only its `input`."""
        self._path, self._are_pinned, self._before_the_run = path, are_pinned, before_the_run

    def of(self, row: Any, earlier: Collection[str]) -> str:
        """Gives the key of the row that follows the earlier ones. Raises Mismatch if it is missing or repeated."""
        number = len(earlier) + 1
        if self._path is None:
            return str(number)
        value = self._path.get(row)
        if value is MISSING or value is None:
            problem = f"row {number} has no key {self._path.text}"
            if self._before_the_run:
                raise Mismatch(f"{problem}: its input is {outline(row['input'])}")
            raise Mismatch(f"{problem}: it is {outline(row)}")
        key = _as_text(value)
        if key in earlier:
            step = None if self._are_pinned else "if rows may repeat, leave out `key`: they are then numbered"
            raise Mismatch(f"row {number} has the duplicate key {show(key)}", step)
        return key


class Scored:
    """How the rows of one execution fared. Of the failures that the pin doesn't hold, the first few keep a reason."""

    def __init__(
        self, stages: list[Stage], pinned_outcome: Callable[[str], str | None], *, keeps_answers: bool
    ) -> None:
        self._stages, self._pinned_outcome, self._keeps_answers = stages, pinned_outcome, keeps_answers
        self._outcome_after = [*(f"{FAILED} {stage.name}" for stage in stages), PASS]
        """By the number of stages that a row passed."""
        self._reasons = 0
        self.outcomes: dict[str, str] = {}
        """By key: `pass`, or `failed` and the stage."""
        self.groups: dict[str, Tally] = defaultdict(lambda: Tally(len(stages)))
        """Without `group_by`, all rows are one group."""
        self.broken: dict[str, Failure] = {}
        """The first rows that pass in the pin and fail here."""
        self.answers: dict[str, str] = {}
        """For `pin`: those of the first rows that pass, by a digest of the key."""

    def add_all(self, rows: Iterable[Any], keys: Keys, group_by: Query | None) -> None:
        for row in rows:
            key = keys.of(row, self.outcomes)
            tally = self.groups[_group_of(row, key, group_by)]
            passed = self._stages_passed(row, key, tally)
            tally.ended[passed] += 1
            self.outcomes[key] = self._outcome_after[passed]
            if self._keeps_answers and passed == len(self._stages) and len(self.answers) < _MAX_ANSWERS:
                self.answers[key_digest(key)] = _answer(row)
        if not self.outcomes:
            raise NoVerdict("there are no rows, so there is nothing to check")

    def reasons(self) -> dict[str, str]:
        """Why rows failed, by key, as far as that was noted."""
        reasons: dict[str, str] = {}
        for tally in self.groups.values():
            for examples in tally.examples:
                reasons |= examples
        return reasons | {key: failure.reason for key, failure in self.broken.items()}

    def _stages_passed(self, row: Any, key: str, tally: Tally) -> int:
        """Counts the stages that a row passes, and notes why it fails the next, where a message may need that."""
        parsed: dict[str, Any] = {}
        pinned = self._pinned_outcome(key)
        would_break = pinned == PASS and len(self.broken) < _MAX_BROKEN
        for passed, stage in enumerate(self._stages):
            examples = tally.examples[passed]
            has_room = len(examples) < EXAMPLES and self._reasons < _MAX_REASONS
            is_example = has_room and pinned not in (self._outcome_after[passed], FAILED)
            fault = stage.fault(row, parsed, is_example or would_break)
            if fault is None:
                continue
            if is_example:
                examples[key] = _explained(fault, row)
                self._reasons += 1
            if would_break:
                self.broken[key] = Failure(_explained(fault, row), _answer(row))
            return passed
        return len(self._stages)


def _group_of(row: Any, key: str, group_by: Query | None) -> str:
    if group_by is None:
        return ""
    group = group_by.get(row)
    if group is MISSING:
        raise Mismatch(f"{row_title(key)} has no {group_by.text} to be grouped by: it is {outline(row)}")
    return _as_text(group)


def _as_text(value: Any) -> str:
    if isinstance(value, str) or type(value) is int:
        return str(value)
    return compact(value, sort_keys=True).decode()


def _explained(fault: str, row: Any) -> str:
    """Adds the row's `error`, unless the fault quotes it. A `score` that is an object may hold a scorer's reason."""
    if not isinstance(row, dict):
        return fault
    error, score = row.get("error"), row.get("score")
    if error and str(error)[:20] not in fault and show(error)[:20] not in fault:
        return f"{fault}; the row's error is {show(error)}"
    if isinstance(score, dict) and "$.score." in fault:
        return f"{fault}; the row's score is {show(score)}"
    return fault


def _answer(row: Any) -> str:
    if not isinstance(row, dict):
        return show(row)
    return show(row.get("output", row.get("error", row)))
