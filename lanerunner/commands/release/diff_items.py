"""What `diff` lists, whether it compares the pins with the last run or with an earlier commit."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from lanerunner.commands.selection import ids_named


class Item(NamedTuple):
    case_id: str | None
    text: str
    lines: Sequence[str] = ()
    likeness: str | None = None
    """A key that the items share which are shown once."""
    is_error: bool = False
    """Whether it tells of a failure, and not of a change."""


def ids_in(ids: Collection[str], names: Sequence[str]) -> list[str]:
    """Selects the ids that any of these names stands for; "" stands for all."""
    if "" in names:
        return list(ids)
    named = {case_id for name in names for case_id in ids_named(name, ids)}
    return [case_id for case_id in ids if case_id in named]
