"""The pin file: what it holds, and its bytes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from lanerunner.data.formats.canonical import canonical
from lanerunner.data.formats.decode import DecodeError, text_of
from lanerunner.data.formats.json import parse_json
from lanerunner.errors import LanerunnerError
from lanerunner.model import CaseId

VERSION = 1
RULES = "0.3"
"""The release that last made verdicts stricter. A lane that was frozen before it may gain the keys that undo that."""
_STATUS = {True: "pass", False: "unpinned"}

_PIN_FIELDS = {"lane": str, "meta": dict, "frozen": bool, "contract_sha256": str, "cases": list}
_ENTRY_FIELDS = {"case_id": str, "check": str, "status": str, "spec_sha256": str, "inputs": dict, "details": dict}


class DamagedPin(LanerunnerError):
    """A pin, or a file beside it, that doesn't parse. `pin --reason` may replace it."""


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
        if not self.pinned:
            return None
        return self.details.get("sha256")

    @property
    def size(self) -> int | None:
        size = self.details.get("bytes")
        if type(size) is int:
            return size
        return None

    def migrates(self, old: "PinEntry") -> bool:
        """Whether this entry pins the same animation that release 0.2 pinned in `old`, by its pixels alone."""
        return old.digest is not None and old.digest == self.details.get("sha256_in_0_2")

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
    frozen_under: str | None = None
    """The RULES at the time of freezing. Releases before 0.3 wrote none."""

    @property
    def frozen_before_0_3(self) -> bool:
        return self.frozen and self.frozen_under is None

    def to_bytes(self) -> bytes:
        head = {field: getattr(self, field) for field in ("lane", "meta", "frozen", "contract_sha256")}
        if self.frozen and self.frozen_under:
            head["frozen_under"] = self.frozen_under
        cases = _folded(self.entries[name] for name in sorted(self.entries))
        return canonical({"version": VERSION, **head, "cases": cases})

    def digest_of(self, case_id: str) -> str | None:
        """The digest of the case's output, if one is pinned."""
        entry = self.entries.get(case_id)
        return entry.digest if entry else None


def parse_pin(data: bytes, file: str) -> Pin:
    try:
        pin = parse_json(text_of(data), limit_depth=False)
    except DecodeError as error:
        if re.search(rb"(?m)^<{7}", data):
            raise DamagedPin(f"{file} has a merge conflict") from None
        raise DamagedPin(f"{file} does not parse: {error}") from None
    version = None
    if isinstance(pin, dict):
        version = pin.get("version")
    if type(version) is int and version > VERSION:
        raise NewerPin(f"{file} has format version {version}, and this lanerunner reads up to {VERSION}; upgrade it")
    if type(version) is not int or version != VERSION:
        raise DamagedPin(f"{file} is not a pin: it has no `version`")
    _require(pin, _PIN_FIELDS, file)
    entries: dict[str, PinEntry] = {}
    for number, written in enumerate(pin["cases"], 1):
        for entry in _unfolded(written, f"entry {number} of {file}"):
            if entries.setdefault(entry.case_id, entry) is not entry:
                raise DamagedPin(f"{file} has two entries for {entry.case_id}")
    return Pin(pin["lane"], pin["meta"], pin["frozen"], pin["contract_sha256"], entries, pin.get("frozen_under"))


def _folded(entries: Iterable[PinEntry]) -> list[dict[str, Any]]:
    """The entries as they are written. The items of a case with goldens are one, with what each has of its own."""
    written = []
    shared: dict[str, dict[str, Any]] = {}
    for entry in entries:
        data = entry.as_data()
        name, item = CaseId.parse(entry.case_id)
        if item is None or "golden" not in entry.details:
            written.append(data)
            continue
        data["case_id"] = name
        if name not in shared:
            shared[name] = {**data, "items": {}}
            written.append(shared[name])
        shared[name]["items"][item] = {key: value for key, value in data.items() if value != shared[name][key]}
    return written


def _unfolded(written: Any, where: str) -> Iterator[PinEntry]:
    entry = _entry(written, where)
    if "items" not in written:
        yield entry
        return
    _require(written, {"items": dict}, where)
    _require(written["items"], dict.fromkeys(written["items"], dict), where)
    for item, own in written["items"].items():
        yield _entry({**written, **own, "case_id": str(CaseId(entry.case_id, item))}, where)


def _entry(entry: Any, where: str) -> PinEntry:
    _require(entry, _ENTRY_FIELDS, where)
    if entry["status"] not in _STATUS.values() or not isinstance(entry["details"].get("sha256", ""), str):
        raise DamagedPin(f"{where} has a status or digest that no pin holds")
    reason = entry.get("reason")
    if reason is not None:
        reason = str(reason)
    return PinEntry(
        entry["case_id"],
        entry["check"],
        entry.get("invariant"),
        entry["status"] == _STATUS[True],
        entry["spec_sha256"],
        entry["inputs"],
        entry["details"],
        reason,
    )


def _require(value: Any, fields: Mapping[str, type], where: str) -> None:
    for field, kind in fields.items():
        if not isinstance(value, dict) or not isinstance(value.get(field), kind):
            raise DamagedPin(f"{where} has no valid `{field}`")
