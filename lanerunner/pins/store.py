"""One lane's files under results/."""

import os
import shlex
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from lanerunner.errors import LanerunnerError, explain
from lanerunner.files.blob import sha256
from lanerunner.files.writing import slug
from lanerunner.formats.canonical import canonical
from lanerunner.formats.decode import text_of
from lanerunner.formats.json import parse_json
from lanerunner.model import Project
from lanerunner.pins.conflicts import sides_of
from lanerunner.pins.format import DamagedPin, NewerPin, Pin, PinEntry, parse_pin
from lanerunner.pins.lane_record import MARKS, DamagedRecord, LaneRecord, parse_record
from lanerunner.pins.ownership import Origin, is_own_slug, origin_of
from lanerunner.views.contents import SUFFIX, Part, unpacked

MAX_STORED = 4 << 20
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
        self.lane_file = f"{project.results}/{lane}/lane.json"
        """All variants share it."""

    @staticmethod
    def named(project: Project, name: str) -> "PinStore":
        """The store whose `name` this is."""
        lane, _, variant = name.partition("@")
        return PinStore(project, lane, variant or None)

    def read(self, file: str) -> bytes | None:
        """None unless a regular file is there."""
        path = f"{self.project.root}/{file}"
        try:
            with open(path, "rb", 0, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as stream:
                return stream.read() or b""
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None
        except OSError as error:
            raise LanerunnerError(f"can't read {explain(error, file)}") from None

    @cached_property
    def _data(self) -> bytes | None:
        return self.read(self.pin_file)

    @cached_property
    def _parsed(self) -> tuple[Pin | DamagedPin | NewerPin | None, Origin]:
        if self._data is None:
            return None, Origin.OURS
        try:
            return parse_pin(self._data, self.pin_file), Origin.OURS
        except (DamagedPin, NewerPin) as fault:
            origin = origin_of(self._data, _PIN_MARKS, written_before=bool(self.readable_records))
            return None if origin is Origin.USERS else fault, origin

    @property
    def pin(self) -> Pin | None:
        """None if there is none, or if it has a `fault`. JSON of the user's own in its place is no pin."""
        return self._parsed[0] if isinstance(self._parsed[0], Pin) else None

    @property
    def entries(self) -> Mapping[str, PinEntry]:
        return self.pin.entries if self.pin else {}

    @property
    def fault(self) -> DamagedPin | NewerPin | None:
        return self._parsed[0] if isinstance(self._parsed[0], Exception) else None

    @property
    def is_pin(self) -> bool:
        """Whether the file is recognisably a pin, even a damaged one."""
        return bool(self._data) and self.owns(self.pin_file)

    @property
    def remedy(self) -> str | None:
        """The next step for a damaged pin."""
        if not isinstance(self.fault, DamagedPin):
            return None
        if not self.owns(self.pin_file):
            return f"restore {self.pin_file} from git; if it is a file of your own, move it away"
        pin = f"lanerunner pin {shlex.quote(self.lane)}"
        if len(sides_of(self._data or b"")) > 1:
            return f'{pin} --dry-run shows what moves against each side; then {pin} --reason "why"'
        return f'restore {self.pin_file} from git, or replace it: {pin} --reason "why"'

    @property
    def sha256(self) -> str | None:
        return None if self._data is None or self._parsed[0] is None else sha256(self._data)

    @cached_property
    def readable_pins(self) -> list[Pin]:
        """The pin, or else those sides of its merge conflict that parse."""
        pins = [self.pin] if self.pin else []
        for side in sides_of(self._data or b"") if self.fault else ():
            with suppress(DamagedPin, NewerPin):
                pins.append(parse_pin(side, self.pin_file))
        return pins

    @cached_property
    def _record(self) -> tuple[LaneRecord | DamagedRecord | NewerPin | None, Origin]:
        if (data := self.read(self.lane_file)) is None:
            return None, Origin.OURS
        try:
            return parse_record(data, self.lane_file), Origin.OURS
        except (DamagedRecord, NewerPin) as fault:
            origin = origin_of(data, [MARKS], written_before=False)
            return None if origin is Origin.USERS else fault, origin

    @property
    def record(self) -> LaneRecord | None:
        """What lane.json holds. None if it has a `record_fault`, or if the pin is from before there was one."""
        return self._record[0] if isinstance(self._record[0], LaneRecord) else None

    @property
    def record_fault(self) -> DamagedRecord | NewerPin | None:
        return self._record[0] if isinstance(self._record[0], Exception) else None

    @cached_property
    def readable_records(self) -> list[LaneRecord]:
        """The record, or else those sides of its merge conflict that parse."""
        records = [self.record] if self.record else []
        for side in sides_of(self.read(self.lane_file) or b"") if self.record_fault else ():
            with suppress(DamagedRecord, NewerPin):
                records.append(parse_record(side, self.lane_file))
        return records

    def owns(self, file: str) -> bool:
        """Whether `pin` may replace or delete what this file of the store holds."""
        if file == self.pin_file:
            return self._parsed[1] is Origin.OURS
        if file == self.lane_file:
            return self._record[1] is Origin.OURS
        if file == self.reference_file:
            return self._reference_origin is Origin.OURS
        return file != self.removed_file or self._removals is not None

    def output_file(self, case_id: str) -> str:
        return f"{self.outputs_folder}/{slug(case_id)}"

    def output(self, case_id: str, digest: str) -> bytes | None:
        """The stored bytes, only if they are the ones behind this digest."""
        data = self.read(self.output_file(case_id))
        return data if data is not None and sha256(data) == digest else None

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
        others = {stem for name in names if not is_own_slug(stem := name.removesuffix(SUFFIX))}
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
        return origin if budgets or origin is Origin.OURS else Origin.USERS

    @cached_property
    def references(self) -> Mapping[str, Any]:
        """By case id, as stored. Raises DamagedReference."""
        if (data := self.read(self.reference_file)) is None:
            return {}
        from lanerunner.timing.records import Reference

        try:
            cases: dict[str, Any] = parse_json(text_of(data))["cases"]
            for stored in cases.values():
                Reference.from_data(stored)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            if self._reference_origin is Origin.USERS:
                return {}
            raise DamagedReference(
                f"{self.reference_file} is damaged ({error}); restore it from git, "
                f"or measure it again: lanerunner pin {shlex.quote(self.lane)} --reference"
            ) from None
        return cases

    @cached_property
    def _removals(self) -> dict[str, str] | None:
        """None if the file is not as `pin` writes it, beside a pin."""
        if (data := self.read(self.removed_file)) is None:
            return {}
        removals: dict[str, str] = {}
        for side in (sides := sides_of(data)):
            try:
                reasons = parse_json(text_of(side))
            except ValueError:
                return None
            if not isinstance(reasons, dict) or set(map(type, reasons.values())) != {str}:
                return None
            removals |= reasons
        return removals if self.sha256 and (len(sides) > 1 or canonical(removals) == data) else None

    def removals(self) -> dict[str, str]:
        """Why each case that went was taken out."""
        return self._removals or {}


def pinned_lanes(project: Project, but: Collection[str] = ()) -> list[str]:
    """The lanes that have a pin, even a damaged one. The files of those in `but` aren't opened."""
    names = (path.stem for path in Path(project.root, project.results).glob("[!.]*.json"))
    stores = (PinStore.named(project, name) for name in names if name.partition("@")[0] not in but)
    return sorted({store.lane for store in stores if store.is_pin})
