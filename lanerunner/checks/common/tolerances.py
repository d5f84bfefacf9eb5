"""The key `tolerance`, as `equals` and the entries of `expect` have it."""

from typing import Any

from lanerunner.checks.common.rules import Rule, either, number, record
from lanerunner.data.formats.values import Tolerance, as_number
from lanerunner.data.views.paths import leaves
from lanerunner.model import Spec
from lanerunner.units import parse_percentage


def tolerance_rule(help: str, **further_keys: Rule) -> Rule:
    amount = number(min=0, max=1e300)
    return either(help, amount, record("", {"abs": amount, "rel": amount, **further_keys}, empty=False))


def parse_tolerance(written: float | Spec | None) -> Tolerance | None:
    if written is None:
        return None
    if isinstance(written, int | float):
        return Tolerance(written)
    return Tolerance(written.get("abs", 0), written.get("rel", 0), parse_percentage(written.get("pixels", "0%")))


def has_number(value: Any) -> bool:
    """Whether a tolerance has anything to apply to in a value."""
    return any(as_number(leaf) is not None for _, leaf in leaves(value))
