"""What a pin says of a lane and its cases. These digests must never change between releases."""

import os
from collections.abc import Mapping

from lanerunner.checks.common.base import Details
from lanerunner.checks.registry import check_named
from lanerunner.errors import NoVerdict
from lanerunner.files.blob import Blob, sha256
from lanerunner.files.places import Places
from lanerunner.formats.canonical import canonical
from lanerunner.formats.decode import DecodeError, text_of
from lanerunner.lane import in_lane_out
from lanerunner.model import Case, Lane, Project, Spec
from lanerunner.pins.format import Pin, PinEntry
from lanerunner.views.view import MAX_VIEW_BYTES


def head_of(lane: Lane) -> Pin:
    """The lane's pin, without entries."""
    return Pin(lane.name, lane.meta, lane.frozen, sha256(lane.contract.encode()), {})


def spec_digest(lane: Lane, case: Case) -> str:
    return sha256(canonical(written_form(lane, case)))


def written_form(lane: Lane, case: Case) -> Spec:
    """The case and the named runs that it reaches. `for_each` is left out, so a new item moves no other entry."""
    runs = {run.name: run.written for run in case.runs() if run.name}
    written = {key: value for key, value in case.spec.items() if key not in ("description", "for_each", "waive")}
    return {"case": written, "runs": runs}


def input_digests(project: Project, lane: Lane, case: Case) -> dict[str, str]:
    """By path from the root. A file outside the project is known by its name, since its place is one machine's."""
    places = Places.of(str(project.root), lane.folder, case.item, lane.variant)
    try:
        rows = [places.path(run.each) for run in case.runs() if run.each and not in_lane_out(run.each)]
        files = [file for file in (*check_named(case.check).inputs(case, places), *rows) if os.path.isfile(file)]
    except NoVerdict:
        return {}
    digests: dict[str, str] = {}
    for file in dict.fromkeys(files):
        name = places.name(file)
        if name.startswith("../"):
            name = f".../{os.path.basename(file)}"
            name += f" ({len(digests)})" if name in digests else ""
        digests[name] = _content_digest(Blob(file))
    return digests


def _content_digest(blob: Blob) -> str:
    """Of the text view, if it is text, so that a checkout with other line ends has the same inputs."""
    try:
        text = text_of(blob.read()) if blob.size <= MAX_VIEW_BYTES else "\0"
    except DecodeError:
        text = "\0"
    return blob.sha256() if "\0" in text else sha256(text.encode())


def entry_for(project: Project, lane: Lane, case: Case, details: Details | None) -> PinEntry:
    """Without `details` the case has no verdict, and is written as unpinned."""
    digest, inputs = spec_digest(lane, case), input_digests(project, lane, case)
    return PinEntry(case.id, case.check, case.invariant, details is not None, digest, inputs, dict(details or {}))


def changed_inputs(entry: PinEntry, now: Mapping[str, str]) -> list[str]:
    return [name for name in sorted(entry.inputs.keys() | now.keys()) if entry.inputs.get(name) != now.get(name)]
