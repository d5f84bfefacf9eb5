"""`results/<lane>/scores.json`: each case's scores as they were pinned, and how they move."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from lanerunner.checks.common.base import Move
from lanerunner.data.formats.canonical import canonical
from lanerunner.masking.sinks import TextSink
from lanerunner.model import PASS_RATE, Score
from lanerunner.pins.format import VERSION
from lanerunner.pins.json_files import versioned_fields

MARKS = ("version", "scored_cases")


class CaseScores(NamedTuple):
    scores: Mapping[str, Score] = MappingProxyType({})
    """By name."""
    row_passes: Mapping[str, int] = MappingProxyType({})
    """For `worse_by`: in how many of the pinned executions each row passed, by a digest of its key."""
    reason: str | None = None
    """Why they last moved."""


def scores_to_bytes(cases: Mapping[str, CaseScores]) -> bytes | None:
    """The content of scores.json; None if there is nothing to record."""
    if not cases:
        return None
    return canonical({"version": VERSION, "scored_cases": {name: _as_data(case) for name, case in cases.items()}})


def _as_data(case: CaseScores) -> dict[str, Any]:
    scores = {name: score.as_data() for name, score in case.scores.items()}
    data = {"scores": scores, "row_passes": dict(case.row_passes), "reason": case.reason}
    return {key: value for key, value in data.items() if value}


def parse_scores(data: bytes, file: str) -> dict[str, CaseScores]:
    with versioned_fields(data, file, "scored_cases") as fields:
        return {name: _from_data(case) for name, case in fields["scored_cases"].items()}


def _from_data(case: Mapping[str, Any]) -> CaseScores:
    scores = {name: Score.from_data(name, score) for name, score in case["scores"].items()}
    row_passes, reason = case.get("row_passes", {}), case.get("reason")
    if not all(passes in (0, 1, 2) for passes in row_passes.values()) or not isinstance(reason, str | None):
        raise ValueError("`row_passes` or `reason` has a value that `pin` doesn't write")
    return CaseScores(scores, row_passes, reason)


def masked_scores(scores: Iterable[Score], sink: TextSink) -> dict[str, Score]:
    """The scores by their masked names, as they are recorded: the name of a group or a file may hold a secret."""
    by_name: dict[str, Score] = {}
    for score in scores:
        name = score.name
        if name != PASS_RATE:
            name = sink.hide_output(name)
        if name in by_name:
            name = f"{name} ({len(by_name)})"
        by_name[name] = score._replace(name=name)
    return by_name


def beside_pinned(scores: Mapping[str, Score], pinned: CaseScores) -> tuple[Score, ...]:
    """Each score with its pinned self, unless its check gave it one."""
    return tuple(score._replace(pinned=score.pinned or pinned.scores.get(name)) for name, score in scores.items())


def distinct(scores: Sequence[Score]) -> list[Score]:
    """Without the stages that only repeat the case's pass rate, today and as pinned. The last stage always does."""
    overall = [score.as_data() for score in scores if score.name == PASS_RATE]
    return [score for score in scores if not (score.name.startswith("stage ") and score.as_data() in overall)]


def score_moves(old: CaseScores, new: CaseScores) -> Iterator[Move]:
    """Yields how a case's scores moved. A lower pass rate needs a reason."""
    scores = distinct(beside_pinned(new.scores, old))
    for after in sorted(scores, key=lambda score: (score.name != PASS_RATE, score.name)):
        name, before = after.name, after.pinned
        if before is None:
            yield Move(f"{name} is recorded as {after.text()}", needs_reason=False)
        elif not after.equals(before):
            fell = after.rows is not None and after.value < before.value
            yield Move(f"{name} {before.text(beside=after)} -> {after.text(beside=before)}", needs_reason=fell)
    for name in sorted(old.scores.keys() - new.scores.keys()):
        yield Move(f"{name} is no longer recorded", needs_reason=False)
    if old.row_passes and new.row_passes and old.row_passes != new.row_passes:
        yield Move("the rows that pass have changed", needs_reason=False)
