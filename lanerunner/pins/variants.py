"""Where a lane's pins lie: one for each variant, or a single one."""

from pathlib import Path
from typing import NamedTuple

from lanerunner.files.globs import escape
from lanerunner.model import Lane, Project
from lanerunner.pins.store import PinStore


class Stray(NamedTuple):
    """A pin under a variant that its lane doesn't have, or without one in a lane that has them."""

    store: PinStore
    heir: PinStore | None
    """The place that it moves to; None if it is to go."""

    def __str__(self) -> str:
        if self.heir:
            return f"{self.store.pin_file} becomes {self.heir.pin_file}"
        return f"{self.store.pin_file} goes: it belongs to no variant of the lane"


def store_of(project: Project, lane: Lane) -> PinStore:
    """The store of the chosen variant. Until `pin` has moved it, a pin from before the variants changed stands in."""
    store = PinStore(project, lane.name, lane.variant)
    if store.is_pin or lane.variant != _first(lane.variants):
        return store
    former = None if lane.variants else _first(store.record.variants) if store.record else None
    predecessor = store if former == lane.variant else PinStore(project, lane.name, former)
    return predecessor if predecessor.is_pin else store


def existing_stores(project: Project, lane_name: str) -> list[PinStore]:
    """Every pin that lies under this lane's name, whatever its spec says now."""
    paths = Path(project.root, project.results).glob(f"{escape(lane_name)}@*.json")
    variants = [None, *sorted(path.stem.partition("@")[2] for path in paths)]
    return [store for variant in variants if (store := PinStore(project, lane_name, variant)).is_pin]


def places_of(project: Project, lane_name: str) -> list[str]:
    """The files and folders under results/ that hold all of a lane's pins."""
    stores = [PinStore(project, lane_name), *existing_stores(project, lane_name)]
    return list(dict.fromkeys(place for store in stores for place in (store.pin_file, store.folder)))


def strays_of(store: PinStore, lane: Lane) -> list[Stray]:
    if not lane.variants and not any(record.variants for record in store.readable_records):
        return []
    project, first = store.project, _first(lane.variants)
    in_use = store_of(project, lane._replace(variant=first))
    return [
        Stray(one, PinStore(project, lane.name, first) if one.variant == in_use.variant else None)
        for one in existing_stores(project, lane.name)
        if one.variant not in (lane.variants or (None,))
    ]


def _first(variants: tuple[str, ...]) -> str | None:
    return variants[0] if variants else None
