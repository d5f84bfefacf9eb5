"""From `LANE[:CASE]` names and tags to the cases that are to run."""

import re
import shlex
from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase

from lanerunner.engine.plan import Selected
from lanerunner.errors import LanerunnerError, suggest
from lanerunner.model import Case, CaseId, Lane, Project
from lanerunner.pins.store import PinStore
from lanerunner.pins.variants import store_of
from lanerunner.spec.lanes import load_lanes, require_variant
from lanerunner.spec.project import lane_names, spec_files, where_lanes_lie


def matching(name: str, known: Collection[str]) -> list[str]:
    """Those of `known` that a name stands for: itself if it is there, else all that it matches. Only `*` is special."""
    if name in known or "*" not in name:
        return [name] if name in known else []
    pattern = re.sub(r"[?[]", r"[\g<0>]", name)
    return [candidate for candidate in known if fnmatchcase(candidate, pattern)]


def ids_named(name: str, ids: Collection[str]) -> list[str]:
    """The ids that the CASE of `LANE:CASE` names. The bare id of a `for_each` names all its items."""
    named = set(matching(name, {*ids, *(CaseId.parse(one).written for one in ids)}))
    return [one for one in ids if one in named or CaseId.parse(one).written in named]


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
            raise LanerunnerError(f"no {'case' if colon else 'lane'} matches {name}; see: lanerunner list")
        spelled += (lane.name + colon + case_name for lane in [one for one in lanes if not one.opt_in] or lanes)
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
        from lanerunner.spec.strays import strays

        hint = "\n".join(strays(project)) or "start one with: lanerunner init NAME -- COMMAND"
        raise LanerunnerError(f"there are no lanes in {where_lanes_lie(project)}\n{hint}")
    if any(lane.paths for lane in lanes):
        from lanerunner.workflows.lane_paths import require_matches

        require_matches(project, lanes)
    return lanes


def default_lanes(lanes: Sequence[Lane], names: Sequence[str]) -> list[Lane]:
    """Without the opt-in lanes, unless they were named."""
    chosen = [lane for lane in lanes if names or not lane.opt_in]
    if not chosen:
        raise LanerunnerError(f"every lane is opt-in, so none is selected; name one, such as {lanes[0].name}")
    return chosen


def cases_by_lane(project: Project, names: Sequence[str]) -> dict[str, list[str]]:
    """By lane, the CASE of each `LANE:CASE`; "" stands for all."""
    wanted: dict[str, list[str]] = {}
    for name in with_lanes_spelled_out(project, names):
        lane_name, colon, case_name = name.partition(":")
        if colon and not case_name:
            raise LanerunnerError(f"{name} names no case; write LANE or LANE:CASE")
        wanted.setdefault(lane_name, []).append(case_name)
    return wanted


def select(
    project: Project, names: Sequence[str] = (), tags: Collection[str] = (), keep: Callable[[Lane], bool] | None = None
) -> list[Selected]:
    """Names and tags intersect. A name or a tag that selects nothing is an error; `keep` may then drop any lane."""
    wanted = cases_by_lane(project, names)
    lanes = lanes_of(project, list(wanted))
    chosen = lanes if tags else default_lanes(lanes, names)
    named = ((lane, *_cases_named(lane, wanted.get(lane.name, [""]), tags)) for lane in chosen)
    selection = [(lane, cases, asked) for lane, cases, asked in named if cases]
    known = {tag for lane in lanes for case in lane.cases for tag in tags_of(lane, case)} if tags else set()
    if idle := [tag for tag in tags if not selection or not (names or tag in known)]:
        hint = suggest(idle[0], known - set(tags)) or f"; the tags are: {', '.join(sorted(known)) or 'none'}"
        raise LanerunnerError(f"no {'named ' if names else ''}case has the tag {' or '.join(idle)}{hint}")
    return [_selected(project, *one) for one in selection if keep is None or keep(one[0])]


def tags_of(lane: Lane, case: Case) -> set[str]:
    return {*lane.tags, *case.tags}


def select_in(project: Project, lane: Lane, names: Collection[str] = ("",), tags: Collection[str] = ()) -> Selected:
    """The name "" stands for every case."""
    return _selected(project, lane, *_cases_named(lane, names, tags))


def _selected(project: Project, lane: Lane, cases: list[Case], asked: set[str]) -> Selected:
    if cases:
        require_variant(lane)
    store = store_of(project, lane)
    return Selected(lane, tuple(cases), store, _gone(store, lane, cases, asked))


def _as_part(lane: Lane, name: str, known: Collection[str]) -> str:
    """The id of a `for_each` glob's item holds a whole path, which nobody types."""
    return f"; did you mean {shlex.quote(f'{lane.name}:*{name}*')}?" if matching(f"*{name}*", known) else ""


def _cases_named(lane: Lane, names: Collection[str], tags: Collection[str]) -> tuple[list[Case], set[str]]:
    """The cases, with those that they come after; and the ids that the names stand for."""
    known, asked = _case_names(lane), set()
    for name in sorted(set(names)):
        if not (found := matching(name, known) if name else [""]):
            hint = (
                suggest(name, known)
                or _as_part(lane, name, known)
                or f"; see: lanerunner list {shlex.quote(lane.name)}"
            )
            raise LanerunnerError(f"the lane {lane.name} has no case {name}{hint}")
        asked.update(found)
    if known <= asked and any("*" in name for name in names):
        asked.add("")
    cases: list[Case] = []
    gates: set[str] = set()
    for case in reversed(lane.cases):
        its_names = {case.id, case.written_id}
        if its_names & gates or (("" in asked or its_names & asked) and (not tags or tags_of(lane, case) & set(tags))):
            cases.append(case)
            gates.update(case.after)
    return cases[::-1], asked


def _gone(store: PinStore, lane: Lane, cases: list[Case], asked: set[str]) -> tuple[str, ...]:
    """Pinned entries without a case: all, for a whole lane; else those of the `for_each` cases that run whole."""
    gone = sorted(store.entries.keys() - {case.id for case in lane.cases})
    if "" in asked and len(cases) == len(lane.cases):
        return tuple(gone)
    families = {case.written_id for case in cases if "" in asked or case.written_id in asked}
    return tuple(name for name in gone if CaseId.parse(name).written in families)
