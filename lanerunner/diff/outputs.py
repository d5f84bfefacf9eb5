"""How two outputs differ, told in the terms of what they are: data, text, an archive, an image or other bytes."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from lanerunner.diff.lines import unified
from lanerunner.diff.values import Labels, changed_files, differences, reordered
from lanerunner.formats.decode import DecodeError, characters, text_of
from lanerunner.formats.json import parse_json
from lanerunner.formats.signatures import image_type, is_archive, is_binary
from lanerunner.lane import EMPTY
from lanerunner.views.paths import show_path
from lanerunner.views.show import LINES, common_length, show

_MAX_NESTING = 3
"""How many archives deep a diff looks."""


def describe_bytes(
    old: bytes,
    new: bytes,
    labels: Labels,
    *,
    whole: bool = False,
    files: bool = False,
    contents: Mapping[str, bytes] = EMPTY,
) -> Iterator[str]:
    """The lines of a diff. With `files`, both outputs map paths to digests. For the rest, see Comparison."""
    comparison = Comparison(labels, whole, contents)
    if files and (digests := as_json(old, new)) and all(isinstance(value, dict) for value in digests):
        return comparison.of_files(*digests)
    return comparison.of_bytes(old, new)


def as_json(old: bytes, new: bytes) -> tuple[Any, Any] | None:
    try:
        return parse_json(characters(old)), parse_json(characters(new))
    except DecodeError:
        return None


def pictures(
    old: bytes, new: bytes, contents: Mapping[str, bytes], name: str = ""
) -> Iterator[tuple[str, bytes, bytes]]:
    """The pairs of differing images that two outputs are or name, each with its file's name if it has one."""
    if image_type(old) and image_type(new):
        yield name, old, new
    elif contents and (values := as_json(old, new)):
        for place, before, after, _ in differences(*values):
            if place and isinstance(before, str) and isinstance(after, str) and {before, after} <= contents.keys():
                yield from pictures(
                    contents[before], contents[after], contents, name or str(place[0]).removesuffix("sha256")
                )


class Comparison(NamedTuple):
    labels: Labels
    whole: bool
    """Nothing is cut short to fit a message."""
    contents: Mapping[str, bytes]
    """By digest, the files, members and images that the outputs name, as far as they are at hand."""
    nesting: int = 0

    def of_bytes(self, old: bytes, new: bytes) -> Iterator[str]:
        if not is_binary(old) and not is_binary(new) and not (is_archive(old) and is_archive(new)):
            yield from self._of_texts(old, new)
            return
        lines: list[str] = []
        if is_archive(old) and is_archive(new) and self.nesting < _MAX_NESTING:
            from lanerunner.diff.archives import of_archives

            lines = list(of_archives(old, new, self))
        elif image_type(old) and image_type(new):
            from lanerunner.diff.images import of_images

            lines = list(of_images(old, new, self.labels))
        yield from lines or [self._of_binaries(old, new)]

    def of_files(self, old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
        """A message names every file before it looks into one, since it may be cut."""
        names = [name for name in sorted(old.keys() | new.keys()) if old.get(name) != new.get(name)]
        titles = changed_files(old, new)
        if self.whole:
            for name, title in zip(names, titles, strict=True):
                yield title
                yield from self.inside(old.get(name), new.get(name))
            return
        yield from titles
        for name in (name for name in names[:LINES] if name in old and name in new):
            if lines := list(self.inside(old[name], new[name])):
                yield from [f"in {name}:"] * (len(names) > 1) + lines

    def within(self, contents: Mapping[str, bytes]) -> "Comparison":
        """For the members of an archive."""
        return self._replace(contents=contents, nesting=self.nesting + 1)

    def inside(self, old: Any, new: Any) -> Iterator[str]:
        """The indented diff of what two digests stand for, if both are at hand. None stands for no file."""
        before, after = (b"" if digest is None else self.contents.get(str(digest)) for digest in (old, new))
        if before is not None and after is not None and before != after:
            yield from (f"  {line}" for line in self.of_bytes(before, after))

    def _of_texts(self, old: bytes, new: bytes) -> Iterator[str]:
        before, after = text_of(old, "backslashreplace"), text_of(new, "backslashreplace")
        labels = self.labels
        if before == after:
            forms = f"{labels[0]} {_saved_as(old)}, {labels[1]} {_saved_as(new)}"
            yield f"only the line ends or the encoding differ: {forms}"
        elif before.removesuffix("\n") == after.removesuffix("\n"):
            yield f"only the final newline differs: {labels[after.endswith(chr(10))]} has one"
        elif values := as_json(old, new):
            yield from self._of_data(*values)
        else:
            yield from unified(before, after, labels, whole=self.whole)

    def _of_data(self, old: Any, new: Any) -> Iterator[str]:
        if is_listing(old) and is_listing(new) and old != new:
            from lanerunner.diff.archives import of_listings

            yield from of_listings(old, new, self)
            return
        found = False
        for change in differences(old, new):
            found = True
            if isinstance(change.old, str) and isinstance(change.new, str) and _are_paragraphs(change.old, change.new):
                yield f"{show_path(change.place)}: the text differs{change.note}"
                yield from (f"  {line}" for line in unified(change.old, change.new, self.labels, whole=self.whole))
            else:
                yield change.describe(self.labels, whole=self.whole)
            if change.place[-1:] == ("sha256",):
                yield from self.inside(change.old, change.new)
        if not found:
            yield _other_spelling(old, new)

    def _of_binaries(self, old: bytes, new: bytes) -> str:
        at = common_length(old, new)
        where = (
            "one is the start of the other" if at in (len(old), len(new)) else f"the first difference is at byte {at:,}"
        )
        return f"binary: {self.labels[0]} {len(old):,} bytes, {self.labels[1]} {len(new):,} bytes; {where}"


def is_listing(value: Any) -> bool:
    """Whether this is what `format: archive` gives, perhaps with fields stripped."""
    fields = {"sha256", "bytes", "mode", "mtime", "owner", "target", "type"}
    return type(value) is dict and all(
        type(member) is dict and member.keys() <= fields and "sha256" in member for member in value.values()
    )


def _are_paragraphs(old: str, new: str) -> bool:
    return min(old.count("\n"), new.count("\n")) > 1 and old.removesuffix("\n") != new.removesuffix("\n")


def _other_spelling(old: Any, new: Any) -> str:
    if order := next(reordered(old, new), None):
        return f"the same data, but the keys of {show_path(order.place)} come in another order: {show(order.new)}"
    return "the same data, in other white space or escapes (`format: json` would ignore that)"


def _saved_as(data: bytes) -> str:
    marks = {b"\xef\xbb\xbf": " with a BOM", b"\xff\xfe": " in UTF-16", b"\xfe\xff": " in UTF-16"}
    mark = next((name for start, name in marks.items() if data.startswith(start)), "")
    plain = data.replace(b"\0", b"")
    crlf = plain.count(b"\r\n")
    counts = {"CRLF": crlf, "LF": plain.count(b"\n") - crlf, "CR": plain.count(b"\r") - crlf}
    return (" and ".join(name for name, count in counts.items() if count) or "one line") + mark
