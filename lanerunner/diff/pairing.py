"""Which record of one list is which of another, where some field names them."""

from itertools import islice
from typing import Any, NamedTuple

Pairs = list[tuple[int | None, int | None]]
_CANDIDATES = 40
_SAMPLE = 100


class Named(NamedTuple):
    pairs: Pairs
    field: tuple[str, ...]

    def name(self, row: Any) -> Any:
        return _at(row, self.field)


def by_name(old: list[Any], new: list[Any]) -> Named | None:
    """Index pairs by the field that pairs the records best; None if it pairs under half of them."""
    if min(len(old), len(new)) < 2 or not all(type(row) is dict for row in (*old, *new)):
        return None
    best: dict[int, int] = {}
    field: tuple[str, ...] = ()
    most = min(len(old), len(new))
    for path in islice(_fields(old[0]), _CANDIDATES):
        before, after = _positions(old, path), _positions(new, path)
        matched = {after[name]: before[name] for name in after if name in before}
        if matched and _agreement(old, new, matched) > _agreement(old, new, best):
            best, field = matched, path
        in_step = any(old[index] == new[index] for index in range(most // 2, min(most // 2 + 2, most)))
        if len(best) == most and (in_step or any(was != now for now, was in best.items())):
            break
    if 2 * len(best) < max(min(len(old), len(new)), 3):
        return None
    gone, come = set(range(len(old))) - set(best.values()), set(range(len(new))) - best.keys()
    pairs: Pairs = [(before, after) for after, before in best.items()]
    pairs += [(index if index in gone else None, index if index in come else None) for index in gone | come]
    return Named(sorted(pairs, key=lambda pair: (pair[0] if pair[1] is None else pair[1]) or 0), field)


def _agreement(old: list[Any], new: list[Any], matched: dict[int, int]) -> float:
    """About how many fields the pairs share. A rank pairs every record, but after an insertion with the wrong one."""
    sample = list(islice(matched.items(), 0, None, len(matched) // _SAMPLE + 1))
    shared = sum(new[now].get(key) == member for now, was in sample for key, member in old[was].items())
    return len(matched) * (1 + shared / max(len(sample), 1))


def _fields(row: dict[str, Any]) -> list[tuple[str, ...]]:
    """The places of texts and whole numbers, two levels deep, the likeliest names first."""
    paths: list[tuple[str, ...]] = [(key,) for key in row]
    paths += [(key, inner) for key, member in row.items() if type(member) is dict for inner in member]
    usable = [path for path in paths if type(_at(row, path)) in (str, int)]
    return sorted(usable, key=lambda path: path[-1].lower() not in ("id", "name", "key", "path"))


def _positions(rows: list[Any], path: tuple[str, ...]) -> dict[Any, int]:
    """Each row's index by its value there; empty unless every row has one of its own."""
    positions = {name: index for index, row in enumerate(rows) if type(name := _at(row, path)) in (str, int)}
    return positions if len(positions) == len(rows) else {}


def _at(value: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        value = value.get(key) if type(value) is dict else None
    return value
