"""What else some bytes may say. Only searches for what must be absent use this; no view does."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from lanerunner.files.blob import Blob
from lanerunner.formats.decode import DecodeError, loose_text
from lanerunner.formats.signatures import UTF16_MARKS, is_archive

MAX_UNPACKED = 256 << 20
_MAX_NESTING = 3
_WIDE_RUN = re.compile(rb"(?:[\t\n\r -~]\0(?:\0\0)?){3,}[\t\n\r -~]")
"""ASCII in UTF-16 or UTF-32, as `strings -el` finds it."""


def other_readings(data: bytes, warn: Callable[[str], None] = lambda warning: None) -> Iterator[str]:
    """The bytes in other encodings, and the members of an archive. `warn` is told of one that can't be searched."""
    yield from _in_other_encodings(data)
    pending, room = [(data, 0)], MAX_UNPACKED
    while pending:
        packed, nesting = pending.pop()
        members = _members(packed, room) if is_archive(packed) and nesting < _MAX_NESTING else None
        if members is None:
            if is_archive(packed) or packed.startswith(b"\x1f\x8b"):
                warn("what is compressed in it was not all searched: only a zip or tar within the limits is unpacked")
            continue
        room -= sum(map(len, members))
        for member in members:
            yield loose_text(member)
            yield from _in_other_encodings(member)
            pending.append((member, nesting + 1))


def _members(archive: bytes, room: int) -> list[bytes] | None:
    from lanerunner.formats.archive import listing

    members: list[bytes] = []
    with suppress(DecodeError):
        if sum(member["bytes"] or 0 for member in listing(Blob(archive)).values()) <= room:
            listing(Blob(archive), lambda _, content: members.append(content), room)
            return members
    return None


def _in_other_encodings(data: bytes) -> Iterator[str]:
    """Nothing for plain UTF-8. Else the bytes as UTF-8, whatever their first two say, and as Windows-1252."""
    narrowed = _WIDE_RUN.sub(lambda run: run[0].replace(b"\0", b""), data) if b"\0" in data else data
    text = narrowed.decode("utf-8", "surrogateescape")
    if data.startswith(UTF16_MARKS) or narrowed != data:
        yield _with_line_feeds(text)
    if b"\0" not in data and re.search("[\udc80-\udcff]", text):
        yield _with_line_feeds(data.decode("cp1252", "replace"))


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n")
