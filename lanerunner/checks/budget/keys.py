"""The keys of a `budget`, and what its pin holds of them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from lanerunner.budget.estimate import Tags
from lanerunner.budget.records import Clock
from lanerunner.budget.verdict import Limits
from lanerunner.checks.common.base import Bound, Complaints, Details, Move
from lanerunner.checks.common.rules import DATA_SUBJECT, Rules, choice, integer, jsonpath, list_of, record, text
from lanerunner.data.formats.values import is_number
from lanerunner.data.views.paths import query
from lanerunner.model import Case, Spec
from lanerunner.units import parse_duration, parse_percentage, parse_size, show_size

_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0}
_AMOUNTS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("wall", "cpu", "excuse_up_to"), parse_duration),
    "memory": parse_size,
    **dict.fromkeys(("slower_by", "larger_by"), parse_percentage),
}
_PINNED = {
    "wall_ms": "wall",
    "cpu_ms": "cpu",
    "memory_bytes": "memory",
    "slower_by_percent": "slower_by",
    "larger_by_percent": "larger_by",
}

SCHEMA: Rules = {
    "run": {**DATA_SUBJECT["run"], "required": True},
    **{key: DATA_SUBJECT[key] for key in ("stream", "file", "format", "select")},
    "wall": text("The limit on wall time.", like="duration"),
    "cpu": text("The limit on the tree's CPU time.", like="duration"),
    "memory": text("The limit on the peak of the tree's summed resident memory.", like="size"),
    "slower_by": text("How much slower than its reference the run may be, such as 5%.", like="percentage"),
    "larger_by": text("How much more memory than its reference the run may take, such as 20%.", like="percentage"),
    "rounds": integer("The most rounds of a race; default 30.", min=2, max=1000),
    "reported": record(
        "Hold `wall` and `slower_by` against a time that the output states.",
        {
            "path": jsonpath(required=True),
            "unit": choice("", list(_UNITS), required=True),
            "aggregate": text("Makes one time of many: sum, mean, median, min, max or pNN.", like="aggregate"),
        },
    ),
    "sensitivity": list_of(
        "What may excuse an overrun.", choice("", ["none", "cpu", "disk", "hardware", "network", "gpu"])
    ),
    "excuse_up_to": text("The most time asleep that network or gpu excuses.", like="duration"),
}


class Reported(NamedTuple):
    path: str
    unit: float
    """In seconds."""
    aggregate: str | None


class Budget(NamedTuple):
    limits: Limits
    sensitivity: tuple[str, ...]
    excuse_up_to: float
    reported: Reported | None
    slower_by: float | None
    larger_by: float | None
    """Both are in percent."""
    rounds: int | None
    bounds: tuple[Bound, ...]

    @property
    def tags(self) -> Tags:
        names = self.sensitivity
        return Tags(
            cpu="cpu" in names or "hardware" in names,
            disk="disk" in names or "hardware" in names,
            asleep=next((name for name in names if name in ("network", "gpu")), None),
            excuse_up_to=self.excuse_up_to,
        )

    @property
    def wall_clock(self) -> Clock:
        return "reported" if self.reported else "wall"

    @property
    def relative_limits(self) -> dict[Clock, float]:
        """The highest ratios that `slower_by` and `larger_by` allow."""
        percents: dict[Clock, float | None] = {self.wall_clock: self.slower_by, "memory": self.larger_by}
        return {clock: 1 + amount / 100 for clock, amount in percents.items() if amount}

    @property
    def settled_clocks(self) -> list[Clock]:
        """The clocks on which `--settle` can judge an overrun."""
        clocks: list[Clock] = []
        if self.tags.cpu and self.limits.cpu:
            clocks.append("cpu")
        if self.tags.cpu and self.limits.wall and not self.reported:
            clocks.append("wall")
        return clocks


def parse(spec: Spec) -> Budget:
    amounts = {key: read(spec[key]) for key, read in _AMOUNTS.items() if key in spec}
    bounds = [
        Bound("<=", amount, f"{key} {spec[key]}", is_time=_AMOUNTS[key] is parse_duration)
        for key, amount in amounts.items()
    ]
    reported = None
    if "reported" in spec:
        written = spec["reported"]
        reported = Reported(written["path"], _UNITS[written["unit"]], written.get("aggregate"))
    return Budget(
        limits=Limits(amounts.get("wall"), amounts.get("cpu"), amounts.get("memory")),
        sensitivity=tuple(spec.get("sensitivity", ["none"])),
        excuse_up_to=amounts.get("excuse_up_to", 0.0),
        reported=reported,
        slower_by=amounts.get("slower_by"),
        larger_by=amounts.get("larger_by"),
        rounds=spec.get("rounds"),
        bounds=tuple(bounds),
    )


def complaints(case: Case[Budget]) -> Complaints:
    budget, subject = case.options, case.subject
    timed = budget.limits.wall or budget.slower_by
    if not any(budget.limits) and not budget.relative_limits:
        yield (), "this budget has nothing to check; add `wall`, `cpu`, `memory`, `slower_by` or `larger_by`"
    elif budget.rounds and not (timed or budget.limits.cpu or budget.larger_by):
        yield ("rounds",), "`rounds` applies only to a race, which needs `slower_by`, `larger_by`, `wall` or `cpu`"
    if budget.reported and not timed:
        yield ("reported",), "a reported time is held against `wall`, which is missing"
    if budget.reported and not budget.reported.aggregate and not query(budget.reported.path).singular:
        yield ("reported", "path"), "this path must name one value; or add `aggregate`, such as median or p95"
    given = {
        "stream": subject.stream,
        "file": subject.file,
        "format": "format" in case.spec,  # a run with `each` implies one
        "select": subject.view.select,
    }
    if not budget.reported:
        for key in filter(given.get, given):
            yield (key,), f"`{key}` means nothing to a budget without `reported`"
    if "none" in budget.sensitivity and len(budget.sensitivity) > 1:
        yield ("sensitivity",), "`none` can't stand beside other tags"
    if budget.tags.asleep and not budget.excuse_up_to:
        yield ("sensitivity",), "`network` and `gpu` need `excuse_up_to`, or the budget could never fail"
    if budget.excuse_up_to and not budget.tags.asleep:
        yield ("excuse_up_to",), "`excuse_up_to` applies only to the sensitivity tags `network` and `gpu`"


def pinned_limits(budget: Budget) -> dict[str, float]:
    """The limits as the pin holds them: times in milliseconds, and whole numbers without a fraction."""
    amounts = (*budget.limits, budget.slower_by, budget.larger_by)
    pinned = {}
    for key, amount in zip(_PINNED, amounts, strict=True):
        if amount and key.endswith("_ms"):
            amount = round(amount * 1000, 6)
        if amount:
            pinned[key] = int(amount) if amount == int(amount) else amount
    return pinned


def has_relative_limit(pinned: Details) -> bool:
    """Whether a budget's pinned limits include one that counts from its reference."""
    return "slower_by_percent" in pinned or "larger_by_percent" in pinned


def moves(old: Details | None, new: Details) -> Iterator[Move]:
    if old is None:
        return
    for key, name in _PINNED.items():
        was, now = old.get(key), new.get(key)
        if was != now:
            looser = now is None or (is_number(was) and now > was)
            direction = "loosened" if looser else "tightened"
            yield Move(f"{name} budget {direction}: {_shown(name, was)} -> {_shown(name, now)}")


def _shown(name: str, limit: Any) -> str:
    if not is_number(limit):
        return "none"
    if name == "memory":
        return show_size(limit)
    if name in ("slower_by", "larger_by"):
        return f"{limit:g}%"
    if limit >= 1000:
        return f"{limit / 1000:.10g}s"
    return f"{limit:g}ms"
