"""Where a lane's pins lie: one for each variant, or a single one."""

from pathlib import Path
from typing import NamedTuple

from lanerunner.files.globs import escape
from lanerunner.model import Lane, Project
from lanerunner.pins.store import PinStore


class MisplacedPin(NamedTuple):
    """A pin under a variant that its lane doesn't have, or without one in a lane that has them."""

    store: PinStore
    destination: PinStore | None
    """The place that it moves to; None if it is to go."""

    def __str__(self) -> str:
        if self.destination:
            return f"{self.store.pin_file} becomes {self.destination.pin_file}"
        return f"{self.store.pin_file} goes: it belongs to no variant of the lane"


def store_of(project: Project, lane: Lane) -> PinStore:
    """The store of the chosen variant. Until `pin` has moved it, a pin from before the variants changed stands in."""
    store = PinStore(project, lane.name, lane.variant)
    if store.is_pin or lane.variant != _first(lane.variants):
        return store
    former = None
    if not lane.variants and store.record:
        former = _first(store.record.variants)
    if former == lane.variant:
        return store
    predecessor = PinStore(project, lane.name, former)
    if predecessor.is_pin:
        return predecessor
    return store


def existing_stores(project: Project, lane_name: str) -> list[PinStore]:
    """Every pin that lies under this lane's name, whatever its spec says now."""
    paths = Path(project.root, project.results).glob(f"{escape(lane_name)}@*.json")
    variants = [None, *sorted(path.stem.partition("@")[2] for path in paths)]
    stores = [PinStore(project, lane_name, variant) for variant in variants]
    return [store for store in stores if store.is_pin]


def places_of(project: Project, lane_name: str) -> list[str]:
    """The files and folders under results/ that hold all of a lane's pins."""
    stores = [PinStore(project, lane_name), *existing_stores(project, lane_name)]
    return list(dict.fromkeys(place for store in stores for place in (store.pin_file, store.folder)))


def misplaced_pins(store: PinStore, lane: Lane) -> list[MisplacedPin]:
    if not lane.variants and not any(record.variants for record in store.readable_records):
        return []
    project = store.project
    first = _first(lane.variants)
    in_use = store_of(project, lane._replace(variant=first))
    misplaced = []
    for existing in existing_stores(project, lane.name):
        if existing.variant in (lane.variants or (None,)):
            continue
        destination = None
        if existing.variant == in_use.variant:
            destination = PinStore(project, lane.name, first)
        misplaced.append(MisplacedPin(existing, destination))
    return misplaced


def _first(variants: tuple[str, ...]) -> str | None:
    return variants[0] if variants else None
