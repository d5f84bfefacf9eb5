"""The pin file: what it holds, and its bytes."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from lanerunner.errors import LanerunnerError
from lanerunner.formats.canonical import canonical
from lanerunner.formats.decode import DecodeError, text_of
from lanerunner.formats.json import parse_json

VERSION = 1
_STATUS = {True: "pass", False: "unpinned"}

_PIN_FIELDS = {"lane": str, "meta": dict, "frozen": bool, "contract_sha256": str, "cases": list}
_ENTRY_FIELDS = {"case_id": str, "check": str, "status": str, "spec_sha256": str, "inputs": dict, "details": dict}


class DamagedPin(LanerunnerError):
    """A pin that doesn't parse. `pin --reason` may replace it."""


class NewerPin(LanerunnerError):
    """A pin that a later lanerunner wrote. Nothing may replace it."""


class PinEntry(NamedTuple):
    case_id: str
    check: str
    invariant: str | None
    pinned: bool
    """False if the case had no verdict. Then the entry promises nothing."""
    spec_sha256: str
    inputs: Mapping[str, str]
    details: Mapping[str, Any]
    """Only the case's check reads them, but for the digest and size of its output."""
    reason: str | None = None

    @property
    def digest(self) -> str | None:
        return self.details.get("sha256") if self.pinned else None

    @property
    def size(self) -> int | None:
        return size if type(size := self.details.get("bytes")) is int else None

    def without_verdict(self, spec_sha256: str) -> "PinEntry":
        return self._replace(pinned=False, spec_sha256=spec_sha256, inputs={}, details={})

    def as_data(self) -> dict[str, Any]:
        fields = self._asdict()
        return {"status": _STATUS[fields.pop("pinned")], "divergence": None, **fields}


class Pin(NamedTuple):
    lane: str
    meta: Mapping[str, Any]
    frozen: bool
    contract_sha256: str
    entries: Mapping[str, PinEntry]

    def to_bytes(self) -> bytes:
        head = {field: getattr(self, field) for field in ("lane", "meta", "frozen", "contract_sha256")}
        cases = [self.entries[name].as_data() for name in sorted(self.entries)]
        return canonical({"version": VERSION, **head, "cases": cases})

    def digest_of(self, case_id: str) -> str | None:
        """The digest of the case's output, if one is pinned."""
        entry = self.entries.get(case_id)
        return entry.digest if entry else None


def parse_pin(data: bytes, file: str) -> Pin:
    try:
        pin = parse_json(text_of(data), limit_depth=False)
    except DecodeError as error:
        fault = "has a merge conflict" if re.search(rb"(?m)^<{7}", data) else f"does not parse: {error}"
        raise DamagedPin(f"{file} {fault}") from None
    version = pin.get("version") if isinstance(pin, dict) else None
    if type(version) is int and version > VERSION:
        raise NewerPin(f"{file} has format version {version}, and this lanerunner reads up to {VERSION}; upgrade it")
    if type(version) is not int or version != VERSION:
        raise DamagedPin(f"{file} is not a pin: it has no `version`")
    _require(pin, _PIN_FIELDS, file)
    entries: dict[str, PinEntry] = {}
    for number, written in enumerate(pin["cases"], 1):
        entry = _entry(written, f"entry {number} of {file}")
        if entries.setdefault(entry.case_id, entry) is not entry:
            raise DamagedPin(f"{file} has two entries for {entry.case_id}")
    return Pin(pin["lane"], pin["meta"], pin["frozen"], pin["contract_sha256"], entries)


def _entry(entry: Any, where: str) -> PinEntry:
    _require(entry, _ENTRY_FIELDS, where)
    if entry["status"] not in _STATUS.values() or not isinstance(entry["details"].get("sha256", ""), str):
        raise DamagedPin(f"{where} has a status or digest that no pin holds")
    return PinEntry(
        entry["case_id"],
        entry["check"],
        entry.get("invariant"),
        entry["status"] == _STATUS[True],
        entry["spec_sha256"],
        entry["inputs"],
        entry["details"],
        None if entry.get("reason") is None else str(entry["reason"]),
    )


def _require(value: Any, fields: Mapping[str, type], where: str) -> None:
    for field, kind in fields.items():
        if not isinstance(value, dict) or not isinstance(value.get(field), kind):
            raise DamagedPin(f"{where} has no valid `{field}`")
