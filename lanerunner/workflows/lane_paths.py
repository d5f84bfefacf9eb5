"""A lane's `paths`: the globs of the code and data that it depends on."""

import re
from collections.abc import Iterable, Iterator

from lanerunner.errors import NoVerdict, SpecError
from lanerunner.files.places import Places
from lanerunner.files.reach import Reach
from lanerunner.model import Lane, Project


def declared_paths(project: Project, lane: Lane) -> dict[str, Reach]:
    """By the glob as it is written."""
    places = Places.of(str(project.root), lane.folder, variant=lane.variant)
    exclusions = [text for text in lane.paths if text.startswith("!")]
    try:
        wanted = (text for text in lane.paths if text not in exclusions)
        return {text: Reach.of(places, text, exclusions, folders=True) for text in wanted}
    except NoVerdict as error:
        raise SpecError([f"{_place(project, lane)}: paths: {error}"]) from None


def require_matches(project: Project, lanes: Iterable[Lane]) -> None:
    """A glob that matches nothing, after a folder was renamed, would leave its lane out for ever."""
    faults = [f"{_place(project, lane)}: paths: {fault}" for lane in lanes for fault in _faults(project, lane)]
    if faults:
        raise SpecError(faults)


def _faults(project: Project, lane: Lane) -> Iterator[str]:
    reaches = declared_paths(project, lane)
    if lane.paths and not reaches:
        yield "these globs only exclude, so they match nothing"
    for text, reach in reaches.items():
        if not reach.exists() and not _in_the_index(project, reach) and not _in_a_kit(project, lane):
            yield f"nothing matches {text} (paths start at the project's root)"


def _in_the_index(project: Project, reach: Reach) -> bool:
    """A sparse checkout, or one without its submodules, has files that are not on disk."""
    from lanerunner.vcs import git
    from lanerunner.vcs.contents import Contents

    try:
        return any(reach.among(Contents(git.top_of(project.root)).hidden))
    except git.GitError:
        return False


def _in_a_kit(project: Project, lane: Lane) -> bool:
    """A kit holds nothing outside its lane's folder."""
    from lanerunner.workflows.distribution.kits import is_kit_of

    return is_kit_of(project, lane)


def _place(project: Project, lane: Lane) -> str:
    lines = (project.root / lane.spec_file).read_bytes().split(b"\n")
    found = (number for number, line in enumerate(lines, 1) if re.match(rb"paths *:", line))
    return f"{lane.spec_file}:{next(found, 1)}:1"
