"""`format: dotenv`: an object of strings."""

import re

from lanerunner.files.blob import Blob
from lanerunner.formats.decode import DecodeError, text_of
from lanerunner.formats.registry import Options

_ASSIGNMENT = re.compile(
    r"""[ \t]*(?:export[ \t]+)?(?P<name>[^\s=#]+)[ \t]*=[ \t]*+
        (?:"(?P<double>(?:[^"\\]|\\.)*+)"[ \t]*(?:\#[^\n]*)?
          |'(?P<single>[^']*)'[ \t]*(?:\#[^\n]*)?
          |(?P<bare>(?!["'])[^\n]*))(?:\n|\Z)
       |[ \t]*(?:\#[^\n]*)?(?:\n|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}


def read(blob: Blob, options: Options) -> dict[str, str]:
    """`NAME=value` lines, with `export`, quotes and comments. Nothing is interpolated, and no error quotes a value."""
    text = text_of(blob.read())
    values: dict[str, str] = {}
    at = 0
    while at < len(text):
        match = _ASSIGNMENT.match(text, at)
        if not match or match["name"] in values:
            problem = f'duplicate key "{match["name"]}"' if match else "expected NAME=value"
            raise DecodeError(problem, text.count("\n", 0, at) + 1)
        if match["double"] is not None:
            values[match["name"]] = re.sub(r"\\(.)", lambda pair: _ESCAPES.get(pair[1], pair[0]), match["double"])
        elif match["single"] is not None:
            values[match["name"]] = match["single"]
        elif match["name"]:
            before = text[match.start("bare") - 1]
            values[match["name"]] = re.split(r"[ \t]#", before + match["bare"])[0][1:].strip()
        at = match.end()
    return values
