"""Reads and writes a file that has git's markers of a merge conflict."""

import re

_HUNK = rb"(?ms)^<{7}[^\n]*\n(.*?)(?:^\|{7}[^\n]*\n.*?)?^={7}\r?\n(.*?)^>{7}[^\n]*\n?"


def sides_of(data: bytes) -> list[bytes]:
    """The file with our side of each conflict, and with theirs; just the file if it has none."""
    if b"<<<<<<<" not in data or not re.search(_HUNK, data):
        return [data]
    return [re.sub(_HUNK, side, data) for side in (rb"\1", rb"\2")]


def with_conflicts(ours: bytes, theirs: bytes) -> bytes:
    """One file with both sides, and markers around the lines in which they differ. Both end with a newline."""
    from lanerunner.data.diff.alignment import changes

    our_lines, their_lines = ([line.decode() for line in side.splitlines(keepends=True)] for side in (ours, theirs))
    lines, end = [], 0
    for removed, added in changes(our_lines, their_lines):
        lines += our_lines[end : removed.start]
        lines += ["<<<<<<< ours\n", *our_lines[removed.start : removed.stop]]
        lines += ["=======\n", *their_lines[added.start : added.stop], ">>>>>>> theirs\n"]
        end = removed.stop
    return "".join([*lines, *our_lines[end:]]).encode()
