"""`format: dotenv`: an object of strings."""

import re

from lanerunner.data.formats.decode import DecodeError, text_of
from lanerunner.files.blob import Blob
from lanerunner.lane import ViewSpec

_ASSIGNMENT = re.compile(
    r"""[ \t]*(?:export[ \t]+)?(?P<name>[^\s=#]+)[ \t]*=[ \t]*+
        (?:"(?P<double>(?>[^"\\]|\\.)*+)"[ \t]*(?:\#[^\n]*)?
          |'(?P<single>[^']*)'[ \t]*(?:\#[^\n]*)?
          |(?P<bare>(?!["'])[^\n]*))(?:\n|\Z)
       |[ \t]*(?:\#[^\n]*)?(?:\n|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}


def read(blob: Blob, view: ViewSpec) -> dict[str, str]:
    """Reads `NAME=value` lines, with `export`, quotes and comments. Nothing is interpolated or quoted in errors."""
    text = text_of(blob.read())
    values: dict[str, str] = {}
    at = 0
    while at < len(text):
        match = _ASSIGNMENT.match(text, at)
        if not match:
            raise DecodeError("expected NAME=value", text.count("\n", 0, at) + 1)
        if match["name"] in values:
            raise DecodeError(f'duplicate key "{match["name"]}"', text.count("\n", 0, at) + 1)
        if match["name"]:
            values[match["name"]] = _value(match)
        at = match.end()
    return values


def _value(assignment: re.Match[str]) -> str:
    if assignment["double"] is not None:
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), assignment["double"])
    if assignment["single"] is not None:
        return assignment["single"]
    before = assignment.string[assignment.start("bare") - 1]  # `A= # x` is a comment, and `A=#x` a value
    without_comment = re.split(r"[ \t]#", before + assignment["bare"])[0]
    return without_comment[1:].strip()
