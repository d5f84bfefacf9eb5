"""The keys of a `budget`, and what its pin holds of them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from lanerunner.checks.common.base import Bound, Complaints, Details, Move
from lanerunner.checks.common.rules import DATA_SUBJECT, Rules, choice, integer, jsonpath, list_of, record, text
from lanerunner.formats.values import is_number
from lanerunner.model import Case, Spec
from lanerunner.timing.estimate import Tags
from lanerunner.timing.verdict import Limits
from lanerunner.units import parse_duration, parse_percentage, parse_size, show_size
from lanerunner.views.paths import query

_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0}
_AMOUNTS: dict[str, Callable[[str], float]] = {
    **dict.fromkeys(("wall", "cpu", "excuse_up_to"), parse_duration),
    "memory": parse_size,
    "slower_by": parse_percentage,
}
_PINNED = {"wall_ms": "wall", "cpu_ms": "cpu", "memory_bytes": "memory", "slower_by_percent": "slower_by"}

SCHEMA: Rules = {
    "run": {**DATA_SUBJECT["run"], "required": True},
    **{key: DATA_SUBJECT[key] for key in ("stream", "file", "format", "select")},
    "wall": text("The limit on wall time.", like="duration"),
    "cpu": text("The limit on the tree's CPU time.", like="duration"),
    "memory": text("The limit on the peak of the tree's summed resident memory.", like="size"),
    "slower_by": text("How much slower than the reference commit the run may be, such as 5%.", like="percentage"),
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
    """In percent."""
    rounds: int | None
    bounds: tuple[Bound, ...] = ()

    @property
    def tags(self) -> Tags:
        names = self.sensitivity
        return Tags(
            cpu="cpu" in names or "hardware" in names,
            disk="disk" in names or "hardware" in names,
            asleep=next((name for name in names if name in ("network", "gpu")), None),
            excuse_up_to=self.excuse_up_to,
        )


def parse(spec: Spec) -> Budget:
    wall, cpu = (parse_duration(spec[key]) if key in spec else None for key in ("wall", "cpu"))
    reported = spec.get("reported")
    return Budget(
        Limits(wall, cpu, parse_size(spec["memory"]) if "memory" in spec else None),
        tuple(spec.get("sensitivity", ["none"])),
        parse_duration(spec.get("excuse_up_to", "0")),
        Reported(reported["path"], _UNITS[reported["unit"]], reported.get("aggregate")) if reported else None,
        parse_percentage(spec["slower_by"]) if "slower_by" in spec else None,
        spec.get("rounds"),
        tuple(
            Bound("<=", amount(spec[key]), f"{key} {spec[key]}", is_time=amount is parse_duration)
            for key, amount in _AMOUNTS.items()
            if key in spec
        ),
    )


def complaints(case: Case[Budget]) -> Complaints:
    budget, subject = case.options, case.subject
    timed = budget.limits.wall or budget.slower_by
    if not any(budget.limits) and not budget.slower_by:
        yield (), "this budget has nothing to check; add `wall`, `cpu`, `memory` or `slower_by`"
    elif budget.rounds and not (timed or budget.limits.cpu):
        yield ("rounds",), "`rounds` applies only to a race, which needs `slower_by`, `wall` or `cpu`"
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
    for key in filter(given.get, () if budget.reported else given):
        yield (key,), f"`{key}` means nothing to a budget without `reported`"
    if "none" in budget.sensitivity and len(budget.sensitivity) > 1:
        yield ("sensitivity",), "`none` can't stand beside other tags"
    if budget.tags.asleep and not budget.excuse_up_to:
        yield ("sensitivity",), "`network` and `gpu` need `excuse_up_to`, or the budget could never fail"
    if budget.excuse_up_to and not budget.tags.asleep:
        yield ("excuse_up_to",), "`excuse_up_to` applies only to the sensitivity tags `network` and `gpu`"


def pinned_limits(budget: Budget) -> dict[str, float]:
    wall, cpu, memory = budget.limits
    amounts = (wall and round(wall * 1000, 6), cpu and round(cpu * 1000, 6), memory, budget.slower_by)
    return {
        key: int(amount) if amount == int(amount) else amount
        for key, amount in zip(_PINNED, amounts, strict=True)
        if amount
    }


def moves(old: Details | None, new: Details) -> Iterator[Move]:
    if old is None:
        return
    for key, name in _PINNED.items():
        if (was := old.get(key)) != (now := new.get(key)):
            looser = now is None or (is_number(was) and now > was)
            yield Move(
                f"{name} budget {'loosened' if looser else 'tightened'}: {_shown(name, was)} -> {_shown(name, now)}"
            )


def _shown(name: str, limit: Any) -> str:
    if not is_number(limit):
        return "none"
    if name == "memory":
        return show_size(limit)
    if name == "slower_by":
        return f"{limit:g}%"
    return f"{limit / 1000:.10g}s" if limit >= 1000 else f"{limit:g}ms"
