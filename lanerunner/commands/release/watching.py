"""Holds a lane to its `paths`: each tracked file that its commands open must be one whose change makes it run."""

import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lanerunner.commands.changed import files_that_reach
from lanerunner.commands.lane_paths import paths_location
from lanerunner.data.views.show import listed
from lanerunner.files.globs import escape
from lanerunner.files.places import Places
from lanerunner.files.reach import Reach
from lanerunner.model import Lane, Problem, Project
from lanerunner.process import inotify
from lanerunner.trees import git

_OF_GIT = (".gitignore", ".gitattributes", ".gitmodules", ".mailmap", ".lfsconfig")
_MOST_ENTRIES = 8


class PathsWatch:
    """Watches which files a lane's commands open, in a scratch tree that is set up and built.

    Only one lane may run in the tree while that lane is watched.
    """

    def __init__(self, project: Project, report: Callable[[Problem], None]) -> None:
        self._project, self._report = project, report
        top = git.top_of(project.root)
        self._tracked = {f"{top}/{name}" for name in _settled_files(top)}
        self._folders = {os.path.dirname(file) for file in self._tracked}

    @contextmanager
    def over(self, lane: Lane) -> Iterator[None]:
        """Reports a problem if a command in the block opens a file that doesn't reach the lane."""
        caches = {cache: folder for folder in self._folders for cache in _bytecode_folders(folder)}
        with inotify.watching([*self._folders, *caches]) as watch:
            yield
        opened = {_source_of(path, caches) for path in watch.opened()} & self._tracked
        opened = {file for file in opened if os.path.basename(file) not in _OF_GIT}
        links = filter(os.path.islink, self._tracked)
        location = paths_location(self._project, lane)
        missing = sorted(opened - files_that_reach(self._project, lane, [*opened, *links]))
        if missing:
            names = [os.path.relpath(file, self._project.root) for file in missing]
            message = listed("its `paths` lacks these files that it opened, so `run --changed` would miss them:", names)
            message += f"\nthis line has them:\n  {_paths_line(self._project, lane, names)}"
            pin = self._project.advised("pin", lane.name)
            step = f'paste it into {lane.spec_file}, then: {pin} --reason "why"'
            self._report(Problem(lane.name, message, location, step))
        elif watch.gap:
            step = f"raise the limit with: sudo sysctl {watch.limit}=1000000; or remove `paths`, so that it always runs"
            self._report(Problem(lane.name, f"its `paths` is unproven, since {watch.gap}", location, step))


def _settled_files(top: Path) -> list[str]:
    """The names of the tracked files, with those of submodules, after a refresh of each index.

    Git opens every file that is as new as its index, to the second. After this, `git status` in a command opens none.
    """
    time.sleep(1.02 - time.time() % 1)
    names, repositories = [], [""]
    while repositories:
        prefix = repositories.pop()
        git.git(top / prefix, "update-index", "-q", "--refresh", "--force-write-index")
        for entry in git.index(top / prefix):
            if entry.mode != git.SUBMODULE:
                names.append(prefix + entry.name)
            elif (top / prefix / entry.name / ".git").exists():
                repositories.append(f"{prefix}{entry.name}/")
    return names


def _bytecode_folders(folder: str) -> Iterator[str]:
    yield f"{folder}/__pycache__"
    if prefix := os.environ.get("PYTHONPYCACHEPREFIX"):
        yield os.path.realpath(prefix + folder)


def _source_of(path: str, caches: dict[str, str]) -> str:
    """Maps bytecode to its source, which Python doesn't open if an earlier lane or the build has compiled it."""
    folder, name = os.path.split(path)
    if folder in caches and name.endswith(".pyc"):
        return f"{caches[folder]}/{name.partition('.')[0]}.py"
    return path


def _paths_line(project: Project, lane: Lane, names: list[str]) -> str:
    """The lane's `paths` with these files in it, and without the exclusions that hide any."""
    places = Places.of(str(project.root), lane.folder, variant=lane.variant)
    files = [os.path.normpath(project.root / name) for name in names]
    entries = []
    for text in lane.paths:
        if not text.startswith("!") or not any(Reach.of(places, text[1:], (), folders=True).among(files)):
            entries.append(text)
    exclusions = [text for text in entries if text.startswith("!")]
    wanted = (Reach.of(places, text, exclusions, folders=True) for text in entries if text not in exclusions)
    covered = {file for reach in wanted for file in reach.among(files)}
    uncovered = [name for name, file in zip(names, files, strict=True) if file not in covered]
    entries += map(_as_glob, _summarised(uncovered))
    return f"paths: [{', '.join(map(_as_yaml, entries))}]"


def _summarised(names: list[str]) -> list[str]:
    """Puts a folder in place of several names in it, the deepest first, until the list is short."""
    depth = max((name.count("/") for name in names), default=0)
    while len(names) > _MOST_ENTRIES and depth:
        by_folder = defaultdict(list)
        for name in names:
            by_folder["/".join(name.split("/")[:depth])].append(name)
        names = []
        for folder, inside in by_folder.items():
            if len(inside) > 1:
                names.append(folder)
            else:
                names += inside
        depth -= 1
    return names


def _as_glob(name: str) -> str:
    """A glob for just this name, even if it looks like an exclusion or holds a variable."""
    glob = escape(name).replace("$", "[$]")
    if glob.startswith("!"):
        return f"./{glob}"
    return glob


def _as_yaml(text: str) -> str:
    """Quotes it, unless YAML is sure to read it as this text in a list."""
    is_keyword = text.lower() in ("null", "true", "false", "yes", "no", "on", "off")
    if re.fullmatch(r"[A-Za-z_$][\w./*$-]*", text) and not is_keyword:
        return text
    return json.dumps(text, ensure_ascii=False)
