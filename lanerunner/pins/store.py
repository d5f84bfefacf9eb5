"""One lane's files under results/."""

import os
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from lanerunner.data.formats.canonical import canonical
from lanerunner.data.formats.decode import text_of
from lanerunner.data.formats.json import parse_json
from lanerunner.data.views.contents import SUFFIX, Part, unpacked
from lanerunner.errors import LanerunnerError, explain
from lanerunner.files.blob import sha256
from lanerunner.files.disk import slug
from lanerunner.model import Project
from lanerunner.pins import lane_record, score_record
from lanerunner.pins.conflicts import sides_of
from lanerunner.pins.format import DamagedPin, NewerPin, Pin, PinEntry, parse_pin
from lanerunner.pins.json_files import JsonFile, Origin, origin_of, versioned_fields
from lanerunner.pins.lane_record import LaneRecord, parse_record
from lanerunner.pins.score_record import CaseScores, parse_scores

NOT_STORED = b'{"stored": false}\n'
"""Stands in the place of an output's parts where `pin` left the output out, so that `verify` doesn't miss it."""
_NAMED_CONFLICTS = 5
"""A next step names so many cases in conflict; for more, it names their lane."""
_PIN_MARKS = (("contract_sha256", "frozen"), ("spec_sha256", "case_id"))


class DamagedReference(LanerunnerError):
    pass


class PinStore:
    """Reads each file once. Paths are from the root."""

    def __init__(self, project: Project, lane: str, variant: str | None = None) -> None:
        self.project, self.lane, self.variant = project, lane, variant
        self.name = f"{lane}@{variant}" if variant else lane
        self.folder = f"{project.results}/{self.name}"
        self.pin_file = f"{self.folder}.json"
        self.outputs_folder = f"{self.folder}/outputs"
        self.reference_file = f"{self.folder}/reference.json"
        self.removed_file = f"{self.folder}/removed.json"
        self.scores_file = f"{self.folder}/scores.json"
        self.lane_file = f"{project.results}/{lane}/lane.json"
        """All variants share it."""

    @staticmethod
    def named(project: Project, name: str) -> "PinStore":
        """The store whose `name` this is."""
        lane, _, variant = name.partition("@")
        return PinStore(project, lane, variant or None)

    def read(self, file: str) -> bytes | None:
        """The bytes of a file; None unless a regular file is there."""
        path = f"{self.project.root}/{file}"
        try:
            with open(path, "rb", 0, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as stream:
                return stream.read() or b""
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None
        except OSError as error:
            raise LanerunnerError(f"can't read {explain(error, file)}") from None

    @cached_property
    def _pin(self) -> JsonFile[Pin]:
        data = self.read(self.pin_file)
        return JsonFile(self.pin_file, data, parse_pin, _PIN_MARKS, lambda: bool(self.readable_records))

    @cached_property
    def _record(self) -> JsonFile[LaneRecord]:
        return JsonFile(self.lane_file, self.read(self.lane_file), parse_record, [lane_record.MARKS])

    @cached_property
    def _scores(self) -> JsonFile[dict[str, CaseScores]]:
        return JsonFile(self.scores_file, self.read(self.scores_file), parse_scores, [score_record.MARKS])

    @property
    def pin(self) -> Pin | None:
        """None if there is none, or if it has a `fault`. JSON of the user's own in its place is no pin."""
        return self._pin.content

    @property
    def entries(self) -> Mapping[str, PinEntry]:
        """After a merge conflict, those that merged cleanly."""
        if not self.merged:
            return {}
        return self.merged.entries

    @cached_property
    def merged(self) -> Pin | None:
        """The pin; after a merge conflict, our side without the entries that are in conflict."""
        if not self.has_conflict:
            return self.pin
        ours, theirs = self.readable_pins
        entries = {name: entry for name, entry in ours.entries.items() if name not in self.in_conflict}
        return ours._replace(entries=entries, frozen=ours.frozen or theirs.frozen)

    @property
    def has_conflict(self) -> bool:
        """Whether the pin's fault is a merge conflict of which both sides can be read."""
        return len(self.readable_pins) == 2

    @cached_property
    def in_conflict(self) -> frozenset[str]:
        """The ids whose entries differ between the sides of a merge conflict."""
        if not self.has_conflict:
            return frozenset()
        ours, theirs = (pin.entries for pin in self.readable_pins)
        return frozenset(name for name in (*ours, *theirs) if ours.get(name) != theirs.get(name))

    def fault_of(self, case_id: str) -> DamagedPin | NewerPin | None:
        """The pin's fault, if it keeps this case's entry from being read."""
        if self.has_conflict and case_id not in self.in_conflict:
            return None
        return self.fault

    @property
    def fault(self) -> DamagedPin | NewerPin | None:
        return self._pin.fault

    @property
    def is_pin(self) -> bool:
        """Whether the file is recognisably a pin, even a damaged one."""
        return bool(self._pin.data) and self.owns(self.pin_file)

    def _pin_command(self, *names: str) -> str:
        """A `pin` for this store's variant, which need not be the one that the user chose."""
        return self.project._replace(variant=self.variant or self.project.variant).advised("pin", *names)

    @property
    def remedy(self) -> str | None:
        """The next step for a damaged pin."""
        if not isinstance(self.fault, DamagedPin):
            return None
        if not self.owns(self.pin_file):
            return f"restore {self.pin_file} from git; if it is a file of your own, move it away"
        pin = self._pin_command(self.lane)
        if 0 < len(self.in_conflict) <= _NAMED_CONFLICTS:
            pin = self._pin_command(*(f"{self.lane}:{name}" for name in sorted(self.in_conflict)))
        if len(sides_of(self._pin.data or b"")) > 1:
            return f'{pin} --dry-run shows what moves against each side; then {pin} --reason "why"'
        return f'restore {self.pin_file} from git, or replace it: {pin} --reason "why"'

    @property
    def sha256(self) -> str | None:
        if self._pin.data is None or self._pin.origin is Origin.USERS:
            return None
        return sha256(self._pin.data)

    @property
    def readable_pins(self) -> list[Pin]:
        """The pin, or else those sides of its merge conflict that parse."""
        return self._pin.readable

    @property
    def record(self) -> LaneRecord | None:
        """What lane.json holds. None if it has a `record_fault`, or if the pin is from before there was one."""
        return self._record.content

    @property
    def record_fault(self) -> DamagedPin | NewerPin | None:
        return self._record.fault

    @property
    def readable_records(self) -> list[LaneRecord]:
        """The record, or else those sides of its merge conflict that parse."""
        return self._record.readable

    @cached_property
    def scores(self) -> Mapping[str, CaseScores]:
        """By case id. After a merge conflict, those on which both sides agree."""
        if not self.score_sides:
            return self._scores.content or {}
        ours, theirs = self.score_sides
        return {name: case for name, case in {**ours, **theirs}.items() if ours.get(name, case) == case}

    @property
    def score_sides(self) -> list[dict[str, CaseScores]]:
        """Both sides of a merge conflict in the scores, if there is one and both can be read."""
        if len(self._scores.readable) == 2:
            return self._scores.readable
        return []

    def scores_fault_of(self, case_id: str) -> DamagedPin | NewerPin | None:
        """The fault of the scores, if it keeps this case's from being read."""
        if self.score_sides and (case_id in self.scores or case_id not in self.score_sides[0]):
            return None
        return self.scores_fault

    def rows_digest(self, case_id: str) -> str:
        """A digest of the pinned outcomes of a case's rows."""
        digest = self.merged and self.merged.digest_of(case_id)
        return digest or sha256(canonical(dict(self.scores.get(case_id, CaseScores()).row_passes)))

    @property
    def scores_fault(self) -> DamagedPin | NewerPin | None:
        return self._scores.fault

    @property
    def scores_remedy(self) -> str:
        if not self.owns(self.scores_file):
            return f"restore {self.scores_file} from git; if it is a file of your own, move it away"
        pin = self._pin_command(self.lane)
        return f'restore it from git, or record the scores again: {pin} --reason "why"'

    def owns(self, file: str) -> bool:
        """Whether `pin` may replace or delete what this file of the store holds."""
        if file == self.pin_file:
            return self._pin.origin is Origin.OURS
        if file == self.lane_file:
            return self._record.origin is Origin.OURS
        if file == self.scores_file:
            return self._scores.origin is Origin.OURS
        if file == self.reference_file:
            return self._reference_origin is Origin.OURS
        return file != self.removed_file or self._removals is not None

    def output_file(self, case_id: str) -> str:
        return f"{self.outputs_folder}/{slug(case_id)}"

    def output(self, case_id: str, digest: str) -> bytes | None:
        """The stored bytes, only if they are the ones behind this digest."""
        data = self.read(self.output_file(case_id))
        if data is None or sha256(data) != digest:
            return None
        return data

    def parts(self, case_id: str) -> list[Part]:
        """The files, members or image behind the stored output. A pin may have none."""
        return unpacked(self.read(self.output_file(case_id) + SUFFIX))

    def stored_files(self, case_ids: Iterable[str] = ()) -> list[str]:
        """The regular files named for one of these cases, or for one that was pinned. Any other is the user's."""
        try:
            with os.scandir(f"{self.project.root}/{self.outputs_folder}") as entries:
                names = sorted(entry.name for entry in entries if entry.is_file(follow_symlinks=False))
        except (FileNotFoundError, NotADirectoryError):
            return []
        stems = {name.removesuffix(SUFFIX) for name in names}
        others = {stem for stem in stems if not _is_own_slug(stem)}
        if others:
            pinned = (name for pin in self.readable_pins for name in pin.entries)
            others.difference_update(map(slug, (*case_ids, *pinned, *self.removals())))
        return [f"{self.outputs_folder}/{name}" for name in names if name.removesuffix(SUFFIX) not in others]

    @cached_property
    def _reference_origin(self) -> Origin:
        data = self.read(self.reference_file)
        entries = (entry for pin in self.readable_pins for entry in pin.entries.values())
        budgets = any(entry.check == "budget" and entry.pinned for entry in entries)
        origin = origin_of(data or b"", [("measurement", "calibration")], written_before=budgets)
        if budgets or origin is Origin.OURS:
            return origin
        return Origin.USERS

    @cached_property
    def references(self) -> Mapping[str, Any]:
        """By case id, as stored. Raises DamagedReference."""
        data = self.read(self.reference_file)
        if data is None:
            return {}
        from lanerunner.budget.records import Reference

        try:
            with versioned_fields(data, self.reference_file, "cases") as fields:
                cases: dict[str, Any] = fields["cases"]
                for stored in cases.values():
                    Reference.from_data(stored)
        except (DamagedPin, NewerPin) as fault:
            if self._reference_origin is Origin.USERS:
                return {}
            measure = f"{self._pin_command(self.lane)} --reference"
            raise DamagedReference(f"{fault}; restore it from git, or measure it again: {measure}") from None
        return cases

    @cached_property
    def _removals(self) -> dict[str, str] | None:
        """Reads why each removed case went. None unless the file lies beside a pin and is as `pin` writes it."""
        data = self.read(self.removed_file)
        if data is None:
            return {}
        removals: dict[str, str] = {}
        sides = sides_of(data)
        for side in sides:
            try:
                reasons = parse_json(text_of(side))
            except ValueError:
                return None
            if not isinstance(reasons, dict) or set(map(type, reasons.values())) != {str}:
                return None
            removals |= reasons
        is_as_written = len(sides) > 1 or canonical(removals) == data
        if self.sha256 and is_as_written:
            return removals
        return None

    def removals(self) -> dict[str, str]:
        """Why each case that went was taken out."""
        return self._removals or {}


def _is_own_slug(name: str) -> bool:
    """Whether a stored file's name holds a case id and that id's own digest, which no other program would write."""
    return slug(name.rpartition("-")[0]) == name


def pinned_lanes(project: Project, but: Collection[str] = ()) -> list[str]:
    """The lanes that have a pin, even a damaged one. The files of those in `but` aren't opened."""
    names = (path.stem for path in Path(project.root, project.results).glob("[!.]*.json"))
    stores = (PinStore.named(project, name) for name in names if name.partition("@")[0] not in but)
    return sorted({store.lane for store in stores if store.is_pin})
