"""Whether a file that a flag names may be written. Asked before the run, which may be long."""

import os
from pathlib import Path

from lanerunner.errors import LanerunnerError, explain
from lanerunner.model import Project
from lanerunner.spec.project import SETTINGS_FILES, spec_files


def check_destination(project: Project, path: Path, option: str) -> None:
    """Creates the folders, and not the file."""
    if role := _role(project, Path(os.path.realpath(path))):
        raise LanerunnerError(f"{option}: {path} is {role}; name another place, such as one under .lanerunner/")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LanerunnerError(f"{option}: can't create the folder of {explain(error, str(path))}") from None
    if path.is_dir():
        raise LanerunnerError(f"{option}: {path} is a folder; name a file")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise LanerunnerError(f"{option}: can't write {path}")


def _role(project: Project, file: Path) -> str | None:
    """What the project has at this place, which no report may replace."""
    lanes, results = ((project.root / folder).resolve() for folder in (project.lanes, project.results))
    if file.parent == project.root and file.name in SETTINGS_FILES:
        return "for the project's settings"
    if file.parent == results and file.suffix == ".json":
        return "the place of a pin"
    for folder, role in ((lanes, "inside the lane"), (results, "among the pinned results of")):
        if folder in file.parent.parents:
            name = file.relative_to(folder).parts[0]
            if spec_files(project, name):
                return f"{role} {name}"
    return None
