"""One lane's files under results/."""

import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from lanerunner.errors import LanerunnerError, explain
from lanerunner.files.blob import sha256
from lanerunner.files.writing import slug
from lanerunner.formats.decode import parse_json, text_of
from lanerunner.model import Project
from lanerunner.pins.format import DamagedPin, NewerPin, Pin, parse_pin
from lanerunner.timing.records import Reference

MAX_STORED = 4 << 20
_SLUG = r"[a-z0-9_-]{1,60}-[0-9a-f]{8}"


class DamagedReference(LanerunnerError):
    pass


class PinStore:
    """Reads each file once. Paths are from the root."""

    def __init__(self, project: Project, lane: str) -> None:
        self.project, self.lane = project, lane
        self.folder = f"{project.results}/{lane}"
        self.pin_file = f"{self.folder}.json"
        self.outputs_folder = f"{self.folder}/outputs"
        self.reference_file = f"{self.folder}/reference.json"
        self.removed_file = f"{self.folder}/removed.json"

    def read(self, file: str) -> bytes | None:
        try:
            with open(f"{self.project.root}/{file}", "rb") as stream:
                return stream.read()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise LanerunnerError(f"can't read {explain(error, file)}") from None

    @cached_property
    def _data(self) -> bytes | None:
        return self.read(self.pin_file)

    @cached_property
    def _parsed(self) -> Pin | DamagedPin | NewerPin | None:
        try:
            return None if self._data is None else parse_pin(self._data, self.pin_file)
        except (DamagedPin, NewerPin) as fault:
            return fault

    @property
    def pin(self) -> Pin | None:
        """None if there is none, or if it has a `fault`."""
        return self._parsed if isinstance(self._parsed, Pin) else None

    @property
    def fault(self) -> DamagedPin | NewerPin | None:
        return self._parsed if isinstance(self._parsed, Exception) else None

    @property
    def remedy(self) -> str | None:
        """The next step for a damaged pin."""
        if isinstance(self.fault, DamagedPin):
            return f'restore {self.pin_file} from git, or replace it: lanerunner pin {self.lane} --reason "why"'
        return None

    @property
    def sha256(self) -> str | None:
        return None if self._data is None else sha256(self._data)

    def output_file(self, case_id: str) -> str:
        return f"{self.outputs_folder}/{slug(case_id)}"

    def output(self, case_id: str, digest: str) -> bytes | None:
        """The stored bytes, only if they are the ones behind this digest."""
        data = self.read(self.output_file(case_id))
        return data if data is not None and sha256(data) == digest else None

    def stored_files(self) -> list[str]:
        """Only files with a name that `output_file` gives; any other is the user's."""
        try:
            names = os.listdir(f"{self.project.root}/{self.outputs_folder}")
        except (FileNotFoundError, NotADirectoryError):
            return []
        return [f"{self.outputs_folder}/{name}" for name in sorted(names) if re.fullmatch(_SLUG, name)]

    @cached_property
    def references(self) -> Mapping[str, Any]:
        """By case id, as stored. Raises DamagedReference."""
        data = self.read(self.reference_file)
        try:
            cases: dict[str, Any] = {} if data is None else parse_json(text_of(data))["cases"]
            for stored in cases.values():
                Reference.from_data(stored)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise DamagedReference(
                f"{self.reference_file} is damaged ({error}); restore it from git, "
                f"or measure it again: lanerunner pin {self.lane} --reference"
            ) from None
        return cases

    def removals(self) -> dict[str, str]:
        """Why each case that went was taken out."""
        try:
            reasons = parse_json(text_of(self.read(self.removed_file) or b"{}"))
        except ValueError:
            return {}
        return reasons if isinstance(reasons, dict) else {}


def pinned_lanes(project: Project) -> list[str]:
    return sorted(path.stem for path in Path(project.root, project.results).glob("[!.]*.json") if not path.is_dir())
