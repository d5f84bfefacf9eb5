"""Finds a project's root, its settings and its lanes."""

import os
from pathlib import Path
from typing import Any

from lanerunner.errors import LanerunnerError, suggest
from lanerunner.formats.decode import text_of
from lanerunner.model import Project
from lanerunner.process.system import usable_cores

SPEC_NAMES = ("cases.yaml", "cases.yml")
SETTINGS_FILES = ("lanerunner.toml", "pyproject.toml")
_SETTINGS = ("lanes", "results", "jobs", "setup")


def find_project(start: Path) -> Project | None:
    """The nearest folder, from `start` upward, with lanerunner's settings or a `lanes/` folder."""
    for folder in (start, *start.parents):
        if (found := _settings(folder)) or (folder / "lanes").is_dir():
            return _configured(folder, found)
    return None


def load_project(root: str | os.PathLike[str] | None = None) -> Project:
    """The project at `root`, or else the one that the working directory lies in."""
    if root is not None:
        folder = Path(root).resolve()
        if not folder.is_dir():
            raise LanerunnerError(f"the root {root} is not a folder")
        return _configured(folder, _settings(folder))
    project = find_project(Path.cwd())
    if project is None:
        raise LanerunnerError(
            f"no project here: neither {Path.cwd()} nor a folder above it has lanes/, lanerunner.toml or "
            "[tool.lanerunner]\nstart one with: lanerunner init NAME -- COMMAND"
        )
    return project


def _settings(folder: Path) -> tuple[Path, Any] | None:
    for file in (folder / name for name in SETTINGS_FILES):
        if not file.is_file():
            continue
        data, own = file.read_bytes(), file.name == "lanerunner.toml"
        if not own and b"lanerunner" not in data:
            continue
        import tomllib

        try:
            table = tomllib.loads(text_of(data))
        except ValueError as error:
            raise LanerunnerError(f"{file}: {error}") from None
        tools = table.get("tool")
        if isinstance(tools, dict) and "lanerunner" in tools:
            return file, tools["lanerunner"]
        if own:
            return file, table
    return None


def _configured(root: Path, found: tuple[Path, Any] | None) -> Project:
    if found is None:
        return Project(root)
    file, table = found
    try:
        if not isinstance(table, dict):
            raise ValueError("[tool.lanerunner] must be a table")
        project = Project(root, **{key: _setting(key, value) for key, value in table.items()})
        if project.lanes == project.results:
            raise ValueError("lanes and results must be different folders")
    except ValueError as error:
        raise LanerunnerError(f"{file}: {error}") from None
    return project


def _setting(key: str, value: Any) -> Any:
    if key == "jobs":
        return parse_jobs(value)
    if key == "setup":
        if isinstance(value, list) and value and all(isinstance(word, str) for word in value):
            return tuple(value)
        if not isinstance(value, str):
            raise ValueError("setup must be a command: a string, or a list of words")
        return value
    if key not in _SETTINGS:
        raise ValueError(f"unknown setting {key}{suggest(key, _SETTINGS)}")
    if not isinstance(value, str) or os.path.normpath(value).split("/")[0] in ("", ".", ".."):
        raise ValueError(f"{key} must name a folder inside the project")
    return os.path.normpath(value)


def parse_jobs(value: Any) -> int:
    if value == "auto":
        return usable_cores()
    if isinstance(value, bool) or not str(value).isdecimal() or int(value) < 1:
        raise ValueError(f'jobs must be a number from 1, or "auto", not {value!r}')
    return int(value)


def _folders(project: Project) -> list[str]:
    try:
        with os.scandir(project.root / project.lanes) as entries:
            return sorted(entry.name for entry in entries if entry.is_dir() and not entry.name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []


def spec_files(project: Project, name: str) -> list[str]:
    """From the root; a lane has exactly one."""
    files = (f"{project.lanes}/{name}/{file}" for file in SPEC_NAMES)
    return [file for file in files if os.path.lexists(f"{project.root}/{file}")]


def lane_names(project: Project) -> list[str]:
    return [name for name in _folders(project) if spec_files(project, name)]


def contracts_without_cases(project: Project) -> list[str]:
    """Folders that make a promise which nothing checks."""
    folders = (f"{project.lanes}/{name}" for name in _folders(project) if not spec_files(project, name))
    return [folder for folder in folders if (project.root / folder / "contract.md").exists()]


def require_lane(project: Project, name: str) -> None:
    if "/" not in name and not name.startswith(".") and spec_files(project, name):
        return
    if name in _folders(project):
        raise LanerunnerError(f"{project.lanes}/{name} has no cases.yaml, so it is not a lane")
    known = lane_names(project)
    hint = suggest(os.path.basename(name.rstrip("/")), known) or ("; see: lanerunner list" if known else "")
    raise LanerunnerError(f"there is no lane {name} in {project.root / project.lanes}{hint}")
