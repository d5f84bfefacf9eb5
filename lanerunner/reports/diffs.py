"""Finds the diffs in a message, for a report that has colours."""

import re
from collections.abc import Iterator

_STYLES = {"-": "red", "+": "green"}


def styled(text: str) -> Iterator[tuple[str, str | None]]:
    """The text in pieces, each with its colour or None: red for what was, and green for what is now."""
    margin = None
    for line in re.split("(\n)", text):
        if line in ("", "\n"):
            yield line, None
        elif hunk := re.match(r"( *)@@ .*@@", line):
            margin = hunk[1]
            yield line, "cyan"
        elif margin is not None and (mark := re.match(margin + r"[-+ \\]", line)):
            yield line, _STYLES.get(mark[0][-1])
        elif (pair := _pair(line)) is not None:
            margin = None
            yield from zip(pair, (None, "red", None, "green"), strict=True)
        else:
            margin = None
            yield line, None


def _pair(line: str) -> tuple[str, ...] | None:
    """A line such as `$.total: pinned 45, now 55`."""
    before, words, now = line.rpartition(", now ")
    start = re.search(r": (?:pinned|was) ", before)
    return (before[: start.end()], before[start.end() :], words, now) if start else None
