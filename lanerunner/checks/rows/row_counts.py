"""How rows have fared in the stages of `rows`, and whether that is what `counts` states."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from lanerunner.checks.common.base import Details, Move
from lanerunner.data.formats.values import exact
from lanerunner.data.views.show import WIDTH, bounded, show
from lanerunner.files.blob import sha256
from lanerunner.model import PASS_RATE, Score
from lanerunner.units import plural

PASS, FAILED = "pass", "failed"
KINDS = ("pass", "fail", "not_run")
EXAMPLES = 5
_QUOTED_GROUPS = 3
_NAMED_GROUPS = 20


class Counts(NamedTuple):
    """What `counts` states of one stage."""

    exact: Mapping[str, int]
    """By `pass`, `fail` and `not_run`."""
    min_pass_rate: float = 0


NO_FAILURE = Counts({"fail": 0})


class Failure(NamedTuple):
    reason: str
    answer: str
    """The start of it, as messages quote it."""


class Tally:
    """Counts how many rows failed at each stage and how many passed, for all rows or for one group."""

    __slots__ = ("ended", "examples")

    def __init__(self, stages: int) -> None:
        self.ended = [0] * (stages + 1)
        """How many rows failed each stage, and last how many passed all."""
        self.examples: list[dict[str, str]] = [{} for _ in range(stages)]
        """For each stage, why a few rows failed it, by key."""

    @classmethod
    def of(cls, tallies: Iterable["Tally"]) -> "Tally":
        """The sum of one or more, without their examples."""
        ended = [sum(column) for column in zip(*(tally.ended for tally in tallies), strict=True)]
        total = cls(len(ended) - 1)
        total.ended = ended
        return total

    def counts(self, names: Sequence[str]) -> dict[str, dict[str, int]]:
        ended = self.ended
        return {
            name: {"pass": sum(ended[at + 1 :]), "fail": ended[at], "not_run": sum(ended[:at])}
            for at, name in enumerate(names)
        }

    def miscounts(self, names: Sequence[str], stated: Mapping[str, Counts], where: str) -> Iterator[list[str]]:
        """For each stage whose counts are not the stated ones, a headline and the lines below it."""
        total = sum(self.ended)
        for (name, got), examples in zip(self.counts(names).items(), self.examples, strict=True):
            wanted = stated.get(name, NO_FAILURE)
            faults = [f"expected {n} {kind}, got {got[kind]}" for kind, n in wanted.exact.items() if n != got[kind]]
            if got["pass"] < exact(wanted.min_pass_rate) * total:
                rate = f"{_rate(got['pass'], total, wanted.min_pass_rate)} ({got['pass']} of {total} rows)"
                faults.append(f"expected a pass rate of at least {wanted.min_pass_rate!r}, got {rate}")
            if faults:
                lines = [f"{row_title(key)}: {reason}" for key, reason in examples.items()]
                if unquoted := got["fail"] - len(examples):
                    lines.append(f"and {plural(unquoted, 'failure')} not quoted here")
                if got["not_run"] and "rate" in faults[-1]:
                    lines.append(f"{plural(got['not_run'], 'row')} failed an earlier stage")
                yield [f"{where}stage {name}: {'; '.join(faults)}", *lines]


def miscounts(
    groups: Sequence[tuple[str, Tally]], names: Sequence[str], stated: Mapping[str, Counts], *, grouped: bool
) -> list[str]:
    """Describes each count that is not the stated one. Only the weakest groups have their rows quoted."""
    ranked = sorted(groups, key=lambda group: group[1].ended[-1] / sum(group[1].ended))
    reports: list[list[str]] = []
    for name, tally in ranked:
        where = ""
        if grouped:
            where = f"group {name}, "
        reports += tally.miscounts(names, stated, where)
    quoted = _QUOTED_GROUPS if grouped else len(reports)
    in_full = ["\n  ".join(lines) for lines in reports[:quoted]]
    headlines = bounded((lines[0] for lines in reports[quoted:]), _NAMED_GROUPS)
    return [*in_full, *headlines]


def row_title(key: str) -> str:
    """Names a row in a message. A long key, such as a whole prompt, is cut short."""
    if len(key) <= WIDTH and key.isprintable():
        return f"row {key}"
    return f"row {show(key)}"


def key_digest(key: str) -> str:
    """What stands for a key where it is stored: a key may be long, or a needle."""
    return sha256(key.encode(errors="surrogatepass"))[:16]


def _rate(passed: int, total: int, bound: float) -> str:
    """Writes a rate with enough digits to show that it is under the bound."""
    rate, digits = passed / total, 3
    while digits < 9 and rate < bound <= round(rate, digits):
        digits += 1
    return f"{rate:.{digits}f}"


def scores(executions: Sequence[Mapping[str, Tally]], names: Sequence[str], *, grouped: bool) -> tuple[Score, ...]:
    """The pass rates of the case, of each stage and of each group, over all these executions' groups."""

    def rate(name: str, tally: Tally, stage: int) -> Score:
        total = sum(tally.ended)
        return Score(name, sum(tally.ended[stage + 1 :]) / total, max(1, round(total / len(executions))))

    overall = Tally.of(tally for groups in executions for tally in groups.values())
    last = len(names) - 1
    rates = [rate(PASS_RATE, overall, last)]
    rates += [rate(f"stage {name}", overall, at) for at, name in enumerate(names)]
    if grouped:
        for group in sorted(set().union(*executions)):
            tally = Tally.of(groups[group] for groups in executions if group in groups)
            rates.append(rate(f"group {group}", tally, last))
    return tuple(rates)


def moves(old: Details | None, new: Details) -> Iterator[Move]:
    before = (old or {}).get("counts", {})
    for stage, counts in new.get("counts", {}).items():
        for kind in KINDS:
            if stage in before and before[stage][kind] != counts[kind]:
                yield Move(f"{stage} {kind} {before[stage][kind]} -> {counts[kind]}")
