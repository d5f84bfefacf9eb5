"""Slips that leave a `forbidden` glob unable to match what it is meant to."""

import os
import re
from collections.abc import Iterator, Sequence

from lanerunner.errors import suggest
from lanerunner.files import globs
from lanerunner.files.places import Places


def glob_warnings(patterns: Sequence[str], folder: str, places: Places) -> Iterator[str]:
    """For globs that have matched nothing under `folder`."""
    exclusions = [pattern for pattern in patterns if pattern.startswith("!")]
    for pattern in patterns:
        if pattern not in exclusions:
            slip = _missing_folder(pattern, folder, places) or _near_miss(pattern, exclusions, folder, places)
            yield from [f"forbidden: {pattern} {slip}"] if slip else ()


def _missing_folder(pattern: str, folder: str, places: Places) -> str | None:
    """`build` and `build/**` forbid the folder itself, so it is no slip that there is none."""
    if "\\" in pattern:
        return "has a backslash, which is neither a separator nor an escape in a glob"
    start, rest = globs.split_literal(places.pattern(pattern, folder))
    if pattern.startswith("/") and not os.path.exists("/" + start.split("/")[1]):
        return "starts at the top of the file system; leave out the first /"
    needed = os.path.dirname(start) if set(rest) <= {"*", "**"} else start
    if os.path.isdir(needed):
        return None
    while not os.path.isdir(parent := os.path.dirname(needed)):
        needed = parent
    return f"can match nothing: there is no folder {places.name(needed)}" + suggest(
        os.path.basename(needed), os.listdir(parent)
    )


def _near_miss(pattern: str, exclusions: list[str], folder: str, places: Places) -> str | None:
    """A glob that a habit from .gitignore or a tool's folder keeps from files that are there."""
    head, name = os.path.split(pattern.rstrip("/"))
    wider = []
    if not head and re.search(r"[*?]", name) and not name.startswith("$"):
        wider.append(f"**/{pattern}")
    if name.endswith(".pyc"):
        wider.append(f"{head or '**'}/__pycache__/{name}")
    for other in wider:
        if found := places.glob([other, *exclusions], folder, folders=True, tools=True).paths:
            return f"doesn't match {places.name(found[0])}; {other} would"
    return None
