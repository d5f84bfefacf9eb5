"""The places where two values differ, and which record of one list is which of another."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from lanerunner.data.diff.alignment import Pair, unmatched
from lanerunner.data.views.paths import MISSING, Steps, show_path
from lanerunner.data.views.show import show, show_pair

Labels = tuple[str, str]
"""What a message calls the old side and the new one."""
Same = Callable[[Any, Any], bool]
Field = tuple[str, ...]
"""The keys that lead to a value in a record."""

_MAX_FIELDS_TRIED = 40
_RECORDS_SAMPLED = 100
_USUAL_NAMES = ("id", "name", "key", "path")


class Difference(NamedTuple):
    place: Steps
    old: Any
    new: Any
    note: str = ""

    def describe(self, labels: Labels, *, whole: bool = False) -> str:
        old, new = show_pair(self.old, self.new, whole=whole)
        return f"{show_path(self.place)}: {labels[0]} {old}, {labels[1]} {new}{self.note}"


def same_spelling(left: Any, right: Any) -> bool:
    """Whether two values would be written the same, with their keys in the same order."""
    if isinstance(left, str):
        return bool(left == right)
    return repr(left) == repr(right)


def differences(old: Any, new: Any, same: Same = same_spelling, place: Steps = ()) -> Iterator[Difference]:
    """The places where two values differ. An element put into a list counts once, not for all behind it."""
    if type(old) is dict and type(new) is dict:
        for key in {**old, **new}:
            yield from differences(old.get(key, MISSING), new.get(key, MISSING), same, (*place, key))
    elif type(old) is list and type(new) is list:
        yield from _Lists(old, new, same, place).differences()
    elif not same(old, new):
        yield Difference(place, old, new)


def reordered(old: Any, new: Any, place: Steps = ()) -> Iterator[Difference]:
    """In two values that are otherwise the same, the objects whose keys come in another order."""
    if type(old) is dict:
        if list(old) != list(new):
            yield Difference(place, list(old), list(new))
        for key in old:
            yield from reordered(old[key], new[key], (*place, key))
    elif type(old) is list:
        for index, (left, right) in enumerate(zip(old, new, strict=True)):
            yield from reordered(left, right, (*place, index))


def changed_files(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    """Names the files that differ between two maps from paths to digests."""
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) == after.get(name):
            continue
        if name not in before:
            yield f"added: {name}"
        elif name not in after:
            yield f"removed: {name}"
        else:
            yield f"changed: {name}"


def element_at(elements: list[Any], index: int | None) -> Any:
    """One side of a `Pair`."""
    if index is None:
        return MISSING
    return elements[index]


def position_of(pair: Pair) -> int:
    """A pair's index in the new list; for an element that was removed, in the old."""
    was, now = pair
    if now is None:
        return was or 0
    return now


class _Lists:
    """Compares two lists. Their elements are paired by a field that names them, by position, or by alignment."""

    def __init__(self, old: list[Any], new: list[Any], same: Same, place: Steps) -> None:
        self._old = old
        self._new = new
        self._same = same
        self._place = place
        self._old_texts = list(map(repr, old))
        self._new_texts = list(map(repr, new))

    def differences(self) -> Iterator[Difference]:
        if self._old_texts == self._new_texts:
            return
        by_field = _paired_by_field(self._old, self._new)
        if by_field:
            yield from self._of_records(*by_field)
            return
        for pair in self._fewest_pairs():
            yield from self._within(pair)

    def _fewest_pairs(self) -> list[Pair]:
        """The changed pairs by position or by alignment, whichever are fewer."""
        if len(self._old) != len(self._new):
            return list(unmatched(self._old_texts, self._new_texts))
        by_position = self._changed((index, index) for index in range(len(self._old)))
        if len(by_position) <= 2 or not any(any(self._within(pair)) for pair in by_position):
            return by_position
        return min(by_position, list(unmatched(self._old_texts, self._new_texts)), key=len)

    def _of_records(self, field: Field, pairs: list[Pair]) -> Iterator[Difference]:
        """Names the record in each difference. Another order of the records is one difference, of their names."""
        in_both = [pair for pair in pairs if None not in pair]
        if in_both != sorted(in_both):
            old_names = [_value_at(record, field) for record in self._old]
            new_names = [_value_at(record, field) for record in self._new]
            note = f"; by {field[-1]}, the records come in another order (`unordered` sorts a list)"
            yield Difference(self._place, old_names, new_names, note)
        for was, now in self._changed(pairs):
            record = element_at(self._old, was)
            if record is MISSING:
                record = element_at(self._new, now)
            note = f" ({field[-1]} {show(_value_at(record, field))})"
            # A record's own fields come first: a new version explains the long lists that changed below it.
            for change in sorted(self._within((was, now)), key=lambda change: len(change.place)):
                yield change._replace(note=change.note or note)

    def _changed(self, pairs: Iterable[Pair]) -> list[Pair]:
        old, new = self._old_texts, self._new_texts
        return [(was, now) for was, now in pairs if was is None or now is None or old[was] != new[now]]

    def _within(self, pair: Pair) -> Iterator[Difference]:
        old, new = element_at(self._old, pair[0]), element_at(self._new, pair[1])
        return differences(old, new, self._same, (*self._place, position_of(pair)))


def _paired_by_field(old: list[Any], new: list[Any]) -> tuple[Field, list[Pair]] | None:
    """The field that pairs two lists of records best, with its pairs. None if it pairs under half of the records."""
    most = min(len(old), len(new))
    if most < 2 or not all(type(record) is dict for record in (*old, *new)):
        return None
    middle = range(most // 2, min(most // 2 + 2, most))
    in_step = any(old[index] == new[index] for index in middle)
    best_field: Field = ()
    best: dict[int, int] = {}  # from an index in the new list to one in the old
    for field in _naming_fields(old[0])[:_MAX_FIELDS_TRIED]:
        before, after = _indexes_by_value(old, field), _indexes_by_value(new, field)
        matched = {after[name]: before[name] for name in after if name in before}
        if matched and _agreement(old, new, matched) > _agreement(old, new, best):
            best_field, best = field, matched
        if len(best) == most and (in_step or any(was != now for now, was in best.items())):
            break  # every record is paired, and not merely by a rank
    if 2 * len(best) < max(most, 3):
        return None
    removed = set(range(len(old))) - set(best.values())
    added = set(range(len(new))) - best.keys()
    pairs: list[Pair] = [(was, now) for now, was in best.items()]
    for index in removed | added:
        old_index = index if index in removed else None
        new_index = index if index in added else None
        pairs.append((old_index, new_index))
    return best_field, sorted(pairs, key=position_of)


def _agreement(old: list[Any], new: list[Any], matched: dict[int, int]) -> float:
    """Scores a pairing by its size and the fields that its pairs share.

    The size isn't enough: a rank pairs every record, but after an insertion each with the wrong one.
    """
    sample = list(islice(matched.items(), 0, None, len(matched) // _RECORDS_SAMPLED + 1))
    shared = 0
    for now, was in sample:
        shared += sum(new[now].get(key) == member for key, member in old[was].items())
    return len(matched) * (1 + shared / max(len(sample), 1))


def _naming_fields(record: dict[str, Any]) -> list[Field]:
    """The fields that could name a record: texts and whole numbers, two levels deep, the likeliest first."""
    fields: list[Field] = [(key,) for key in record]
    for key, member in record.items():
        if type(member) is dict:
            fields += [(key, inner) for inner in member]
    usable = [field for field in fields if type(_value_at(record, field)) in (str, int)]
    return sorted(usable, key=lambda field: field[-1].lower() not in _USUAL_NAMES)


def _indexes_by_value(records: list[Any], field: Field) -> dict[Any, int]:
    """Each record's index by its value in a field. Empty unless every record has a value of its own."""
    indexes = {}
    for index, record in enumerate(records):
        name = _value_at(record, field)
        if type(name) not in (str, int) or name in indexes:
            return {}
        indexes[name] = index
    return indexes


def _value_at(value: Any, field: Field) -> Any:
    for key in field:
        if type(value) is not dict:
            return None
        value = value.get(key)
    return value
