"""How two archives differ: by member and field, and inside a member whose content changed."""

from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from lanerunner.diff.values import Labels
from lanerunner.files.blob import Blob, sha256
from lanerunner.formats.archive import listing
from lanerunner.formats.decode import DecodeError
from lanerunner.views.characters import visible
from lanerunner.views.paths import MISSING
from lanerunner.views.show import show, show_pair

Listing = dict[str, dict[str, Any]]
_MAX_HELD = 32 << 20
"""Of each archive's changed members, so many bytes are compared."""


class Comparer(Protocol):
    """What compares the contents of two members, which may be archives again."""

    @property
    def labels(self) -> Labels: ...

    @property
    def whole(self) -> bool: ...

    def within(self, contents: Mapping[str, bytes]) -> "Comparer": ...

    def inside(self, old: Any, new: Any) -> Iterator[str]: ...


def listings(old: bytes, new: bytes) -> tuple[Listing, Listing] | None:
    try:
        return listing(Blob(old)), listing(Blob(new))
    except DecodeError:
        return None


def of_archives(old: bytes, new: bytes, comparison: Comparer) -> Iterator[str]:
    """Nothing, if one of the two can't be read."""
    if not (both := listings(old, new)):
        return
    before, after = both
    if before != after:
        names = {name for name in before.keys() | after.keys() if _digest(before, name) != _digest(after, name)}
        contents = _contents(old, names) | _contents(new, names) if names else {}
        yield from of_listings(before, after, comparison.within(contents))
    elif list(before) != list(after):
        first, other = show_pair(*next(pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]))
        labels = comparison.labels
        yield f"the same members in another order: {labels[0]} {first}, {labels[1]} {other}"
    elif old.startswith(b"\x1f\x8b") and new.startswith(b"\x1f\x8b") and old[4:8] != new[4:8]:
        yield "the same members; the time in the gzip header differs (`gzip -n` leaves it out)"
    else:
        yield "the same members; only their compression, or headers that `format: archive` leaves out, differ"


def _contents(archive: bytes, names: set[str]) -> dict[str, bytes]:
    contents: dict[str, bytes] = {}
    room = _MAX_HELD

    def keep(name: str, content: bytes) -> None:
        nonlocal room
        if name in names and len(content) <= room:
            contents[sha256(content)] = content
            room -= len(content)

    listing(Blob(archive), keep)
    return contents


def _digest(members: Listing, name: str) -> Any:
    return members.get(name, {}).get("sha256")


def of_listings(old: Listing, new: Listing, comparison: Comparer) -> Iterator[str]:
    """Members that came or went, then contents, then the other fields; a message has one line for each such field."""
    labels, shared = comparison.labels, [name for name in new if name in old and old[name] != new[name]]
    yield from (f"removed member {visible(name)}" for name in old if name not in new)
    yield from (f"added member {visible(name)}" for name in new if name not in old)
    by_field: dict[str, list[str]] = {}
    for name in shared:
        fields = [key for key in old[name] | new[name] if old[name].get(key, MISSING) != new[name].get(key, MISSING)]
        if "sha256" in fields:
            yield f"{visible(name)}: " + ", ".join(
                f"{label} {_content(side[name])}" for label, side in zip(labels, (old, new), strict=True)
            )
            yield from comparison.inside(_digest(old, name), _digest(new, name))
            fields = [field for field in fields if field not in ("sha256", "bytes")]
        for field in fields:
            by_field.setdefault(field, []).append(name)
    for field, names in by_field.items():
        shown = names if comparison.whole or len(names) <= 4 else names[:3]
        for name in shown:
            before, after = show_pair(old[name].get(field, MISSING), new[name].get(field, MISSING), whole=True)
            yield f"{visible(name)}: {field}: {labels[0]} {before}, {labels[1]} {after}"
        if len(names) > len(shown):
            yield f"and the {field} of {len(names) - len(shown):,} more members"


def _content(member: dict[str, Any]) -> str:
    size = f" ({show(member['bytes'])} bytes)" if member.get("bytes") is not None else ""
    return f"sha256 {str(member['sha256'])[:12]}{size}" if member["sha256"] else "no content"
