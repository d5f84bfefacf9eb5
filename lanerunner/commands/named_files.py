"""`run PATH` and `pin PATH`: the cases that have a file as their item or their golden."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from lanerunner.errors import LanerunnerError
from lanerunner.model import CaseId, Lane, Project
from lanerunner.spec.lanes import load_lanes
from lanerunner.spec.project import lane_names, spec_files


def is_path(project: Project, name: str) -> bool:
    """Whether a name on the command line may stand for a file. The name of a lane never does."""
    lane = name.partition(":")[0]
    if not name or ("/" not in lane and ("*" in lane or spec_files(project, lane))):
        return False
    return "/" in name or any(map(os.path.lexists, _readings(project, name)))


def addresses_by_path(project: Project, names: Sequence[str]) -> dict[str, list[str]]:
    """Each `LANE:CASE` that a name stands for; a folder stands for all in it. Opt-in lanes count if no other does."""
    by_path: dict[str, dict[str, Lane]] = {}
    for lane in load_lanes(project, lane_names(project)):
        files = {case.id: (case.item, case.golden and case.golden.path) for case in lane.cases}
        files |= {name: (CaseId.parse(name).item, file) for name, file in orphans_of(project, lane).items()}
        for case_id, own in files.items():
            for path in _with_folders(project, filter(None, own)):
                by_path.setdefault(path, {})[f"{lane.name}:{case_id}"] = lane
    found = {}
    for name in names:
        lanes = next((by_path[path] for path in _readings(project, name) if path in by_path), {})
        found[name] = [address for address, lane in lanes.items() if not lane.opt_in] or list(lanes)
    return found


def _readings(project: Project, name: str) -> list[str]:
    """A path starts at the working directory, or else at the root, as reports print it."""
    folder, file = os.path.split(os.path.abspath(name))
    return [os.path.join(os.path.realpath(folder), file), os.path.normpath(project.root / name)]


def _with_folders(project: Project, names: Iterable[str]) -> Iterator[str]:
    """The absolute paths of these files, and of the folders above them, below the root."""
    for name in names:
        path = os.path.normpath(f"{project.root}/{name}")
        yield path
        while (path := os.path.dirname(path)).startswith(f"{project.root}/"):
            yield path


def orphans_of(project: Project, lane: Lane) -> dict[str, str]:
    """By case id, the goldens whose input is gone. A file that a case of any lane still has is none of them."""
    if not any(case.golden for case in lane.cases):
        return {}
    from lanerunner.pins.golden_files import GoldensOfGlob, golden_paths

    orphans = {name: file for glob in GoldensOfGlob.in_lane(project, lane) for name, file in glob.without_input()}
    if not orphans:
        return {}
    lanes = [lane]
    for name in lane_names(project):
        with suppress(LanerunnerError):  # a mistake in another lane is not this one's
            lanes += load_lanes(project, [name])
    in_use = {*golden_paths(lanes), *(case.item for one in lanes for case in one.cases)}
    return {name: file for name, file in orphans.items() if file not in in_use}
