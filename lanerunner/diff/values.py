"""The places where two values differ."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

from lanerunner.diff.alignment import Pair, unmatched
from lanerunner.diff.pairing import Named, by_name
from lanerunner.views.paths import MISSING, Steps, show_path
from lanerunner.views.show import show, show_pair

Labels = tuple[str, str]
Same = Callable[[Any, Any], bool]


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
    return bool(left == right) if isinstance(left, str) else repr(left) == repr(right)


def differences(old: Any, new: Any, same: Same = same_spelling, place: Steps = ()) -> Iterator[Difference]:
    """The places where two values differ. An element put into a list counts once, not for all behind it."""
    if type(old) is dict and type(new) is dict:
        for key in {**old, **new}:
            yield from differences(old.get(key, MISSING), new.get(key, MISSING), same, (*place, key))
    elif type(old) is list and type(new) is list:
        yield from _in_lists(old, new, same, place)
    elif not same(old, new):
        yield Difference(place, old, new)


def _in_lists(old: list[Any], new: list[Any], same: Same, place: Steps) -> Iterator[Difference]:
    """Elements are paired by a field that names them, by position, or around what they share: whichever is shorter."""
    before, after = list(map(repr, old)), list(map(repr, new))
    if before == after:
        return

    def changed(pairs: Iterable[Pair]) -> list[Pair]:
        return [(was, now) for was, now in pairs if was is None or now is None or before[was] != after[now]]

    def at(was: int | None, now: int | None) -> Iterator[Difference]:
        left, right = MISSING if was is None else old[was], MISSING if now is None else new[now]
        return differences(left, right, same, (*place, (was if now is None else now) or 0))

    if named := by_name(old, new):
        yield from _in_order(old, new, named, place)
        for was, now in changed(named.pairs):
            yield from _with_name(at(was, now), named, old[was] if was is not None else new[now or 0])
        return
    if len(old) != len(new):
        pairs = list(unmatched(before, after))
    else:
        pairs = changed((index, index) for index in range(len(old)))
        if len(pairs) > 2 and any(any(at(*pair)) for pair in pairs):
            pairs = min(pairs, list(unmatched(before, after)), key=len)
    yield from chain.from_iterable(at(*pair) for pair in pairs)


def _in_order(old: list[Any], new: list[Any], named: Named, place: Steps) -> Iterator[Difference]:
    """One difference, of the names, if the records that both lists have come in another order."""
    both = [pair for pair in named.pairs if pair[0] is not None and pair[1] is not None]
    if both != sorted(both):
        before, after = ([named.name(row) for row in rows] for rows in (old, new))
        note = f"; by {named.field[-1]}, the records come in another order (`unordered` sorts a list)"
        yield Difference(place, before, after, note)


def _with_name(changes: Iterable[Difference], named: Named, record: Any) -> Iterator[Difference]:
    """A record's own fields come first: a new version explains the long lists that changed below it."""
    note = f" ({named.field[-1]} {show(named.name(record))})"
    for change in sorted(changes, key=lambda change: len(change.place)):
        yield change if change.note else change._replace(note=note)


def reordered(old: Any, new: Any, place: Steps = ()) -> Iterator[Difference]:
    """In two values that are otherwise the same, the objects whose keys come in another order."""
    if type(old) is dict:
        if list(old) != list(new):
            yield Difference(place, list(old), list(new))
        for key in old:
            yield from reordered(old[key], new[key], (*place, key))
    elif type(old) is list:
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from reordered(*pair, (*place, index))


def changed_files(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    """Of two maps from paths to digests."""
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) != after.get(name):
            yield f"{'added' if name not in before else 'removed' if name not in after else 'changed'}: {name}"
