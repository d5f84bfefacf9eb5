"""From `LANE[:CASE]` names and tags to the cases that are to run."""

import os
import re
import shlex
from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase

from lanerunner.commands.named_files import addresses_by_path, is_path, orphans_of
from lanerunner.engine.plan import Selected
from lanerunner.errors import LanerunnerError, suggest
from lanerunner.model import Case, CaseId, Lane, Project
from lanerunner.pins.entries import present_ids
from lanerunner.pins.variants import store_of
from lanerunner.pins.writing import finish_writing
from lanerunner.spec.lanes import load_lanes, require_variant
from lanerunner.spec.non_lanes import non_lanes
from lanerunner.spec.project import lane_names, spec_files, where_lanes_lie


def matching(name: str, known: Collection[str]) -> list[str]:
    """Those of `known` that a name stands for: itself if it is there, else all that it matches. Only `*` is special."""
    if name in known:
        return [name]
    if "*" not in name:
        return []
    pattern = re.sub(r"[?[]", r"[\g<0>]", name)
    return [candidate for candidate in known if fnmatchcase(candidate, pattern)]


def ids_named(name: str, ids: Collection[str]) -> list[str]:
    """The ids that the CASE of `LANE:CASE` names. The bare id of a `for_each` names all its items."""
    named = set(matching(name, {*ids, *(CaseId.parse(case_id).written for case_id in ids)}))
    return [case_id for case_id in ids if case_id in named or CaseId.parse(case_id).written in named]


def with_lanes_spelled_out(project: Project, names: Sequence[str]) -> list[str]:
    """A name with `*` in its LANE becomes one for each lane that it reaches: opt-in lanes only if there is no other."""
    spelled = []
    for name in names:
        pattern, colon, case_name = name.partition(":")
        if "*" not in pattern:
            spelled.append(name)
            continue
        lanes = load_lanes(project, matching(pattern, lane_names(project)))
        lanes = [lane for lane in lanes if not case_name or matching(case_name, _case_names(lane))]
        if not lanes:
            noun = "case" if colon else "lane"
            raise LanerunnerError(f"no {noun} matches {name}; see: {project.advised('list')}")
        by_default = [lane for lane in lanes if not lane.opt_in]
        spelled += (lane.name + colon + case_name for lane in by_default or lanes)
    return spelled


def _case_names(lane: Lane) -> set[str]:
    return {name for case in lane.cases for name in (case.id, case.written_id)}


def lanes_of(project: Project, names: Sequence[str], *, cached: bool = True) -> list[Lane]:
    """The named lanes, or else all, opt-in ones too."""
    for name in names:
        if ":" in name and not spec_files(project, name):
            raise LanerunnerError(f"{name} names a case, and this command takes whole lanes: {name.partition(':')[0]}")
    lanes = load_lanes(project, with_lanes_spelled_out(project, names) or lane_names(project), cached=cached)
    if not lanes:
        hint = "\n".join(non_lanes(project).warnings()) or f"start one with: {project.advised('init')} NAME -- COMMAND"
        raise LanerunnerError(f"there are no lanes in {where_lanes_lie(project)}\n{hint}")
    if any(lane.paths for lane in lanes):
        from lanerunner.commands.lane_paths import require_matches

        require_matches(project, lanes)
    return lanes


def default_lanes(lanes: Sequence[Lane], names: Sequence[str]) -> list[Lane]:
    """Leaves out the opt-in lanes, unless they were named."""
    chosen = [lane for lane in lanes if names or not lane.opt_in]
    if not chosen:
        raise LanerunnerError(f"every lane is opt-in, so none is selected; name one, such as {lanes[0].name}")
    return chosen


def _with_paths_as_cases(project: Project, names: Sequence[str]) -> list[str]:
    """Puts `LANE:CASE` in the place of each path, for the cases that have it as their item or golden."""
    paths = [name for name in names if is_path(project, name)]
    if not paths:
        return list(names)
    addresses = addresses_by_path(project, paths)
    spelled: list[str] = []
    for name in names:
        if addresses.get(name):
            spelled += addresses[name]
        elif name in addresses and os.path.isfile(name):
            raise LanerunnerError(f"no case has {name} as its item or its golden; see: {project.advised('list')}")
        else:
            spelled.append(name)
    return spelled


def cases_by_lane(project: Project, names: Sequence[str]) -> dict[str, list[str]]:
    """By lane, the CASE of each `LANE:CASE`; "" stands for all."""
    wanted: dict[str, list[str]] = {}
    for name in with_lanes_spelled_out(project, _with_paths_as_cases(project, names)):
        lane_name, colon, case_name = name.partition(":")
        if colon and not case_name:
            raise LanerunnerError(f"{name} names no case; write LANE or LANE:CASE")
        wanted.setdefault(lane_name, []).append(case_name)
    return wanted


def select(
    project: Project, names: Sequence[str] = (), tags: Collection[str] = (), keep: Callable[[Lane], bool] | None = None
) -> list[Selected]:
    """Selects the cases that both the names and the tags ask for.

    A name or a tag that selects nothing is an error; `keep` may then drop any lane.
    """
    finish_writing(project)
    wanted = cases_by_lane(project, names)
    lanes = lanes_of(project, list(wanted))
    chosen = lanes
    if not tags:
        chosen = default_lanes(lanes, names)
    selection = []
    for lane in chosen:
        cases, asked = _cases_named(project, lane, _without_orphans(project, lane, wanted.get(lane.name, [""])), tags)
        if cases:
            selection.append((lane, cases, asked))
    if tags:
        known = {tag for lane in lanes for case in lane.cases for tag in tags_of(lane, case)}
        idle = [tag for tag in tags if not selection or not (names or tag in known)]
        if idle:
            hint = suggest(idle[0], known - set(tags)) or f"; the tags are: {', '.join(sorted(known)) or 'none'}"
            noun = "named case" if names else "case"
            raise LanerunnerError(f"no {noun} has the tag {' or '.join(idle)}{hint}")
    return [_selected(project, lane, cases, asked) for lane, cases, asked in selection if keep is None or keep(lane)]


def _without_orphans(project: Project, lane: Lane, names: list[str]) -> list[str]:
    """Replaces the id of a golden whose input is gone by that of its `for_each` case, whose fault that is."""
    if _case_names(lane).issuperset(filter(None, names)):
        return names
    orphans = orphans_of(project, lane)
    return [CaseId.parse(name).written if name in orphans else name for name in names]


def tags_of(lane: Lane, case: Case) -> set[str]:
    return {*lane.tags, *case.tags}


def select_in(project: Project, lane: Lane, names: Collection[str] = ("",), tags: Collection[str] = ()) -> Selected:
    """Selects cases of one lane. The name "" stands for every case."""
    return _selected(project, lane, *_cases_named(project, lane, names, tags))


def _selected(project: Project, lane: Lane, cases: list[Case], asked: set[str]) -> Selected:
    if cases:
        require_variant(lane)
    store = store_of(project, lane)
    runs_whole = "" in asked or any(case.item_globs and case.written_id in asked for case in cases)
    orphans = {}
    if runs_whole:
        orphans = orphans_of(project, lane)
    return Selected(lane, tuple(cases), store, _gone({*store.entries, *orphans}, lane, cases, asked), orphans)


def _as_part(lane: Lane, name: str, known: Collection[str]) -> str:
    """Suggests `*NAME*` if that matches: the id of a `for_each` glob's item holds a whole path."""
    if not matching(f"*{name}*", known):
        return ""
    address = shlex.quote(f"{lane.name}:*{name}*")
    return f"; did you mean {address}?"


def _cases_named(
    project: Project, lane: Lane, names: Collection[str], tags: Collection[str]
) -> tuple[list[Case], set[str]]:
    """The cases, with those that they come after; and the ids that the names stand for."""
    known = _case_names(lane)
    asked = set()
    for name in sorted(set(names)):
        if not name:
            asked.add("")
            continue
        matches = matching(name, known)
        if not matches:
            hint = suggest(name, known) or _as_part(lane, name, known) or f"; see: {project.advised('list', lane.name)}"
            raise LanerunnerError(f"the lane {lane.name} has no case {name}{hint}")
        asked.update(matches)
    if known <= asked and any("*" in name for name in names):
        asked.add("")
    cases: list[Case] = []
    gates: set[str] = set()
    for case in reversed(lane.cases):
        its_names = {case.id, case.written_id}
        is_named = "" in asked or its_names & asked
        is_tagged = not tags or tags_of(lane, case) & set(tags)
        if its_names & gates or (is_named and is_tagged):
            cases.append(case)
            gates.update(case.after)
    return cases[::-1], asked


def _gone(recorded: set[str], lane: Lane, cases: list[Case], asked: set[str]) -> tuple[str, ...]:
    """The `recorded` ids without a case: all, for a whole lane; else those of the `for_each` cases that run whole."""
    gone = sorted(recorded - present_ids(lane))
    if "" in asked and len(cases) == len(lane.cases):
        return tuple(gone)
    families = {case.written_id for case in cases if "" in asked or case.written_id in asked}
    return tuple(name for name in gone if CaseId.parse(name).written in families)
