"""Holds pinned cases to their entries: a case that was edited, or whose inputs changed, is a problem."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, combinations, islice
from typing import NamedTuple

from lanerunner.checks.registry import check_named
from lanerunner.data.formats.canonical import canonical
from lanerunner.data.views.show import bounded
from lanerunner.errors import NoVerdict, explain
from lanerunner.files.blob import sha256
from lanerunner.files.places import Places
from lanerunner.lane import EMPTY, Role, in_lane_out
from lanerunner.model import Case, Lane, Location, Problem, Project, Spec
from lanerunner.next_steps import Invocation
from lanerunner.pins.entries import Inputs, changed_inputs, entry_of, spec_digest, written_form
from lanerunner.pins.format import Pin, PinEntry
from lanerunner.pins.store import PinStore

_MOST_COMBINATIONS = 4096


def pin_command(project: Project, lane: Lane) -> str:
    return Invocation(project.typed_root, lane.variant or project.variant).advised("pin", lane.name)


def undo_step(project: Project, lane: Lane, pin: Pin | None, options: str = ' --reason "why"') -> str:
    """The next step for any difference between a lane and its pin."""
    if pin and pin.frozen:
        return "undo it: the lane is frozen, and is never pinned again"
    return f"undo it; if it is meant, {pin_command(project, lane)}{options}"


class Difference(NamedTuple):
    """One way in which a case differs from its entry."""

    case: Case
    what: str
    """The rest of a sentence that starts with the case."""
    next_step: str


def differences(
    store: PinStore,
    lane: Lane,
    cases: Iterable[Case],
    row_digests: Mapping[str, Mapping[str, str]] = EMPTY,
    skipped: Collection[str] = (),
) -> Iterator[Difference]:
    """How those of these cases that are pinned differ from their entries.

    `row_digests` has, by case, those of the rows that runs made. A `skipped` case may lack its inputs.
    """
    pin = store.merged
    if pin is None:
        return
    inputs = Inputs(store.project, lane)
    undo = undo_step(store.project, lane, pin)
    for case in cases:
        entry = entry_of(pin.entries, case)
        if entry is None or not entry.pinned:
            continue
        if entry.spec_sha256 != spec_digest(lane, case):
            step = _step_for_edit(store.project, pin, entry, lane, case)
            yield Difference(case, "or its run changed since it was pinned", step)
        elif case.golden and entry.digest and entry.digest != _golden_digest(store, case):
            yield Difference(case, f"has a golden, {case.golden.path}, which is not the pinned one", undo)
        try:
            now = {**inputs.digests(case), **row_digests.get(case.id, EMPTY)}
        except OSError as error:
            cause = explain(error, inputs.places(case).name(error.filename or "."))
            yield Difference(case, f"can't be held to its pin: can't read {cause}", "make it readable")
            continue
        if now != entry.inputs:
            may_lack: Collection[str] = entry.inputs
            if case.id not in skipped:
                may_lack = _rows_that_needs_may_write(case, inputs.places(case))
            yield from (Difference(case, what, undo) for what in _input_faults(entry, now, may_lack))


def as_problems(lane: Lane, found: Iterable[Difference]) -> Iterator[Problem]:
    """A problem for each difference. The items of a case that differ alike share one."""
    alike: dict[tuple[Location, str, str, str], list[str]] = {}
    for case, what, step in found:
        alike.setdefault((case.location, case.written_id, what, step), []).append(case.id)
    for (location, _, what, step), ids in alike.items():
        message = f"the case {ids[0]} {what}"
        if lane.variant:
            message = f"variant {lane.variant}: {message}"
        if len(ids) > 1:
            message += f" (likewise {len(ids) - 1:,} more of its items)"
        yield Problem(lane.name, message, location, step)


def _step_for_edit(project: Project, pin: Pin, entry: PinEntry, lane: Lane, case: Case) -> str:
    if pin.frozen_before_0_3 and _gained_only_upgrade_keys(entry, lane, case):
        return f'a pin from before 0.3 may gain these keys: {pin_command(project, lane)} --reason "why"'
    return undo_step(project, lane, pin)


def _rows_that_needs_may_write(case: Case, places: Places) -> list[str]:
    """The files of rows that may be missing until a needed run has been executed."""
    try:
        return [places.name(places.path(run.each)) for run in case.runs() if run.each and run.needs]
    except NoVerdict:
        return []


def _input_faults(entry: PinEntry, now: Mapping[str, str], may_lack: Collection[str]) -> Iterator[str]:
    changed = changed_inputs(entry, now)
    edited = [name for name in changed if name in now and name in entry.inputs]
    for name in filter(in_lane_out, edited):
        yield f"got other rows in {name} than the pinned ones; a run must write the same rows each time"
    files = [name for name in edited if not in_lane_out(name)]
    if len(files) > 1:
        yield f"reads {_named(files)}, which are not the pinned ones"
    elif files:
        yield f"reads {_named(files)}, which is not the pinned one"
    new = [name for name in changed if name not in entry.inputs]
    if new:
        yield f"reads {_named(new)}, which the pin lacks"
    gone = [name for name in changed if name not in now and name not in may_lack]
    if gone:
        yield f"was pinned with {_named(gone)}, and no longer has that input"


def _named(files: list[str]) -> str:
    return ", ".join(bounded(files, 5))


def frozen_entry_may_move(pin: Pin, new: PinEntry, lane: Lane, case: Case) -> bool:
    """Whether the new entry only brings one from before 0.3 up to date, with new records or the upgrade keys."""
    old = pin.entries.get(case.id)
    if not pin.frozen or old is None or changed_inputs(old, new.inputs):
        return False
    if (old.pinned, old.check) != (new.pinned, new.check):
        return False
    if old.details != new.details and not new.migrates(old):
        return False
    return old.spec_sha256 == new.spec_sha256 or (pin.frozen_before_0_3 and _gained_only_upgrade_keys(old, lane, case))


def _gained_only_upgrade_keys(entry: PinEntry, lane: Lane, case: Case) -> bool:
    """Whether the case has its entry's digest once `allow_unchecked` or `shell: sh` is taken out.

    The entry doesn't say which runs had `shell: sh` already, so each combination is tried, the largest first.
    """
    form, keys = written_form(lane, case), list(_upgrade_keys(case))
    choices = chain.from_iterable(combinations(keys, count) for count in range(len(keys), 0, -1))
    for gained in islice(choices, _MOST_COMBINATIONS):
        earlier = form
        for path in gained:
            earlier = _without(earlier, path)
        if sha256(canonical(earlier)) == entry.spec_sha256:
            return True
    return False


def _upgrade_keys(case: Case) -> Iterator[tuple[str, ...]]:
    """The path to each in the case's written form."""
    if case.allow_unchecked:
        yield "case", "allow_unchecked"
    for run in case.runs():
        if run.name and run.written.get("shell") == "sh":
            yield "runs", run.name, "shell"
    for role, subject in case.subjects.items():
        if subject.run and not subject.run.name and subject.run.written.get("shell") == "sh":
            if role is Role.OWN:
                yield "case", "run", "shell"
            else:
                yield "case", str(check_named(case.check).second_subject), "run", "shell"


def _without(mapping: Spec, path: tuple[str, ...]) -> Spec:
    first, rest = path[0], path[1:]
    if rest:
        return {**mapping, first: _without(mapping[first], rest)}
    return {key: value for key, value in mapping.items() if key != first}


def _golden_digest(store: PinStore, case: Case) -> str | None:
    from lanerunner.pins.golden_files import golden_digest

    return golden_digest(store.project, case)
