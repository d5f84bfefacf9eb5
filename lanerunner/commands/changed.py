"""`run --changed`: which lanes a change can reach."""

import os
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from lanerunner.checks.case_files import lane_reads
from lanerunner.checks.common.reads import Use
from lanerunner.commands.lane_paths import declared_paths
from lanerunner.errors import LanerunnerError
from lanerunner.files.globs import Glob, escape
from lanerunner.files.reach import Reach, leading_through, through_links
from lanerunner.model import Lane, Project
from lanerunner.pins.golden_files import GoldensOfGlob
from lanerunner.spec.lanes import load_lanes
from lanerunner.spec.project import lane_names
from lanerunner.spec.settings import SETTINGS_FILES, holds_settings, settings_files
from lanerunner.trees import git
from lanerunner.trees.snapshot import Snapshot

_NAMED_IN_THE_SPEC = frozenset(Use) - {Use.ARGUMENT, Use.IMPORTED}
"""What a program opens is for `paths` to say."""
_PLACEHOLDERS = ("/.gitignore", "/.gitkeep", "/.keep")


class Changes:
    """What differs from the merge base with a commit: later commits, uncommitted edits, and untracked files."""

    def __init__(
        self, project: Project, ref: str, own_files: Collection[Path] = (), checkout: Project | None = None
    ) -> None:
        """`own_files` are this command's reports. For a scratch tree, `ref` is looked up in `checkout`."""
        self._project = project
        self._top = git.top_of(project.root)
        base = _merge_base(checkout or project, ref)
        before = Snapshot.at(project.root, base).files()
        reports = set(map(str, own_files))
        now = Snapshot.take(project.root).files()
        self._files = {name: entry for name, entry in now.items() if f"{self._top}/{name}" not in reports}
        self._names = _changed_names(self._top, before, self._files)
        self._everything = not self._names or self._settings_changed(base)
        self._selected: set[str] = set()
        self.left_out: list[str] = []

    def reach(self, lane: Lane) -> bool:
        """Whether a selected lane has to run. One that needn't is added to `left_out`."""
        self._selected.add(lane.name)
        if self._may_affect(lane):
            return True
        self.left_out.append(lane.name)
        return False

    def opt_in_warnings(self) -> list[str]:
        """Names the opt-in lanes that would have had to run, had they been selected."""
        others = load_lanes(self._project, [name for name in lane_names(self._project) if name not in self._selected])
        reached = [lane.name for lane in others if lane.opt_in and self._may_affect(lane)]
        if not reached:
            return []
        run = self._project.advised("run", *reached)
        return [f"the changes reach opt-in lanes, which didn't run; to run them: {run}"]

    def _may_affect(self, lane: Lane) -> bool:
        if self._everything or not lane.paths:
            return True
        if any(case.waiver and not case.waiver.lasts for case in lane.cases):
            return True
        if self._depends_on_ignored_files(lane):
            return True
        return any(any(reach.among(self._names)) for reach in _sources(self._project, lane))

    def _settings_changed(self, base: str) -> bool:
        root = self._project.root
        for name in SETTINGS_FILES:
            if f"{root}/{name}" not in self._names:
                continue
            if name in settings_files(self._project) or holds_settings(name, git.file_at(root, base, name)):
                return True
        return False

    def _depends_on_ignored_files(self, lane: Lane) -> bool:
        """Whether its spec, or all that an entry of its `paths` matches, is where git sees no change."""
        spec = Reach.at(f"{self._project.root}/{lane.spec_file}")
        return not all(map(self._is_visible, [spec, *declared_paths(self._project, lane).values()]))

    def _is_visible(self, reach: Reach) -> bool:
        if self._matches_visible(reach):
            return True
        linked = (os.path.realpath(path) for path in reach.on_disk() if os.path.realpath(path) != path)
        return any(self._matches_visible(Reach.at(real, folders=True)) for real in linked)

    def _matches_visible(self, reach: Reach) -> bool:
        """Looks only below the glob's fixed part, since each of many lanes asks."""
        base = Glob.of(reach.pattern).base
        start = bisect_left(self._visible, base)
        end = bisect_right(self._visible, base, key=lambda path: path[: len(base)])
        return any(reach.among([*self._visible[start:end], *self._absent_submodules]))

    @cached_property
    def _absent_submodules(self) -> list[str]:
        return [path for path in self._visible if path.endswith("/")]

    @cached_property
    def _visible(self) -> list[str]:
        """The files whose changes git sees, sorted. An absent submodule is a folder that may hold anything."""
        visible = []
        for name, entry in self._files.items():
            path = f"{self._top}/{name}"
            if entry.startswith(git.SUBMODULE) and os.path.exists(f"{path}/.git"):
                visible += [f"{path}/{inner}" for inner in git.visible_files(Path(path))]
            elif entry.startswith(git.SUBMODULE):
                visible.append(f"{path}/")
            elif not entry.startswith(git.LINK):
                visible.append(path)
        return sorted(path for path in visible if not path.endswith(_PLACEHOLDERS))


def _merge_base(project: Project, ref: str) -> str:
    base = git.merge_base(project.root, git.commit_of(project.root, ref))
    if base:
        return base
    step = "name the branch that this one started from"
    if git.shallow(project.root):
        step = "git fetch --unshallow"
    raise LanerunnerError(f"--changed: no commit here is an ancestor of both {ref} and HEAD", step)


def _changed_names(top: Path, before: dict[str, str], now: dict[str, str]) -> list[str]:
    """Each absolute name of what differs. A submodule or link is also a folder in which anything may have changed."""
    changed = [(f"{top}/{name}", entry) for name, entry in before.items() ^ now.items()]
    links = [f"{top}/{name}" for name, entry in now.items() if entry.startswith(git.LINK)]
    links = list(filter(os.path.islink, links))  # a sparse checkout lacks some
    moved = {path for path, entry in changed if entry.startswith((git.SUBMODULE, git.LINK))}
    moved |= leading_through(moved, links)
    folders = [f"{path}/" for path in moved if not os.path.isfile(path)]
    return list(through_links({*(path for path, _ in changed), *moved, *folders}, links))


def _sources(project: Project, lane: Lane) -> Iterator[Reach]:
    """All that can change a lane's verdict, but for the settings. What takes longest to find comes last."""
    yield from declared_paths(project, lane).values()
    yield Reach.at(f"{project.root}/{lane.folder}", folders=True)
    pin = escape(f"{project.root}/{project.results}/{lane.name}")
    yield from (Reach(pin + ending, folders=True) for ending in ("", ".json", "@*"))
    yield from (reach for glob in GoldensOfGlob.in_lane(project, lane) for reach in glob.reaches())
    for uses in (_NAMED_IN_THE_SPEC, {Use.IMPORTED}):
        yield from (reach for _, reach in lane_reads(project, lane, uses))


def files_that_reach(project: Project, lane: Lane, files: Iterable[str]) -> set[str]:
    """Those of these absolute paths whose change would make the lane run, and the links on the way to them."""
    files = list(files)
    links = list(filter(os.path.islink, files))
    names = through_links(files, links)
    reaches = [*_sources(project, lane), *(Reach.at(f"{project.root}/{name}") for name in settings_files(project))]
    reached = {name for reach in reaches for name in reach.among(names)}
    on_the_way = [link for link in links if any(name.startswith(f"{link}/") for name in reached)]
    return {*(names[name] for name in reached), *on_the_way}
