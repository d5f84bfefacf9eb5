"""`run --changed`: which lanes a change can reach."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from lanerunner.checks.common.reads import Use
from lanerunner.errors import LanerunnerError
from lanerunner.files.globs import escape
from lanerunner.files.reach import Reach, through_links
from lanerunner.model import Lane, Project
from lanerunner.spec.settings import SETTINGS_FILES, holds_settings, settings_files
from lanerunner.vcs import git
from lanerunner.views.show import listed
from lanerunner.workflows.lane_paths import declared_paths
from lanerunner.workflows.reads import BY_NAME, reads

_USES = BY_NAME - {Use.ARGUMENT}
"""What a command opens is for `paths` to say."""


class Changes:
    """What differs from the merge base with a commit: later commits, uncommitted edits, and untracked files."""

    def __init__(self, project: Project, ref: str, own_files: Collection[Path] = ()) -> None:
        """`own_files` are this command's reports, which its last call may have left."""
        self._project, top = project, git.top_of(project.root)
        base = git.merge_base(project.root, git.commit_of(project.root, ref))
        if base is None:
            step = "git fetch --unshallow" if git.shallow(top) else "name the branch that this one started from"
            raise LanerunnerError(f"--changed: no commit here is an ancestor of both {ref} and HEAD\nnext: {step}")
        entries = git.index(top)
        paths = (*git.changed_since(top, base), *git.uncommitted(top, entries=entries))
        changed = {str(path) for path in paths if path not in own_files}
        links = [f"{top}/{entry.name}" for entry in entries if entry.mode == git.LINK]
        folders = [f"{path}/" for path in changed if os.path.isdir(path)]  # a submodule, or a link to a folder
        self._names = list(through_links([*changed, *folders], links))
        self._everything = not changed or any(
            name in settings_files(project) or holds_settings(name, git.file_at(project.root, base, name))
            for name in SETTINGS_FILES
            if f"{project.root}/{name}" in self._names
        )
        self.left_out: list[str] = []
        headline = "the working tree was judged, and in these files it is not what is being committed:"
        self.warnings = (listed(headline, unstaged),) if (unstaged := git.left_out_of_commit(top)) else ()

    def reach(self, lane: Lane) -> bool:
        """Whether the lane has to run. One that needn't is added to `left_out`."""
        if self._everything or not lane.paths or any(case.waiver and not case.waiver.lasts for case in lane.cases):
            return True
        if any(any(reach.among(self._names)) for reach in _sources(self._project, lane)):
            return True
        self.left_out.append(lane.name)
        return False


def _sources(project: Project, lane: Lane) -> Iterator[Reach]:
    """All that can change a lane's verdict, but for the settings."""
    yield from declared_paths(project, lane).values()
    yield Reach.at(f"{project.root}/{lane.folder}", folders=True)
    pin = escape(f"{project.root}/{project.results}/{lane.name}")
    yield from (Reach(pin + ending, folders=True) for ending in ("", ".json", "@*"))
    yield from (reach for _, reach in reads(project, lane, _USES))


def files_that_reach(project: Project, lane: Lane, files: Iterable[str]) -> set[str]:
    """Those of these absolute paths whose change would make the lane run, and the links on the way to them."""
    files = list(files)
    links = list(filter(os.path.islink, files))
    names = through_links(files, links)
    reaches = [*_sources(project, lane), *(Reach.at(f"{project.root}/{name}") for name in settings_files(project))]
    reached = {name for reach in reaches for name in reach.among(names)}
    on_the_way = (link for link in links if any(name.startswith(f"{link}/") for name in reached))
    return {*(names[name] for name in reached), *on_the_way}
