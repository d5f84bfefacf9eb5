"""How rows have fared in the stages of `rows`, and whether that is what `counts` states."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lanerunner.checks.common.base import Details, Move
from lanerunner.formats.values import exact
from lanerunner.units import plural
from lanerunner.views.show import WIDTH, bounded, show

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


class Tally:
    """Of all rows, or of one group."""

    __slots__ = ("ended", "examples")

    def __init__(self, stages: int) -> None:
        self.ended = [0] * (stages + 1)
        """How many rows failed each stage, and last how many passed all."""
        self.examples: list[dict[str, str]] = [{} for _ in range(stages)]
        """For each stage, why a few rows failed it, by key."""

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
    """The weakest groups come first, and only their rows are quoted."""
    ranked = sorted(groups, key=lambda group: group[1].ended[-1] / sum(group[1].ended))
    found = [one for name, tally in ranked for one in tally.miscounts(names, stated, f"group {name}, " * grouped)]
    quoted = _QUOTED_GROUPS if grouped else len(found)
    headlines = bounded((lines[0] for lines in found[quoted:]), _NAMED_GROUPS)
    return [*("\n  ".join(lines) for lines in found[:quoted]), *headlines]


def row_title(key: str) -> str:
    """A key may be a whole prompt."""
    return f"row {key if len(key) <= WIDTH and key.isprintable() else show(key)}"


def _rate(passed: int, total: int, bound: float = 1) -> str:
    """With as many digits as it takes for a rate under the bound not to look like it."""
    rate = passed / total
    digits = next((digits for digits in range(3, 9) if rate >= bound or round(rate, digits) < bound), 9)
    return f"{rate:.{digits}f}"


def _passed(counts: Details) -> tuple[int, int]:
    """How many rows passed every stage, and how many there are."""
    return min(stage["pass"] for stage in counts.values()), sum(next(iter(counts.values())).values())


def score(details: Details) -> str | None:
    if not details.get("counts"):
        return None
    passed, total = _passed(details["counts"])
    words = f"{passed:,} of {plural(total, 'row')} pass ({_rate(passed, total)})"
    groups = {name: _passed(counts) for name, counts in details.get("groups", {}).items()}
    if len(groups) > 1 and passed < total:
        lowest = min(groups, key=lambda name: groups[name][0] / groups[name][1])
        words += f"; lowest {lowest} ({_rate(*groups[lowest])})"
    return words


def moves(old: Details | None, new: Details) -> Iterator[Move]:
    before = (old or {}).get("counts", {})
    for stage, counts in new.get("counts", {}).items():
        for kind in KINDS if stage in before else ():
            if before[stage][kind] != counts[kind]:
                yield Move(f"{stage} {kind} {before[stage][kind]} -> {counts[kind]}")
