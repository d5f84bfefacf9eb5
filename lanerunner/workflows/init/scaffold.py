"""`init`: writes a new lane, from a command or from the bundled example."""

import math
import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from lanerunner.diff.volatile import quoted
from lanerunner.errors import LanerunnerError
from lanerunner.files.writing import write_atomically
from lanerunner.model import CONTRACTS_FOLDER, Project
from lanerunner.pins.store import PinStore
from lanerunner.pins.writing import write_results
from lanerunner.process.scratch import locked
from lanerunner.reports.templating import fill
from lanerunner.spec.json_schema import cases_schema_text
from lanerunner.spec.project import SPEC_NAMES, folder_for_new_lane
from lanerunner.vcs.trees import files_under
from lanerunner.workflows.init.record import Recording, record

EXAMPLES = ("public_demo",)
SCHEMA_FILE = f"{CONTRACTS_FOLDER}/cases.schema.json"
HEADROOM = 3


def from_command(project: Project, name: str, command: Sequence[str], exits: Sequence[int]) -> Recording:
    folder = new_folder(project, name)
    command = command if len(command) == 1 and " " in command[0] else [_portable(word, project) for word in command]
    recording = record(project, folder, command, exits)
    values = {
        "typed": command[0] if isinstance(recording.run["command"], str) else shlex.join(command),
        "wall": max(2, math.ceil(HEADROOM * recording.seconds)),
        "headroom": HEADROOM,
        "quoted": quoted,
        **recording._asdict(),
    }
    write_lane(project, name, "lanerunner.workflows.init", values)
    return recording


def write_lane(project: Project, name: str, package: str, values: Mapping[str, Any]) -> None:
    """From the templates of `package`."""
    folder = new_folder(project, name)  # again: a command, or its user, may have written there meanwhile
    schema = os.path.relpath(SCHEMA_FILE, folder)
    for file in ("contract.md", "cases.yaml"):
        text = fill(package, f"{file}.j2", name=name, schema=schema, **values)
        write_atomically(project.root / folder / file, text.encode())
    _write_schema(project)


def _portable(word: str, project: Project) -> str:
    """The root's own path would lead every other checkout, and every scratch tree, back to this one."""
    return re.sub(rf"(^|=){re.escape(str(project.root))}(?=/|$)", r"\1$LANE_ROOT", word)


def from_example(project: Project, name: str) -> None:
    """A wheel holds the examples inside the package; in a checkout they are the project's own lanes."""
    package = Path(__file__).parents[2]
    source = Project(package / "examples" if (package / "examples").is_dir() else package.parent)
    folder, theirs, ours = new_folder(project, name), PinStore(source, name), PinStore(project, name)
    files = list(files_under(source.root / source.lanes / name, "."))
    pinned = {
        project.results + file.removeprefix(source.results): file
        for file in (theirs.pin_file, *files_under(source.root, theirs.folder))
    }
    _refuse_existing(project, (*(f"{folder}/{file}" for file in files), *pinned))
    for file in files:
        write_atomically(project.root / folder / file, (source.root / source.lanes / name / file).read_bytes())
    with locked(project.root):
        write_results(ours, {target: theirs.read(file) for target, file in pinned.items()})
    _write_schema(project)


def new_folder(project: Project, name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise LanerunnerError(f"{name!r} can't name a lane: use letters, digits, _, - and .")
    folder = folder_for_new_lane(project, name)
    own = (f"{folder}/{file}" for file in (*SPEC_NAMES, "contract.md"))
    _refuse_existing(project, (*own, PinStore(project, name).pin_file))
    return folder


def _refuse_existing(project: Project, paths: Iterable[str]) -> None:
    for path in paths:
        if os.path.lexists(project.root / path):
            raise LanerunnerError(f"{path} already exists, and init never overwrites; choose another name")


def _write_schema(project: Project) -> None:
    """For completion in editors."""
    if not os.path.lexists(project.root / SCHEMA_FILE) and not (project.root / CONTRACTS_FOLDER).is_file():
        write_atomically(project.root / SCHEMA_FILE, cases_schema_text().encode())
