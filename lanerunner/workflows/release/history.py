"""`diff`: the last run against the pins."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from lanerunner.diff.outputs import describe_bytes
from lanerunner.engine.last_run import LastRun, Remembered
from lanerunner.files.blob import sha256
from lanerunner.model import Project, Status
from lanerunner.pins.store import PinStore
from lanerunner.pins.variants import store_of
from lanerunner.views.contents import by_digest
from lanerunner.views.show import bounded
from lanerunner.workflows.secrecy import hider
from lanerunner.workflows.selection import cases_by_lane, ids_named, lanes_of, select_in

MAX_LINES = 2000


class Item(NamedTuple):
    case_id: str | None
    text: str
    lines: Sequence[str] = ()


def ids_in(ids: Collection[str], names: Sequence[str]) -> list[str]:
    """Those that any of these names stands for; "" stands for all."""
    named = {one for name in names for one in (ids_named(name, ids) if name else ids)}
    return [one for one in ids if one in named]


def last_run(project: Project, names: Sequence[str]) -> dict[str, list[Item] | None]:
    """By lane: what differed in its last run; None if it has had none."""
    wanted = cases_by_lane(project, names)
    found: dict[str, list[Item] | None] = {}
    for lane in lanes_of(project, list(wanted)):
        store, cases = store_of(project, lane), wanted.get(lane.name, [""])
        last = LastRun(project, store.name)
        results = {one.case_id: one for one in last.recall() or ()}
        select_in(project, lane, [name for name in cases if not ids_named(name, results)])  # refuses an unknown case
        chosen = [results[name] for name in ids_in(results, cases)]
        hide = hider(project, lane)
        sets = {case.id for case in lane.cases if case.subject.files}
        items = (item for one in chosen if (item := _against_pin(one, store, last, files=one.case_id in sets)))
        found[lane.name] = [item._replace(lines=list(map(hide, item.lines))) for item in items] if chosen else None
    return found


def _against_pin(result: Remembered, store: PinStore, last: LastRun, *, files: bool) -> Item | None:
    name, said = result.case_id, result.divergence.split("\n") if result.divergence else []
    pinned = store.pin and store.pin.digest_of(name)
    if not pinned or not result.sha256 or pinned == result.sha256:
        return None if result.status == Status.PASS else Item(name, str(result.status), said)
    headline = f"sha256 {pinned[:12]} is pinned, the last run gave {result.sha256[:12]}"
    old, new = store.output(name, pinned), store.read(last.output_file(name))
    if old is None or new is None or sha256(new) != result.sha256:
        return Item(name, headline, said or ["one of the two outputs is not stored, so there is no diff"])
    contents = by_digest(store.parts(name), last.parts(name))
    lines = bounded(describe_bytes(old, new, ("pinned", "now"), whole=True, files=files, contents=contents), MAX_LINES)
    return Item(name, headline, [*lines, f"both: {store.output_file(name)} {last.output_file(name)}"])
