"""Finds a project's root and its lanes."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from lanerunner.errors import LanerunnerError, suggest
from lanerunner.files.globs import escape
from lanerunner.model import Project
from lanerunner.spec import lane_globs
from lanerunner.spec.settings import configured

SPEC_NAMES = ("cases.yaml", "cases.yml")


def find_project(start: Path) -> Project | None:
    """The nearest folder, from `start` upward, with lanerunner's settings or a `lanes/` folder."""
    for folder in (start, *start.parents):
        project = configured(folder)
        if project is None and (folder / "lanes").is_dir():
            project = _enclosing_project(folder) or Project(folder)
        if project:
            return _with_environment(project)
    return None


def _enclosing_project(package: Path) -> Project | None:
    """The project further up whose globs take in this folder's `lanes/`, as `packages/*/lanes/*` does."""
    for folder in package.parents:
        with suppress(LanerunnerError, OSError):  # the settings of what may be an unrelated project
            project = configured(folder)
            if project is None:
                continue
            prefix = f"{(package / 'lanes').relative_to(folder)}/"
            if project.lane_globs and any(lane.startswith(prefix) for lane in candidate_folders(project)):
                return project
            return None
    return None


def load_project(root: str | os.PathLike[str] | None = None) -> Project:
    """The project at `root`, or else the one that the working directory lies in."""
    if root is not None:
        folder = Path(root).resolve()
        if not folder.is_dir():
            raise LanerunnerError(f"the root {root} is not a folder")
        return _with_environment(configured(folder) or Project(folder))
    project = find_project(Path.cwd())
    if project is None:
        raise LanerunnerError(
            f"no project here: neither {Path.cwd()} nor a folder above it has lanes/, lanerunner.toml or "
            "[tool.lanerunner]\nstart one with: lanerunner init NAME -- COMMAND"
        )
    return project


def _with_environment(project: Project) -> Project:
    return with_variant(project, os.environ.get("LANE_VARIANT") or None)


def with_variant(project: Project, variant: str | None) -> Project:
    """Lanes that have variants are loaded as this one; with None, as their first."""
    return project._replace(variant=variant)


def where_lanes_lie(project: Project) -> str:
    """The lanes' folder or globs, for a message."""
    places = [project.lanes]
    if project.lane_globs:
        places = wanted_globs(project)
    return ", ".join(str(project.root / place) for place in places)


def wanted_globs(project: Project) -> list[str]:
    """The globs that match lane folders, without the exclusions."""
    return [glob for glob in project.lane_globs if not glob.startswith("!")] or [f"{escape(project.lanes)}/*"]


def excluded_folders(project: Project) -> set[str]:
    patterns = (glob[1:] for glob in project.lane_globs if glob.startswith("!"))
    matches = (folder for pattern in patterns for folder in lane_globs.folders(str(project.root), pattern))
    return {project.results, *matches}


def candidate_folders(project: Project) -> dict[str, str]:
    """Each folder that may be a lane, with the name that it would have. Of two globs that match, the first counts."""
    if not project.lane_globs:
        folders = lane_globs.folders(f"{project.root}/{project.lanes}", "*")
        return {f"{project.lanes}/{folder}": folder for folder in folders}
    names: dict[str, str] = {}
    for pattern in wanted_globs(project):
        for folder, name in lane_globs.matched(str(project.root), pattern):
            names.setdefault(folder, name)
    excluded = excluded_folders(project)
    return {folder: name for folder, name in names.items() if not inside(f"{folder}/", excluded)}


def inside(path: str, folders: Collection[str]) -> bool:
    """Whether the path lies below one of the folders."""
    while path := path.rpartition("/")[0]:
        if path in folders:
            return True
    return False


def _specs_in(project: Project, folder: str) -> Iterator[str]:
    return (f"{folder}/{name}" for name in SPEC_NAMES if os.path.lexists(f"{project.root}/{folder}/{name}"))


def lane_folders(project: Project) -> dict[str, str]:
    """Each lane's folder, with its name. Inside a lane, a cases.yaml without a contract.md is only a fixture."""
    lanes: dict[str, str] = {}
    for folder, name in sorted(candidate_folders(project).items()):
        is_fixture = inside(folder, lanes) and not (project.root / folder / "contract.md").exists()
        if any(_specs_in(project, folder)) and not is_fixture:
            lanes[folder] = name
    return lanes


def lane_names(project: Project) -> list[str]:
    return sorted(set(lane_folders(project).values()))


def find_specs(project: Project, names: Collection[str]) -> dict[str, list[str]]:
    """The spec files under each name, from the root. A lane has exactly one."""
    specs: dict[str, list[str]] = {name: [] for name in names}
    if not project.lane_globs:
        for name in specs:
            if name and "/" not in name and not name.startswith("."):
                specs[name] += _specs_in(project, f"{project.lanes}/{name}")
        return specs
    for folder, name in lane_folders(project).items():
        if name in specs:
            specs[name] += _specs_in(project, folder)
    return specs


def spec_files(project: Project, name: str) -> list[str]:
    return find_specs(project, [name])[name]


def require_lane(project: Project, name: str) -> None:
    if not spec_files(project, name):
        raise no_such_lane(project, name)


def no_such_lane(project: Project, name: str) -> LanerunnerError:
    lanes = lane_folders(project)
    for folder, its_name in candidate_folders(project).items():
        if its_name == name and not any(_specs_in(project, folder)):
            below = sorted(lanes[other] for other in lanes if other.startswith(f"{folder}/"))
            hint = f"; for the lanes below it, write '{name}.*'" if below else ""
            return LanerunnerError(f"{folder} has no cases.yaml, so it is not a lane{hint}")
    hint = _did_you_mean(project, name, lanes)
    if lanes and not hint:
        hint = f"; see: {project.advised('list')}"
    return LanerunnerError(f"there is no lane {name} in {where_lanes_lie(project)}{hint}")


def _did_you_mean(project: Project, name: str, lanes: dict[str, str]) -> str:
    """Offers the lane whose folder was typed, those whose name ends in the word, or else one spelled like it."""
    in_that_folder = lanes.get(os.path.normpath(name)) or lanes.get(os.path.relpath(name or ".", project.root))
    if in_that_folder:
        return f"; did you mean {in_that_folder}?"
    word = os.path.basename(name.rstrip("/"))
    ending_so = sorted(other for other in lanes.values() if other.endswith(f".{word}"))
    if ending_so:
        return f"; did you mean {' or '.join(ending_so[:3])}?"
    return suggest(word, lanes.values())


def folder_for_new_lane(project: Project, name: str) -> str:
    """Chooses among the folders that would give a lane this name.

    The best lies in existing folders that the name mentions, and next, needs the fewest new folders.
    """
    if not project.lane_globs:
        return f"{project.lanes}/{name}"
    files = spec_files(project, name)
    if files:
        return os.path.dirname(files[0])
    wanted = wanted_globs(project)
    folders = [folder for pattern in wanted for folder in lane_globs.folders_for(pattern, name)]
    if not folders:
        raise LanerunnerError(
            f"no folder that matches {', '.join(wanted)} would be the lane {name}; "
            "a lane's name has a part for each wildcard, joined by dots"
        )

    def cost(folder: str) -> tuple[int, int]:
        levels = [Path(folder), *Path(folder).parents]
        existing = [level.name for level in levels if (project.root / level).exists()]
        mentioned = set(existing) & set(name.split("."))
        return -len(mentioned), len(levels) - len(existing)

    return min(folders, key=cost)
