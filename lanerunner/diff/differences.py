"""What differs between two values or two outputs, in time proportional to their size."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from lanerunner.diff.pairing import Named, by_name
from lanerunner.formats.decode import DecodeError, characters, loose_text, parse_json
from lanerunner.views.paths import MISSING, Steps, show_path
from lanerunner.views.show import common_length, show, show_pair

Labels = tuple[str, str]
Same = Callable[[Any, Any], bool]


class Difference(NamedTuple):
    place: Steps
    old: Any
    new: Any
    note: str = ""

    def describe(self, labels: Labels) -> str:
        old, new = show_pair(self.old, self.new)
        return f"{show_path(self.place)}: {labels[0]} {old}, {labels[1]} {new}{self.note}"


def same_spelling(left: Any, right: Any) -> bool:
    """Whether two values would be written the same, with their keys in the same order."""
    return bool(left == right) if type(left) is str else repr(left) == repr(right)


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
    """Elements are paired by a field that names them, else by position or around what they share."""
    before, after = list(map(repr, old)), list(map(repr, new))
    if before == after:
        return
    if named := by_name(old, new):
        yield from _in_order(old, new, named, place)
        pairs: Iterable[tuple[int | None, int | None]] = named.pairs
    else:
        pairs = unmatched(before, after) if len(old) != len(new) else ((index, index) for index in range(len(old)))
    for was, now in pairs:
        if was is not None and now is not None and before[was] == after[now]:
            continue
        left, right = MISSING if was is None else old[was], MISSING if now is None else new[now]
        changes = differences(left, right, same, (*place, (was if now is None else now) or 0))
        yield from _with_name(changes, named, right if was is None else left) if named else changes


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


def unmatched(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int | None, int | None]]:
    """Index pairs of the elements that were replaced, removed (None second) or added (None first)."""
    surplus = Counter(old)
    surplus.subtract(Counter(new))
    removed: list[int] = []
    added: list[int] = []
    left = right = 0
    while left < len(old) and right < len(new):
        if old[left] == new[right]:
            if removed or added:
                yield from zip_longest(removed, added)
                removed, added = [], []
            left, right = left + 1, right + 1
        elif surplus[old[left]] <= 0 and (surplus[new[right]] < 0 or old[left] in new[right : right + 3]):
            surplus[new[right]] += 1
            added.append(right)
            right += 1
        else:
            surplus[old[left]] -= 1
            removed.append(left)
            left += 1
    yield from zip_longest([*removed, *range(left, len(old))], [*added, *range(right, len(new))])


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


def line_differences(old: str, new: str) -> Iterator[Difference]:
    """Changed lines; the place is the line's number."""
    before, after = old.removesuffix("\n").split("\n"), new.removesuffix("\n").split("\n")
    for left, right in unmatched(before, after):
        number = ((left if right is None else right) or 0) + 1
        yield Difference(
            (number,), MISSING if left is None else before[left], MISSING if right is None else after[right]
        )


def describe_lines(old: str, new: str, labels: Labels) -> Iterator[str]:
    for change in line_differences(old, new):
        before, after = show_pair(change.old, change.new)
        yield f"line {change.place[0]}: {labels[0]} {before}, {labels[1]} {after}"


def as_json(old: bytes, new: bytes) -> tuple[Any, Any] | None:
    try:
        return parse_json(characters(old)), parse_json(characters(new))
    except DecodeError:
        return None


def describe_bytes(old: bytes, new: bytes, labels: Labels) -> Iterator[str]:
    """How two outputs differ: by path if both are JSON, else by line, else by byte."""
    before, after = loose_text(old), loose_text(new)
    if before == after:
        yield f"only the line ends or the encoding differ: {labels[0]} {_saved_as(old)}, {labels[1]} {_saved_as(new)}"
    elif before.removesuffix("\n") == after.removesuffix("\n"):
        yield f"only the final newline differs: {labels[after.endswith(chr(10))]} has one"
    elif values := as_json(old, new):
        yield from _describe_data(*values, labels)
    elif "\0" in before or "\0" in after:
        at = common_length(old, new)
        ended = at in (len(old), len(new))
        where = "one is the start of the other" if ended else f"the first difference is at byte {at:,}"
        yield f"binary: {labels[0]} {len(old):,} bytes, {labels[1]} {len(new):,} bytes; {where}"
    else:
        yield from describe_lines(before, after, labels)


def _describe_data(old: Any, new: Any, labels: Labels) -> Iterator[str]:
    found = False
    for change in differences(old, new):
        found = True
        yield change.describe(labels)
    if not found:
        order = next(reordered(old, new), None)
        if order:
            yield f"the same data, but the keys of {show_path(order.place)} come in another order: {show(order.new)}"
        else:
            yield "the same data, in other white space or escapes (`format: json` would ignore that)"


def _saved_as(data: bytes) -> str:
    marks = {b"\xef\xbb\xbf": " with a BOM", b"\xff\xfe": " in UTF-16", b"\xfe\xff": " in UTF-16"}
    mark = next((name for start, name in marks.items() if data.startswith(start)), "")
    plain = data.replace(b"\0", b"")
    crlf = plain.count(b"\r\n")
    counts = {"CRLF": crlf, "LF": plain.count(b"\n") - crlf, "CR": plain.count(b"\r") - crlf}
    return (" and ".join(name for name, count in counts.items() if count) or "one line") + mark
