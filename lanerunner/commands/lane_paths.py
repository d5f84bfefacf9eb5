"""A lane's `paths`: the globs of the code and data that it depends on."""

import os
import re
from collections.abc import Iterable, Iterator

from lanerunner.errors import Mistake, NoVerdict, SpecError
from lanerunner.files.globs import split_literal
from lanerunner.files.places import Places
from lanerunner.files.reach import Reach
from lanerunner.model import Lane, Location, Project
from lanerunner.trees import git


def declared_paths(project: Project, lane: Lane) -> dict[str, Reach]:
    """What each entry of `paths` matches, by its text. Exclusions apply to them all."""
    places = Places.of(str(project.root), lane.folder, variant=lane.variant)
    exclusions = [text for text in lane.paths if text.startswith("!")]
    try:
        wanted = (text for text in lane.paths if text not in exclusions)
        return {text: Reach.of(places, text, exclusions, folders=True) for text in wanted}
    except NoVerdict as error:
        raise SpecError([Mistake(f"paths: {error}", *paths_location(project, lane))]) from None


def require_matches(project: Project, lanes: Iterable[Lane]) -> None:
    """Raises SpecError for a glob that matches nothing, as after a folder was renamed."""
    faults = [
        Mistake(f"paths: {fault}", *paths_location(project, lane)) for lane in lanes for fault in _faults(project, lane)
    ]
    if faults:
        raise SpecError(faults)


def _faults(project: Project, lane: Lane) -> Iterator[str]:
    reaches = declared_paths(project, lane)
    if lane.paths and not reaches:
        yield "these globs only exclude, so they match nothing"
    for text, reach in reaches.items():
        if not any(reach.on_disk()) and not _known_to_git(project, reach) and not _in_a_kit(project, lane):
            yield f"nothing matches {text} (paths start at the project's root)"


def _known_to_git(project: Project, reach: Reach) -> bool:
    """Whether files may be absent for a good reason: a sparse checkout, a submodule, or a build that hasn't run."""
    top = git.top_of(project.root)
    base, segments = split_literal(reach.pattern)
    if not git.in_repository(top):
        return False
    if any(reach.among(git.not_checked_out(top))):
        return True
    if not f"{base}/".startswith(f"{top}/") or os.path.realpath(base) != base:
        return False
    if base != str(top) and git.ignores(top, f"{base}/"):
        return True
    return git.ignores(top, os.path.join(base, *segments))


def _in_a_kit(project: Project, lane: Lane) -> bool:
    """Whether the project is this lane's kit, which holds nothing outside the lane's folder."""
    from lanerunner.commands.distribution.kits import is_kit_of

    return is_kit_of(project, lane)


def paths_location(project: Project, lane: Lane) -> Location:
    lines = (project.root / lane.spec_file).read_bytes().split(b"\n")
    found = (number for number, line in enumerate(lines, 1) if re.match(rb"paths *:", line))
    return Location(lane.spec_file, next(found, 1))
