"""A case's scores in words."""

from collections.abc import Sequence

from lanerunner.model import PASS_RATE, Score
from lanerunner.pins.score_record import distinct
from lanerunner.units import plural

_MOST = 3


def summary(scores: Sequence[Score], *, red: bool) -> str:
    """One line, with the pinned scores where they differ. A red case gives its pinned pass rate in any event."""
    if scores and scores[0].name == PASS_RATE and scores[0].rows:
        return _of_rows(scores[0], distinct(scores)[1:], red=red)
    return _first_few(sorted(scores, key=lambda score: not score.moved))


def _of_rows(overall: Score, parts: Sequence[Score], *, red: bool) -> str:
    words = f"{overall.passed} of {plural(overall.rows or 0, 'row')} pass ({overall.rate})"
    if overall.pinned and (overall.moved or red):
        words += f", pinned {overall.pinned.text()}"
    groups = [score for score in parts if score.name.startswith("group ")]
    if len(groups) > 1 and overall.value < 1:
        lowest = min(groups, key=lambda score: score.value)
        words += f"; lowest {lowest.name.removeprefix('group ')} ({lowest.rate})"
    moved = [score for score in parts if score.moved]
    moved.sort(key=lambda score: score.value - (score.pinned or score).value)
    if moved:
        words += f"; {_first_few(moved)}"
    return words


def _first_few(scores: Sequence[Score]) -> str:
    words = "; ".join(map(described, scores[:_MOST]))
    if len(scores) > _MOST:
        words += f"; and {len(scores) - _MOST:,} more"
    return words


def described(score: Score) -> str:
    if score.pinned and score.moved:
        return f"{score.name} {score.text(beside=score.pinned)}, pinned {score.pinned.text(beside=score)}"
    return f"{score.name} {score.text()}"
