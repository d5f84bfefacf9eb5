"""How two outputs differ, told in the terms of what they are: data, text, an archive, an image or other bytes."""

import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from lanerunner.data.diff.differences import Labels, changed_files, differences, reordered
from lanerunner.data.diff.images import of_images
from lanerunner.data.diff.lines import side_with_final_newline, unified
from lanerunner.data.formats.archive import gunzipped, listing
from lanerunner.data.formats.decode import DecodeError, characters, text_of
from lanerunner.data.formats.json import parse_json
from lanerunner.data.formats.signatures import GZIP, UTF16_MARKS, gzip_time, image_type, is_archive, is_binary
from lanerunner.data.views.characters import visible
from lanerunner.data.views.paths import MISSING, show_path
from lanerunner.data.views.show import LINES, common_length, show, show_pair
from lanerunner.files.blob import Blob, sha256
from lanerunner.lane import EMPTY

Listing = dict[str, dict[str, Any]]
"""What `format: archive` gives: each member's fields, by its name."""

_MAX_NESTING = 3
"""How many archives deep a diff looks."""
_MAX_MEMBER_BYTES = 32 << 20
"""Of each archive's changed members, so many bytes are compared."""
_MEMBERS_OF_A_FIELD = 3
"""A message names this many of the members in which one field changed."""
_MEMBER_FIELDS = {"sha256", "bytes", "mode", "mtime", "owner", "target", "type"}


def describe_bytes(
    old: bytes,
    new: bytes,
    labels: Labels,
    *,
    whole: bool = False,
    files: bool = False,
    contents: Mapping[str, bytes] = EMPTY,
) -> Iterator[str]:
    """The lines of a diff. With `files`, both outputs map paths to digests. For the rest, see `_Comparison`."""
    comparison = _Comparison(labels, whole, contents)

    if files:
        digests = as_json(old, new)
        if digests and all(isinstance(value, dict) for value in digests):
            return comparison.of_files(*digests)
    return comparison.of_bytes(old, new)


def as_json(old: bytes, new: bytes) -> tuple[Any, Any] | None:
    """Both outputs as values, if both are JSON."""
    try:
        return parse_json(characters(old)), parse_json(characters(new))
    except DecodeError:
        return None


def as_listings(old: bytes, new: bytes) -> tuple[Listing, Listing] | None:
    """The members of both outputs, if both are archives that can be read."""
    try:
        return listing(Blob(old)), listing(Blob(new))
    except DecodeError:
        return None


def is_listing(value: Any) -> bool:
    """Whether this is what `format: archive` gives, perhaps with fields stripped."""
    if type(value) is not dict:
        return False
    return all(map(_is_member, value.values()))


def _is_member(fields: Any) -> bool:
    return type(fields) is dict and fields.keys() <= _MEMBER_FIELDS and "sha256" in fields


def pictures(
    old: bytes, new: bytes, contents: Mapping[str, bytes], name: str = ""
) -> Iterator[tuple[str, bytes, bytes]]:
    """The pairs of differing images that two outputs are or name, each with its file's name if it has one."""
    if image_type(old) and image_type(new):
        yield name, old, new
        return
    if not contents:
        return
    values = as_json(old, new)
    if not values:
        return
    for place, before, after, _ in differences(*values):
        if place and all(isinstance(digest, str) and digest in contents for digest in (before, after)):
            file = name or str(place[0]).removesuffix("sha256")
            yield from pictures(contents[before], contents[after], contents, file)


class _Comparison(NamedTuple):
    labels: Labels
    whole: bool
    """Nothing is cut short to fit a message."""
    contents: Mapping[str, bytes]
    """By digest, the files, members and images that the outputs name, as far as they are at hand."""
    nesting: int = 0

    def of_bytes(self, old: bytes, new: bytes) -> Iterator[str]:
        archives = is_archive(old) and is_archive(new)
        if not (archives or is_binary(old) or is_binary(new)):
            yield from self._of_texts(old, new)
            return
        lines: list[str] = []
        if archives and self.nesting < _MAX_NESTING:
            lines = list(self._of_archives(old, new))
        elif old.startswith(GZIP) and new.startswith(GZIP) and self.nesting < _MAX_NESTING:
            lines = list(self._of_gzips(old, new))
        elif image_type(old) and image_type(new):
            lines = list(of_images(old, new, self.labels))
        yield from lines or [self._of_binaries(old, new)]

    def of_files(self, old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
        """Compares two sets of files. A message may be cut, so it names every file before it looks into one."""
        names = [name for name in sorted(old.keys() | new.keys()) if old.get(name) != new.get(name)]
        titles = changed_files(old, new)
        if self.whole:
            for name, title in zip(names, titles, strict=True):
                yield title
                yield from self._inside(old.get(name), new.get(name))
            return
        yield from titles
        for name in names[:LINES]:
            if name not in old or name not in new:
                continue
            lines = list(self._inside(old[name], new[name]))
            if lines and len(names) > 1:
                yield f"in {name}:"
            yield from lines

    def _inside(self, old_digest: Any, new_digest: Any) -> Iterator[str]:
        """The indented diff of what two digests stand for, if both are at hand."""
        before, after = self._content(old_digest), self._content(new_digest)
        if before is not None and after is not None and before != after:
            yield from (f"  {line}" for line in self.of_bytes(before, after))

    def _content(self, digest: Any) -> bytes | None:
        """The bytes behind a digest, if they are at hand. No digest stands for no file, which counts as empty."""
        if digest is None:
            return b""
        return self.contents.get(str(digest))

    def _of_texts(self, old: bytes, new: bytes) -> Iterator[str]:
        before, after = text_of(old, "backslashreplace"), text_of(new, "backslashreplace")
        labels = self.labels
        if before == after:
            forms = f"{labels[0]} {_saved_as(old)}, {labels[1]} {_saved_as(new)}"
            yield f"only the line ends or the encoding differ: {forms}"
        elif before.removesuffix("\n") == after.removesuffix("\n"):
            yield f"only the final newline differs: {side_with_final_newline(after, labels)} has one"
        elif values := as_json(old, new):
            yield from self._of_data(*values)
        else:
            yield from unified(before, after, labels, whole=self.whole)

    def _of_data(self, old: Any, new: Any) -> Iterator[str]:
        if is_listing(old) and is_listing(new) and old != new:
            yield from self._of_listings(old, new)
            return
        differs = False
        for change in differences(old, new):
            differs = True
            if _are_paragraphs(change.old, change.new):
                yield f"{show_path(change.place)}: the text differs{change.note}"
                yield from (f"  {line}" for line in unified(change.old, change.new, self.labels, whole=self.whole))
            else:
                yield change.describe(self.labels, whole=self.whole)
            if change.place[-1:] == ("sha256",):
                yield from self._inside(change.old, change.new)
        if not differs:
            yield _other_spelling(old, new)

    def _of_binaries(self, old: bytes, new: bytes) -> str:
        at = common_length(old, new)
        where = f"the first difference is at byte {at:,}"
        if at in (len(old), len(new)):
            where = "one is the start of the other"
        return f"binary: {self.labels[0]} {len(old):,} bytes, {self.labels[1]} {len(new):,} bytes; {where}"

    def _of_gzips(self, old: bytes, new: bytes) -> Iterator[str]:
        """Compares two compressed files. Gives nothing if one of them can't be unpacked."""
        before, after = gunzipped(old, _MAX_MEMBER_BYTES), gunzipped(new, _MAX_MEMBER_BYTES)
        if before is None or after is None:
            return
        if gzip_time(old) != gzip_time(new):
            times = f"{self.labels[0]} {_time_in_header(old)}, {self.labels[1]} {_time_in_header(new)}"
            yield f"the time in the gzip header (`gzip -n` leaves it out): {times}"
        if before != after:
            yield "the unpacked content differs"
            yield from (f"  {line}" for line in self._replace(nesting=self.nesting + 1).of_bytes(before, after))
        elif gzip_time(old) != gzip_time(new):
            yield "the unpacked content is the same"
        else:
            yield "the unpacked content is the same; only the compression, or the name in the gzip header, differs"

    def _of_archives(self, old: bytes, new: bytes) -> Iterator[str]:
        """Compares two archives as they are packed. Gives nothing if one of them can't be read."""
        listings = as_listings(old, new)
        if not listings:
            return
        before, after = listings
        if before != after:
            names = {name for name in before.keys() | after.keys() if _digest(before, name) != _digest(after, name)}
            contents = _members_by_digest(old, names) | _members_by_digest(new, names)
            yield from self._replace(contents=contents, nesting=self.nesting + 1)._of_listings(before, after)
        elif list(before) != list(after):
            was, now = show_pair(*next(pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]))
            yield f"the same members in another order: {self.labels[0]} {was}, {self.labels[1]} {now}"
        elif old.startswith(GZIP) and new.startswith(GZIP) and gzip_time(old) != gzip_time(new):
            yield "the same members; the time in the gzip header differs (`gzip -n` leaves it out)"
        else:
            yield "the same members; only their compression, or headers that `format: archive` leaves out, differ"

    def _of_listings(self, old: Listing, new: Listing) -> Iterator[str]:
        """Names the members that came or went, then those whose content changed, then those of each other field."""
        yield from (f"removed member {visible(name)}" for name in old if name not in new)
        yield from (f"added member {visible(name)}" for name in new if name not in old)
        names_by_field: dict[str, list[str]] = {}
        for name in new:
            if name not in old or old[name] == new[name]:
                continue
            before, after = old[name], new[name]
            fields = [key for key in before | after if before.get(key, MISSING) != after.get(key, MISSING)]
            if "sha256" in fields:
                yield f"{visible(name)}: {self.labels[0]} {_summary(before)}, {self.labels[1]} {_summary(after)}"
                yield from self._inside(_digest(old, name), _digest(new, name))
                fields = [field for field in fields if field not in ("sha256", "bytes")]
            for field in fields:
                names_by_field.setdefault(field, []).append(name)
        for field, names in names_by_field.items():
            yield from self._of_field(field, names, old, new)

    def _of_field(self, field: str, names: list[str], old: Listing, new: Listing) -> Iterator[str]:
        shown = names
        if not self.whole and len(names) > _MEMBERS_OF_A_FIELD + 1:
            shown = names[:_MEMBERS_OF_A_FIELD]
        for name in shown:
            before, after = show_pair(old[name].get(field, MISSING), new[name].get(field, MISSING), whole=True)
            yield f"{visible(name)}: {field}: {self.labels[0]} {before}, {self.labels[1]} {after}"
        if len(names) > len(shown):
            yield f"and the {field} of {len(names) - len(shown):,} more members"


def _time_in_header(data: bytes) -> str:
    seconds = gzip_time(data)
    if seconds:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
    return "none"


def _members_by_digest(archive: bytes, names: set[str]) -> dict[str, bytes]:
    """The contents of these members, as many as fit."""
    contents: dict[str, bytes] = {}
    room = _MAX_MEMBER_BYTES

    def keep(name: str, content: bytes) -> None:
        nonlocal room
        if name in names and len(content) <= room:
            contents[sha256(content)] = content
            room -= len(content)

    if names:
        listing(Blob(archive), keep)
    return contents


def _digest(members: Listing, name: str) -> Any:
    return members.get(name, {}).get("sha256")


def _summary(member: dict[str, Any]) -> str:
    """A member's content, by its digest and size."""
    if not member["sha256"]:
        return "no content"
    summary = f"sha256 {str(member['sha256'])[:12]}"
    if member.get("bytes") is not None:
        summary += f" ({show(member['bytes'])} bytes)"
    return summary


def _are_paragraphs(old: Any, new: Any) -> bool:
    """Whether two values are texts of several lines, which read better as a diff than as two strings."""
    if not (isinstance(old, str) and isinstance(new, str)):
        return False
    return min(old.count("\n"), new.count("\n")) > 1 and old.removesuffix("\n") != new.removesuffix("\n")


def _other_spelling(old: Any, new: Any) -> str:
    """Says how two JSON texts of the same value differ."""
    order = next(reordered(old, new), None)
    if order:
        return f"the same data, but the keys of {show_path(order.place)} come in another order: {show(order.new)}"
    return "the same data, in other white space or escapes (`format: json` would ignore that)"


def _saved_as(data: bytes) -> str:
    """Names a text's line ends and its byte-order mark."""
    narrow = data.replace(b"\0", b"")
    crlf = narrow.count(b"\r\n")
    counts = {"CRLF": crlf, "LF": narrow.count(b"\n") - crlf, "CR": narrow.count(b"\r") - crlf}
    line_ends = " and ".join(name for name, count in counts.items() if count) or "one line"
    if data.startswith(b"\xef\xbb\xbf"):
        return f"{line_ends} with a BOM"
    if data.startswith(UTF16_MARKS):
        return f"{line_ends} in UTF-16"
    return line_ends
