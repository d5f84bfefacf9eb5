"""What some bytes would say in other encodings. Only searches for what must be absent use this; no view does."""

import re
from collections.abc import Iterator

from lanerunner.formats.signatures import UTF16_MARKS

_WIDE_RUN = re.compile(rb"(?:[\t\n\r -~]\0(?:\0\0)?){3,}[\t\n\r -~]")
"""ASCII in UTF-16 or UTF-32, as `strings -el` finds it."""


def other_readings(data: bytes) -> Iterator[str]:
    """Nothing for plain UTF-8. Else the bytes as UTF-8, whatever their first two say, and as Windows-1252."""
    narrowed = _WIDE_RUN.sub(lambda run: run[0].replace(b"\0", b""), data) if b"\0" in data else data
    text = narrowed.decode("utf-8", "surrogateescape")
    if data.startswith(UTF16_MARKS) or narrowed != data:
        yield _with_line_feeds(text)
    if b"\0" not in data and re.search("[\udc80-\udcff]", text):
        yield _with_line_feeds(data.decode("cp1252", "replace"))


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n")
