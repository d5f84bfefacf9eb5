"""`results/<lane>/lane.json`: the lane's keys that decide whether it runs, what guards it, and what is waived."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from lanerunner.data.formats.canonical import canonical
from lanerunner.lane import EMPTY
from lanerunner.model import Lane, Waiver
from lanerunner.pins.format import VERSION
from lanerunner.pins.json_files import versioned_fields

MARKS = ("opt_in", "waivers")
_NAME_LISTS = ("paths", "variants", "secrets", "controls")


class LaneRecord(NamedTuple):
    opt_in: bool = False
    requires: Mapping[str, tuple[str, ...]] = EMPTY
    """By kind: `env`, `commands` and `files`."""
    paths: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    controls: tuple[str, ...] = ()
    waivers: Mapping[str, Waiver] = EMPTY
    """By the case's id as it is written, so one serves all items of a `for_each`."""
    reason: str | None = None
    """Why the lane was last weakened, or a pinned case waived."""

    def to_bytes(self) -> bytes:
        lists = {name: list(getattr(self, name)) for name in _NAME_LISTS}
        requires = {kind: list(names) for kind, names in self.requires.items()}
        waivers = {name: waiver.as_data() for name, waiver in self.waivers.items()}
        return canonical({"version": VERSION, **self._asdict(), **lists, "requires": requires, "waivers": waivers})


def record_of(lane: Lane) -> LaneRecord:
    waivers = [(case.written_id, case.waiver) for case in lane.cases if case.waiver]
    waivers.sort(key=lambda one: one[1].until)  # the rows of a table may differ; the latest day counts
    requires = {}
    if lane.requires:
        requires = lane.requires._asdict()
    return LaneRecord(
        lane.opt_in,
        {kind: _sorted(names) for kind, names in requires.items() if names},
        _sorted(lane.paths),
        lane.variants,
        _sorted(lane.secrets),
        _sorted([control.id for control in lane.controls]),
        dict(waivers),
    )


def _sorted(names: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names)))


def parse_record(data: bytes, file: str) -> LaneRecord:
    with versioned_fields(data, file, "opt_in") as fields:
        if type(fields["opt_in"]) is not bool or not isinstance(fields["reason"], str | None):
            raise ValueError("`opt_in` or `reason` has the wrong type")
        return LaneRecord(
            opt_in=fields["opt_in"],
            requires={kind: _texts(names) for kind, names in fields["requires"].items()},
            paths=_texts(fields["paths"]),
            variants=_texts(fields["variants"]),
            secrets=_texts(fields["secrets"]),
            controls=_texts(fields["controls"]),
            waivers={name: _waiver(waiver) for name, waiver in fields["waivers"].items()},
            reason=fields["reason"],
        )


def _waiver(fields: Mapping[str, Any]) -> Waiver:
    reason, until = _texts([fields["reason"], fields["until"]])
    return Waiver(reason, until, _texts(fields.get("items", [])))


def _texts(value: Any) -> tuple[str, ...]:
    if type(value) is not list or not all(type(text) is str for text in value):
        raise ValueError("a value that should be text is not")
    return tuple(value)


def weakenings(old: LaneRecord, new: LaneRecord) -> Iterator[str]:
    """The changes after which the lane runs less often, or is guarded less."""
    if new.opt_in and not old.opt_in:
        yield "opt_in added"
    yield from (f"requires added: {name}" for name in _requirements(new) if name not in _requirements(old))
    for key, was, now in (("paths", old.paths, new.paths), ("variants", old.variants, new.variants)):
        if was != now:
            yield f"{key} changed: {', '.join(was) or 'none'} -> {', '.join(now) or 'none'}"
    yield from (f"secret removed: {name}" for name in old.secrets if name not in new.secrets)
    yield from (f"control removed: {name}" for name in old.controls if name not in new.controls)


def strengthenings(old: LaneRecord, new: LaneRecord) -> Iterator[str]:
    if old.opt_in and not new.opt_in:
        yield "opt_in removed"
    yield from (f"requires removed: {name}" for name in _requirements(old) if name not in _requirements(new))
    yield from (f"secret added: {name}" for name in new.secrets if name not in old.secrets)
    yield from (f"control added: {name}" for name in new.controls if name not in old.controls)


def _requirements(record: LaneRecord) -> list[str]:
    return [f"{kind} {name}" for kind, names in sorted(record.requires.items()) for name in names]
