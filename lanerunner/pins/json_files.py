"""Reads the JSON files under results/. One may be whole, damaged, in a merge conflict, newer, or the user's own."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from lanerunner.data.formats.decode import text_of
from lanerunner.data.formats.json import parse_json
from lanerunner.pins.conflicts import sides_of
from lanerunner.pins.format import VERSION, DamagedPin, NewerPin

Content = TypeVar("Content")
Marks = Iterable[tuple[str, str]]
"""Pairs of keys that only lanerunner writes together."""


class Origin(Enum):
    OURS = auto()
    """It may be replaced."""
    UNKNOWN = auto()
    """It is reported as damaged, and never replaced."""
    USERS = auto()
    """It is passed over, and never replaced."""


class JsonFile(Generic[Content]):
    """What one file holds, or why it can't be read. A file that is missing or the user's own has neither."""

    def __init__(
        self,
        file: str,
        data: bytes | None,
        parse: Callable[[bytes, str], Content],
        marks: Marks,
        written_before: Callable[[], bool] = lambda: False,
    ) -> None:
        self.data = data
        self.content: Content | None = None
        self.fault: DamagedPin | NewerPin | None = None
        self.origin = Origin.OURS
        self.readable: list[Content] = []
        """The content, or else those sides of a merge conflict that parse."""
        if data is None:
            return
        try:
            self.content = parse(data, file)
            self.readable = [self.content]
        except (DamagedPin, NewerPin) as fault:
            self.origin = origin_of(data, marks, written_before=written_before())
            if self.origin is not Origin.USERS:
                self.fault = fault
        if self.fault:
            for side in sides_of(data):
                with suppress(DamagedPin, NewerPin):
                    self.readable.append(parse(side, file))


@contextmanager
def versioned_fields(data: bytes, file: str, mark: str) -> Iterator[Any]:
    """Gives the fields of a file that always has the key `mark`. An error in reading them becomes DamagedPin."""
    try:
        fields = parse_json(text_of(data))
        if fields["version"] > VERSION and mark in fields:
            raise NewerPin(f"{file} has format version {fields['version']}; upgrade lanerunner")
        yield fields
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        if b"<<<<<<<" in data:
            raise DamagedPin(f"{file} has a merge conflict") from None
        if isinstance(error, KeyError):
            raise DamagedPin(f"{file} is damaged (it has no {error})") from None
        raise DamagedPin(f"{file} is damaged ({error})") from None


def origin_of(data: bytes, marks: Marks, *, written_before: bool) -> Origin:
    """Tells a damaged file of lanerunner's from a file of the user's that has the same name.

    `written_before` says that another file shows that lanerunner once wrote this one.
    """
    if any(all(f'"{key}"'.encode() in data for key in keys) for keys in marks):
        return Origin.OURS
    blank = not re.sub(rb'(?m)^([<=>|])\1{6}.*|"version": *\d+|[][{}\s]', b"", data)
    if blank and written_before:
        return Origin.OURS
    try:
        json.loads(data)
    except (ValueError, RecursionError):
        if blank or written_before:
            return Origin.OURS
        return Origin.UNKNOWN
    if blank or written_before:
        return Origin.UNKNOWN
    return Origin.USERS
