"""What a pin says of a lane and its cases. These digests must never change between releases."""

import os
from collections.abc import Mapping

from lanerunner.checks.case_files import case_files
from lanerunner.checks.common.base import Details
from lanerunner.checks.common.reads import Use
from lanerunner.checks.registry import check_named
from lanerunner.data.formats.canonical import canonical
from lanerunner.data.formats.decode import DecodeError, text_of
from lanerunner.data.views.view import MAX_VIEW_BYTES
from lanerunner.files.blob import Blob, sha256
from lanerunner.files.places import Places
from lanerunner.lane import in_lane_out
from lanerunner.model import Case, Lane, Project, Spec
from lanerunner.pins.format import RULES, Pin, PinEntry


def head_of(lane: Lane) -> Pin:
    """The lane's pin, without entries."""
    return Pin(lane.name, lane.meta, lane.frozen, sha256(lane.contract.encode()), {}, frozen_under=RULES)


def entry_of(entries: Mapping[str, PinEntry], case: Case) -> PinEntry | None:
    """The case's own entry, or the one that the items of a glob with goldens share."""
    if case.golden and case.item_globs and case.id not in entries:
        return entries.get(case.written_id)
    return entries.get(case.id)


def present_ids(lane: Lane) -> set[str]:
    """The ids of the entries that still have a case."""
    shared = (case.written_id for case in lane.cases if case.golden and case.item_globs)
    return {*shared, *(case.id for case in lane.cases)}


def spec_digest(lane: Lane, case: Case) -> str:
    return sha256(canonical(written_form(lane, case)))


def written_form(lane: Lane, case: Case) -> Spec:
    """The case and the named runs that it reaches. `for_each` is left out, so a new item moves no other entry."""
    runs = {run.name: _without_parallel(run.written) for run in case.runs() if run.name}
    written = {key: value for key, value in case.spec.items() if key not in ("description", "for_each", "waive")}
    if case.golden and case.item_globs:
        written["for_each"] = case.spec["for_each"]  # no entry goes if a narrower glob drops its items
    second = check_named(case.check).second_subject
    if second and isinstance(written.get(second), dict):
        written[second] = _subject_without_parallel(written[second])
    return {"case": _subject_without_parallel(written), "runs": runs}


def _subject_without_parallel(subject: Spec) -> Spec:
    if isinstance(subject.get("run"), dict):
        return {**subject, "run": _without_parallel(subject["run"])}
    return subject


def _without_parallel(run: Spec) -> Spec:
    """How many rows run at a time is no part of what a case promises."""
    return {key: value for key, value in run.items() if key != "parallel"}


class Inputs:
    """The digests of the input files of one lane's cases. It reads each file once."""

    def __init__(self, project: Project, lane: Lane) -> None:
        self._root, self._lane = str(project.root), lane
        self._results = f"{project.results}/"
        self._digests: dict[str, str] = {}

    def places(self, case: Case) -> Places:
        return Places.of(self._root, self._lane.folder, case.item, self._lane.variant)

    def digests(self, case: Case) -> dict[str, str]:
        """By path from the root. A file outside the project is known by its name, since its place is one machine's."""
        if case.entry_id != case.id:
            case = case._replace(item=None)  # a shared entry holds nothing that is one item's
        places = self.places(case)
        files = case_files(self._lane, case, places, {Use.ORACLE, Use.ROWS, Use.SCORER})
        if any(run.inputs for run in case.runs()):
            listed = case_files(self._lane, case, places, {Use.FIXTURE})
            files += (file for file in listed if not self._is_held_otherwise(places.name(file)))
        digests: dict[str, str] = {}
        for file in dict.fromkeys(files):
            name = places.name(file)
            if name.startswith("../"):
                name = f".../{os.path.basename(file)}"
                if name in digests:
                    name += f" ({len(digests)})"
            if file not in self._digests:
                self._digests[file] = _content_digest(Blob(file))
            digests[name] = self._digests[file]
        return digests

    def _is_held_otherwise(self, name: str) -> bool:
        """A glob of `inputs` may match the lane's spec and contract, and pins. Those may move without the case."""
        return name in (self._lane.spec_file, self._lane.contract_file) or name.startswith(self._results)

    def entry(self, case: Case, details: Details | None, row_digests: Mapping[str, str]) -> PinEntry:
        """The case's entry. Without `details` it has no verdict, and is written as unpinned."""
        digest = spec_digest(self._lane, case)
        inputs = self.digests(case)
        if case.entry_id == case.id:
            inputs |= row_digests
        if case.golden and details is not None:
            kept = details if case.golden.frozen else {}
            details = {"golden": case.golden.file, **kept}
        pinned = details is not None
        return PinEntry(case.entry_id, case.check, case.invariant, pinned, digest, inputs, dict(details or {}))


def rows_digest(file: str, places: Places) -> str:
    """The digest of rows that a run wrote. Line ends don't count, nor do the folders that differ between executions."""
    import hashlib

    folders = {
        path: f"${name}" for name, path in places.variables.items() if name.startswith(("LANE_OUT", "LANE_ROOT"))
    }
    longest_first = sorted(folders, key=len, reverse=True)
    digest = hashlib.sha256()
    with open(file, "rb") as lines:
        for line in lines:
            for folder in longest_first:
                line = line.replace(os.fsencode(folder), folders[folder].encode())
            digest.update(line.replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def _content_digest(blob: Blob) -> str:
    """The digest of a file's text view, if it is text, so that a checkout with other line ends has the same inputs."""
    if blob.size > MAX_VIEW_BYTES:
        return blob.sha256()
    try:
        text = text_of(blob.read())
    except DecodeError:
        return blob.sha256()
    if "\0" in text:
        return blob.sha256()
    return sha256(text.encode())


def changed_inputs(entry: PinEntry, now: Mapping[str, str]) -> list[str]:
    """The names whose digests differ. Rows that a run made count only if both sides have them.

    An entry from before 0.3 lacks those, and so does `now` until the run has been executed.
    """
    changed = [name for name in sorted({*entry.inputs, *now}) if entry.inputs.get(name) != now.get(name)]
    return [name for name in changed if not in_lane_out(name) or (name in entry.inputs and name in now)]
