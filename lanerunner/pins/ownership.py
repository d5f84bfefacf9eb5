"""Tells a damaged file of lanerunner's from a file of the user's that has the same name."""

import json
import re
from collections.abc import Iterable
from enum import Enum, auto

from lanerunner.files.writing import slug


class Origin(Enum):
    OURS = auto()
    """It may be replaced."""
    UNKNOWN = auto()
    """It is reported as damaged, and never replaced."""
    USERS = auto()
    """It is passed over, and never replaced."""


def origin_of(data: bytes, marks: Iterable[tuple[str, str]], *, written_before: bool) -> Origin:
    """Of a file that doesn't parse as what its name says.

    Each mark is a pair of keys that only lanerunner writes together. `written_before` says that another file shows
    that lanerunner once wrote this one.
    """
    if any(all(f'"{key}"'.encode() in data for key in keys) for keys in marks):
        return Origin.OURS
    blank = not re.sub(rb'(?m)^([<=>|])\1{6}.*|"version": *\d+|[][{}\s]', b"", data)
    try:
        json.loads(data)
    except (ValueError, RecursionError):
        return Origin.OURS if blank or written_before else Origin.UNKNOWN
    if blank:
        return Origin.OURS if written_before else Origin.UNKNOWN
    return Origin.UNKNOWN if written_before else Origin.USERS


def is_own_slug(name: str) -> bool:
    """Whether a stored file's name holds a case id and that id's own digest, which no other program would write."""
    return slug(name.rpartition("-")[0]) == name
