"""The other texts that some bytes may stand for. Only searches for what must be absent use this; no view does."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from lanerunner.data.formats.decode import COLOUR, DecodeError, loose_text
from lanerunner.data.formats.signatures import UTF16_MARKS, is_archive
from lanerunner.files.blob import Blob

MAX_UNPACKED = 256 << 20
_MAX_NESTING = 3
_COMPRESSED = (
    b"\x1f\x8b",
    b"\x1f\x9d",
    b"\x28\xb5\x2f\xfd",
    b"\x04\x22\x4d\x18",
    b"7z\xbc\xaf",
    b"Rar!\x1a\x07",
    b"LZIP\x01",
    b"x\x9c",
    b"PAR1\x15",
)
"""How gzip, compress, Zstandard, LZ4, 7-Zip, RAR, lzip, zlib and Parquet start."""
_WIDE_RUN = re.compile(rb"(?:[\t\n\r -~]\0(?:\0\0)?){3,}[\t\n\r -~]")
"""ASCII in UTF-16 or UTF-32, as `strings -el` finds it."""


def other_readings(data: bytes, note_unread: Callable[[str], None]) -> Iterator[tuple[str, str]]:
    """The bytes in other encodings or without colours, and an archive's members, each with words for where it is."""
    yield from (("in another encoding", text) for text in _in_other_encodings(data))
    if b"\x1b[" in data:
        yield "once its colours are taken out", re.sub(COLOUR, "", loose_text(data))
    pending: list[tuple[tuple[str, ...], bytes]] = [((), data)]
    room = MAX_UNPACKED
    while pending:
        place, packed = pending.pop()
        members = None
        if is_archive(packed) and len(place) < _MAX_NESTING:
            members = _members(packed, room)
        if members is None and (is_archive(packed) or packed.startswith(_COMPRESSED)):
            what = "it"
            if place:
                what = f"its member {'/'.join(place)}"
            note_unread(f"{what} is compressed and was not searched, since it is no zip or tar within the limits")
        for name, member in (members or {}).items():
            room -= len(member)
            pending.append(((*place, name), member))
            for text in (name, loose_text(member), *_in_other_encodings(member)):
                yield f"in its member {'/'.join((*place, name))}", text


def _members(archive: bytes, room: int) -> dict[str, bytes] | None:
    """The contents of an archive's files, by name. None if it can't be read, or they would take more than `room`."""
    from lanerunner.data.formats.archive import listing

    members: dict[str, bytes] = {}
    with suppress(DecodeError):
        if sum(member["bytes"] or 0 for member in listing(Blob(archive)).values()) <= room:
            listing(Blob(archive), members.__setitem__, room)
            return members
    return None


def _in_other_encodings(data: bytes) -> Iterator[str]:
    """Reads bytes that aren't plain UTF-8 as UTF-8 in spite of a mark or wide characters, and as Windows-1252."""
    narrowed = data
    if b"\0" in data:
        narrowed = _WIDE_RUN.sub(lambda run: run[0].replace(b"\0", b""), data)
    text = narrowed.decode("utf-8", "surrogateescape")
    if data.startswith(UTF16_MARKS) or narrowed != data:
        yield _with_line_feeds(text)
    if b"\0" not in data and re.search("[\udc80-\udcff]", text):
        yield _with_line_feeds(data.decode("cp1252", "replace"))


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n")
