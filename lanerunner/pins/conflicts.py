"""What can still be read of a file in which git left a merge conflict."""

import re

_HUNK = rb"(?ms)^<{7}[^\n]*\n(.*?)(?:^\|{7}[^\n]*\n.*?)?^={7}\r?\n(.*?)^>{7}[^\n]*\n?"


def sides_of(data: bytes) -> list[bytes]:
    """The file with our side of each conflict, and with theirs; just the file if it has none."""
    if b"<<<<<<<" not in data or not re.search(_HUNK, data):
        return [data]
    return [re.sub(_HUNK, side, data) for side in (rb"\1", rb"\2")]
